"""What a table's study keeps for `--from`: the rows that it knows, and its incumbent's predictions."""

from dataclasses import replace
from typing import Any

from ...objectives import bundle
from ...objectives.errors import InputError
from ...objectives.model import model_from_bytes
from ...objectives.problems.table.incumbent import predicted
from ...objectives.problems.table.problem import Table
from ...objectives.problems.table.training_rows import TrainingRows
from ...objectives.supervised.verdict.incumbent import Incumbent
from ...storage import artifacts
from ...storage.catalogue import Record
from ...storage.database import Database
from ..records.claims import TRAINING_ROWS
from ..records.stored import StoredStudy
from ..verdict.conclusion import MODEL
from .identity import changes_of_identity

_INCUMBENT = "incumbent"


def prepare(table: Table, database: Database, record: Record, earlier: StoredStudy | None) -> None:
    """Give `table` its incumbent, stored once so that a resume needs nothing of the earlier study."""

    def store(name: str, content: Any) -> None:
        database.write(artifacts.put, record.id, name, bundle.pack(vars(content), compress=False))

    stored = database.read(artifacts.names, record.id)
    if TRAINING_ROWS not in stored:
        store(TRAINING_ROWS, TrainingRows.of(table.dataset))
    if earlier and _INCUMBENT not in stored:
        store(_INCUMBENT, _incumbent(table, earlier))
    if packed := database.read(artifacts.get, record.id, _INCUMBENT):
        table.incumbent = Incumbent(**bundle.unpack(packed))


def _incumbent(table: Table, earlier: StoredStudy) -> Incumbent:
    """The earlier study's model as a rival on `table`, or the obstacle that keeps it from being one."""
    try:
        return _predicting_incumbent(table, earlier)
    except InputError as error:
        return Incumbent(earlier.name, obstacle=str(error))


def _predicting_incumbent(table: Table, earlier: StoredStudy) -> Incumbent:
    is_a_table = earlier.record.spec["kind"] == table.kind
    packed = earlier.artifact(MODEL) if is_a_table else None
    if not packed:
        raise InputError("it has no model of a table")
    target = earlier.record.spec["problem"]["target"]
    if target != table.settings.target:
        raise InputError(f"it predicts {target}, and not {table.settings.target}")

    trust = [name for family in table.own_families.values() for name in family.own_classes]
    model = model_from_bytes(packed, trust=trust)
    known_rows = _training_rows(earlier)
    incumbent = predicted(earlier.name, model, known_rows, table.dataset, table.settings, table.splits.sealed)
    verdict = earlier.verdict
    claimed = verdict.interval if verdict.metric_label == table.metric_label else None
    return replace(incumbent, claimed=claimed)


def _training_rows(study: StoredStudy) -> TrainingRows:
    """The rows that a study has learnt from: as stored, or else read again from its unchanged data."""
    if packed := study.artifact(TRAINING_ROWS):
        return TrainingRows(**bundle.unpack(packed))
    table = Table.from_spec(study.record_with_decisions.spec["problem"], contenders=["baseline"])
    if changes_of_identity(table, study.record):
        raise InputError("its data has changed, so the rows that it has learnt from are unknown")
    return TrainingRows.of(table.dataset)
