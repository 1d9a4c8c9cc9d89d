"""A whole table read into memory, with its plan inferred on the way."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError
from ..formatting import listed
from ..read_options import ReadOptions
from . import inference
from .cells import TEXT, CellError, Cells, ColumnFormat, Text, is_blank, joined, refusing_surrogates
from .names import find_columns, require_columns, tidy_name, unique_names
from .numbers import Numbers, plain_numbers
from .opening import Source, open_table
from .plan import TYPES_AS_WRITTEN, Column, ColumnPlan, Role
from .raw import Block, RawTable, locate, quote, refusal
from .sheet import Sheet
from .totals import rows_of_totals

T = TypeVar("T")
_FIRST_SPREADSHEET_DAY = 36_526
_LAST_SPREADSHEET_DAY = 49_674
"""A spreadsheet's numbers for the days of the years 2000 to 2035."""
_FIRST_CELLS = 1000
"""How many cells at the top of a column a quick guess looks at."""
_QUICK_SAMPLE_SIZE = 50


def read_table(
    source: Source,
    options: ReadOptions | None = None,
    *,
    text: Collection[str] = (),
    only: Collection[str] | None = None,
) -> pd.DataFrame:
    """Read a table as bakeoff sees it.

    Args:
        source: A file, a folder or pattern of files, a database's URL, or a pandas, Polars or Arrow table.
            It is never changed.
        options: What settles a file that can be read in two ways, and the query for a database.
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
    sheet = read_sheet(source, options, types=as_labels(text), only=only, with_roles=False)
    frame = sheet.frame.reset_index(drop=True)
    frame.attrs["notes"] = sheet.table.notes
    return frame


def read_header(source: Source, options: ReadOptions | None = None) -> list[str]:
    """The names of the columns."""
    with open_table(source, options or ReadOptions(), usual=ColumnPlan()) as table:
        return unique_names(table.header)


def as_labels(names: Collection[str]) -> dict[str, str]:
    """The `types` that keep these columns as they are spelt."""
    return dict.fromkeys(names, "category")


@refusing_surrogates()
def read_sheet(
    source: Source,
    options: ReadOptions | None = None,
    *,
    types: Mapping[str, str] | None = None,
    only: Collection[object] | None = None,
    stored: ColumnPlan | None = None,
    with_roles: bool = True,
    may_be_needed: Callable[[str, Cells], bool] | None = None,
    repetitive: Collection[str] = (),
) -> Sheet:
    """Read a whole table and plan its columns.

    `types` overrule the guesses, and a `stored` plan replaces them. `only` leaves other columns unread.

    `may_be_needed` is shown the name and the first cells of each other column. The cells of those that it
    accepts are kept as the sheet's `spare` columns, outside the plan, so that nothing in them is an error.
    The `repetitive` columns are labels with few values, and are kept as codes, which saves time and memory.
    """
    options = options or ReadOptions()
    stored = stored or ColumnPlan()
    not_plain: set[str] = set()
    try:
        while True:
            with open_table(source, options, usual=stored) as table:
                columns, lines = _gather(
                    table, types or {}, only, may_be_needed, repetitive, stored, not_plain
                )
            failed = [name for name, column in columns.items() if column.has_failed]
            if not failed:
                break
            not_plain.update(failed)  # Read again, and keep these columns as text.
            columns.clear()
        options = replace(options, separator=table.separator)
        sheet, notes = _planned(table, columns, lines, options, with_roles)
        if totals := rows_of_totals(sheet, sheet.plan.columns):
            places = listed([locate(table.place, lines[row]) for row in totals], limit=3)
            table.notes.append(f"The totals on {places} were skipped.")
            kept = sheet.take(np.delete(np.arange(len(lines)), totals))
            columns = {name: column.with_cells(kept.cells(name)) for name, column in columns.items()}
            sheet, notes = _planned(table, columns, kept.lines, options, with_roles)
    except MemoryError as error:
        raise InputError("The table does not fit in memory. Use fewer rows or columns.") from error
    table.notes += notes + _notes(sheet)
    for name, column in sheet.plan.columns.items():
        needs_cells = _needs_cells(column.format) or name in sheet.verbatim
        if name in sheet.parsed and not needs_cells:
            del columns[name]  # Its values say it all.
    return sheet


@dataclass
class _Gathered:
    """A column's cells. Text that is plain numbers is parsed as it comes, which saves most of the memory."""

    stated: str | None
    stored: Column | None
    is_plain: bool
    parts: list[Cells]
    plain: ColumnFormat | None = None
    """The format that the first cells show. Without a decimal mark, only whole numbers are plain."""
    has_failed: bool = False
    """A late cell was no plain number, so the spelling of the earlier ones is needed after all."""
    is_spare: bool = False
    is_repetitive: bool = False
    _bytes: bytearray = field(default_factory=bytearray)  # It grows in place, unlike an array.
    _type: type = np.int64

    def add(self, cells: Cells) -> None:
        numbers = self._plain_numbers(cells) if self.is_plain else None
        if numbers is None or inference.is_rounded(cells, numbers):
            self.is_plain = False
            self.has_failed = bool(self._bytes)
            if self.is_repetitive and getattr(cells, "type", None) == TEXT:
                cells = cells.dictionary_encode()
            self.parts.append(cells)
            return
        if numbers.dtype.kind == "f" and self._type is np.int64:
            self._bytes = bytearray(self.numbers.astype(np.float64).data)
            self._type = np.float64
        self._bytes += numbers.astype(self._type, copy=False).data

    def _plain_numbers(self, cells: Cells) -> np.ndarray | None:
        if getattr(cells, "type", None) != TEXT:
            return None
        if self.plain is None:
            self.plain = inference.propose(cells[:_FIRST_CELLS], self.stated, size=_QUICK_SAMPLE_SIZE)
        if not isinstance(self.plain, Numbers) or self.plain.unit:
            return None
        if self.is_spare and self.plain.decimal:  # An identifier may have more digits than a float.
            return None
        return plain_numbers(cells, self.plain.decimal)

    @property
    def numbers(self) -> np.ndarray:
        return np.frombuffer(self._bytes, self._type)

    def cells(self) -> Cells:
        self.parts = [joined(self.parts or [pa.chunked_array([self.numbers])])]
        return self.parts[0]

    def with_cells(self, cells: Cells) -> "_Gathered":
        if self.is_plain:
            return replace(self, parts=[], _bytes=bytearray(cells.to_numpy().data))
        return replace(self, parts=[cells])

    def proposed(self) -> ColumnFormat:
        if self.stored:
            return self.stored.format
        if self.is_plain and self.plain is not None:
            return self.plain
        return inference.propose(self.cells(), self.stated)


