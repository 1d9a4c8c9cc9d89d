"""What a candidate promises, by Gaussian processes of the trials so far."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from . import pareto
from .evidence import FAILURE, VIOLATION, Evidence, Target
from .gaussian_process import Kernel, Process, prior_kernel

_PAIRS_OF_DRAWS = 4
_RAYS = 32
_MAX_EXTRA_CAUTION = 5
_MAX_BOLDNESS = 3.5
_NEAR_AN_END = 0.05
"""As a share of a range."""
_FEW_AT_ENDS = 0.15
_MANY_AT_ENDS = 0.4
"""Boldness rises from 1 to `_MAX_BOLDNESS` between these shares of the best trials' numbers."""


class Acquisition:
    """`pending` are running trials' points, each believed to get its mean (Ginsbourger et al., 2010)."""

    def __init__(self, evidence: Evidence, kernels: Mapping[Target, Kernel], pending: np.ndarray) -> None:
        self._evidence = evidence
        self.processes = {
            target: evidence.process(target, kernels.get(target) or prior_kernel(evidence.cube))
            for target in evidence.targets
        }
        # A failure gives no loss, and yet there is nothing more to learn by going there.
        self._settled = np.vstack([pending, evidence.whole_points[~evidence.is_scored]])
        hopeful = pending
        if len(pending):
            hopeful = pending[self._chance_to_count(pending) > 0.5]
        is_feasible = evidence.is_feasible[evidence.is_scored]
        self._reached = [
            np.append(self.processes[aim].fitted[is_feasible], self.processes[aim].mean(hopeful))
            for aim in evidence.aims
        ]
        """For each aim, the warped losses that a candidate has to beat."""

    def promise(self, candidates: np.ndarray, seed: int) -> np.ndarray:
        """The expected gain, times the chance that the trial neither fails nor breaks a constraint."""
        chance = self._chance_to_count(candidates)
        if not len(self._reached[0]):
            return chance
        if len(self._reached) == 1:
            return chance * self._expected_improvement(candidates)
        return chance * self._expected_volume(candidates, np.random.default_rng(seed))

    def _chance_to_count(self, points: np.ndarray) -> np.ndarray:
        chance = np.ones(len(points))
        if VIOLATION in self.processes:
            chance *= _chance_below_zero(self.processes[VIOLATION], points)
        if FAILURE in self.processes:
            chance *= _chance_below_zero(self.processes[FAILURE], points) ** self._caution
        return chance

    @cached_property
    def _caution(self) -> float:
        """Where trials fail, no loss is ever seen, so it stays tempting. Failures by chance need no care."""
        skill = self.processes[FAILURE].skill(len(self._evidence.points))
        return 1 + _MAX_EXTRA_CAUTION * max(skill, 0) ** 2

    def _expected_improvement(self, candidates: np.ndarray) -> np.ndarray:
        means, deviations = self.processes[0].predict(candidates, self._settled)
        deviations *= self._boldness
        z = (self._reached[0].min() - means) / deviations
        density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
        return deviations * (z * _normal_cdf(z) + density)

    @cached_property
    def _boldness(self) -> float:
        """A factor on the deviations. A process that is fitted to few trials is too sure of itself.

        Less sure, it tries more corners. That pays where the best trials lie at the ends of their ranges;
        where they lie inside, the ends are mostly cliffs.
        """
        evidence = self._evidence
        best = np.argsort(self.processes[0].fitted, kind="stable")[:2]
        numbers = evidence.points[evidence.is_scored][best][:, ~evidence.cube.is_choice]
        numbers = numbers[~np.isnan(numbers)]
        if not len(numbers):
            return 1.0
        share_at_ends = np.mean(np.minimum(numbers, 1 - numbers) < _NEAR_AN_END)
        return float(np.interp(share_at_ends, [_FEW_AT_ENDS, _MANY_AT_ENDS], [1, _MAX_BOLDNESS]))

    def _expected_volume(self, candidates: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The hypervolume that each candidate would add, over a few draws of its losses."""
        draws = []
        reached = []
        for aim, warp in enumerate(self._evidence.warps):
            means, deviations = self.processes[aim].predict(candidates, self._settled)
            normals = rng.standard_normal((_PAIRS_OF_DRAWS, 1))
            draws.append(warp.inverse(means + np.vstack([normals, -normals]) * deviations))
            reached.append(warp.inverse(self._reached[aim]))
        seen = np.stack(reached, axis=1)
        scale = pareto.Scale.of(seen)
        rays = pareto.rays(_RAYS, len(draws), rng)
        covered = scale.reaches(seen, rays).max(axis=0)
        beyond = scale.reaches(np.stack(draws, axis=2), rays) - covered
        # Where no draw adds anything, the candidate that comes nearest is still the best.
        nearness = np.exp(np.minimum(beyond.max(axis=(0, 2)), 0))
        return np.maximum(beyond, 0).mean(axis=(0, 2)) + 1e-9 * nearness


def _chance_below_zero(process: Process, points: np.ndarray) -> np.ndarray:
    means, deviations = process.predict(points, pending=points[:0])
    return _normal_cdf(-means / deviations)


def _normal_cdf(z: np.ndarray) -> np.ndarray:
    return np.array([math.erfc(x) for x in (-z / math.sqrt(2)).tolist()]) / 2
