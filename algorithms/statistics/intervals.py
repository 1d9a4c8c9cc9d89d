"""A number with its interval, and the intervals of shares and of means that a few rows may carry.

SciPy is imported where it is used: it takes a tenth of a second that a search need not pay.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

LEVEL = 0.95
_BLOCK = 1 << 16

Row = tuple[float, float]
"""A numerator and a denominator."""


@dataclass(frozen=True)
class Estimate:
    """A score, a difference or a policy's value, with its interval."""

    value: float
    interval: tuple[float, float]
    draws: np.ndarray = field(default_factory=lambda: np.empty(0), repr=False, compare=False)
    """Where it is to be compared with others: its value in the resamples that they share."""
    units: int = field(default=0, repr=False)
    """How many independent units the draws resample."""

    @property
    def sign(self) -> int:
        """0 where the interval holds zero."""
        return int(self.interval[0] > 0) - int(self.interval[1] < 0)

    def summary(self) -> dict[str, Any]:
        return {"value": self.value, "interval": self.interval}


def student_quantile(units: int) -> float:
    from scipy import special

    return float(special.stdtrit(max(units - 1, 1), (1 + LEVEL) / 2))


def wilson_interval(share: Any, size: Any, quantile: float) -> tuple[Any, Any]:
    """Wilson's (1927) interval for a share of `size` draws; it keeps a width at 0 and at 1."""
    pull = quantile**2 / size
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * np.maximum(share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def ratio(
    numerators: np.ndarray,
    denominators: np.ndarray | None = None,
    *,
    unseen: tuple[Row, Row],
    possible: tuple[float, float],
    groups: np.ndarray | None = None,
) -> Estimate:
    """Σ numerators / Σ denominators (a mean without denominators), with an interval inside `possible`.

    Each end is a quantile of the Bayesian bootstrap, Σ G·num / Σ G·den with G ~ Exp(1), after adding one
    `unseen` row: a bad one for the lower end and a good one for the upper. That row is what keeps the
    interval open when the sample happens to lack the rare large values; for plain 0/1 data the result is
    Clopper and Pearson's. Nothing is resampled: Σ G·z has cumulants Σz, Σz² and 2Σz³, which fix a shifted
    gamma distribution. Rows of one group (codes from 0) share their G.
    """
    if denominators is None:
        denominators = np.broadcast_to(1.0, len(numerators))
    if groups is not None:
        numerators = np.bincount(groups, numerators)
        denominators = np.bincount(groups, denominators)
    total = float(denominators.sum())
    if total <= 0:
        return Estimate(math.nan, possible)
    value = float(numerators.sum()) / total
    sums = np.zeros(9)
    for start in range(0, len(numerators), _BLOCK):
        block = slice(start, start + _BLOCK)
        sums += _power_sums(numerators[block], denominators[block], value)
    worst, best = (sums + _power_sums(np.array([top]), np.array([bottom]), value) for top, bottom in unseen)
    low = value + _shift(worst, (1 - LEVEL) / 2, min(possible[0] - value, 0))
    high = value + _shift(best, (1 + LEVEL) / 2, max(possible[1] - value, 0))
    return Estimate(value, (low, high))


def _power_sums(numerators: np.ndarray, d: np.ndarray, value: float) -> np.ndarray:
    """The sums of all products of up to three of z and d: each row's residual and its denominator."""
    z = numerators - value * d
    zz = z * z
    dd = d * d
    return np.array([part.sum() for part in (z, d, zz, z * d, dd, zz * z, zz * d, z * dd, dd * d)])


def _shift(sums: np.ndarray, probability: float, limit: float) -> float:
    """The t between 0 and `limit` at which that quantile of Σ G·(z − t·d) is zero."""
    z, d, zz, zd, dd, zzz, zzd, zdd, ddd = sums.tolist()

    def quantile(t: float) -> float:
        variance = zz - 2 * t * zd + t * t * dd
        if variance <= 0:
            return z - t * d
        skew = 2 * (zzz - 3 * t * zzd + 3 * t * t * zdd - t**3 * ddd) / variance**1.5
        return z - t * d + math.sqrt(variance) * standard_gamma_quantile(probability, skew)

    from scipy import optimize

    if limit == 0 or quantile(limit) * limit >= 0:
        return limit
    # Where no row varies, the quantile is 0 at t = 0 as well as at the end that is sought.
    start = limit * 1e-12
    if quantile(start) * limit <= 0:
        return 0.0
    return float(optimize.brentq(quantile, start, limit, xtol=abs(start)))  # pyright: ignore[reportArgumentType]


def standard_gamma_quantile(probability: float, skew: float) -> float:
    from scipy import special

    if abs(skew) < 1e-4:
        return float(special.ndtri(probability))
    if skew < 0:
        return -standard_gamma_quantile(1 - probability, -skew)
    shape = 4 / min(skew, 2) ** 2
    return (float(special.gammaincinv(shape, probability)) - shape) / math.sqrt(shape)
