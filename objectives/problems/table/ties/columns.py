"""Any column of a table as numbers or as codes, whether or not it is a feature."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from .....algorithms.statistics import patterns
from ....errors import InputError
from ....features import Schema
from ....reading import ColumnFormat, Dates, TableFormat, Text, format_of, read_values
from ..units import month_numbers

_HEAD = 2000


class Columns:
    """`names` are those that may tie rows. A dropped one may too: the rows stay tied without it."""

    def __init__(
        self, frame: pd.DataFrame, names: Sequence[str], written: TableFormat, schema: Schema
    ) -> None:
        self._frame, self._written, self._schema = frame, written, schema
        texts = set(schema.columns_of("text"))
        self.names = [name for name in names if name not in texts]
        self.features = set(schema.columns)
        self._formats: dict[str, ColumnFormat] = {}

    def __len__(self) -> int:
        return len(self._frame)

    def head(self, rows: int = _HEAD) -> "Columns":
        """The first rows, which rule most columns out at little cost."""
        return Columns(self._frame.head(rows), self.names, self._written, self._schema)

    def take(self, rows: np.ndarray) -> "Columns":
        if len(rows) == len(self):
            return self
        return Columns(self._frame.iloc[rows], self.names, self._written, self._schema)

    def direction(self, name: str, blocks: np.ndarray | None = None) -> int:
        """1 if its numbers rise down the rows of each block, -1 if they fall, and else 0."""
        values = self.numbers(name)
        return (
            0
            if values is None
            else patterns.direction(values, np.zeros(len(self)) if blocks is None else blocks)
        )

    def may_be_a_code(self, name: str) -> bool:
        """Whether it is text or whole numbers."""
        values = self.numbers(name)
        return values is None or not np.any(values[np.isfinite(values)] % 1)

    def is_date(self, name: str) -> bool:
        return isinstance(self._format(name), Dates)

    def numbers(self, name: str) -> np.ndarray | None:
        """Dates count in years, and months' names from 1. Gaps are NaN. None for any other text."""
        if isinstance(written := self._format(name), Text):
            return month_numbers(self._frame[name])
        with suppress(InputError):  # A dropped column may hold anything further down.
            values = read_values(self._frame, name, written)
            if self.is_date(name):
                return 1970 + (values - np.datetime64("1970-01-01")) / np.timedelta64(31_556_952, "s")
            return np.where(np.isfinite(values), values, np.nan)
        return None

    def codes(self, name: str) -> np.ndarray:
        """From 0, and -1 for a gap."""
        return pd.factorize(self._frame[name])[0]

    def own_features(self, name: str) -> list[int]:
        return [at for at, feature in enumerate(self._schema.features) if feature.column == name]

    def _format(self, name: str) -> ColumnFormat:
        if name not in self._formats:
            written = self._written.columns[name]
            is_unread = isinstance(written, Text) and name not in self.features
            self._formats[name] = written
            with suppress(InputError):
                self._formats[name] = format_of(self._frame[name].head(_HEAD)) if is_unread else written
        return self._formats[name]
