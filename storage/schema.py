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

_LOCK_KEY = 0x62616B65  # "bake" in ASCII.
_MYSQL_LOCK_WAIT_SECONDS = 300

log = logging.getLogger(__name__)


def create_database(address: Address) -> Database:
    """Make the database and its tables unless they are there.

    The result is closed, but usable: a `Database` connects again when it is next used.
    """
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
    """An existing database, migrated if it is older; None if it has no tables for studies.

    One that only plain Optuna has used is left as it is. As with `create_database`, the result is closed.
    """
    if address.file and not address.file.exists():
        return None
    with closing(Database(address)) as database:
        revision = database.read(_checked_revision, address)
        if revision is None:
            has_optunas_tables = database.read(_stamp, optuna_tables.stamp)
            return database if has_optunas_tables else None
        if address.file:
            _check_file(database, address.file)
        if revision != REVISION:
            database.write(_migrate, address)
    return database


def optuna_storage(database: Database) -> "optuna.storages.RDBStorage":
    """Optuna's view of the database. We make its connections, so its URL never holds the password."""
    import optuna

    url = "sqlite://"  # The URL only names the dialect.
    if not database.address.file:
        scheme, _, _ = database.address.url.partition("//")
        url = f"{scheme}//"
    pooling = {
        "creator": _Connector(database),
        "poolclass": type(database.engine.pool),
        "pool_pre_ping": True,
    }
    return optuna.storages.RDBStorage(url, pooling, skip_table_creation=True)


class _Connector:
    """Makes connections for Optuna's pool.

    It pickles without the password. Where it is unpickled, `BAKEOFF_STORAGE` may give that again.
    """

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
        if default.url == address.url:
            address = default
        self._database = Database(address)


def _check_file(database: Database, file: Path) -> None:
    """Give a file the journal that suits its drive, or warn of a read-only one that may be incomplete."""
    if sqlite_files.is_read_only(file):
        if not sqlite_files.has_log(file) and database.read(_has_workers):
            log.warning("%s is from a run that had not ended, so it may lack that run's latest trials.", file)
        return
    mode = sqlite_files.journal_mode(file)
    if mode != "WAL":  # It may have been copied from a local drive.
        with suppress(StorageError), database.impatient(0):
            database.pragma(f"journal_mode={mode}")


def _has_workers(connection: sa.Connection) -> bool:
    return bool(connection.scalar(sa.select(tables.workers)))


def _stamp(connection: sa.Connection, table: sa.Table) -> str | None:
    """The revision that a version table holds; None if the database lacks the table."""
    if not sa.inspect(connection).has_table(table.name):
        return None
    return connection.scalar(sa.select(table))


def _checked_revision(connection: sa.Connection, address: Address) -> str | None:
    """The revision of our tables, if there are any. Raises for a database that we must not write to."""
    revision = _stamp(connection, tables.stamp)
    if revision is not None and not (revision.isdigit() and revision <= REVISION):
        raise StorageError(
            f"The database {address} was written by a newer bakeoff (schema {revision}; this one reads "
            f"up to {REVISION}). Upgrade bakeoff to open it."
        )
    optuna_revision = _stamp(connection, optuna_tables.stamp)
    if optuna_revision not in (None, optuna_tables.REVISION):
        raise StorageError(
            f"The database {address} has tables at revision {optuna_revision}, "
            f"not Optuna's {optuna_tables.REVISION}. "
            "If an older Optuna made them, run `optuna storage upgrade` on it; else choose another database."
        )
    if optuna_revision is None:
        # A table named "studies" or "trials" is likely in a database that holds something else.
        clashing = optuna_tables.clashing_names(connection)
        if clashing:
            raise StorageError(
                f"The database {address} has a table {clashing[0]!r} that is not Optuna's. "
                "Choose another database."
            )
    return revision


def _migrate(connection: sa.Connection, address: Address) -> None:
    """Create or upgrade the tables. The revision is read again under the lock, as processes may race."""
    # On SQLite the write transaction is the lock already.
    if connection.dialect.name == "postgresql":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_LOCK_KEY)))
    elif connection.dialect.name == "mysql":  # This lock ends when the caller closes the database.
        connection.execute(sa.select(sa.func.get_lock(str(_LOCK_KEY), _MYSQL_LOCK_WAIT_SECONDS)))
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
