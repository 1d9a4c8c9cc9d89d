"""How much a score suffers without a column, with intervals over the scored rows."""

from collections.abc import Callable, Iterator, Sequence
from itertools import tee
from typing import TypeVar

import numpy as np

from ..statistics.intervals import Estimate
from ..statistics.jackknife import leave_out_blocks, margin_of
from ..statistics.metrics import Metric
from .batches import Predict, predict_each, with_column

T = TypeVar("T")

_BLOCKS = 60
# What it takes for `inflated` to name a column.
_INFLATION = 2.0
_MANY_VALUES = 20
_MIN_SHARE = 0.01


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
        self.metric = metric
        self.intact = intact
        self._y = y

    @property
    def is_defined(self) -> bool:
        return bool(np.isfinite(self.metric.weighted(self._y, self.intact, self._weights)).all())

    def harms(self, outputs: np.ndarray, donors: np.ndarray | None = None) -> np.ndarray:
        """How much worse `outputs` score, on all rows and then without each block; positive is worse.

        A row that took a cell from the row `donors` names also goes out with that row's block.
        """
        if np.array_equal(outputs, self.intact):
            return np.zeros(len(self._weights))
        weights = self._weights
        if donors is not None:
            weights = weights * self._kept[:, donors]
        changed = self.metric.weighted(self._y, outputs, weights)
        intact = self.metric.weighted(self._y, self.intact, weights)
        return self.metric.sign * (changed - intact) + 0.0  # Adding 0 turns −0 into 0.

    def importance(self, harms: np.ndarray) -> Estimate:
        value = float(harms[0])
        without = harms[1:]
        if len(without) < 2 or not np.isfinite(without).all():
            return Estimate(value, (-np.inf, np.inf))
        margin = margin_of(without)
        return Estimate(value, (value - margin, value + margin))


def smallest_set(best_first: Sequence[T], suffices: Callable[[list[T]], bool | None]) -> tuple[list[T], bool]:
    """A set that suffices and has no member to spare; and False if `suffices` gave None, for want of time.

    Bisection finds how many of the best are needed. Each of those is then left out in turn, the least first,
    since two that say the same both rank high.
    """
    too_few = 0
    enough = len(best_first)
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        answer = suffices(list(best_first[:middle]))
        if answer is None:
            return list(best_first[:enough]), False
        if answer:
            enough = middle
        else:
            too_few = middle
    kept = list(best_first[:enough])
    for spare in kept[-2::-1]:
        others = [member for member in kept if member != spare]
        answer = suffices(others)
        if answer is None:
            return kept, False
        if answer:
            kept = others
    return kept, True


def permutation_importance(
    predict: Predict, rows: np.ndarray, scorer: PairedScorer, *, repeats: int, rng: np.random.Generator
) -> list[Estimate]:
    """For each column, the mean harm of shuffling it (Breiman, 2001).

    A row whose cell comes out the same is not predicted again.
    """
    intact = scorer.intact
    columns = rows.shape[1]

    def shuffles() -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """A column, the row that each row takes its cell from, and where that changes the cell."""
        for column in range(columns):
            for _ in range(repeats):
                donors = rng.permutation(len(rows))
                yield column, donors, rows[donors, column] != rows[:, column]

    def changed_rows(column: int, donors: np.ndarray, differs: np.ndarray) -> np.ndarray:
        return with_column(rows[differs], column, rows[donors[differs], column])

    asked, placed = tee(shuffles())
    answers = predict_each(predict, (changed_rows(*shuffle) for shuffle in asked), intact.shape[1])
    harms = []
    for answer, (_, donors, differs) in zip(answers, placed, strict=True):
        outputs = intact.copy()
        outputs[differs] = answer
        harms.append(scorer.harms(outputs, donors))
    mean_harms = np.reshape(harms, (columns, repeats, -1)).mean(axis=1)
    return [scorer.importance(of_column) for of_column in mean_harms]


def changes_per_row(rows: np.ndarray) -> float:
    """How many of a row's cells are expected to change when every column is shuffled."""
    by_column = (np.unique(column, return_counts=True)[1] / len(rows) for column in rows.T)
    return float(sum(1 - shares @ shares for shares in by_column))


def inflated(shares: np.ndarray, distinct: np.ndarray, importances: Sequence[Estimate]) -> np.ndarray:
    """Where a many-valued column has at least twice the share of impurity that unseen rows bear out.

    Trees get more chances to split such a column, and so to fit its noise (Strobl et al., 2007). The share
    must lie beyond the column's interval, or be above average for a column of no measurable use.
    """
    values = np.array([importance.value for importance in importances])
    lowest, highest = np.array([importance.interval for importance in importances]).T
    claimed = shares * np.maximum(values, 0).sum()
    is_clear = (claimed >= highest) | ((lowest <= 0) & (shares >= shares.mean()))
    return (distinct >= _MANY_VALUES) & (shares >= _MIN_SHARE) & (claimed >= _INFLATION * values) & is_clear
