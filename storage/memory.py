"""A database that lives in this process, for a study that must write no file."""

import sqlite3
import uuid
import weakref
from contextlib import closing
from typing import Any, Self

from .address import Address


class InMemory(Address):
    """It lasts as long as this object, and is pickled with all that it holds."""

    @classmethod
    def create(cls, content: bytes = b"") -> Self:
        address = cls(f"sqlite:///{uuid.uuid4().hex}")
        keeper = address.connect()  # SQLite frees the database with its last connection.
        weakref.finalize(address, keeper.close)
        if content:
            with closing(sqlite3.connect(":memory:")) as source:
                source.deserialize(content)
                source.backup(keeper)
        return address

    def connect(self) -> sqlite3.Connection:
        name = self.url.rpartition("/")[2]
        return sqlite3.connect(f"file:/{name}?vfs=memdb", uri=True, timeout=1, check_same_thread=False)

    def __str__(self) -> str:
        return "memory"

    def __reduce__(self) -> tuple[Any, ...]:
        with closing(self.connect()) as connection:
            return self.create, (connection.serialize(),)
