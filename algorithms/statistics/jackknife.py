"""Paired intervals for any metric, by leaving out one block of independent units at a time.

A unit is a row, or a group of rows that depend on each other. `units` names each row's unit, and `unit` is
the same as codes from 0. `whole` is a score on all rows, and `without` has the score without each block.
"""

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
_MIN_BLOCKS = 40
_MAX_BLOCKS = 400
_MAX_SEPARATE_BLOCKS = 100
"""For scores that are not compared with each other."""
_MAX_WEIGHTS = 2_000_000
"""Blocks times outputs: how much is scored at once."""
_MAX_ROWS_TO_LEAVE_OUT = 50_000
"""With more rows, `separate_scores` scores `_BATCHES` batches by themselves."""
_BATCHES = 30
_MAX_EXTREMES = 5
_ROWS_PER_EXTREME = 50
_TRACE = 1e-12
"""A share of a row's weight that keeps its class present, yet moves no score."""

_Interval = tuple[float, float]


class Scored(NamedTuple):
    """A metric's arguments."""

    y: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray | None = None


@dataclass(frozen=True)
class System:
    """A model as it is judged: its outputs for the rows, and the metric that scores them."""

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
    left_out = np.arange(-1, count)  # No row is in block -1, so the first weighting keeps them all.
    return (block != left_out[:, None]).astype(np.float64)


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
        found = np.concatenate([y[system.outputs.argmax(axis=1) == y] for system in systems])
        weightings += _TRACE * weights * ~np.isin(y, found)
    scores = np.column_stack([system.metric.weighted(y, system.outputs, weightings) for system in systems])
    whole = scores[0]
    without = scores[1:]
    if len(without) < 2 or not np.isfinite(scores).all():
        return None

    means = paired_means(_pseudo_values(whole, without), rng)
    _, unit = np.unique(units, return_inverse=True)
    estimates = []
    for column, (system, estimate) in enumerate(zip(systems, means, strict=True)):
        value = float(whole[column])
        interval = _interval(system, value, without[:, column], Scored(y, system.outputs, weights), unit)
        estimates.append(replace(estimate, value=value, interval=interval))
    return estimates


