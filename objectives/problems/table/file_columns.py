"""Find the columns of a table that name images or clips."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from ...features.file_cells import MEDIA, file_at
from ...pretrained.embedder import embedder_class
from ...reading import ColumnPlan, Role, Sheet, Text
from ...reading.plan import STATED
from ...reading.words import is_gap

_CELLS_TO_LOOK_AT = 50
_MIN_FILES = 30
"""Fewer files that repeat, such as icons, are a category."""
_MAX_SUBFOLDERS = 50


def with_file_columns(sheet: Sheet, plan: ColumnPlan) -> ColumnPlan:
    """Where the cells look like such paths and cannot be used, the table's notes say why."""
    for name, column in plan.columns.items():
        if column.reason == STATED or not isinstance(column.format, Text):
            continue
        words = sheet.values(name)
        first = [
            cell for cell in words.array[: 2 * _CELLS_TO_LOOK_AT].to_pylist() if cell and not is_gap(cell)
        ]
        if not first or len(words.distinct) < min(_MIN_FILES, len(words)):
            continue
        for kind, medium in MEDIA.items():
            cells = [cell for cell in first if cell.lower().endswith(medium.suffixes) and "://" not in cell]
            if 2 * len(cells) <= len(first):
                continue
            if obstacle := _obstacle(kind, cells, sheet.table.folders):
                sheet.table.notes.append(f"{name} seems to name {medium.word}, {obstacle}")
            else:
                reason = f"paths of {medium.word}"
                plan = plan.changed(
                    [name], type=kind, role=Role.FEATURE, reason=reason, may_be_identifier=False
                )
    return plan


def _obstacle(kind: str, cells: Sequence[str], folders: Sequence[Path]) -> str | None:
    if not any(file_at(cell, folders) for cell in cells):
        beside = sorted(islice(folders[0].glob("*/"), _MAX_SUBFOLDERS))
        found = [each for each in beside if file_at(cells[0], [each])]
        folder = found[0] if len(found) == 1 else "DIR"
        return f"which are not in {folders[0].absolute()}. To learn from them, give --files {folder}"
    if not embedder_class(kind).is_installed():
        return (
            f'which only an encoder can read. To add it, run: pip install ".[{embedder_class(kind).extra}]"'
        )
    return None
