"""Which rows of a table belong together, and in what order they came."""

import calendar
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_array

from ....algorithms.statistics.patterns import ranks
from ....algorithms.statistics.splitting import count_distinct, joined_units
from ...errors import InputError
from ...features import Labels
from ...reading import ColumnFormat, Dates, Sheet, Text, Words, quote_cell
from ...reading.cells import joined
from ...reading.inference import propose
from ...supervised.data.rows import Features

YEARS = 1900, 2100
_MONTHS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
    if number
}
_MIN_DISTINCT_ROWS = 30
_MAX_VALUES_OF_A_COARSE_COLUMN = 50
_ROWS_A_COARSE_VALUE = 5

# A row or a file that repeats more often than the count, and than the share of all rows, ties no rows.
_MAX_COPIES = 20
_MAX_SHARE_OF_COPIES = 0.02
_MAX_SHARE_OF_FILE = 0.1

_SAMPLE = 20_000
"""The rows in which each column's distinct values are counted."""
_ROWS_FOR_BATCH_NUMBERS = 10 * _SAMPLE
_ROWS_TO_ROUND = 10_000
_CELLS_IN_CACHE = 2**15
_MIN_UNIQUE_SHARE = 0.98
"""A column with this share of distinct values may be a serial number or a time stamp."""
_MIN_NEW_COPIES = 5
_MAX_DISAGREEMENT = 0.25
"""How often the labels of copies may differ, as a part of how often those of random rows do."""
_CHAINED_PARTS = 5
"""Copies chain groups together if they make a unit of more than one in so many rows."""
_SPELLINGS_A_MONTH_NAME = 4


def copies(matrix: np.ndarray, levels: Sequence[int], ignored: Sequence[int] = ()) -> np.ndarray:
    """A code that rows share if they are identical in all features but the `ignored`.

    Equal rows are no copies where new rows will be equal to them too: where a few coarse columns allow no
    more combinations than there are rows, or where one row, such as all zeros, is very common.
    """
    used = np.setdiff1d(np.arange(matrix.shape[1]), ignored)
    hashes = row_hashes(matrix, used)
    if count_distinct(hashes) == len(matrix):
        return np.arange(len(matrix))
    codes, distinct = pd.factorize(hashes)
    sizes = _sizes(matrix)[used]
    limit = max(_MAX_VALUES_OF_A_COARSE_COLUMN, min(len(matrix), _SAMPLE) / _ROWS_A_COARSE_VALUE)
    has_few_values = (sizes <= limit) | (np.array(levels)[used] > 0)
    is_coarse = has_few_values.all() and np.log(sizes).sum() <= np.log(len(matrix))
    if is_coarse or len(distinct) < _MIN_DISTINCT_ROWS:
        return np.arange(len(matrix))
    is_common = np.bincount(codes)[codes] > max(_MAX_COPIES, _MAX_SHARE_OF_COPIES * len(matrix))
    return np.where(is_common, len(distinct) + np.arange(len(matrix)), codes)


def export_marks(encoded: Features, y: np.ndarray, dates: Sequence[int]) -> list[int]:
    """The features that tell copies apart and nothing else: times of export, serial and batch numbers.

    Without them many more rows are equal, and those have equal labels too. That sets copies apart from
    a shop's many days. Where the rows are ordered in time, a label may last, so all must be equal.
    """
    matrix = encoded.values
    levels = encoded.levels
    everything = np.arange(len(levels))
    hashes = row_hashes(matrix, everything)
    if count_distinct(hashes) < len(matrix):
        is_plain_copy = pd.Series(hashes).duplicated().to_numpy()
        matrix = matrix[~is_plain_copy]
        y = y[~is_plain_copy]
    is_unique = _sizes(matrix) >= _MIN_UNIQUE_SHARE * min(len(matrix), _SAMPLE)
    stamps = sorted({*dates, *np.flatnonzero(is_unique).tolist()})
    labels = pd.factorize(y)[0]
    # The chance that two random rows differ in their labels.
    chance = 1 - np.sum((np.bincount(labels) / len(labels)) ** 2)
    for known in dict.fromkeys([tuple(stamps), tuple(dates), ()]):
        marks = [*known, *_batch_number(matrix, np.setdiff1d(everything, known))]
        if not 0 < len(marks) < len(everything):
            continue
        _, first, unit = np.unique(copies(matrix, levels, marks), return_index=True, return_inverse=True)
        new_copies = len(y) - len(first)
        differing = np.sum(labels != labels[first][unit])
        allowed = _MAX_DISAGREEMENT * chance * new_copies if encoded.times is None else 0
        if new_copies * chance >= _MIN_NEW_COPIES and differing <= allowed:
            return marks
    return []


