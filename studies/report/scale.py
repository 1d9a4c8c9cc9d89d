"""The scale of a strip of intervals."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from ...objectives.formatting import number


@dataclass(frozen=True)
class Scale:
    """Places values along a strip that the page draws itself."""

    low: float
    high: float

    @classmethod
    def over(cls, values: Iterable[float | None]) -> Self:
        given = [value for value in values if value is not None] or [0.0]
        low, high = min(given), max(given)
        margin = 0.04 * (high - low) or 0.05 * abs(high) or 1.0
        return cls(low - margin, high + margin)

    def percent(self, value: float) -> float:
        return round(min(max(100 * (value - self.low) / (self.high - self.low), 0.0), 100.0), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """A few round values, with their places."""
        has_short_labels = self.high - self.low > 0.06 and max(-self.low, self.high) < 1000
        rough = (self.high - self.low) / (6 if has_short_labels else 4)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        values = [step * k for k in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return [(self.percent(at), number(at, (0, 11 * step)) if at else "0") for at in values]
