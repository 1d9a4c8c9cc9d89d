"""Gaps, categories and outliers made into the dense columns that linear, kernel and neural models need."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

_ROWS_AT_ONCE = 1000
_MAX_LEVELS = 48
_MAX_COLUMNS = 3000
_MAX_ROWS_FOR_QUANTILES = 50_000
_MIN_REACH = 30.0
"""In standard deviations: a trend in time is followed for eight times the span that was seen."""


class _Column(NamedTuple):
    """One entry of each of the arrays of a `DesignMatrix`."""

    source: int
    kind: int
    origin: float = 0
    width: float = 1
    fill: float = 0


@dataclass(frozen=True)
class DesignMatrix:
    """Each output column depends on one input feature, `source`, so a linear model on it stays additive.

    A column is (x − origin) / width, perhaps clipped; or it marks a level, or a gap. Each is then centred.
    scikit-learn's imputer, scaler and one-hot encoder take 2 to 6 ms for a single row, where this takes
    0.02 ms, and could be stored only by pickle.
    """

    source: np.ndarray
    kind: np.ndarray
    origin: np.ndarray
    width: np.ndarray
    fill: np.ndarray
    mean: np.ndarray
    reach: np.ndarray | None = None
    """How far a line goes on. Without an end, one wild cell would outweigh the errors of all other rows."""

    LINE, SQUASHED, PIECE, LEVEL, GAP = range(5)

    @classmethod
    def fit(cls, matrix: np.ndarray, levels: Sequence[int], *, squash: bool, pieces: int = 1) -> Self:
        """`levels` is 0 for a numeric feature. `squash` tames outliers; `pieces` lets a line bend."""
        matrix = matrix[:: math.ceil(len(matrix) / _MAX_ROWS_FOR_QUANTILES)]
        room = max(_MAX_COLUMNS // matrix.shape[1], 1)
        columns: list[_Column] = []
        for feature, values in enumerate(matrix.T):
            known = values[~np.isnan(values)].astype(np.float64)
            if 0 < len(known) < len(values):
                columns.append(_Column(feature, cls.GAP))
            if levels[feature]:
                columns += cls._level_columns(feature, known, min(_MAX_LEVELS, room))
            elif len(known):
                columns += cls._number_columns(feature, known, squash, min(pieces, room))
        if not columns:
            columns.append(_Column(0, cls.GAP))

        source, kind, *numbers = np.array(columns).T
        origin, width, fill = np.array(numbers, np.float32)
        uncentred = cls(
            source.astype(np.int32), kind.astype(np.int8), origin, width, fill, np.zeros_like(origin)
        )
        seen = uncentred(matrix)
        reach = np.maximum(2 * np.maximum(seen.max(axis=0), -seen.min(axis=0)), _MIN_REACH)
        return replace(uncentred, mean=seen.mean(axis=0), reach=reach)

    @classmethod
    def _level_columns(cls, feature: int, known: np.ndarray, most: int) -> list[_Column]:
        """A mark for each of the commonest levels that occur more than once."""
        counts = np.bincount(known.astype(int))
        common = np.argsort(-counts, kind="stable")[:most]
        return [_Column(feature, cls.LEVEL, origin=level, fill=-1) for level in common if counts[level] > 1]

    @classmethod
    def _number_columns(cls, feature: int, known: np.ndarray, squash: bool, pieces: int) -> list[_Column]:
        """The standardised number, then its pieces between quantiles. A constant gets no column."""
        spread = known.std()
        if not spread > 0:
            return []
        median = float(np.median(known))
        kind = cls.SQUASHED if squash else cls.LINE
        columns = [_Column(feature, kind, known.mean(), spread, median)]
        if pieces == 1:
            return columns
        knots = np.unique(np.quantile(known, np.linspace(0, 1, pieces + 1), method="nearest"))
        if len(knots) > 2:
            for low, high in itertools.pairwise(knots):
                columns.append(_Column(feature, cls.PIECE, low, high - low, median))
        return columns

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        design = np.empty((len(matrix), len(self.source)), np.float32)
        for first in range(0, len(matrix), _ROWS_AT_ONCE):
            design[first : first + _ROWS_AT_ONCE] = self._columns(matrix[first : first + _ROWS_AT_ONCE]).T
        return design

    def _columns(self, matrix: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(matrix.T, np.float32)[self.source]
        gaps = np.isnan(columns)
        np.copyto(columns, self.fill[:, None], where=gaps)
        columns -= self.origin[:, None]
        with np.errstate(over="ignore"):
            columns /= self.width[:, None]
        low, high, squashed, levels, flags = self._plan
        np.clip(columns, low, high, out=columns)
        # A smooth clip to ±3 (Holzmüller et al., 2024).
        columns[squashed] /= np.sqrt(1 + (columns[squashed] / 3) ** 2)
        columns[levels] = columns[levels] == 0
        columns[flags] = gaps[flags]
        columns -= self.mean[:, None]
        return columns

    @cached_property
    def _plan(self) -> tuple[np.ndarray, ...]:
        """The bounds of each column, and which are squashed, levels and gaps."""
        is_piece = self.kind == self.PIECE
        reach = np.inf if self.reach is None else self.reach
        limit = np.where(self.kind == self.LINE, reach, 1e6)
        low, high = np.where(is_piece, [[0], [1]], [-limit, limit]).astype(np.float32)[:, :, None]
        squashed = np.flatnonzero(self.kind == self.SQUASHED)
        levels = np.flatnonzero(self.kind == self.LEVEL)
        flags = np.flatnonzero(self.kind == self.GAP)
        return low, high, squashed, levels, flags
