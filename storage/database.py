"""A connection pool whose transactions ride out locks and restarts, and fail with one clear error."""

import gc
import logging
import re
import sqlite3
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, TypeVarTuple

import sqlalchemy as sa
from sqlalchemy import exc

from . import statements
from .address import Address
from .engines import create_engine, opening_statements
from .errors import NoSuchDatabase, StorageError

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
Work = Callable[[sa.Connection, *Ts], T]
"""A transaction: a function of the connection and of any further arguments."""

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 300.0
_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 1.0
"""The pause between tries doubles up to this."""
_GONE = "it was deleted, moved or replaced while in use"
_SQLITE_REMEDIES = {
    "SQLITE_NOTADB": "it is not a database. Choose another file with --storage",
    "SQLITE_CORRUPT": "the file is damaged. Restore it from a copy, or choose another with --storage",
    "SQLITE_FULL": "the disk is full. Earlier trials are safe; free some space and resume",
    "SQLITE_IOERR": "writing failed, as when the disk is full. Earlier trials are safe; mend it and resume",
    "SQLITE_CANTOPEN": "the file cannot be opened. Check that its folder exists and may be written to",
    "SQLITE_BUSY": "another process keeps it locked. If that is a paused command, wake it or end it",
    "SQLITE_READONLY": "the file or its folder is read-only",
}
# Lost connections, shutdowns, too many clients, lock time-outs and deadlocks.
_POSTGRES_TRANSIENT = ("08", "25P03", "40", "53300", "55P03", "57")
_MYSQL_TRANSIENT = {1040, 1053, 1205, 1213, 1927, 2002, 2003, 2006, 2013, 4031}
# PostgreSQL and PgBouncer refuse a connection without a code, so these go by the message.
_NO_SUCH_DATABASE = re.compile(r'database ".*" does not exist|no such database|Unknown database')
_NO_SUCH_TABLE = re.compile(r"""no such table|relation ".*" does not exist|Table '.*' doesn't exist""")


class Database:
    """Runs functions of a connection as transactions, and tries them again while a failure is transient."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.engine = create_engine(address)
        self._dialect = self.engine.dialect.name
        self._patience = _PATIENCE_SECONDS
        """How many seconds a lock, or a server that has gone away, is waited for."""
        self._has_answered = False
        self._file_identity: tuple[int, int] | None = None

    def read(self, work: Work[*Ts, T], *arguments: *Ts) -> T:
        opening = opening_statements(self._dialect, writes=False, durable=False)
        return self._transact(lambda connection: work(connection, *arguments), opening)

    def write(self, work: Work[*Ts, T], *arguments: *Ts, durable: bool = True) -> T:
        """`work` may be called again after a lost connection, even one lost just after the commit.

        What is not `durable` survives a crash but maybe not a power cut, and saves a flush to disk.
        """
        opening = opening_statements(self._dialect, writes=True, durable=durable)
        return self._transact(lambda connection: work(connection, *arguments), opening)

    def pragma(self, statement: str) -> None:
        self._transact(lambda connection: None, [f"PRAGMA {statement}"])

    def expect_answer(self) -> None:
        """Another process has just used this database, so a refused connection means a restart."""
        self._has_answered = True

    def checkpoint(self, mode: str = "PASSIVE") -> None:
        """Copy SQLite's log into the file, so that a copy of the file alone has the latest trials.

        This follows a file that was moved, through a connection that is still open. If it fails, the log
        stays, and the next run copies it.
        """
        pool = self.engine.pool
        if self._dialect == "sqlite" and isinstance(pool, sa.QueuePool) and pool.checkedin():
            with suppress(exc.DBAPIError), self.engine.connect() as connection:
                connection.exec_driver_sql(f"PRAGMA wal_checkpoint({mode})").close()
                # Without its cached pages, the next transaction notices a file that was overwritten.
                connection.exec_driver_sql("PRAGMA shrink_memory")

    def settle(self) -> None:
        """Also empty the log, which would corrupt another file that is put in this one's place."""
        self.checkpoint("TRUNCATE")

    @contextmanager
    def impatient(self, seconds: float) -> Iterator[None]:
        """Wait only `seconds` for a lock or a server inside this block."""
        usual = self._patience
        self._patience = seconds
        try:
            yield
        finally:
            self._patience = usual

    def close(self) -> None:
        self.engine.dispose()
        self._file_identity = None

    def _transact(self, work: Callable[[sa.Connection], T], opening: list[str]) -> T:
        started = time.monotonic()
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                return self._try_once(work, opening)
            except (KeyboardInterrupt, AssertionError) as error:
                _unlock_if_interrupted(error)
                raise
            except (exc.DBAPIError, sqlite3.Error) as error:
                cause: Any = getattr(error, "orig", error)
                message = self.address.redact(_first_line(cause))
                if not self._is_transient(error, cause) or time.monotonic() > started + self._patience:
                    raise self._storage_error(cause, message) from None
                log.info("Waiting for the database: %s.", message)
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _try_once(self, work: Callable[[sa.Connection], T], opening: list[str]) -> T:
        self._require_same_file()
        with self.engine.begin() as connection:
            self._has_answered = True
            for statement in opening:
                statements.run_text(connection, statement)
            return work(connection)

    def _require_same_file(self) -> None:
        """SQLite would go on writing to a deleted file, or make a new one."""
        if not self.address.file:
            return
        identity = None
        with suppress(FileNotFoundError, NotADirectoryError):
            status = self.address.file.stat()
            identity = (status.st_dev, status.st_ino)
        if self._file_identity is None:
            self._file_identity = identity
        if identity != self._file_identity or (self._has_answered and not identity):
            raise NoSuchDatabase(f"Cannot use the database {self.address}: {_GONE}.")

    def _is_transient(self, error: Any, cause: Any) -> bool:
        if self._dialect == "sqlite":
            return getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
        if not self._has_answered or _NO_SUCH_DATABASE.search(str(cause)):
            return False  # A wrong address or password, or a dropped database, should be said at once.
        if error.connection_invalidated:
            return True
        if self._dialect == "mysql":
            return bool(cause.args) and cause.args[0] in _MYSQL_TRANSIENT
        unreachable = cause.sqlstate is None and isinstance(error, exc.OperationalError)
        return unreachable or (cause.sqlstate or "").startswith(_POSTGRES_TRANSIENT)

    def _storage_error(self, cause: Exception, message: str) -> StorageError:
        extended_code = getattr(cause, "sqlite_errorname", "")  # Such as SQLITE_IOERR_WRITE.
        code = "_".join(extended_code.split("_")[:2])
        reason = _SQLITE_REMEDIES.get(code, message)
        is_missing = _NO_SUCH_DATABASE.search(reason)
        if self._has_answered and (is_missing or _NO_SUCH_TABLE.search(reason)):
            reason = f"{_GONE} ({reason})"
        kind = NoSuchDatabase if is_missing else StorageError
        return kind(f"Cannot use the database {self.address}: {reason}.")


def _first_line(cause: Exception) -> str:
    """The start of a driver's message, without its code and its full stop."""
    message = cause.args[-1] if cause.args else cause
    return str(message).partition("\n")[0].rstrip(".")


def _unlock_if_interrupted(error: BaseException) -> None:
    """After some interrupts SQLAlchemy cannot roll back, and the traceback keeps the transaction open."""
    for interrupt in (error, error.__context__):
        if isinstance(interrupt, KeyboardInterrupt):
            traceback.clear_frames(error.__traceback__)
            traceback.clear_frames(interrupt.__traceback__)
            gc.collect()
            raise interrupt from None
