"""Runs the statements that every trial needs, without SQLAlchemy's cost for each.

On SQLite that cost was four fifths of a statement's. A server's round trip outweighs it, so there
SQLAlchemy runs them as usual.
"""

import sqlite3
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import exc
from sqlalchemy.dialects import sqlite

_DIALECT = sqlite.dialect(paramstyle="named")


class Outcome(NamedTuple):
    rows: Sequence[Any]
    rowcount: int = 0
    new_id: int = 0

    @property
    def scalar(self) -> Any:
        return self.rows[0][0] if self.rows else None


def run(connection: sa.Connection, statement: Any, *values: Mapping[str, Any]) -> Outcome:
    """Run it once for each of `values`. It must be a constant, as it is compiled only once."""
    if connection.dialect.name != "sqlite":
        result = connection.execute(statement, values[0] if len(values) == 1 else values)
        if statement.is_select:
            return Outcome(result.all())
        is_one_row = statement.is_insert and len(values) == 1
        return Outcome((), result.rowcount, result.inserted_primary_key[0] if is_one_row else 0)  # pyright: ignore
    lengths = tuple((key, len(value) if type(value) is list else -1) for key, value in values[0].items())
    sql, bind, make_row = _compiled(statement, lengths)
    outcome = _execute(connection, sql, list(map(bind, values)))
    return outcome._replace(rows=list(map(make_row, outcome.rows))) if outcome.rows else outcome


def run_text(connection: sa.Connection, sql: str) -> None:
    if connection.dialect.name == "sqlite":
        _execute(connection, sql, [{}])
    else:
        connection.exec_driver_sql(sql)


def _execute(connection: sa.Connection, sql: str, values: list[dict[str, Any]]) -> Outcome:
    driver: Any = connection.connection.dbapi_connection
    try:
        cursor = driver.executemany(sql, values) if len(values) > 1 else driver.execute(sql, values[0])
        return Outcome(cursor.fetchall(), cursor.rowcount, cursor.lastrowid)
    except sqlite3.Error as error:
        raise exc.DBAPIError.instance(sql, None, error, sqlite3.Error) from None


@lru_cache(maxsize=256)
def _compiled(statement: Any, lengths: tuple[tuple[str, int], ...]) -> tuple[str, Callable, Callable]:
    """For parameters of these names; each list, of that length."""
    compiled = statement.compile(dialect=_DIALECT, column_keys=[key for key, _ in lengths])
    state = compiled.construct_expanded_state(
        {key: None if size < 0 else [0] * size for key, size in lengths}
    )
    writers = {
        key: compiled.binds[key].type.dialect_impl(_DIALECT).bind_processor(_DIALECT) for key, _ in lengths
    }
    writers = {
        key: write for key, write in writers.items() if isinstance(compiled.binds[key].type, sa.DateTime)
    }
    columns = list(statement.selected_columns) if statement.is_select else []
    row = namedtuple("Row", [each.name for each in columns], rename=True)
    dates = [place for place, each in enumerate(columns) if isinstance(each.type, sa.DateTime)]

    def bind(values: Mapping[str, Any]) -> dict[str, Any]:
        bound = {**state.parameters, **values}
        for key, names in state.parameter_expansion.items():
            bound.update(zip(names, values[key], strict=True))
        for key, write in writers.items():
            bound[key] = write(values[key])
        return bound

    def make_row(cells: Sequence[Any]) -> Any:
        if dates:
            cells = [
                cell and datetime.fromisoformat(cell) if at in dates else cell
                for at, cell in enumerate(cells)
            ]
        return row._make(cells)

    return state.statement, bind, make_row
