"""A study's rows in its database. `list` and `show` need no more, so nothing here loads Optuna or NumPy."""

from collections.abc import Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from ...objectives.errors import InputError, require_known
from ...objectives.kinds import traits_of
from ...objectives.settings import paths_in
from ...storage import artifacts, catalogue
from ...storage.address import Address, locate
from ...storage.catalogue import Record
from ...storage.database import Database, T, Ts, Work
from ...storage.optuna_adapter import studies as optuna_studies
from ...storage.schema import open_database
from ..search.folders import TrialFolders
from ..verdict.front import narrowed
from ..verdict.record import FINDINGS, MODEL, Verdict
from . import listing

if TYPE_CHECKING:
    from ..search.history import History

Storage = str | Path | Address | None


def names(*, storage: Storage = None) -> list[str]:
    """List the studies in a database.

    Args:
        storage (str or Path, optional): An SQLite file or a database URL. Default: the variable
            `BAKEOFF_STORAGE`, or else bakeoff.db in the current folder.

    Returns:
        Their names in alphabetical order, for `studies.load`. The list is empty if there is no such database.

    Example:
        >>> from bakeoff import studies
        >>> studies.names(storage="new.db")
        []
    """
    return _read(storage, catalogue.names)


def summaries(storage: Storage) -> list[dict[str, Any]]:
    """A brief summary of every study in the database."""

    def read_all(connection: sa.Connection) -> list[dict[str, Any]]:
        return [listing.summary(connection, record, is_brief=True) for record in listing.records(connection)]

    return _read(storage, read_all)


def imported_by(kind: str, spec: Any) -> list[str]:
    """The user's Python files that a problem's spec names. A command's are run, not imported."""
    if not traits_of(kind).imports_python_files:
        return []
    files = [str(path) for path in paths_in(spec) if path.suffix == ".py"]
    return list(dict.fromkeys(files))


def files_of_studies(storage: Storage) -> list[Path]:
    """What no output may replace: the database's own file, and the inputs of every study in it."""
    specs = [record.spec for record in _read(storage, catalogue.records)]
    if database_file := locate(storage).file:
        return [database_file, *paths_in(specs)]
    return list(paths_in(specs))


def write_once(database: Database, work: Work[*Ts, T], *arguments: *Ts) -> T:
    """Run `work` in one transaction, then leave the database whole in its file, with no connection open."""
    with closing(database):
        result = database.write(work, *arguments)
        database.settle()
    return result


def _read(storage: Storage, work: Work[list[T]]) -> list[T]:
    database = open_database(locate(storage))
    if database is None:
        return []
    with closing(database):
        return database.read(work)


