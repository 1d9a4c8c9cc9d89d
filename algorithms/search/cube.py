"""A search space as a unit cube.

A point is a row. A number's coordinate lies between 0 and 1, a choice's is its place among the choices, and a
parameter that does not apply is NaN.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

_MARGIN = 1e-6
"""A real range's very ends are left out, as a share of 0 or a rate of 1 is often an error."""


@dataclass(frozen=True)
class Cube:
    """Each array has an entry for each parameter. Choices run from 0 in steps of 1."""

    low: np.ndarray
    high: np.ndarray
    step: np.ndarray
    """0 for a real range."""
    is_log: np.ndarray
    is_choice: np.ndarray

    @property
    def size(self) -> int:
        return len(self.low)

    @cached_property
    def choices(self) -> np.ndarray:
        """How many each parameter has; 0 for a number."""
        return np.where(self.is_choice, self.high + 1, 0).astype(int)

    def coordinates(self, values: np.ndarray) -> np.ndarray:
        start, length = self._extent
        return np.where(self.is_choice, values, (self._on_scale(values) - start) / length)

    def values(self, points: np.ndarray) -> np.ndarray:
        """The nearest that the ranges and their steps allow."""
        start, length = self._extent
        values = start + length * points.clip(_MARGIN, 1 - _MARGIN)
        np.exp(values, out=values, where=self.is_log)
        has_steps = self.step > 0
        steps = np.round((values - self.low) / np.where(has_steps, self.step, 1))
        values = np.where(has_steps, self.low + steps * self.step, values)
        return np.where(self.is_choice, points, values.clip(self.low, self.high))

    def snapped(self, points: np.ndarray) -> np.ndarray:
        return self.coordinates(self.values(points))

    def uniform(self, count: int, rng: np.random.Generator) -> np.ndarray:
        points = rng.random((count, self.size))
        return np.where(self.is_choice, np.floor(points * self.choices), points)

    @cached_property
    def columns(self) -> np.ndarray:
        """For each column of `features`, the parameter that it stands for."""
        return np.repeat(np.arange(self.size), np.maximum(self.choices, 1))

    def features(self, points: np.ndarray) -> np.ndarray:
        """Rows whose distances mean something: any two choices lie 1 apart, and what is off in the middle."""
        spread = points[:, self.columns]
        places = np.arange(len(self.columns)) - np.searchsorted(self.columns, self.columns)
        numbers = np.where(np.isnan(spread), 0.0, spread - 0.5)
        return np.where(self.is_choice[self.columns], np.sqrt(0.5) * (spread == places), numbers)

    @cached_property
    def _extent(self) -> tuple[np.ndarray, np.ndarray]:
        """Half a step is added at each end, so that the end values get as much room as the others."""
        start = self._on_scale(self.low - self.step / 2)
        end = self._on_scale(self.high + self.step / 2)
        return start, np.where(end > start, end - start, 1.0)

    def _on_scale(self, values: np.ndarray) -> np.ndarray:
        return np.log(values, out=np.array(values, float), where=self.is_log)
