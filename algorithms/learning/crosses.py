"""Categories and their crosses as numbers: target means, frequencies, and a number's mean within them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from ..statistics.splitting import Fold
from .residuals import split_gains

_SMOOTHING = 5.0
"""A target mean starts from this many rows at the overall mean."""
_MIN_EVIDENCE = 2.0
"""In standard errors: what a cross needs to be kept."""
_MIN_GAIN = 10.0
"""In the units of `split_gains`: what a deviation must gain over its plain number."""
_MAX_CELLS = 3_000_000
"""Rows times candidates: how much is screened."""


@dataclass(frozen=True)
class _Lookup:
    """Numbers for each combination of values that the training rows had, in one sorted table."""

    crosses: list[list[int]]
    """Each is one column, or a few."""
    keys: np.ndarray
    values: np.ndarray
    """A row for each key, and a last one for combinations that are new."""

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        found = self.values[places(self.keys, _keys(matrix, self.crosses))]
        return found.reshape(len(matrix), math.prod(found.shape[1:]))


@dataclass(frozen=True)
class TargetMeans(_Lookup):
    """For each cross, the frequency of a row's cell and then its smoothed mean of each centred target."""

    @classmethod
    def fit(
        cls, matrix: np.ndarray, crosses: list[list[int]], targets: np.ndarray, folds: Sequence[Fold]
    ) -> tuple[Self, np.ndarray]:
        """Also gives these rows' own columns, each from the fold that holds the row out."""
        keys, cells = np.unique(_keys(matrix, crosses), return_inverse=True)
        cells = cells.reshape(len(matrix), len(crosses))

        def table(rows: np.ndarray) -> np.ndarray:
            seen = cells[rows].ravel()
            centred = targets[rows] - targets[rows].mean(axis=0)
            counts = np.bincount(seen, minlength=len(keys) + 1)
            sums = [np.bincount(seen, np.repeat(target, len(crosses)), len(counts)) for target in centred.T]
            means = [total / (counts + _SMOOTHING) for total in sums]
            frequencies = np.log1p(counts * len(matrix) / len(rows))
            return np.column_stack([frequencies, *means]).astype(np.float32)

        out_of_fold = np.zeros((*cells.shape, 1 + targets.shape[1]), np.float32)
        for known, held_out in folds:
            out_of_fold[held_out] = table(known)[cells[held_out]]
        fitted = cls(crosses, keys, table(np.arange(len(matrix))))
        return fitted, out_of_fold.reshape(len(matrix), -1)


@dataclass(frozen=True)
class Deviations(_Lookup):
    """How far each of `numbers` lies from its mean within a category."""

    numbers: list[int]

    @classmethod
    def fit(cls, matrix: np.ndarray, pairs: Sequence[tuple[int, int]]) -> Self:
        """Each pair is the column of a number and that of a category."""
        numbers = [number for number, _ in pairs]
        crosses = [[category] for _, category in pairs]
        keys, cells = np.unique(_keys(matrix, crosses).ravel(), return_inverse=True)
        values = matrix[:, numbers].ravel()
        sums = np.bincount(cells, np.nan_to_num(values), len(keys) + 1)
        counts = np.bincount(cells, ~np.isnan(values), len(keys) + 1)
        # A row that is alone in its category would deviate by 0, which no new row does.
        means = np.where(counts > 2, sums / np.maximum(counts, 1), np.nan)
        return cls(crosses, keys, means.astype(np.float32), numbers)

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        return matrix[:, self.numbers] - super().__call__(matrix)


def places(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of `wanted` stands among the sorted `keys`, or -1."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    found = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    return np.where(keys[found] == wanted, found, -1)


def _keys(matrix: np.ndarray, crosses: Sequence[Sequence[int]]) -> np.ndarray:
    """Rows by crosses of 64-bit hashes. Models store them: never change them."""
    keys = np.tile(np.arange(1, len(crosses) + 1, dtype=np.uint64) << np.uint64(32), (len(matrix), 1))
    for place in range(max(map(len, crosses), default=0)):
        values = matrix[:, [cross[place % len(cross)] for cross in crosses]]
        # Every NaN becomes infinity and −0 becomes 0, so that equal values have equal bits.
        keys ^= (np.fmin(values, np.inf, dtype=np.float32) + np.float32(0)).view(np.uint32)
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys


def screen_crosses(
    matrix: np.ndarray, columns: Sequence[int], residuals: np.ndarray, count: int
) -> list[list[int]]:
    """At most `count` of `columns` and their pairs in which rows with equal values have like residuals."""
    codes = {column: np.unique(matrix[:, column], return_inverse=True)[1] for column in columns}
    candidates = [[column] for column in columns] + [list(pair) for pair in combinations(columns, 2)]
    candidates = candidates[: max(_MAX_CELLS // len(matrix), len(columns))]
    squares = (residuals**2).sum(axis=1)

    def evidence(cross: list[int]) -> float:
        """The products of different rows' residuals within cells, in standard errors."""
        cells = codes[cross[0]] * (codes[cross[-1]].max() + 1) + codes[cross[-1]]
        if cells.max() > 4 * len(cells):
            cells = np.unique(cells, return_inverse=True)[1]
        weights = 1 / (np.bincount(cells) + _SMOOTHING)
        cell_squares = np.bincount(cells, squares)
        products = sum(np.bincount(cells, residual) ** 2 for residual in residuals.T) - cell_squares
        variance = 2 * weights**2 @ (cell_squares**2 - np.bincount(cells, squares**2)) / residuals.shape[1]
        return float(weights @ products / np.sqrt(max(variance, 1e-9)))

    scores = np.array([evidence(cross) for cross in candidates])
    clear = np.flatnonzero(scores > _MIN_EVIDENCE)
    order = sorted(clear, key=lambda index: (len(candidates[index]), -scores[index]))
    return [candidates[index] for index in order[:count]]


def screen_deviations(
    matrix: np.ndarray, numbers: Sequence[int], categories: Sequence[int], residuals: np.ndarray, count: int
) -> list[tuple[int, int]]:
    """At most `count` pairs in which the number says clearly more beside its category's mean than alone."""
    pairs = [(number, category) for number in numbers for category in categories if number != category]
    gains = split_gains(Deviations.fit(matrix, pairs)(matrix).T, residuals)
    gains -= split_gains(matrix.T[[number for number, _ in pairs]], residuals)
    best = np.argsort(-gains)[:count]
    return [pairs[index] for index in best if gains[index] > _MIN_GAIN]
