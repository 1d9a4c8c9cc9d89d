"""What may put a table's rows in order of time: a date, whole or in parts, a count, or the file itself."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .....algorithms.statistics import patterns
from ....supervised.split_check import Tie
from ....supervised.target import Target
from .columns import Columns

_YEARS = 1900, 2100
_STAMPS = [(190_001, 210_012), (19_000_101, 21_001_231), (8e8, 2.5e9), (8e11, 2.5e12)]
"""Dates as numbers: 202401, 20240131, and seconds or milliseconds since 1970."""
_PARTS = {"month": (1, 12), "day": (1, 31), "hour": (0, 23), "week": (1, 53), "quarter": (1, 4)}
_MAX_YEARS_UNSORTED = 30
"""Dates that span more, in a file that does not follow them, describe the rows as birthdays do."""
_MAX_GAPS = 0.2
_MAX_DATES = 2
_MIN_TICKS = 20
_MIN_LIKENESS = 0.5
_MAX_SORT_KEYS = 3
_MIN_BLOCK = 8
_RUNS_A_CLASS = 5


def clocks(columns: Columns, target: Target, outcomes: np.ndarray) -> list[Tie]:
    """`outcomes` is the target as columns of numbers."""
    head = columns.head()
    dates = [name for name in columns.names if _is_dated(head, name) and _is_dated(columns, name)]
    dates.sort(key=lambda name: -head.codes(name).max())  # The finest first.
    orders = [[name] for name in dates] or _dates_in_parts(columns, head)
    within, clock = _sort_keys(columns, head, target, outcomes, [order[0] for order in orders])
    followed = [order for order in orders if order[0] == clock]
    unsorted = [order for order in orders if order not in followed and not _direction(columns, order[0])]
    others = [order for order in unsorted if _is_of_events(columns, order)]
    ties = [by_columns(columns, order) for order in others[:_MAX_DATES]]
    if not clock:
        if within is None or target.name in within:
            return ties
        return [replace(by_file_order(columns, within), is_doubtful=True), *ties]
    first = by_columns(columns, followed[0] if followed else [clock])
    if followed == [[clock]] and not dates and np.all(np.diff(first.keys) >= 0):
        first = by_file_order(columns, ())  # Years are coarse, and a file that follows them is finer.
    return [first, *ties]


def by_columns(columns: Columns, names: Sequence[str]) -> Tie:
    """Rows without a time count as the earliest, so they are learnt from and never scored."""
    parts = [np.nan_to_num(np.asarray(columns.numbers(name)), nan=-np.inf) for name in names]
    return Tie("time", patterns.ranks(parts), columns=names)


def by_file_order(columns: Columns, within: Sequence[str]) -> Tie:
    blocks = np.zeros(len(columns), int)
    for name in within:
        blocks = patterns.runs(blocks, columns.codes(name))
    return Tie("time", patterns.ranks([patterns.place_in_block(blocks)]), within=within)


def _whole_numbers(columns: Columns, name: str) -> np.ndarray | None:
    """Those of a column with few gaps, without the gaps."""
    if (values := columns.numbers(name)) is None or np.isnan(values).mean() > _MAX_GAPS:
        return None
    values = values[~np.isnan(values)]
    return values if columns.is_date(name) or np.all(values == np.rint(values)) else None


def _lies_in(columns: Columns, name: str, *ranges: tuple[float, float]) -> bool:
    values = None if columns.is_date(name) else _whole_numbers(columns, name)
    return values is not None and any(low <= values.min() and values.max() <= high for low, high in ranges)


def _is_dated(columns: Columns, name: str) -> bool:
    if columns.is_date(name):
        return _whole_numbers(columns, name) is not None
    return name in columns.features and _lies_in(columns, name, *_STAMPS)


def _dates_in_parts(columns: Columns, head: Columns) -> list[list[str]]:
    """Each column of years, with the finer parts that stand next to it. Or else a month beside a day."""
    years = [
        name for name in columns.names if _lies_in(head, name, _YEARS) and _lies_in(columns, name, _YEARS)
    ]
    orders = [_with_finer_parts(columns, year, ["month", "week", "quarter"]) for year in years]
    if not orders:
        months = (name for name in columns.names if _lies_in(head, name, _PARTS["month"]))
        rising = (name for name in months if _direction(head, name) >= 0 and _direction(columns, name) > 0)
        orders = [order for name in rising if len(order := _with_finer_parts(columns, name, ["day"])) > 1]
    return sorted(orders, key=len, reverse=True)


def _with_finer_parts(columns: Columns, coarsest: str, kinds: Sequence[str]) -> list[str]:
    """`kinds` are what the next part may be."""
    order, places = [coarsest], [columns.names.index(coarsest)]
    while kinds:
        # The parts may stand in any order, as in day, month, year or month, day, year.
        near = columns.names[max(min(places) - 2, 0) : max(places) + 3]
        found = ((name, kind) for kind in kinds for name in near if name not in order)
        name, kind = next((each for each in found if _is_part(columns, *each)), (None, None))
        if name:
            order.append(name)
            places.append(columns.names.index(name))
        kinds = {"month": ["day"], "day": ["hour"]}.get(kind or "", [])
    return order


def _is_part(columns: Columns, name: str, kind: str) -> bool:
    """It fills most of that part's range, and evenly."""
    low, high = _PARTS[kind]
    if not _lies_in(columns, name, (low, high)):
        return False
    values = np.asarray(_whole_numbers(columns, name))
    return len(np.unique(values)) > 0.75 * (high - low + 1) and patterns.is_even(values)


