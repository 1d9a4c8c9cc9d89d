"""The studies of a database: their specs, their Optuna studies and their verdicts."""

import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from . import tables
from .errors import StorageError
from .migrations.specs import upgraded
from .optuna_adapter import studies as optuna_studies
from .statements import run
from .tables import NO_ID, studies, verdicts

FOREIGN = "optuna"
"""The kind of a study that plain Optuna made. It is only read, and its database may lack our tables."""
OBJECTIVE = "objective"
"""The one contender of a study that has no problem of ours."""
READ_ONLY = (
    "Plain Optuna made this study, and bakeoff only reads it. "
    "To go on from a copy, run: bakeoff tune function FILE.py:NAME --from STUDY"
)

_SPEC_LENGTH = sa.select(sa.func.length(studies.c.spec)).where(studies.c.id == sa.bindparam("id"))
_LOCK = sa.select(studies.c.id).where(studies.c.id == sa.bindparam("id")).with_for_update()


@dataclass(frozen=True)
class Record:
    id: str
    """Random, so that nothing of a deleted study attaches to a later one of the same name."""
    name: str
    spec: dict[str, Any]
    optuna_ids: dict[str, int]
    """The Optuna study of each contender."""

    def optuna_name(self, contender: str) -> str:
        if self.id == NO_ID:
            return self.name
        return f"{self.name}/{contender}"


def names(connection: sa.Connection) -> list[str]:
    return sorted({record.name for record in records(connection)})


def records(connection: sa.Connection) -> list[Record]:
    """Our studies and the foreign ones, sorted by name."""
    found = _own_records(connection, sa.true())
    own_ids = {study_id for record in found for study_id in record.optuna_ids.values()}
    for name, study_id in optuna_studies.ids(connection).items():
        if study_id not in own_ids:
            found.append(_foreign_record(connection, name, study_id))
    return sorted(found, key=lambda record: record.name)


def find(connection: sa.Connection, name: str) -> Record | None:
    return next(iter(_own_records(connection, studies.c.name == name)), None)


def find_foreign(connection: sa.Connection, name: str) -> Record | None:
    study_id = optuna_studies.ids(connection, [name]).get(name)
    if study_id is None:
        return None
    return _foreign_record(connection, name, study_id)


def find_any(connection: sa.Connection, name: str) -> Record | None:
    return find(connection, name) or find_foreign(connection, name)


def bare_spec(kind: str, directions: Sequence[str]) -> dict[str, Any]:
    """The spec of a study that has no problem of ours."""
    return {
        "version": 1,
        "kind": kind,
        "metric": "value",
        "metric_label": "value",
        "directions": directions,
        "contenders": {OBJECTIVE: {"space": {}, "has_default": False}},
        "racing": [OBJECTIVE],
        "problem": {},
        "identity": {},
        "libraries": {},
        "notes": [],
        "baseline": None,
        "created": "",
        "sampler": "unknown",
        "seed": None,
        "budget": {"trials": None, "seconds": None},
    }


def _own_records(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Record]:
    if not sa.inspect(connection).has_table(studies.name):
        return []
    found = []
    for row in connection.execute(sa.select(studies).where(condition)).all():
        spec = upgraded(json.loads(row.spec))
        contenders = {f"{row.name}/{contender}": contender for contender in spec["contenders"]}
        ids = optuna_studies.ids(connection, contenders)
        optuna_ids = {contender: ids[name] for name, contender in contenders.items() if name in ids}
        found.append(Record(row.id, row.name, spec, optuna_ids))
    return found


def _foreign_record(connection: sa.Connection, name: str, study_id: int) -> Record:
    spec = bare_spec(FOREIGN, optuna_studies.directions(connection, study_id))
    names_by_study = optuna_studies.system_attr(connection, [study_id], optuna_studies.METRIC_NAMES)
    metric_names = names_by_study.get(study_id)
    if metric_names:
        spec |= {"metric_names": metric_names, "metric_label": ", ".join(metric_names)}
    return Record(NO_ID, name, spec, {OBJECTIVE: study_id})


def spec_length(connection: sa.Connection, study: str) -> int:
    """A quick sign that the spec has changed."""
    return run(connection, _SPEC_LENGTH, {"id": study}).scalar


def lock(connection: sa.Connection, study: str) -> None:
    """Make this transaction the study's only writer."""
    if study == NO_ID:
        raise StorageError(READ_ONLY)
    if run(connection, _LOCK, {"id": study}).scalar is None:
        raise StorageError("The study was deleted, or its database replaced, while it was in use.")


def lock_catalogue(connection: sa.Connection) -> None:
    """Make this transaction the only one that creates, respecifies or deletes studies."""
    optuna_studies.lock_all(connection)


def store(connection: sa.Connection, name: str, spec: dict[str, Any], *, new_id: str = "") -> Record:
    """Create the study or replace its spec, and give each contender its Optuna study."""
    before = find(connection, name)
    text = json.dumps(spec, allow_nan=False)
    if before:
        record_id = before.id
        known_ids = before.optuna_ids
        connection.execute(studies.update().where(studies.c.id == record_id).values(spec=text))
    else:
        record_id = new_id or uuid.uuid4().hex
        known_ids = {}
        connection.execute(studies.insert().values(id=record_id, name=name, spec=text))

    record = Record(record_id, name, json.loads(text), {})
    labels = spec.get("metric_names") or [spec.get("metric_label", "value")]
    for contender in spec["contenders"]:
        study_id = known_ids.get(contender)
        if study_id is None:
            study_id = optuna_studies.create(connection, record.optuna_name(contender), spec["directions"])
        if len(labels) == len(spec["directions"]):
            optuna_studies.set_attrs(connection, study_id, "system", {optuna_studies.METRIC_NAMES: labels})
        record.optuna_ids[contender] = study_id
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


def count_look(connection: sa.Connection, study: str) -> None:
    """Record a look at the sealed outcomes that gave no verdict of its own."""
    lock(connection, study)
    *earlier, latest = read_verdicts(connection, study)
    text = json.dumps(latest | {"looks": latest["looks"] + 1})
    is_latest = (verdicts.c.study == study) & (verdicts.c.number == len(earlier))
    connection.execute(verdicts.update().where(is_latest).values(verdict=text))


def append_verdict(connection: sa.Connection, study: str, number: int, verdict: dict[str, Any]) -> None:
    text = json.dumps(verdict, allow_nan=False)
    connection.execute(verdicts.insert().values(study=study, number=number, verdict=text))
