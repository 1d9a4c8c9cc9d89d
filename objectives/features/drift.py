"""Noticing that new rows are spread quite unlike the tuning rows."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..formatting import listed
from .encoders import Feature

Spread = list[list[float]]
"""A feature's quintiles at tuning, and the share of the rows in each of the bins that they make."""

_MIN_ROWS, _SAMPLE_ROWS = 30, 2000
_MAX_DISTANCE = 0.35
"""The share of the rows that would have to change bins. A shift by one standard deviation is about that."""


def spread_of(values: np.ndarray) -> Spread:
    known = np.sort(values[~np.isnan(values)])
    edges = np.unique(known[len(known) * np.arange(1, 5) // 5]) if len(known) else known
    return [edges.tolist(), _shares(values, edges.tolist()).round(3).tolist()]


def _shares(values: np.ndarray, edges: list[float]) -> np.ndarray:
    """Each edge is a bin of its own, since one value may fill most of a column. The gaps are the last."""
    bins = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    return np.bincount(bins + np.isnan(values), minlength=2 * len(edges) + 2) / len(values)


class Drift:
    def __init__(self, features: Sequence[Feature], spreads: Mapping[str, Spread]) -> None:
        self._features, self._spreads = features, spreads
        self._counts: dict[str, np.ndarray] = {}
        self._rows = 0

    def add(self, matrix: np.ndarray) -> None:
        if len(matrix) < _MIN_ROWS:
            return
        self._rows += len(matrix)
        for feature, values in zip(self._features, matrix[:: len(matrix) // _SAMPLE_ROWS + 1].T, strict=True):
            if spread := self._spreads.get(feature.column):
                counts = len(matrix) * _shares(values, spread[0])
                self._counts[feature.column] = self._counts.get(feature.column, 0) + counts

    def notes(self) -> list[str]:
        distances = {
            name: np.abs(counts / self._rows - self._spreads[name][1]).sum() / 2 - 1 / np.sqrt(self._rows)
            for name, counts in self._counts.items()
        }
        far = sorted(
            (name for name in distances if distances[name] > _MAX_DISTANCE), key=distances.__getitem__
        )
        warning = f"Far from the tuning rows, so the study's score may not hold: {listed(far[::-1], most=5)}."
        return [warning] if far else []
