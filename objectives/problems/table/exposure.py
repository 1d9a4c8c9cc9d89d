"""The column that a table's counts are in proportion to, such as the years for which each car was insured."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...reading import ColumnFormat, TableFormat, quote_cell, require_numbers


@dataclass(frozen=True)
class Exposure:
    """Models learn each row's count at the `mean` exposure, so that scores keep the scale of the counts."""

    column: str
    mean: float

    def of(self, frame: pd.DataFrame, written: TableFormat) -> np.ndarray:
        """Each row's, over the mean."""
        return read_exposure(frame, self.column, written.columns.get(self.column)) / self.mean


def read_exposure(frame: pd.DataFrame, name: str, written: ColumnFormat | None) -> np.ndarray:
    exposure = require_numbers(frame, name, written)
    _require(frame, name, np.isfinite(exposure) & (exposure >= 0), "Every row needs an exposure of 0 or more")
    return exposure


def exposed_rows(frame: pd.DataFrame, name: str, exposure: np.ndarray, counts: Any) -> np.ndarray:
    """Which rows had any exposure. The others can have no count, and tell nothing."""
    _require(frame, name, (exposure > 0) | (counts == 0), "A count above 0 needs an exposure above 0")
    return exposure > 0


def _require(frame: pd.DataFrame, name: str, is_right: np.ndarray, rule: str) -> None:
    if not is_right.all():
        cell = quote_cell(frame, name, int(is_right.argmin()))
        raise InputError(f"{cell}. {rule}; rows that lack one: {np.sum(~is_right):,}.")
