"""Paired intervals for any metric, by leaving out one block of independent units at a time."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .comparison import Estimate, paired_means, student_quantile
from .metrics import Metric

_MAX_BLOCKS, _MIN_BLOCKS = 400, 40
_MAX_WEIGHTS = 2_000_000


def jackknife_scores(
    metric: Metric, y: np.ndarray, systems: Sequence[np.ndarray], units: np.ndarray, rng: np.random.Generator
) -> list[Estimate] | None:
    """Score each system's outputs; None where the rows cannot give the metric an interval.

    With θ the score and θ_g the score without block g of G, the pseudo-values G·θ − (G−1)·θ_g behave as
    independent draws (Tukey). Rows that share a unit share a block; many units are pooled at random.
    """
    _, unit = np.unique(units, return_inverse=True)
    count = min(unit.max() + 1, int(np.clip(_MAX_WEIGHTS // systems[0].size, _MIN_BLOCKS, _MAX_BLOCKS)))
    block = rng.permutation(unit.max() + 1)[unit] % count
    weights = (block != np.arange(-1, count)[:, None]).astype(np.float64)
    scores = np.column_stack([metric.weighted(y, outputs, weights) for outputs in systems])
    if count < 2 or not np.isfinite(scores).all():
        return None
    whole, without = scores[0], scores[1:]
    pseudo_values = whole + (count - 1) * (without.mean(axis=0) - without)
    # Behind a perfect score stand all units for accuracy, but only the rarer classes for other shares.
    fewest = unit.max() + 1
    if metric.scale == "share" and metric.name != "accuracy":
        fewest = min(fewest, len(y) - np.bincount(y).max())
    return [
        replace(estimate, value=float(value), interval=_within_range(metric, float(value), estimate, fewest))
        for value, estimate in zip(whole, paired_means(pseudo_values, rng), strict=True)
    ]


def wilson_interval(share: Any, size: Any, quantile: float) -> tuple[Any, Any]:
    """Wilson's (1927) interval for a share of `size` draws; it keeps a width at 0 and at 1."""
    pull = quantile**2 / size
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * np.maximum(share * (1 - share), 0) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def _within_range(metric: Metric, value: float, estimate: Estimate, fewest: int) -> tuple[float, float]:
    """Scores are skewed near their bounds: a share gets Wilson's interval, a loss one on the log scale."""
    margin = (estimate.interval[1] - estimate.interval[0]) / 2
    if metric.scale == "share":
        t = student_quantile(estimate.units)
        if margin < 1e-12 and 0 < value < 1:
            return value, value
        size = value * (1 - value) * (t / margin) ** 2 if 1e-12 < value < 1 - 1e-12 else max(fewest, 1)
        low, high = wilson_interval(value, size, t)
        return float(low), float(high)
    loss = value if metric.scale == "loss" else 1 - value
    factor = float(np.exp(min(margin / loss, 10))) if loss > 0 else 1.0
    return (
        (loss / factor, loss * factor) if metric.scale == "loss" else (1 - loss * factor, 1 - loss / factor)
    )
