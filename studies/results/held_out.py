"""The predictions that a verdict stored for the study's own rows, by fits that had not seen them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa

from ...objectives.errors import InputError
from ...objectives.findings import Listing
from ...objectives.formatting import listed
from ...objectives.model import Predictions
from ...objectives.scoring import segments
from ...objectives.supervised.verdict.held_out import HeldOut
from ...storage import artifacts, catalogue
from ...storage.errors import StorageError
from ..records.stored import StoredStudy, write_once
from ..runs.identity import changes_of_identity
from ..verdict.record import HELD_OUT, OF_THE_VERDICT

_TAKEN = OF_THE_VERDICT + "held-out taken"


def held_out_predictions(study: StoredStudy, model: Any, keep: Sequence[str], table: Any) -> Predictions:
    """A row for each of the data's. `table` is the study's problem, which only `keep` needs."""
    held_out, stored = _stored(study)
    if "files" in stored:
        carried, places = pd.DataFrame({"file": stored["files"]}), np.arange(len(stored["files"]))
    else:
        carried, places = (
            pd.DataFrame({"row": np.arange(len(stored["labelled"]))}),
            np.flatnonzero(stored["labelled"]),
        )
    if keep:
        carried = _checked(study, table).own_columns(keep, as_written=True)
    is_own = held_out.rows < len(places)  # Those of a test file come after them.
    outputs, is_sealed = held_out.outputs[is_own], held_out.is_sealed[is_own]
    answers = np.column_stack([outputs, model.blend.decide(outputs)]) if model.classes else outputs
    predicted = model.as_predictions(answers, pd.DataFrame(index=places[held_out.rows[is_own]])).table
    predicted["held_out"] = np.where(is_sealed, "sealed", "fold")
    notes = []
    if missing := len(carried) - len(predicted):
        notes.append(f"Rows that no fold held out, or that have no target, are left empty: {missing:,}.")
        predicted = predicted.astype({"prediction": object} if model.classes else {}).reindex(carried.index)
    if is_sealed.any():
        _count_look(study)
    return Predictions(predicted, notes).keeping(carried)


def segment_listings(study: StoredStudy, model: Any, by: Sequence[str], table: Any) -> list[Listing]:
    """For a report: the held-out rows' score by each of these columns. `table` is the study's problem."""
    held_out, _ = _stored(study)
    frame = _checked(study, table).own_columns(by)[table.labelled]
    rule = replace(model.claim.rule(model.classes), class_factors=model.blend.class_factors)
    is_own = held_out.rows < len(frame)
    outcomes = held_out.outcomes(table.opened(), rule).take(is_own)
    frame = frame.iloc[held_out.rows[is_own]]
    found = [each for name in frame for each in segments.scores_by(name, frame[name], outcomes, rule)]
    if held_out.is_sealed[is_own].any():
        _count_look(study)
    note = f"On {len(outcomes):,} held-out rows. Bias is the mean prediction less the mean outcome."
    return segments.listings(found, rule.label, note)


def _stored(study: StoredStudy) -> tuple[HeldOut, dict[str, Any]]:
    if not (study.verdict and (stored := study.unpacked(HELD_OUT))):
        raise InputError(
            f"The study {study.name!r} has no held-out predictions. One of labelled rows from an earlier "
            "release gets them with its next verdict: resume it with more trials."
        )
    return HeldOut(stored["rows"], stored["outputs"], stored["is_sealed"]), stored


def _checked(study: StoredStudy, table: Any) -> Any:
    if changes := changes_of_identity(table, study.record):
        raise InputError(f"This is not the data that the study was tuned on: {listed(changes)}.")
    return table


def _count_look(study: StoredStudy) -> None:
    """Once for each verdict, since taking the same predictions again shows nothing new."""
    id_ = study.record.id

    def count(connection: sa.Connection) -> None:
        catalogue.lock(connection, id_)
        if not artifacts.names(connection, id_, _TAKEN):
            artifacts.put(connection, id_, _TAKEN, b"taken")
            catalogue.count_look(connection, id_)

    with suppress(StorageError):  # A database that is read-only cannot count it.
        write_once(study.database, count)
