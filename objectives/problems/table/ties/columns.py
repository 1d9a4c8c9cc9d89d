"""Any column of a table as numbers or as codes, whether or not it is a feature."""

import calendar
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from ....errors import InputError
from ....features import Schema
from ....reading import ColumnFormat, Dates, TableFormat, Text, format_of, read_values

_HEAD = 2000
_MONTHS = {name.lower(): number for number, name in enumerate(calendar.month_abbr) if name}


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

    def is_date(self, name: str) -> bool:
        return isinstance(self._format(name), Dates)

    def numbers(self, name: str) -> np.ndarray | None:
        """Dates count in years, and months' names from 1. Gaps are NaN. None for any other text."""
        if isinstance(written := self._format(name), Text):
            return self._months(name)
        with suppress(InputError):  # A dropped column may hold anything further down.
            values = read_values(self._frame, name, written)
            if self.is_date(name):
                return 1970 + (values - np.datetime64("1970-01-01")) / np.timedelta64(31_556_952, "s")
            return values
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

    def _months(self, name: str) -> np.ndarray | None:
        column = self._frame[name]
        if not all(str(cell)[:3].lower() in _MONTHS for cell in column.head(20).dropna()):
            return None
        codes, cells = pd.factorize(column)
        months = [_MONTHS.get(str(cell)[:3].lower()) for cell in cells]
        return None if None in months else np.array([*months, np.nan])[codes]
