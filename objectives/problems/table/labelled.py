"""New rows with their labels, as a table's model scores them. They are read a batch at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...features.remarks import Drift, Remarks
from ...reading import ReadOptions, Role, Sheet, find_columns, read_table
from ...reading.names import unique_names
from ...reading.totals import rows_of_totals
from ...supervised.outcomes import Labelled
from ...supervised.target import Target
from .inputs import Inputs
from .target import labels_like
from .units import row_hashes


def read_labelled(model: Any, source: Any, by: Sequence[str], options: ReadOptions | None) -> Labelled:
    """A weight or a group counts where the rows have that column."""
    plan, claim = model.encoder.plan, model.claim
    if not (targets := plan.with_role(Role.TARGET)):
        raise InputError(
            "This model does not say which column is its target. Resume its study, and export it."
        )
    classes = [str(each) if isinstance(each, pd.Interval) else each for each in model.classes]
    target = Target(targets[0], np.arange(2), classes)
    in_plan = find_columns(plan.columns, by)
    by = list(dict.fromkeys(in_plan.get(name, name) for name in by))
    optional = [*plan.with_role(Role.WEIGHT), *filter(None, [claim.group])]
    remarks, drift = Remarks(), Drift(model.encoder.features, model.encoder.spreads)
    parts: list[dict[str, Any]] = []
    notes: list[str] = []
    for inputs in model.batches(
        source,
        remarks,
        [target.name, *by, *optional],
        options,
        may_lack=[name for name in optional if name not in [*by, *model.needed_columns]],
    ):
        drift.add(inputs.matrix)
        notes = inputs.sheet.table.notes
        parts.append(_of_a_batch(model, inputs, target, by))
    joined = {key: np.concatenate([part[key] for part in parts]) for key in parts[0] if key != "frame"}
    frame = pd.concat([part["frame"] for part in parts], ignore_index=True)

    counts = np.isfinite(joined["y"]) & (joined.get("weights", 1) > 0)
    if not counts.any():
        raise InputError(f"No row has a value of {target.name!r}, so there is nothing to score.")
    notes = [*notes, *remarks.notes(), *drift.notes()]
    if not counts.all():
        notes.append(f"Rows without a target, or of weight 0, were set aside: {np.sum(~counts):,}.")
        joined = {key: each[counts] for key, each in joined.items()}
    units = _units(joined["groups"]) if "groups" in joined else None
    outcomes = model.outcomes(joined["y"], joined["answers"], units, joined.get("weights"))
    is_learnt = (
        _are_among(joined["hashes"], claim.learnt) if "hashes" in joined else np.zeros(len(outcomes), bool)
    )
    # A column that the study did not have has no format yet.
    columns = {name: frame[name] if name in plan.columns else read_table(frame[[name]])[name] for name in by}
    return Labelled(outcomes, is_learnt, {name: each[counts] for name, each in columns.items()}, notes)


def _of_a_batch(model: Any, inputs: Inputs, target: Target, by: Sequence[str]) -> dict[str, Any]:
    sheet, claim = inputs.sheet, model.claim
    sheet.verbatim = frozenset([target.name])
    y = labels_like(target, sheet)
    y[rows_of_totals(sheet, [*model.encoder.columns, target.name])] = np.nan
    part = {"y": y, "answers": model.answers_for(inputs), "frame": sheet.frame_of(by)}
    if claim.learnt is not None:
        part["hashes"] = row_hashes(inputs.matrix, claim.features)
    for name in sheet.plan.with_role(Role.WEIGHT):
        if _has(sheet, name):
            part["weights"] = weights = sheet.numbers(name)
            if not np.all(weights[np.isfinite(y)] >= 0):
                raise InputError(f"Every row needs a weight of 0 or more in {name!r}.")
    if claim.group and _has(sheet, claim.group):
        part["groups"] = sheet.frame_of([claim.group])[claim.group].to_numpy(object)
    return part


def _has(sheet: Sheet, name: str) -> bool:
    return bool(find_columns(unique_names(sheet.table.header), [name]))


def _units(groups: np.ndarray) -> np.ndarray:
    """A row without a group stands alone."""
    codes = pd.factorize(groups)[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _are_among(hashes: np.ndarray, known: np.ndarray) -> np.ndarray:
    return pd.Series(hashes).isin(known).to_numpy()  # By a hash table, where NumPy would sort.
