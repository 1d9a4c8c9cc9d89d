"""Why one row gets its prediction: SHAP values and LIME, on one scale."""

from dataclasses import asdict, replace
from typing import Any, NamedTuple

import numpy as np

from ...algorithms.explaining.lime import local_fit
from ..contender import Run
from ..errors import require_known
from ..features import label_key
from ..findings import Chart, Series, Waterfall
from ..formatting import cell
from ..supervised.data.target import Target
from .attribution import Attributor, Scale
from .pool import Column, PoolModel
from .result import RowExplanation

_SHAP_TIME_SHARE = 0.75
_LIME_TIME_SHARE = 0.8
"""Of the time that SHAP has left."""
_MAX_NEIGHBOURS = 5000
_MIN_NEIGHBOURS = 200
_NEIGHBOURS_A_COLUMN = 4
_MAX_STEPS = 12
_POOR_FIT = 0.5
"""An R² of LIME's below this gets a warning."""


class _Lime(NamedTuple):
    effects: np.ndarray
    """For each column, the slope for a step of its spread."""
    r_squared: float | None
    spreads: np.ndarray
    """A number's standard deviation, and 1 for any other column."""


def explain_row(
    model: PoolModel, target: Target, columns: list[str], number: int, label: Any, run: Run
) -> RowExplanation:
    """The pool's first row is explained, and the rest its background. `columns` include unused ones."""
    pool = model.pool
    rng = np.random.default_rng(0)
    background = np.arange(1, len(pool.cells))
    outputs = model(pool.cells[:1])
    output = _output(target, outputs[0], label)

    attribution = Attributor(model, target, background).one(0, run.share(_SHAP_TIME_SHARE), rng)
    scale = attribution.scale
    prediction = float(scale(outputs)[0, output])
    shap = by_size(pool.names, attribution.shapley.values[0, :, output], columns)
    error = 0.0
    if attribution.shapley.errors is not None:
        error = float(attribution.shapley.errors[0, :, output].max())
    errors = f", with standard errors up to {cell(error, 2)}" if error else ""

    lime = _lime(model, scale, output, run, rng)
    effects = by_size(pool.names, lime.effects, columns)
    slopes = dict(zip(pool.names, (lime.effects / lime.spreads).tolist(), strict=True))

    decided = model.blend.decide(outputs)[0]
    if target.classes:
        predicted = target.classes[decided]
        chance = f", with probability {outputs[0, decided]:.3f}"
        explained_class = target.classes[output]
        probability = float(outputs[0, output])
    else:
        predicted = prediction
        chance = ""
        explained_class = None
        probability = None
    explanation = RowExplanation(
        row=number,
        prediction=prediction,
        base_value=prediction - sum(shap.values()),
        scale=scale.words(output),
        label=explained_class,
        probability=probability,
        predicted=predicted,
        values={column.name: column.shown(0) for column in pool.columns if column.is_readable},
        shap=shap,
        shap_method=attribution.method,
        shap_error=error,
        lime={name: slopes.get(name, 0.0) for name in effects},
        lime_effects=effects,
        lime_fit=lime.r_squared,
        summary=f"For row {number}, the winner predicts {target.name} = {cell(predicted, 6)}{chance}.",
        notes=[f"SHAP values are {attribution.method_words}{errors}.", _fit_words(lime.r_squared)],
    )
    charts = [_waterfall(explanation), _lime_chart(explanation)]
    return replace(explanation, findings=[asdict(chart) for chart in charts])


def _output(target: Target, outputs: np.ndarray, label: Any) -> int:
    """The class asked for; else the second of two, or the predicted one of more."""
    if label is None:
        if len(outputs) > 2:
            return int(outputs.argmax())
        return len(outputs) - 1
    names = [str(known) for known in target.classes]
    keys = [label_key(name) for name in names]
    key = label_key(str(label))
    if key not in keys:
        require_known("class", str(label), names)
    return keys.index(key)