def _gather(
    table: RawTable,
    types: Mapping[str, str],
    only: Collection[object] | None,
    may_be_needed: Callable[[str, Cells], bool] | None,
    repetitive: Collection[str],
    stored: ColumnPlan,
    not_plain: Collection[str],
) -> tuple[dict[str, _Gathered], range | np.ndarray]:
    """The columns by name, and the number of each row's line."""
    columns: dict[str, _Gathered] = {}
    shown: set[str] = set()
    lines = []
    rows = 0
    size = 0
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        for block in table.blocks:
            names = unique_names(table.header)  # JSON lines can bring new ones at any time.
            table.check_size(rows=rows + len(block), columns=len(names), size=size)
            wanted = set(names if only is None else require_columns(names, only))
            cells = {
                name: block.column(index)
                for index, name in enumerate(names)
                if name in wanted or name in columns
            }
            if may_be_needed:
                cells |= _spare_cells(block, names, shown.union(cells), may_be_needed)
                shown.update(names)
            new_names = [name for name in cells if name not in columns]
            if new_names:
                stated = _by_spelt_name(names, types)
                known = _by_spelt_name(names, stored.columns)
                for name in new_names:
                    column = known.get(name)
                    is_text = column is not None and _needs_cells(column.format)
                    earlier_gaps = [[None] * rows] if rows else []
                    columns[name] = _Gathered(
                        stated=stated.get(name),
                        stored=column,
                        is_plain=not (is_text or rows or name in not_plain),
                        parts=earlier_gaps,
                        is_spare=name not in wanted,
                        is_repetitive=name in repetitive,
                    )
            list(threads.map(_Gathered.add, [columns[name] for name in cells], cells.values()))
            if not table.separator:
                size += sum(getattr(part, "nbytes", 0) for part in cells.values())
            rows += len(block)
            lines.append(block.lines)
    first_line = lines[0][0]
    last_line = lines[-1][-1]
    if last_line - first_line + 1 == rows:
        return columns, range(first_line, last_line + 1)
    return columns, np.concatenate(lines)


