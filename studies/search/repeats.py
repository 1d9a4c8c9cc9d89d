"""Runs finished trials again for a verdict, and stores each value at once."""

import json
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import optuna
import sqlalchemy as sa
from optuna.trial import TrialState, create_trial

from ...objectives.contender import Run
from ...storage import artifacts, catalogue
from ...storage.database import Database
from ...storage.optuna_adapter.studies import ENQUEUED, read_attrs
from ...storage.optuna_adapter.views import RunningView, TrialWriter
from .asking import Trial
from .attempt import checked_values, reason_of
from .history import History
from .interrupts import insisting_on_interrupts
from .job import Job

_ARTIFACT = "repeats"


class _Repeat(NamedTuple):
    contender: str
    number: int
    purpose: str
    value: float = math.nan
    failure: str | None = None


class StoredRepeats:
    """A study's `objectives.repeats.Repeats`.

    During a repeat, `announce` has heard of a function with which a supervisor can record that it failed.
    """

    def __init__(
        self, job: Job, database: Database, history: History, announce: Callable[[Any], None]
    ) -> None:
        self._job, self._database, self._history, self._announce = job, database, history, announce
        self.trial_count = sum(len(track.finished) for track in history.tracks.values())
        self._repeats = database.read(lambda connection: _read(connection, job.record.id))

    @property
    def failures(self) -> list[str]:
        return [each.failure for each in self._repeats if each.failure]

    def stored(self, contender: str, purpose: str) -> dict[int, list[float]]:
        found: dict[int, list[float]] = {}
        for each in self._repeats:
            if (each.contender, each.purpose) == (contender, purpose):
                found.setdefault(each.number, []).append(each.value)
        return found

    def run(self, contender: str, number: int, purpose: str) -> None:
        study, repeat = self._job.record.id, _Repeat(contender, number, purpose)
        self._announce(partial(_append_failure, study, repeat))
        try:
            with insisting_on_interrupts():
                repeat = repeat._replace(value=self._value(contender, number))
        except (Exception, SystemExit) as error:
            repeat = repeat._replace(failure=self._job.address.redact(reason_of(error)))
        self._announce(None)
        self._repeats.append(repeat)
        self._database.write(lambda connection: _write(connection, study, self._repeats))

    def _value(self, contender: str, number: int) -> float:
        record, track = self._job.record, self._history.tracks[contender]
        frozen = create_trial(
            state=TrialState.RUNNING, system_attrs={ENQUEUED: track.by_number[number].params}
        )
        # An objective may seed itself with the trial's number, or name a file after it.
        frozen.number = len(track.finished) + len(track.unfinished) + len(self._repeats)
        study_id = record.optuna_ids[contender]
        writer = TrialWriter(lambda owner: self._database.read(lambda tx: read_attrs(tx, study_id, owner)))
        view = RunningView(record.spec["directions"], partial(track.around, frozen), frozen, writer)
        study = view.as_study(None, optuna.pruners.NopPruner(), record.optuna_name(contender))
        evaluation = self._job.contenders[contender].attempt(Trial(study, frozen, track), Run())
        return checked_values(evaluation.value, 1)[0]


def _read(connection: sa.Connection, study: str) -> list[_Repeat]:
    return [_Repeat(*each) for each in json.loads(artifacts.get(connection, study, _ARTIFACT) or "[]")]


def _write(connection: sa.Connection, study: str, repeats: list[_Repeat]) -> None:
    catalogue.lock(connection, study)
    artifacts.put(connection, study, _ARTIFACT, json.dumps(repeats).encode())


def _append_failure(study: str, repeat: _Repeat, reason: str, connection: sa.Connection) -> None:
    _write(connection, study, [*_read(connection, study), repeat._replace(failure=reason)])
