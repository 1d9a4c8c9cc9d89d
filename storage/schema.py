"""Open a database: refuse a newer one untouched, create or migrate the tables under a lock."""

import logging
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from . import engines, sqlite_files, tables
from .address import Address, locate
from .database import Database
from .errors import NoSuchDatabase, StorageError
from .optuna_adapter import tables as optuna_tables

if TYPE_CHECKING:
    import optuna

REVISION = "0001"

_LOCK_KEY = 0x62616B65

log = logging.getLogger(__name__)


def create_database(address: Address) -> Database:
    """Make the database and its tables unless they are there. It connects again when it is used."""
    with closing(Database(address)) as database:
        try:
            revision = database.read(_checked_revision, address)
        except NoSuchDatabase:
            engines.create_on_server(address)
            revision = database.read(_checked_revision, address)
        if address.file:
            database.pragma(f"journal_mode={sqlite_files.journal_mode(address.file)}")
        if revision != REVISION:
            database.write(_migrate, address)
    return database


def open_database(address: Address) -> Database | None:
    """None if it has no tables for studies. One that only plain Optuna has used is left as it is."""
    if address.file and not address.file.exists():
        return None
    with closing(Database(address)) as database:
        if (revision := database.read(_checked_revision, address)) is None:
            return database if database.read(_stamp, optuna_tables.stamp) else None
        if address.file:
            _check_file(database, address.file)
        if revision != REVISION:
            database.write(_migrate, address)
    return database


def optuna_storage(database: Database) -> "optuna.storages.RDBStorage":
    """Optuna's view of the database. We make its connections, so its URL never holds the password."""
    import optuna

    url = "sqlite://" if database.address.file else database.address.url.partition("//")[0] + "//"
    pooling = {"creator": _Connector(database), "poolclass": type(database.engine.pool)}
    return optuna.storages.RDBStorage(url, pooling | {"pool_pre_ping": True}, skip_table_creation=True)


class _Connector:
    """Pickles without the password. Where it is unpickled, `BAKEOFF_STORAGE` may give that again."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def __call__(self) -> Any:
        connection = self._database.engine.raw_connection()
        connection.detach()
        return connection.dbapi_connection

    def __getstate__(self) -> Address:
        return replace(self._database.address, password=None)

    def __setstate__(self, address: Address) -> None:
        default = locate()
        self._database = Database(default if default.url == address.url else address)


def _check_file(database: Database, file: Path) -> None:
    if not sqlite_files.is_read_only(file):
        if (mode := sqlite_files.journal_mode(file)) != "WAL":  # It may have been copied from a local drive.
            with suppress(StorageError), database.impatient(0):
                database.pragma(f"journal_mode={mode}")
    elif not sqlite_files.has_log(file) and database.read(lambda tx: tx.scalar(sa.select(tables.workers))):
        log.warning("%s is from a run that had not ended, so it may lack that run's latest trials.", file)


def _stamp(connection: sa.Connection, table: sa.Table) -> str | None:
    return connection.scalar(sa.select(table)) if sa.inspect(connection).has_table(table.name) else None


def _checked_revision(connection: sa.Connection, address: Address) -> str | None:
    revision = _stamp(connection, tables.stamp)
    if revision is not None and not (revision.isdigit() and revision <= REVISION):
        raise StorageError(
            f"The database {address} was written by a newer bakeoff (schema {revision}; this one reads "
            f"up to {REVISION}). Upgrade bakeoff to open it."
        )
    if (found := _stamp(connection, optuna_tables.stamp)) not in (None, optuna_tables.REVISION):
        raise StorageError(
            f"The database {address} has tables at revision {found}, not Optuna's {optuna_tables.REVISION}. "
            "If an older Optuna made them, run `optuna storage upgrade` on it; else choose another database."
        )
    # A table named "studies" or "trials" is likely in a database that holds something else.
    if found is None and (names := optuna_tables.clashing_names(connection)):
        raise StorageError(
            f"The database {address} has a table {names[0]!r} that is not Optuna's. Choose another database."
        )
    return revision


def _migrate(connection: sa.Connection, address: Address) -> None:
    # On SQLite the write transaction is the lock already.
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK_KEY)))
    elif connection.dialect.name == "mysql":  # This lock ends when the caller closes the database.
        connection.execute(sa.select(sa.func.get_lock(str(_LOCK_KEY), 300)))
    revision = _checked_revision(connection, address)
    if revision is None:  # Importing Alembic for this would add a quarter of a second to a first run.
        optuna_tables.create(connection)
        tables.metadata.create_all(connection)
        connection.execute(tables.stamp.insert().values(version_num=REVISION))
    elif revision != REVISION:
        upgrade(connection)


def upgrade(connection: sa.Connection) -> None:
    """Run the migrations that an older database lacks."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", f"{__package__}:migrations")
    command.upgrade(config, REVISION)
