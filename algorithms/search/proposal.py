"""The next point of a search: TPE proposes candidates, and a model of the results chooses among them."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..learning.kernels import squared_distances
from . import pareto
from .acquisition import Acquisition
from .evidence import VIOLATION, Evidence, Target
from .gaussian_process import Kernel
from .parzen import Parzen, jumps, neighbours

# How many candidates there are of each kind.
_FROM_TPE = 24
_NEAR_THE_BEST = 160
_ANYWHERE = 80
_KEPT_BY_TPE = 8
_FINALISTS = 5
_NEAR_THE_FINALISTS = 100

_GOOD_SHARE = 0.1
_MAX_GOOD = 25
_TRIALS_ON_CREDIT = 20
"""With fewer, a model's skill cannot be told, and it is trusted."""
_NO_SKILL = 0.1
_FULL_SKILL = 0.5
"""The trust in a model rises from 0 to 1 between these skills."""
_STALL = 15
_SMALL_GAIN = 0.05
"""A search has stalled if its last `_STALL` trials gained less than this in warped loss."""
_JUMP_SHARE = 0.25
"""The share of a stalled search's trials that are jumps."""
_SAME_POINT = 1e-12
"""A squared distance."""


class Limits(NamedTuple):
    """Where a trial can still go, given what it has drawn. Each array has an entry for each parameter."""

    lower: np.ndarray
    upper: np.ndarray
    applies: np.ndarray
    """True where the trial has asked for it, whatever its condition seemed to be."""


class Proposer:
    """`pending` are the points of the running trials. Without `kernels`, it is too early for a model."""

    def __init__(
        self, evidence: Evidence, kernels: Mapping[Target, Kernel] | None, pending: np.ndarray
    ) -> None:
        self._evidence = evidence
        self._cube = evidence.cube
        self._pending = pending
        self._taken = self._cube.features(np.vstack([evidence.points, pending]))
        self._acquisition = None
        if kernels is None:
            return
        if any(np.nanmax(values) > np.nanmin(values) for values in evidence.targets.values()):
            self._acquisition = Acquisition(evidence, kernels, pending)

    def propose(self, limits: Limits, rng: np.random.Generator) -> np.ndarray:
        if self._acquisition is None:
            return self._allowed(self._cube.uniform(_FROM_TPE, rng), limits)[0]
        if self._has_stalled() and rng.random() < _JUMP_SHARE:
            best = self._evidence.points[self._good[0]]
            return self._allowed(jumps(self._cube, best, _FROM_TPE, rng), limits)[0]
        if rng.random() < self.trust():
            return self._by_model(self._acquisition, limits, rng)
        return self._by_densities(self._acquisition, limits, rng)

    def trust(self) -> float:
        """The chance that the model has a free hand. It earns that by ranking the better trials well."""
        assert self._acquisition
        count = int(self._evidence.is_scored.sum())
        if count < _TRIALS_ON_CREDIT or not self._evidence.is_feasible.any():
            return 1.0
        skill = max(self._acquisition.processes[aim].skill(count // 2) for aim in self._evidence.aims)
        return float(np.interp(skill, [_NO_SKILL, _FULL_SKILL], [0, 1]))

    def _has_stalled(self) -> bool:
        """Then the search may be in a lesser valley, where a model predicts well and so would stay."""
        targets = self._evidence.targets[0][self._evidence.is_feasible]
        if len(self._evidence.aims) > 1 or len(targets) < _TRIALS_ON_CREDIT + _STALL:
            return False
        return targets[:-_STALL].min() - targets.min() < _SMALL_GAIN

    def _by_densities(self, acquisition: Acquisition, limits: Limits, rng: np.random.Generator) -> np.ndarray:
        """TPE keeps the candidates most typical of the good trials, and the model only picks of those."""
        points = self._evidence.points
        good = Parzen(self._cube, points[self._good])
        others = Parzen(self._cube, np.vstack([np.delete(points, self._good, axis=0), self._pending]))
        candidates = self._allowed(good.sample(_FROM_TPE, rng), limits)
        ratios = good.log_density(candidates) - others.log_density(candidates)
        kept = candidates[np.argsort(-ratios, kind="stable")[:_KEPT_BY_TPE]]
        return kept[acquisition.promise(kept, int(rng.integers(2**32))).argmax()]

    def _by_model(self, acquisition: Acquisition, limits: Limits, rng: np.random.Generator) -> np.ndarray:
        cube = self._cube
        good = self._evidence.points[self._good]
        drawn = [
            Parzen(cube, good).sample(_FROM_TPE, rng),
            neighbours(cube, good, _NEAR_THE_BEST, rng),
            cube.uniform(_ANYWHERE, rng),
        ]
        candidates = self._allowed(np.vstack(drawn), limits)
        seed = int(rng.integers(2**32))
        promises = acquisition.promise(candidates, seed)
        finalists = candidates[np.argsort(-promises, kind="stable")[:_FINALISTS]]
        refined = self._allowed(neighbours(cube, finalists, _NEAR_THE_FINALISTS, rng), limits)
        candidates = np.vstack([finalists[:1], refined])
        return candidates[acquisition.promise(candidates, seed).argmax()]

    def _allowed(self, candidates: np.ndarray, limits: Limits) -> np.ndarray:
        """The nearest points that the trial can take, less those already tried if that leaves any."""
        candidates = self._cube.snapped(candidates.clip(limits.lower, limits.upper))
        candidates = np.where(limits.applies, candidates, self._evidence.masked(candidates))
        distances = squared_distances(self._cube.features(candidates), self._taken)
        is_new = distances.min(axis=1, initial=np.inf) > _SAME_POINT
        return candidates[is_new] if is_new.any() else candidates

    @cached_property
    def _good(self) -> np.ndarray:
        """The places of the best tenth of the trials, or with several aims the best fifth, best first."""
        evidence = self._evidence
        count = min(math.ceil(_GOOD_SHARE * len(evidence.points)), _MAX_GOOD) * min(len(evidence.aims), 2)
        feasible = np.flatnonzero(evidence.is_feasible)
        if not len(feasible):
            return np.argsort(evidence.targets[VIOLATION], kind="stable")[:count]
        losses = evidence.losses[feasible]
        best = pareto.best_first(losses, count)
        # On a plateau, a trial that ties with the worst is no lead to follow.
        is_ahead = (losses[best] < losses.max(axis=0)).any(axis=1)
        if is_ahead.any():
            best = best[is_ahead]
        return feasible[best]