class StoredStudy:
    """A study's record, verdicts and artifacts, read from the database on each use."""

    def __init__(self, name: str, storage: Storage) -> None:
        self.name = name
        self.address = locate(storage)
        listing.require_readable(self.record)

    @cached_property
    def database(self) -> Database:
        database = open_database(self.address)
        if database is None:
            raise InputError(
                f"There is no study {self.name!r}: {self.address} holds no studies. Is --storage right?"
            )
        return database

    def read(self, work: Work[*Ts, T], *arguments: *Ts) -> T:
        """Run `work` and close the connection: a study object in a notebook must not pin SQLite's log."""
        with closing(self.database):
            return self.database.read(work, *arguments)

    @property
    def record(self) -> Record:
        record = self.read(catalogue.find_any, self.name)
        if record is None:
            require_known("study", self.name, self.read(catalogue.names))
        assert record
        return record

    @property
    def record_with_decisions(self) -> Record:
        """The record from which to read the study's problem again, even if an earlier release stored it."""
        from .migration import with_decisions

        return self.read(with_decisions, self.record)

    @property
    def verdicts(self) -> list[Verdict]:
        """Every verdict so far, oldest first."""
        return self.read(listing.read_verdicts, self.record)

    @property
    def verdict(self) -> Verdict:
        verdicts = self.verdicts
        if not verdicts:
            raise InputError(f"The study {self.name!r} has no verdict yet. Finish it with bakeoff resume.")
        return verdicts[-1]

    @property
    def own_files(self) -> list[Path]:
        return files_of_studies(self.address)

    def artifact(self, name: str) -> bytes | None:
        return self.read(artifacts.get, self.record.id, name)

    def unpacked(self, name: str) -> Any:
        """An artifact that holds plain data, or None."""
        from ...objectives import bundle

        packed = self.artifact(name)
        return bundle.unpack(packed) if packed else None

    @property
    def findings(self) -> list[dict[str, Any]]:
        """The problem's own charts and tables for the latest verdict, as plain data."""
        return self.unpacked(FINDINGS) or []

    def history(self) -> "History":
        from ..search.history import read_history

        with closing(self.database):
            return read_history(self.database, self.record)

    def model_bytes(self) -> bytes:
        _ = self.verdict  # Raises if there is no verdict yet.
        if packed := self.artifact(MODEL):
            return packed
        raise InputError(f"The study {self.name!r} has no model; bakeoff show gives its best parameters.")

    def summary(self, *, where: str | Sequence[str] = ()) -> dict[str, Any]:
        """What `bakeoff show --json` prints: the latest verdict, with the trial counts as they are now.

        Args:
            where: With several aims, conditions on aims or parameters, such as "size<=100". `pareto` then
                has only the trials that meet them all, and `pick` is the best of those on the other aims.
        """
        shown = self.read(listing.summary, self.record)
        if where:
            conditions = [where] if isinstance(where, str) else where
            shown = narrowed(shown, conditions)
        folder = self._winners_folder(shown)
        trial_dir = str(folder) if folder else None
        return shown | {"trial_dir": trial_dir}

    def trial_dir(self, number: int | None = None, contender: str | None = None) -> Path:
        """The folder of a command's trial, or of a function's that asked for one. It holds `output.log`.

        Args:
            number: The trial's; by default the winner's.
            contender: Whose trial it is, where several race; by default the winner's, or else the first's.
        """
        record = self.record
        shown = self.read(partial(listing.summary, is_brief=True), self.record)
        if number is None:
            folder = self._winners_folder(shown)
            if folder is None:
                raise InputError(
                    f"The study {self.name!r} has no winner with a folder. Give a trial's number."
                )
        else:
            leader = _leader(shown) or {}
            contender = contender or leader.get("contender") or next(iter(record.optuna_ids))
            folder = self._folder_of(str(contender), number)
        if not folder.is_dir():
            cause = "--keep-best has cleared it" if "keep_best" in record.spec else "It was moved or deleted"
            raise InputError(
                f"The trial's folder {folder} is not here. {cause}, or it is on another machine."
            )
        return folder

    def _folder_of(self, contender: str, number: int) -> Path:
        record = self.record
        require_known("contender", contender, record.optuna_ids)
        name = self.read(optuna_studies.folders, record.optuna_ids[contender]).get(number)
        if name is None:
            raise InputError(
                f"{contender} has no trial {number} with a folder. Only a command's trials have one, and "
                "those of a function that calls objectives.trial_dir."
            )
        return TrialFolders.of(self.address, record).base / name

    def _winners_folder(self, shown: dict[str, Any]) -> Path | None:
        """The winning trial's folder, if it has any.

        Noise can make a trial win whose folder was cleared. The folder of its latest repeat then stands in.
        """
        record = self.record
        best = _leader(shown)
        if not best or best["contender"] not in record.optuna_ids:
            return None
        name = self.read(optuna_studies.folders, record.optuna_ids[best["contender"]]).get(best["number"])
        if name is None:
            return None
        folders = TrialFolders.of(self.address, record)
        folder = folders.base / name
        if folder.is_dir():
            return folder
        repeats = folders.repeats(best["contender"], best["number"])
        return repeats[-1] if repeats else folder


def _leader(shown: dict[str, Any]) -> dict[str, Any] | None:
    """The winning trial's contender and number. On a Pareto front, those of the pick or the knee."""
    return shown.get("pick") or shown["knee"] or shown["best_trial"]
