"""What the reader of each format hands over, and how large it may be."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .cells import CellError, Cells

MAX_BYTES = 4 * 2**30
MAX_LINE_BYTES = 16 * 2**20
MAX_UNSTREAMED_BYTES = 2**30
MAX_ROWS = 50_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 250_000_000
MAX_WORKBOOK_CELLS = 20_000_000
_QUOTED_CHARACTERS = 60


@dataclass(frozen=True)
class Block:
    """Some rows of a table, before their cells are given a meaning."""

    column: Callable[[int], Cells]
    """The cells under the header's nth name."""
    lines: range | np.ndarray
    """Each row's number in its file, counted from 1."""

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> "Block":
        return Block(lambda index: self.column(index)[rows], self.lines[rows])


@dataclass
class RawTable:
    """A reader fills in what it learns as its blocks are taken."""

    name: str
    is_streamed: bool
    """The blocks are used one at a time, so the table may have any number of rows."""
    header: Sequence[Any] = ()
    blocks: Iterator[Block] = field(default_factory=lambda: iter(()))
    is_file: bool = False
    unit: str = "row"
    separator: str | None = None
    encoding: str | None = None
    notes: list[str] = field(default_factory=list)
    has_layout: bool = False
    """The table is laid out for people, so that not every row need be data."""
    captions: Sequence[str] | None = ()
    """The cells of any further header rows, such as units. For new rows, those of the tuning file."""
    unflattened: Container[str] = ()
    """The columns that a stored plan takes whole, even if they hold records."""
    file_ends: list[int] = field(default_factory=list)
    """In a folder, how many rows there are up to the end of each file."""
    frame: pd.DataFrame | None = None
    """The source, if it is a pandas frame, with a column under each name of the header."""
    folders: Sequence[Path] = ()
    """Where the paths in its cells may start from, the likeliest first."""
    progress: Callable[[], float] = lambda: 1.0
    """The share of the file that has been read."""

    @property
    def place(self) -> str:
        """Such as "line of churn.csv". It names the index of a frame, which holds the numbers."""
        return f"{self.unit} of {self.name}"

    def check_size(self, *, rows: int = 0, columns: int = 0, size: int = 0) -> None:
        self.check_limit(columns, MAX_COLUMNS, "columns")
        if not self.is_streamed:
            self.check_limit(size, MAX_BYTES, "bytes when unpacked")
            self.check_limit(rows, MAX_ROWS, "rows")
            self.check_limit(rows * columns, MAX_CELLS, "cells")

    def check_limit(self, count: int, limit: int, what: str) -> None:
        if count > limit:
            raise InputError(f"{self.name} is past the limit of {limit:,} {what}. Use fewer rows or columns.")


def locate(place: Any, number: object) -> str:
    """Such as "line 14 of churn.csv"."""
    unit, _, name = (place or "row").partition(" ")
    return f"{unit} {number} {name}".rstrip()


def quote(column: str, cell: object, place: str) -> str:
    """The start of a message about one cell."""
    return f"Column {column!r} holds {str(cell)[:_QUOTED_CHARACTERS]!r} on {place}"


def refusal(error: CellError, name: str, cells: Cells, place: Any, lines: Any) -> InputError:
    """The error that a user sees for a cell that does not fit, with its column and its line."""
    quoted = quote(name, cells[error.row], locate(place, lines[error.row]))
    return InputError(f"{quoted}, {error}")
