"""From a model's scores to probabilities that mean what they say, or to numbers that suit a metric."""

import math
from collections.abc import Callable

import numpy as np

_MAX_CELLS = 100_000
_MAX_EVALUATIONS = 80
_TEMPERATURE_PULL = 0.05
_MIN_SCALE = 1e-3
_MAX_EXPONENT = 700
"""A little more overflows a float64."""

LINKS = {
    "log": (np.log, lambda scores: np.exp(np.minimum(scores, _MAX_EXPONENT))),
    "log1p": (np.log1p, lambda scores: np.expm1(np.clip(scores, 0, _MAX_EXPONENT))),
}
"""Functions of a target that a model may learn in its place, each with its inverse."""


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_softmax_weights(
    inputs: np.ndarray,
    y: np.ndarray,
    *,
    start: np.ndarray,
    lowest: np.ndarray,
    pull: float = 0.0,
    row_weights: np.ndarray | None = None,
) -> np.ndarray:
    """The w ≥ lowest that minimises the log loss of softmax(Σ_m w_m·inputs_m), plus pull·|w − start|².

    `inputs` is terms by rows by classes. Labels are smoothed by one row's worth, as Platt (1999) does, so
    that w stays finite where the classes separate.
    """
    from scipy.optimize import minimize

    terms, rows, classes = inputs.shape
    flat = inputs.reshape(terms, -1).astype(np.float64)
    counts = np.ones((rows, 1))
    if row_weights is not None:
        counts = (row_weights / row_weights.mean())[:, None]
    target = counts * (np.eye(classes)[y] * rows + 1 / classes) / (rows + 1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = (weights @ flat).reshape(rows, classes)
        scores -= scores.max(axis=1, keepdims=True)
        odds = np.exp(scores)
        totals = odds.sum(axis=1, keepdims=True)
        log_loss = np.vdot(counts, np.log(totals)) - np.vdot(target, scores)
        value = log_loss + pull * np.sum((weights - start) ** 2)
        slope = flat @ (odds * (counts / totals) - target).ravel() + 2 * pull * (weights - start)
        return value / rows, slope / rows

    bounds = [(low, None) for low in lowest]
    return minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", options={"ftol": 1e-7}).x


def fit_temperature(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None, *, with_offsets: bool = True
) -> tuple[float, np.ndarray]:
    """The scale (1 / temperature) and offsets for softmax(scale·scores + offsets).

    The offsets have one free number: a bias for two classes, else a multiple of the log class shares.
    """
    classes = scores.shape[1]
    if classes == 2:
        direction = np.array([0.0, 1.0])
    else:
        log_shares = np.log((np.bincount(y, minlength=classes) + 1) / (len(y) + classes))
        direction = log_shares - log_shares.mean()
    if not with_offsets:
        direction *= 0
    kept = slice(None, None, math.ceil(scores.size / _MAX_CELLS))
    inputs = np.stack([scores[kept], np.broadcast_to(direction, scores[kept].shape)])
    start = np.array([1.0, 0.0])
    lowest = np.array([_MIN_SCALE, -np.inf])
    if weights is not None:
        weights = weights[kept]
    scale, lean = fit_softmax_weights(
        inputs, y[kept], start=start, lowest=lowest, pull=_TEMPERATURE_PULL, row_weights=weights
    )
    return float(scale), lean * direction


def fit_line(scores: np.ndarray, spread: float, loss: Callable[[np.ndarray], float]) -> tuple[float, float]:
    """The positive scale and the offset that minimise loss(scale·scores + offset); `spread` is a usual error.

    This turns a model of the mean into one of a quantile, or of whatever else the loss rewards.
    """
    from scipy.optimize import minimize

    def line(point: np.ndarray) -> tuple[float, float]:
        scale = float(np.exp(np.clip(point[0], -1, 1)))
        return scale, float(point[1] * spread + (1 - scale) * scores.mean())

    def loss_at(point: np.ndarray) -> float:
        scale, offset = line(point)
        with np.errstate(all="ignore"):
            try:
                return float(np.nan_to_num(loss(scale * scores + offset), nan=np.inf))
            except ValueError:  # A user's metric may refuse, say, negative predictions.
                return np.inf

    options = {
        "initial_simplex": [[0, 0], [0.1, 0], [0, 0.5]],
        "maxfev": _MAX_EVALUATIONS,
        "xatol": 0.01,
        "fatol": np.inf,
    }
    best = minimize(loss_at, np.zeros(2), method="Nelder-Mead", options=options).x
    if loss_at(best) < loss_at(np.zeros(2)) - 1e-9 * abs(loss_at(best)):
        return line(best)
    return 1.0, 0.0
