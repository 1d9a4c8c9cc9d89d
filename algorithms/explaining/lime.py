"""LIME (Ribeiro, Singh and Guestrin, 2016): a linear model of the predictions near one row."""

import numpy as np
from sklearn.linear_model import LinearRegression

_MAX_OFFSET = 3.0


def kernel_weights(offsets: np.ndarray, width: float) -> np.ndarray:
    """exp(−d²/σ²), for neighbours at `offsets` in standard deviations.

    No column counts for more than three, or an outlier would have no neighbours to measure its slope by.
    """
    return np.exp(-np.minimum(offsets**2, _MAX_OFFSET**2).sum(axis=1) / width**2)


def local_fit(offsets: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, float | None]:
    """Weighted least squares, with the usual σ = 0.75·√columns: the slopes, and R² if the outputs vary."""
    slopes = np.zeros(offsets.shape[1])
    varies = np.ptp(offsets, axis=0) > 0
    if np.ptp(outputs) == 0 or not varies.any():
        return slopes, None
    inputs = offsets[:, varies]
    weights = kernel_weights(offsets, 0.75 * np.sqrt(offsets.shape[1]))
    fit = LinearRegression().fit(inputs, outputs, weights)
    slopes[varies] = fit.coef_
    return slopes, float(fit.score(inputs, outputs, weights))
