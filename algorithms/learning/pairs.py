"""Differences, ratios and products of two columns, screened against a first model's residuals."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .residuals import split_gains

OPERATIONS = {"−": np.subtract, "/": np.divide, "×": np.multiply}
_CELLS_A_ROUND = 2_500_000
_CELLS_AT_ONCE = 100_000
_MAX_CANDIDATES = 40_000
_MIN_ROWS = 200
_LARGEST = 1e30
_THINNING = 6
"""One in this many pairs goes on to the next round."""


@dataclass(frozen=True)
class Pairs:
    terms: np.ndarray
    """For each pair, the best first: its left column, its place in `OPERATIONS`, and its right column."""

    @classmethod
    def screen(cls, matrix: np.ndarray, columns: np.ndarray, residuals: np.ndarray, count: int) -> Self:
        """At most `count` pairs of `columns`, by successive halving: many on few rows, then few on many.

        Where there are too many to try, those with one of the earlier `columns` are.
        """
        terms = _candidates(columns)
        while len(terms):
            rows, sampled = _priority_sample(residuals, max(_CELLS_A_ROUND // len(terms), _MIN_ROWS))
            by_column = np.ascontiguousarray(matrix[rows].T)
            parts = np.array_split(terms, len(terms) * len(rows) // _CELLS_AT_ONCE + 1)
            gains = np.concatenate([split_gains(_combined(by_column, part), sampled) for part in parts])
            # A pair must say more than either of its columns does alone.
            gains -= split_gains(by_column, sampled)[terms[:, [0, 2]]].max(axis=1)
            order = np.argsort(-gains, kind="stable")
            if len(rows) == len(matrix) or len(terms) <= count:
                helpful = order[gains[order] > 0]
                return cls(terms[helpful[:count]])
            terms = terms[order[: max(len(terms) // _THINNING, count)]]
        return cls(terms)

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        columns = _combined(matrix.T, self.terms).T
        return np.where(np.isfinite(columns), columns.clip(-_LARGEST, _LARGEST), np.float32("nan"))


def _candidates(columns: np.ndarray) -> np.ndarray:
    """The terms of every operation on the first pairs of `columns`."""
    most_pairs = _MAX_CANDIDATES // len(OPERATIONS)
    left, right = (columns[places[:most_pairs]] for places in np.triu_indices(len(columns), 1))
    terms = [np.column_stack([left, np.full(len(left), code), right]) for code in range(len(OPERATIONS))]
    return np.vstack(terms)


def _combined(by_column: np.ndarray, terms: np.ndarray) -> np.ndarray:
    combined = np.empty((len(terms), by_column.shape[1]), np.float32)
    with np.errstate(all="ignore"):
        for code, operation in enumerate(OPERATIONS.values()):
            chosen = terms[:, 1] == code
            combined[chosen] = operation(by_column[terms[chosen, 0]], by_column[terms[chosen, 2]])
    return combined


def _priority_sample(residuals: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A sample that favours large residuals, and those residuals weighted to stay unbiased.

    This is priority sampling (Duffield, Lund and Thorup, 2007).
    """
    if count >= len(residuals):
        return np.arange(len(residuals)), residuals
    sizes = np.linalg.norm(residuals, axis=1)
    priorities = sizes / (1 - np.random.default_rng(0).random(len(sizes)))
    *rows, first_left_out = np.argsort(-priorities, kind="stable")[: count + 1]
    weighted = residuals[rows] / np.maximum(sizes[rows], priorities[first_left_out] + 1e-9)[:, None]
    return np.array(rows), (weighted / (weighted.std() or 1)).astype(np.float32)
