"""Runs finished trials again for a verdict, and stores each value at once."""

import json
import math
from datetime import datetime
from typing import Any, NamedTuple

import optuna
import sqlalchemy as sa
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from ...objectives.contender import Run
from ...storage import artifacts, catalogue
from ...storage.database import Database
from ...storage.optuna_adapter.studies import ENQUEUED, Owner, read_attrs
from ...storage.optuna_adapter.views import RunningView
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
    value: float
    failure: str | None


class StoredRepeats:
    """A study's `objectives.repeats.Repeats`."""

    def __init__(self, job: Job, database: Database, history: History) -> None:
        self._job, self._database, self._history = job, database, history
        self.trial_count = sum(len(track.finished) for track in history.tracks.values())
        stored = database.read(lambda connection: artifacts.get(connection, job.record.id, _ARTIFACT))
        self._repeats = [_Repeat(*each) for each in json.loads(stored or "[]")]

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
        try:
            with insisting_on_interrupts():
                value, failure = self._value(contender, number), None
        except (Exception, SystemExit) as error:
            value, failure = math.nan, self._job.address.redact(reason_of(error))
        self._repeats.append(_Repeat(contender, number, purpose, value, failure))

        def store(connection: sa.Connection) -> None:
            catalogue.lock(connection, self._job.record.id)
            artifacts.put(connection, self._job.record.id, _ARTIFACT, json.dumps(self._repeats).encode())

        self._database.write(store)

    def _value(self, contender: str, number: int) -> float:
        record, track = self._job.record, self._history.tracks[contender]
        # An objective may seed itself with the trial's number, or name a file after it.
        new_number = len(track.finished) + len(track.unfinished) + len(self._repeats)
        attrs = {ENQUEUED: track.by_number[number].params}
        frozen = FrozenTrial(
            new_number, TrialState.RUNNING, None, datetime.now(), None, {}, {}, {}, attrs, {}, -1
        )
        writer = _Unstored(self._database, record.optuna_ids[contender])
        view = RunningView(record.spec["directions"], lambda: track.around(frozen), frozen, writer)
        study = view.as_study(None, optuna.pruners.NopPruner(), f"{record.name}/{contender}")
        evaluation = self._job.contenders[contender].attempt(Trial(study, frozen, track), Run())
        return checked_values(evaluation.value, 1)[0]


class _Unstored:
    """A `TrialWriter` that reads the study and leaves it as it is."""

    def __init__(self, database: Database, study_id: int) -> None:
        self._database, self._study_id = database, study_id

    def study_attrs(self, owner: Owner) -> dict[str, Any]:
        return self._database.read(lambda connection: read_attrs(connection, self._study_id, owner))

    def add_param(self, name: str, value: float, distribution: BaseDistribution) -> None: ...
    def save_progress(self) -> None: ...
    def set_study_attr(self, key: str, value: Any) -> None: ...
