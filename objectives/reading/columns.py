"""The columns of a pandas frame: making them from cells, and taking numbers from them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .cells import (
    LARGEST_EXACT,
    CellError,
    Cells,
    ColumnFormat,
    Text,
    as_text,
    cells_of,
    distinct_text,
    joined,
)
from .dates import Dates, Durations
from .inference import propose
from .numbers import Numbers, plain_numbers
from .raw import locate, quote, refusal
from .words import pc, tidy, without_gap_words

_STRINGS = pd.StringDtype("pyarrow", na_value=np.nan)
_QUICK_CHECK_ROWS = 100
_SAMPLE_CELLS = 1000
_DISTINCT_AS_IDENTIFIERS = 900
"""With this many distinct cells in the sample, hashing the whole column would only take time."""


def frame_column(cells: Callable[[], Cells], column: ColumnFormat, values: Any) -> Any:
    """A frame's column of numbers, dates, or text without the words for a gap. 1.0 is read as 1."""
    may_be_day_numbers = column.as_written and isinstance(column, Dates)
    if may_be_day_numbers:
        numbers = plain_numbers(as_text(cells()), ".")
        if numbers is not None:
            values = numbers
            column = Numbers()
    if isinstance(column, Text) and column.is_category:
        return _categorical(cells())
    if isinstance(column, Text) or column.as_written:
        return text_column(cells(), gap_words=True)
    if values.dtype.kind == "M":
        return np.require(values, requirements="W")
    if values.dtype.kind != "f" or (_are_whole(values[:_QUICK_CHECK_ROWS]) and _are_whole(values)):
        return np.require(values, np.int64, "W")
    return np.require(values, np.float64, "W")


def _are_whole(values: np.ndarray) -> np.bool_:
    return np.all((np.abs(values) <= LARGEST_EXACT) & (values == np.rint(values)))


def _categorical(cells: Cells) -> pd.Categorical:
    if isinstance(cells, list):
        cells = as_text(cells)
    words, codes = distinct_text(cells)
    return pd.Categorical(text_column(pa.chunked_array([words]), gap_words=True)).take(codes)


def text_column(cells: Cells, *, gap_words: bool = False) -> Any:
    """A frame's column of tidy text. With `gap_words`, words such as n/a become gaps too."""
    cells = as_text(cells)
    repeats = len(pc.unique(cells[:_SAMPLE_CELLS])) < _DISTINCT_AS_IDENTIFIERS
    distinct = pc.unique(cells) if repeats else cells
    clean = tidy(distinct)
    if gap_words:
        clean = without_gap_words(clean)
    if gap_words and clean.null_count == len(clean):
        return np.full(len(cells), np.nan)
    if pa.table({"cells": clean}) != pa.table({"cells": distinct}):  # Either may be in chunks.
        cells = pc.take(clean, pc.index_in(cells, distinct)) if repeats else clean
    return _STRINGS.__from_arrow__(cells)


def require_numbers(frame: pd.DataFrame, name: str, column: ColumnFormat | None = None) -> np.ndarray:
    """The column as float64, with NaN for gaps and 1 and 0 for yes and no. Any other word is an error."""
    if frame[name].dtype.kind in "iuf":
        return frame[name].to_numpy(np.float64, na_value=np.nan)
    cells = joined([cells_of(frame[name])])
    if not isinstance(column, Numbers | Durations):
        column = propose(cells, "number")
    try:
        if isinstance(column, Numbers):
            values = replace(column, binary=True).read(cells)
            if np.isin(values[~np.isnan(values)], (0, 1)).all():
                return values.astype(np.float64)
            column = replace(column, binary=False)  # A yes or no among amounts is refused.
        return column.read(cells).astype(np.float64)
    except CellError as error:
        raise refusal(error, name, cells, frame.index.name, frame.index) from None


def quote_cell(frame: pd.DataFrame, column: str, position: int) -> str:
    """The start of a message about the cell in this row of a frame."""
    cell = frame[column].iloc[position]
    return quote(column, cell, locate(frame.index.name, frame.index[position]))
