"""The features that a fit makes from its own training rows. No other row's label has a say in them.

Free text, vectors and categories of many levels always become numbers here.
A trial's parameters choose the rest.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..contender import Run
from ..predictors.base import Predictor
from ..predictors.with_features import WithFeatures, joined
from ..space import Choice, Params, Space
from .data.generators import MAX_LEVELS, Block, fitted
from .data.rows import Features, Rows

_MAX_CELLS_FOR_CROSSES = 10_000_000


def feature_space(features: Features) -> Space:
    """The generators that a table's columns allow."""
    levels = np.array(features.levels)[features.plain_columns]
    allowed = {
        "pairs": np.sum(levels == 0) > 1,
        "crosses": 0 < len(features.values) * len(levels) <= _MAX_CELLS_FOR_CROSSES,
    }
    return Space({name: Choice([False, True]) for name, is_allowed in allowed.items() if is_allowed})


class Generated:
    """Training rows with their generated columns, and the way to give other rows the same."""

    def __init__(self, source: Rows, blocks: Sequence[Block], seconds: float) -> None:
        self.seconds = seconds
        self._columns = source.features.plain_columns
        self._generators = [generator for generator, _ in blocks]
        levels = np.array(source.levels, int)[self._columns]
        self._highest = np.where(levels > MAX_LEVELS, MAX_LEVELS - 1, np.inf).astype(np.float32)
        added = [columns for _, columns in blocks]
        added_count = sum(columns.shape[1] for columns in added)
        self._levels = np.minimum(levels, MAX_LEVELS).tolist() + [0] * added_count
        self.train = self._widened(source, added)

    def rows(self, held_out: Rows) -> Rows:
        """Held-out rows with the generated columns."""
        if not self._generators:
            return held_out

        def widened() -> Rows:
            return self._widened(held_out, [generator(held_out.values) for generator in self._generators])

        return held_out.cached(self, widened)

    def wrap(self, predictor: Predictor) -> Predictor:
        """Turn a predictor of the widened rows into a predictor of the encoded rows."""
        if not self._generators:
            return predictor
        return WithFeatures(self._columns, self._highest, self._generators, predictor)

    def _widened(self, rows: Rows, added: Sequence[np.ndarray]) -> Rows:
        if not added:
            return rows
        values = joined(rows.values, self._columns, self._highest, added)
        return replace(rows, features=Features(values, self._levels), indices=np.arange(len(rows)))


def generate(train: Rows, params: Params, run: Run = Run()) -> Generated:
    """Each generator is fitted once for `train`, and serves all trials of all families."""
    chosen = [name for name in ("pairs", "crosses") if params.get(name)]
    blocks, seconds = fitted(train, "always")
    for name in chosen:
        run.check_time()
        more_blocks, more_seconds = fitted(train, name)
        blocks = [*blocks, *more_blocks]  # A new list, since the first is cached.
        seconds += more_seconds
    # Where a screen finds nothing, the rows are the same as without it, and so is all that is cached on them.
    key = ("generated", *(id(generator) for generator, _ in blocks))
    return train.cached(key, lambda: Generated(train, blocks, seconds))
