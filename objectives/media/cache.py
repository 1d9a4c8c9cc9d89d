"""Features that later trials can reuse, within a bound on memory."""

import time
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ..supervised.data.rows import Features

MAX_BYTES = 512 * 2**20
_MAX_ENTRIES = 32


class FeatureCache:
    """Drops the least recently used features first. The latest stay, however large, for their trial."""

    def __init__(self, *, folds: int, max_bytes: int = MAX_BYTES) -> None:
        # On each fold of a matrix, the families keep binned or standardised copies.
        self._copies = 1 + 2 * folds
        self._max_bytes = max_bytes
        self._entries: dict[Hashable, Features] = {}

    def get(self, key: Hashable, make: Callable[[], np.ndarray]) -> Features:
        """The features under `key`, which `make` makes if they are not held."""
        features = self._entries.pop(key, None)
        if features is None:
            started = time.perf_counter()
            values = make()
            features = Features(values, [0] * values.shape[1], time.perf_counter() - started)
        self._entries[key] = features
        while len(self._entries) > 1 and (self.size > self._max_bytes or len(self._entries) > _MAX_ENTRIES):
            oldest = next(iter(self._entries))
            # Its folds point back at it, which would keep it alive until the next collection.
            self._entries.pop(oldest).forget()
        return features

    @property
    def size(self) -> int:
        """The bytes held, with the copies that families make."""
        total = 0
        for features in self._entries.values():
            copies = self._copies if features.values.ndim == 2 else 1
            total += features.values.nbytes * copies
        return total

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_entries": {}}
