"""Paired intervals for any metric, by leaving out one block of independent units at a time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .comparison import paired_means
from .intervals import Estimate, Row, ratio, student_quantile, wilson_interval
from .metrics import MeanLoss, Metric

_THREADS = 2
_MAX_BLOCKS, _MIN_BLOCKS = 400, 40
_MAX_WEIGHTS = 2_000_000
_MAX_ROWS_TO_LEAVE_OUT, _BATCHES = 50_000, 30
_MAX_EXTREMES, _ROWS_AN_EXTREME = 5, 50


class Scored(NamedTuple):
    """A metric's arguments."""

    y: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray | None = None


@dataclass(frozen=True)
class System:
    metric: Metric
    """With this system's own threshold."""
    outputs: np.ndarray
    elsewhere: Scored | None = None
    """Its predictions for other unseen rows. They only show how large a loss can be."""


def leave_out_blocks(units: np.ndarray, max_blocks: int, rng: np.random.Generator) -> np.ndarray:
    """Weightings of the rows: all of them, then all but each block. Many units are pooled at random."""
    _, unit = np.unique(units, return_inverse=True)
    count = min(unit.max() + 1, max_blocks)
    block = rng.permutation(unit.max() + 1)[unit] % count
    return (block != np.arange(-1, count)[:, None]).astype(np.float64)


def margin_of(without: np.ndarray) -> float:
    """Half the interval, from the scores θ_g without each of G blocks: t · √((G−1)/G · Σ_g (θ_g − θ̄)²)."""
    return student_quantile(len(without)) * float(np.sqrt((len(without) - 1) * without.var()))


def jackknife_scores(
    systems: Sequence[System],
    y: np.ndarray,
    units: np.ndarray,
    rng: np.random.Generator,
    weights: np.ndarray | None = None,
) -> list[Estimate] | None:
    """Score each system's outputs; None where the rows cannot give the metric an interval.

    With θ the score and θ_g the score without block g of G, the pseudo-values G·θ − (G−1)·θ_g behave as
    independent draws (Tukey). Comparisons rest on them.
    """
    weights = np.ones(len(y)) if weights is None else weights
    weightings = leave_out_blocks(units, _most_blocks(systems[0]), rng) * weights
    if systems[0].outputs.shape[1] > 2:
        # A class that no system ever finds tells none from another. It keeps a trace of its weight, or it
        # would vanish with its block and make every mean over classes jump.
        found = np.concatenate([y[each.outputs.argmax(axis=1) == y] for each in systems])
        weightings += 1e-12 * weights * ~np.isin(y, found)
    scores = np.column_stack([each.metric.weighted(y, each.outputs, weightings) for each in systems])
    whole, without = scores[0], scores[1:]
    if len(without) < 2 or not np.isfinite(scores).all():
        return None
    pseudo_values = _pseudo_values(whole, without)
    unit, estimates = np.unique(units, return_inverse=True)[1], []
    for at, (system, estimate) in enumerate(zip(systems, paired_means(pseudo_values, rng), strict=True)):
        value = float(whole[at])
        interval = _interval(system, value, without[:, at], Scored(y, system.outputs, weights), unit)
        estimates.append(replace(estimate, value=value, interval=interval))
    return estimates


