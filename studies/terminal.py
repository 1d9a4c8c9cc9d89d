"""Printing in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_NUMERIC = re.compile(r"[-+<]?[\d,.]*(e[-+]?\d+)?( ?(%|ms|s))?")
_PIPE_WIDTH = 200


def console(*, stderr: bool = False) -> Console:
    """A console that never wraps a line itself, and is wide where the output is a file or a pipe."""
    screen = Console(
        stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True, force_jupyter=False
    )
    if not screen.is_terminal:
        screen.width = _PIPE_WIDTH
    return screen


def safe(text: Any) -> Text:
    """The text with a question mark for each control character, and with no markup read in it."""
    return Text(_CONTROL.sub("?", str(text)))


def table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Table:
    """A table in which columns that hold only numbers are set flush right, and empty columns are left out."""
    cells = [[_cell_text(cell) for cell in row] for row in rows]
    shown = [index for index in range(len(columns)) if not cells or any(row[index] for row in cells)]
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index in shown:
        is_numeric = all(_NUMERIC.fullmatch(row[index]) for row in cells)
        side = "right" if is_numeric else "left"
        grid.add_column(safe(columns[index]), justify=side, overflow="fold")
    for row in cells:
        grid.add_row(*(safe(row[index]) for index in shown))
    return grid


def _cell_text(cell: Any) -> str:
    return "" if cell is None else str(cell)
