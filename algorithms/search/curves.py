"""Learning curves: where a stopped one would have ended, and whether a running one can still win."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_DEVIATION_A_BEND = 0.6
"""For normal noise: 1 / (0.674 · √6)."""
_LAST_STRETCH = 0.9
"""The leader's final loss is its mean from this share of the steps on."""
_POINTS_IN_THE_STRETCH = 8


class Curve(NamedTuple):
    """A trial's reported losses, by ascending step. `final` is its result, or NaN if it did not get there."""

    steps: np.ndarray
    losses: np.ndarray
    final: float

    def at(self, steps: np.ndarray) -> np.ndarray:
        """Beyond its ends, a curve stays as it was there."""
        return np.interp(steps, self.steps, self.losses)


def is_hopeless(curve: Curve, leaders: Sequence[Curve]) -> bool:
    """Whether the curve trails all leaders where they stood then, and at its pace would not catch the first.

    The leaders are the best complete curves, so a slow starter that ends among them buys time for others.
    """
    end = max(leader.steps[-1] for leader in leaders)
    if len(curve.steps) < 2 or curve.steps[-1] >= end:
        return False
    half = len(curve.steps) // 2
    recent = curve.steps[half:]
    margin = _scatter(leaders) / np.sqrt(len(recent))
    if curve.losses[half:].mean() <= max(leader.at(recent).mean() for leader in leaders) + margin:
        return False
    to_beat = leaders[0].at(np.linspace(_LAST_STRETCH * end, end, _POINTS_IN_THE_STRETCH)).mean()
    return bool(_hoped_for(curve, half - 1, end) > to_beat + margin)


def _hoped_for(curve: Curve, first: int, end: float) -> float:
    """The curve's loss at `end`, if it kept the pace that it has had since its place `first`.

    The pace is by the root of the step. Most curves flatten sooner, so this errs on the kind side.
    """
    clock = np.sqrt(np.append(curve.steps[first:], end) - curve.steps[0] + 1)
    clock -= clock[:-1].mean()
    losses = curve.losses[first:]
    pace = clock[:-1] @ losses / (clock[:-1] @ clock[:-1])
    return losses.mean() + min(pace, 0) * clock[-1]


def _scatter(curves: Sequence[Curve]) -> float:
    """The deviation of a step's noise, from the second differences, which a smooth curve hardly has."""
    bends = np.concatenate([np.diff(curve.losses, 2) for curve in curves])
    if not len(bends):
        return 0.0
    return _DEVIATION_A_BEND * float(np.median(np.abs(bends)))


def likely_finals(curves: Sequence[Curve]) -> np.ndarray:
    """Each curve's result. A stopped curve keeps its rank among the complete ones; without any step, NaN."""
    finals = np.array([curve.final for curve in curves])
    complete = [curve for curve in curves if not np.isnan(curve.final) and len(curve.steps)]
    stopped = [place for place, curve in enumerate(curves) if np.isnan(curve.final) and len(curve.steps)]
    if not complete or not stopped:
        return finals
    steps = np.array([curves[place].steps[-1] for place in stopped])
    then = np.sort([curve.at(steps) for curve in complete], axis=0)
    ends = np.sort([curve.final for curve in complete])
    for place, levels in zip(stopped, then.T, strict=True):
        loss = curves[place].losses[-1]
        spread = levels[-1] - levels[0]
        slope = (ends[-1] - ends[0]) / spread if spread else 1.0
        finals[place] = np.interp(loss, levels, ends) + slope * max(loss - levels[-1], 0)
    return finals
