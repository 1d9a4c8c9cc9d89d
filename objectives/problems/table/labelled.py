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
from ...supervised.data.target import Target
from ...supervised.fitted.outcomes import Labelled
from .inputs import Inputs
from .target import labels_like
from .units import rounded_hashes, row_hashes

_SAMPLE_ROWS = 2000
_CLOSE_BY_CHANCE = 0.05


def read_labelled(model: Any, source: Any, by: Sequence[str], options: ReadOptions | None) -> Labelled:
    """A weight or a group counts where the rows have that column."""
    plan, claim = model.encoder.plan, model.claim
    if not (column := next(iter(plan.with_role(Role.TARGET)), claim.target)):
        raise InputError("A file that an earlier release exported does not name its target. Export it again.")
    classes = [str(each) if isinstance(each, pd.Interval) else each for each in model.classes]
    target = Target(column, np.arange(2), classes)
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

    counts = np.isfinite(joined["y"])
    if not counts.any():
        raise InputError(f"No row has a value of {target.name!r}, so there is nothing to score.")
    notes = [*notes, *remarks.notes(), *drift.notes()]
    if not counts.all():
        notes.append(f"Rows without a target were set aside: {np.sum(~counts):,}.")
        joined = {key: each[counts] for key, each in joined.items()}
    if "weights" not in joined and (weight := plan.with_role(Role.WEIGHT)):
        notes.append(f"These rows have no {weight[0]}, so they weigh the same, unlike those of the verdict.")
    units = _units(joined["groups"]) if "groups" in joined else None
    outcomes = model.outcomes(joined["y"], joined["answers"], units, joined.get("weights"))
    is_learnt = (
        _are_among(joined["hashes"], claim.learnt) if "hashes" in joined else np.zeros(len(outcomes), bool)
    )
    if "is_close" in joined and joined["is_close"].any():
        is_learnt = is_learnt | joined["is_close"]
        notes.append("Training rows are here with other rounding. If it is coarse, some have been missed.")
    # A column that the study did not have has no format yet.
    columns = {name: frame[name] if name in plan.columns else read_table(frame[[name]])[name] for name in by}
    return Labelled(outcomes, is_learnt, {name: each[counts] for name, each in columns.items()}, notes)


def _of_a_batch(model: Any, inputs: Inputs, target: Target, by: Sequence[str]) -> dict[str, Any]:
    sheet, claim = inputs.sheet, model.claim
    sheet.verbatim = frozenset([target.name])
    y = labels_like(target, sheet, advice="Mend it, or empty such cells to set their rows aside.")
    y[rows_of_totals(sheet, [*model.encoder.columns, target.name])] = np.nan
    part = {"y": y, "answers": model.answers_for(inputs), "frame": sheet.frame_of(by)}
    if claim.learnt is not None:
        part["hashes"] = row_hashes(inputs.matrix, claim.features)
    if len(claim.rounded):
        part["is_close"] = _learnt_but_for_rounding(inputs.matrix, part["hashes"], claim)
    for name in sheet.plan.with_role(Role.WEIGHT):
        if _has(sheet, name):
            part["weights"] = weights = sheet.numbers(name)
            if not np.all(weights[np.isfinite(y)] >= 0):
                raise InputError(f"Every row needs a weight of 0 or more in {name!r}.")
    if claim.group and _has(sheet, claim.group):
        part["groups"] = sheet.frame_of([claim.group])[claim.group].to_numpy(object)
    return part


def _learnt_but_for_rounding(matrix: np.ndarray, hashes: np.ndarray, claim: Any) -> np.ndarray:
    """None, unless more rows of a sample are so than chance explains."""
    steps, known = claim.rounded

    def are_close(rows: slice) -> np.ndarray:
        return _are_among(rounded_hashes(matrix[rows], claim.features, steps), known)

    sample = slice(None, None, max(len(matrix) // _SAMPLE_ROWS, 1))
    if np.mean(are_close(sample) & ~_are_among(hashes[sample], claim.learnt)) > _CLOSE_BY_CHANCE:
        return are_close(slice(None))
    return np.zeros(len(matrix), bool)


def _has(sheet: Sheet, name: str) -> bool:
    return bool(find_columns(unique_names(sheet.table.header), [name]))


def _units(groups: np.ndarray) -> np.ndarray:
    """A row without a group stands alone."""
    codes = pd.factorize(groups)[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _are_among(hashes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """`known` are in order."""
    if not len(known):
        return np.zeros(len(hashes), bool)
    return known.take(np.searchsorted(known, hashes), mode="clip") == hashes
