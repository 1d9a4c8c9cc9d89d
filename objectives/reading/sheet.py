"""A whole table in memory, with each column's format decided."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError
from ..formatting import listed
from ..read_options import ReadOptions
from .cells import TEXT, CellError, Cells, ColumnFormat, Text, as_arrow
from .dates import Dates, Durations
from .delimited import SEPARATORS
from .inference import confirm, habits, is_rounded, propose, sample_of
from .limits import check_size
from .names import find_columns, rejoined, require_columns, tidy_name, unique_names
from .numbers import Numbers, plain_numbers
from .opening import Source, open_table
from .raw import RawTable, locate, no_rows, quote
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
    options, as_text = options or ReadOptions(), set[str]()
    try:
        while True:
            with open_table(source, options) as table:
                gathered = _Gathered(table, text, only, as_text)
            if not gathered.failed:
                return _typed(gathered, table, replace(options, separator=table.separator))
            as_text |= gathered.failed  # A late cell was no plain number, so all their spellings are needed.
            del gathered
    except MemoryError as error:
        raise InputError(
            "The table does not fit in this machine's memory. Use fewer rows or columns."
        ) from error


class _Gathered:
    """All the blocks' cells. Text that is plain numbers is converted as it comes, which saves most memory."""

    def __init__(
        self, table: RawTable, text: Collection[object], only: Collection[object] | None, as_text: set[str]
    ) -> None:
        self.parts, self.failed, self.lines = dict[str, list[Cells]](), set[str](), []
        self.marks: dict[str, str | None] = {}
        """The decimal mark of each column that is converted; None if its numbers must be whole."""
        rows = size = 0
        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            for block in filter(len, table.blocks):
                names = unique_names(table.header)
                self.verbatim = set(find_columns(names, rejoined(names, text)).values())
                check_size(
                    table.name,
                    rows=max(table.rows, rows + len(block)),
                    columns=len(names),
                    size=max(table.size, size),
                )
                wanted = set(names if only is None else require_columns(names, only))
                cells = {name: block.column(at) for at, name in enumerate(names) if name in wanted}
                if not rows:
                    for name in cells.keys() - self.verbatim - as_text:
                        self._try_numbers(name, cells[name], table.separator)
                for name, part in zip(cells, threads.map(self._compact, cells, cells.values()), strict=True):
                    self.parts.setdefault(
                        name, [[None] * rows] if rows and name not in self.parts else []
                    ).append(part)
                    size += 0 if name in self.marks or table.separator else getattr(part, "nbytes", 0)
                rows += len(block)
                self.lines.append(block.lines)
        if not rows:
            raise no_rows(table)

    def _try_numbers(self, name: str, cells: Cells, separator: str | None) -> None:
        if not isinstance(cells, list) and cells.type == TEXT:
            column = propose(cells[:1000], most=60)
            if isinstance(column, Numbers) and not column.unit:
                self.marks[name] = column.decimal or ("." if separator == "," else None)

    def _compact(self, name: str, cells: Cells) -> Cells:
        if name not in self.marks:
            return cells
        numbers = None if name in self.failed else plain_numbers(cells, self.marks[name])
        if numbers is not None and not is_rounded(cells, numbers):
            return numbers
        if name not in self.parts:
            del self.marks[name]
            return cells
        self.failed.add(name)
        return []

    def pop(self, name: str) -> pa.ChunkedArray:
        parts = self.parts.pop(name)
        if any(isinstance(part, list) for part in parts):
            return as_arrow(
                [*chain(*(part if isinstance(part, list) else part.to_pylist() for part in parts))]
            )
        kind = pa.float64() if len({part.type for part in parts}) > 1 else parts[0].type
        return pa.chunked_array([each for part in parts for each in part.cast(kind, safe=False).chunks], kind)

    def index(self, name: str) -> pd.Index:
        first, last = int(self.lines[0][0]), int(self.lines[-1][-1])
        if last - first + 1 == sum(map(len, self.lines)):
            return pd.RangeIndex(first, last + 1, name=name)
        parts = [np.arange(each.start, each.stop) if isinstance(each, range) else each for each in self.lines]
        return pd.Index(np.concatenate(parts), name=name, copy=False)


def _typed(gathered: _Gathered, table: RawTable, options: ReadOptions) -> Sheet:
    index, notes = gathered.index(table.place), list(table.notes)
    cells = {name: gathered.pop(name) for name in list(gathered.parts)}
    formats = {name: Text() if name in gathered.verbatim else propose(each) for name, each in cells.items()}
    for name, mark in gathered.marks.items():
        if pa.types.is_floating(cells[name].type):
            formats[name] = Numbers(decimal=mark)
    usual, columns = habits(formats.values(), options), {}
    for name in formats:
        own = cells.pop(name)
        try:
            column, values, strays = confirm(name, own, formats[name].settled(usual))
        except CellError as error:
            raise refusal(error, name, own, index.name, index) from None
        if strays:
            first = quote(name, own[strays[0]], locate(index.name, index[strays[0]]))
            words = listed([repr(word[:40]) for word in column.gap_words], most=3)
            notes.append(f"{first}, where a {column.kind} belongs. These are taken as missing: {words}.")
        formats[name] = column = replace(column, as_written=_stays_as_written(own, column))
        columns[name] = text_column(own) if name in gathered.verbatim else frame_column(own, column, values)
        if len(own) > 100_000:
            del own, values
            pa.default_memory_pool().release_unused()
    frame = pd.DataFrame(columns, index=index, copy=False)
    unused = [name for name in columns if name.startswith("Unnamed: ") and frame.loc[:, name].isna().all()]
    frame = frame.drop(columns=unused) if 0 < len(unused) < len(columns) else frame

    names, written = unique_names(table.header), TableFormat(formats, table.separator, table.encoding)
    given = None if table.frame is None else table.frame.set_axis(names, axis="columns")
    unread = [name for name in names if name not in formats]
    return Sheet(frame, written, notes + _notes(table, formats), given, unread)


def _stays_as_written(cells: pa.ChunkedArray, column: ColumnFormat) -> bool:
    """Studies hold fingerprints of the frame, so this must go on giving text for the same columns."""
    if cells.type != TEXT:
        return isinstance(column, Dates) and not pa.types.is_timestamp(cells.type)
    if isinstance(column, Dates) and any(map(_RUN_TOGETHER.match, sample_of(cells[:1000], 5))):
        return True
    return (
        bool(column.gap_words)
        or isinstance(column, Durations)
        or (isinstance(column, Numbers) and column.has_measure)
    )


def _notes(table: RawTable, formats: Mapping[str, ColumnFormat]) -> list[str]:
    notes, columns = [], defaultdict[str, list[str]](list)
    if table.separator not in (None, ","):
        notes.append(f"Cells are separated by {SEPARATORS.get(table.separator, repr(table.separator))}.")
    for name, cell in zip(unique_names(table.header), map(tidy_name, table.header), strict=True):
        if cell and name != cell:
            columns["Repeated column names were numbered"].append(name)
    for name, column in formats.items():
        for remark in column.remarks():
            columns[remark].append(name)
    return notes + [f"{remark}: {listed(names)}." for remark, names in columns.items()]
