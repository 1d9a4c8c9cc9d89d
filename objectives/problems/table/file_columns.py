"""Find the columns of a table that name images or clips."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from ...features.file_cells import MEDIA, file_at
from ...pretrained.embedder import embedder_class
from ...reading import ColumnPlan, Role, Sheet, Text
from ...reading.plan import STATED
from ...reading.words import is_gap

_CELLS_TO_LOOK_AT = 100
_MIN_FILES = 30
"""Fewer files that repeat, such as icons, are a category."""
_MAX_SUBFOLDERS = 50


def with_file_columns(sheet: Sheet, plan: ColumnPlan, *, may_encode: bool) -> ColumnPlan:
    """The plan with each column of paths made a feature of images or sound.

    Paths whose files cannot be used are left out, since their folders are often named for the labels.
    """
    for name, column in plan.columns.items():
        if column.reason == STATED or not isinstance(column.format, Text):
            continue
        words = sheet.values(name)
        first = [cell for cell in words.array[:_CELLS_TO_LOOK_AT].to_pylist() if cell and not is_gap(cell)]
        if not first or len(words.distinct) < min(_MIN_FILES, len(words)):
            continue
        for kind, medium in MEDIA.items():
            cells = [cell for cell in first if cell.lower().endswith(medium.suffixes) and "://" not in cell]
            if 2 * len(cells) <= len(first):
                continue
            reason = f"paths of {medium.word}"
            if may_encode:
                obstacle = _obstacle(kind, cells, sheet.table.folders)
                if not obstacle:
                    plan = plan.changed(
                        [name], type=kind, role=Role.FEATURE, reason=reason, may_be_identifier=False
                    )
                    continue
                sheet.table.notes.append(f"{name} seems to name {medium.word}, {obstacle}")
            if column.role == Role.FEATURE:
                plan = plan.changed([name], role=Role.IGNORED, reason=reason)
    return plan


def _obstacle(kind: str, cells: Sequence[str], folders: Sequence[Path]) -> str | None:
    """Why the files cannot be used, as the end of a sentence; None if they can."""
    if not any(file_at(cell, folders) for cell in cells):
        subfolders = sorted(islice(folders[0].glob("*/"), _MAX_SUBFOLDERS))
        candidates = [subfolder for subfolder in subfolders if file_at(cells[0], [subfolder])]
        folder = candidates[0] if len(candidates) == 1 else "DIR"
        advice = f"To learn from them, start a new study with --files {folder}"
        return f"which are not in {folders[0].absolute()}. {advice}"
    if not embedder_class(kind).is_installed():
        command = f'pip install ".[{embedder_class(kind).extra}]"'
        return f"which only an encoder can read. Before a new study, run: {command}"
    return None
