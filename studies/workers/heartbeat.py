"""Keeps a command's leases alive, and takes back the trials of workers that are dead."""

import logging
import threading
import time
from contextlib import suppress
from typing import Self

import sqlalchemy as sa

from ...storage import catalogue, leases
from ...storage.database import Database, T, Ts, Work
from ...storage.errors import StorageError
from ...storage.leases import Lease, Phase
from ..search.budget import MAX_HEARTBEAT_INTERVAL, SHUTDOWN_TIMEOUT

_BEATS_A_GRACE = 6
_BEATS_OF_AN_OUTAGE = 3
"""A gap of more beats than this means an outage or a sleep."""
_SECONDS_TO_RENEW = 3 * MAX_HEARTBEAT_INTERVAL

log = logging.getLogger(__name__)


class Heartbeat:
    """While open, renews every lease that it has issued. On closing it releases them."""

    def __init__(self, database: Database, study: str, grace: float) -> None:
        self.database = database
        self._study = study
        self._grace = grace
        self._held: list[Lease] = []
        self._error: StorageError | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)

    def locked(self, work: Work[*Ts, T], *arguments: *Ts) -> T:
        def with_lock(connection: sa.Connection) -> T:
            catalogue.lock(connection, self._study)
            return work(connection, *arguments)

        return self.database.write(with_lock, durable=False)

    def issue(self, phase: Phase = "searching") -> Lease:
        lease = Lease(self._study, self._grace)
        self._held = [*self._held, lease]
        self.locked(leases.take, lease, phase)
        return lease

    def release(self, lease: Lease) -> None:
        self.locked(leases.release, lease.id)
        self._held = [held for held in self._held if held != lease]

    def phases(self) -> dict[str, Phase]:
        return self.database.read(leases.phases, self._study)

    def others_are_busy(self) -> bool:
        return bool(self.database.read(leases.busy_count, self._study))

    def check(self) -> None:
        """Raise the error that stopped the heartbeat, such as that the database is gone."""
        if self._error:
            raise self._error

    def __enter__(self) -> Self:
        self.locked(self._release_dead)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        # If the database is out of reach, the next command finds this process dead and does the same.
        with suppress(StorageError), self.database.impatient(SHUTDOWN_TIMEOUT):
            for lease in self._held:
                self.release(lease)
            self._thread.join(SHUTDOWN_TIMEOUT)

    def _release_dead(self, connection: sa.Connection, *, expired_too: bool = True) -> None:
        for lease_id in leases.release_dead(connection, self._study, expired_too=expired_too):
            log.info("Worker %.8s is dead. Any trial that it held will run again.", lease_id)

    def _keep_beating(self) -> None:
        interval = min(self._grace / _BEATS_A_GRACE, MAX_HEARTBEAT_INTERVAL)
        last_beat = time.time()
        trust_from = last_beat

        def beat(connection: sa.Connection) -> None:
            nonlocal last_beat, trust_from
            leases.renew(connection, self._held, self._grace)
            now = time.time()
            if now - last_beat > _BEATS_OF_AN_OUTAGE * interval:
                # After an outage or a sleep every lease has expired. Give the others time to renew theirs.
                trust_from = now + _SECONDS_TO_RENEW
            self._release_dead(connection, expired_too=now >= trust_from)
            last_beat = now

        try:
            while not self._closed.wait(interval):
                self.locked(beat)
                self.database.checkpoint()
        except StorageError as error:
            self._error = error
