"""Copy a study, whole, from one database to another."""

import uuid
from contextlib import closing

import sqlalchemy as sa

from . import catalogue, leases, tables
from .address import Address
from .catalogue import Record
from .database import Database
from .errors import StorageError
from .optuna_adapter import studies as optuna_studies
from .schema import create_database

_OWN_TABLES = (tables.verdicts, tables.artifacts)


def copy_study(source: Database, record: Record, address: Address) -> None:
    """Copy all of the study or nothing. It is held in memory, so neither database waits for the other."""
    new_id = uuid.uuid4().hex

    def read(connection: sa.Connection) -> tuple[optuna_studies.Rows, list[int]]:
        catalogue.lock(connection, record.id)
        if leases.is_running(connection, record.id):
            raise StorageError(f"The study {record.name!r} is running. Stop it before you copy it.")
        rows = optuna_studies.read_rows(connection, list(record.optuna_ids.values()))
        for table in _OWN_TABLES:
            query = sa.select(table).where(table.c.study == record.id)
            rows[table] = connection.execute(query).mappings().all()
        return rows, leases.interrupted_trials(connection, record.id)

    def write(connection: sa.Connection) -> None:
        catalogue.lock_catalogue(connection)
        existing = catalogue.find(connection, record.name)
        if existing:
            if existing.id == new_id:
                return  # The connection was lost just after the commit.
            raise StorageError(f"{address} already has a study named {record.name!r}. Delete it first.")
        copy = catalogue.store(connection, record.name, record.spec, new_id=new_id)
        study_ids = {old: copy.optuna_ids[contender] for contender, old in record.optuna_ids.items()}
        trial_ids = optuna_studies.insert_rows(connection, rows, study_ids)
        for table in _OWN_TABLES:
            for row in rows[table]:  # One at a time, since each may fill a server's packet.
                connection.execute(table.insert(), {**row, "study": new_id})
        for old_id in interrupted:
            optuna_studies.withdraw_trial(connection, trial_ids[old_id])

    with closing(source):
        rows, interrupted = source.read(read)
    with closing(create_database(address)) as target:
        target.write(write)
        target.settle()
