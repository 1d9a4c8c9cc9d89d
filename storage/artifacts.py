"""Named blobs of a study, such as its model, cut into parts that fit a server's packet limit."""

from collections.abc import Collection

import sqlalchemy as sa

from .tables import NO_ID, artifacts

_PART_BYTES = 2**21


def put(connection: sa.Connection, study: str, name: str, content: bytes) -> None:
    remove(connection, study, [name])
    for part, start in enumerate(range(0, len(content), _PART_BYTES)):
        row = {"study": study, "name": name, "part": part, "content": content[start : start + _PART_BYTES]}
        connection.execute(artifacts.insert(), row)


def get(connection: sa.Connection, study: str, name: str) -> bytes | None:
    if study == NO_ID:
        return None
    query = sa.select(artifacts.c.content).where(artifacts.c.study == study, artifacts.c.name == name)
    return b"".join(connection.scalars(query.order_by(artifacts.c.part))) or None


def names(connection: sa.Connection, study: str, prefix: str = "") -> set[str]:
    if study == NO_ID:
        return set()
    query = sa.select(artifacts.c.name).where(artifacts.c.study == study, artifacts.c.part == 0)
    return {name for name in connection.scalars(query) if name.startswith(prefix)}


def remove(connection: sa.Connection, study: str, unwanted: Collection[str]) -> None:
    connection.execute(artifacts.delete().where(artifacts.c.study == study, artifacts.c.name.in_(unwanted)))
