"""A pool on a Dask cluster. Dask only delivers the job; the workers then meet in the database."""

import io
import logging
import math
import pickle
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib import metadata
from typing import TYPE_CHECKING, Any, NamedTuple

from ...objectives.contender import Run
from ...objectives.errors import InputError, require_extra
from ...storage import leases
from ...storage.address import Address
from ...storage.database import Database
from ...storage.errors import StorageError
from ...storage.leases import Lease
from ..search.budget import CLUSTER_CHECK_INTERVAL, CONNECT_TIMEOUT, POLL_INTERVAL, SHUTDOWN_TIMEOUT, leeway
from ..search.job import Job, portable_pickle
from ..search.scheduler import Ending
from .cores import core_count
from .heartbeat import Heartbeat
from .pool import InlinePool, ProcessPool, Task
from .shared_memory import PickledJob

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
        was_disabled = dask_log.disabled
        dask_log.disabled = True
        with suppress(OSError):
            client.close(timeout=SHUTDOWN_TIMEOUT)
        dask_log.disabled = was_disabled


def _check_workers(client: "Client", scheduler: str) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_TIMEOUT)
    except TimeoutError:
        raise InputError(f"The cluster has no workers. Start some with `dask worker {scheduler}`.") from None
    ours = metadata.version("bakeoff")
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    versions: Any = client.run(metadata.version, "bakeoff", on_error="return")
    for worker, theirs in versions.items():
        if theirs != ours:
            has = f"bakeoff {theirs}" if isinstance(theirs, str) else "no bakeoff"
            raise InputError(
                f"The Dask worker {worker} has {has}. Install bakeoff {ours} there, on Python "
                f"{python}, with the extras that this study needs."
            )


class ClusterPool(ProcessPool):
    """Runs a `ProcessPool` on each Dask worker, those that join later too."""

    def __init__(self, job: Job, heartbeat: Heartbeat, *, client: "Client", size: int | None) -> None:
        super().__init__(replace(job, gpus=()), heartbeat, size=1)  # The GPUs are for the Dask workers.
        self._job = job
        self._client = client
        self._remote_size = size
        # Without the user's code, which only a Dask worker's own processes may load.
        self._outline = replace(job, problem=None, contenders={}, strategy=None)
        self._searches: dict[str, Future] = {}
        self._lease: Lease | None = None

    def search(self) -> Ending:
        if self._job.is_timed and not self._job.problem.costs.uses_helpers:
            self.keep_one_idle()
        try:
            return self._supervise()
        except OSError as error:
            raise InputError(
                f"The Dask scheduler is out of reach ({error}). Finished trials are stored; resume to go on."
            ) from None
        finally:
            self._cancel_searches()

    def perform(self, task: Task, lease: Lease, is_cancelled: Callable[[], bool] = bool) -> Any:
        """The verdict is given here, and has its fits done by the Dask workers."""
        if not self._job.problem.costs.uses_helpers:
            return super().perform(task, lease, is_cancelled)
        threads: dict[str, int] = {}
        with suppress(OSError):
            if self._client.status == "running":
                threads = self._threads()
        helpers = [_Helper(cores, partial(self._ask, worker, lease)) for worker, cores in threads.items()]
        return InlinePool(replace(self._job, helpers=helpers), self._heartbeat).perform(task, lease)

    def _ask(self, worker: str, lease: Lease, work: Callable[[Any, Run], bytes]) -> bytes | None:
        """Have a Dask worker do `work`. None if the worker has left, or is too late."""
        task = partial(_help, portable_pickle(work))
        future = self._submit(worker, lease, size=1, task=task)
        if not future:
            return None
        while not future.done():
            is_late = self._job.seconds_left < -leeway(self._job.seconds) - CONNECT_TIMEOUT
            if is_late or not self._has(worker):
                future.cancel()
                return None
            time.sleep(POLL_INTERVAL)
        return self._outcome(worker, future)

    def _threads(self) -> dict[str, int]:
        return self._client.nthreads()  # pyright: ignore[reportReturnType]

    def _has(self, worker: str) -> bool:
        with suppress(OSError):
            return self._client.status == "running" and worker in self._threads()
        return False

    def _supervise(self) -> Ending:
        ending = None
        last_check = -math.inf
        while self._job.seconds_left > -leeway(self._job.seconds):
            self._heartbeat.check()
            if self._client.status != "running":
                raise ConnectionError("it has gone away")
            for worker, future in list(self._searches.items()):
                if future.done():
                    ending = self._outcome(worker, self._searches.pop(worker)) or ending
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
        threads = self._threads()
        for gone in self._searches.keys() - threads.keys():
            log.info("The Dask worker %s has left.", gone)
            self._searches.pop(gone).cancel()
        for worker in threads.keys() - self._searches.keys():
            size = self._processes_for(threads[worker])
            if future := self._submit(worker, self._lease, size, task=None):
                self._searches[worker] = future

    def _processes_for(self, threads: int) -> int:
        """How many worker processes search on a Dask worker that has so many threads."""
        if self._remote_size:
            return self._remote_size
        if self._job.gpus:
            return len(self._job.gpus)
        return min(threads, self._job.problem.costs.max_workers or threads)

    def _submit(self, worker: str, lease: Lease, size: int, task: Task | None) -> "Future | None":
        """Send a Dask worker the task, or else the search. None if the worker has just left."""
        ends_at = self._heartbeat.database.read(leases.clock) + self._job.seconds_left
        remote = _RemoteWork(self._outline, self._pickled_job, lease, ends_at, size, task)
        file = io.BytesIO(portable_pickle(remote))
        what = "final fits" if task else "the job"
        log.info("Sending %s to the Dask worker %s.", what, worker)
        with suppress(OSError):
            sent: Any = self._client.scatter([file], workers=[worker], hash=False, timeout=1)
            return self._client.submit(
                pickle.load, *sent, workers=[worker], key=f"bakeoff-{uuid.uuid4().hex}"
            )
        return None

    def _outcome(self, worker: str, future: "Future") -> Any:
        """None if the worker's task was lost or cancelled. A search is then submitted again."""
        from distributed import KilledWorker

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


