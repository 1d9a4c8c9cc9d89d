"""Widen the interval of a score by how the periods before it, or the other groups, differed."""

from dataclasses import replace

import numpy as np

from ....algorithms.statistics.jackknife import Scored, System
from ....algorithms.statistics.periods import MIN_PERIODS, next_period, period_scores
from ...findings import Chart, Series
from ...problem import Judgement
from ..search.cross_validation import CrossValidation


def backtested(shipped: System, held_out: np.ndarray, opened: CrossValidation) -> tuple[Scored, np.ndarray]:
    """The folds' rows and then the sealed ones, each predicted from its past; and their times."""
    assert shipped.elsewhere and opened.splits.times is not None
    rows = np.concatenate([held_out, opened.splits.sealed])
    outputs = np.vstack([shipped.elsewhere.outputs, shipped.outputs])
    return opened.scored(rows, outputs), opened.splits.times[rows]


def with_other_groups(
    judgement: Judgement, shipped: System, held_out: np.ndarray, opened: CrossValidation
) -> Judgement:
    """A few odd groups can move the sealed score, so its interval also spans as much around that of all."""
    score = judgement.shipped
    if not score or not shipped.elsewhere:
        return judgement
    rows = np.concatenate([held_out, opened.splits.sealed])
    y, outputs, weights = opened.scored(rows, np.vstack([shipped.elsewhere.outputs, shipped.outputs]))
    of_all = shipped.metric(y, outputs, weights)
    interval = np.array(score.interval)
    if not np.isfinite([of_all, *interval]).all():
        return judgement
    scale = shipped.metric.scale
    if scale == "loss" and score.value > 0:
        moved = interval * of_all / score.value
    else:
        moved = interval + of_all - score.value
    if scale == "share":
        moved = np.clip(moved, 0, 1)
    elif scale == "below_one":
        moved = np.clip(moved, -np.inf, 1)
    ends = [*interval.tolist(), *moved.tolist()]
    return replace(judgement, shipped=replace(score, interval=(min(ends), max(ends))))


def with_periods(
    judgement: Judgement, shipped: System, held_out: np.ndarray, opened: CrossValidation
) -> Judgement:
    """Widen the shipped score's interval to allow for the next period, and chart the periods.

    The leaderboard keeps its intervals, since contenders are compared on the same rows.
    """
    scores = period_scores(shipped.metric, *backtested(shipped, held_out, opened))
    scores = scores[np.isfinite(scores)]
    score = judgement.shipped
    if not score:
        return judgement
    if len(scores) < MIN_PERIODS:
        doubt = f"fewer than {MIN_PERIODS} periods could be scored, so the next may differ by any amount"
        return replace(judgement, too_thin=judgement.too_thin or doubt)
    ends = [*next_period(shipped.metric, scores), *score.interval]
    numbers = list(range(1, len(scores) + 1))
    chart = Chart(
        title="Period by period",
        note="Each is predicted from earlier rows, and the last hold the sealed ones. The score's interval "
        "allows for how much they differ.",
        kind="line",
        series=[
            Series("each period", numbers, scores.tolist()),
            Series("to expect", [1, len(scores)], [score.value] * 2, style="reference"),
        ],
        x_label="period",
        y_label=shipped.metric.label,
    )
    widened = replace(score, interval=(min(ends), max(ends)))
    return replace(judgement, shipped=widened, findings=[*judgement.findings, chart])
