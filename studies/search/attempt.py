"""Run one claimed trial and store how it ended, unless its lease was lost meanwhile."""

import math
import sys
import sysconfig
import traceback
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import optuna
import sqlalchemy as sa
from optuna.distributions import BaseDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from ...objectives import bundle
from ...objectives.contender import Evaluation, OutOfTime, Run
from ...storage import artifacts, catalogue, leases
from ...storage.database import Database
from ...storage.errors import StorageError
from ...storage.leases import Lease
from ...storage.optuna_adapter import studies as optuna_studies
from ...storage.optuna_adapter import trials
from ...storage.optuna_adapter.views import RunningView
from . import points
from .asking import Trial
from .history import ASKED_TO_STOP, FAIL_REASON, PRUNE_REASON, History, Track, arrays_name
from .interrupts import insisting_on_interrupts
from .job import Job
from .pruning import PairedPruner
from .sampling import TrialSampler, starts_of

T = TypeVar("T")

KEPT_ARRAYS = 6
"""For how many of a contender's best trials the arrays are stored."""
OUT_OF_TIME = "out of time"
_LONGEST_REASON = 2000
_LIBRARIES = (
    sysconfig.get_path("stdlib"),
    *(folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))),
    *(str(Path(__file__).parents[2] / name) for name in ("algorithms", "objectives", "studies")),
    "<frozen",
)


class Abandoned(BaseException):
    """The trial must be dropped. Not an `Exception`, so that an objective's own handlers let it pass."""

    def __init__(self, error: StorageError | None = None) -> None:
        self.error = error


