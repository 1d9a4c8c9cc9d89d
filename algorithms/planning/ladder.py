"""The ladder of fidelity: the cheaper forms of a trial, each with its share of the full cost."""

import math
from collections.abc import Callable
from dataclasses import dataclass

_ROWS_A_ROOT = 28
"""The lowest rung has 28 × √rows: 2,800 of 10,000, and 28,000 of a million."""
_MIN_ROWS = 2200
_MIN_SCORED_ROWS = 400
_MIN_SAVING = 3.0
"""How many times cheaper than a full trial the lowest rung must be."""
_STEP = 1.5
"""Each rung costs at most this many times the one below."""
_MIN_RISE = 1.01
"""A higher rung costs more than this many times the lowest."""
_MAX_COST = 0.6


@dataclass(frozen=True)
class Rung:
    rows: int
    """Of each fold's training rows."""
    folds: int
    effort: float
    """Scales a booster's rounds, at a higher learning rate, or a network's epochs."""
    cost: float
    """As a share of a full trial's."""


def lowest_rows(rows: float) -> int:
    return round(min(rows, max(_ROWS_A_ROOT * math.sqrt(rows), _MIN_ROWS)))


def rungs_below(
    rows: float, folds: int, held_out: int, least_effort: float, cost_of_rows: Callable[[float], float]
) -> list[Rung]:
    """The rungs below a full trial of `folds` fits on `rows`, each scored on `held_out` rows.

    All but the lowest are scored on every fold, so their scores compare with those of full trials.
    There are none where the lowest would save little.
    """
    fewest_rows = lowest_rows(rows)
    fewest_folds = max(min(math.ceil(_MIN_SCORED_ROWS / held_out), folds // 3), 1)

    def rung(sample: float, scored: int, effort: float) -> Rung:
        cost = scored / folds * effort * cost_of_rows(sample) / cost_of_rows(rows)
        return Rung(round(sample), scored, round(effort, 2), cost)

    lowest = rung(fewest_rows, fewest_folds, least_effort)
    if lowest.cost * _MIN_SAVING > 1:
        return []
    # In the same time, more rows do better than more effort, so they come first.
    samples = _steps(fewest_rows, rows, cost_of_rows(rows) / cost_of_rows(fewest_rows))
    higher = [rung(sample, folds, least_effort) for sample in samples]
    higher += [rung(rows, folds, effort) for effort in _steps(least_effort, 1, 1 / least_effort)]
    distinct = [candidate for candidate in higher if lowest.cost * _MIN_RISE < candidate.cost <= _MAX_COST]
    return [lowest, *distinct]


def _steps(low: float, high: float, cost_ratio: float) -> list[float]:
    """From `low` to just below `high`, evenly on a logarithmic scale."""
    count = math.ceil(math.log(cost_ratio, _STEP) - 0.01)
    return [low * (high / low) ** (step / count) for step in range(count)]
