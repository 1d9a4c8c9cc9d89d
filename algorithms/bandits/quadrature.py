"""Each arm's chance of the highest draw, in microseconds, so that Thompson sampling can log it.

`bayes.best.probability_best` works for any distribution and to more digits, but takes milliseconds.
"""

import math

import numpy as np

from .compiling import compiled

_REACH = 5.5  # standard deviations
_STEP = 0.4  # of the narrowest feature nearby; chances are then right to about 1e-5


@compiled
def chances_of_highest(first: np.ndarray, second: np.ndarray, is_beta: bool) -> np.ndarray:
    """∫ fᵢ ∏ⱼ Fⱼ over j ≠ i, for Beta(first, second) or else Normal(first, second).

    It walks down from the highest plausible value by the trapezoid rule with Hermite's correction. Rates are
    taken as log-odds, where every Beta density is smooth.
    """
    count = len(first)
    tops, offsets, density, slope, above, chances = np.zeros((6, count))
    bottom, spreads = -math.inf, second.copy()
    for i in range(count):
        a, b = first[i], second[i]
        if is_beta:
            spreads[i] = math.sqrt(1 / a + 1 / b)
            offsets[i] = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
        centre, left, right = (math.log(a / b), 8 / a, 8 / b) if is_beta else (a, 0.0, 0.0)
        tops[i] = centre + _REACH * spreads[i] + right
        bottom = max(bottom, centre - _REACH * spreads[i] - left)
    y, last, all_below = tops.max(), 0.0, 1.0
    while y > bottom and all_below > 1e-7:
        softplus = max(y, 0) + math.log1p(math.exp(-abs(y)))
        rate = math.exp(y - softplus)
        step, sharpest, all_below, hazards = math.inf, 1.0 if is_beta else 0.0, 1.0, 0.0
        for i in range(count):
            a, b = first[i], second[i]
            if y > tops[i]:
                step = min(step, y - tops[i] + _STEP * spreads[i] / 2)
                continue
            if is_beta:
                density[i] = math.exp(offsets[i] + a * y - (a + b) * softplus)
                slope[i], curvature = a - (a + b) * rate, (a + b) * rate * (1 - rate)
            else:
                density[i] = math.exp(-(((y - a) / b) ** 2) / 2) / (b * math.sqrt(2 * math.pi))
                slope[i], curvature = (a - y) / b**2, 1 / b**2
            sharpest = max(sharpest, curvature + slope[i] ** 2 / 9)
            above[i] = min(above[i] + density[i] * last * (1 / 2 + slope[i] * last / 12), 1 - 1e-12)
            all_below *= 1 - above[i]
            hazards += density[i] / (1 - above[i])
        step = max(min(step, _STEP / math.sqrt(sharpest)), abs(y) * 1e-15)
        for i in range(count):
            hazard = density[i] / (1 - above[i])
            correction = (slope[i] + hazards - hazard) * (last * last - step * step) / 12
            chances[i] += max(hazard * all_below * ((last + step) / 2 + correction), 0.0)
            above[i] += density[i] * step * (1 / 2 - slope[i] * step / 12)
        y, last = y - step, step
    return chances / chances.sum()
