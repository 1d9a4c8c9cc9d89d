"""A pool on a Dask cluster. Dask only delivers the job; the workers then meet in the database."""

import io
import logging
import math
import pickle
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from importlib import metadata
from typing import TYPE_CHECKING, Any

from ...objectives.errors import InputError, require_extra
from ...storage import leases
from ...storage.address import Address
from ...storage.database import Database
from ...storage.errors import StorageError
from ...storage.leases import Lease
from ..search.budget import CLUSTER_CHECK_INTERVAL, CONNECT_TIMEOUT, POLL_INTERVAL, SHUTDOWN_TIMEOUT, leeway
from ..search.job import Job, portable_pickle
from ..search.scheduler import Ending
from .heartbeat import Heartbeat
from .pool import ProcessPool

if TYPE_CHECKING:
    from distributed import Client, Future

log = logging.getLogger(__name__)


@contextmanager
def connect(scheduler: str, address: Address) -> Iterator["Client"]:
    """Connect to a Dask scheduler. A cluster that cannot work is refused before any study is made."""
    if address.file:
        raise InputError(
            f"--cluster needs a database server, and {address} is an SQLite file: other machines cannot "
            "reach it, and sharing it over a network drive can corrupt it. Give --storage postgresql://... "
            "or mysql://...; bakeoff copy moves a study there."
        )
    distributed = require_extra("distributed", "cluster")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None
    try:
        _check_workers(client, scheduler)
        if log.isEnabledFor(logging.INFO):
            client.forward_logging("bakeoff")
        yield client
    finally:
        # Closed while it tries to reconnect, the client logs a traceback for what we have already said.
        dask_log = logging.getLogger("distributed.client")
        was_disabled, dask_log.disabled = dask_log.disabled, True
        with suppress(OSError):
            client.close(timeout=SHUTDOWN_TIMEOUT)
        dask_log.disabled = was_disabled


def _check_workers(client: "Client", scheduler: str) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_TIMEOUT)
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


class ClusterPool(ProcessPool):
    """Runs a `ProcessPool` on each Dask worker, those that join later too. The verdict is given locally."""

    def __init__(self, job: Job, heartbeat: Heartbeat, *, client: "Client", size: int | None) -> None:
        super().__init__(job, heartbeat, size=1)
        self._client, self._remote_size = client, size or (1 if job.problem.costs.threads_scale else None)
        # Without the user's code, which only a Dask worker's own processes may load.
        self._outline = replace(job, problem=None, contenders={}, strategy=None)
        self._searches: dict[str, Future] = {}
        self._lease: Lease | None = None

    def search(self) -> Ending:
        if self._job.is_timed:
            self.keep_one_idle()
        try:
            return self._supervise()
        except OSError as error:
            raise InputError(
                f"The Dask scheduler is out of reach ({error}). Finished trials are stored; resume to go on."
            ) from None
        finally:
            self._cancel_searches()

    def _supervise(self) -> Ending:
        ending, last_check = None, -math.inf
        while self._job.seconds_left > -leeway(self._job.seconds):
            self._heartbeat.check()
            if self._client.status != "running":
                raise ConnectionError("it has gone away")
            for worker, future in list(self._searches.items()):
                if future.done():
                    ending = self._outcome(worker) or ending
            if ending and not (self._searches and self._heartbeat.others_are_busy()):
                return ending
            if not ending and time.monotonic() > last_check + CLUSTER_CHECK_INTERVAL:
                self._submit_to_new_workers()
                last_check = time.monotonic()
            time.sleep(POLL_INTERVAL)
        return Ending.TIME

    def _submit_to_new_workers(self) -> None:
        # Dask workers search while this lease lives. It expires if the command is paused for too long.
        if self._lease is None or self._lease.id not in self._heartbeat.phases():
            self._lease = self._heartbeat.issue("waiting")
        threads: dict[str, int] = self._client.nthreads()  # pyright: ignore[reportAssignmentType]
        for gone in self._searches.keys() - threads.keys():
            log.info("The Dask worker %s has left.", gone)
            self._searches.pop(gone).cancel()
        for worker in threads.keys() - self._searches.keys():
            ends_at = self._heartbeat.database.read(leases.clock) + self._job.seconds_left
            size = self._remote_size or threads[worker]
            search = _RemoteSearch(self._outline, self._pickled_job, self._lease.id, ends_at, size)
            file = io.BytesIO(portable_pickle(search))
            log.info("Sending the job to the Dask worker %s.", worker)
            with suppress(OSError):  # It has just left.
                sent: Any = self._client.scatter([file], workers=[worker], hash=False, timeout=1)
                self._searches[worker] = self._client.submit(
                    pickle.load, *sent, workers=[worker], key=f"bakeoff-{uuid.uuid4().hex}"
                )

    def _outcome(self, worker: str) -> Ending | None:
        """None if the worker's search was lost or cancelled, in which case it is submitted again."""
        from distributed import KilledWorker

        future = self._searches.pop(worker)
        if future.status not in ("finished", "error"):
            return None
        try:
            outcome = future.result(timeout=CONNECT_TIMEOUT)
        except (KilledWorker, TimeoutError, CancelledError):
            return None
        except ImportError as error:
            raise InputError(f"The Dask worker {worker} cannot run bakeoff: {error}.") from None
        if isinstance(outcome, InputError | StorageError):
            raise type(outcome)(f"On the Dask worker {worker}: {outcome}")
        return outcome

    def _cancel_searches(self) -> None:
        """Dask workers soon notice that the lease is gone, and withdraw their trials."""
        with suppress(StorageError), self._heartbeat.database.impatient(SHUTDOWN_TIMEOUT):
            if self._lease:
                self._heartbeat.release(self._lease)
        until = time.monotonic() + SHUTDOWN_TIMEOUT
        while time.monotonic() < until and not all(future.done() for future in self._searches.values()):
            time.sleep(POLL_INTERVAL)


