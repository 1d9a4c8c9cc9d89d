"""The dates among a table's columns, whether they come whole, as numbers or in parts."""

from collections.abc import Sequence

import numpy as np

from .....algorithms.statistics import patterns
from ..units import YEARS
from .columns import Columns

_MAX_GAPS = 0.2
_MAX_YEARS_UNSORTED = 30
_PLACEHOLDERS = 0.01
"""The share at each end that may be a stand-in for no date, such as 1970-01-01."""
_SECONDS_A_YEAR = 31_556_952
_PARTS = {"month": (1, 12), "day": (1, 31), "hour": (0, 23), "week": (1, 53), "quarter": (1, 4)}
_FINER = {"year": ["month", "week", "quarter"], "month": ["day"], "day": ["hour"]}


def dates_in(columns: Columns) -> list[list[str]]:
    """Each is one column, or its parts from the coarsest on. The finest dates come first."""
    head = columns.head()
    whole = [name for name in columns.names if _years(head, name) is not None]
    whole = [name for name in whole if _years(columns, name) is not None]
    if whole:
        return [[name] for name in sorted(whole, key=lambda name: -head.codes(name).max())]
    years = [name for name in columns.names if _lies_in(head, name, YEARS) and _lies_in(columns, name, YEARS)]
    if years:
        return sorted((_with_finer_parts(columns, name, "year") for name in years), key=len, reverse=True)
    # Without a year, only the file's order can show that these are months.
    months = [name for name in columns.names if _lies_in(head, name, _PARTS["month"])]
    months = [name for name in months if head.direction(name) >= 0 and columns.direction(name) > 0]
    return [parts for name in months if len(parts := _with_finer_parts(columns, name, "month")) > 1]


def is_of_events(columns: Columns, date: Sequence[str]) -> bool:
    """Whether a date that the file does not follow may tell when rows came about, unlike a birthday."""
    if (years := _years(columns, date[0])) is None:
        years = np.asarray(_filled(columns, date[0]))
        # Alone, a year must look like a panel's, with about as many rows in each.
        if len(date) == 1 and not (len(np.unique(years)) > 2 and patterns.is_even(years)):
            return False
    first, last = np.quantile(years, [_PLACEHOLDERS, 1 - _PLACEHOLDERS])
    return bool(last - first <= _MAX_YEARS_UNSORTED)


def _filled(columns: Columns, name: str) -> np.ndarray | None:
    """The numbers of a column with few gaps, without the gaps."""
    if (values := columns.numbers(name)) is None or np.isnan(values).mean() > _MAX_GAPS:
        return None
    return values[~np.isnan(values)]


def _years(columns: Columns, name: str) -> np.ndarray | None:
    """A whole date in years; None for any other column."""
    if (values := _filled(columns, name)) is None or columns.is_date(name):
        return values
    low, high = values.min(), values.max()
    for per_second in 1, 1000:  # Since 1970.
        years = 1970 + values / per_second / _SECONDS_A_YEAR
        if years.min() > 1995 and years.max() < 2050 and np.ptp(years) < _MAX_YEARS_UNSORTED / 2:
            return years
    for digits in 2, 4, 10:  # After the year, as in 202401, 20240131 and 20240131143000.
        if YEARS[0] <= low // 10**digits and high // 10**digits <= YEARS[1]:
            months = values // 10 ** (digits - 2) % 100
            return values / 10**digits if np.all((months >= 1) & (months <= 12)) else None
    return None


def _lies_in(columns: Columns, name: str, bounds: tuple[int, int]) -> bool:
    values = None if columns.is_date(name) else _filled(columns, name)
    return values is not None and bounds[0] <= values.min() and values.max() <= bounds[1]


def _with_finer_parts(columns: Columns, coarsest: str, kind: str) -> list[str]:
    """The parts stand together, in any order: day, month, year or month, day, year."""
    parts = [coarsest]
    while kind in _FINER:
        places = [columns.names.index(name) for name in parts]
        near = [
            name for name in columns.names[max(min(places) - 2, 0) : max(places) + 3] if name not in parts
        ]
        found = [(name, finer) for finer in _FINER[kind] for name in near if _is_part(columns, name, finer)]
        if not found:
            break
        name, kind = found[0]
        parts.append(name)
    return parts


def _is_part(columns: Columns, name: str, kind: str) -> bool:
    """It fills most of that part's range, and evenly. A few months will do beside their days."""
    low, high = _PARTS[kind]
    if not _lies_in(columns, name, (low, high)) or np.any((values := np.asarray(_filled(columns, name))) % 1):
        return False
    if len(np.unique(values)) > 0.75 * (high - low + 1) and patterns.is_even(values):
        return True
    place = columns.names.index(name)
    beside = columns.names[max(place - 1, 0) : place + 2]
    return kind == "month" and any(_is_part(columns, each, "day") for each in beside)
