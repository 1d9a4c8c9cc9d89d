"""What to tell a user of new rows: their odd cells, and columns that are spread unlike the tuning rows."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..formatting import counted, listed

Spread = list[list[float]]
"""A feature's quintiles at tuning, and the share of the rows in each of the bins that they make."""

_MAX_EXAMPLES = 3
_MIN_ROWS, _SAMPLE_ROWS = 30, 2000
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
        if example and len(known) <= _MAX_EXAMPLES and (shown := repr(example[:40])) not in known:
            known.append(shown if len(known) < _MAX_EXAMPLES else "...")

    def notes(self) -> list[str]:
        notes = []
        for (column, what), rows in self._rows.items():
            shown = ", ".join(self._examples[column, what])
            notes.append(f"{column}: {counted(rows, 'row')} with {what}{shown and f' ({shown})'}.")
        return notes


def spread_of(values: np.ndarray) -> Spread:
    known = np.sort(values[~np.isnan(values)])
    edges = np.unique(known[len(known) * np.arange(1, 5) // 5]) if len(known) else known
    return [edges.tolist(), _shares(values, edges.tolist()).round(3).tolist()]


def _shares(values: np.ndarray, edges: list[float]) -> np.ndarray:
    """Each edge is a bin of its own, since one value may fill most of a column. The gaps are the last."""
    bins = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    return np.bincount(bins + np.isnan(values), minlength=2 * len(edges) + 2) / len(values)


class Drift:
    """Counts the rows in each feature's bins, over any number of batches."""

    def __init__(self, features: Sequence[Any], spreads: Mapping[str, Spread]) -> None:
        self._features, self._spreads = features, spreads
        self._counts, self._rows = defaultdict[str, Any](float), 0

    def add(self, matrix: np.ndarray) -> None:
        if len(matrix) < _MIN_ROWS:
            return
        self._rows += len(matrix)
        for feature, values in zip(self._features, matrix[:: len(matrix) // _SAMPLE_ROWS + 1].T, strict=True):
            if spread := self._spreads.get(feature.name):
                self._counts[feature.name] += len(matrix) * _shares(values, spread[0])

    def notes(self) -> list[str]:
        distances = {
            name: np.abs(counts / self._rows - self._spreads[name][1]).sum() / 2 - 1 / np.sqrt(self._rows)
            for name, counts in self._counts.items()
        }
        far = [name for name, distance in Counter(distances).most_common() if distance > _MAX_DISTANCE]
        warning = f"Far from the tuning rows, so the study's score may not hold: {listed(far, limit=5)}."
        return [warning] if far else []
