"""A sheet of an Excel or OpenDocument workbook."""

from typing import IO, Any

import numpy as np

from ..errors import InputError, require_known
from .cells import spell
from .layout import HEAD_ROWS, data_blocks, find_header
from .limits import MAX_WORKBOOK_CELLS, check_limit
from .raw import Block, RawTable


def read_workbook(file: IO[bytes], sheet: str | int | None, table: RawTable) -> None:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(file)
        chosen = _choose_sheet(book, sheet, table.name)
    except CalamineError as error:
        raise InputError(
            f"{table.name} cannot be opened as a workbook ({error}). "
            "Save the table again as .xlsx or CSV, without a password."
        ) from error
    check_limit(table.name, chosen.height * chosen.width, MAX_WORKBOOK_CELLS, "cells in a sheet")
    if len(book.sheet_names) > 1:
        table.notes.append(f"Read the sheet {chosen.name!r}.")
    numbered = enumerate(chosen.to_python(), chosen.start[0] + 1 if chosen.start else 1)
    filled = {line: row for line, row in numbered if any(str(cell).strip() for cell in row)}
    rows, lines = list(filled.values()), np.array(list(filled))
    skipped = find_header([[spell(cell) or "" for cell in row] for row in rows[:HEAD_ROWS]], lines, table)
    block = Block(lambda at: [None if row[at] == "" else row[at] for row in rows[skipped:]], lines[skipped:])
    table.blocks = data_blocks(iter([block]), table)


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
