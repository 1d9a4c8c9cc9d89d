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
_MAX_COLUMNS, _MIN_COLUMNS = 8, 4
_POINTS, _MAX_LEVELS = 20, 12
_MAX_ROWS, _MIN_ROWS, _ROWS_DRAWN = 500, 30, 30
_MAX_CLASSES_DRAWN = 4
_MAX_EVENT_LENGTH = 12
_GAP = "(missing)"


@dataclass(frozen=True)
class Curves:
    column: Column
    values: list[Any]
    """None, in the last place, stands for a gap."""
    outputs: np.ndarray
    """Rows by values by outputs."""


def dependence(model: PoolModel, order: Sequence[str], run: Run) -> list[Curves]:
    """For the first columns in `order` that have values to compare."""
    pool = model.pool
    affordable = model.affordable(0.9 * run.seconds_left)
    count = int(np.clip(affordable / (_POINTS * _MIN_ROWS), _MIN_COLUMNS, _MAX_COLUMNS))
    grids: dict[int, np.ndarray] = {}
    for at in (pool.names.index(name) for name in order if name in pool.names):
        if len(grids) < count and len(grid := _grid(pool.columns[at])) > 1:
            grids[at] = grid
    size = np.clip(affordable / max(sum(map(len, grids.values())), 1), _MIN_ROWS, _MAX_ROWS)
    return [_curves(model, pool.cells[: int(size)], at, grid) for at, grid in grids.items()]


def _curves(model: PoolModel, rows: np.ndarray, at: int, grid: np.ndarray) -> Curves:
    column = model.pool.columns[at]
    outputs = individual_curves(model, rows, at, model.pool.cells[grid, at])
    if column.is_category:  # Having no order of their own, they go by their effect, and a gap last.
        order = np.lexsort((outputs[:, :, -1].mean(axis=0), np.isnan(column.numbers[grid])))
        grid, outputs = grid[order], outputs[:, order]
    return Curves(column, [column.shown(row) for row in grid], outputs)


def averages(curves: Curves, target: Target) -> dict[str, Any]:
    means = dict(zip(target.classes or [target.name], curves.outputs.mean(axis=0).T, strict=True))
    return {"feature": curves.column.name, "values": curves.values, "mean": means}


def chart(curves: Curves, target: Target, rng: np.random.Generator) -> Chart:
    """The single curves do not show their rows' own values, and each plot draws its own."""
    column, means, classes = curves.column, curves.outputs.mean(axis=0), target.classes
    moved_most = np.argsort(-np.ptp(means, axis=0), kind="stable")[:_MAX_CLASSES_DRAWN].tolist()
    drawn = moved_most if len(classes) > 2 else [means.shape[1] - 1]
    x = [value for value in curves.values if value is not None]
    if column.is_category or len(x) < 2:  # Then a gap stands among the values, and not as a line of its own.
        x = [_GAP if value is None else str(value) for value in curves.values]
    singles = rng.permutation(curves.outputs[:, : len(x), drawn[0]])[:_ROWS_DRAWN]
    series = [Series("single rows", x, single.tolist(), style="faint") for single in singles]
    for output in sorted(drawn):
        name = str(classes[output]) if len(classes) > 2 else "average"
        series.append(Series(name, x, means[: len(x), output].tolist()))
    whose = f", for {classes[drawn[0]]}" if len(classes) > 2 else ""
    note = f"The average over {len(curves.outputs):,} rows; grey lines are single rows{whose}."
    if len(x) < len(curves.values):
        series.append(Series("when missing", [x[0], x[-1]], [means[-1, drawn[0]]] * 2, style="reference"))
    event = _event(target) if len(classes) == 2 else "the class"
    return Chart(
        title=column.name,
        note=note,
        section=_SECTION,
        kind="line",
        series=series,
        x_label=column.name,
        y_label=f"probability of {event}" if classes else f"predicted {target.name}",
    )


def _event(target: Target) -> str:
    """An axis has little room, but a label such as 1 or yes says nothing alone."""
    whole, label = f"{target.name} = {target.classes[1]}", str(target.classes[1])
    return whole if len(whole) <= _MAX_EVENT_LENGTH or len(label) <= 3 else label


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