def separate_scores(
    systems: Sequence[System], y: np.ndarray, units: np.ndarray, weights: np.ndarray | None = None
) -> list[tuple[float, _Interval | None]]:
    """Each system's score by its own metric, and its interval if it has one. They are not for comparing.

    Of many rows, each block is scored by itself (batch means), so that the time is that of two scores.
    """
    weights = np.ones(len(y)) if weights is None else weights
    _, unit = np.unique(units, return_inverse=True)
    rng = np.random.default_rng(0)
    is_large = len(y) > _MAX_ROWS_TO_LEAVE_OUT and unit.max() >= _BATCHES

    if is_large:  # In this order each batch is a slice, which saves gathering its rows for every metric.
        batch = rng.integers(_BATCHES, size=unit.max() + 1, dtype=np.int8)[unit]
        order = np.argsort(batch, kind="stable")
        ends = np.cumsum(np.bincount(batch, minlength=_BATCHES))
        y = y[order]
        unit = unit[order]
        weights = weights[order]
        systems = _in_order(systems, order)
        batches = [slice(start, end) for start, end in pairwise([0, *ends])]
    else:
        batches = []

    @cache
    def weightings() -> np.ndarray:
        blocks = int(np.clip(_MAX_WEIGHTS // systems[0].outputs.size, _BATCHES, _MAX_SEPARATE_BLOCKS))
        return leave_out_blocks(unit, blocks, rng)[1:] * weights

    def without_each_block(metric: Metric, outputs: np.ndarray) -> np.ndarray:
        if batches:
            scores = np.array([metric(y[rows], outputs[rows], weights[rows]) for rows in batches])
            if np.isfinite(scores).all():
                return (scores.sum() - scores) / (len(scores) - 1)
        return metric.weighted(y, outputs, weightings())

    def score(system: System) -> tuple[float, _Interval | None]:
        value = system.metric(y, system.outputs, weights)
        if not (np.isfinite(value) and unit.max() > 0):
            return value, None
        if isinstance(system.metric, MeanLoss):
            without = np.zeros(2)  # The interval of a mean comes from the rows' own losses.
        else:
            without = without_each_block(system.metric, system.outputs)
        if not np.isfinite(without).all():
            return value, None
        return value, _interval(system, value, without, Scored(y, system.outputs, weights), unit)

    if not is_large:
        return list(map(score, systems))
    with ThreadPoolExecutor(_THREADS) as pool:  # NumPy lets go of the interpreter's lock.
        return list(pool.map(score, systems))


def _in_order(systems: Sequence[System], order: np.ndarray) -> list[System]:
    """The systems with their rows reordered. Outputs that several systems share are copied once."""
    distinct = {id(system.outputs): system.outputs for system in systems}
    ordered = {key: outputs.take(order, axis=0) for key, outputs in distinct.items()}
    return [replace(system, outputs=ordered[id(system.outputs)]) for system in systems]


def _interval(
    system: System, value: float, without: np.ndarray, scored: Scored, unit: np.ndarray
) -> _Interval:
    """The interval that suits the system's kind of metric. `without` has the score without each block."""
    metric = system.metric
    y, _, weights = scored
    assert weights is not None
    if isinstance(metric, MeanLoss):
        return _mean_interval(metric, scored, unit, system.elsewhere)
    if metric.scale == "share":
        return _share_interval(value, without, _min_size(metric, y, unit, weights))
    if metric.scale == "below_one":  # A correlation is a share, stretched to reach -1.
        low, high = _share_interval((value + 1) / 2, (without + 1) / 2, _min_size(metric, y, unit, weights))
        return 2 * low - 1, 2 * high - 1
    return _cautious_interval(_pseudo_values(np.array(value), without))


def estimates_of(scores: np.ndarray, rows: int) -> list[Estimate]:
    """An estimate for each system, where the caller has done the scoring and the metric is unknown.

    `scores` has a column for each system, and a row for each weighting that `leave_out_blocks` gave.
    `rows` is how many rows were scored.
    """
    whole = scores[0]
    without = scores[1:]
    pseudo_values = _pseudo_values(whole, without)
    is_share = scores.min() >= 0 and scores.max() <= 1
    estimates = []
    for column, estimate in enumerate(paired_means(pseudo_values, np.random.default_rng(0))):
        value = float(whole[column])
        if is_share:
            low, high = _share_interval(value, without[:, column], rows)
        else:
            low, high = _cautious_interval(pseudo_values[:, column])
        estimates.append(replace(estimate, value=value, interval=(min(low, value), max(high, value))))
    return estimates


def pseudo_values_of(
    system: System, y: np.ndarray, units: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """One pseudo-value for each block; they may be NaN. All systems on the same units get the same blocks."""
    weightings = leave_out_blocks(units, _most_blocks(system), np.random.default_rng(0))
    if weights is not None:
        weightings = weightings * weights
    scores = system.metric.weighted(y, system.outputs, weightings)
    return _pseudo_values(scores[0], scores[1:])


def _most_blocks(system: System) -> int:
    if system.metric.is_slow:
        return _MIN_BLOCKS
    affordable = _MAX_WEIGHTS // system.outputs.size
    return min(max(affordable, _MIN_BLOCKS), _MAX_BLOCKS)


def _pseudo_values(whole: np.ndarray, without: np.ndarray) -> np.ndarray:
    return whole + (len(without) - 1) * (without.mean(axis=0) - without)


def rows_with_half_the_loss(metric: MeanLoss, scored: Scored) -> int:
    """How few of the worst rows make up half of the total loss; 0 where there is no loss."""
    losses = np.maximum(_terms(metric, scored)[:, 0], 0)
    totals = np.cumsum(np.sort(losses)[::-1])
    if not totals[-1]:
        return 0
    return int(np.searchsorted(totals, totals[-1] / 2)) + 1


def _denominators(metric: MeanLoss, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """What each row adds to the divisor of the losses: its squared deviation for R², and else 1."""
    if metric.scale == "below_one":
        return (y - np.average(y, weights=weights)) ** 2
    return np.ones(len(y))


def _terms(metric: MeanLoss, scored: Scored) -> np.ndarray:
    """Each row's part of the mean's numerator and of its denominator."""
    y, outputs, weights = scored
    terms = np.column_stack([metric.losses(y, outputs), _denominators(metric, y, weights)])
    if weights is None:
        return terms
    return terms * weights[:, None]


def _mean_interval(metric: MeanLoss, scored: Scored, unit: np.ndarray, elsewhere: Scored | None) -> _Interval:
    """The interval of a mean loss.

    A sample that lacks the rare large losses has both a low mean and a low spread, and cannot show it.
    So `ratio` gets an unseen unit as extreme as the most extreme one here, or the few most extreme rows
    here and `elsewhere`.
    """
    rows = _terms(metric, scored)
    pool = rows
    if elsewhere:
        pool = np.vstack([rows, _terms(metric, elsewhere)])
    units = np.column_stack([np.bincount(unit, column) for column in rows.T])
    mean = rows[:, 0].sum() / rows[:, 1].sum()
    extremes = min(len(rows) // _ROWS_PER_EXTREME, round(len(pool) / len(rows)))
    extremes = int(np.clip(extremes, 1, _MAX_EXTREMES))

    def extreme(side: int) -> Row:
        """The terms that would pull the mean farthest up (`side` 1) or down (-1)."""
        excess = side * np.array([1, -mean])  # `terms @ excess` is ±(numerator − mean · denominator).
        farthest_rows = pool[np.argpartition(pool @ excess, -extremes)[-extremes:]].mean(axis=0)
        farthest_unit = units[np.argmax(units @ excess)]
        return tuple(max(farthest_rows, farthest_unit, key=lambda terms: terms @ excess))

    def worst() -> Row:
        if not pool[:, 0].any() and metric.costs:  # Even where no row has a loss, the next one may.
            return np.max(metric.costs), 1
        return extreme(1)

    low_loss = extreme(-1)
    high_loss = worst()
    # `ratio` needs finite bounds, so this one is just far away.
    highest = 1e3 * (abs(mean) + (abs(low_loss[0]) + abs(high_loss[0])) / rows[:, 1].sum())
    lowest = -highest if pool[:, 0].min() < 0 else 0.0
    ends = ratio(units[:, 0], units[:, 1], unseen=(low_loss, high_loss), possible=(lowest, highest)).interval
    low, high = sorted(float(metric.from_mean(max(end, lowest))) for end in ends)
    return low, high


def _min_size(metric: Metric, y: np.ndarray, unit: np.ndarray, weights: np.ndarray) -> float:
    """The sample size behind a perfect score: all units for accuracy, and otherwise the rarer classes'."""
    is_counted = np.ones(len(y), bool)
    if metric.name != "accuracy":
        is_counted = y != np.bincount(y).argmax()
    sizes = np.bincount(unit, weights * is_counted)
    effective_size = sizes.sum() ** 2 / (sizes @ sizes or 1)  # Kish's formula.
    return max(effective_size, 1)


def _share_interval(value: float, without: np.ndarray, min_size: float) -> _Interval:
    """Wilson's interval for as many draws as would give this spread, since a share is skewed near 0 and 1."""
    margin = margin_of(without)
    t = student_quantile(len(without))
    if margin < 1e-12 and 0 < value < 1:
        return value, value
    size = min_size
    if 1e-12 < value < 1 - 1e-12:
        size = value * (1 - value) * (t / margin) ** 2
    low, high = wilson_interval(value, size, t)
    return float(low), float(high)


def _cautious_interval(pseudo_values: np.ndarray) -> _Interval:
    """Nothing is known of a user's metric, so on each side an unseen block lies twice as far as any seen."""
    mean = pseudo_values.mean()
    low = mean + 2 * (pseudo_values.min() - mean)
    high = mean + 2 * (pseudo_values.max() - mean)
    return ratio(pseudo_values, unseen=((low, 1), (high, 1)), possible=(low, high)).interval
