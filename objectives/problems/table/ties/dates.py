"""The dates among a table's columns, whether they come whole, as numbers or in parts."""

from collections.abc import Sequence

import numpy as np

from .....algorithms.statistics import patterns
from ..units import YEARS
from .columns import SECONDS_A_YEAR, Columns

_MAX_GAPS = 0.2
_MAX_YEARS_UNSORTED = 30
_PLACEHOLDERS = 0.01
"""The share at each end that may be a stand-in for no date, such as 1970-01-01."""
_TIMESTAMP_YEARS = 1995, 2050
"""Numbers are taken for seconds or milliseconds since 1970 only if they then fall between these."""
_MIN_SHARE_OF_RANGE = 0.75
"""A part of a date, such as the hour, must take more than this share of its possible values."""
_REACH = 2
"""A finer part stands at most this many columns from the parts that are already found."""
_PARTS = {"month": (1, 12), "day": (1, 31), "hour": (0, 23), "week": (1, 53), "quarter": (1, 4)}
_FINER = {"year": ["month", "week", "quarter"], "month": ["day"], "day": ["hour"]}


def dates_in(columns: Columns) -> list[list[str]]:
    """The dates, finest first. Each is one column, or a date's parts from the coarsest on."""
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
    dates = [_with_finer_parts(columns, name, "month") for name in months]
    return [parts for parts in dates if len(parts) > 1]


def is_of_events(columns: Columns, date: Sequence[str]) -> bool:
    """Whether a date that the file does not follow may tell when rows came about, unlike a birthday."""
    years = _years(columns, date[0])
    if years is None:
        years = np.asarray(_filled(columns, date[0]))
        # Alone, a year must look like a panel's, with about as many rows in each.
        if len(date) == 1 and not (len(np.unique(years)) > 2 and patterns.is_even(years)):
            return False
    first, last = np.quantile(years, [_PLACEHOLDERS, 1 - _PLACEHOLDERS])
    return bool(last - first <= _MAX_YEARS_UNSORTED)


def _filled(columns: Columns, name: str) -> np.ndarray | None:
    """The numbers of a column with few gaps, without the gaps."""
    values = columns.numbers(name)
    if values is None or np.isnan(values).mean() > _MAX_GAPS:
        return None
    return values[~np.isnan(values)]


def _years(columns: Columns, name: str) -> np.ndarray | None:
    """A whole date in years; None for any other column."""
    values = _filled(columns, name)
    if values is None or columns.is_date(name):
        return values
    low = values.min()
    high = values.max()
    earliest, latest = _TIMESTAMP_YEARS
    for per_second in 1, 1000:  # Seconds or milliseconds since 1970.
        years = 1970 + values / per_second / SECONDS_A_YEAR
        if years.min() > earliest and years.max() < latest and np.ptp(years) < _MAX_YEARS_UNSORTED / 2:
            return years
    for digits in 2, 4, 10:  # After the year, as in 202401, 20240131 and 20240131143000.
        if YEARS[0] <= low // 10**digits and high // 10**digits <= YEARS[1]:
            months = values // 10 ** (digits - 2) % 100
            if not np.all((months >= 1) & (months <= 12)):
                return None
            return values / 10**digits
    return None


def _lies_in(columns: Columns, name: str, bounds: tuple[int, int]) -> bool:
    if columns.is_date(name):
        return False
    low, high = bounds
    values = _filled(columns, name)
    return values is not None and low <= values.min() and values.max() <= high


def _with_finer_parts(columns: Columns, coarsest: str, kind: str) -> list[str]:
    """`coarsest` and its finer parts. They stand together, in any order: day, month, year, say."""
    parts = [coarsest]
    while kind in _FINER:
        places = [columns.names.index(name) for name in parts]
        start = max(min(places) - _REACH, 0)
        end = max(places) + _REACH + 1
        near = [name for name in columns.names[start:end] if name not in parts]
        matches = [(name, finer) for finer in _FINER[kind] for name in near if _is_part(columns, name, finer)]
        if not matches:
            break
        name, kind = matches[0]
        parts.append(name)
    return parts


def _is_part(columns: Columns, name: str, kind: str) -> bool:
    """Whether the column fills most of that part's range, evenly. A few months will do beside their days."""
    low, high = _PARTS[kind]
    if not _lies_in(columns, name, (low, high)):
        return False
    values = np.asarray(_filled(columns, name))
    if np.any(values % 1):
        return False
    if len(np.unique(values)) > _MIN_SHARE_OF_RANGE * (high - low + 1) and patterns.is_even(values):
        return True
    place = columns.names.index(name)
    beside = columns.names[max(place - 1, 0) : place + 2]
    return kind == "month" and any(_is_part(columns, neighbour, "day") for neighbour in beside)
