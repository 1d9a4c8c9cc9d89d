"""Which actions could be taken in each row of a log."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Availability:
    sets: np.ndarray
    """For each different set, whether each action is in it."""
    codes: np.ndarray
    """Each row's set; −1 for the last, which has all actions."""
    never_shown: Mapping[int, list[str]] = field(default_factory=dict)
    """For some sets, their further actions that the log lacks."""

    def take(self, rows: Any) -> Self:
        return replace(self, codes=self.codes[rows])

    def mask(self) -> np.ndarray:
        """Rows × actions."""
        return self.sets[self.codes]

    def restrict(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's probabilities, shared out in proportion among its available actions.

        Where those have none, they share equally. A row keeps its sum, of which a part may be missing for
        having gone to actions that the log lacks.

        Example:
            >>> in_stock = Availability(np.array([[True, False, True]]), codes=np.array([0, 0]))
            >>> in_stock.restrict(np.array([[0.1, 0.5, 0.4], [0.0, 1.0, 0.0]])).tolist()
            [[0.2, 0.0, 0.8], [0.5, 0.0, 0.5]]
        """
        mask = self.mask()
        kept = probabilities * mask
        kept = np.where(kept.any(axis=1, keepdims=True), kept, mask)
        return kept / kept.sum(axis=1, keepdims=True) * probabilities.sum(axis=1, keepdims=True)
