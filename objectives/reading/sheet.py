"""A whole table in memory, with each column's format decided."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from ..errors import InputError
from ..formatting import listed
from ..read_options import ReadOptions
from .cells import TEXT, CellError, ColumnFormat, Text
from .dates import Dates, Durations
from .delimited import SEPARATORS
from .gathering import Column, gather
from .inference import confirm, habits, propose, sample_of
from .names import tidy_name, unique_names
from .numbers import Numbers
from .opening import Source, open_table
from .raw import RawTable, locate, quote
from .table_format import TableFormat, frame_column, refusal, text_column

_RUN_TOGETHER = re.compile(r"\d{8}T|\d+[A-Za-z]{3}\d")


@dataclass(frozen=True)
class Sheet:
    frame: pd.DataFrame
    """Numbers, dates and text under unique names. The index holds each row's line, for messages."""
    format: TableFormat
    notes: list[str]
    """What was inferred."""
    given: pd.DataFrame | None
    """The source under the same names, if it was a pandas frame."""
    unread: list[str]
    """The columns that `only` left out."""


def read_table(
    source: Source,
    options: ReadOptions | None = None,
    *,
    text: Collection[str] = (),
    only: Collection[str] | None = None,
) -> pd.DataFrame:
    """Read a table as bakeoff sees it.

    Args:
        source: A file's path, or a pandas, Polars or Arrow table. It is never changed.
        options: What settles a file that can be read in two ways.
        text: Columns that keep their spelling.
        only: The columns to read, by default all.

    Returns:
        Columns of numbers, dates and text under unique names. `attrs["notes"]` says what was inferred.

    Example:
        >>> _ = open("sales.csv", "w").write("sold;price\\n31.01.2024;1.234,50\\n")
        >>> read_table("sales.csv")
                sold   price
        0 2024-01-31  1234.5
    """
    sheet = read_sheet(source, options, text=text, only=only)
    frame = sheet.frame.reset_index(drop=True)
    frame.attrs["notes"] = sheet.notes
    return frame


def read_sheet(
    source: Source,
    options: ReadOptions | None = None,
    *,
    text: Collection[object] = (),
    only: Collection[object] | None = None,
) -> Sheet:
    """Columns in `text` keep their spelling, and only a blank is a gap there. `only` leaves others unread."""
    options, not_plain = options or ReadOptions(), []
    try:
        while True:
            with open_table(source, options) as table:
                columns, index = gather(table, text, only, not_plain)
            if not (not_plain := [name for name, column in columns.items() if column.has_failed]):
                return _typed(columns, index, table, replace(options, separator=table.separator))
            columns.clear()
    except MemoryError as error:
        raise InputError(
            "The table does not fit in this machine's memory. Use fewer rows or columns."
        ) from error


def _typed(gathered: dict[str, Column], index: pd.Index, table: RawTable, options: ReadOptions) -> Sheet:
    formats = {name: _proposed(column) for name, column in gathered.items()}
    usual, columns, notes = habits(formats.values(), options), {}, table.notes
    for name in formats:
        cells = (column := gathered.pop(name)).cells()
        try:
            written, values, strays = confirm(name, cells, formats[name].settled(usual))
        except CellError as error:
            raise refusal(error, name, cells, index.name, index) from None
        if strays:
            first = quote(name, cells[strays[0]], locate(index.name, index[strays[0]]))
            words = listed([repr(word[:40]) for word in written.gap_words], most=3)
            notes.append(f"{first}, where a {written.kind} belongs. These are taken as missing: {words}.")
        formats[name] = replace(written, as_written=_stays_as_written(cells, written))
        values = column.numbers if column.is_plain else values
        columns[name] = (
            text_column(cells) if column.is_verbatim else frame_column(cells, formats[name], values)
        )
    frame = pd.DataFrame(columns, index=index, copy=False)
    unused = [name for name in columns if name.startswith("Unnamed: ") and frame.loc[:, name].isna().all()]
    frame = frame.drop(columns=unused) if 0 < len(unused) < len(columns) else frame

    names, written = unique_names(table.header), TableFormat(formats, table.separator, table.encoding)
    given = None if table.frame is None else table.frame.set_axis(names, axis="columns")
    unread = [name for name in names if name not in formats and not name.startswith("Unnamed: ")]
    return Sheet(frame, written, notes + _notes(table, formats, frame), given, unread)


def _proposed(column: Column) -> ColumnFormat:
    if column.is_plain:
        return Numbers(decimal=column.decimal)
    return Text() if column.is_verbatim else propose(column.cells())


def _stays_as_written(cells: pa.ChunkedArray, column: ColumnFormat) -> bool:
    """Studies hold fingerprints of the frame, so this must go on giving text for the same columns."""
    if cells.type != TEXT:
        return isinstance(column, Dates) and not pa.types.is_timestamp(cells.type)
    if isinstance(column, Dates) and any(map(_RUN_TOGETHER.match, sample_of(cells[:1000], 5))):
        return True
    has_unit = isinstance(column, Durations) or (isinstance(column, Numbers) and column.has_measure)
    return has_unit or bool(column.gap_words)


def _may_be_days(values: Any) -> bool:
    """Spreadsheets count the days of the years 2000 to 2035 so."""
    return values.dtype.kind in "if" and 36_526 <= values[:1000].min() < values[:1000].max() <= 49_674


def _notes(table: RawTable, formats: Mapping[str, ColumnFormat], frame: pd.DataFrame) -> list[str]:
    notes, columns = [], defaultdict[str, list[str]](list)
    if table.separator not in (None, ","):
        notes.append(f"Cells are separated by {SEPARATORS.get(table.separator, repr(table.separator))}.")
    for name, cell in zip(unique_names(table.header), map(tidy_name, table.header), strict=True):
        if cell and name != cell:
            columns["Repeated column names were numbered"].append(name)
    for name, column in formats.items():
        for remark in column.remarks():
            columns[remark].append(name)
        if isinstance(column, Numbers) and column.whole and name in frame and _may_be_days(frame[name].array):
            columns["Read as numbers; if they are a spreadsheet's dates, end their names in 'date'"].append(
                name
            )
    return notes + [f"{remark}: {listed(names)}." for remark, names in columns.items()]
