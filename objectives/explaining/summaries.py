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
_MAX_NAMED, _MAX_RANKED, _MAX_SWARMS, _MAX_CLASSES = 3, 20, 12, 3
_SHADES = 5


def ranking(title: str, columns: Sequence[str], found: Importances, metric: str, method: str) -> Explanation:
    """The importances, largest first, with their chart. Other `columns` have none."""
    every = found | {name: Estimate(0.0, (0.0, 0.0)) for name in columns if name not in found}
    names = sorted(every, key=lambda name: -every[name].value)
    intervals = {
        name: each.interval if np.isfinite(each.interval[0]) else None for name, each in every.items()
    }
    shown = names[:_MAX_RANKED]
    low, high = zip(*(intervals[name] or (None, None) for name in shown), strict=True)
    series = Series("importance", shown, [every[name].value for name in shown], low, high)
    note = method + _first(len(shown), len(names))
    # It stops at the first doubtful column: among many, some further down look sure by chance.
    sure = ", then ".join(takewhile(lambda name: every[name].interval[0] > 0, names[:_MAX_NAMED]))
    return Explanation(
        importances=[
            {"feature": name, "importance": every[name].value, "interval": intervals[name]} for name in names
        ],
        metric=metric,
        method=method,
        summary=f"The winner relies most on {sure}." if sure else _NONE_STANDS_OUT,
        findings=[asdict(Chart(title=title, note=note, section=_SECTION, kind="ranked", series=[series]))],
    )


def tree_importances(model: PoolModel, shuffled: Importances) -> list[dict[str, Any]]:
    """Each column's share of the shipped trees' gain, over the members by their weights."""
    pool, shares = model.pool, np.zeros(len(model.pool.names))
    for member, weight in zip(model.members, model.blend.weights, strict=True):
        for predictor in member.predictors:
            if (gains := own_importance(predictor, len(pool.owners))).sum() > 0:
                shares += pool.by_column(gains / gains.sum()) * weight / len(member.predictors)
    if not shares.any():
        return []
    shares /= shares.sum()
    distinct = np.array([len(np.unique(cells)) for cells in pool.cells.T])
    marks = inflated(shares, distinct, [shuffled[name] for name in pool.names])
    order = np.argsort(-shares, kind="stable")
    return [{"feature": pool.names[at], "share": shares[at], "inflated": marks[at]} for at in order]


def tree_listing(shares: Sequence[dict[str, Any]], shuffled: Importances) -> Listing:
    total, rows = sum(max(each.value, 0) for each in shuffled.values()) or 1, []
    for each in shares[:_MAX_RANKED]:
        name, mark = each["feature"], " (inflated)" if each["inflated"] else ""
        rows.append([name + mark, f"{each['share']:.1%}", f"{max(shuffled[name].value, 0) / total:.1%}"])
    return Listing(
        title="The trees' own importance",
        note="Gain is counted on the training rows, where a column of many values can fit noise. "
        "Such a column is marked as inflated if its share is at least twice what unseen rows bear out."
        + _first(len(rows), len(shares)),
        section=_SECTION,
        columns=["column", "share of gain", "share by shuffling"],
        rows=rows,
    )


def shap_summaries(found: Attribution, columns: Sequence[Column]) -> list[Swarm]:
    """For the second of two classes, the commonest few of more, or the one output of a regression."""
    target = found.scale.target
    if len(target.classes) <= 2:
        return [_swarm("SHAP summary", found, found.shapley.values.shape[2] - 1, columns)]
    commonest = np.argsort(-np.bincount(target.y[target.y >= 0]), kind="stable")[:_MAX_CLASSES]
    return [_swarm(f"SHAP summary for {target.classes[at]}", found, at, columns) for at in commonest]


def _swarm(title: str, found: Attribution, output: int, columns: Sequence[Column]) -> Swarm:
    """Each column's points are sorted and shaded by fifths, so that no row can be put together again."""
    values, labels, points, shades = found.shapley.values[:, :, output], [], [], []
    for at in np.argsort(-np.abs(values).mean(axis=0), kind="stable")[:_MAX_SWARMS]:
        column, order = columns[at], np.argsort(values[:, at])
        # Two common categories can be shaded like low and high.
        levels = column.levels or []
        is_pair = len(levels) == 2 and (column.numbers == 1).sum() >= MIN_OF_A_LEVEL
        labels.append(f"{column.name} (high: {levels[1]})" if is_pair else column.name)
        points.append(values[order, at].tolist())
        is_ordered = is_pair or not column.is_category
        shades.append(_shades(column.numbers[found.rows[order]]) if is_ordered else [None] * len(order))
    note = f"How far each column moves the prediction, for {len(values):,} rows. "
    note += f"The values are {found.method_words}.{_first(len(labels), len(columns))}"
    x_label = found.scale.words(output)
    return Swarm(
        title=title, note=note, section=_SECTION, labels=labels, values=points, shades=shades, x_label=x_label
    )


def _shades(numbers: np.ndarray) -> list[float | None]:
    ranks = pd.Series(numbers).rank()
    shares = (ranks - ranks.min()) / (ranks.max() - ranks.min() or 1)
    shades = (shares * (_SHADES - 1)).round() / (_SHADES - 1)
    return [None if np.isnan(shade) else shade for shade in shades]


def _first(shown: int, columns: int) -> str:
    return f" The first {shown} of {columns:,} columns." if shown < columns else ""
