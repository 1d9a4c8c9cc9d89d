"""Runs finished trials again for a verdict, and stores each value at once."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import optuna
import sqlalchemy as sa
from optuna.trial import TrialState, create_trial

from ...objectives.contender import Repeat, Run
from ...storage import artifacts, catalogue
from ...storage.database import Database
from ...storage.optuna_adapter.studies import ENQUEUED, read_attrs
from ...storage.optuna_adapter.views import TrialWriter
from .asking import Trial
from .history import History
from .job import Job
from .outcomes import checked_values, failure_reason, reraising_interrupts
from .sampling import constraints_among, set_constraints

_ARTIFACT = "repeats"


class StoredRepeats:
    """A study's `objectives.contender.Repeats`.

    Before each, `announce` hands the supervisor a function that records a failure, in case it hangs or dies.
    """

    def __init__(
        self, job: Job, database: Database, history: History, announce: Callable[[Any], None]
    ) -> None:
        self._job, self._database, self._history, self._announce = job, database, history, announce
        self.trial_count = sum(len(track.finished) for track in history.tracks.values())
        self.done = database.read(_read, job.record.id)

    def run(self, repeat: Repeat) -> None:
        study = self._job.record.id
        self._announce(partial(_append_failure, study=study, repeat=repeat))
        try:
            with reraising_interrupts():
                repeat = self._with_outcome(repeat)
        except (Exception, SystemExit) as error:
            repeat = repeat._replace(failure=failure_reason(error, self._job.address))
        self._announce(None)
        self.done.append(repeat)
        self._database.write(_write, study, self.done)

    def _with_outcome(self, repeat: Repeat) -> Repeat:
        contender, number = repeat.contender, repeat.number
        record, track = self._job.record, self._history.tracks[contender]
        frozen = create_trial(
            state=TrialState.RUNNING, system_attrs={ENQUEUED: track.by_number[number].params}
        )
        # An objective may seed itself with the trial's number, or name a file after it.
        frozen.number = len(track.finished) + len(track.unfinished) + len(self.done)
        study_id = record.optuna_ids[contender]
        writer = TrialWriter(lambda owner: self._database.read(read_attrs, study_id, owner))
        view = track.view(frozen, writer)
        study = view.as_study(None, optuna.pruners.NopPruner(), record.optuna_name(contender))
        objective = self._job.contenders[contender]
        evaluation = objective.attempt(Trial(study, view, track), Run())
        frozen.values = checked_values(evaluation.value, 1)
        if constraints := constraints_among(self._job.strategy.sampler, objective.sampler):
            set_constraints(frozen, constraints)
        return repeat._replace(value=frozen.values[0], constraints=frozen.constraints)


def _read(connection: sa.Connection, study: str) -> list[Repeat]:
    return [Repeat(*each) for each in json.loads(artifacts.get(connection, study, _ARTIFACT) or "[]")]


def _write(connection: sa.Connection, study: str, repeats: list[Repeat]) -> None:
    catalogue.lock(connection, study)
    artifacts.put(connection, study, _ARTIFACT, json.dumps(repeats).encode())


def _append_failure(connection: sa.Connection, reason: str, *, study: str, repeat: Repeat) -> None:
    _write(connection, study, [*_read(connection, study), repeat._replace(failure=reason)])
