"""Importances and SHAP values of all columns: ranked, put in words, and as findings."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from ...algorithms.explaining.importance import inflated
from ...algorithms.statistics.intervals import Estimate
from ..findings import Chart, Listing, Series, Swarm
from .additive import own_importance
from .attribution import Attribution
from .held_out import Importances
from .pool import MIN_OF_A_LEVEL, Column, PoolModel
from .result import Explanation

_SECTION = "What the winner relies on"
_NONE_STANDS_OUT = "No single column stands out on the held-out rows."
_MAX_NAMED = 3
_MAX_RANKED = 20
_MAX_SWARMS = 12
_MAX_CLASSES = 3
_SHADES = 5


def ranking(title: str, columns: Sequence[str], found: Importances, metric: str, method: str) -> Explanation:
    """The importances, largest first, with their chart. Any `columns` that `found` lacks get zero."""
    estimates = found | {name: Estimate(0.0, (0.0, 0.0)) for name in columns if name not in found}
    names = sorted(estimates, key=lambda name: -estimates[name].value)
    intervals = {name: _finite_interval(estimate) for name, estimate in estimates.items()}
    importances = [
        {"feature": name, "importance": estimates[name].value, "interval": intervals[name]} for name in names
    ]

    shown = names[:_MAX_RANKED]
    ends = [intervals[name] or (None, None) for name in shown]
    low, high = zip(*ends, strict=True)
    series = Series("importance", shown, [estimates[name].value for name in shown], low, high)
    note = method + _note_on_cut(len(shown), len(names))
    chart = Chart(title=title, note=note, section=_SECTION, kind="ranked", series=[series])

    # It stops at the first doubtful column: among many, some further down look sure by chance.
    sure = ", then ".join(takewhile(lambda name: estimates[name].interval[0] > 0, names[:_MAX_NAMED]))
    summary = f"The winner relies most on {sure}." if sure else _NONE_STANDS_OUT
    return Explanation(
        importances=importances,
        metric=metric,
        method=method,
        summary=summary,
        findings=[asdict(chart)],
    )


def _finite_interval(estimate: Estimate) -> tuple[float, float] | None:
    if np.isfinite(estimate.interval[0]):
        return estimate.interval
    return None


def tree_importances(model: PoolModel, shuffled: Importances) -> list[dict[str, Any]]:
    """Each column's share of the shipped trees' gain, over the members by their weights."""
    pool = model.pool
    shares = np.zeros(len(pool.names))
    for member, weight in zip(model.members, model.blend.weights, strict=True):
        for predictor in member.predictors:
            gains = own_importance(predictor, len(pool.owners))
            if gains.sum() > 0:
                shares += pool.by_column(gains / gains.sum()) * weight / len(member.predictors)
    if not shares.any():
        return []
    shares /= shares.sum()
    distinct = np.array([len(np.unique(cells)) for cells in pool.cells.T])
    marks = inflated(shares, distinct, [shuffled[name] for name in pool.names])
    order = np.argsort(-shares, kind="stable")
    return [
        {"feature": pool.names[place], "share": shares[place], "inflated": marks[place]} for place in order
    ]


def tree_listing(shares: Sequence[dict[str, Any]], shuffled: Importances) -> Listing:
    """The `tree_importances` beside each column's share of the importance by shuffling."""
    total = sum(max(estimate.value, 0) for estimate in shuffled.values()) or 1
    rows = []
    for column in shares[:_MAX_RANKED]:
        name = column["feature"]
        mark = " (inflated)" if column["inflated"] else ""
        by_shuffling = max(shuffled[name].value, 0) / total
        rows.append([name + mark, f"{column['share']:.1%}", f"{by_shuffling:.1%}"])
    return Listing(
        title="The trees' own importance",
        note="Gain is counted on the training rows, where a column of many values can fit noise. "
        "Such a column is marked as inflated if its share is at least twice what unseen rows bear out."
        + _note_on_cut(len(rows), len(shares)),
        section=_SECTION,
        columns=["column", "share of gain", "share by shuffling"],
        rows=rows,
    )


def shap_summaries(attribution: Attribution, columns: Sequence[Column]) -> list[Swarm]:
    """For the second of two classes, the commonest few of more, or the one output of a regression."""
    target = attribution.scale.target
    if len(target.classes) <= 2:
        last_output = attribution.shapley.values.shape[2] - 1
        return [_swarm("SHAP summary", attribution, last_output, columns)]
    counts = np.bincount(target.y[target.y >= 0])
    commonest = np.argsort(-counts, kind="stable")[:_MAX_CLASSES]
    return [
        _swarm(f"SHAP summary for {target.classes[output]}", attribution, output, columns)
        for output in commonest
    ]


def _swarm(title: str, attribution: Attribution, output: int, columns: Sequence[Column]) -> Swarm:
    """Each column's points are sorted and shaded by fifths, so that no row can be put together again."""
    values = attribution.shapley.values[:, :, output]
    labels = []
    points = []
    shades = []
    for place in np.argsort(-np.abs(values).mean(axis=0), kind="stable")[:_MAX_SWARMS]:
        column = columns[place]
        order = np.argsort(values[:, place])
        points.append(values[order, place].tolist())
        # Two common categories can be shaded like low and high.
        levels = column.levels or []
        is_pair = len(levels) == 2 and (column.numbers == 1).sum() >= MIN_OF_A_LEVEL
        if is_pair:
            labels.append(f"{column.name} (high: {levels[1]})")
        else:
            labels.append(column.name)
        if is_pair or not column.is_category:
            shades.append(_shades(column.numbers[attribution.rows[order]]))
        else:
            shades.append([None] * len(order))
    note = f"How far each column moves the prediction, for {len(values):,} rows. "
    note += f"The values are {attribution.method_words}.{_note_on_cut(len(labels), len(columns))}"
    x_label = attribution.scale.words(output)
    return Swarm(
        title=title, note=note, section=_SECTION, labels=labels, values=points, shades=shades, x_label=x_label
    )


def _shades(numbers: np.ndarray) -> list[float | None]:
    ranks = pd.Series(numbers).rank()
    shares = (ranks - ranks.min()) / (ranks.max() - ranks.min() or 1)
    shades = (shares * (_SHADES - 1)).round() / (_SHADES - 1)
    return [None if np.isnan(shade) else shade for shade in shades]


def _note_on_cut(shown: int, columns: int) -> str:
    if shown < columns:
        return f" The first {shown} of {columns:,} columns."
    return ""
