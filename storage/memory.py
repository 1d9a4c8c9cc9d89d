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
        uri = f"file:{self.url.rpartition('/')[2]}?mode=memory&cache=shared"
        connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
        connection.execute("PRAGMA read_uncommitted=1")  # The scheduler reads while its worker is writing.
        return connection

    def __str__(self) -> str:
        return "memory"

    def __reduce__(self) -> tuple[Any, ...]:
        with closing(self.connect()) as connection:
            return self.create, (connection.serialize(),)