def _batch_number(matrix: np.ndarray, columns: np.ndarray) -> list[int]:
    """The one of `columns` without which far more rows are equal than without any other, if there is one."""
    if len(columns) < 3:
        return []
    # Rows that differ in one column alone are equal in one half of the columns. That spares most rows.
    may_be_copy = np.zeros(len(matrix), bool)
    step = np.uint64(len(matrix) // _ROWS_FOR_BATCH_NUMBERS + 1)
    for half in columns[::2], columns[1::2]:
        hashes = row_hashes(matrix, half)
        sample = np.flatnonzero(hashes % step == 0)  # By their values, so that copies are sampled together.
        may_be_copy[sample] |= pd.Series(hashes[sample]).duplicated(keep=False).to_numpy()
    matrix = matrix[may_be_copy]
    if not len(matrix):
        return []
    whole = row_hashes(matrix, columns)
    distinct_without = [len(pd.unique(whole - row_hashes(matrix, [column]))) for column in columns]
    new_copies = len(pd.unique(whole)) - np.array(distinct_without)
    second, best = np.argsort(new_copies)[-2:]
    if new_copies[best] >= _MIN_NEW_COPIES * (new_copies[second] + 1):
        return [int(columns[best])]
    return []


def row_hashes(matrix: np.ndarray, columns: Sequence[int] | np.ndarray) -> np.ndarray:
    """A hash of each row. It is a sum over the columns, so that a column can be taken out again."""
    hashes = np.zeros(len(matrix), np.uint64)
    salts = np.asarray(columns, np.uint64) << np.uint64(32)
    step = max(_CELLS_IN_CACHE // max(len(columns), 1), 1)
    for start in range(0, len(matrix), step):
        rows = slice(start, start + step)
        cells = np.take(matrix[rows], np.asarray(columns, int), axis=1).view(np.uint32) + salts
        hashes[rows] = hash_array(cells.ravel()).reshape(cells.shape).sum(axis=1)  # pyright: ignore[reportCallIssue]
    return hashes


def rounded_hashes(matrix: np.ndarray, features: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """A hash of each row, after each of `features` is rounded to its step."""
    hashes = np.empty(len(matrix), np.uint64)
    for start in range(0, len(matrix), _ROWS_TO_ROUND):
        rows = slice(start, start + _ROWS_TO_ROUND)
        rounded = np.rint(matrix[rows].take(features, axis=1) / steps) + np.float32(0)  # -0 becomes 0.
        hashes[rows] = row_hashes(rounded, np.arange(len(steps)))
    return hashes


def _sizes(matrix: np.ndarray) -> np.ndarray:
    """The number of distinct values in each column, among the first rows."""
    return np.array([len(np.unique(column)) for column in matrix[:_SAMPLE].T])


def with_shared_files(units: np.ndarray, content: np.ndarray) -> np.ndarray:
    """The units, joined where rows share a file, which a model would know again.

    A file that very many rows have, such as a placeholder, ties none.
    """
    codes = pd.factorize(row_hashes(content, np.arange(content.shape[1])))[0]
    is_common = np.bincount(codes)[codes] > max(_MAX_COPIES, _MAX_SHARE_OF_FILE * len(codes))
    is_free = is_common | np.isnan(content[:, 0])
    joined = within_groups(units, np.where(is_free, len(codes) + np.arange(len(codes)), codes))
    return units if joined is None else joined


def within_groups(copies: np.ndarray, groups: np.ndarray) -> np.ndarray | None:
    """Groups joined by their copies; None where rows are equal by chance, and chain many groups into one."""
    joined = joined_units(copies, groups)
    largest_group = np.unique(groups, return_counts=True)[1].max()
    if np.bincount(joined).max() > max(2 * largest_group, len(groups) / _CHAINED_PARTS):
        return None
    return joined


def groups(frames: Sequence[pd.DataFrame], column: str) -> tuple[np.ndarray, InputError | None]:
    """The group of each row of the table and then of the test file, and the refusal of any blank one."""
    # Spellings that are alike may be one patient typed twice, and keeping two together costs little.
    cells: Any = pd.concat([frame.loc[:, column].astype(object) for frame in frames])
    codes = Labels.of(cells, merge_alike=True).codes
    groups = np.where(codes < 0, -1 - np.arange(len(codes)), codes)
    for frame, blank in zip(frames, np.split(codes < 0, [len(frames[0])]), strict=False):
        if blank.any():  # It may mean "as above", as merged cells are saved, or "unknown".
            return groups, InputError(
                f"{quote_cell(frame, column, int(blank.argmax()))}. Rows without a group: {blank.sum():,}. "
                "They could belong to any group and spoil the score. Fill in each row's group, with a value "
                "of its own for a row that stands alone."
            )
    return groups, None


def times(sheet: Sheet, columns: Sequence[str]) -> np.ndarray:
    """Each row's rank in time."""
    parts = [_time_part(sheet, name) for name in columns]
    are_years = [_are_years(part) for part in parts]
    if any(are_years) and not are_years[0]:
        year = columns[are_years.index(True)]
        raise InputError(f"--order-by goes from the coarsest column to the finest, so name {year} first.")
    return ranks(parts)


def _are_years(values: np.ndarray) -> bool:
    return values.dtype.kind != "M" and YEARS[0] <= values.min() <= values.max() <= YEARS[1]


def month_numbers(words: Words) -> np.ndarray | None:
    """From 1, and NaN for a gap. None unless every cell is a month's name."""
    if len(words.distinct) > _SPELLINGS_A_MONTH_NAME * len(_MONTHS):
        return None
    months = [_MONTHS.get(cell.lower()) if cell else np.nan for cell in words.cells]
    if None in months:
        return None
    return np.array(words.by_row(months), np.float64)


def _times_in(words: Words, column_format: ColumnFormat) -> np.ndarray:
    """Text as months, numbers or dates. A cell that is none of those becomes a gap."""
    months = month_numbers(words)
    if months is not None:
        return months
    written = getattr(column_format, "amounts", None) or propose(joined([words.cells]))
    if isinstance(written, Text):
        written = Dates()
    return words.by_row(written.read(words.cells, errors=[]))


def _time_part(sheet: Sheet, column: str) -> np.ndarray:
    values = sheet.values(column)
    if isinstance(values, Words):
        values = _times_in(values, sheet.plan.columns[column].format)
    unknown = pd.isna(values)
    if unknown.any():
        cell = quote_cell(sheet.frame, column, int(unknown.argmax()))
        raise InputError(f"{cell}. To order the rows, each needs a date or a number there.")
    return values
