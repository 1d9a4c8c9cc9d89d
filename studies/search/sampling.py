"""The sampler of one trial: a pure function of the seed, the trial's number and the earlier trials."""

import copy
import zlib
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState
from threadpoolctl import ThreadpoolController

from ...objectives.choices import label_among
from ...objectives.contender import Contender
from ...objectives.space import Choice, Params, Space, contains
from ...storage.optuna_adapter import copies
from ...storage.optuna_adapter.studies import RESTART
from ...storage.optuna_adapter.trials import Param, params_of
from ...storage.optuna_adapter.views import TrialsView
from . import points
from .guided import GuidedTPESampler
from .history import Track
from .plan import as_complete, plan_of
from .strategy import STARTUP_TRIALS, Strategy

Constraints = Callable[[FrozenTrial], Sequence[float]]

_RANDOM_STARTS = 3
# Optuna's TPE models its best 25 trials against the rest; a sample of those keeps its cost flat.
_BEST = 25
_LATEST = 25
_OTHERS = 200


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def starts_of(contender: Contender) -> list[Params]:
    """The contender's starting points, moved into its space, without repeats."""
    moved = [contender.space.nearest(start) for start in contender.starts]
    return [start for index, start in enumerate(moved) if start not in moved[:index]]


def constraints_among(*samplers: Any) -> Constraints | None:
    """The `constraints_func` of the first sampler that has one."""
    return next(filter(None, map(copies.constraints_of, samplers)), None)


def set_constraints(trial: FrozenTrial, constraints: Constraints) -> None:
    for place, violation in enumerate(constraints(trial)):
        trial.set_constraint(str(place), violation)


