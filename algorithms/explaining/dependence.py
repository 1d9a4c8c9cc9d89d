"""Partial dependence (Friedman, 2001) and individual conditional expectation (Goldstein et al., 2015)."""

import numpy as np

from .batches import Predict, with_column

_TAIL = 0.01
_MIN_IN_A_TAIL = 2


def individual_curves(predict: Predict, rows: np.ndarray, column: int, grid: np.ndarray) -> np.ndarray:
    """Rows by grid by outputs: each row's outputs with `column` set to each value of the grid.

    Their mean over the rows is the partial dependence.
    """
    varied = with_column(np.repeat(rows, len(grid), axis=0), column, np.tile(grid, len(rows)))
    return predict(varied).reshape(len(rows), len(grid), -1)


def grid_rows(values: np.ndarray, points: int) -> np.ndarray:
    """The positions of at most `points` distinct values, ascending, that span all but the extremes.

    Half follow the quantiles and half are evenly spaced, so that both the bulk and a long tail show. Every
    point is a value that occurs, which keeps integers whole. Gaps (NaN) are passed over.
    """
    known = np.flatnonzero(~np.isnan(values))
    known = known[np.argsort(values[known], kind="stable")]
    tail = max(int(_TAIL * len(known)), _MIN_IN_A_TAIL)
    inner = known[tail:-tail]
    _, firsts, counts = np.unique(values[known], return_index=True, return_counts=True)
    if len(firsts) <= points:
        is_inner = (firsts + counts > tail) & (firsts < len(known) - tail)
        return known[firsts[is_inner | (counts > _MIN_IN_A_TAIL)]]
    ordered = values[inner]
    quantiles = np.linspace(0, len(inner) - 1, points // 2 + 1).round().astype(int)
    for count in range(points, 1, -1):
        even = np.linspace(ordered[0], ordered[-1], count)
        places = np.union1d(quantiles, np.searchsorted(ordered, even).clip(max=len(inner) - 1))
        places = places[np.unique(ordered[places], return_index=True)[1]]
        if len(places) <= points:
            return inner[places]
    return inner[quantiles]
