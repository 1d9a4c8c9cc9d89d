"""What to expect of the next period, given how much earlier ones differed."""

import numpy as np

from .intervals import student_quantile
from .jackknife import Scored
from .metrics import Metric
from .splitting import time_cuts

MIN_PERIODS = 3
_MAX_PERIODS = 6
_MIN_ROWS_A_PERIOD = 20
_LEAST_OF_THE_BEST = 0.4
"""The next period's interval ends no lower than this share of the best period's loss."""
_MAX_STRETCH = 10
_CAUTION = 1.5
"""The power of that stretch: the next period lies further from the past than those within it did."""


def periods_of(times: np.ndarray) -> list[np.ndarray]:
    """The rows of each of a few periods of about equal size, earliest first. Equal times stay together."""
    count = int(np.clip(len(times) // _MIN_ROWS_A_PERIOD, 1, _MAX_PERIODS))
    period = np.searchsorted(time_cuts(times, np.arange(1, count) / count), times, "right")
    return [np.flatnonzero(period == number) for number in range(period.max() + 1)]


def period_scores(metric: Metric, scored: Scored, times: np.ndarray) -> np.ndarray:
    """The score of each period; NaN where the metric is undefined."""
    periods = periods_of(times)
    weightings = np.zeros((len(periods), len(times)))
    for weighting, rows in zip(weightings, periods, strict=True):
        weighting[rows] = 1 if scored.weights is None else scored.weights[rows]
    return metric.weighted(scored.y, scored.outputs, weightings)


def next_period(metric: Metric, scores: np.ndarray) -> tuple[float, float]:
    """Student's 95% prediction interval for one more of `scores`: mean ± t·s·√(1 + 1/k).

    Losses differ by factors, so it is taken of their logarithms; for R², of those of what is unexplained.
    """
    shortfalls = 1 - scores if metric.scale == "below_one" else scores
    is_relative = metric.scale in ("loss", "below_one") and shortfalls.min() > 0 and not metric.costs
    values = np.log(shortfalls) if is_relative else shortfalls
    margin = student_quantile(len(values)) * values.std(ddof=1) * np.sqrt(1 + 1 / len(values))
    ends = values.mean() + np.array([-margin, margin])
    if is_relative:
        # One bad period widens both ends, but noise keeps a loss from falling far below the best one.
        ends = np.maximum(np.exp(ends), shortfalls.min() * _LEAST_OF_THE_BEST)
    if metric.scale == "below_one":
        largest_shortfall = 2 if metric.for_classes else np.inf
        ends = 1 - np.clip(ends, 0, largest_shortfall)[::-1]
    elif metric.scale == "share":
        ends = ends.clip(0, 1)
    elif scores.min() >= 0:
        ends = ends.clip(0)
    return float(ends[0]), float(ends[1])


def quantiles_of_next_period(errors: np.ndarray, times: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Quantiles that the errors of one more period are unlikely to exceed, at each of `shares`.

    The quantiles of all rows are stretched as far as the worst period needed. A model may run high for a
    period and then low, so each period counts with its median error on both sides.
    """
    periods = [errors[rows] for rows in periods_of(times)]
    mirrored = [period - 2 * (np.median(period) - np.median(errors)) for period in periods]
    periods += mirrored
    pooled = np.concatenate(periods)
    centre = np.median(pooled)
    low, high = np.quantile(pooled, [0.05, 0.95]) - centre

    def stretch(period: np.ndarray) -> float:
        reaches = np.maximum((period - centre) / min(low, -1e-12), (period - centre) / max(high, 1e-12))
        # A few rows would ask for more by chance alone.
        return float(np.quantile(reaches, 0.9 - np.sqrt(0.09 / len(period))))

    factor = np.clip(max(map(stretch, periods)) ** _CAUTION, 1, _MAX_STRETCH)
    return centre + (np.quantile(pooled, shares) - centre) * factor
