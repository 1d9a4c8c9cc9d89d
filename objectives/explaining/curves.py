"""How the prediction moves with one column, on average and for single rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...algorithms.explaining.dependence import grid_rows, individual_curves
from ..contender import Run
from ..findings import Chart, Series
from ..supervised.data.target import Target
from .pool import MIN_OF_A_LEVEL, Column, PoolModel

_SECTION = "How each column moves the prediction"
_TIME_SHARE = 0.9
_MAX_COLUMNS = 8
_MIN_COLUMNS = 4
_POINTS = 20
_MAX_LEVELS = 12
_MAX_ROWS = 500
_MIN_ROWS = 30
_ROWS_DRAWN = 30
_MAX_CLASSES_DRAWN = 4
_MAX_EVENT_LENGTH = 12
_MAX_CRYPTIC_LENGTH = 3
"""A label as short as 1 or yes says nothing alone."""
_GAP = "(missing)"


@dataclass(frozen=True)
class Curves:
    column: Column
    values: list[Any]
    """None, in the last place, stands for a gap."""
    outputs: np.ndarray
    """Rows by values by outputs."""


def dependence(model: PoolModel, order: Sequence[str], run: Run) -> list[Curves]:
    """The curves of the first columns in `order` that have values to compare."""
    pool = model.pool
    affordable = model.affordable(_TIME_SHARE * run.seconds_left)
    count = int(np.clip(affordable / (_POINTS * _MIN_ROWS), _MIN_COLUMNS, _MAX_COLUMNS))
    grids: dict[int, np.ndarray] = {}
    for name in order:
        if len(grids) == count:
            break
        if name not in pool.names:
            continue
        place = pool.names.index(name)
        grid = _grid(pool.columns[place])
        if len(grid) > 1:
            grids[place] = grid
    points = sum(len(grid) for grid in grids.values())
    size = int(np.clip(affordable / max(points, 1), _MIN_ROWS, _MAX_ROWS))
    return [_curves(model, pool.cells[:size], place, grid) for place, grid in grids.items()]


def _curves(model: PoolModel, rows: np.ndarray, place: int, grid: np.ndarray) -> Curves:
    column = model.pool.columns[place]
    outputs = individual_curves(model, rows, place, model.pool.cells[grid, place])
    if column.is_category:  # Having no order of their own, they go by their effect, and a gap last.
        order = np.lexsort((outputs[:, :, -1].mean(axis=0), np.isnan(column.numbers[grid])))
        grid = grid[order]
        outputs = outputs[:, order]
    return Curves(column, [column.shown(row) for row in grid], outputs)


def averages(curves: Curves, target: Target) -> dict[str, Any]:
    """The mean curves, as an item of `Explanation.dependence`."""
    means = dict(zip(target.classes or [target.name], curves.outputs.mean(axis=0).T, strict=True))
    return {"feature": curves.column.name, "values": curves.values, "mean": means}


def chart(curves: Curves, target: Target, rng: np.random.Generator) -> Chart:
    """The single curves do not show their rows' own values, and each plot draws its own."""
    column = curves.column
    classes = target.classes
    means = curves.outputs.mean(axis=0)
    if len(classes) > 2:
        drawn = np.argsort(-np.ptp(means, axis=0), kind="stable")[:_MAX_CLASSES_DRAWN].tolist()
        names = {output: str(classes[output]) for output in sorted(drawn)}
        leading = drawn[0]  # The class that moves most.
        whose = f", for {classes[leading]}"
    else:
        leading = means.shape[1] - 1
        names = {leading: "average"}
        whose = ""

    x = _x_values(curves)
    singles = rng.permutation(curves.outputs[:, : len(x), leading])[:_ROWS_DRAWN]
    series = [Series("single rows", x, single.tolist(), style="faint") for single in singles]
    for output, name in names.items():
        series.append(Series(name, x, means[: len(x), output].tolist()))
    if len(x) < len(curves.values):
        series.append(Series("when missing", [x[0], x[-1]], [means[-1, leading]] * 2, style="reference"))
    note = f"The average over {len(curves.outputs):,} rows; grey lines are single rows{whose}."
    return Chart(
        title=column.name,
        note=note,
        section=_SECTION,
        kind="line",
        series=series,
        x_label=column.name,
        y_label=_y_label(target),
    )


def _x_values(curves: Curves) -> list[Any]:
    """Among categories, or beside a single number, a gap is a value too. Otherwise it gets its own line."""
    known = [value for value in curves.values if value is not None]
    if curves.column.is_category or len(known) < 2:
        return [_GAP if value is None else str(value) for value in curves.values]
    return known


def _y_label(target: Target) -> str:
    if not target.classes:
        return f"predicted {target.name}"
    if len(target.classes) != 2:
        return "probability of the class"
    label = str(target.classes[1])
    whole = f"{target.name} = {target.classes[1]}"
    # An axis has little room.
    if len(whole) <= _MAX_EVENT_LENGTH or len(label) <= _MAX_CRYPTIC_LENGTH:
        return f"probability of {whole}"
    return f"probability of {label}"


def _grid(column: Column) -> np.ndarray:
    """Rows of the pool that hold the values to try: the commonest categories, or numbers in order."""
    if not column.is_readable:
        return np.array([], int)
    numbers = column.numbers
    gaps = np.flatnonzero(np.isnan(numbers))
    if column.is_category:
        codes, firsts, counts = np.unique(numbers, return_index=True, return_counts=True)
        counts[np.isnan(codes)] = 0
        common = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
        places = firsts[common[counts[common] >= MIN_OF_A_LEVEL]]
    else:
        places = grid_rows(numbers, _POINTS)
    return np.concatenate([places, gaps[:1]])