class Attempt:
    """`stalling` hears when the trial starts and stops waiting for the database."""

    def __init__(
        self,
        job: Job,
        database: Database,
        lease: Lease,
        history: History,
        track: Track,
        trial: FrozenTrial,
        stalling: Callable[[bool], None],
    ) -> None:
        self._job, self._database, self._lease, self._stalling = job, database, lease, stalling
        self._history, self._track, self._trial = history, track, trial
        self._contender = job.contenders[track.name]
        is_a_start = trial.number < len(starts_of(self._contender))
        self._is_given = is_a_start or optuna_studies.ENQUEUED in trial.system_attrs
        directions = [StudyDirection[direction.upper()] for direction in job.record.spec["directions"]]
        self._view = RunningView(directions, self._all_trials, trial, self)
        self._abandoned: Abandoned | None = None

    def run(self, *, threads: int, deadline: float) -> None:
        """Raises `Abandoned` if the lease was lost, or another worker has the same point."""
        study = self._study()
        asking = Trial(study, self._trial, self._track)

        def report(value: float) -> None:
            asking.report(value, len(self._trial.intermediate_values))
            if not self._is_given and asking.should_prune():
                raise optuna.TrialPruned

        trial, arrays = self._trial, {}
        try:
            with insisting_on_interrupts():
                evaluation = self._contender.attempt(asking, Run(threads, deadline, report))
            trial.values = _checked_values(evaluation, len(study.directions))
            for key, value in evaluation.details.items():
                asking.set_user_attr(key, value)
            trial.state, arrays = TrialState.COMPLETE, evaluation.arrays
        except optuna.TrialPruned as pruned:
            trial.state = TrialState.PRUNED
            if isinstance(pruned, OutOfTime):
                trial.system_attrs[PRUNE_REASON] = OUT_OF_TIME
        except (Abandoned, KeyboardInterrupt):
            raise
        except BaseException as error:
            trial.state, trial.values = TrialState.FAIL, None
            trial.system_attrs[FAIL_REASON] = self._job.address.redact(_reason(error))[:_LONGEST_REASON]
        if asking.asked_to_stop:
            trial.system_attrs[ASKED_TO_STOP] = True
        trial.datetime_complete = datetime.now()
        packed = bundle.pack(arrays, compress=False) if arrays else None
        self._write(lambda connection: self._finish(connection, packed), durable=True)

    def add_param(self, name: str, value: float, distribution: BaseDistribution) -> None:
        path = [*points.path_of(self._trial), (name, value, distribution)]

        def branch() -> points.Tried:
            return self._track.tried(but_for=self._trial.number).along(path)

        is_discrete = all(self._track.values_of(step[0], step[2]) for step in path)
        may_repeat = is_discrete and not self._is_given and not branch().endless

        def add(connection: sa.Connection) -> None:
            if may_repeat:
                self._history.update(connection)
                if branch().spent:
                    raise Abandoned
            trials.add_param(connection, trials.id_of(self._trial), name, value, distribution)

        self._write(add, alone=may_repeat)

    def save_progress(self) -> None:
        self._write(lambda connection: trials.save(connection, self._trial), alone=False)

    def study_attrs(self) -> dict[str, Any]:
        return self._write(lambda connection: optuna_studies.read_attrs(connection, self._study_id, "user"))

    def set_study_attr(self, key: str, value: Any) -> None:
        self._write(
            lambda connection: optuna_studies.set_attrs(connection, self._study_id, "user", {key: value})
        )

    @property
    def _study_id(self) -> int:
        return self._job.record.optuna_ids[self._track.name]

    def _all_trials(self) -> list[FrozenTrial]:
        others = [other for other in self._track.unfinished if other.number != self._trial.number]
        return sorted([*self._track.finished, *others, self._trial], key=lambda each: each.number)

    def _study(self) -> optuna.Study:
        spec, track, trial = self._job.record.spec, self._track, self._trial
        sampler = TrialSampler(
            method=spec["sampler"],
            seed=spec["seed"],
            contender=self._contender,
            track=track,
            number=trial.number,
        )
        pruner = self._contender.pruner or PairedPruner(track)
        name = f"{self._job.record.name}/{track.name}"
        return self._view.as_study(sampler, pruner, name)

    def _write(self, work: Callable[[sa.Connection], T], *, alone: bool = True, durable: bool = False) -> T:
        """What touches only this trial need not be `alone`, and then holds up no other worker."""

        def if_still_ours(connection: sa.Connection) -> T:
            if alone:
                catalogue.lock(connection, self._lease.study)
            if leases.held_trial(connection, self._lease) != trials.id_of(self._trial):
                raise Abandoned
            return work(connection)

        if not self._abandoned:  # Else a bare `except:` in the objective has swallowed it.
            self._stalling(True)
            try:
                return self._database.write(if_still_ours, durable=durable)
            except StorageError as error:
                self._abandoned = Abandoned(error)
            except Abandoned as abandoned:
                self._abandoned = abandoned
            finally:
                self._stalling(False)
        raise self._abandoned

    def _finish(self, connection: sa.Connection, packed: bytes | None) -> None:
        if packed:
            self._history.update(connection)
            self._keep_arrays_of_the_best(connection, packed)
        trials.save(connection, self._trial)
        for template in self._view.enqueued:
            trials.enqueue(connection, self._study_id, template)
        leases.take(connection, self._lease, "searching")

    def _keep_arrays_of_the_best(self, connection: sa.Connection, packed: bytes) -> None:
        track, number = self._track, self._trial.number
        best = [(track.sign * each.value, each.number) for each in track.ranked[:KEPT_ARRAYS]]
        ranked = sorted([*best, (track.sign * self._trial.values[0], number)])
        dropped = {each for _, each in ranked[KEPT_ARRAYS:]} - {0}
        artifacts.remove(connection, self._lease.study, [arrays_name(track.name, each) for each in dropped])
        if number not in dropped:
            artifacts.put(connection, self._lease.study, arrays_name(track.name, number), packed)


class _BadResult(Exception):
    pass


def _checked_values(evaluation: Evaluation, count: int) -> list[float]:
    returned: Any = evaluation.value
    try:
        values = [float(value) for value in (returned if np.ndim(returned) else [returned])]
    except (TypeError, ValueError):
        raise _BadResult(f"the objective returned {returned!r}, which is not a number") from None
    if len(values) != count:
        raise _BadResult(
            f"the objective returned {len(values)} values and the study has {count} directions; "
            "give --direction once for each value"
        )
    if not all(map(math.isfinite, values)):
        raise _BadResult(f"the objective returned {returned!r}, which is not finite")
    return values


def _reason(error: BaseException) -> str:
    if isinstance(error, _BadResult):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    # The user's own line says more than one deep in a library.
    place = ([each for each in frames if not each.filename.startswith(_LIBRARIES)] or frames)[-1]
    return f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"
