"""What may put a table's rows in order of time: a date, a counter, or the file's own order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .....algorithms.statistics import patterns
from ....supervised.data.split_check import Tie
from ....supervised.data.target import Target
from .columns import Columns
from .dates import dates_in, is_of_events

_MAX_DATES = 2
_MAX_SORT_KEYS = 3
_MIN_BLOCK = 8
_MIN_TICKS = 20
"""A count of days or weeks has more distinct values than this."""
_RUNS_A_CLASS = 5
_NEARLY_ALL = 0.98


def orders(columns: Columns, target: Target, outcomes: np.ndarray) -> list[Tie]:
    """The orders that may be those of time. `outcomes` is the target as columns of numbers."""
    dates = dates_in(columns)
    followed = _followed_by_the_file(columns, dates, target, outcomes)
    unsorted = [date for date in dates if not columns.direction(date[0]) and is_of_events(columns, date)]
    others = [by_columns(columns, date) for date in unsorted if not followed or date != followed.columns]
    if followed:
        return [followed, *others[:_MAX_DATES]]
    return others[:_MAX_DATES]


def by_columns(columns: Columns, names: Sequence[str]) -> Tie:
    """Rows without a time count as the earliest, so they are learnt from and never scored."""
    parts = [np.nan_to_num(np.asarray(columns.numbers(name)), nan=-np.inf) for name in names]
    return Tie("time", patterns.ranks(parts), columns=names, own_features=columns.own_features(names))


def by_file_order(columns: Columns, within: Sequence[str]) -> Tie:
    places = patterns.place_in_block(_blocks(columns, within))
    return Tie("time", patterns.ranks([places]), within=within)


def _blocks(columns: Columns, sort_keys: Sequence[str]) -> np.ndarray:
    """A number for each run of rows in which no sort key changes."""
    return patterns.runs(np.zeros(len(columns), int), *map(columns.codes, sort_keys))


def _followed_by_the_file(
    columns: Columns, dates: Sequence[list[str]], target: Target, outcomes: np.ndarray
) -> Tie | None:
    """The order in time that the file's rows follow, if any.

    A file may be sorted by shop and then by week, so the search goes on within a sort key that is no clock.
    """
    head = columns.head()
    sort_keys = []
    for _ in range(_MAX_SORT_KEYS):
        blocks = _blocks(columns, sort_keys)
        if patterns.typical_size(blocks) < _MIN_BLOCK:
            return None
        for date in dates:
            if columns.direction(date[0], blocks):
                return _by_date(columns, date)
        if _is_sorted_by(target, blocks):
            return None
        candidates = [name for name in columns.names if _is_sort_key(columns, head, name, blocks)]
        if not candidates:
            return replace(by_file_order(columns, sort_keys), is_doubtful=True)
        for name in candidates:
            if _is_counter(columns, name, blocks, outcomes):
                return by_columns(columns, [name])
        coarsest = min(candidates, key=lambda name: patterns.count_runs(columns.codes(name), blocks))
        # Periods such as 2018Q1 are text, as regions are. But each is like the one before.
        is_text = columns.numbers(coarsest) is None
        if is_text:
            runs = patterns.runs(blocks, columns.codes(coarsest))
            if patterns.neighbours_are_alike(runs, outcomes):
                return by_file_order(columns, sort_keys)
        sort_keys = [*sort_keys, coarsest]
    return None


def _by_date(columns: Columns, date: Sequence[str]) -> Tie:
    tie = by_columns(columns, date)
    # A few years are too coarse to cut, and a file that follows them has the finer order.
    is_coarse = tie.keys.max() < _MIN_TICKS and np.all(np.diff(tie.keys) >= 0)
    return by_file_order(columns, ()) if is_coarse else tie


def _is_sorted_by(target: Target, blocks: np.ndarray) -> bool:
    if not target.classes:
        return patterns.direction(target.y, blocks) != 0
    # A file that was joined from a few parts is often sorted part by part.
    runs_a_class = 1 if blocks.any() else _RUNS_A_CLASS
    return patterns.is_in_runs(target.y, blocks, runs_a_code=runs_a_class)


def _is_sort_key(columns: Columns, head: Columns, name: str, blocks: np.ndarray) -> bool:
    """Whether each block's rows are sorted by the column. `head` rules most columns out cheaply."""
    head_codes = head.codes(name) + 1
    head_blocks = blocks[: len(head)]
    if head_codes.max() == len(head):  # No value repeats. If it is no feature, it only numbers the rows.
        is_feature = name in columns.features
        return is_feature and bool(head.direction(name, head_blocks) and columns.direction(name, blocks))
    if head_codes.max() > _NEARLY_ALL * len(head) and not head.direction(name, head_blocks):
        return False
    if patterns.count_runs(head_codes, head_blocks) > 2 * patterns.count_pairs(head_codes, head_blocks):
        return False
    if columns.direction(name, blocks):
        return True
    codes = columns.codes(name) + 1
    are_long = np.median(np.bincount(patterns.runs(codes, blocks))) > 1
    return bool(are_long) and patterns.is_in_runs(codes, blocks)


def _is_counter(columns: Columns, name: str, blocks: np.ndarray, outcomes: np.ndarray) -> bool:
    """Whether a sort key may count days or weeks."""
    values = columns.numbers(name)
    if values is None or np.any(values % 1 != 0) or not columns.direction(name, blocks):
        return False
    distinct, ticks = np.unique(values, return_inverse=True)
    if len(distinct) <= _MIN_TICKS or not patterns.is_even(values):
        return False
    # What numbers people or shops has many rows for each number, and unlike neighbours.
    numbers_things = not blocks.any() and len(distinct) < len(values)
    return not numbers_things or patterns.neighbours_are_alike(ticks, outcomes)
