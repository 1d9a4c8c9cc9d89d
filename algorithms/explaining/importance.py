"""How much a score suffers without a column, with intervals over the scored rows."""

from collections.abc import Callable, Sequence
from itertools import tee
from typing import TypeVar

import numpy as np

from ..statistics.intervals import Estimate
from ..statistics.jackknife import leave_out_blocks, margin_of
from ..statistics.metrics import Metric
from .batches import Predict, predict_each, with_column

T = TypeVar("T")

_BLOCKS = 60
_INFLATION, _MANY_VALUES, _MIN_SHARE = 2.0, 20, 0.01


class PairedScorer:
    """Scores outputs against the intact model's on the same rows, leaving out a block of units at a time."""

    def __init__(
        self,
        metric: Metric,
        y: np.ndarray,
        intact: np.ndarray,
        units: np.ndarray,
        rng: np.random.Generator,
        weights: np.ndarray | None = None,
    ) -> None:
        self._kept = leave_out_blocks(units, _BLOCKS, rng)
        self._weights = self._kept if weights is None else self._kept * weights
        self.metric, self.intact, self._y = metric, intact, y

    @property
    def is_defined(self) -> bool:
        return bool(np.isfinite(self.metric.weighted(self._y, self.intact, self._weights)).all())

    def harms(self, outputs: np.ndarray, donors: np.ndarray | None = None) -> np.ndarray:
        """How much worse `outputs` score, on all rows and then without each block; positive is worse.

        A row that took a cell from the row `donors` names also goes out with that row's block.
        """
        if np.array_equal(outputs, self.intact):
            return np.zeros(len(self._weights))
        weights = self._weights if donors is None else self._weights * self._kept[:, donors]
        changed, intact = (self.metric.weighted(self._y, each, weights) for each in (outputs, self.intact))
        return self.metric.sign * (changed - intact) + 0.0

    def importance(self, harms: np.ndarray) -> Estimate:
        value, without = float(harms[0]), harms[1:]
        if len(without) < 2 or not np.isfinite(without).all():
            return Estimate(value, (-np.inf, np.inf))
        margin = margin_of(without)
        return Estimate(value, (value - margin, value + margin))


def smallest_set(best_first: Sequence[T], suffices: Callable[[list[T]], bool | None]) -> tuple[list[T], bool]:
    """A set that suffices and has no member to spare; and False if `suffices` gave None, for want of time.

    Bisection finds how many of the best are needed. Each of those is then left out in turn, the least first,
    since two that say the same both rank high.
    """
    too_few, enough = 0, len(best_first)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        if (answer := suffices(list(best_first[:middle]))) is None:
            return list(best_first[:enough]), False
        too_few, enough = (too_few, middle) if answer else (middle, enough)
    kept = list(best_first[:enough])
    for spare in kept[-2::-1]:
        others = [each for each in kept if each != spare]
        if (answer := suffices(others)) is None:
            return kept, False
        kept = others if answer else kept
    return kept, True


def permutation_importance(
    predict: Predict, rows: np.ndarray, scorer: PairedScorer, *, repeats: int, rng: np.random.Generator
) -> list[Estimate]:
    """For each column, the mean harm of shuffling it (Breiman, 2001).

    A row whose cell comes out the same is not predicted again.
    """
    intact, columns = scorer.intact, range(rows.shape[1])
    shuffles = ((column, rng.permutation(len(rows))) for column in columns for _ in range(repeats))
    asked, placed = tee((at, donors, rows[donors, at] != rows[:, at]) for at, donors in shuffles)
    requests = (with_column(rows[differs], at, rows[donors[differs], at]) for at, donors, differs in asked)
    harms = []
    for answer, (_, donors, differs) in zip(
        predict_each(predict, requests, intact.shape[1]), placed, strict=True
    ):
        outputs = intact.copy()
        outputs[differs] = answer
        harms.append(scorer.harms(outputs, donors))
    return [scorer.importance(each) for each in np.reshape(harms, (len(columns), repeats, -1)).mean(axis=1)]


def changes_per_row(rows: np.ndarray) -> float:
    """How many of a row's cells are expected to change when every column is shuffled."""
    shares = (np.unique(column, return_counts=True)[1] / len(rows) for column in rows.T)
    return float(sum(1 - each @ each for each in shares))


def inflated(shares: np.ndarray, distinct: np.ndarray, importances: Sequence[Estimate]) -> np.ndarray:
    """Where a many-valued column has at least twice the share of impurity that unseen rows bear out.

    Trees get more chances to split such a column, and so to fit its noise (Strobl et al., 2007). The share
    must lie beyond the column's interval, or be above average for a column of no measurable use.
    """
    values = np.array([each.value for each in importances])
    lowest, highest = np.array([each.interval for each in importances]).T
    claimed = shares * np.maximum(values, 0).sum()
    is_clear = (claimed >= highest) | ((lowest <= 0) & (shares >= shares.mean()))
    return (distinct >= _MANY_VALUES) & (shares >= _MIN_SHARE) & (claimed >= _INFLATION * values) & is_clear
