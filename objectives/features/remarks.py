"""What to tell a user of new rows: their odd cells, and columns that are spread unlike the tuning rows."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..formatting import counted, listed

Spread = list[list[float]]
"""A feature's quintiles at tuning, and the share of the rows in each of the bins that they make."""

_MAX_EXAMPLES = 3
_EXAMPLE_CHARACTERS = 40
_MIN_ROWS = 30
_SAMPLE_ROWS = 2000
_MAX_DISTANCE = 0.35
"""The share of the rows that would have to change bins. A shift by one standard deviation is about that."""


class Remarks:
    """Counts the odd cells of each column, over any number of batches."""

    def __init__(self) -> None:
        self._rows = Counter[tuple[str, str]]()
        self._examples = defaultdict[tuple[str, str], list[str]](list)

    def add(self, column: str, what: str, rows: int, example: str | None = None) -> None:
        if not rows:
            return
        self._rows[column, what] += int(rows)
        known = self._examples[column, what]
        if not example or len(known) > _MAX_EXAMPLES:
            return
        shown = repr(example[:_EXAMPLE_CHARACTERS])
        if shown in known:
            return
        if len(known) < _MAX_EXAMPLES:
            known.append(shown)
        else:
            known.append("...")

    def notes(self) -> list[str]:
        notes = []
        for (column, what), rows in self._rows.items():
            note = f"{column}: {counted(rows, 'row')} with {what}"
            if examples := self._examples[column, what]:
                note += f" ({', '.join(examples)})"
            notes.append(f"{note}.")
        return notes


def spread_of(values: np.ndarray) -> Spread:
    known = np.sort(values[~np.isnan(values)])
    edges = []
    if len(known):
        quintiles = known[len(known) * np.arange(1, 5) // 5]
        edges = np.unique(quintiles).tolist()
    return [edges, _shares(values, edges).round(3).tolist()]


def _shares(values: np.ndarray, edges: list[float]) -> np.ndarray:
    """The share of the values in each bin.

    Each edge is a bin of its own, since one value may fill most of a column. The gaps are the last bin.
    """
    bins = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    return np.bincount(bins + np.isnan(values), minlength=2 * len(edges) + 2) / len(values)


class Drift:
    """Counts the rows in each feature's bins, over any number of batches."""

    def __init__(self, features: Sequence[Any], spreads: Mapping[str, Spread]) -> None:
        self._features = features
        self._spreads = spreads
        self._counts = defaultdict[str, Any](float)
        self._rows = 0

    def add(self, matrix: np.ndarray) -> None:
        if len(matrix) < _MIN_ROWS:
            return
        self._rows += len(matrix)
        sample = matrix[:: len(matrix) // _SAMPLE_ROWS + 1]
        for feature, values in zip(self._features, sample.T, strict=True):
            if spread := self._spreads.get(feature.name):
                edges, _ = spread
                self._counts[feature.name] += len(matrix) * _shares(values, edges)

    def notes(self) -> list[str]:
        distances = {name: self._distance(name) for name in self._counts}
        farthest_first = sorted(distances, key=distances.__getitem__, reverse=True)
        far = [name for name in farthest_first if distances[name] > _MAX_DISTANCE]
        if not far:
            return []
        return [f"Far from the tuning rows, so the study's score may not hold: {listed(far, limit=5)}."]

    def _distance(self, name: str) -> float:
        """A feature's total variation distance from the tuning rows, less an allowance for chance."""
        _, tuning_shares = self._spreads[name]
        shares = self._counts[name] / self._rows
        return np.abs(shares - tuning_shares).sum() / 2 - 1 / np.sqrt(self._rows)