class _RemoteSearch:
    """Unpickling this runs `_search_here`. It travels as a file, for the Dask worker to `pickle.load`.

    Dask would unpickle anything else in its event loops, the scheduler's too, and stall them with our
    imports. It also logs the arguments of a task that fails, and a file does not show the password.
    """

    def __init__(self, *arguments: Any) -> None:
        self._arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return _search_here, (*self._arguments, log.getEffectiveLevel())


def _search_here(
    job: Job, pickled_job: bytes, command_lease: str, ends_at: float, size: int, log_level: int
) -> Ending | InputError | StorageError | None:
    """Supervise worker processes on a Dask worker, until `ends_at` on the database's clock."""
    from distributed import get_worker

    logging.getLogger("bakeoff").setLevel(log_level)
    worker, next_check = get_worker(), 0.0
    # Dask limits OpenMP and BLAS to one thread, as it expects a task for each of its own.
    cores = max(worker.state.nthreads // size, 1)

    def is_cancelled() -> bool:
        nonlocal next_check
        if time.monotonic() < next_check:
            return False
        next_check = time.monotonic() + CLUSTER_CHECK_INTERVAL
        return worker.status.name.startswith("clos") or command_lease not in heartbeat.phases()

    try:
        with ExitStack() as stack:
            database = stack.enter_context(closing(Database(job.address)))
            database.expect_answer()
            with database.impatient(CONNECT_TIMEOUT):
                job = replace(job, deadline=ends_at - database.read(leases.clock) + time.monotonic())
            heartbeat = stack.enter_context(Heartbeat(database, job.record.id, job.grace))
            scratch = tempfile.TemporaryDirectory(dir=worker.local_directory, ignore_cleanup_errors=True)
            environment = {"TMPDIR": stack.enter_context(scratch)}
            pool = ProcessPool(
                job, heartbeat, size=size, cores=cores, environment=environment, pickled_job=pickled_job
            )
            stack.callback(pool.close)
            return None if is_cancelled() else pool.search_until(is_cancelled)
    except (InputError, StorageError) as error:
        return error  # Raised, it would show in every log of the cluster.
