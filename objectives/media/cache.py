"""Features that later trials can reuse, within a bound on memory."""

import time
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ..supervised.data.rows import Features

MAX_BYTES = 512 * 2**20
_MAX_ENTRIES = 32


class FeatureCache:
    """Drops the least recently used first. The latest stays, however large, since a trial is using it."""

    def __init__(self, *, folds: int, max_bytes: int = MAX_BYTES) -> None:
        # On each fold of a matrix, the families keep binned or standardised copies.
        self._copies, self._max_bytes = 1 + 2 * folds, max_bytes
        self._entries: dict[Hashable, Features] = {}

    def get(self, key: Hashable, make: Callable[[], np.ndarray]) -> Features:
        if (features := self._entries.pop(key, None)) is None:
            started = time.perf_counter()
            values = make()
            features = Features(values, [0] * values.shape[1], time.perf_counter() - started)
        self._entries[key] = features
        while len(self._entries) > 1 and (self.size > self._max_bytes or len(self._entries) > _MAX_ENTRIES):
            # Its folds point back at it, which would keep it alive until the next collection.
            self._entries.pop(next(iter(self._entries))).forget()
        return features

    @property
    def size(self) -> int:
        arrays = (features.values for features in self._entries.values())
        return sum(each.nbytes * (self._copies if each.ndim == 2 else 1) for each in arrays)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_entries": {}}
