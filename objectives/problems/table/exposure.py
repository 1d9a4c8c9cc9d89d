"""The column that a table's counts are in proportion to, such as the years for which each car was insured."""

from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...reading import Sheet, quote_cell


@dataclass(frozen=True)
class Exposure:
    """Models learn each row's count at the `mean` exposure, so that scores keep the scale of the counts."""

    column: str
    mean: float

    def of(self, sheet: Sheet) -> np.ndarray:
        """Each row's exposure, divided by the mean."""
        return read_exposure(sheet, self.column) / self.mean


def read_exposure(sheet: Sheet, name: str) -> np.ndarray:
    exposure = sheet.numbers(name)
    require(sheet, name, np.isfinite(exposure) & (exposure >= 0), "Every row needs an exposure of 0 or more")
    return exposure


def require(sheet: Sheet, name: str, is_right: np.ndarray, rule: str) -> None:
    """Refuse the first cell of the column `name` that breaks `rule`."""
    if not is_right.all():
        cell = quote_cell(sheet.frame_of([name]), name, int(is_right.argmin()))
        raise InputError(f"{cell}. {rule}; rows that lack one: {np.sum(~is_right):,}.")
