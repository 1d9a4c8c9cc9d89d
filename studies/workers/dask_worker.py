"""What runs on a Dask worker: a supervisor with worker processes, as in a local command."""

import io
import logging
import pickle
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from ...objectives.errors import InputError
from ...storage import leases
from ...storage.database import Database
from ...storage.errors import StorageError
from ..search.budget import CLUSTER_CHECK_INTERVAL, CONNECT_TIMEOUT
from ..search.job import PackedJob
from ..search.scheduler import Ending
from .heartbeat import Heartbeat
from .pool import ProcessPool


@dataclass(frozen=True)
class SearchRequest:
    job: PackedJob
    command_lease: str
    ends_at: float
    """The deadline on the database's clock."""
    size: int
    log_level: int

    def as_file(self) -> io.BytesIO:
        """A file on which `pickle.load` runs this search.

        Dask would unpickle anything else in its event loops, the scheduler's too, and stall them with our
        imports. It also logs the arguments of a task that fails, and a file does not show the password.
        """
        return io.BytesIO(pickle.dumps(_SearchOnLoad(self)))


@dataclass(frozen=True)
class _SearchOnLoad:
    request: SearchRequest

    def __reduce__(self) -> tuple[Any, ...]:
        return run_search, (self.request,)


def run_search(request: SearchRequest) -> Ending | InputError | StorageError | None:
    """Errors are returned, so that the user sees them once rather than in every log of the cluster."""
    logging.getLogger("bakeoff").setLevel(request.log_level)
    try:
        with closing(Database(request.job.address)) as database:
            return _search(request, database)
    except (InputError, StorageError) as error:
        return error


def _search(request: SearchRequest, database: Database) -> Ending | None:
    from distributed import get_worker

    database.expect_answer()
    with database.impatient(CONNECT_TIMEOUT):
        seconds_left = request.ends_at - database.read(leases.clock)
    job = replace(request.job, deadline=time.monotonic() + seconds_left)
    worker, next_check = get_worker(), 0.0

    def is_cancelled() -> bool:
        nonlocal next_check
        if time.monotonic() < next_check:
            return False
        next_check = time.monotonic() + CLUSTER_CHECK_INTERVAL
        return worker.status.name.startswith("clos") or request.command_lease not in heartbeat.phases()

    with (
        Heartbeat(database, job.study, job.grace) as heartbeat,
        tempfile.TemporaryDirectory(dir=worker.local_directory, ignore_cleanup_errors=True) as scratch,
    ):
        # Dask limits OpenMP and BLAS to one thread, as it expects a task for each of its own.
        cores = max(worker.state.nthreads // request.size, 1)
        pool = ProcessPool(job, heartbeat, size=request.size, cores=cores, environment={"TMPDIR": scratch})
        with closing(pool):
            return None if is_cancelled() else pool.search_until(is_cancelled)