def separate_scores(
    systems: Sequence[System], y: np.ndarray, units: np.ndarray, weights: np.ndarray | None = None
) -> list[tuple[float, Row | None]]:
    """Each system's score by its own metric, and its interval if it has one. They are not for comparing.

    Of many rows, each block is scored by itself (batch means), so that the time is that of two scores.
    """
    weights = np.ones(len(y)) if weights is None else weights
    unit = np.unique(units, return_inverse=True)[1]
    rng = np.random.default_rng(0)
    is_large = len(y) > _MAX_ROWS_TO_LEAVE_OUT and unit.max() >= _BATCHES

    if is_large:  # In this order each batch is a slice, which saves gathering its rows for every metric.
        batch = rng.integers(_BATCHES, size=unit.max() + 1, dtype=np.int8)[unit]
        order, ends = np.argsort(batch, kind="stable"), np.cumsum(np.bincount(batch, minlength=_BATCHES))
        y, unit, weights = y[order], unit[order], weights[order]
        distinct = {id(each.outputs): each.outputs for each in systems}
        ordered = {key: outputs.take(order, axis=0) for key, outputs in distinct.items()}
        systems = [replace(each, outputs=ordered[id(each.outputs)]) for each in systems]
        batches = [slice(*bounds) for bounds in pairwise([0, *ends])]
    else:
        batches = []

    @cache
    def weightings() -> np.ndarray:
        blocks = int(np.clip(_MAX_WEIGHTS // systems[0].outputs.size, _BATCHES, _MAX_BLOCKS // 4))
        return leave_out_blocks(unit, blocks, rng)[1:] * weights

    def without_each_block(metric: Metric, outputs: np.ndarray) -> np.ndarray:
        if batches:
            each = np.array([metric(y[rows], outputs[rows], weights[rows]) for rows in batches])
            if np.isfinite(each).all():
                return (each.sum() - each) / (len(each) - 1)
        return metric.weighted(y, outputs, weightings())

    def score(system: System) -> tuple[float, Row | None]:
        value = system.metric(y, system.outputs, weights)
        if not (np.isfinite(value) and unit.max() > 0):
            return value, None
        is_mean = isinstance(system.metric, MeanLoss)
        without = np.zeros(2) if is_mean else without_each_block(system.metric, system.outputs)
        if not np.isfinite(without).all():
            return value, None
        return value, _interval(system, value, without, Scored(y, system.outputs, weights), unit)

    if not is_large:
        return list(map(score, systems))
    with ThreadPoolExecutor(_THREADS) as pool:  # NumPy lets go of the interpreter's lock.
        return list(pool.map(score, systems))


def _interval(system: System, value: float, without: np.ndarray, scored: Scored, unit: np.ndarray) -> Row:
    metric, (y, _, weights) = system.metric, scored
    assert weights is not None
    if isinstance(metric, MeanLoss):
        return _of_mean(metric, scored, unit, system.elsewhere)
    if metric.scale == "share":
        return _of_share(value, without, _min_size(metric, y, unit, weights))
    if metric.scale == "below_one":  # A correlation is a share, stretched to reach -1.
        low, high = _of_share((value + 1) / 2, (without + 1) / 2, _min_size(metric, y, unit, weights))
        return 2 * low - 1, 2 * high - 1
    return _of_any(_pseudo_values(np.array(value), without))


def estimates_of(scores: np.ndarray, rows: int) -> list[Estimate]:
    """For a metric of which only its values are known: weightings by systems, as of `leave_out_blocks`."""
    whole, without = scores[0], scores[1:]
    pseudo_values = _pseudo_values(whole, without)
    is_share = scores.min() >= 0 and scores.max() <= 1
    estimates = []
    for at, estimate in enumerate(paired_means(pseudo_values, np.random.default_rng(0))):
        value = float(whole[at])
        low, high = _of_share(value, without[:, at], rows) if is_share else _of_any(pseudo_values[:, at])
        estimates.append(replace(estimate, value=value, interval=(min(low, value), max(high, value))))
    return estimates


def pseudo_values_of(
    system: System, y: np.ndarray, units: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """Those of any system on the same units are of the same blocks. They may be NaN."""
    weightings = leave_out_blocks(units, _most_blocks(system), np.random.default_rng(0))
    scores = system.metric.weighted(y, system.outputs, weightings * (1 if weights is None else weights))
    return _pseudo_values(scores[0], scores[1:])


def _most_blocks(system: System) -> int:
    affordable = 0 if system.metric.is_slow else _MAX_WEIGHTS // system.outputs.size
    return min(max(affordable, _MIN_BLOCKS), _MAX_BLOCKS)


def _pseudo_values(whole: np.ndarray, without: np.ndarray) -> np.ndarray:
    return whole + (len(without) - 1) * (without.mean(axis=0) - without)


def rows_with_half_the_loss(metric: MeanLoss, scored: Scored) -> int:
    """0 where there is no loss."""
    totals = np.cumsum(np.sort(np.maximum(_terms(metric, scored)[:, 0], 0))[::-1])
    return int(np.searchsorted(totals, totals[-1] / 2)) + 1 if totals[-1] else 0


def _terms(metric: MeanLoss, scored: Scored) -> np.ndarray:
    """Each row's part of the mean's numerator and of its denominator."""
    y, outputs, weights = scored
    sizes = (y - np.average(y, weights=weights)) ** 2 if metric.scale == "below_one" else np.ones(len(y))
    return np.column_stack([metric.losses(y, outputs), sizes]) * (1 if weights is None else weights[:, None])


def _of_mean(metric: MeanLoss, scored: Scored, unit: np.ndarray, elsewhere: Scored | None) -> Row:
    """A sample that lacks the rare large losses has both a low mean and a low spread, and cannot show it.

    So `ratio` gets an unseen unit as extreme as the most extreme one here, or the few most extreme rows
    here and `elsewhere`.
    """
    rows = _terms(metric, scored)
    pool = np.vstack([rows, _terms(metric, elsewhere)]) if elsewhere else rows
    units = np.column_stack([np.bincount(unit, each) for each in rows.T])
    mean = rows[:, 0].sum() / rows[:, 1].sum()
    count = int(np.clip(min(len(rows) // _ROWS_AN_EXTREME, round(len(pool) / len(rows))), 1, _MAX_EXTREMES))

    def extreme(side: int) -> Row:
        excess = side * np.array([1, -mean])
        farthest = pool[np.argpartition(pool @ excess, -count)[-count:]].mean(axis=0)
        return tuple(max(farthest, units[np.argmax(units @ excess)], key=lambda each: each @ excess))

    # Even where no row has a loss, the next one may.
    good, bad = extreme(-1), extreme(1) if pool[:, 0].any() or not metric.costs else (np.max(metric.costs), 1)
    reach = 1e3 * (abs(mean) + (abs(good[0]) + abs(bad[0])) / rows[:, 1].sum())
    possible = -reach if pool[:, 0].min() < 0 else 0.0, reach
    ends = ratio(units[:, 0], units[:, 1], unseen=(good, bad), possible=possible).interval
    low, high = sorted(float(metric.from_mean(max(end, possible[0]))) for end in ends)
    return low, high


def _min_size(metric: Metric, y: np.ndarray, unit: np.ndarray, weights: np.ndarray) -> float:
    """The sample size behind a perfect score: all units for accuracy, and otherwise the rarer classes'."""
    rows = np.ones(len(y), bool) if metric.name == "accuracy" else y != np.bincount(y).argmax()
    sizes = np.bincount(unit, weights * rows)
    return max(sizes.sum() ** 2 / (sizes @ sizes or 1), 1)


def _of_share(value: float, without: np.ndarray, min_size: float) -> Row:
    """Wilson's interval for as many draws as would give this spread, since a share is skewed near 0 and 1."""
    margin, t = margin_of(without), student_quantile(len(without))
    if margin < 1e-12 and 0 < value < 1:
        return value, value
    size = value * (1 - value) * (t / margin) ** 2 if 1e-12 < value < 1 - 1e-12 else min_size
    low, high = wilson_interval(value, size, t)
    return float(low), float(high)


def _of_any(pseudo_values: np.ndarray) -> Row:
    """Nothing is known of a user's metric, so on each side an unseen block lies twice as far as any seen."""
    mean = pseudo_values.mean()
    low, high = (mean + 2 * (end - mean) for end in (pseudo_values.min(), pseudo_values.max()))
    return ratio(pseudo_values, unseen=((low, 1), (high, 1)), possible=(low, high)).interval
