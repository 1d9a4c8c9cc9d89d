"""What the reader of each format hands over."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .cells import Cells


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
        return Block(lambda at: self.column(at)[rows], self.lines[rows])


@dataclass
class RawTable:
    """A reader fills in what it learns as its blocks are taken."""

    name: str
    header: Sequence[Any] = ()
    blocks: Iterator[Block] = field(default_factory=lambda: iter(()))
    is_file: bool = False
    unit: str = "row"
    separator: str | None = None
    encoding: str | None = None
    notes: list[str] = field(default_factory=list)
    blank_rows: int = 0
    rows: int = 0
    size: int = 0
    """In bytes when unpacked. Like `rows`, it is 0 unless it is known in advance."""
    frame: pd.DataFrame | None = None
    """The source, if it is a pandas frame, with a column under each name of the header."""
    progress: Callable[[], float] = lambda: 1.0
    """The share of the file that has been read."""

    @property
    def place(self) -> str:
        """Such as "line of churn.csv". It names the index of a frame, which holds the numbers."""
        return f"{self.unit} of {self.name}"


def no_rows(table: RawTable) -> InputError:
    return InputError(
        f"There are no rows of data in {table.name}. It needs column names and rows below them."
    )


def locate(place: Any, number: object) -> str:
    """Such as "line 14 of churn.csv"."""
    unit, _, name = (place or "row").partition(" ")
    return f"{unit} {number} {name}".rstrip()


def quote(column: str, cell: object, place: str) -> str:
    """The start of a message about one cell."""
    return f"Column {column!r} holds {str(cell)[:60]!r} on {place}"


def quote_cell(frame: pd.DataFrame, column: str, position: int) -> str:
    return quote(column, frame[column].iloc[position], locate(frame.index.name, frame.index[position]))