def _spare_cells(
    block: Block, names: list[str], decided: Collection[str], may_be_needed: Callable[[str, Cells], bool]
) -> dict[str, Cells]:
    """The cells of each column that is not yet `decided` and that `may_be_needed` accepts."""
    spare = {}
    for index, name in enumerate(names):
        if name not in decided:
            cells = block.column(index)
            if may_be_needed(name, cells):
                spare[name] = cells
    return spare


def _needs_cells(written: ColumnFormat) -> bool:
    """Whether a frame holds a column of this format as text rather than as its values."""
    return isinstance(written, Text) or written.as_written


def _by_spelt_name(names: list[str], given: Mapping[str, T]) -> dict[str, T]:
    """The entries of `given` that name a column, under the table's spelling of that name."""
    tidy = {tidy_name(name): value for name, value in given.items()}
    return {spelt: tidy[name] for name, spelt in find_columns(names, tidy).items()}


def _planned(
    table: RawTable,
    gathered: dict[str, _Gathered],
    lines: range | np.ndarray,
    options: ReadOptions,
    with_roles: bool,
) -> tuple[Sheet, list[str]]:
    """The rows under their plan, and a note on each column that has words among its values."""
    spare = [name for name, column in gathered.items() if column.is_spare]
    planned = {name: column for name, column in gathered.items() if not column.is_spare}
    proposals = {name: column.proposed() for name, column in planned.items()}
    usual = inference.habits(proposals.values(), options)
    columns: dict[str, Column] = {}
    plan = ColumnPlan(columns, table.separator, table.encoding, table.captions)
    verbatim = frozenset(name for name, column in gathered.items() if column.stated in TYPES_AS_WRITTEN)
    sheet = Sheet(table, plan, lines, lambda name: gathered[name].cells(), verbatim=verbatim, spare=spare)
    is_settled = any(column.stored for column in gathered.values())
    notes = []
    for name, source in planned.items():
        cells = source.cells()
        if name.startswith("Unnamed: ") and len(planned) > 1 and is_blank(cells):
            continue  # A separator at the end of each line.
        if source.stored:
            columns[name] = source.stored
            if source.is_plain and isinstance(source.stored.format, Numbers):
                sheet.parsed[name] = source.numbers
            continue

        try:
            written, values, stray = inference.parse(cells, proposals[name].settled(usual), source.stated)
        except CellError as error:
            raise refusal(error, name, cells, table.place, lines) from None
        if stray is not None and source.stated != "ignore":
            first = quote(name, cells[stray], locate(table.place, lines[stray]))
            words = listed([repr(word[:40]) for word in written.gap_words], limit=3)
            notes.append(f"{first}, where a {written.kind} belongs. These are taken as missing: {words}.")
        if values is None and with_roles and not source.stated:
            values = written.read(cells)
        if source.is_plain and isinstance(written, Numbers):
            values = source.numbers  # A frame can hold these without a copy, unlike Arrow's.
        if values is not None:
            sheet.parsed[name] = values

        values_for_role = values if with_roles else None
        column = inference.infer_column(written, values_for_role, source.stated)
        if is_settled:
            column = replace(column, role=Role.IGNORED, reason="unused when the study began")
        elif not source.stated and inference.is_saved_index(name, column, values):
            column = replace(column, role=Role.IGNORED, reason="a saved index")
        columns[name] = column
    return sheet, notes


def _notes(sheet: Sheet) -> list[str]:
    """A note for each remark on how columns were read, with the columns that it concerns."""
    names = defaultdict[str, list[str]](list)
    for name, cell in zip(unique_names(sheet.table.header), map(tidy_name, sheet.table.header), strict=True):
        if cell and name != cell:
            names["Repeated column names were numbered"].append(name)
    for name, column in sheet.plan.columns.items():
        for remark in column.format.remarks():
            names[remark].append(name)
        if getattr(column.format, "whole", False) and name in sheet.parsed:
            first = sheet.parsed[name][:_FIRST_CELLS]
            if _FIRST_SPREADSHEET_DAY <= first.min() < first.max() <= _LAST_SPREADSHEET_DAY:
                names["Read as numbers; for a spreadsheet's dates, give --types NAME=date"].append(name)
    return [f"{remark}: {listed(columns)}." for remark, columns in names.items()]
