"""What finished trials have shown, and the quantities of it that are modelled."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .conditions import Condition, find_conditions, masked
from .cube import Cube
from .gaussian_process import Kernel, Process, fit_kernel

_MAX_GAP = 4.0
"""In units of the gap from the best loss to the median. How much worse a trial is tells nothing."""

Target = int | str
"""An aim's place, `FAILURE` or `VIOLATION`."""
FAILURE = "failure"
VIOLATION = "violation"


class Warp(NamedTuple):
    """A logarithm, which spreads the best losses out and keeps the awful ones from ruling a model."""

    best: float
    offset: float

    @classmethod
    def of(cls, losses: np.ndarray) -> Self:
        best = losses.min()
        gaps = losses[losses > best] - best
        if not len(gaps):
            return cls(best, 1.0)
        return cls(best, float(np.median(gaps)))

    def __call__(self, losses: np.ndarray) -> np.ndarray:
        return np.log1p(np.minimum(losses - self.best, _MAX_GAP * self.offset) / self.offset)

    def inverse(self, targets: np.ndarray) -> np.ndarray:
        return self.best + self.offset * np.expm1(np.minimum(targets, _MAX_GAP))


@dataclass(frozen=True)
class Evidence:
    """A row for each trial."""

    cube: Cube
    points: np.ndarray
    losses: np.ndarray
    """A column for each aim; NaN for a trial that failed. A pruned trial has its likely final loss."""
    violations: np.ndarray
    """A column for each constraint, which holds at 0 or less; NaN where it is not known."""

    @property
    def aims(self) -> range:
        return range(self.losses.shape[1])

    @cached_property
    def is_scored(self) -> np.ndarray:
        return ~np.isnan(self.losses.sum(axis=1))

    @cached_property
    def is_feasible(self) -> np.ndarray:
        return self.is_scored & ~(self.violations > 0).any(axis=1)

    def masked(self, points: np.ndarray) -> np.ndarray:
        """With NaN for each parameter that would not apply there, going by the scored trials."""
        return np.where(self._never_scored, np.nan, masked(points, self._conditions))

    @cached_property
    def whole_points(self) -> np.ndarray:
        """A trial that failed early lacks its later parameters, and a model would blame that for the failure.

        So each borrows them from a scored trial.
        """
        lenders = np.resize(self.points[self.is_scored], self.points.shape)
        is_lacking = np.isnan(self.points) & ~self.is_scored[:, None]
        borrowed = self.masked(np.where(is_lacking, lenders, self.points))
        return np.where(is_lacking | self._never_scored, borrowed, self.points)

    @cached_property
    def warps(self) -> list[Warp]:
        return [Warp.of(losses) for losses in self.losses[self.is_scored].T]

    @cached_property
    def targets(self) -> dict[Target, np.ndarray]:
        """NaN where a trial does not tell. A failure or a violation is above 0. It takes a scored trial."""
        targets: dict[Target, np.ndarray] = {}
        for aim, warp in enumerate(self.warps):
            targets[aim] = np.where(self.is_scored, warp(self.losses[:, aim]), np.nan)
        if not self.is_scored.all():
            targets[FAILURE] = np.where(self.is_scored, -1.0, 1.0)
        if (self.violations > 0).any():
            targets[VIOLATION] = _worst_violation(self.violations)
        return targets

    def fit_kernel(self, target: Target) -> Kernel:
        return fit_kernel(self.cube, *self._known(target))

    def process(self, target: Target, kernel: Kernel) -> Process:
        return Process(self.cube, kernel, *self._known(target))

    @cached_property
    def _conditions(self) -> list[Condition]:
        return find_conditions(self.cube, self.points[self.is_scored])

    @cached_property
    def _never_scored(self) -> np.ndarray:
        """The parameters of a branch that has only failed. Elsewhere, to vary them would repeat a trial."""
        scored = self.points[self.is_scored]
        return (np.isfinite(scored).sum(axis=0) == 0) & (len(scored) > 0)

    def _known(self, target: Target) -> tuple[np.ndarray, np.ndarray]:
        is_known = ~np.isnan(self.targets[target])
        return self.whole_points[is_known], self.targets[target][is_known]


def _worst_violation(violations: np.ndarray) -> np.ndarray:
    """Over all constraints, each on a scale of its own, with 0 midway between holding and breaking."""
    worst = np.full(len(violations), np.nan)
    for values in violations.T[(violations > 0).any(axis=0)]:
        broken = values[values > 0]
        held = values[values <= 0]
        centred = values
        if len(held):
            centred = values - (broken.min() + held.max()) / 2
        worst = np.fmax(worst, np.arcsinh(centred / np.nanmedian(np.abs(centred))))
    return worst
