"""The studies of a database: their specs, their Optuna studies and their verdicts."""

import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from . import tables
from .errors import StorageError
from .optuna_adapter import studies as optuna_studies
from .tables import studies, verdicts

_LOCK = sa.select(studies.c.id).where(studies.c.id == sa.bindparam("id")).with_for_update()


@dataclass(frozen=True)
class Record:
    id: str
    """Random, so that nothing of a deleted study attaches to a later one of the same name."""
    name: str
    spec: dict[str, Any]
    optuna_ids: dict[str, int]
    """The Optuna study of each contender."""


def names(connection: sa.Connection) -> list[str]:
    return sorted(connection.scalars(sa.select(studies.c.name)))


def find(connection: sa.Connection, name: str) -> Record | None:
    row = connection.execute(sa.select(studies).where(studies.c.name == name)).first()
    if row is None:
        return None
    spec = json.loads(row.spec)
    wanted = {f"{name}/{contender}": contender for contender in spec["contenders"]}
    ids = optuna_studies.ids(connection, wanted)
    return Record(row.id, name, spec, {wanted[key]: ids[key] for key in wanted if key in ids})


def lock(connection: sa.Connection, study: str) -> None:
    """Make this transaction the study's only writer."""
    if connection.scalar(_LOCK, {"id": study}) is None:
        raise StorageError("The study was deleted while it was in use.")


def lock_catalogue(connection: sa.Connection) -> None:
    """Make this transaction the only one that creates, respecifies or deletes studies."""
    optuna_studies.lock_all(connection)


def store(connection: sa.Connection, name: str, spec: dict[str, Any], *, new_id: str = "") -> Record:
    """Create the study or replace its spec, and give each contender its Optuna study."""
    before = find(connection, name)
    text = json.dumps(spec, allow_nan=False)
    if before is None:
        connection.execute(studies.insert().values(id=new_id or uuid.uuid4().hex, name=name, spec=text))
    else:
        connection.execute(studies.update().where(studies.c.id == before.id).values(spec=text))
    for contender in spec["contenders"]:
        if before is None or contender not in before.optuna_ids:
            _create_optuna_study(connection, f"{name}/{contender}", spec["directions"])
    record = find(connection, name)
    assert record is not None
    names = spec.get("metric_names") or [spec.get("metric_label")]
    for study_id in (
        record.optuna_ids.values() if all(names) and len(names) == len(spec["directions"]) else ()
    ):
        optuna_studies.set_attrs(connection, study_id, "system", {optuna_studies.METRIC_NAMES: names})
    return record


def delete(connection: sa.Connection, record: Record) -> None:
    lock(connection, record.id)
    optuna_studies.delete(connection, list(record.optuna_ids.values()))
    for table in (verdicts, tables.artifacts, tables.workers):
        connection.execute(table.delete().where(table.c.study == record.id))
    connection.execute(studies.delete().where(studies.c.id == record.id))


def read_verdicts(connection: sa.Connection, study: str) -> list[dict[str, Any]]:
    query = sa.select(verdicts.c.verdict).where(verdicts.c.study == study).order_by(verdicts.c.number)
    return [json.loads(text) for text in connection.scalars(query)]


def append_verdict(connection: sa.Connection, study: str, number: int, verdict: dict[str, Any]) -> None:
    text = json.dumps(verdict, allow_nan=False)
    connection.execute(verdicts.insert().values(study=study, number=number, verdict=text))


def _create_optuna_study(connection: sa.Connection, name: str, directions: Sequence[str]) -> None:
    if optuna_studies.ids(connection, [name]):
        raise StorageError(f"The database already has an Optuna study named {name!r}. Choose another --name.")
    optuna_studies.create(connection, name, directions)
