"""A pool on a Dask cluster. Dask only delivers the job; the workers then meet in the database."""

import logging
import math
import pickle
import sys
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib import metadata
from typing import TYPE_CHECKING, Any

from ...objectives.errors import InputError, require_extra
from ...storage import leases
from ...storage.address import Address
from ...storage.errors import StorageError
from ...storage.leases import Lease
from ..search.job import Job, PackedJob
from ..search.scheduler import Ending
from .dask_worker import Posting
from .heartbeat import Heartbeat
from .pool import ProcessPool, Task, leeway

if TYPE_CHECKING:
    from distributed import Client, Future

_SECONDS_TO_CONNECT = 10
_SECONDS_TO_STAND_DOWN = 3.0
_POLL_SECONDS = 0.2
_SECONDS_BETWEEN_ROLL_CALLS = 1.0


@contextmanager
def connect(scheduler: str, address: Address) -> Iterator["Client"]:
    """Whatever would keep the cluster from working is refused here, before any study is made."""
    if address.file:
        raise InputError(
            f"--cluster needs a database server, and {address} is an SQLite file: other machines cannot "
            "reach it, and sharing it over a network drive can corrupt it. Give --storage postgresql://... "
            "or mysql://...; bakeoff copy moves a study there."
        )
    distributed = require_extra("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None
    try:
        _check_workers(client, scheduler)
        yield client
    finally:
        # Closed while it tries to reconnect, the client logs a traceback for what we have already said.
        log = logging.getLogger("distributed.client")
        was_disabled, log.disabled = log.disabled, True
        with suppress(OSError):
            client.close(timeout=_SECONDS_TO_STAND_DOWN)
        log.disabled = was_disabled


def _check_workers(client: "Client", scheduler: str) -> None:
    try:
        client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
    except TimeoutError:
        raise InputError(f"The cluster has no workers. Start some with `dask worker {scheduler}`.") from None
    ours, python = metadata.version("bakeoff"), sys.version_info[:2]
    versions: Any = client.run(metadata.version, "bakeoff", on_error="return")
    for worker, theirs in versions.items():
        if theirs != ours:
            has = f"bakeoff {theirs}" if isinstance(theirs, str) else "no bakeoff"
            raise InputError(
                f"The Dask worker {worker} has {has}. Install bakeoff {ours} there, on Python "
                f"{python[0]}.{python[1]}, with the extras that this study needs."
            )


class ClusterPool:
    """Posts a pool to each Dask worker, also to those that join later. The verdict is given here."""

    def __init__(self, job: Job, heartbeat: Heartbeat, *, client: "Client", size: int | None) -> None:
        self._job, self._heartbeat, self._client = job, heartbeat, client
        self._size = size or (1 if job.problem.threads_scale else None)
        self._packed = PackedJob.of(job)
        self._local = ProcessPool(self._packed, heartbeat, size=1)
        self._posts: dict[str, Future] = {}
        self._lease: Lease | None = None

    def search(self) -> Ending:
        if self._job.is_timed:
            self._local.stand_by()
        try:
            return self._supervise()
        except OSError as error:
            raise InputError(
                f"The Dask scheduler is out of reach ({error}). Finished trials are stored; resume to go on."
            ) from None
        finally:
            self._stand_down()

    def perform(self, task: Task, lease: Lease) -> Any:
        return self._local.perform(task, lease)

    def close(self) -> None:
        self._local.close()

    def _supervise(self) -> Ending:
        ending, last_roll_call = None, -math.inf
        while self._job.seconds_left > -leeway(self._job.seconds):
            if self._client.status != "running":
                raise ConnectionError("it has gone away")
            for worker, post in list(self._posts.items()):
                if post.done():
                    ending = self._outcome(worker) or ending
            if ending and not (self._posts and self._heartbeat.others_are_busy()):
                return ending
            if not ending and time.monotonic() > last_roll_call + _SECONDS_BETWEEN_ROLL_CALLS:
                self._roll_call()
                last_roll_call = time.monotonic()
            time.sleep(_POLL_SECONDS)
        return Ending.TIME

    def _roll_call(self) -> None:
        # The posts search for as long as this lease lives. It dies if this command was paused too long.
        if self._lease is None or self._lease.id not in self._heartbeat.phases():
            self._lease = self._heartbeat.issue("waiting")
        threads: dict[str, int] = self._client.nthreads()  # pyright: ignore[reportAssignmentType]
        for gone in self._posts.keys() - threads.keys():
            self._posts.pop(gone).cancel()
        for worker in threads.keys() - self._posts.keys():
            ends_at = self._heartbeat.database.read(leases.clock) + self._job.seconds_left
            posting = Posting(self._packed, self._lease.id, ends_at, self._size or threads[worker])
            with suppress(OSError):  # It has just left.
                sent: Any = self._client.scatter([posting.sealed()], workers=[worker], hash=False, timeout=1)
                self._posts[worker] = self._client.submit(
                    pickle.load, *sent, workers=[worker], key=f"bakeoff-{uuid.uuid4().hex}"
                )

    def _outcome(self, worker: str) -> Ending | None:
        """None if the post was lost or called off; the next roll call replaces it."""
        from distributed import KilledWorker

        post = self._posts.pop(worker)
        if post.status not in ("finished", "error"):
            return None
        try:
            outcome = post.result(timeout=_SECONDS_TO_CONNECT)
        except (KilledWorker, TimeoutError, CancelledError):
            return None
        except ImportError as error:
            raise InputError(f"The Dask worker {worker} cannot run bakeoff: {error}.") from None
        if isinstance(outcome, InputError | StorageError):
            raise type(outcome)(f"On the Dask worker {worker}: {outcome}")
        return outcome

    def _stand_down(self) -> None:
        """The posts see within a moment that the lease is gone, and withdraw their trials."""
        with suppress(StorageError), self._heartbeat.database.impatient(_SECONDS_TO_STAND_DOWN):
            if self._lease:
                self._heartbeat.release(self._lease)
        until = time.monotonic() + _SECONDS_TO_STAND_DOWN
        while time.monotonic() < until and not all(post.done() for post in self._posts.values()):
            time.sleep(_POLL_SECONDS / 4)