def _lime(model: PoolModel, scale: Scale, output: int, run: Run, rng: np.random.Generator) -> _Lime:
    """A linear fit to neighbours of the first row. Each keeps a cell or, at even odds, takes another."""
    pool = model.pool
    width = len(pool.names)
    count = min(model.affordable(_LIME_TIME_SHARE * run.seconds_left), _MAX_NEIGHBOURS)
    count = int(max(count, _MIN_NEIGHBOURS, _NEIGHBOURS_A_COLUMN * width))
    cells = np.zeros((count, width), np.int32)
    offsets = np.zeros((count, width))
    spreads = np.ones(width)
    for place, column in enumerate(pool.columns):
        is_number = _has_slope(column)
        donors = np.arange(len(pool.cells))
        if is_number:
            donors = np.flatnonzero(~np.isnan(column.numbers))
        drawn = rng.choice(donors, count)
        is_replaced = rng.random(count) < 0.5
        cells[:, place] = pool.cells[np.where(is_replaced, drawn, 0), place]
        if is_number:
            spreads[place] = column.numbers[donors].std() or 1.0
            offsets[:, place] = (column.numbers[cells[:, place]] - column.numbers[0]) / spreads[place]
        else:
            offsets[:, place] = -1.0 * (cells[:, place] != 0)
    effects, r_squared = local_fit(offsets, scale(model(cells))[:, output])
    return _Lime(effects, r_squared, spreads)


def _has_slope(column: Column) -> bool:
    known = column.numbers[~np.isnan(column.numbers)]
    return not column.is_category and not np.isnan(column.numbers[0]) and np.ptp(known) > 0


def by_size(names: list[str], values: np.ndarray, every: list[str]) -> dict[str, float]:
    """The values by name, largest in size first. The rest of `every` column gets zero."""
    sizes = (values + 0.0).tolist()  # The sum turns -0.0 into 0.0.
    by_name = dict.fromkeys(every, 0.0) | dict(zip(names, sizes, strict=True))
    return dict(sorted(by_name.items(), key=lambda item: -abs(item[1])))


def _fit_words(r_squared: float | None) -> str:
    if r_squared is None:
        return "LIME has nothing to fit: the prediction does not vary near this row."
    doubt = "; that is a poor fit, so trust the SHAP values more" if r_squared < _POOR_FIT else ""
    return f"LIME's linear model explains {r_squared:.0%} of the variation near this row{doubt}."


def _cell_label(row: RowExplanation, column: str) -> str:
    if column not in row.values:
        return column
    value = cell(row.values[column], 6) or "(missing)"
    return f"{column} = {value}"


def _waterfall(row: RowExplanation) -> Waterfall:
    steps = [(_cell_label(row, name), value) for name, value in row.shap.items() if value]
    if len(steps) > _MAX_STEPS:
        rest = [value for _, value in steps[_MAX_STEPS - 1 :]]
        steps[_MAX_STEPS - 1 :] = [(f"{len(rest)} other columns", sum(rest))]
    return Waterfall(
        title="From the base value to this prediction",
        note=row.notes[0],
        labels=[name for name, _ in steps],
        steps=[value for _, value in steps],
        start=row.base_value,
        x_label=row.scale,
        section=f"Row {row.row}",
        raw_rows=True,
    )


def _lime_chart(row: RowExplanation) -> Chart:
    largest = [name for name, value in row.lime_effects.items() if value][:_MAX_STEPS]
    labels = [_cell_label(row, name) for name in largest]
    weights = Series("weight", labels, [row.lime_effects[name] for name in largest])
    note = (
        "The effect of one standard deviation more of a number, or of this category or gap against "
        f"the others. {row.notes[1]}"
    )
    return Chart(
        title="LIME",
        note=note,
        kind="ranked",
        series=[weights],
        y_label=row.scale,
        section=f"Row {row.row}",
        raw_rows=True,
    )
