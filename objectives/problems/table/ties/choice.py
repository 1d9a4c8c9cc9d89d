"""The split that a table's data calls for. A study stores it, and never chooses again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ....formatting import listed
from ....supervised.data.rows import Features
from ....supervised.data.split_check import MIN_ROWS, clearest_gap, in_words
from ....supervised.data.target import Target
from .columns import Columns
from .groups import groups
from .order import by_columns, by_file_order, orders

_MAX_CLASSES = 8
_TAME_QUANTILES = [0.01, 0.99]
"""A target of numbers is clipped to these."""


@dataclass(frozen=True)
class SplitChoice:
    """A split by time or by group. The first fields are those of a `Tie`."""

    by: Literal["time", "group"]
    columns: Sequence[str]
    within: Sequence[str]
    reason: str
    """The figures that the choice rests on."""

    @property
    def note(self) -> str:
        if self.by == "group":
            what = f"Whole groups of {self.columns[0]} are sealed"
        elif self.columns:
            what = f"The latest rows by {listed(self.columns)} are sealed"
        elif self.within:
            what = f"The last rows of each {listed(self.within)} are sealed"
        else:
            what = "The last rows of the table are sealed"
        return f"{what}: {self.reason}. For a random split, give --shuffle."

    @property
    def doubt(self) -> str:
        """The warning for a table that cannot be split this way."""
        what = "later rows" if self.by == "time" else f"a new {self.columns[0]}"
        return (
            f"The rows cannot be split to score {what}, so the score is for random ones only: {self.reason}."
        )

    def times(self, columns: Columns) -> np.ndarray:
        if self.columns:
            return by_columns(columns, self.columns).keys
        return by_file_order(columns, self.within).keys


def choose_split(
    columns: Columns, features: Features, target: Target, units: np.ndarray
) -> SplitChoice | None:
    """The split to make, or None where random rows are as hard as any. `units` joins the copies of a row."""
    rows = np.sort(np.unique(units, return_index=True)[1])
    if len(rows) < MIN_ROWS:
        return None
    outcomes = _as_columns(target)
    ties = [*groups(columns, outcomes), *orders(columns, target, outcomes)]
    gap = clearest_gap(ties, features, target, rows)
    if not gap:
        return None
    tie = gap.tie
    held_out = "later rows" if tie.by == "time" else "new groups"
    reason = in_words(gap, target, held_out)
    return SplitChoice(tie.by, list(tie.columns), list(tie.within), reason)


def _as_columns(target: Target) -> np.ndarray:
    """Indicators of the commonest classes; or a number, without its wildest values."""
    if target.classes:
        commonest = np.argsort(-np.bincount(target.y), kind="stable")[:_MAX_CLASSES]
        return (target.y[:, None] == commonest).astype(np.float32)
    low, high = np.quantile(target.y, _TAME_QUANTILES)
    return np.clip(target.y, low, high)[:, None]
