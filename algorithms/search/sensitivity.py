"""How much each parameter matters, and whether its range cuts it short, by a model of the trials."""

import numpy as np

from .evidence import Evidence
from .gaussian_process import Process, fit_kernel

_POINTS = 512
_EARLY_TRIALS = 10
_MAX_GAP = 10
"""A loss counts as at most this many usual gaps above the best."""
_SKILL_BY_CHANCE = 1.8
"""A model of pure noise seldom has more skill than this / √trials."""
# As shares of a range.
_NEAR_THE_END = 0.06
_WELL_INSIDE = 0.3
# In warped losses, where the way from the best trial to the median one is 0.7.
_CLEAR_SLOPE = 0.12
_AS_GOOD_AS_THE_BEST = 0.015


def importances(evidence: Evidence, aim: int) -> np.ndarray | None:
    """Each parameter's share of the total effects on the loss, over the whole space (Sobol, 2001).

    A total effect is the mean squared change in a Gaussian process's prediction when that parameter alone is
    drawn again (Jansen, 1999). None if the process predicts the trials no better than chance would.
    `aim` is the position of the loss among the study's objectives.
    """
    cube = evidence.cube
    points = evidence.points[evidence.is_scored]
    losses = _without_outliers(evidence.losses[evidence.is_scored, aim])
    if not losses.any():
        return None
    process = Process(cube, fit_kernel(cube, points, losses), points, losses)
    explained = 1 - np.mean((losses - process.left_out) ** 2) / losses.var()
    if max(process.skill(len(losses)), explained) < _SKILL_BY_CHANCE / np.sqrt(len(losses)):
        return None

    rng = np.random.default_rng(0)
    first = cube.snapped(cube.uniform(_POINTS, rng))
    second = cube.snapped(cube.uniform(_POINTS, rng))
    before = process.mean(evidence.masked(first))
    effects = np.zeros(cube.size)
    for place in range(cube.size):
        redrawn = first.copy()
        redrawn[:, place] = second[:, place]
        effects[place] = np.mean((process.mean(evidence.masked(redrawn)) - before) ** 2)
    if not effects.any():
        return None
    return effects / effects.sum()


def binding_ends(evidence: Evidence, best: np.ndarray, least_gain: float = 0.0) -> dict[int, int]:
    """The numeric parameters whose `best` value lies at an end that the first loss still falls towards.

    It must fall by more than the noise, and by more than `least_gain`. The result maps each such parameter's
    position to its end: 0 for the low one, 1 for the high one.
    """
    cube = evidence.cube
    ends = cube.snapped(np.array([np.zeros(cube.size), np.ones(cube.size)]))
    is_near = (np.abs(ends - best) < _NEAR_THE_END) & ~cube.is_choice
    if not is_near.any():
        return {}
    process = evidence.process(0, evidence.fit_kernel(0))
    binding = {}
    for side, place in np.argwhere(is_near).tolist():
        end = ends[side, place]
        inwards = -1 if side else 1
        # Three probes step inwards from the end. The fourth stays at the best point.
        probes = np.tile(best, (4, 1))
        probes[:3, place] = end + inwards * np.array([0, _NEAR_THE_END, _WELL_INSIDE])
        at_the_end, near, inside, at_the_best = process.mean(probes)
        loss_inside, loss_at_the_end = evidence.warps[0].inverse(np.array([inside, at_the_end]))
        gain = loss_inside - loss_at_the_end
        is_falling = at_the_end < near < inside and at_the_end < at_the_best + _AS_GOOD_AS_THE_BEST
        is_clear = inside - at_the_end > max(_CLEAR_SLOPE, process.noise)
        if is_falling and is_clear and gain > least_gain:
            binding[place] = side
    return binding


def _without_outliers(losses: np.ndarray) -> np.ndarray:
    """The losses, capped and scaled to lie in 0 to 1. Else one diverged trial would be all to explain."""
    gaps = losses - losses.min()
    # Later trials crowd round the best, so the early ones show better what is usual.
    usual = max(np.median(gaps[:_EARLY_TRIALS]), np.quantile(gaps, 0.75)) or gaps.max()
    gaps = np.minimum(gaps, _MAX_GAP * usual)
    return gaps / (gaps.max() or 1)
