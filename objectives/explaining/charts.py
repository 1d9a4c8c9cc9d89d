"""Importances and SHAP values as findings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..findings import Chart, Listing, Series, Swarm
from .attribution import Attribution
from .pool import MIN_OF_A_LEVEL, Column

SECTION = "What the winner relies on"
_MAX_RANKED, _MAX_SWARMS, _MAX_CLASSES = 20, 12, 3
_SHADES = 5


def importance_chart(title: str, importances: Sequence[dict[str, Any]], note: str) -> Chart:
    shown = importances[:_MAX_RANKED]
    low, high = zip(*(each["interval"] or (None, None) for each in shown), strict=True)
    names, values = ([each[key] for each in shown] for key in ("feature", "importance"))
    return Chart(
        title=title,
        note=note + _left_off(len(shown), len(importances)),
        section=SECTION,
        kind="ranked",
        series=[Series("importance", names, values, low, high)],
    )


def tree_listing(shares: Sequence[dict[str, Any]], importances: Sequence[dict[str, Any]]) -> Listing:
    total = sum(max(each["importance"], 0) for each in importances) or 1
    shuffled = {each["feature"]: max(each["importance"], 0) / total for each in importances}
    rows = [
        [
            each["feature"] + " (inflated)" * bool(each["inflated"]),
            f"{each['share']:.1%}",
            f"{shuffled[each['feature']]:.1%}",
        ]
        for each in shares[:_MAX_RANKED]
    ]
    return Listing(
        title="The trees' own importance",
        note="Gain is counted on the training rows, where a column of many values can fit noise. "
        "Such a column is marked as inflated if its share is at least twice what unseen rows bear out."
        + _left_off(len(rows), len(shares)),
        section=SECTION,
        columns=["column", "share of gain", "share by shuffling"],
        rows=rows,
    )


def shap_summaries(found: Attribution, columns: Sequence[Column]) -> list[Swarm]:
    """Each column's points are sorted and shaded by fifths, so that no row can be put together again."""
    values, target = found.shapley.values, found.scale.target
    outputs = [values.shape[2] - 1]
    if len(target.classes) > 2:
        outputs = np.argsort(-np.bincount(target.y[target.y >= 0]), kind="stable")[:_MAX_CLASSES].tolist()
    swarms = []
    for output in outputs:
        shown = np.argsort(-np.abs(values[:, :, output]).mean(axis=0), kind="stable")[:_MAX_SWARMS]
        orders = [np.argsort(values[:, at, output]) for at in shown]
        swarms.append(
            Swarm(
                title="SHAP summary" + (f" for {target.classes[output]}" if len(target.classes) > 2 else ""),
                note=f"How far each column moves the prediction, for {len(values):,} rows. "
                f"The values are {found.method_words}." + _left_off(len(shown), len(columns)),
                section=SECTION,
                labels=[_swarm_label(columns[at]) for at in shown],
                values=[values[order, at, output].tolist() for at, order in zip(shown, orders, strict=True)],
                shades=[
                    _shades(columns[at], found.rows[order]) for at, order in zip(shown, orders, strict=True)
                ],
                x_label=found.scale.words(output),
            )
        )
    return swarms


def _higher_of_two(column: Column) -> str | None:
    """Two common categories can be shaded like low and high."""
    if column.levels is None or len(column.levels) != 2:
        return None
    return column.levels[1] if (column.numbers == 1).sum() >= MIN_OF_A_LEVEL else None


def _swarm_label(column: Column) -> str:
    return f"{column.name} (high: {higher})" if (higher := _higher_of_two(column)) else column.name


def _shades(column: Column, rows: np.ndarray) -> list[float | None]:
    if column.is_category and not _higher_of_two(column):
        return [None] * len(rows)
    ranks = pd.Series(column.numbers[rows]).rank().to_numpy()
    lowest, highest = np.fmin.reduce(ranks), np.fmax.reduce(ranks)
    shades = np.round((ranks - lowest) / (highest - lowest or 1) * (_SHADES - 1)) / (_SHADES - 1)
    return [None if np.isnan(shade) else shade for shade in shades.tolist()]


def _left_off(shown: int, columns: int) -> str:
    return f" The first {shown} of {columns:,} columns." if shown < columns else ""
