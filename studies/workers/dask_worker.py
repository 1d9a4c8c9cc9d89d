"""What runs on a Dask worker: a supervisor with worker processes, as in a local command."""

import io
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
from ..search.job import PackedJob
from ..search.scheduler import Ending
from .heartbeat import Heartbeat
from .pool import ProcessPool

_SECONDS_TO_FIND_THE_DATABASE = 15.0
_SECONDS_BETWEEN_CHECKS = 0.5


@dataclass(frozen=True)
class Posting:
    job: PackedJob
    command: str
    """The id of the command's lease."""
    ends_at: float
    """The deadline on the database's clock."""
    size: int

    def sealed(self) -> io.BytesIO:
        """A file on which `pickle.load` staffs this posting.

        Dask would unpickle anything else in its event loops, the scheduler's too, and stall them with our
        imports. It also logs the arguments of a task that fails, and a file does not show the password.
        """
        return io.BytesIO(pickle.dumps(_Order(self)))


@dataclass(frozen=True)
class _Order:
    posting: Posting

    def __reduce__(self) -> tuple[Any, ...]:
        return staff, (self.posting,)


def staff(posting: Posting) -> Ending | InputError | StorageError | None:
    """Errors are returned, so that the user sees them once rather than in every log of the cluster."""
    try:
        with closing(Database(posting.job.address)) as database:
            return _search(posting, database)
    except (InputError, StorageError) as error:
        return error


def _search(posting: Posting, database: Database) -> Ending | None:
    from distributed import get_worker

    database.expect_answer()
    with database.impatient(_SECONDS_TO_FIND_THE_DATABASE):
        seconds_left = posting.ends_at - database.read(leases.clock)
    job = replace(posting.job, deadline=time.monotonic() + seconds_left)
    worker, next_check = get_worker(), 0.0

    def called_off() -> bool:
        nonlocal next_check
        if time.monotonic() < next_check:
            return False
        next_check = time.monotonic() + _SECONDS_BETWEEN_CHECKS
        return worker.status.name.startswith("clos") or posting.command not in heartbeat.phases()

    with (
        Heartbeat(database, job.study, job.grace) as heartbeat,
        tempfile.TemporaryDirectory(dir=worker.local_directory, ignore_cleanup_errors=True) as scratch,
        closing(ProcessPool(job, heartbeat, size=posting.size, environment={"TMPDIR": scratch})) as pool,
    ):
        return None if called_off() else pool.search_until(called_off)
