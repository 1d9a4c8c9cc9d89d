"""Which of several independent unknowns is the largest, by quadrature: no sampling, so no noise."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from .conjugate import Distribution

# Panels end at every distribution's quantiles, so each is smooth within a panel however their widths differ.
_LEVELS = special.ndtr(np.linspace(-7, 7, 29))
_MAX_PANELS = 600
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


def _panels(beliefs: Sequence[Distribution]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Edges, and Gauss-Legendre nodes and weights for each panel between them."""
    edges = np.unique([belief.quantile(_LEVELS) for belief in beliefs])
    if len(edges) > _MAX_PANELS:
        edges = edges[np.linspace(0, len(edges) - 1, _MAX_PANELS).round().astype(int)]
    halves = np.diff(edges)[:, None] / 2
    return edges, edges[:-1, None] + halves * (1 + _NODES), halves * _WEIGHTS


def _all_others(values: np.ndarray) -> np.ndarray:
    """For each index of the first axis, the product over all the other indices."""
    before = np.cumulative_prod(values[:-1], axis=0, include_initial=True)
    after = np.cumulative_prod(values[:0:-1], axis=0, include_initial=True)[::-1]
    return before * after


def probability_best(beliefs: Sequence[Distribution]) -> np.ndarray:
    """P(θᵢ is the largest) = ∫ fᵢ(x) ∏ⱼ Fⱼ(x) dx, over j ≠ i.

    Args:
        beliefs: The posterior of each arm, of any kind.

    Returns:
        Each arm's probability of being the best.

    Example:
        >>> from bakeoff.algorithms.bayes.conjugate import Beta
        >>> probability_best([Beta(2, 1), Beta(1, 1)]).round(3)
        array([0.667, 0.333])
    """
    edges, nodes, _ = _panels(beliefs)
    others = _all_others(np.array([belief.cdf(nodes) for belief in beliefs]))
    # A panel's mass is exact and the density only spreads it, which tames a Beta's infinite ends.
    masses = np.diff([belief.cdf(edges) for belief in beliefs])
    spread = np.clip([belief.density(nodes) for belief in beliefs], 1e-200, 1e200) * _WEIGHTS
    chances = (masses * (spread * others).sum(axis=2) / spread.sum(axis=2)).sum(axis=1).clip(min=0)
    return chances / chances.sum()


def expected_loss(beliefs: Sequence[Distribution]) -> np.ndarray:
    """E[max θ − θᵢ] = ∫ Fᵢ(x) (1 − ∏ⱼ Fⱼ(x)) dx, over j ≠ i: what choosing i is expected to forgo.

    Args:
        beliefs: The posterior of each arm, of any kind.

    Returns:
        Each arm's expected loss, in the units of θ.
    """
    _, nodes, weights = _panels(beliefs)
    below = np.array([belief.cdf(nodes) for belief in beliefs])
    return (below * (1 - _all_others(below)) * weights).sum(axis=(1, 2))


def difference_interval(
    first: Distribution, second: Distribution, level: float = 0.95
) -> tuple[float, float]:
    """The credible interval of first − second, from P(first − second ≤ d) = ∫ F₁(x + d) dF₂(x).

    Args:
        first: The posterior of one arm.
        second: The posterior of another, independent arm.
        level: The probability that the interval holds. Its tails are equal.
    """
    if np.ptp(first.interval()) < np.ptp(second.interval()):
        # The sum below is accurate where the narrower one is cut into slices.
        low, high = difference_interval(second, first, level)
        return -high, -low
    scores = np.linspace(-6, 6, 241)
    points = second.quantile(special.ndtr(scores))
    masses = special.softmax(-(scores**2) / 2)
    low, high = first.interval(1 - (1 - level) / 100)
    bracket = (low - points[-1], high - points[0])
    tolerance = 1e-9 * np.ptp(first.interval())

    def solve(probability: float) -> float:
        def excess(gap: float) -> float:
            return masses @ first.cdf(points + gap) - probability

        return float(optimize.root_scalar(excess, bracket=bracket, xtol=tolerance).root)

    return solve((1 - level) / 2), solve((1 + level) / 2)
