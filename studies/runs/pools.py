"""Choosing where a run's trials are run: in this process, in worker processes, or on a cluster."""

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...objectives.kinds import traits_of
from ...objectives.problem import Problem
from ...storage.address import Address
from ..records.stored import imported_by
from ..search.job import Job
from ..workers.cores import core_count
from ..workers.heartbeat import Heartbeat
from ..workers.pool import InlinePool, ProcessPool, WorkerPool
from ..workers.process import fork_ahead
from .supervisor import PoolFactory

_MAX_DEFAULT_WORKERS = 16
_ALL_CORES = -1
"""As Optuna's `n_jobs` has it."""


@contextmanager
def pool_factory(
    problem: Problem, options: Mapping[str, Any], address: Address, origin: Address, threads: int
) -> Iterator[PoolFactory]:
    """Reach the cluster or fork the workers, both of which must come before the database is opened.

    Args:
        problem: What the workers will solve.
        options: The run's, as `run_options.checked` gives them.
        address: The study's database.
        origin: The database of the study that this one starts from.
        threads: How many trials run at once, if they run in this process.
    """
    workers = options["workers"]
    if options["cluster"] is not None:
        from ..workers.cluster import ClusterPool, connect

        with connect(options["cluster"], address) as client:
            yield lambda job, heartbeat: ClusterPool(job, heartbeat, client=client, size=workers)
        return

    if options["gpus"] and not workers:
        workers = len(options["gpus"])
    size = workers or _usual_size(problem, options)
    if options["trials"]:
        size = min(size, options["trials"])
    traits = traits_of(problem.kind)
    if _may_fork(address, origin) and workers != 0 and traits.may_fork_early:
        has_run_user_code = traits.objective_is_data or bool(
            imported_by(problem.kind, problem.settings.spec())
        )
        fork_ahead(size, has_run_user_code=has_run_user_code)

    def make_pool(job: Job, heartbeat: Heartbeat) -> WorkerPool:
        if has_processes(job, options):
            return ProcessPool(job, heartbeat, size=size)
        if threads == _ALL_CORES:
            return InlinePool(job, heartbeat, core_count())
        return InlinePool(job, heartbeat, threads)

    yield make_pool


def has_processes(job: Job, options: Mapping[str, Any]) -> bool:
    """Whether the trials run in worker processes, where they can be stopped."""
    if options["workers"] is not None:
        return bool(options["workers"])
    if job.trial_timeout < math.inf or options["gpus"] or options["cluster"]:
        return True
    # In another process, a callback could not change what it closes over.
    return not (job.problem.costs.runs_inline or job.strategy.callbacks)


def _usual_size(problem: Problem, options: Mapping[str, Any]) -> int:
    if not options["time"]:
        return 1  # Without a clock the study should be repeatable. The one worker gets all the cores.
    return min(core_count(), problem.costs.max_workers or _MAX_DEFAULT_WORKERS, _MAX_DEFAULT_WORKERS)


def _may_fork(address: Address, origin: Address) -> bool:
    """A notebook or a test must not be forked, and the command's own arguments may hold a password."""
    is_the_command = sys.platform == "linux" and Path(sys.argv[0]).name == "bakeoff"
    return is_the_command and bool(address.file and origin.file)
