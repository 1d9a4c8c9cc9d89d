"""The columns of a pandas frame: making them from cells, and reading their values again."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .cells import LARGEST_EXACT, CellError, Cells, ColumnFormat, Text, as_arrow, as_text, cells_of
from .dates import Dates, Durations
from .inference import propose
from .numbers import Numbers, plain_numbers
from .raw import locate, quote, refusal
from .words import pc, tidy, without_gap_words

_STRINGS = pd.StringDtype("pyarrow", na_value=np.nan)


def frame_column(cells: Cells, column: ColumnFormat, values: Any) -> Any:
    """Numbers, dates, or text without the words for a gap. 1.0 is read as 1."""
    may_be_day_numbers = column.as_written and isinstance(column, Dates)
    if may_be_day_numbers and (numbers := plain_numbers(as_text(cells), ".")) is not None:
        values, column = numbers, Numbers()
    if isinstance(column, Text) or column.as_written:
        strings = text_column(cells, gap_words=True)
        return strings.astype("category") if isinstance(column, Text) and column.is_category else strings
    if values.dtype.kind == "M":
        return np.require(values, requirements="W")
    is_whole = values.dtype.kind != "f" or all(
        np.all((np.abs(part) <= LARGEST_EXACT) & (part == np.rint(part))) for part in (values[:100], values)
    )
    return np.require(values, np.int64 if is_whole else np.float64, "W")


def text_column(cells: Cells, *, gap_words: bool = False) -> Any:
    cells = as_text(cells)
    repeats = len(pc.unique(cells[:1000])) < 900  # Hashing identifiers would only take time.
    distinct = pc.unique(cells) if repeats else cells
    clean = without_gap_words(tidy(distinct)) if gap_words else tidy(distinct)
    if gap_words and clean.null_count == len(clean):
        return np.full(len(cells), np.nan)
    if pa.table({"cells": clean}) != pa.table({"cells": distinct}):  # Either may be in chunks.
        cells = pc.take(clean, pc.index_in(cells, distinct)) if repeats else clean
    return _STRINGS.__from_arrow__(cells)


def read_values(frame: pd.DataFrame, name: str, column: ColumnFormat | None = None) -> Any:
    """A frame's column as float64 or datetime64, or as `Words` if it is text.

    Without a format, it is whatever the cells show, and codes count as numbers.
    """
    series = frame[name]
    if series.dtype.kind == "M" and isinstance(column, Dates | None):
        return series.to_numpy("datetime64[us]")
    if series.dtype.kind in "iuf" and isinstance(column, Numbers | Durations | None):
        return series.to_numpy(np.float64, na_value=np.nan)
    cells = as_arrow(cells_of(series))
    try:
        return (column or format_of(series)).read(cells)
    except CellError as error:
        raise refusal(error, name, cells, frame.index.name, frame.index) from None


def format_of(column: Any) -> ColumnFormat:
    """What a frame's column shows by itself, if codes count as numbers."""
    return propose(as_arrow(cells_of(column)), codes=False)


def require_numbers(frame: pd.DataFrame, name: str, column: ColumnFormat | None = None) -> np.ndarray:
    """The column as float64, with NaN for gaps and 1 and 0 for yes and no. Any other word is an error."""
    column = column if isinstance(column, Numbers | Durations) else format_of(frame[name])
    if isinstance(column, Durations):
        return read_values(frame, name, replace(column, gap_words=[]))
    column = replace(column, gap_words=[]) if isinstance(column, Numbers) else Numbers()
    values = read_values(frame, name, replace(column, binary=True)).astype(np.float64)
    if frame[name].dtype.kind not in "iuf" and not np.isin(values[~np.isnan(values)], (0, 1)).all():
        read_values(frame, name, replace(column, binary=False))  # Refuses a yes or no among amounts.
    return values


def quote_cell(frame: pd.DataFrame, column: str, position: int) -> str:
    return quote(column, frame[column].iloc[position], locate(frame.index.name, frame.index[position]))
