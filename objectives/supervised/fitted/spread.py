"""How far a regression's predictions may be off: what the shipped model needs for its intervals."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import InputError
from ...predictors.base import Stored
from .member import Member

MIN_RELATIVE_SIZE = 0.2
"""The least that counts of `Spread.member`'s output."""


@dataclass(frozen=True)
class Spread(Stored):
    """Normalised conformal prediction (Papadopoulos et al., 2008).

    An interval is the prediction plus the row's usual error times two quantiles of error / usual error
    among rows that the model had not seen. The usual error is that of similar predictions, times what
    `member` makes of the row's features.
    """

    predictions: np.ndarray
    errors: np.ndarray
    """The usual error at each of those predictions."""
    member: Member
    """Its output is the root of the factor."""
    scores: np.ndarray
    """Errors over usual errors, in order."""
    shares: np.ndarray
    """The chance that a new row's score lies below each of `scores`."""
    lowest: float | None = None
    """0 for a target that was never negative."""
    columns: np.ndarray | None = None
    """The features that `member` takes, if not all."""
    is_count: bool = False
    """Beyond the predictions that it has seen, the usual error then goes with the root of the prediction."""

    def checked(self, level: float) -> float:
        """`level`, if the study had enough rows for it. Otherwise this raises `InputError`."""
        unseen_tail = max(self.shares[0], 1 - self.shares[-1])
        most = np.floor(1000 * (1 - 2 * unseen_tail)) / 1000
        if not 0 < level < 1:
            raise InputError(f"--interval is a share between 0 and 1, such as 0.9, not {level:g}.")
        if level > most:
            raise InputError(f"The study had too few rows for an --interval above {most:g}.")
        return level

    def usual_errors(self, values: Any, predictions: np.ndarray, threads: int = 1) -> np.ndarray:
        if self.columns is not None:
            values = values[:, self.columns]
        factors = np.maximum(self.member.outputs(values, threads)[:, 0], MIN_RELATIVE_SIZE) ** 2
        if self.is_count:
            nearest_seen = np.clip(predictions, self.predictions[0], self.predictions[-1])
            factors *= np.sqrt(predictions / nearest_seen)
        return np.interp(predictions, self.predictions, self.errors) * factors

    def bounds(self, predictions: np.ndarray, usual: np.ndarray, level: float) -> np.ndarray:
        """Each row's lower and upper end. An interval always holds its prediction."""
        below, above = np.interp([(1 - level) / 2, (1 + level) / 2], self.shares, self.scores)
        lowest = -np.inf if self.lowest is None else self.lowest
        lower = np.maximum(predictions + below * usual, lowest)
        upper = predictions + max(above, 0) * usual
        return np.column_stack([np.minimum(lower, predictions), upper])
