"""Each arm's chance of the highest draw, in microseconds, so that Thompson sampling can log it.

`bayes.best.probability_best` works for any distribution and to more digits, but takes milliseconds.
"""

import math

import numpy as np

_REACH = 4.5  # standard deviations
_STEP = 0.45  # of the narrowest density nearby; chances are then right to about 0.0001


def highest_of_betas(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Rates are taken as log-odds, where every Beta density is smooth and has exponential tails."""
    over_a = 1 / a
    over_b = 1 / b
    centres = np.log(a * over_b)
    spreads = np.sqrt(over_a + over_b)
    reach = _REACH * spreads
    lows = centres - reach - 6 * over_a
    highs = centres + reach + 6 * over_b
    y, widths, step = _grid(lows, highs, np.minimum(spreads, 1))

    # At the log-odds y of a rate x, the log density is a·y + (a + b)·ln(1 − x) − ln B(a, b).
    norms = [
        math.lgamma(p + q) - math.lgamma(p) - math.lgamma(q)
        for p, q in zip(a.tolist(), b.tolist(), strict=True)
    ]
    factors = np.array([a, a + b, norms]).T
    log_rest = -np.logaddexp(0, y)
    log_densities = factors @ np.array([y, log_rest, np.ones(len(y))])
    slopes = factors[:, :2] @ np.array([widths, np.expm1(log_rest) * widths])
    return _chances(log_densities, slopes, widths, step)


def highest_of_normals(means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    y, widths, step = _grid(means - _REACH * deviations, means + _REACH * deviations, deviations)
    deviations = deviations[:, None]
    z = (y - means[:, None]) / deviations
    log_densities = -z * z / 2 - np.log(deviations * math.sqrt(2 * math.pi))
    slopes = -z / deviations * widths
    return _chances(log_densities, slopes, widths, step)


def _grid(lows: np.ndarray, highs: np.ndarray, scales: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Falling points, their spacings, and the logarithm of each spacing over the next.

    No draw below the highest of `lows` can win, and a narrow density that matters lies just above it. So the
    spacing grows in proportion to the distance from there.
    """
    bottom = max(lows.tolist())
    rivals = [
        (high, scale) for high, scale in zip(highs.tolist(), scales.tolist(), strict=True) if high > bottom
    ]
    margin = _REACH * min([scale for _, scale in rivals])
    step = _STEP * min([scale / (0.7 * (high - bottom) + margin) for high, scale in rivals])
    step /= 1 + math.log(len(rivals)) / 8  # The highest of many draws varies less than one.
    top, _ = max(rivals)
    distances = margin * np.exp(np.arange(math.log1p((top - bottom) / margin), 0, -step))
    return distances + (bottom - margin), distances * step, step


def _chances(log_densities: np.ndarray, slopes: np.ndarray, widths: np.ndarray, step: float) -> np.ndarray:
    """∫ fᵢ ∏ⱼ Fⱼ over j ≠ i. Each F comes from the trapezoid rule with Euler and Maclaurin's correction.

    `slopes` are how much each log density rises over one spacing.
    """
    masses = np.exp(log_densities) * widths
    below = np.maximum(masses * ((6 - step) / 12 - slopes / 12) - masses.cumsum(axis=1) + 1, 1e-12)
    chances = (masses / below) @ np.multiply.reduce(below)
    return chances / sum(chances.tolist())
