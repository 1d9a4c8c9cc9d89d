"""Keeps a command's leases alive, and takes back the trials of workers that are dead."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Self, TypeVar

import sqlalchemy as sa

from ...storage import catalogue, leases
from ...storage.database import Database
from ...storage.errors import StorageError
from ...storage.leases import Lease, Phase

T = TypeVar("T")

_LONGEST_INTERVAL = 2.0
_PATIENCE_ON_LEAVING = 2.0


class Heartbeat:
    """While open, renews every lease that it has issued. On closing it releases them."""

    def __init__(self, database: Database, study: str, grace: float) -> None:
        self.database = database
        self._study, self._grace = study, grace
        self._held: list[Lease] = []
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)

    def locked(self, work: Callable[[sa.Connection], T]) -> T:
        def with_lock(connection: sa.Connection) -> T:
            catalogue.lock(connection, self._study)
            return work(connection)

        return self.database.write(with_lock, durable=False)

    def issue(self, phase: Phase = "searching") -> Lease:
        lease = Lease(self._study, self._grace)
        self._held = [*self._held, lease]
        self.locked(lambda connection: leases.take(connection, lease, phase))
        return lease

    def release(self, lease: Lease) -> None:
        self.locked(lambda connection: leases.release(connection, lease.id))
        self._held = [held for held in self._held if held != lease]

    def phases(self) -> dict[str, Phase]:
        return self.database.read(lambda connection: leases.phases(connection, self._study))

    def others_are_busy(self) -> bool:
        return bool(self.database.read(lambda connection: leases.busy_count(connection, self._study)))

    def __enter__(self) -> Self:
        self.locked(lambda connection: leases.release_dead(connection, self._study))
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        # If the database is out of reach, the next command finds this process dead and does the same.
        with suppress(StorageError), self.database.impatient(_PATIENCE_ON_LEAVING):
            for lease in self._held:
                self.release(lease)
            self._thread.join(_PATIENCE_ON_LEAVING)

    def _keep_beating(self) -> None:
        interval = min(self._grace / 6, _LONGEST_INTERVAL)
        last = trust_from = time.time()

        def beat(connection: sa.Connection, last: float) -> float:
            nonlocal trust_from
            leases.renew(connection, self._held, self._grace)
            if (now := time.time()) - last > 3 * interval:
                # After a database outage or a sleep everybody looks dead. Let them speak first.
                trust_from = now + 3 * _LONGEST_INTERVAL
            leases.release_dead(connection, self._study, expired_too=now >= trust_from)
            return now

        while not self._closed.wait(interval):
            with suppress(StorageError):
                last = self.locked(partial(beat, last=last))
