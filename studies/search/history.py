"""A process's copy of a study's trials, brought up to date by reading only what has changed."""

import bisect
from collections.abc import Container
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile
from typing import Any, NamedTuple

import sqlalchemy as sa
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from ...algorithms.planning.state import FULL, Score
from ...objectives import bundle
from ...objectives.problem import CompletedTrial, ContenderTrials
from ...storage import artifacts, catalogue
from ...storage.catalogue import Record
from ...storage.database import Database
from ...storage.optuna_adapter import trials
from ...storage.optuna_adapter.studies import ENQUEUED, system_attr
from ...storage.optuna_adapter.views import RunningView, TrialWriter
from . import points, spaces
from .plan import PLAN, Plan, plan_of
from .results import is_feasible, signs_of
from .warm_start import Belief, Trust, belief_in, is_copied, mark_as_copied, without_copied_value

FAIL_REASON = "fail_reason"
PRUNE_REASON = "prune_reason"
OUT_OF_TIME = "out of time"
STOPS = "bakeoff:stops"
"""A study's attribute, since a callback calls `study.stop()` when its trial is stored and may not change."""
HAS_FITS = "bakeoff:has_fits"
"""Marks a trial whose fitted models were stored. They stay while it is among the best."""
RETIRED = "retired"
"""In a spec: for each contender, the numbers of the trials that cannot be compared with new ones."""


class Stop(NamedTuple):
    """A call of `study.stop()`."""

    number: int
    """The number of the trial during or after which the call came."""
    ends_the_race: bool
    """Otherwise it ends only this contender's search."""


class Kept(NamedTuple):
    """For how many of a contender's best trials on a kind of rung the arrays and the fits are stored."""

    arrays: int
    fits: int


_KEPT_OF_SCREENS = Kept(arrays=0, fits=1)
_KEPT_OF_SAMPLES = Kept(arrays=4, fits=2)
_KEPT_IN_FULL = Kept(arrays=6, fits=2)


def arrays_name(contender: str, number: int) -> str:
    return f"trial/{contender}/{number}"


def fits_name(contender: str, number: int) -> str:
    return f"fits/{contender}/{number}"


def seconds_of(trial: FrozenTrial) -> float:
    if not trial.duration:
        return 0.0
    return max(trial.duration.total_seconds(), 0.0)


def _number_of(trial: FrozenTrial) -> int:
    return trial.number


