"""How each kind of database is connected to."""

import inspect
import logging
from contextlib import closing, suppress
from typing import Any

import sqlalchemy as sa
from sqlalchemy import event, exc

from . import mysql_tls, sqlite_files
from .address import Address
from .errors import StorageError
from .memory import InMemory

IDLE_LOCK_SECONDS = 20
"""After this a server ends the transaction of a client that was paused while holding a lock."""
_LOCK_WAIT_SECONDS = 2
"""A longer wait for a lock is made of retries in Python, where Ctrl-C can end it."""

_EXTRAS = {"postgresql": "postgres", "mysql": "mysql"}
# Without these, a server that vanishes without closing its connections is waited for for hours.
_TIMEOUTS = {
    "postgresql": {
        "connect_timeout": "10",
        "keepalives_idle": "20",
        "keepalives_interval": "5",
        "tcp_user_timeout": "60000",
    },
    "mysql": {"connect_timeout": "10", "read_timeout": "300", "write_timeout": "60"},
}

# The pool logs a traceback for a connection that is lost or interrupted, which we retry or report ourselves.
logging.getLogger("sqlalchemy.pool").addHandler(logging.NullHandler())


def create_engine(address: Address, **options: Any) -> sa.Engine:
    if address.file:
        return sqlite_files.create_engine(address.file)
    if isinstance(address, InMemory):
        return sa.create_engine("sqlite://", creator=address.connect, poolclass=sa.QueuePool)
    url = sa.make_url(address.url)
    backend = url.get_backend_name()
    url = url.set(query={**_TIMEOUTS[backend], **url.query})
    options = {"isolation_level": "READ COMMITTED", "hide_parameters": True, **options}
    try:
        if backend == "mysql":
            return _mysql_engine(url, address.password, options)
        # A prepared statement belongs to a session, which PgBouncer does not keep for us.
        arguments: dict[str, Any] = {"prepare_threshold": None}
        if address.password:
            arguments["password"] = address.password
        return sa.create_engine(url, connect_args=arguments, **options)
    except ImportError:
        extra = _EXTRAS[backend]
        raise StorageError(
            f'The {extra} driver is not installed. In the bakeoff folder, run: pip install ".[{extra}]"'
        ) from None
    except (ValueError, TypeError, OSError, exc.ArgumentError) as error:
        raise StorageError(f"Cannot use the options in {address}: {error}.") from None


def opening_statements(dialect: str, *, writes: bool, durable: bool) -> list[str]:
    """What each transaction begins with."""
    if dialect == "sqlite":
        if not writes:
            return ["BEGIN"]
        synchronous = "FULL" if durable else "NORMAL"
        return [f"PRAGMA synchronous={synchronous}", "BEGIN IMMEDIATE"]
    if dialect == "postgresql":
        # LOCAL, because PgBouncer lends the session to other clients between our transactions.
        return [
            f"SET LOCAL idle_in_transaction_session_timeout = '{IDLE_LOCK_SECONDS}s'; "
            f"SET LOCAL lock_timeout = '{_LOCK_WAIT_SECONDS}s'"
        ]
    return []


def create_on_server(address: Address) -> None:
    """Create the database if this user may. A failure is ignored here, and shows when it is used."""
    url = sa.make_url(address.url)
    built_in = "information_schema" if url.get_backend_name() == "mysql" else "postgres"
    existing = url.set(database=built_in)
    engine = create_engine(Address(str(existing), password=address.password), isolation_level="AUTOCOMMIT")
    name = engine.dialect.identifier_preparer.quote_identifier(url.database or "")
    with suppress(exc.DBAPIError), engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    engine.dispose()


def _mysql_engine(url: sa.URL, password: str | None, options: dict[str, Any]) -> sa.Engine:
    import pymysql

    tls = {key: values[-1] for key, values in url.normalized_query.items() if key.startswith("ssl")}
    url = url.difference_update_query(tls)
    unknown = url.query.keys() - inspect.signature(pymysql.Connection).parameters
    if unknown:
        raise ValueError(f"PyMySQL has no option {min(unknown)!r}")
    # Given text, PyMySQL would send the password as Latin-1.
    arguments = {"password": (password or "").encode(), **mysql_tls.connect_arguments(tls)}
    engine = sa.create_engine(url, connect_args=arguments, **options)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        waits = f"wait_timeout = {IDLE_LOCK_SECONDS}, innodb_lock_wait_timeout = {_LOCK_WAIT_SECONDS}"
        with closing(connection.cursor()) as cursor:
            cursor.execute(f"SET {waits}, time_zone = '+00:00'")
        connection.commit()

    return engine
