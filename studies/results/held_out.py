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
    """A prediction for each row of the study's data. `table` is its problem, which only `keep` needs."""
    held_out, stored = _stored(study)
    if "files" in stored:
        carried = pd.DataFrame({"file": stored["files"]})
        places = np.arange(len(stored["files"]))
    else:
        carried = pd.DataFrame({"row": np.arange(len(stored["labelled"]))})
        places = np.flatnonzero(stored["labelled"])
    if keep:
        carried = _checked(study, table).own_columns(keep, as_written=True)

    is_own = held_out.rows < len(places)  # The rows of a test file come after the data's own.
    outputs = held_out.outputs[is_own]
    is_sealed = held_out.is_sealed[is_own]
    answers = outputs
    if model.classes:
        answers = np.column_stack([outputs, model.blend.decide(outputs)])
    rows = pd.DataFrame(index=places[held_out.rows[is_own]])
    predicted = model.as_predictions(answers, rows).table
    predicted["held_out"] = np.where(is_sealed, "sealed", "fold")

    notes = []
    if missing := len(carried) - len(predicted):
        notes.append(f"Rows that no fold held out, or that have no target, are left empty: {missing:,}.")
        if model.classes:
            predicted = predicted.astype({"prediction": object})
        predicted = predicted.reindex(carried.index)
    if is_sealed.any():
        _count_look(study)
    return Predictions(predicted, notes).keeping(carried)


def segment_listings(study: StoredStudy, model: Any, by: Sequence[str], table: Any) -> list[Listing]:
    """For a report: the held-out rows' score by each of these columns. `table` is the study's problem."""
    held_out, _ = _stored(study)
    frame = _checked(study, table).own_columns(by)[table.dataset.labelled]
    rule = replace(model.claim.rule(model.classes), class_factors=model.blend.class_factors)
    is_own = held_out.rows < len(frame)
    outcomes = held_out.outcomes(table.opened(), rule).take(is_own)
    frame = frame.iloc[held_out.rows[is_own]]
    scores = []
    for name in frame:
        scores += segments.scores_by(name, frame[name], outcomes, rule)
    if held_out.is_sealed[is_own].any():
        _count_look(study)
    note = f"On {len(outcomes):,} held-out rows. Bias is the mean prediction less the mean outcome."
    return segments.listings(scores, rule.label, note)


def _stored(study: StoredStudy) -> tuple[HeldOut, dict[str, Any]]:
    _ = study.verdict  # Raises if there is no verdict yet.
    stored = study.unpacked(HELD_OUT)
    if not stored:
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
    """Count a look at the sealed rows, once a verdict: the same predictions again show nothing new."""
    study_id = study.record.id

    def count(connection: sa.Connection) -> None:
        catalogue.lock(connection, study_id)
        if not artifacts.names(connection, study_id, _TAKEN):
            artifacts.put(connection, study_id, _TAKEN, b"taken")
            catalogue.count_look(connection, study_id)

    with suppress(StorageError):  # A database that is read-only cannot count the look.
        write_once(study.database, count)
