"""The result of a SQL query. The database is only read."""

from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy import exc

from ..errors import InputError
from .cells import as_arrow
from .raw import Block, RawTable

_ROWS_AT_ONCE = 50_000
_DRIVERS = {"postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg", "mysql": "mysql+pymysql"}
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
}


def read_query(database: str | Path, query: str | None, table: RawTable) -> Iterator[Block]:
    """`database` is a URL or an SQLite file. No message shows the URL, which may hold a password."""
    if not query:
        raise InputError("That is a database. Say which rows to read with --query 'SELECT ...'.")
    try:
        url = _url_of(database)
        with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
            if guard := _READ_ONLY.get(url.get_backend_name()):
                connection.exec_driver_sql(guard)
            streaming = connection.execution_options(no_parameters=True, stream_results=True)
            result = streaming.exec_driver_sql(query)
            table.header = list(result.keys())
            first = 1
            for rows in result.partitions(_ROWS_AT_ONCE):
                columns = [as_arrow(list(cells)) for cells in zip(*rows, strict=True)]
                yield Block(columns.__getitem__, range(first, first + len(rows)))
                first += len(rows)
    except exc.DBAPIError as error:
        first_line, _, _ = str(error.orig).partition("\n")
        raise InputError(f"The query failed: {first_line}") from None
    except ModuleNotFoundError as error:
        raise InputError(f"That database needs the driver {error.name}. Install it with pip.") from None
    except exc.ArgumentError:
        raise InputError(
            "Name a database as postgresql://USER@HOST/NAME. A file on the web must be downloaded first."
        ) from None
    except exc.ResourceClosedError:
        raise InputError("The query gives no rows.") from None


def _url_of(database: str | Path) -> sa.URL:
    if isinstance(database, Path):
        url = sa.URL.create("sqlite", database=str(database))
    else:
        url = sa.make_url(database)
    if "@" in (url.host or ""):
        raise InputError("In a database's URL, write an @ in the password as %40.")
    return url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
