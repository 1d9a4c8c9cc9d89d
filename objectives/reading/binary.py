"""Parquet files, workbooks and DataFrames: the sources that are not text."""

import zipfile
from collections.abc import Callable
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from ..errors import InputError, require_known
from .cells import spell
from .layout import HEAD_ROWS, find_layout, gather
from .limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, check_limit, check_size
from .raw import RawTable


def from_frame(
    frame: pd.DataFrame, *, is_text: Callable[[str], bool], name: str = "the DataFrame"
) -> RawTable:
    """The index is no column, unless it is asked for by name."""
    check_size(name, rows=len(frame), columns=frame.shape[1])
    asked = [level for level in frame.index.names if is_text(str(level)) and level not in frame.columns]
    frame = (frame.reset_index(asked) if asked else frame).reset_index(drop=True)
    header = [" ".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in frame.columns]
    return RawTable(name, header, [_unwrapped(column) for _, column in frame.items()])


def _unwrapped(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    is_nested = isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind not in "biufU"
    return column.astype(object) if is_nested else column.infer_objects()


def read_parquet(path: Path, *, is_text: Callable[[str], bool]) -> RawTable:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            about = file.metadata
            size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            check_size(path.name, rows=about.num_rows, columns=about.num_columns, size=size)
            table = file.read(
                [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            )
        frame = table.to_pandas(ignore_metadata=True, types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
        raise InputError(f"{path.name} is a damaged Parquet file. Copy or export it again.") from error
    return from_frame(frame, is_text=is_text, name=path.name)


def read_workbook(path: Path, sheet: str | int | None, *, is_text: Callable[[str], bool]) -> RawTable:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            check_limit(path.name, size, MAX_WORKBOOK_BYTES, "bytes in a workbook when unpacked")
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
            chosen = _choose_sheet(book, sheet, path.name)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path.name} cannot be opened as a workbook ({error}). If it is another kind of archive, "
            "unpack it; otherwise save the table again as .xlsx or CSV, without a password."
        ) from error
    check_limit(path.name, chosen.height * chosen.width, MAX_WORKBOOK_CELLS, "cells in a sheet")
    first = chosen.start[0] + 1 if chosen.start else 1
    grid = chosen.to_python()
    rows = enumerate(([spell(cell) or "" for cell in row] for row in grid), first)
    records = ((line, cells) for line, cells in rows if "".join(cells).strip())
    head = list(islice(records, HEAD_ROWS))
    layout = find_layout(head, path.name)
    columns, lines = gather(chain(head[layout.start :], records), layout, path.name)
    data = [grid[line - first] for line in lines.tolist()]
    for at, name in enumerate(layout.header):
        # True numbers are taken as they are: as text, 1.234 could pass for a thousand.
        if not is_text(name) and all(type(row[at]) is float or row[at] == "" for row in data):
            columns[at] = pd.Series([None if row[at] == "" else row[at] for row in data], dtype="float64")
    notes = [f"Read the sheet {chosen.name!r}."] if len(book.sheet_names) > 1 else []
    return RawTable(path.name, layout.header, columns, lines, "row", notes + layout.notes)


def _choose_sheet(book: Any, wanted: str | int | None, name: str) -> Any:
    names = book.sheet_names
    if wanted is not None:
        wanted = str(wanted)
        if wanted not in names and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            wanted = names[int(wanted) - 1]
        require_known("sheet", str(wanted), names)
        return book.get_sheet_by_name(wanted, load_merged_cells=False)
    shown = [each.name for each in book.sheets_metadata if str(each.visible).endswith(".Visible")]
    sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in shown or names]
    # A cover page or a few notes are no rival to a table.
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1]
    if len(tables) > 1:
        choices = ", ".join(repr(sheet.name) for sheet in tables)
        raise InputError(f"{name} has tables on several sheets: {choices}. Choose one with --sheet.")
    return tables[0] if tables else max(sheets, key=lambda sheet: sheet.height)