class TrialSampler(BaseSampler):
    """Gives the contender's starting points, then the strategy's draws, but no discrete point twice."""

    def __init__(
        self, strategy: Strategy, *, seed: int, contender: Contender, track: Track, trial: FrozenTrial
    ) -> None:
        number = trial.number
        self._plan = plan_of(trial)
        self._track = track
        self._restart: Params = trial.system_attrs.get(RESTART, {})
        self.allows_repeats = bool(strategy.replacement("sampler", contender))
        """A sampler from a callback draws as it likes."""
        self._is_grid = strategy.sampler == "grid" and not self.allows_repeats
        self._rng = np.random.default_rng([seed, zlib.crc32(track.name.encode()), number])
        starts = starts_of(contender)
        self._start: Params = {}
        if self._plan.start is not None:
            self._start = starts[self._plan.start]
        if self._plan.promoted_from is not None:
            self._start = track.by_number[self._plan.promoted_from].params
        self._is_rerun = self._plan.promoted_from in track.belief.reruns

        at_random = len(starts) + _RANDOM_STARTS if contender.declares_space else STARTUP_TRIALS
        # A starting point that leaves parameters open has them drawn at random.
        drawing = Strategy("random") if self._start else strategy
        trial_seed = int(self._rng.integers(2**32))
        self._sampler = drawing.sampler_for(
            contender, number, study_seed=seed, trial_seed=trial_seed, at_random=at_random
        )
        # Constraints are part of the problem, so they hold even where their sampler is not the one in use.
        self._constraints = constraints_among(self._sampler, strategy.sampler, contender.sampler)
        self._tried = points.ENDLESS if self.allows_repeats else track.tried(but_for=number)
        self._joint: Params | None = None
        """The parameters that the strategy's sampler has drawn together."""
        self._view: optuna.Study | None = None

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, Any]:
        return {}  # Every value then passes through `sample_independent`, where repeats are avoided.

    def sample_relative(self, study: optuna.Study, trial: FrozenTrial, search_space: Any) -> dict[str, Any]:
        return {}

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        # A trial that starts again draws too, since a sampler may note what it has drawn.
        drawn = self._draw(study, trial, param_name, param_distribution)
        if param_name in self._restart and contains(param_distribution, self._restart[param_name]):
            return self._restart[param_name]
        return drawn

    def _draw(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        tried = self._tried
        if tried is not points.ENDLESS:
            tried = tried.along(params_of(trial))
        if param_name in self._start or not self._is_grid:
            proposal = self._propose(study, trial, param_name, param_distribution)
            if isinstance(param_distribution, Choice):
                proposal = label_among(proposal, param_distribution.choices)
            is_spent = tried.after(param_name, param_distribution.to_internal_repr(proposal)).spent
            if tried.spent or self._plan.is_default or not is_spent:
                return proposal
        return self._draw_untried(tried, param_name, param_distribution)

    def _draw_untried(self, tried: points.Tried, name: str, distribution: BaseDistribution) -> Any:
        """A random value whose branch has points left; any value if no branch has."""
        values = self._track.values_of(name, distribution) or ()
        untried = [value for value in values if not tried.after(name, value).spent]
        candidates = untried or values
        value = candidates[int(self._rng.integers(len(candidates)))]
        highest = getattr(distribution, "high", value)
        return distribution.to_external_repr(min(value, highest))

    def before_trial(self, study: optuna.Study, trial: FrozenTrial) -> None:
        self._sampler.before_trial(study, trial)

    def after_trial(
        self, study: optuna.Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        self._sampler.after_trial(study, trial, state, values)
        if self._constraints and not copies.constraints_of(self._sampler) and state != TrialState.FAIL:
            set_constraints(trial, self._constraints)

    def expected(self) -> list[Param]:
        """The parameters that were drawn together, in the order that earlier trials asked for them."""
        joint = self._joint or {}
        return [
            (name, values.to_internal_repr(joint[name]), values)
            for name, values in self._track.common.items()
            if name in joint and name not in self._start and contains(values, joint[name])
        ]

    def _propose(self, study: optuna.Study, trial: FrozenTrial, name: str, values: BaseDistribution) -> Any:
        if name in self._start:
            if self._is_rerun:
                # A copied trial may lie outside the range that the objective now asks for.
                return Space({name: values}).nearest(self._start)[name]
            return self._start[name]
        if self._joint is None:
            self._view = self._view_for_sampler(study)
            self._joint = self._draw_together(self._view or study, trial)
        if name in self._joint and contains(values, self._joint[name]):
            return self._joint[name]
        return self._sampler.sample_independent(self._view or study, trial, name, values)

    def _draw_together(self, study: optuna.Study, trial: FrozenTrial) -> Params:
        # Our sampler's matrices are small. Further threads would only spin, on cores that trials need.
        is_ours = type(self._sampler) is GuidedTPESampler
        with _thread_pools().limit(limits=1, user_api="blas") if is_ours else nullcontext():
            space = self._sampler.infer_relative_search_space(study, trial)
            return self._sampler.sample_relative(study, trial, space)

    def _view_for_sampler(self, study: optuna.Study) -> optuna.Study | None:
        """A study of the trials that the sampler should learn from; None if it sees `study` as it is."""
        if type(self._sampler) is GuidedTPESampler:
            shown = self._comparable()
        elif type(self._sampler) is TPESampler:
            shown = self._for_tpe()
        else:
            return None
        return TrialsView(study.directions, lambda: shown).as_study(self._sampler, name=study.study_name)

    def _comparable(self) -> list[FrozenTrial]:
        """The trials to learn from, running ones last. A screen's value and a full trial's do not compare."""
        track = self._track
        finished = track.believed
        if self._plan.is_screen or track.screens:
            finished = [trial for trial in finished if plan_of(trial).height == self._plan.height]
        if self._plan.is_screen:
            finished = [as_complete(trial) for trial in finished]
        return [*finished, *track.in_state(TrialState.RUNNING)]

    def _for_tpe(self) -> list[FrozenTrial]:
        """The comparable trials; of many, the best, the latest and a random sample of the others."""
        track = self._track
        trials = [trial for trial in self._comparable() if trial.params]
        has_one_aim = not track.ranked or len(track.by_number[track.ranked[0].number].values) == 1
        finished = [trial for trial in trials if trial.state.is_finished()]
        if len(finished) > _BEST + _LATEST + _OTHERS and has_one_aim:
            ranked = track.screens if self._plan.is_screen and track.screens else track.ranked
            first_of_latest = len(finished) - _LATEST
            drawn = self._rng.choice(first_of_latest, _OTHERS, replace=False)
            others = [finished[index] for index in drawn]
            numbers = {trial.number for trial in [*ranked[:_BEST], *trials[first_of_latest:], *others]}
            trials = [trial for trial in trials if trial.number in numbers]
        return [_as_pruned(trial) if trial.state == TrialState.FAIL else trial for trial in trials]


def _as_pruned(failed: FrozenTrial) -> FrozenTrial:
    """Optuna's TPE passes over a failed trial and so returns to it; one pruned with no value, it avoids."""
    shown = copy.copy(failed)
    shown.state = TrialState.PRUNED
    shown.intermediate_values = {}
    return shown
