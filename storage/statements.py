"""Runs the statements that every trial needs, without SQLAlchemy's cost for each.

On SQLite that cost was four fifths of a statement's. A server's round trip outweighs it, so there
SQLAlchemy runs them as usual.
"""

from collections import namedtuple
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite


class Result(NamedTuple):
    rows: Sequence[Any]
    rowcount: int = 0
    new_id: int = 0

    @property
    def scalar(self) -> Any:
        return self.rows[0][0] if self.rows else None


def run(connection: sa.Connection, statement: Any, *values: Mapping[str, Any]) -> Result:
    """Run a statement once for each of `values`. It must be a constant, as it is compiled only once.

    SQLite gets and gives the values unconverted, so times are text there.
    """
    if connection.dialect.name != "sqlite":
        result: Any = connection.execute(statement, values)
        if statement.is_select:
            return Result(result.all())
        if statement.is_insert and len(values) == 1:
            return Result((), result.rowcount, result.inserted_primary_key[0])
        return Result((), result.rowcount)

    lengths = []
    for key, value in values[0].items():
        length = len(value) if type(value) is list else None
        lengths.append((key, length))
    compiled, row_type = _compile(statement, tuple(lengths))
    bound = [{**compiled.parameters, **parameters} for parameters in values]
    for key, names in compiled.parameter_expansion.items():
        bound[0].update(zip(names, values[0][key], strict=True))
    driver: Any = connection.connection.dbapi_connection
    if len(bound) > 1:
        cursor = driver.executemany(compiled.statement, bound)
    else:
        cursor = driver.execute(compiled.statement, bound[0])
    return Result(list(map(row_type._make, cursor)), cursor.rowcount, cursor.lastrowid)


def run_text(connection: sa.Connection, sql: str) -> None:
    driver: Any = connection.connection.dbapi_connection
    if connection.dialect.name == "sqlite":
        driver.execute(sql)
    else:
        connection.exec_driver_sql(sql)


@lru_cache(maxsize=256)
def _compile(statement: Any, lengths: tuple[tuple[str, int | None], ...]) -> tuple[Any, Any]:
    """The SQL for parameters of these names, with lists of these lengths, and the type of its rows."""
    examples = {}
    for key, length in lengths:
        examples[key] = None if length is None else [0] * length
    compiled = statement.compile(dialect=sqlite.dialect(paramstyle="named"), column_keys=list(examples))
    columns = []
    if statement.is_select:
        columns = [column.name for column in statement.selected_columns]
    return compiled.construct_expanded_state(examples), namedtuple("Row", columns, rename=True)