class _Helper(NamedTuple):
    cores: int
    do: Callable[[Callable[[Any, Run], bytes]], bytes | None]


def _help(pickled_work: bytes, job: Job, *_: Any) -> bytes:
    return pickle.loads(pickled_work)(job.problem, Run(core_count(), job.deadline))


class _RemoteWork:
    """Unpickling this runs `_work_here`. It travels as a file, for the Dask worker to `pickle.load`.

    Dask would unpickle anything else in its event loops, the scheduler's too, and stall them with our
    imports. It also logs the arguments of a task that fails, and a file does not show the password.
    """

    def __init__(self, *arguments: Any) -> None:
        self._arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return _work_here, (*self._arguments, log.getEffectiveLevel())


def _work_here(
    job: Job,
    pickled_job: PickledJob,
    command: Lease,
    ends_at: float,
    size: int,
    task: Task | None,
    log_level: int,
) -> Any:
    """Supervise worker processes on a Dask worker, until `ends_at` on the database's clock."""
    from distributed import get_worker

    logging.getLogger("bakeoff").setLevel(log_level)
    worker = get_worker()
    next_check = 0.0
    # Dask limits OpenMP and BLAS to one thread, as it expects a task for each of its own.
    cores = max(worker.state.nthreads // size, 1)

    def is_cancelled() -> bool:
        nonlocal next_check
        if time.monotonic() < next_check:
            return False
        next_check = time.monotonic() + CLUSTER_CHECK_INTERVAL
        is_closing = worker.status.name.startswith("clos")  # "closing", "closed" or "closing_gracefully".
        return is_closing or command.id not in heartbeat.phases()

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
            if is_cancelled():
                return None
            if task:
                return pool.perform(task, command, is_cancelled)
            return pool.search_until(is_cancelled)
    except (InputError, StorageError) as error:
        return error  # Raised, it would show in every log of the cluster.
