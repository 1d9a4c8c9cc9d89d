"""Cells that name images or clips."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..media_files.clips import CLIPS
from ..media_files.images import IMAGES
from ..reading import Sheet, Words
from ..reading.raw import locate, quote
from ..reading.words import is_gap

MEDIA = {"image": IMAGES, "sound": CLIPS}
"""By the type of a column of their paths."""


def file_at(cell: str, folders: Sequence[Path]) -> Path | None:
    """The file that a cell names, in the first of `folders` that has it. The path may be in Windows' form."""
    for folder in folders:
        for spelling in dict.fromkeys([cell, cell.replace("\\", "/")]):
            path = folder / os.path.expanduser(spelling)  # noqa: PTH111 - Path's would raise for ~nobody.
            if os.path.isfile(path):  # noqa: PTH113 - Path's would raise for a name that is too long.
                return path.absolute()
    return None


def contents_of(sheet: Sheet, column: str) -> tuple[list[str | Path | None], np.ndarray]:
    """The different texts or files in a column, with None for a gap; and which of them each row has."""
    words: Words = sheet.values(column)
    used, codes = np.unique(words.by_row(np.arange(len(words.cells))), return_inverse=True)
    cells = [None if is_gap(words.cells[code]) else words.cells[code] for code in used]
    if sheet.plan.columns[column].type not in MEDIA:
        return list(cells), codes
    folders = sheet.table.folders
    files = [file_at(cell, folders) if cell else None for cell in cells]
    missing = [code for code, cell in enumerate(cells) if cell and not files[code]]
    if missing:
        row = int(np.isin(codes, missing).argmax())
        cell = quote(column, cells[codes[row]], locate(sheet.table.place, sheet.lines[row]))
        raise InputError(
            f"{cell}, and there is no such file in {folders[0].absolute()}. "
            f"Files that are missing: {len(missing):,}. Name their folder with --files, or empty those cells."
        )
    return list(files), codes
