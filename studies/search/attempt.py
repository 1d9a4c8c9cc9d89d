"""Run one claimed trial and store how it ended, unless its lease was lost meanwhile."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import sqlalchemy as sa
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from ...objectives import bundle
from ...objectives.contender import Callback, Evaluation, OutOfTime, Run, TrialFailed
from ...objectives.errors import InputError, missing_library
from ...storage import artifacts, catalogue, leases
from ...storage.database import Database, T, Ts, Work
from ...storage.errors import StorageError
from ...storage.leases import Lease
from ...storage.optuna_adapter import studies as optuna_studies
from ...storage.optuna_adapter import trials
from ...storage.optuna_adapter.views import TrialWriter, ViewedStudy
from . import points
from .asking import Trial, with_labels
from .capturing import logging_once_asked
from .folders import FolderError, TrialFolders
from .history import (
    FAIL_REASON,
    HAS_FITS,
    OUT_OF_TIME,
    PRUNE_REASON,
    STOPS,
    History,
    Stop,
    Track,
    arrays_name,
    fits_name,
)
from .job import Job
from .outcomes import Escaped, checked_values, failure_reason, reraising_interrupts
from .plan import plan_of
from .pruning import PairedPruner
from .sampling import TrialSampler
from .users_study import OBJECTS, UsersStudy

_SCREENED = "a screen; the best are tried again higher up"


class Abandoned(BaseException):
    """The trial must be dropped. Not an `Exception`, so that an objective's own handlers let it pass."""

    def __init__(self, error: StorageError | None = None) -> None:
        self.error = error


@dataclass
class _Outcome:
    """What came of a call of the objective."""

    state: TrialState = TrialState.RUNNING
    values: list[float] | None = None
    arrays: Mapping[str, Any] = field(default_factory=dict)
    fits: bytes | None = None
    """The packed models, if they are worth storing."""
    uncaught: BaseException | None = None
    """An error that ends the search once the trial is stored."""


