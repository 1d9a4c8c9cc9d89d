"""Combining several models' outputs (members by rows by width) into one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..statistics.metrics import Costs, decide
from .calibration import fit_softmax_weights, softmax

ROUNDS = 30
_FLOOR = 1e-6
"""Added to a probability before its logarithm is taken."""
_STACK_PULL = 30.0
_DOUBT = 0.003
"""Times a class's share of the rows: the least probability that a member is taken to give it."""
_SLIVER = 0.02
"""A member with less than this share of the weights is dropped."""

_Loss = Literal["log", "squared"] | Callable[[np.ndarray, np.ndarray], np.ndarray]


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
        if self.lowest is None:
            return blended
        return np.maximum(blended, self.lowest)


def greedy_weights(
    outputs: np.ndarray,
    y: np.ndarray,
    *,
    loss: _Loss,
    costs: np.ndarray,
    allowances: np.ndarray,
    max_members: int,
    row_weights: np.ndarray | None = None,
) -> np.ndarray:
    """Ensemble selection (Caruana et al., 2004): again and again, add the member that helps the mean most.

    A member joins only while `costs`, members by kinds, stay within `allowances`; the first always is.
    A callable `loss` gives each row's from `y` and the outputs.
    """
    columns, penalty = _columns_and_penalty(outputs, y, loss)
    counts = np.zeros(len(columns))
    total = np.zeros(len(y), columns.dtype)
    for size in range(1, ROUNDS + 1):
        chosen = counts > 0
        is_affordable = (costs + costs[chosen].sum(axis=0) <= allowances).all(axis=1)
        has_room = is_affordable & (chosen.sum() < max_members)
        candidates = np.flatnonzero(chosen | has_room | (size == 1))
        losses = np.average(penalty((total + columns[candidates]) / np.float32(size)), 1, row_weights)
        pick = candidates[losses.argmin()]
        counts[pick] += 1
        total += columns[pick]
    return counts / ROUNDS


def _columns_and_penalty(
    outputs: np.ndarray, y: np.ndarray, loss: _Loss
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """One number for each member and row, and the function that turns a mean of such numbers into a loss."""
    if callable(loss):
        return outputs[:, :, 0], lambda numbers: loss(y, numbers[..., None])
    if loss == "log":
        chances = outputs[:, np.arange(len(y)), y] + _FLOOR
        return chances.astype(np.float32), lambda chance: -np.log(chance)
    errors = outputs[:, :, 0] - y
    usual_error = np.abs(errors).mean() or 1
    return (errors / usual_error).astype(np.float32), np.square


def stack(
    outputs: np.ndarray, y: np.ndarray, start: np.ndarray, row_weights: np.ndarray | None = None
) -> Blend:
    """Stacking (Wolpert, 1992) with non-negative weights (Breiman, 1996), shrunk towards `start`.

    The meta-learner is a softmax regression on log probabilities, or a ridge regression with an intercept.
    """
    if outputs.shape[2] > 1:
        return _stack_probabilities(outputs, y, start, row_weights)
    return _stack_numbers(outputs, y, start, row_weights)


def _stack_probabilities(
    outputs: np.ndarray, y: np.ndarray, start: np.ndarray, row_weights: np.ndarray | None
) -> Blend:
    classes = outputs.shape[2]
    floor = _DOUBT * (np.bincount(y, minlength=classes) + 1) / (len(y) + classes)
    logs = np.log(outputs + floor)
    lowest = np.zeros(len(start))
    weights = fit_softmax_weights(
        logs, y, start=start, lowest=lowest, pull=_STACK_PULL, row_weights=row_weights
    )
    return Blend(_without_slivers(weights).tolist(), "log", floor=floor.tolist())


def _stack_numbers(
    outputs: np.ndarray, y: np.ndarray, start: np.ndarray, row_weights: np.ndarray | None
) -> Blend:
    from scipy.optimize import nnls

    columns = outputs[:, :, 0].T.astype(np.float64)
    counts = np.ones(len(y)) if row_weights is None else row_weights / row_weights.mean()
    means = counts @ columns / len(y)
    level = counts @ y / len(y)
    roots = np.sqrt(counts)
    pull = np.sqrt(2 * _STACK_PULL) * np.std(roots * (y - columns @ start))
    design = np.vstack([roots[:, None] * (columns - means), pull * np.eye(len(start))])
    targets = np.concatenate([roots * (y - level), pull * start])
    weights = _without_slivers(nnls(design, targets)[0])
    return Blend(weights.tolist(), offset=float(level - means @ weights))


def _without_slivers(weights: np.ndarray) -> np.ndarray:
    """A member with next to no say is not worth training and running."""
    kept = weights * (weights >= _SLIVER * weights.sum())
    if not kept.any():
        return kept
    return kept * (weights.sum() / kept.sum())
