"""Where a study's trials have their folders. `show` needs this, so it loads nothing heavy."""

import itertools
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ...objectives.errors import InputError
from ...storage.address import Address
from ...storage.catalogue import Record

BASE = "trial_dirs"
"""In a spec: the folder that holds the trials' folders, unless that lies beside an SQLite file."""
DEFAULT_NAME = "bakeoff-trials"
_MARK = ".bakeoff-trial"
"""A file with the study's id, and then the time when the trial ended. No other folder is ever cleared."""
_MAX_NAME_LENGTH = 60


@dataclass(frozen=True)
class TrialFolders:
    """A folder is known by its name within `base`, so that all can move together."""

    base: Path
    study_id: str
    own: str
    """The study's folder. Its name has the study's id, so a later study of that name finds no checkpoint."""

    @classmethod
    def of(cls, address: Address, record: Record) -> Self:
        beside = address.file.parent if address.file else Path.cwd()
        base = Path(record.spec.get(BASE) or beside / DEFAULT_NAME)
        return cls(base, record.id, f"{_plain(record.name)}-{record.id[:8]}")

    def new_name(self, contender: str, number: int) -> str:
        """A failed trial's number can be used again, and its files must not be taken for a checkpoint."""
        first = f"{self.own}/{_plain(contender)}-{number}"
        names = itertools.chain([first], (f"{first}.{count}" for count in itertools.count(2)))
        return next(name for name in names if not os.path.lexists(self.base / name))

    def repeat_name(self, contender: str, number: int, own_number: int) -> str:
        return f"{self.own}/{_plain(contender)}-{number}-repeat-{own_number}"

    def repeats(self, contender: str = "", number: int | None = None) -> list[Path]:
        """The folders of one trial's repeats, or else of all repeats. The latest comes last."""
        trial = "*" if number is None else f"{_plain(contender)}-{number}"
        return sorted((self.base / self.own).glob(f"{trial}-repeat-*"))

    def make(self, name: str) -> Path:
        folder = self.base / name
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / _MARK).exists():
                (folder / _MARK).write_text(self.study_id, encoding="ascii")
        except OSError as error:
            raise FolderError(
                f"Cannot make the trial's folder {folder}: {error.strerror}. Name another with --trial-dirs."
            ) from error
        return folder

    def close(self, folder: Path) -> None:
        """Note that the folder's trial has ended. A program that emptied its folder has lost the mark."""
        if not folder.is_symlink():
            with suppress(OSError):
                (folder / _MARK).write_text(f"{self.study_id} {time.time()}", encoding="ascii")

    def clear(self, folder: Path, ended: float | None = None) -> None:
        """Remove a folder that this study made, but for what has changed since its trial `ended`."""
        with suppress(OSError, ValueError):
            owner, _, closed = (folder / _MARK).read_text(encoding="ascii").partition(" ")
            if owner == self.study_id and not folder.is_symlink():
                _empty(folder, ended or float(closed))
                (folder / _MARK).unlink(missing_ok=True)
                folder.rmdir()


def _empty(folder: Path, ended: float) -> None:
    """Remove what is older than `ended`, following no link.

    A folder that was moved in is new, though the files in it are not.
    """
    for entry in list(folder.iterdir()):
        with suppress(OSError):
            if entry.lstat().st_ctime > ended:
                continue
            if entry.is_dir() and not entry.is_symlink():
                _empty(entry, ended)
                entry.rmdir()
            else:
                entry.unlink()


class FolderError(InputError):
    """A trial's folder cannot be made. This ends the run, where any other error would only fail the trial."""


def _plain(name: str) -> str:
    """As a file's name, which a shell script can use without quotes."""
    plain = re.sub(r"[^\w.-]+", "_", name, flags=re.ASCII).lstrip(".-")
    return plain[:_MAX_NAME_LENGTH] or "trial"
