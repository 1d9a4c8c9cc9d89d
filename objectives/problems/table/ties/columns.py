"""Any column of a table as numbers or as codes, whether or not it is a feature."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from .....algorithms.statistics import patterns
from ....features import TableEncoder
from ....reading import Sheet, Words
from ..units import month_numbers

_HEAD = 2000
SECONDS_A_YEAR = 31_556_952


class Columns:
    """`names` are the columns that may tie rows. A dropped column may too: the rows stay tied without it."""

    def __init__(self, sheet: Sheet, names: Sequence[str], encoder: TableEncoder) -> None:
        self._sheet = sheet
        self._encoder = encoder
        texts = {*encoder.columns_of("text"), *encoder.columns_of("file")}
        self.names = [name for name in names if name not in texts]
        self.features = set(encoder.columns)

    def __len__(self) -> int:
        return len(self._sheet)

    def head(self, rows: int = _HEAD) -> "Columns":
        """The first rows, which rule most columns out at little cost."""
        return self.take(np.arange(min(rows, len(self))))

    def take(self, rows: np.ndarray) -> "Columns":
        if len(rows) == len(self):
            return self
        return Columns(self._sheet.take(rows), self.names, self._encoder)

    def direction(self, name: str, blocks: np.ndarray | None = None) -> int:
        """1 if the column's numbers rise down the rows of each block, -1 if they fall, and else 0."""
        values = self.numbers(name)
        if values is None:
            return 0
        if blocks is None:
            blocks = np.zeros(len(self))
        return patterns.direction(values, blocks)

    def may_be_a_code(self, name: str) -> bool:
        """Whether the column is text or whole numbers."""
        values = self.numbers(name)
        return values is None or not np.any(values[np.isfinite(values)] % 1)

    def is_date(self, name: str) -> bool:
        return self._sheet.plan.columns[name].type == "date"

    def numbers(self, name: str) -> np.ndarray | None:
        """Dates count in years, and months' names from 1. Gaps are NaN. None for any other text."""
        values = self._sheet.values_or_gaps(name)
        if isinstance(values, Words):
            return month_numbers(values)
        if self.is_date(name):
            return 1970 + (values - np.datetime64("1970-01-01")) / np.timedelta64(SECONDS_A_YEAR, "s")
        return np.where(np.isfinite(values), values, np.nan)

    def codes(self, name: str) -> np.ndarray:
        """A code from 0 for each row's value, and -1 for a gap."""
        return pd.factorize(self._sheet.frame_of([name])[name])[0]

    def own_features(self, names: Sequence[str]) -> list[int]:
        """The indices of the features that are made from these columns."""
        return [index for index, feature in enumerate(self._encoder.features) if feature.column in names]
