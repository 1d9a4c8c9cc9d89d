"""Combining several models' outputs (members by rows by width) into one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..statistics.metrics import Costs, decide
from .calibration import fit_softmax_weights, softmax

ROUNDS = 30
_FLOOR = 1e-6
_STACK_PULL = 30.0
_DOUBT = 0.003
"""Times a class's share of the rows: the least probability that a member is taken to give it."""
_SLIVER = 0.02


@dataclass(frozen=True)
class Blend:
    """Σ w·output + offset or, for `log` pooling, softmax(Σ w·log(output + floor))."""

    weights: list[float]
    pooling: Literal["linear", "log"] = "linear"
    offset: float = 0.0
    class_factors: Sequence[float] | None = None
    costs: Costs | None = None
    floor: Sequence[float] = (_FLOOR,)
    """For each class. Without it, one member that is sure and wrong would overrule all the others."""
    lowest: float | None = None
    """No number is predicted below this."""

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return decide(probabilities, self.class_factors, self.costs)

    def __call__(self, outputs: np.ndarray) -> np.ndarray:
        if self.pooling == "log":
            return softmax(np.tensordot(self.weights, np.log(outputs + self.floor), axes=1))
        blended = np.tensordot(self.weights, outputs, axes=1) + self.offset
        return blended if self.lowest is None else np.maximum(blended, self.lowest)


def greedy_weights(
    outputs: np.ndarray,
    y: np.ndarray,
    *,
    loss: Literal["log", "squared"] | Callable[[np.ndarray, np.ndarray], np.ndarray],
    costs: np.ndarray,
    allowances: np.ndarray,
    max_members: int,
    row_weights: np.ndarray | None = None,
) -> np.ndarray:
    """Ensemble selection (Caruana et al., 2004): again and again, add the member that helps the mean most.

    A member joins only while `costs`, members by kinds, stay within `allowances`; the first always is.
    A callable `loss` gives each row's from `y` and the outputs.
    """
    if callable(loss):
        columns, penalty = outputs[:, :, 0], lambda numbers: loss(y, numbers[..., None])
    elif loss == "log":
        chances = outputs[:, np.arange(len(y)), y] + _FLOOR
        columns, penalty = chances.astype(np.float32), lambda p: -np.log(p)
    else:
        errors = outputs[:, :, 0] - y
        columns, penalty = (errors / (np.abs(errors).mean() or 1)).astype(np.float32), np.square
    counts, total = np.zeros(len(columns)), np.zeros(len(y), columns.dtype)
    for size in range(1, ROUNDS + 1):
        chosen = counts > 0
        is_affordable = (costs + costs[chosen].sum(axis=0) <= allowances).all(axis=1)
        has_room = is_affordable & (chosen.sum() < max_members)
        open_ = np.flatnonzero(chosen | has_room | (size == 1))
        losses = np.average(penalty((total + columns[open_]) / np.float32(size)), 1, row_weights)
        pick = open_[losses.argmin()]
        counts[pick] += 1
        total += columns[pick]
    return counts / ROUNDS


def stack(
    outputs: np.ndarray, y: np.ndarray, start: np.ndarray, row_weights: np.ndarray | None = None
) -> Blend:
    """Stacking (Wolpert, 1992) with non-negative weights (Breiman, 1996), shrunk towards `start`.

    The meta-learner is a softmax regression on log probabilities, or a ridge regression with an intercept.
    """
    if (classes := outputs.shape[2]) > 1:
        floor = _DOUBT * (np.bincount(y, minlength=classes) + 1) / (len(y) + classes)
        logs, lowest = np.log(outputs + floor), np.zeros(len(start))
        weights = fit_softmax_weights(
            logs, y, start=start, lowest=lowest, pull=_STACK_PULL, row_weights=row_weights
        )
        return Blend(_without_slivers(weights).tolist(), "log", floor=floor.tolist())
    from scipy.optimize import nnls

    columns = outputs[:, :, 0].T.astype(np.float64)
    counts = np.ones(len(y)) if row_weights is None else row_weights / row_weights.mean()
    means, level, roots = counts @ columns / len(y), counts @ y / len(y), np.sqrt(counts)
    pull = np.sqrt(2 * _STACK_PULL) * np.std(roots * (y - columns @ start))
    design = np.vstack([roots[:, None] * (columns - means), pull * np.eye(len(start))])
    weights = _without_slivers(nnls(design, np.concatenate([roots * (y - level), pull * start]))[0])
    return Blend(weights.tolist(), offset=float(level - means @ weights))


def _without_slivers(weights: np.ndarray) -> np.ndarray:
    """A member with next to no say is not worth training and running."""
    kept = weights * (weights >= _SLIVER * weights.sum())
    return kept * (weights.sum() / kept.sum() if kept.any() else 0)
