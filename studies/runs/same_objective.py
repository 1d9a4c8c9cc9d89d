"""Whether a user's objective is still the study's, where its fingerprint cannot tell."""

import hashlib
import json
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, cast

from ...objectives.errors import InputError
from ...objectives.formatting import listed
from ...objectives.kinds import traits_of
from ...objectives.own.problem import OwnCode
from ...objectives.problems.function.objective import Objective
from ...objectives.problems.function.problem import Function
from ...storage import artifacts, catalogue
from ...storage.catalogue import Record
from ...storage.database import Database
from ...storage.errors import StorageError
from ...storage.optuna_adapter.studies import trial_counts
from ..records.migration import stored_identity
from ..search.history import Track, read_history
from ..search.repeats import run_again
from ..search.strategy import Strategy
from .identity import changes_of_identity, identity_of, refusal

_INPUTS = "input files"
_MAX_BYTES_READ = 2**26
_WIDTHS_OF_NOISE = 5


def changed_inputs(problem: OwnCode, record: Record, database: Database) -> list[str]:
    """The files that the user's code names, which an earlier run left alone, and which have changed since."""
    stored = _stored_inputs(record, database)
    present = _digests(problem)
    paths = [path for path, digest in stored.items() if digest and present.get(path, digest) != digest]
    if not paths:
        return []
    return [f"the content of {listed([Path(path).name for path in paths])}"]


@contextmanager
def noting_inputs(problem: OwnCode, record: Record, database: Database) -> Iterator[None]:
    """Wrap a run, and store the digests of the files that the user's code names.

    A file that changes during the run is a log or a checkpoint, and never counts again.
    """
    before = _digests(problem)
    if not before:
        yield
        return
    counts = database.read(trial_counts, record.optuna_ids.values())
    try:
        yield
    finally:
        with suppress(StorageError):
            after = _digests(problem)
            stored = _stored_inputs(record, database)
            has_run = counts != database.read(trial_counts, record.optuna_ids.values())
            for path, digest in before.items():
                if after.get(path) != digest:
                    stored[path] = None
                elif stored.get(path, has_run):
                    stored[path] = digest
            database.write(artifacts.put, record.id, _INPUTS, json.dumps(stored).encode())


def _stored_inputs(record: Record, database: Database) -> dict[str, str | None]:
    return json.loads(database.read(artifacts.get, record.id, _INPUTS) or "{}")


def _digests(problem: OwnCode) -> dict[str, str]:
    """Of a large file, its size and its beginning."""
    found = {}
    for path in problem.named_files:
        with suppress(OSError), path.open("rb") as file:
            found[str(path)] = (
                f"{path.stat().st_size} {hashlib.sha256(file.read(_MAX_BYTES_READ)).hexdigest()}"
            )
    return found


def require(problem: OwnCode, record: Record, database: Database, strategy: Strategy) -> None:
    """Refuse to go on with other inputs or values. The fingerprints refuse any other change."""
    if changes_of_identity(problem, record):
        return
    if changed := changed_inputs(problem, record, database):
        raise refusal(record.name, changed, may_be_the_same=True)
    if traits_of(problem.kind).objective_is_data:
        _require_same_values(cast(Function, problem), record, database, strategy)


def _require_same_values(problem: Function, record: Record, database: Database, strategy: Strategy) -> None:
    """Where the study has no fingerprint to compare, its best trial is the witness."""
    stored = stored_identity(record.spec, identity_of(problem), None)
    objectives = problem.without_fingerprint(stored)
    if not objectives:
        return
    history = read_history(database, record)
    verdicts = database.read(catalogue.read_verdicts, record.id)
    allowed = _WIDTHS_OF_NOISE * _noise(verdicts[-1]) if verdicts else 0.0
    for objective in objectives:
        track = history.tracks.get(objective.name)
        if not track or not track.ranked or _is_untouched(objective, track):
            continue
        best = track.ranked[0]
        value = math.nan
        with suppress(Exception):
            value = run_again(best.number, objective, track, strategy, record, database).values[0]
        if not math.isclose(value, best.value, rel_tol=1e-6, abs_tol=allowed):
            raise InputError(
                f"The study {record.name!r} cannot go on, because {objective.name} may have changed: its "
                f"best trial gave {best.value:g}, and now gives {value:g}. Start a new study with --name. "
                "If that is only noise, add --same-objective."
            )


def _noise(verdict: dict[str, Any]) -> float:
    if verdict["score"] is None:
        return 0.0
    low, high = verdict["interval"] or (0, 0)
    return max(high - low, abs(verdict["score"] - verdict["search_score"]))


def _is_untouched(objective: Objective, track: Track) -> bool:
    """Whether the objective's files are older than the latest trial."""
    script = objective.script
    latest = track.finished[-1].datetime_start
    if not script or not latest or script.function is not script.named:
        return False
    files = [script.file, *(script.file.parent / name for name in script.neighbours)]
    return all(datetime.fromtimestamp(file.stat().st_mtime) < latest for file in files)
