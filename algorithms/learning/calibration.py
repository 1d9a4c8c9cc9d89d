"""From a model's scores to probabilities that mean what they say."""

import numpy as np

_MAX_CELLS = 100_000


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_softmax_weights(
    inputs: np.ndarray, y: np.ndarray, *, start: np.ndarray, lowest: np.ndarray, pull: float = 0.0
) -> np.ndarray:
    """The w ≥ lowest that minimises the log loss of softmax(Σ_m w_m·inputs_m), plus pull·|w − start|².

    `inputs` is terms by rows by classes. Labels are smoothed by one row's worth, as Platt (1999) does, so
    that w stays finite where the classes separate.
    """
    from scipy.optimize import minimize

    terms, rows, classes = inputs.shape
    flat = inputs.reshape(terms, -1).astype(np.float64)
    target = (np.eye(classes)[y] * rows + 1 / classes) / (rows + 1)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = (weights @ flat).reshape(rows, classes)
        scores -= scores.max(axis=1, keepdims=True)
        odds = np.exp(scores)
        totals = odds.sum(axis=1, keepdims=True)
        value = np.log(totals).sum() - np.vdot(target, scores) + pull * np.sum((weights - start) ** 2)
        slope = flat @ (odds / totals - target).ravel() + 2 * pull * (weights - start)
        return value / rows, slope / rows

    bounds = [(low, None) for low in lowest]
    return minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", options={"ftol": 1e-7}).x


def fit_temperature(
    scores: np.ndarray, y: np.ndarray, *, with_offsets: bool = True
) -> tuple[float, np.ndarray]:
    """The scale (1 / temperature) and offsets for softmax(scale·scores + offsets).

    The offsets have one free number: a bias for two classes, else a multiple of the log class shares.
    """
    classes = scores.shape[1]
    shares = np.log((np.bincount(y, minlength=classes) + 1) / (len(y) + classes))
    direction = with_offsets * (np.array([0.0, 1.0]) if classes == 2 else shares - shares.mean())
    kept = slice(None, None, -(-scores.size // _MAX_CELLS))
    inputs = np.stack([scores[kept], np.broadcast_to(direction, scores[kept].shape)])
    start, lowest = np.array([1.0, 0.0]), np.array([1e-3, -np.inf])
    scale, lean = fit_softmax_weights(inputs, y[kept], start=start, lowest=lowest, pull=0.05)
    return float(scale), lean * direction