def _is_of_events(columns: Columns, order: Sequence[str]) -> bool:
    """Whether dates that the file does not follow may still tell when its rows came about."""
    values = np.asarray(_whole_numbers(columns, order[0]))
    if columns.is_date(order[0]):
        return 0 < np.ptp(values) <= _MAX_YEARS_UNSORTED
    if values.min() > _YEARS[1]:
        return True
    is_panel = len(np.unique(values)) > 2 and patterns.is_even(values)
    return np.ptp(values) <= _MAX_YEARS_UNSORTED and (len(order) > 1 or is_panel)


def _sort_keys(
    columns: Columns, head: Columns, target: Target, outcomes: np.ndarray, dates: Sequence[str]
) -> tuple[list[str] | None, str | None]:
    """The columns that the file is sorted by, up to the first that is a clock; and that one, if any.

    What order is left within their blocks may be that of time. None where they leave no order.
    """
    within, blocks = [], np.zeros(len(columns), int)
    for _ in range(_MAX_SORT_KEYS):
        if date := next((name for name in dates if _direction(columns, name, blocks)), None):
            return within, date
        if target.name not in within and _is_sorted_by(target, blocks):
            key, codes = target.name, target.y
        else:
            found = [name for name in columns.names if _is_sort_key(columns, head, name, blocks)]
            if clock := next((name for name in found if _is_clock(columns, name, blocks, outcomes)), None):
                return within, clock
            if not found:
                return within, None
            key = min(found, key=lambda name: patterns.runs(blocks, columns.codes(name))[-1])
            codes = columns.codes(key)
        within.append(key)
        blocks = patterns.runs(blocks, codes)
        if patterns.typical_size(blocks) < _MIN_BLOCK:
            break
    return None, None


def _direction(columns: Columns, name: str, blocks: np.ndarray | None = None) -> int:
    values = columns.numbers(name)
    blocks = np.zeros(len(columns), int) if blocks is None else blocks[: len(columns)]
    return 0 if values is None else patterns.direction(values, blocks)


def _is_sorted_by(target: Target, blocks: np.ndarray) -> bool:
    if target.classes:  # Files of several parts are often sorted part by part.
        return patterns.is_in_runs(target.y, blocks, runs_a_code=_RUNS_A_CLASS if not blocks.any() else 1)
    return patterns.direction(target.y, blocks) != 0


def _is_sort_key(columns: Columns, head: Columns, name: str, blocks: np.ndarray) -> bool:
    first = head.codes(name) + 1
    if first.max() == len(head):  # No value repeats. If it is no feature, it only numbers the rows.
        is_feature = name in columns.features
        return is_feature and bool(_direction(head, name, blocks) and _direction(columns, name, blocks))
    if patterns.count_runs(first, blocks[: len(head)]) > 2 * patterns.count_pairs(first, blocks[: len(head)]):
        return False
    codes = columns.codes(name) + 1
    are_long = np.median(np.bincount(patterns.runs(codes, blocks))) > 1
    return bool(_direction(columns, name, blocks)) or (bool(are_long) and patterns.is_in_runs(codes, blocks))


def _is_clock(columns: Columns, name: str, blocks: np.ndarray, outcomes: np.ndarray) -> bool:
    """It counts evenly, or in years. Unlike the numbers of people or shops, its neighbours are alike."""
    values = columns.numbers(name)
    if values is None or np.isnan(values).any() or _direction(columns, name, blocks) <= 0:
        return False
    steps = np.diff(np.unique(values))
    is_counted = np.all(values == np.rint(values)) or _YEARS[0] <= values.min() <= values.max() <= _YEARS[1]
    if len(steps) < _MIN_TICKS or not is_counted or not patterns.is_even(values):
        return False
    same, beside = patterns.likeness(values, outcomes)
    return bool(blocks.any()) or len(steps) + 1 == len(values) or beside >= _MIN_LIKENESS * same
