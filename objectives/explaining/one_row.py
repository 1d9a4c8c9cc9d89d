"""Why one row gets its prediction: SHAP values and LIME, on one scale."""

from dataclasses import asdict, replace
from typing import Any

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

_MAX_NEIGHBOURS, _MIN_NEIGHBOURS, _NEIGHBOURS_A_COLUMN = 5000, 200, 4
_MAX_STEPS = 12
_POOR_FIT = 0.5


def explain_row(
    model: PoolModel, target: Target, columns: list[str], number: int, label: Any, run: Run
) -> RowExplanation:
    """The pool's first row is explained, and the rest its background. `columns` include unused ones."""
    pool, rng = model.pool, np.random.default_rng(0)
    background, outputs = np.arange(1, len(pool.cells)), model(pool.cells[:1])
    output = _output(target, outputs[0], label)
    found = Attributor(model, target, background).one(0, run.share(0.75), rng)
    weights, r_squared, spreads = _lime(model, found.scale, output, run, rng)
    prediction = float(found.scale(outputs)[0, output])
    shap = by_size(pool.names, found.shapley.values[0, :, output], columns)
    effects = by_size(pool.names, weights, columns)
    slopes = dict(zip(pool.names, (weights / spreads).tolist(), strict=True))
    error = 0.0 if found.shapley.errors is None else float(found.shapley.errors[0, :, output].max())
    decided = model.blend.decide(outputs)[0]
    predicted = target.classes[decided] if target.classes else prediction
    chance = f", with probability {outputs[0, decided]:.3f}" if target.classes else ""
    errors = f", with standard errors up to {cell(error, 2)}" if error else ""
    explanation = RowExplanation(
        row=number,
        prediction=prediction,
        base_value=prediction - sum(shap.values()),
        scale=found.scale.words(output),
        label=target.classes[output] if target.classes else None,
        probability=float(outputs[0, output]) if target.classes else None,
        predicted=predicted,
        values={column.name: column.shown(0) for column in pool.columns if column.is_readable},
        shap=shap,
        shap_method=found.method,
        shap_error=error,
        lime={name: slopes.get(name, 0.0) for name in effects},
        lime_effects=effects,
        lime_fit=r_squared,
        summary=f"For row {number}, the winner predicts {target.name} = {cell(predicted, 6)}{chance}.",
        notes=[f"SHAP values are {found.method_words}{errors}.", _fit_words(r_squared)],
    )
    return replace(explanation, findings=list(map(asdict, _findings(explanation))))


def _output(target: Target, outputs: np.ndarray, label: Any) -> int:
    """The class asked for; else the second of two, or the predicted one of more."""
    if label is None:
        return int(outputs.argmax()) if len(outputs) > 2 else len(outputs) - 1
    keys = [label_key(str(each)) for each in target.classes]
    if label_key(str(label)) not in keys:
        require_known("class", str(label), [str(each) for each in target.classes])
    return keys.index(label_key(str(label)))


def _lime(
    model: PoolModel, scale: Scale, output: int, run: Run, rng: np.random.Generator
) -> tuple[np.ndarray, float | None, np.ndarray]:
    """The slopes, R² and the slopes' units. A neighbour keeps each cell or, at even odds, takes another."""
    pool, width = model.pool, len(model.pool.names)
    count = min(model.affordable(0.8 * run.seconds_left), _MAX_NEIGHBOURS)
    count = int(max(count, _MIN_NEIGHBOURS, _NEIGHBOURS_A_COLUMN * width))
    cells, offsets, spreads = np.zeros((count, width), np.int32), np.zeros((count, width)), np.ones(width)
    for at, column in enumerate(pool.columns):
        is_number = _has_slope(column)
        donors = np.flatnonzero(~np.isnan(column.numbers)) if is_number else np.arange(len(pool.cells))
        cells[:, at] = pool.cells[rng.choice(donors, count) * (rng.random(count) < 0.5), at]
        if is_number:
            spreads[at] = column.numbers[donors].std() or 1.0
            offsets[:, at] = (column.numbers[cells[:, at]] - column.numbers[0]) / spreads[at]
        else:
            offsets[:, at] = -1.0 * (cells[:, at] != 0)
    return *local_fit(offsets, scale(model(cells))[:, output]), spreads


def _has_slope(column: Column) -> bool:
    known = column.numbers[~np.isnan(column.numbers)]
    return not column.is_category and not np.isnan(column.numbers[0]) and np.ptp(known) > 0


def by_size(names: list[str], values: np.ndarray, every: list[str]) -> dict[str, float]:
    """The values by name, largest in size first. The rest of `every` column gets zero."""
    found = dict.fromkeys(every, 0.0) | dict(zip(names, (values + 0.0).tolist(), strict=True))
    return dict(sorted(found.items(), key=lambda item: -abs(item[1])))


def _fit_words(r_squared: float | None) -> str:
    if r_squared is None:
        return "LIME has nothing to fit: the prediction does not vary near this row."
    doubt = "; that is a poor fit, so trust the SHAP values more" if r_squared < _POOR_FIT else ""
    return f"LIME's linear model explains {r_squared:.0%} of the variation near this row{doubt}."


def _findings(row: RowExplanation) -> tuple[Waterfall, Chart]:
    def label(name: str) -> str:
        return f"{name} = {cell(row.values[name], 6) or '(missing)'}" if name in row.values else name

    steps = [(label(name), value) for name, value in row.shap.items() if value]
    if len(steps) > _MAX_STEPS:
        rest = [value for _, value in steps[_MAX_STEPS - 1 :]]
        steps[_MAX_STEPS - 1 :] = [(f"{len(rest)} other columns", sum(rest))]
    largest = [name for name, value in row.lime_effects.items() if value][:_MAX_STEPS]
    common: dict[str, Any] = {"section": f"Row {row.row}", "raw_rows": True}
    waterfall = Waterfall(
        title="From the base value to this prediction",
        note=row.notes[0],
        labels=[name for name, _ in steps],
        steps=[value for _, value in steps],
        start=row.base_value,
        x_label=row.scale,
        **common,
    )
    weights = Series("weight", list(map(label, largest)), [row.lime_effects[name] for name in largest])
    note = (
        "The effect of one standard deviation more of a number, or of this category or gap against "
        f"the others. {row.notes[1]}"
    )
    return waterfall, Chart(
        title="LIME", note=note, kind="ranked", series=[weights], y_label=row.scale, **common
    )