class Attempt(TrialWriter):
    """One claimed trial, from the draw of its settings to the callbacks.

    `on_database_wait` is called with True before each write, and with False after the write.
    """

    def __init__(
        self,
        job: Job,
        database: Database,
        lease: Lease,
        history: History,
        track: Track,
        trial: FrozenTrial,
        on_database_wait: Callable[[bool], None],
    ) -> None:
        super().__init__(self._study_attrs)
        self._job = job
        self._database = database
        self._lease = lease
        self._on_database_wait = on_database_wait
        self._history = history
        self._track = track
        self._trial = trial
        self._contender = job.contenders[track.name]
        self._id = trials.id_of(trial)
        self._study_id = job.record.optuna_ids[track.name]
        self._plan = plan_of(trial)
        self._is_given = self._plan.is_given or optuna_studies.ENQUEUED in trial.system_attrs
        self._view = track.view(trial, self)
        self._written: list[trials.Param] = []
        """The stored parameters. The objective may not have asked for the last ones yet."""
        self._sampler = TrialSampler(
            job.strategy, seed=job.record.spec["seed"], contender=self._contender, track=track, trial=trial
        )
        self._folder: Path | None = None
        self._is_stored = False
        self._abandoned: Abandoned | None = None

    def run(self, *, threads: int, deadline: float) -> None:
        """Raises `Abandoned` if the lease was lost, or another worker has the same point."""
        study = self._study()
        rung = self._plan.rung if self._plan.is_screen else None
        users = self._job.strategy.users_study(self._contender, study)
        showing = users.showing(self._view, self._trial.number) if users else nullcontext()
        with showing:
            self._evaluate(study, users, Run(threads, deadline, rung=rung, folder=self._own_folder))
            if users:
                self._call_back(users, self._contender.callbacks, ends_the_race=False)
                self._call_back(users, self._job.strategy.callbacks, ends_the_race=True)

    def _evaluate(self, study: ViewedStudy, users: UsersStudy | None, run: Run) -> None:
        choices = users.originals.choices if users else {}
        outcome = self._call_objective(study, choices, run)
        try:
            study.sampler.after_trial(study, self._trial, outcome.state, outcome.values)
        except Exception as error:  # Most likely from its constraints, without which the trial may not win.
            if outcome.state == TrialState.COMPLETE:
                self._fail(outcome, error)
        self._mark_as_ended(outcome)

        arrays = None
        if outcome.arrays and outcome.values:
            arrays = bundle.pack(outcome.arrays, compress=False)
        fits = outcome.fits if outcome.values else None
        objects = {"params": sorted(choices.keys() & self._trial.params), "attrs": list(self._view.objects)}
        if users and any(objects.values()):
            self._trial.system_attrs[OBJECTS] = objects
        stops = [holder.take_stop() for holder in (study, users) if holder]
        stop = Stop(self._trial.number, ends_the_race=False) if any(stops) else None
        self._write(self._finish, arrays, fits, stop, durable=True)
        self._is_stored = True
        if outcome.uncaught:
            raise Escaped from outcome.uncaught

    def _call_objective(self, study: ViewedStudy, choices: dict[str, Any], run: Run) -> _Outcome:
        outcome = _Outcome()
        try:
            with (
                reraising_interrupts(),
                logging_once_asked(run.folder, has_own_process=self._job.has_own_process) as open_folder,
            ):
                live = Trial(study, self._view, self._track, choices, open_folder)
                evaluation = self._contender.attempt(live, replace(run, report=self._reporter(live)))
            outcome.values = checked_values(evaluation.value, len(study.directions))
            for key, value in evaluation.details.items():
                live.set_user_attr(key, value)
            outcome.state = TrialState.COMPLETE
            outcome.arrays = evaluation.arrays
            if evaluation.fits and self._keeps_fits(outcome.values[0]):
                outcome.fits = bundle.pack(evaluation.fits(), compress=False)
                self._trial.system_attrs[HAS_FITS] = True
            if self._plan.is_screen:
                outcome.state = TrialState.PRUNED
                self._record_screen(outcome.values[0], evaluation)
        except OutOfTime:
            outcome.state = TrialState.PRUNED
            outcome.values = None
            self._trial.system_attrs[PRUNE_REASON] = OUT_OF_TIME
        except optuna.TrialPruned:
            outcome.state = TrialState.PRUNED
            outcome.values = self._values_when_pruned(study)
        except (Abandoned, KeyboardInterrupt, FolderError):
            raise
        except BaseException as error:
            if missing := missing_library(error):
                raise missing from error
            self._fail(outcome, error)
            if self._job.catch is not None and not isinstance(error, (TrialFailed, *self._job.catch)):
                outcome.uncaught = error
        return outcome

    def _record_screen(self, value: float, evaluation: Evaluation) -> None:
        self._trial.system_attrs[PRUNE_REASON] = _SCREENED
        self._trial.intermediate_values[0] = value
        measured = replace(
            self._plan, seconds_in_full=evaluation.seconds_in_full, fixed_seconds=evaluation.fixed_seconds
        )
        measured.store_in(self._trial)

    def _mark_as_ended(self, outcome: _Outcome) -> None:
        trial = self._trial
        trial.system_attrs.pop(optuna_studies.RESTART, None)
        if self._folder:
            TrialFolders.of(self._job.address, self._job.record).close(self._folder)
        trial.state = outcome.state
        trial.values = outcome.values
        trial.datetime_complete = datetime.now()

    def _own_folder(self) -> Path:
        """The folder is recorded before it is made, so that no interruption leaves it without its trial."""
        if self._folder is None:
            folders = TrialFolders.of(self._job.address, self._job.record)
            attrs = self._trial.system_attrs
            if optuna_studies.FOLDER not in attrs:
                attrs[optuna_studies.FOLDER] = folders.new_name(self._track.name, self._trial.number)
                self.save_progress()
            self._folder = folders.make(attrs[optuna_studies.FOLDER])
        return self._folder

    def _reporter(self, live: Trial) -> Callable[[float], None]:
        # One easy fold would mislead a pruner that expects a learning curve, so that sees the running mean.
        is_paired = isinstance(live.study.pruner, PairedPruner | optuna.pruners.WilcoxonPruner)
        is_averaged = not (is_paired or self._contender.pruner or self._contender.reports_curves)
        steps: list[float] = []

        def report(value: float) -> None:
            steps.append(value)
            reported = float(np.mean(steps)) if is_averaged else value
            live.report(reported, len(steps) - 1)
            if not self._is_given and live.should_prune():
                raise optuna.TrialPruned

        return report

    def _values_when_pruned(self, study: optuna.Study) -> list[float] | None:
        """As in Optuna, the last report; but of folds or blocks of episodes, their mean."""
        steps = [value for _, value in sorted(self._trial.intermediate_values.items())]
        counted = steps if isinstance(study.pruner, PairedPruner) else steps[-1:]
        if not counted:
            return None
        mean = sum(counted) / len(counted)
        return None if math.isnan(mean) else [mean]

    def _fail(self, outcome: _Outcome, error: BaseException) -> None:
        self._trial.system_attrs[FAIL_REASON] = failure_reason(error, self._job.address, self._folder)
        outcome.state = TrialState.FAIL
        outcome.values = None

    def _call_back(self, users: UsersStudy, callbacks: Sequence[Callback], *, ends_the_race: bool) -> None:
        """The trial is stored by now, so that no callback can lose it."""
        self._view.enqueued.clear()
        self._view.study_system_attrs.clear()
        for callback in callbacks:
            try:
                callback(users.study, copy.deepcopy(users.originals.restored(self._trial)))
            except Exception as error:
                if self._job.catch is not None:
                    raise Escaped from error
                reason = failure_reason(error, self._job.address)
                raise InputError(f"A callback failed, and every trial so far is stored: {reason}") from error
        stop = Stop(self._trial.number, ends_the_race) if users.take_stop() else None
        if stop or self._view.enqueued or self._view.study_system_attrs:
            self._write(self._store_requests, stop, durable=True)

    def add_param(self, name: str, value: float, distribution: BaseDistribution) -> None:
        """Store a parameter before the objective gets it, so that a trial that crashes shows its settings."""
        place = len(self._trial.params)
        step = (name, value, distribution)
        if self._written[place : place + 1] == [step]:
            return
        path = [*self._written[:place], step]

        def branch() -> points.Tried:
            return self._track.tried(but_for=self._trial.number).along(path)

        is_discrete = all(self._track.values_of(key, values) for key, _, values in path)
        is_fixed = self._is_given or name in self._trial.system_attrs.get(optuna_studies.RESTART, ())
        may_repeat = is_discrete and not (is_fixed or self._sampler.allows_repeats or branch().endless)

        # One write for all that the sampler has drawn together, if this is the first of them.
        ahead = [step]
        if place == 0 and not may_repeat:
            expected = self._sampler.expected()
            if expected[:1] == [step]:
                ahead = expected

        def add(connection: sa.Connection) -> None:
            if may_repeat:
                self._history.update(connection)
                if branch().spent:
                    raise Abandoned
            if len(ahead) > 1 or len(self._written) > place:
                trials.set_params(connection, self._id, [*path[:place], *ahead])
            else:
                trials.add_param(connection, self._id, *step)

        self._write(add, alone=may_repeat)
        self._written = [*path[:place], *ahead]

    def save_progress(self) -> None:
        self._write(trials.save, self._trial, alone=False)

    def _study_attrs(self, owner: optuna_studies.Owner) -> dict[str, Any]:
        return self._write(optuna_studies.read_attrs, self._study_id, owner, alone=False)

    def set_study_attr(self, key: str, value: Any) -> None:
        self._write(optuna_studies.set_attrs, self._study_id, "user", {key: value})

    def _study(self) -> ViewedStudy:
        record = self._job.record
        strategy = self._job.strategy
        track = self._track
        pruner = strategy.pruner_for(self._contender, record.spec["directions"][0], track.first_with_steps)
        if self._plan.promoted_from in track.belief.reruns:
            pruner = optuna.pruners.NopPruner()
        pruner = pruner or PairedPruner(track)
        return self._view.as_study(self._sampler, pruner, record.optuna_name(track.name))

    def _write(self, work: Work[*Ts, T], *arguments: *Ts, alone: bool = True, durable: bool = False) -> T:
        """Do `work` in a transaction, if the lease is still held.

        Work that touches only this trial need not be `alone`, and then holds up no other worker.
        """
        lease = self._lease

        def if_still_ours(connection: sa.Connection) -> Any:
            if alone:
                catalogue.lock(connection, lease.study)
            if self._is_stored or leases.held_trial(connection, lease) == self._id:
                return work(connection, *arguments)
            # A lost lease is deleted, so one that remains shows that `_finish` was committed already.
            if self._trial.state.is_finished() and lease.id in leases.phases(connection, lease.study):
                return None
            raise Abandoned

        if not self._abandoned:  # Else a bare `except:` in the objective has swallowed it.
            self._on_database_wait(True)
            try:
                return self._database.write(if_still_ours, durable=durable)
            except StorageError as error:
                self._abandoned = Abandoned(error)
            except Abandoned as abandoned:
                self._abandoned = abandoned
            finally:
                self._on_database_wait(False)
        raise self._abandoned

    def _finish(
        self, connection: sa.Connection, arrays: bytes | None, fits: bytes | None, stop: Stop | None
    ) -> None:
        if arrays or fits:
            self._history.update(connection)
            self._keep_if_among_the_best(connection, arrays, fits)
        asked = len(self._trial.params)
        if len(self._written) > asked:
            trials.set_params(connection, self._id, self._written[:asked])
        trials.save(connection, self._trial)
        self._store_requests(connection, stop)
        leases.take(connection, self._lease, "searching")

    def _store_requests(self, connection: sa.Connection, stop: Stop | None) -> None:
        """Store what the objective, the sampler or a callback has asked of the study."""
        if self._view.enqueued:
            trials.add(connection, self._study_id, list(map(with_labels, self._view.enqueued)))
        attrs = dict(self._view.study_system_attrs)
        if stop:
            earlier = optuna_studies.system_attr(connection, [self._study_id], STOPS)
            attrs[STOPS] = [*earlier.get(self._study_id, []), stop]
        if attrs:
            optuna_studies.set_attrs(connection, self._study_id, "system", attrs)

    def _keeps_fits(self, value: float) -> bool:
        """Under a clock, the best fits are stored, so that they can ship if there is no time for better."""
        track = self._track
        if not self._job.is_timed:
            return False
        is_only_hope = track.name == next(iter(self._job.contenders)) and not (track.full or track.samples)
        if self._plan.height == 0 and not is_only_hope:
            return False
        scores, kept = track.peers(self._plan.height)
        return len(scores) < kept.fits or track.sign * value <= scores[kept.fits - 1].loss

    def _keep_if_among_the_best(
        self, connection: sa.Connection, arrays: bytes | None, fits: bytes | None
    ) -> None:
        track = self._track
        number = self._trial.number
        study = self._lease.study
        scores, kept = track.peers(self._plan.height)
        candidates = [(score.loss, score.number) for score in scores[: max(kept)]]
        candidates.append((track.sign * self._trial.values[0], number))
        best_first = [candidate for _, candidate in sorted(candidates)]

        always_kept = {0}
        if self._plan.is_default:
            always_kept.add(number)
        elif track.default:
            always_kept.add(track.default.number)

        def store(name_of: Callable[[str, int], str], content: bytes | None, dropped: set[int]) -> None:
            artifacts.remove(connection, study, [name_of(track.name, other) for other in dropped])
            if content and number not in dropped:
                artifacts.put(connection, study, name_of(track.name, number), content)

        store(arrays_name, arrays, dropped=set(best_first[kept.arrays :]) - always_kept)
        store(fits_name, fits, dropped=set(best_first[kept.fits :]))
