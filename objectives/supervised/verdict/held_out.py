"""Each row's prediction by fits that had not seen it: out of fold, or sealed."""

from dataclasses import dataclass

import numpy as np

from ....algorithms.statistics.jackknife import System
from ....algorithms.statistics.metrics import Metric
from ..fitted.outcomes import Outcomes
from ..search.cross_validation import CrossValidation


@dataclass(frozen=True)
class HeldOut:
    """It is stored with a verdict. It holds no labels."""

    rows: np.ndarray
    """Among the problem's rows, in order."""
    outputs: np.ndarray
    is_sealed: np.ndarray

    @classmethod
    def of(cls, shipped: System, out_of_fold: np.ndarray, data: CrossValidation) -> "HeldOut":
        """`out_of_fold` are the rows of `shipped.elsewhere`."""
        assert shipped.elsewhere
        rows = np.concatenate([out_of_fold, data.splits.sealed])
        order = np.argsort(rows)
        outputs = np.vstack([shipped.elsewhere.outputs, shipped.outputs])[order]
        exposure = data.target.exposure
        if exposure is not None:
            outputs = outputs * exposure[rows[order], None]
        return cls(rows[order], outputs, order >= len(out_of_fold))

    def outcomes(self, opened: CrossValidation, rule: Metric) -> Outcomes:
        """In the user's own terms: with an exposure, counts rather than weighted rates."""
        target = opened.target
        rows = self.rows
        y = target.y[rows]
        weights = target.weights_of(rows)
        if target.exposure is not None and weights is not None:
            y = y * target.exposure[rows]
            weights = weights / target.exposure[rows]
        decided = rule.decide(self.outputs) if target.classes else None
        return Outcomes(y, self.outputs, decided, opened.splits.units[rows], weights)
