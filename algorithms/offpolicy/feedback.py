"""A log as arrays, which reward models, propensity models and policies are fitted on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .availability import Availability

_CELLS_A_BLOCK = 1 << 17


@dataclass(frozen=True)
class Feedback:
    """A slot is one more categorical column of the context."""

    contexts: np.ndarray
    """Rows × features; NaN where missing."""
    categorical: np.ndarray
    """Which features are codes from 0."""
    actions: np.ndarray
    """Codes from 0."""
    rewards: np.ndarray
    propensities: np.ndarray
    items: np.ndarray
    """Actions × standardised item features, of which there may be none."""
    groups: np.ndarray | None = None
    available: Availability | None = None

    def __len__(self) -> int:
        return len(self.actions)

    @property
    def action_count(self) -> int:
        return len(self.items)

    @property
    def clicks(self) -> bool:
        """Whether every reward is 0 or 1."""
        return bool(((self.rewards == 0) | (self.rewards == 1)).all())

    def take(self, rows: np.ndarray) -> Self:
        groups = None
        if self.groups is not None:
            _, groups = np.unique(self.groups[rows], return_inverse=True)
        available = None
        if self.available:
            available = self.available.take(rows)
        return replace(
            self,
            contexts=self.contexts[rows],
            actions=self.actions[rows],
            rewards=self.rewards[rows],
            propensities=self.propensities[rows],
            groups=groups,
            available=available,
        )

    def thinned(self, rows: int) -> Self:
        """At most so many rows, spread evenly."""
        if len(self) <= rows:
            return self
        return self.take(np.linspace(0, len(self) - 1, rows).astype(int))

    def folds(self, count: int, seed: int = 0) -> np.ndarray:
        """A fold for each row, whole groups together. Rewards play no part."""
        groups = np.arange(len(self)) if self.groups is None else self.groups
        fold_of_group = np.random.default_rng(seed).permutation(groups.max() + 1) % count
        return fold_of_group[groups]


@dataclass(frozen=True)
class Allowance:
    """What a fit may use. Neither changes its result."""

    threads: int = 1
    check: Callable[[], None] = lambda: None
    """Called often; it may raise to end the fit."""


UNLIMITED = Allowance()


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Slices of rows that keep a rows × `width` matrix small."""
    step = max(_CELLS_A_BLOCK // width, 1)
    return (slice(start, start + step) for start in range(0, rows, step))
