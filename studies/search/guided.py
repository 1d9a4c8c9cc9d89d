"""bakeoff's default sampler, for any Optuna study."""

import threading
from collections.abc import Container, Sequence
from typing import Any, Self

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from ...algorithms.search.evidence import Evidence, Target
from ...algorithms.search.gaussian_process import Kernel
from ...algorithms.search.proposal import Proposer
from ...objectives.space import Choice, Params, contains
from ...storage.optuna_adapter.studies import ENQUEUED
from .encoding import Encoding, cube_of
from .results import Results, identity_of, signs_of

_FINISHED = (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)
_MAX_TRIALS_BETWEEN_FITS = 25
_MAX_PENDING = 100
"""How many running trials with parameters a draw takes into account."""
_MAX_DRAWING = 32
"""How many running trials that have no parameters yet a draw takes into account."""
_MAX_KEPT = 32
"""For how many studies, and for how many running trials, work is kept."""


class GuidedTPESampler(optuna.samplers.BaseSampler):
    """The default sampler of `studies.tune`, which also works in any Optuna study.

    A tree-structured Parzen estimator (TPE) proposes candidates, and a Gaussian process of the results
    chooses among them. The Gaussian process counts for as much as it has ranked the better trials correctly;
    otherwise TPE leads.

    It handles conditional spaces, constraints, several aims and parallel trials. It avoids settings that
    fail, and learns from the curves of pruned trials. Only Optuna and bakeoff call its methods.

    Args:
        seed (int, optional): Makes the draws repeatable, also in a study that is stopped and loaded again. It
            is 0 or more. Default: the draws differ each time, except in `studies.tune`, which has a seed of
            its own.
        n_startup_trials (int): How many trials are drawn at random first; up to twice as many if some fail.
            Default: 6.

    Example:
        >>> import optuna
        >>> from bakeoff import studies
        >>> study = optuna.create_study(sampler=studies.GuidedTPESampler(seed=0))
        >>> study.optimize(lambda trial: (trial.suggest_float("x", -5, 5) - 2) ** 2, n_trials=15)
        >>> round(study.best_params["x"], 1)
        2.0
    """

    def __init__(self, *, seed: int | None = None, n_startup_trials: int = 6) -> None:
        self._seeds = [] if seed is None else [seed]
        self._entropy: Any = np.random.SeedSequence(seed).entropy
        self._startup = max(n_startup_trials, 1)
        self._forget()

    def seeded(self, *seeds: int) -> Self:
        """A copy whose draws depend on these seeds too, and on no chance."""
        copy = type(self)(n_startup_trials=self._startup)
        copy._seeds = [*self._seeds, *seeds]
        copy._entropy = copy._seeds
        return copy

    def infer_relative_search_space(
        self, study: optuna.Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        return dict(self._draw(study, trial).encoding.ranges)

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        draw = self._draw(study, trial)
        draw.hold_all_but(search_space)
        planned = draw.plan(trial, {})
        return {name: value for name, value in planned.items() if name in search_space}

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        return self._draw(study, trial).value(trial, param_name, param_distribution)

    def after_trial(
        self, study: optuna.Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        self._draws.pop(identity_of(study, trial), None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("_seeds", "_entropy", "_startup")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget()

    def _forget(self) -> None:
        """All that is kept between calls only saves time."""
        self._lock = threading.Lock()
        self._learners: dict[Any, _Learner] = {}
        self._draws: dict[Any, _Draw] = {}

    def _draw(self, study: optuna.Study, trial: FrozenTrial) -> "_Draw":
        with self._lock:
            key = identity_of(study, trial)
            if key not in self._draws:
                _keep(self._draws, key, self._new_draw(study, trial))
            return self._draws[key]

    def _rng(self, trial: FrozenTrial) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self._entropy, spawn_key=[trial.number]))

    def _new_draw(self, study: optuna.Study, trial: FrozenTrial) -> "_Draw":
        trials = study.get_trials(deepcopy=False)
        finished = [other for other in trials if other.state in _FINISHED and other.params]
        active = [
            other for other in trials if other.state == TrialState.RUNNING and other.number != trial.number
        ]
        running = [other for other in active if other.params][-_MAX_PENDING:]
        drawing = [other for other in active if not other.params and other.number < trial.number]
        first = finished[0] if finished else trial
        key = identity_of(study, first)  # Another study may get the same name.
        if key not in self._learners:
            _keep(self._learners, key, _Learner(Results(signs_of(study.directions))))
        learner = self._learners[key]
        encoding, evidence = learner.read(finished, running)
        pending = encoding.points([other.params for other in running])
        kernels = None
        if self._is_ready(evidence, len(running)):
            kernels = learner.kernels(finished, encoding)
            # Workers that start together cannot see each other's points, and would all take the same one.
            for other in drawing[-_MAX_DRAWING:]:
                proposer = Proposer(evidence, kernels, pending)
                foreseen = proposer.propose(encoding.limits({}, {}), self._rng(other))
                pending = np.vstack([pending, foreseen])
        latest = finished[-1].params if finished else {}
        return _Draw(encoding, Proposer(evidence, kernels, pending), self._rng(trial), latest)

    def _is_ready(self, evidence: Evidence, running: int) -> bool:
        """Whether the random start is over."""
        scored = int(evidence.is_scored.sum())
        if not (evidence.cube.size and scored):
            return False
        if len(evidence.points) >= 2 * self._startup:
            return True  # Most have failed, and where they do is worth learning.
        # Running trials are random ones too, and many workers need not wait for them all.
        return scored >= max(self._startup - running, self._startup / 2)


class _Learner:
    """What one study's finished trials teach."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._fitted_on: Any = None
        self._kernels: dict[Target, Kernel] = {}

    def read(self, finished: list[FrozenTrial], running: list[FrozenTrial]) -> tuple[Encoding, Evidence]:
        telling = self._results.telling(finished)
        encoding = Encoding([*telling, *running])
        return encoding, self._results.evidence(telling, encoding)

    def kernels(self, finished: list[FrozenTrial], encoding: Encoding) -> dict[Target, Kernel]:
        """Fitting is the slow step. So it takes the first trials only, up to a count that seldom changes."""
        first = finished[: _count_to_fit_on(len(finished))]
        fitted_on = (len(first), first[-1].number, encoding.ranges)
        if fitted_on != self._fitted_on:
            telling = [trial for trial in self._results.telling(first) if encoding.fits(trial)]
            evidence = self._results.evidence(telling, encoding)
            targets = evidence.targets if evidence.is_scored.any() else ()
            self._kernels = {target: evidence.fit_kernel(target) for target in targets}
            self._fitted_on = fitted_on
        return self._kernels


class _Draw:
    """The values of one trial. They are planned together, and again if the objective takes another turn."""

    def __init__(
        self, encoding: Encoding, proposer: Proposer, rng: np.random.Generator, latest: Params
    ) -> None:
        self.encoding = encoding
        self._proposer = proposer
        self._rng = rng
        self._latest = latest
        self._held: Params = {}
        self._planned: Params = {}

    def hold_all_but(self, free: Container[str]) -> None:
        """`PartialFixedSampler` hides what it fixes. The latest trial most likely had those values."""
        self._held = {name: value for name, value in self._latest.items() if name not in free}

    def plan(self, trial: FrozenTrial, asked: dict[str, BaseDistribution]) -> Params:
        ranges = self.encoding.ranges
        given = self._held | trial.system_attrs.get(ENQUEUED, {}) | trial.params
        fixed = {
            name: value for name, value in given.items() if name in ranges and contains(ranges[name], value)
        }
        point = self._proposer.propose(self.encoding.limits(fixed, asked), self._rng)
        self._planned = self.encoding.params(point)
        return self._planned

    def value(self, trial: FrozenTrial, name: str, values: BaseDistribution) -> Any:
        cube = cube_of([values])
        if not self.encoding.knows(name, values):
            at_random = cube.uniform(1, self._rng)
            return values.to_external_repr(cube.values(at_random).item())
        if name not in self._planned or not contains(values, self._planned[name]):
            self.plan(trial, {name: values})
        if isinstance(values, Choice):
            return self._planned[name]
        # This trial's range may have other ends or steps than the earlier ones.
        nearest = cube.coordinates(np.clip([self._planned[name]], cube.low, cube.high))
        return values.to_external_repr(cube.values(nearest).item())


def _keep(kept: dict[Any, Any], key: Any, value: Any) -> None:
    """Add an entry, and drop the oldest if there are too many."""
    kept[key] = value
    if len(kept) > _MAX_KEPT:
        kept.pop(next(iter(kept)), None)


def _count_to_fit_on(finished: int) -> int:
    """The highest of a fixed series of counts, each about a tenth above the last."""
    count = 1
    while True:
        following = count + min(1 + count // 10, _MAX_TRIALS_BETWEEN_FITS)
        if following > finished:
            return count
        count = following