class Track:
    """One contender's trials. All of it depends on the trials alone, not on the order they arrived in."""

    def __init__(self, name: str, record: Record, database: Database) -> None:
        self.name = name
        self._record = record
        self._database = database
        self._signs = signs_of(record.spec["directions"])
        self.sign = self._signs[0]
        """Turns a value into a loss."""
        self.values_of = points.values_within(spaces.from_spec(record.spec, name), record.spec["sampler"])
        self.finished: list[FrozenTrial] = []
        self.unfinished: list[FrozenTrial] = []
        self.by_number: dict[int, FrozenTrial] = {}
        self.ranked: list[CompletedTrial] = []
        self.screens: list[Score] = []
        """The scores of the lowest rung. These three lists have the best first."""
        self.samples: list[Score] = []
        """The scores of the rungs between the lowest and a full trial."""
        self.full: list[Score] = []
        self.default: CompletedTrial | None = None
        self.unplanned = 0
        """How many trials were drawn without a plan."""
        self._retired = set(record.spec.get(RETIRED, {}).get(name, ()))
        self._plans: dict[int, Plan] = {}
        self.distributions: dict[str, BaseDistribution] = {}
        self.common: dict[str, BaseDistribution] = {}
        """The parameters that all finished trials share, apart from trials that drew none."""
        self.seconds = 0.0
        self.stops: list[Stop] = []
        self.first_with_steps: FrozenTrial | None = None
        """The earliest complete trial that reported steps."""
        self._tried = points.Tried()
        self._tried_with_copies = points.Tried()
        self._copies: list[FrozenTrial] = []
        self._belief: Belief | None = None
        self._finished_at_belief = 0

    @property
    def own(self) -> list[FrozenTrial]:
        """The finished trials, without any that were copied from another study."""
        if not self._copies:
            return self.finished
        return [trial for trial in self.finished if not is_copied(trial)]

    @property
    def belief(self) -> Belief:
        """How far the copied trials are believed."""
        if not self._copies:
            return Belief(Trust.EXACT)
        if self._belief is None or self._finished_at_belief != len(self.finished):
            self._belief = belief_in(self._copies, self.own, self._signs)
            self._finished_at_belief = len(self.finished)
        return self._belief

    @property
    def believed(self) -> list[FrozenTrial]:
        """The finished trials that the search learns from."""
        return self.own if self.belief.trust == Trust.NONE else self.finished

    @property
    def reported(self) -> list[FrozenTrial]:
        """The finished trials whose values are known to be this objective's."""
        return self.finished if self.belief.trust == Trust.EXACT else self.own

    def in_state(self, state: TrialState) -> list[FrozenTrial]:
        return [trial for trial in self.unfinished if trial.state == state]

    @property
    def started(self) -> int:
        return len(self.finished) + len(self.in_state(TrialState.RUNNING))

    @property
    def failures_in_a_row(self) -> int:
        failures = takewhile(lambda trial: trial.state == TrialState.FAIL, reversed(self.own))
        return len(list(failures))

    def tried(self, *, but_for: int | None = None) -> points.Tried:
        """The points that are finished or being tried, apart from the trial numbered `but_for`."""
        # One equal rerun is no proof that the other copies hold, so their points only come last.
        tried = self._tried
        if self._copies and self.belief.trust == Trust.EXACT and not self._tried_with_copies.spent:
            tried = self._tried_with_copies
        for trial in self.in_state(TrialState.RUNNING):
            if trial.params and trial.number != but_for:
                tried = tried.adding(trials.params_of(trial), self.values_of)
        return tried

    def plans(self) -> dict[int, Plan]:
        """The plans of the trials whose settings were given, running ones too, by the trials' numbers."""
        running = {trial.number: plan_of(trial) for trial in self.in_state(TrialState.RUNNING)}
        return self._plans | {number: plan for number, plan in running.items() if plan.is_given}

    def begin(self, connection: sa.Connection, study_id: int) -> FrozenTrial:
        """Start the first trial that waits, or else a new one."""
        waiting = next(iter(self.in_state(TrialState.WAITING)), None)
        count = len(self.finished) + len(self.unfinished)
        return trials.begin(connection, study_id, count, waiting=waiting)

    def view(self, running: FrozenTrial, writer: TrialWriter) -> RunningView:
        """The contender's study as `running` sees it: in order, with itself in place of its stored copy."""

        @cache
        def every_trial() -> list[FrozenTrial]:
            others = [other for other in self.unfinished if other.number != running.number]
            finished = self.finished
            if self.belief.trust == Trust.NONE:
                finished = list(map(without_copied_value, finished))
            return sorted([*finished, *others, running], key=_number_of)

        return RunningView(self._record.spec["directions"], every_trial, running, writer)

    def has_room(self) -> bool:
        """Whether one more trial is sure of a point, even if each running one has yet to take its own."""
        tried = self.tried()
        paths = map(trials.params_of, self.in_state(TrialState.RUNNING))
        yet_to_take_a_point = sum(not (path and tried.along(path).spent) for path in paths)
        return tried.left > yet_to_take_a_point

    def add_finished(self, trial: FrozenTrial) -> None:
        is_retired = trial.number in self._retired
        if is_retired:
            trial = mark_as_copied(trial)
        bisect.insort(self.finished, trial, key=_number_of)
        self.by_number[trial.number] = trial
        self.seconds += seconds_of(trial)
        if trial.state == TrialState.COMPLETE and trial.intermediate_values:
            self.first_with_steps = min(trial, self.first_with_steps or trial)

        plan = plan_of(trial)
        if plan.is_given:
            self._plans[trial.number] = plan
        is_unplanned = not (is_retired or trial.system_attrs.keys() & {PLAN, ENQUEUED})
        if is_unplanned and trial.params:
            self.unplanned += 1
        if plan.seconds_in_full is not None:
            self._add_score(trial, plan)

        if trial.params:
            self._add_distributions(trial)
            self._note_as_tried(trial)
        elif trial.state == TrialState.COMPLETE and not self._tried.branches:
            self._tried = points.ENDLESS  # An objective without parameters is run for its randomness.

        if is_copied(trial):
            bisect.insort(self._copies, trial, key=_number_of)
        elif trial.state == TrialState.COMPLETE and is_feasible(trial):
            self._add_score(trial, plan)
            completed = self._completed(trial)
            bisect.insort(self.ranked, completed, key=lambda other: (self.sign * other.value, other.number))
            if plan.is_default or (is_unplanned and trial.number == 0):
                self.default = completed

    def peers(self, height: int) -> tuple[list[Score], Kept]:
        """The scores that a trial of this height is ranked among, and what is stored of the best."""
        if height == FULL:
            return self.full, _KEPT_IN_FULL
        if height == 0:
            return self.screens, _KEPT_OF_SCREENS
        return self.samples, _KEPT_OF_SAMPLES

    def for_judging(self, *, has_default: bool) -> ContenderTrials:
        best_in_full = self._best(FULL)
        ranked = best_in_full + self.ranked[len(best_in_full) :]
        default = self.default if has_default else None
        return ContenderTrials(self.name, ranked, default, self._best(height=1), self._best(height=0))

    def _best(self, height: int) -> list[CompletedTrial]:
        """The best trials of a height, as far as their arrays or fits are stored."""
        scores, kept = self.peers(height)
        best = [self._completed(self.by_number[score.number]) for score in scores[: max(kept)]]
        return [*map(self._with_fits, best[: kept.fits]), *best[kept.fits :]]

    def _add_distributions(self, trial: FrozenTrial) -> None:
        shared = self.common if self.distributions else trial.distributions
        self.common = {
            name: values for name, values in shared.items() if trial.distributions.get(name) == values
        }
        self.distributions |= trial.distributions

    def _add_score(self, trial: FrozenTrial, plan: Plan) -> None:
        score = Score(
            loss=self.sign * trial.values[0],
            number=trial.number,
            seconds=seconds_of(trial),
            rung=plan.height,
            is_default=plan.is_default or plan.start == 0,
            seconds_in_full=plan.seconds_in_full or 0.0,
            fixed_seconds=plan.fixed_seconds,
        )
        scores, _ = self.peers(plan.height)
        bisect.insort(scores, score)

    def _completed(self, trial: FrozenTrial) -> CompletedTrial:
        return CompletedTrial(
            number=trial.number,
            params=trial.params,
            value=trial.values[0],
            seconds=seconds_of(trial),
            details=trial.user_attrs,
            arrays=partial(self._load, arrays_name(self.name, trial.number)),
            constraints=trial.constraints,
        )

    def _with_fits(self, trial: CompletedTrial) -> CompletedTrial:
        if HAS_FITS not in self.by_number[trial.number].system_attrs:
            return trial
        return replace(trial, fits=partial(self._load, fits_name(self.name, trial.number)))

    def _note_as_tried(self, trial: FrozenTrial) -> None:
        path = trials.params_of(trial)
        if not is_copied(trial):
            self._tried = self._tried.adding(path, self.values_of)
        if self._record.spec.get("started_from"):
            self._tried_with_copies = self._tried_with_copies.adding(path, self.values_of)

    def _load(self, name: str) -> dict[str, Any]:
        packed = self._database.read(artifacts.get, self._record.id, name)
        return bundle.unpack(packed) if packed else {}


