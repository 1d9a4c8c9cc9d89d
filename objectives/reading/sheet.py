"""A whole table in memory, with each column's format decided."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError
from ..formatting import listed
from ..read_options import ReadOptions
from .batches import TableFormat
from .cells import TEXT, CellError, Cells, ColumnFormat, Text, as_arrow, refusing_surrogates
from .columns import frame_column, text_column
from .delimited import SEPARATORS
from .inference import confirm, habits, is_rounded, propose
from .names import find_columns, rejoined, require_columns, tidy_name, unique_names
from .numbers import Numbers, plain_numbers
from .opening import Source, open_table
from .raw import RawTable, locate, quote, refusal

_MAY_BE_DAYS = "Read as numbers; if they are a spreadsheet's dates, end their names in 'date'"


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


@refusing_surrogates()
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
                columns, index = _gather(table, text, only, not_plain)
            if not (not_plain := [name for name, column in columns.items() if column.has_failed]):
                return _typed(columns, index, table, replace(options, separator=table.separator))
            columns.clear()
    except MemoryError as error:
        raise InputError("The table does not fit in memory. Use fewer rows or columns.") from error


@dataclass
class _Column:
    """Text that is plain numbers is converted as it comes, which saves most of the memory."""

    is_verbatim: bool
    is_plain: bool
    parts: list[Cells] = field(default_factory=list)
    decimal: str | None = None
    """As its first cells show. Without one, only whole numbers are plain."""
    has_failed: bool = False
    """A late cell was no plain number, so the spelling of the earlier ones is needed after all."""
    _bytes: bytearray = field(default_factory=bytearray)  # It grows in place, unlike an array.
    _type: type = np.int64

    @property
    def numbers(self) -> np.ndarray:
        return np.frombuffer(self._bytes, self._type)

    def add(self, cells: Cells) -> None:
        if self.is_plain and not self._bytes:
            shown = propose(cells[:1000], sample_size=50) if getattr(cells, "type", None) == TEXT else None
            self.is_plain = isinstance(shown, Numbers) and not shown.unit
            self.decimal = getattr(shown, "decimal", None)
        numbers = plain_numbers(cells, self.decimal) if self.is_plain else None
        if numbers is None or is_rounded(cells, numbers):
            self.is_plain, self.has_failed = False, bool(self._bytes)
            self.parts.append(cells)
            return
        if numbers.dtype.kind == "f" and self._type is np.int64:
            self._bytes, self._type = bytearray(self.numbers.astype(np.float64).data), np.float64
        self._bytes += numbers.astype(self._type, copy=False).data

    def proposed(self) -> ColumnFormat:
        if self.is_plain:
            return Numbers(decimal=self.decimal)
        return Text() if self.is_verbatim else propose(self.cells())

    def cells(self) -> pa.ChunkedArray:
        if self.is_plain:
            return pa.chunked_array([self.numbers])
        if any(isinstance(part, list) for part in self.parts):
            lists = (each if isinstance(each, list) else each.to_pylist() for each in self.parts)
            return as_arrow(list(chain.from_iterable(lists)))
        return pa.chunked_array([chunk for part in self.parts for chunk in part.chunks], self.parts[0].type)


def _gather(
    table: RawTable, text: Collection[object], only: Collection[object] | None, not_plain: Collection[str]
) -> tuple[dict[str, _Column], pd.Index]:
    """The columns by name, and the number of each row's line."""
    columns, lines, rows, size = dict[str, _Column](), [], 0, 0
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        for block in table.blocks:
            names = unique_names(table.header)  # JSON lines can bring new ones at any time.
            table.check_size(rows=rows + len(block), columns=len(names), size=size)
            verbatim = set(find_columns(names, rejoined(names, text)).values())
            wanted = set(names if only is None else require_columns(names, only))
            cells = {name: block.column(at) for at, name in enumerate(names) if name in wanted}
            for name in [name for name in cells if name not in columns]:
                is_plain = name not in verbatim and name not in not_plain
                columns[name] = _Column(name in verbatim, is_plain, [[None] * rows] if rows else [])
            list(threads.map(_Column.add, [columns[name] for name in cells], cells.values()))
            size += 0 if table.separator else sum(getattr(each, "nbytes", 0) for each in cells.values())
            rows += len(block)
            lines.append(block.lines)
    if lines[-1][-1] - lines[0][0] + 1 == rows:
        return columns, pd.RangeIndex(lines[0][0], lines[-1][-1] + 1, name=table.place)
    return columns, pd.Index(np.concatenate(lines), name=table.place)


def _typed(gathered: dict[str, _Column], index: pd.Index, table: RawTable, options: ReadOptions) -> Sheet:
    formats = {name: column.proposed() for name, column in gathered.items()}
    usual, columns, notes = habits(formats.values(), options), {}, table.notes
    for name in formats:
        cells = (column := gathered.pop(name)).cells()
        try:
            written, values, strays = confirm(name, cells, formats[name].settled(usual))
        except CellError as error:
            raise refusal(error, name, cells, index.name, index) from None
        if strays:
            first = quote(name, cells[strays[0]], locate(index.name, index[strays[0]]))
            words = listed([repr(word[:40]) for word in written.gap_words], limit=3)
            notes.append(f"{first}, where a {written.kind} belongs. These are taken as missing: {words}.")
        formats[name] = written
        values = column.numbers if column.is_plain else values
        columns[name] = text_column(cells) if column.is_verbatim else frame_column(cells, written, values)
    frame = pd.DataFrame(columns, index=index, copy=False)
    unused = [name for name in columns if name.startswith("Unnamed: ") and frame.loc[:, name].isna().all()]
    frame = frame.drop(columns=unused) if 0 < len(unused) < len(columns) else frame

    names, written = unique_names(table.header), TableFormat(formats, table.separator, table.encoding)
    given = None if table.frame is None else table.frame.set_axis(names, axis="columns")
    unread = [name for name in names if name not in formats and not name.startswith("Unnamed: ")]
    return Sheet(frame, written, notes + _notes(table, formats, frame), given, unread)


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
            columns[_MAY_BE_DAYS].append(name)
    return notes + [f"{remark}: {listed(names)}." for remark, names in columns.items()]
