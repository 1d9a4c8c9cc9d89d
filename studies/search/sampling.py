"""The sampler of one trial: a pure function of the seed, the trial's number and the earlier trials."""

import copy
import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from ...objectives.contender import Contender
from ...objectives.space import Params
from ...storage.optuna_adapter.views import TrialsView
from . import points
from .history import Track

SAMPLERS = ("tpe", "random", "grid")
_RANDOM_STARTS = 5
_UNDECLARED_RANDOM_STARTS = 10
# TPE models its best 25 trials against the rest; a sample stands for the rest and keeps its cost flat.
_BEST, _LATEST, _OTHERS = 25, 25, 200


def starts_of(contender: Contender) -> list[Params]:
    """The contender's starting points, moved into its space, without repeats."""
    moved = [contender.space.nearest(start) for start in contender.starts]
    return [start for index, start in enumerate(moved) if start not in moved[:index]]


class TrialSampler(BaseSampler):
    def __init__(self, *, method: str, seed: int, contender: Contender, track: Track, number: int) -> None:
        self._method = method
        self._track = track
        self._number = number
        self._rng = np.random.default_rng([seed, zlib.crc32(track.name.encode()), number])
        starts = starts_of(contender)
        self._start = starts[number] if number < len(starts) else {}
        self._before_tpe = (
            len(starts) + _RANDOM_STARTS if contender.declares_space else _UNDECLARED_RANDOM_STARTS
        )
        self._tried = track.tried(but_for=number)
        self._joint: Params | None = None
        self._joint_space: dict[str, BaseDistribution] = {}

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, Any]:
        return {}  # Every value then passes through `sample_independent`, where repeats are avoided.

    def sample_relative(self, study: optuna.Study, trial: FrozenTrial, search_space: Any) -> dict[str, Any]:
        return {}

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        tried = self._tried.along(points.path_of(trial))
        if param_name in self._start or self._method != "grid":
            proposal = self._propose(study, trial, param_name, param_distribution)
            if not tried.after(param_name, param_distribution.to_internal_repr(proposal)).spent:
                return proposal
        values = self._track.values_of(param_name, param_distribution) or ()
        fresh = [value for value in values if not tried.after(param_name, value).spent] or values
        value = fresh[int(self._rng.integers(len(fresh)))]
        return param_distribution.to_external_repr(min(value, getattr(param_distribution, "high", value)))

    def _propose(self, study: optuna.Study, trial: FrozenTrial, name: str, values: BaseDistribution) -> Any:
        if name in self._start:
            return self._start[name]
        if self._joint is None:
            shown = self._shown if self._method == "tpe" else []
            self._study = TrialsView(study.directions, lambda: shown).as_study(self._sampler)
            self._joint_space = self._sampler.infer_relative_search_space(self._study, trial)
            self._joint = self._sampler.sample_relative(self._study, trial, self._joint_space)
        if name in self._joint and self._joint_space[name] == values:
            return self._joint[name]
        return self._sampler.sample_independent(self._study, trial, name, values)

    @cached_property
    def _sampler(self) -> BaseSampler:
        seed = int(self._rng.integers(2**32))
        if self._method == "random":
            return RandomSampler(seed)
        return TPESampler(seed=seed, n_startup_trials=self._before_tpe)

    @cached_property
    def _shown(self) -> Sequence[FrozenTrial]:
        finished = self._track.finished
        single_valued = (
            not self._track.ranked or len(self._track.by_number[self._track.ranked[0].number].values) == 1
        )
        if len(finished) > _BEST + _LATEST + _OTHERS and single_valued:
            drawn = self._rng.choice(len(finished) - _LATEST, _OTHERS, replace=False)
            numbers = {candidate.number for candidate in self._track.ranked[:_BEST]}
            numbers |= {finished[index].number for index in [*drawn, *range(-_LATEST, 0)]}
            finished = [self._track.by_number[number] for number in sorted(numbers)]
        running = self._track.in_state(TrialState.RUNNING)
        return [_as_lesson(trial) for trial in [*finished, *running] if trial.params]


def _as_lesson(trial: FrozenTrial) -> FrozenTrial:
    """TPE passes over a failed trial and so returns to it; one pruned with no value, it avoids."""
    if trial.state != TrialState.FAIL:
        return trial
    lesson = copy.copy(trial)
    lesson.state, lesson.intermediate_values = TrialState.PRUNED, {}
    return lesson
