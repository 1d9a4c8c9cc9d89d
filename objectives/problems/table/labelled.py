"""New rows with their labels, as a table's model scores them. They are read a batch at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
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
from .target import labels_like, storable_classes
from .units import rounded_hashes, row_hashes

_SAMPLE_ROWS = 2000
_CLOSE_BY_CHANCE = 0.05
"""The share of new rows that may equal a training row after rounding, without being one."""


@dataclass
class _Scored:
    """What scoring takes of some rows. A field is None where the model or the rows lack what it needs."""

    y: np.ndarray
    answers: np.ndarray
    hashes: np.ndarray | None = None
    is_close: np.ndarray | None = None
    """Whether each row is a training row but for rounding."""
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None

    @classmethod
    def joined(cls, parts: Sequence["_Scored"]) -> "_Scored":
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._held()}
        return cls(**arrays)

    def where(self, is_kept: np.ndarray) -> "_Scored":
        return _Scored(**{name: getattr(self, name)[is_kept] for name in self._held()})

    def _held(self) -> list[str]:
        return [field.name for field in fields(self) if getattr(self, field.name) is not None]


def read_labelled(model: Any, source: Any, by: Sequence[str], options: ReadOptions | None) -> Labelled:
    """Read and predict the rows. A weight or a group counts where the rows have that column."""
    plan = model.encoder.plan
    claim = model.claim
    column = next(iter(plan.with_role(Role.TARGET)), claim.target)
    if not column:
        raise InputError("A file that an earlier release exported does not name its target. Export it again.")
    target = Target(column, np.arange(2), storable_classes(model.classes))
    in_plan = find_columns(plan.columns, by)
    by = list(dict.fromkeys(in_plan.get(name, name) for name in by))
    optional = list(plan.with_role(Role.WEIGHT))
    if claim.group:
        optional.append(claim.group)
    may_lack = [name for name in optional if name not in [*by, *model.needed_columns]]
    remarks = Remarks()
    drift = Drift(model.encoder.features, model.encoder.spreads)
    parts: list[_Scored] = []
    frames: list[pd.DataFrame] = []
    notes: list[str] = []
    for inputs in model.batches(source, remarks, [target.name, *by, *optional], options, may_lack=may_lack):
        drift.add(inputs.matrix)
        notes = inputs.sheet.table.notes
        part, frame = _of_a_batch(model, inputs, target, by)
        parts.append(part)
        frames.append(frame)
    scored = _Scored.joined(parts)
    frame = pd.concat(frames, ignore_index=True)

    has_label = np.isfinite(scored.y)
    if not has_label.any():
        raise InputError(f"No row has a value of {target.name!r}, so there is nothing to score.")
    notes = [*notes, *remarks.notes(), *drift.notes()]
    if not has_label.all():
        notes.append(f"Rows without a target were set aside: {np.sum(~has_label):,}.")
        scored = scored.where(has_label)
    weight = plan.with_role(Role.WEIGHT)
    if weight and scored.weights is None:
        notes.append(f"These rows have no {weight[0]}, so they weigh the same, unlike those of the verdict.")
    units = None if scored.groups is None else _units(scored.groups)
    outcomes = model.outcomes(scored.y, scored.answers, units, scored.weights)

    if scored.hashes is None:
        is_learnt = np.zeros(len(outcomes), bool)
    else:
        is_learnt = _are_among(scored.hashes, claim.learnt)
    if scored.is_close is not None and scored.is_close.any():
        is_learnt = is_learnt | scored.is_close
        notes.append("Training rows are here with other rounding. If it is coarse, some have been missed.")

    columns = {}
    for name in by:
        # A column that the study did not have has no format yet.
        typed = frame if name in plan.columns else read_table(frame[[name]])
        columns[name] = typed[name][has_label]
    return Labelled(outcomes, is_learnt, columns, notes)


def _of_a_batch(
    model: Any, inputs: Inputs, target: Target, by: Sequence[str]
) -> tuple[_Scored, pd.DataFrame]:
    """The batch's labels and predictions, and its columns `by`."""
    sheet = inputs.sheet
    claim = model.claim
    sheet.verbatim = frozenset([target.name])
    y = labels_like(target, sheet, advice="Mend it, or empty such cells to set their rows aside.")
    y[rows_of_totals(sheet, [*model.encoder.columns, target.name])] = np.nan
    part = _Scored(y, model.answers_for(inputs))
    frame = sheet.frame_of(by)
    if claim.learnt is not None:
        part.hashes = row_hashes(inputs.matrix, claim.features)
    if len(claim.rounded):
        assert part.hashes is not None
        part.is_close = _learnt_but_for_rounding(inputs.matrix, part.hashes, claim)
    for name in sheet.plan.with_role(Role.WEIGHT):
        if _has(sheet, name):
            part.weights = sheet.numbers(name)
            if not np.all(part.weights[np.isfinite(y)] >= 0):
                raise InputError(f"Every row needs a weight of 0 or more in {name!r}.")
    if claim.group and _has(sheet, claim.group):
        part.groups = sheet.frame_of([claim.group])[claim.group].to_numpy(object)
    return part, frame


def _learnt_but_for_rounding(matrix: np.ndarray, hashes: np.ndarray, claim: Any) -> np.ndarray:
    """Which rows equal a training row after rounding. No row does, unless a sample has more than chance."""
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
    """A code for each group. A row without a group stands alone."""
    codes = pd.factorize(groups)[0]
    return np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)


def _are_among(hashes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Whether each hash is among `known`, which are sorted."""
    if not len(known):
        return np.zeros(len(hashes), bool)
    return known.take(np.searchsorted(known, hashes), mode="clip") == hashes
