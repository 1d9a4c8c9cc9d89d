"""Some rows of a table, or all: their cells as they came, and their values, which are parsed once."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from .cells import CellError, Cells, Text, refusing_surrogates
from .columns import frame_column, require_numbers, text_column
from .plan import ColumnPlan, Role
from .raw import RawTable, refusal


@dataclass
class Sheet:
    table: RawTable
    plan: ColumnPlan
    lines: range | np.ndarray
    """Each row's number in its source, counted from 1."""
    cells: Callable[[str], Cells]
    parsed: dict[str, Any] = field(default_factory=dict)
    verbatim: frozenset[str] = frozenset()
    """The columns that keep their spelling in a frame, where only a blank is a gap."""
    spare: Sequence[str] = ()
    """Columns outside the plan, of which there are only the cells."""

    def __len__(self) -> int:
        return len(self.lines)

    def values(self, name: str) -> Any:
        """Numbers, dates or `Words`. A cell that contradicts the format is refused, with its line."""
        values = self.parsed.get(name)
        if values is None:
            cells = self.cells(name)
            try:
                values = self.plan.readers[name](cells)
            except CellError as error:
                if self.plan.columns[name].role != Role.OPTIONAL:
                    raise refusal(error, name, cells, self.table.place, self.lines) from None
                values = self._with_gaps(name, cells)  # It may only name the rows, so any key will do.
            self.parsed[name] = values
        return values

    def values_or_gaps(self, name: str) -> Any:
        try:
            return self.values(name)
        except InputError:
            return self._with_gaps(name, self.cells(name))

    def _with_gaps(self, name: str, cells: Cells) -> Any:
        """The column's values, with a gap for each cell that contradicts the format."""
        return self.plan.columns[name].format.read(cells, errors=[])

    def numbers(self, name: str) -> np.ndarray:
        """A target or a weight as float64. A word is an error unless it is the table's own mark for a gap."""
        if name not in self.plan.columns:
            return require_numbers(self.frame_of([name]), name)
        written = self.plan.columns[name].format
        marks = self.marks_of_gaps(name)
        if isinstance(written, Text) or marks != written.gap_words:
            return require_numbers(self.frame_of([name]), name, replace(written, gap_words=marks))
        return self.values(name).astype(np.float64)

    def marks_of_gaps(self, name: str) -> list[str]:
        """The column's stray words that have no letter, such as ***, or that other columns have too."""
        counts = Counter(word for column in self.plan.columns.values() for word in column.format.gap_words)
        words = self.plan.columns[name].format.gap_words
        return [word for word in words if counts[word] > 1 or not any(map(str.isalnum, word))]

    @cached_property
    def frame(self) -> pd.DataFrame:
        return self.frame_of(self.plan.columns)

    @refusing_surrogates()
    def frame_of(self, names: Iterable[str]) -> pd.DataFrame:
        """Numbers, dates and text. The index holds each row's line, for messages."""
        columns = {name: self._column(name) for name in names}
        return pd.DataFrame(columns, index=pd.Index(self.lines, name=self.table.place), copy=False)

    def _column(self, name: str) -> Any:
        if name in self.verbatim or name not in self.plan.columns:
            return text_column(self.cells(name))
        written = self.plan.columns[name].format
        values = None if isinstance(written, Text) else self.values(name)
        return frame_column(lambda: self.cells(name), written, values)

    def take(self, rows: np.ndarray) -> "Sheet":
        """The rows at these positions."""

        def cells(name: str) -> Cells:
            whole = self.cells(name)
            if isinstance(whole, list):
                return [whole[row] for row in rows]
            return whole.take(rows)

        lines = pd.Index(self.lines)[rows].to_numpy()
        parsed = {name: values[rows] for name, values in self.parsed.items()}
        return replace(self, lines=lines, cells=cells, parsed=parsed)

    def where(self, is_kept: np.ndarray) -> "Sheet":
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))
