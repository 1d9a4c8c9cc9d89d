"""Copy a study, whole, from one database to another."""

import uuid
from dataclasses import dataclass

import sqlalchemy as sa

from . import catalogue, leases, tables
from .catalogue import Record
from .database import Database
from .errors import StorageError
from .optuna_adapter import studies as optuna_studies

_OWN_TABLES = (tables.verdicts, tables.artifacts)


@dataclass(frozen=True)
class Snapshot:
    """All of a study at one moment. It is held in memory, so that neither database waits for the other."""

    record: Record
    rows: optuna_studies.Rows
    interrupted: list[int]
    """The trials that dead workers left running."""


def take_snapshot(source: Database, record: Record) -> Snapshot:
    def read(connection: sa.Connection) -> Snapshot:
        catalogue.lock(connection, record.id)
        dead = leases.dead(connection, record.id)
        if leases.phases(connection, record.id).keys() - dead:
            raise StorageError(
                f"The study {record.name!r} is running, so it cannot be copied. Stop it first."
            )
        rows = optuna_studies.read_rows(connection, list(record.optuna_ids.values()))
        for table in _OWN_TABLES:
            query = sa.select(table).where(table.c.study == record.id)
            rows[table] = connection.execute(query).mappings().all()
        return Snapshot(record, rows, [trial_id for trial_id in dead.values() if trial_id is not None])

    return source.read(read)


def restore(snapshot: Snapshot, target: Database) -> None:
    """The target gets all of it or nothing."""
    record, study = snapshot.record, uuid.uuid4().hex

    def write(connection: sa.Connection) -> None:
        catalogue.lock_catalogue(connection)
        if there := catalogue.find(connection, record.name):
            if there.id == study:
                return  # The connection was lost just after the commit.
            raise StorageError(
                f"{target.address} already has a study named {record.name!r}. Delete it first."
            )
        copy = catalogue.store(connection, record.name, record.spec, new_id=study)
        study_ids = {old: copy.optuna_ids[contender] for contender, old in record.optuna_ids.items()}
        trial_ids = optuna_studies.insert_rows(connection, snapshot.rows, study_ids)
        for table in _OWN_TABLES:
            for row in snapshot.rows[table]:  # One at a time, since each may fill a server's packet.
                connection.execute(table.insert(), {**row, "study": study})
        for old_id in snapshot.interrupted:
            optuna_studies.withdraw_trial(connection, trial_ids[old_id])

    target.write(write)