class History:
    """The tracks of all of a study's contenders."""

    def __init__(self, database: Database, record: Record) -> None:
        self._database = database
        self.tracks: dict[str, Track] = {}
        self._last_finished_id = 0
        self._spec_length = 0
        self._follow(record)

    def _follow(self, record: Record) -> None:
        self._record = record
        for name in record.optuna_ids:
            if name not in self.tracks:
                self.tracks[name] = Track(name, record, self._database)
        self._by_study_id = {record.optuna_ids[name]: track for name, track in self.tracks.items()}

    @property
    def started(self) -> int:
        return sum(track.started for track in self.tracks.values())

    def searches(self, among: Container[str] | None = None) -> list[ContenderTrials]:
        declared = self._record.spec["contenders"]
        return [
            track.for_judging(has_default=declared[name]["has_default"])
            for name, track in self.tracks.items()
            if (track.ranked or track.screens) and (among is None or name in among)
        ]

    def refresh(self, connection: sa.Connection) -> None:
        """`update`, with the contenders too that another command has added. It needs the study's lock."""
        self._add_new_contenders(connection)
        self.update(connection)

    def _add_new_contenders(self, connection: sa.Connection) -> None:
        length = catalogue.spec_length(connection, self._record.id)
        if length == self._spec_length:
            return
        record = catalogue.find(connection, self._record.name)
        self._spec_length = length
        if not record:
            return
        new = [study_id for study_id in record.optuna_ids.values() if study_id not in self._by_study_id]
        if not new:
            return
        self._follow(record)
        for study_id, trial in trials.read(connection, new):
            if trials.id_of(trial) <= self._last_finished_id:  # `update` reads the later ones.
                self._add(study_id, trial)

    def update(self, connection: sa.Connection) -> None:
        """Finished trials never change, so only new and unfinished ones are read."""
        last = self._last_finished_id  # Ids above it can be withdrawn and used again.
        open_ids = [trials.id_of(trial) for track in self.tracks.values() for trial in track.unfinished]
        earlier = [trial_id for trial_id in open_ids if trial_id < last]
        news = trials.read(connection, self._by_study_id, first_id=last + 1, also=earlier)
        for track in self.tracks.values():
            track.unfinished = []
        for study_id, trial in news:
            self._add(study_id, trial)
        for study_id, stops in system_attr(connection, self._by_study_id, STOPS).items():
            self._by_study_id[study_id].stops = [Stop(*stop) for stop in stops]

    def _add(self, study_id: int, trial: FrozenTrial) -> None:
        track = self._by_study_id[study_id]
        if trial.state.is_finished():
            track.add_finished(trial)
            self._last_finished_id = max(self._last_finished_id, trials.id_of(trial))
        else:
            track.unfinished.append(trial)


def read_history(database: Database, record: Record) -> History:
    history = History(database, record)
    database.read(history.update)
    return history
