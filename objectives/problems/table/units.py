"""Which rows of a table belong together, and in what order they came."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from ....algorithms.statistics.splitting import joined_units
from ...errors import InputError
from ...features import Labels
from ...reading import quote_cell, read_dates, read_numbers

_MIN_DISTINCT_ROWS = 30
_MAX_VALUES_OF_A_COARSE_COLUMN, _ROWS_A_COARSE_VALUE = 50, 5
_MAX_COPIES, _MAX_SHARE_OF_COPIES = 20, 0.02


def copies(matrix: np.ndarray, levels: Sequence[int]) -> np.ndarray:
    """A code that identical rows share.

    Equal rows are no copies where new rows will be equal to them too: where a few coarse columns allow no
    more combinations than there are rows, or where one row, such as all zeros, is very common.
    """
    hashes = hash_pandas_object(pd.DataFrame(matrix, copy=False), index=False)  # pyright: ignore[reportCallIssue]
    codes, distinct = pd.factorize(hashes)
    if len(distinct) == len(matrix):
        return codes
    sizes = np.array([len(np.unique(column)) for column in matrix[:20_000].T])
    most = max(_MAX_VALUES_OF_A_COARSE_COLUMN, min(len(matrix), 20_000) / _ROWS_A_COARSE_VALUE)
    is_coarse = ((sizes <= most) | (np.array(levels) > 0)).all() and np.log(sizes).sum() <= np.log(
        len(matrix)
    )
    if is_coarse or len(distinct) < _MIN_DISTINCT_ROWS:
        return np.arange(len(matrix))
    is_common = np.bincount(codes)[codes] > max(_MAX_COPIES, _MAX_SHARE_OF_COPIES * len(matrix))
    return np.where(is_common, len(distinct) + np.arange(len(matrix)), codes)


def within_groups(copies: np.ndarray, groups: np.ndarray) -> np.ndarray | None:
    """Groups joined by their copies; None where rows are equal by chance, and chain many groups into one."""
    joined = joined_units(copies, groups)
    largest_group = np.unique(groups, return_counts=True)[1].max()
    return None if np.bincount(joined).max() > max(2 * largest_group, len(groups) / 5) else joined


def groups(column: Any) -> np.ndarray:
    """A row without a group is a group of its own."""
    codes = Labels.of(column).codes
    return np.where(codes < 0, -1 - np.arange(len(codes)), codes)


def times(frame: pd.DataFrame, column: str) -> np.ndarray:
    """Each row's rank in time."""
    values = (
        read_numbers(frame, column)[0] if frame[column].dtype.kind in "iuf" else read_dates(frame, column)[0]
    )
    if (unknown := pd.isna(values)).any():
        cell = quote_cell(frame, column, int(unknown.argmax()))
        raise InputError(f"{cell}. To order the rows, each needs a date or a number there.")
    return np.unique(values, return_inverse=True)[1]
