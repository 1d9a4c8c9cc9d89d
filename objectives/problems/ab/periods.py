"""An experiment's rows by day, or by hour where it is short."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_MIN_DAYS = 3


@dataclass(frozen=True)
class Periods:
    numbers: np.ndarray
    """Each row's period, counted from 0 at the first; NaN where it has no date."""
    first: np.datetime64 | float

    @classmethod
    def of(cls, dates: np.ndarray, *, may_be_hours: bool) -> Self | None:
        """From dates, or from numbers of days. None if there are none."""
        if np.isnan(dates).all():
            return None
        first = np.nanmin(dates)
        if dates.dtype.kind != "M":
            return cls(np.floor(dates - np.floor(first)), float(np.floor(first)))
        is_short = np.nanmax(dates) - first < np.timedelta64(_MIN_DAYS, "D")
        is_hourly = may_be_hours and is_short and (dates != dates.astype("datetime64[D]")).any()
        unit = "h" if is_hourly else "D"
        first = first.astype(f"datetime64[{unit}]")
        return cls(np.floor((dates - first) / np.timedelta64(1, unit)), first)

    @property
    def count(self) -> int:
        """The number of periods from the first to the last, with any empty ones between."""
        return int(np.nanmax(self.numbers)) + 1

    def up_to(self, period: int) -> np.ndarray:
        return self.numbers <= period

    def label(self, period: int) -> str | float:
        if isinstance(self.first, float):
            return self.first + period
        moment = str(self.first + period)
        if "T" in moment:  # An hour, as in 2024-05-01T13.
            return f"{moment.replace('T', ' ')}:00"
        return moment
