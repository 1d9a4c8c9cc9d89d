"""Why one row gets its prediction: SHAP values and LIME, on one scale."""

from dataclasses import asdict
from typing import Any

import numpy as np

from ...algorithms.explaining.lime import LocalFit, local_fit
from ..contender import Run
from ..errors import require_known
from ..features import label_key
from ..findings import Chart, Finding, Series, Waterfall
from ..formatting import cell
from ..supervised.target import Target
from .attribution import Attributor, Scale
from .pool import Column, Oracle
from .result import RowExplanation

_MAX_NEIGHBOURS, _MIN_NEIGHBOURS, _NEIGHBOURS_A_COLUMN = 5000, 200, 4
_MAX_STEPS = 12
_POOR_FIT = 0.5


def explain_row(
    oracle: Oracle, target: Target, columns: list[str], number: int, label: Any, run: Run
) -> RowExplanation:
    """The pool's first row is explained, and the rest its background. `columns` include unused ones."""
    pool, rng = oracle.pool, np.random.default_rng(0)
    background, outputs = np.arange(1, len(pool.cells)), oracle(pool.cells[:1])
    output = _output(target, outputs[0], label)
    found = Attributor(oracle, target, background).one(0, run.share(0.75), rng)
    fit, spreads = _lime(oracle, found.scale, output, run, rng)
    prediction, scale = float(found.scale(outputs)[0, output]), found.scale.words(output)
    shap = _by_size(pool.names, found.shapley.values[0, :, output], columns)
    effects = _by_size(pool.names, fit.slopes, columns)
    slopes = dict(zip(pool.names, (fit.slopes / spreads).tolist(), strict=True))
    values = {column.name: column.shown(0) for column in pool.columns if column.is_readable}
    base = prediction - sum(shap.values())
    error = 0.0 if found.shapley.errors is None else float(found.shapley.errors[0, :, output].max())
    decided = oracle.blend.decide(outputs)[0]
    predicted = target.classes[decided] if target.classes else prediction
    chance = f", with probability {outputs[0, decided]:.3f}" if target.classes else ""
    method = f"SHAP values are {found.method_words}" + (
        f", with standard errors up to {cell(error, 2)}" if error else ""
    )
    notes = [f"{method}.", _fit_words(fit)]
    return RowExplanation(
        row=number,
        prediction=prediction,
        base_value=base,
        scale=scale,
        label=target.classes[output] if target.classes else None,
        probability=float(outputs[0, output]) if target.classes else None,
        predicted=predicted,
        values=values,
        shap=shap,
        shap_method=found.method,
        shap_error=error,
        lime={name: slopes.get(name, 0.0) for name in effects},
        lime_effects=effects,
        lime_fit=fit.r_squared,
        summary=f"For row {number}, the winner predicts {target.name} = {cell(predicted, 6)}{chance}.",
        notes=notes,
        findings=[asdict(each) for each in _findings(number, values, shap, effects, base, scale, notes)],
    )


def _output(target: Target, outputs: np.ndarray, label: Any) -> int:
    """The class asked for; else the second of two, or the predicted one of more."""
    if label is None:
        return int(outputs.argmax()) if len(outputs) > 2 else len(outputs) - 1
    keys = [label_key(str(each)) for each in target.classes]
    if label_key(str(label)) not in keys:
        require_known("class", str(label), [str(each) for each in target.classes])
    return keys.index(label_key(str(label)))


def _lime(
    oracle: Oracle, scale: Scale, output: int, run: Run, rng: np.random.Generator
) -> tuple[LocalFit, np.ndarray]:
    """With its units. A neighbour keeps each of the row's cells or, at even odds, takes another's."""
    pool, width = oracle.pool, len(oracle.pool.names)
    count = min(oracle.affordable(0.8 * run.seconds_left), _MAX_NEIGHBOURS)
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
    return local_fit(offsets, scale(oracle(cells))[:, output]), spreads


def _has_slope(column: Column) -> bool:
    known = column.numbers[~np.isnan(column.numbers)]
    return not column.is_category and not np.isnan(column.numbers[0]) and np.ptp(known) > 0


def _by_size(names: list[str], values: np.ndarray, every: list[str]) -> dict[str, float]:
    found = dict.fromkeys(every, 0.0) | dict(zip(names, (values + 0.0).tolist(), strict=True))
    return dict(sorted(found.items(), key=lambda item: -abs(item[1])))


def _fit_words(fit: LocalFit) -> str:
    if fit.r_squared is None:
        return "LIME has nothing to fit: the prediction does not vary near this row."
    doubt = "; that is a poor fit, so trust the SHAP values more" if fit.r_squared < _POOR_FIT else ""
    return f"LIME's linear model explains {fit.r_squared:.0%} of the variation near this row{doubt}."


def _findings(
    number: int,
    values: dict[str, Any],
    shap: dict[str, float],
    effects: dict[str, float],
    base: float,
    scale: str,
    notes: list[str],
) -> list[Finding]:
    def label(name: str) -> str:
        return f"{name} = {cell(values[name], 6) or '(missing)'}" if name in values else name

    moved = [name for name, value in shap.items() if value]
    shown = moved if len(moved) <= _MAX_STEPS else moved[: _MAX_STEPS - 1]
    labels, steps = [label(name) for name in shown], [shap[name] for name in shown]
    if rest := moved[len(shown) :]:
        labels.append(f"{len(rest)} other columns")
        steps.append(sum(shap[name] for name in rest))
    largest = [name for name, value in effects.items() if value][:_MAX_STEPS]
    common: dict[str, Any] = {"section": f"Row {number}", "raw_rows": True}
    return [
        Waterfall(
            title="From the base value to this prediction",
            note=notes[0],
            labels=labels,
            steps=steps,
            start=base,
            x_label=scale,
            **common,
        ),
        Chart(
            title="LIME",
            note="The effect of one standard deviation more of a number, or of this category or gap against "
            f"the others. {notes[1]}",
            kind="ranked",
            series=[Series("weight", [label(name) for name in largest], [effects[name] for name in largest])],
            y_label=scale,
            **common,
        ),
    ]
