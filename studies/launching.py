"""Check a run's options, create or resume its study, and set its workers going."""

import math
import shlex
import sys
import time as clock
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, TypedDict, cast

import optuna
from optuna.pruners import BasePruner
from optuna.samplers import BaseSampler

from ..objectives.contender import Callback
from ..objectives.errors import InputError, require_known
from ..objectives.formatting import listed
from ..objectives.problem import Problem
from ..objectives.settings import path_of, paths_in
from ..storage import catalogue
from ..storage.address import Address, locate
from ..storage.catalogue import Record
from ..storage.database import Database
from ..storage.errors import StorageError
from ..storage.schema import open_database
from . import running
from .listing import require_readable
from .progress import Progress
from .resuming import (
    changes_of_identity,
    check_name,
    create_or_resume,
    discard_if_empty,
    under_its_rules,
    with_stored_spaces,
)
from .running import PoolFactory
from .search import prior, spaces
from .search.budget import Duration, seconds_in, spell
from .search.job import Job, PackedJob
from .search.strategy import Strategy
from .stored import StoredStudy
from .workers.cores import core_count
from .workers.pool import InlinePool, ProcessPool
from .workers.process import fork_ahead

MAX_WORKERS = 256
_MAX_DEFAULT_WORKERS = 16
_GRACE_SECONDS = 60.0
_SECONDS_TO_FINISH = 0.3
"""For storing the verdict, printing it and leaving."""


class RunOptions(TypedDict, total=False):
    """What `tune` and `Study.resume` share. `tune` describes each."""

    trials: int | None
    time: Duration | None
    workers: int | None
    seed: int | None
    sampler: str | BaseSampler | None
    pruner: str | BasePruner | None
    callbacks: Sequence[Callback] | None
    enqueue: prior.Enqueued | None
    start_from: str | StoredStudy | optuna.Study | None
    from_storage: str | Path | None
    space: spaces.SpaceChanges | None
    trial_timeout: Duration | None
    grace: Duration | None
    cluster: str | None
    same_objective: bool
    progress: bool
    started: float | None
    """When the time budget began, on the `time.monotonic` clock."""


def launch(problem: Problem, name: str, address: Address, options: RunOptions) -> tuple[Problem, Strategy]:
    """Returns when the run has ended, with the problem and the strategy as the study has them."""
    started = options.get("started") or clock.monotonic()
    for option in options:
        require_known("option", option, RunOptions.__annotations__)
    check_name(name)
    origin, there = options.get("start_from"), locate(options.get("from_storage") or address)
    if isinstance(origin, StoredStudy):
        origin, there = origin.name, origin.address
    if options.get("from_storage") and origin is None:
        raise InputError("--from-storage says where the study of --from is. Give both.")
    sources = {} if origin is None else prior.read_sources(origin, there, problem)
    copied = sum(
        len(each.get_trials(False))
        for name, each in sources.items()
        if not problem.contenders[name].declares_space
    )
    settings = _checked_settings(problem, options, copied=copied)
    Strategy.chosen(options, {}).check(problem.contenders, len(problem.directions))
    changes = spaces.read_changes(space, problem) if (space := options.get("space")) else {}
    grace = seconds_in(options.get("grace") or _GRACE_SECONDS, "grace period")
    if grace < 1:
        raise InputError(
            f"The grace period must be at least 1s, or live workers lose their trials; not {grace:g}s."
        )
    progress = Progress(shown=options.get("progress", True))

    # A notebook or a test must not be forked, and the command's own arguments may hold a password.
    is_command = sys.platform == "linux" and Path(sys.argv[0]).name == "bakeoff"
    size = _pool_size(problem, options.get("workers"), settings["budget"])
    if is_command and address.file and there.file and size and problem.kind in ("table", "function"):
        has_script = any(path.suffix == ".py" for path in paths_in(problem.settings.spec()))
        fork_ahead(size, has_run_user_code=has_script or problem.kind == "function")

    with ExitStack() as stack:
        cluster_pool = _cluster_pool(stack, options, address)
        database = open_database(address, create=True)
        assert database
        stack.enter_context(closing(database))
        before = database.read(lambda connection: catalogue.find(connection, name))
        if before:
            require_readable(before)
            problem = under_its_rules(problem, before)
        strategy = Strategy.chosen(options, before.spec if before else {})
        settings |= strategy.spec(problem.contenders) | _origin(sources, before)
        if file := path_of(space):  # No output may replace a file that the spec names.
            settings["files"] = sorted({str(file), *(before.spec.get("files", ()) if before else ())})
        judged = _with_earlier_contenders(problem, before)
        judged.validate()
        same = options.get("same_objective", False)
        record = create_or_resume(
            database, name, problem, changes=changes, settings=settings, code_is_equivalent=same
        )
        contenders = with_stored_spaces(problem, record)
        if judged.kind == "table":
            from .retraining import prepare

            earlier = StoredStudy(origin, there) if isinstance(origin, str) else None
            prepare(cast(Any, judged), database, record, earlier)
        seconds = record.spec["budget"]["seconds"] or math.inf
        job = Job(
            address=address,
            record=record,
            problem=judged,
            contenders=contenders,
            strategy=strategy,
            trials=record.spec["budget"]["trials"],
            seconds=seconds,
            deadline=started + seconds - _SECONDS_TO_FINISH,
            trial_timeout=record.spec.get("trial_timeout") or math.inf,
            grace=grace,
        )
        for note in [] if before else problem.notes:
            progress.say(note)
        inexact = strategy.inexact(contenders)
        if inexact and not (
            before and all(before.spec.get(key) == settings[key] for key in ("sampler", "chosen"))
        ):
            progress.say(f"The state of {listed(inexact)} cannot be stored, so a resume may not be exact.")
        try:
            database.write(lambda tx: prior.store(tx, job, sources, options.get("enqueue") or ()))
        except InputError:
            discard_if_empty(database, record)
            raise
        progress.say(f"{'Resuming' if before else 'Starting'} {name} in {address}: {_budget_in_words(job)}.")
        _run(job, database, cluster_pool or _local_pool(job, options.get("workers"), size), progress)
    return problem, strategy


def _origin(sources: dict[str, optuna.Study], before: Record | None) -> dict[str, Any]:
    if not sources:
        return {}
    name = next(iter(sources.values())).study_name
    if before and before.spec.get("started_from") != name:
        raise InputError(f"The study {before.name!r} has begun without --from {name}. Give another --name.")
    return {"started_from": name}


def _with_earlier_contenders(problem: Problem, before: Record | None) -> Problem:
    """A run may search only some of a study's contenders, but its verdict covers them all."""
    if not before or before.optuna_ids.keys() <= problem.contenders.keys():
        return problem
    if changes_of_identity(problem, before):
        return problem  # It is about to be refused, or to start afresh.
    return problem.including(list({**before.optuna_ids, **problem.contenders}))


def _run(job: Job, database: Database, make_pool: PoolFactory, progress: Progress) -> None:
    try:
        running.run(job, database, make_pool, progress)
    except KeyboardInterrupt:
        where = [] if job.address == locate() else ["--storage", str(job.address)]
        command = shlex.join(["bakeoff", "resume", job.record.name, *where])
        password = " (with the password in the URL)" if where and job.address.password else ""
        way_on = (
            "make the same call again." if job.problem.settings.needs_python else f"run{password}: {command}"
        )
        progress.say(f"Stopped. Every finished trial is stored. To go on, {way_on}")
        raise
    except Exception:
        with suppress(StorageError), database.impatient(1):
            discard_if_empty(database, job.record)
        raise
    finally:
        database.settle()


def _checked_settings(problem: Problem, options: RunOptions, *, copied: int) -> dict[str, Any]:
    trials, time = options.get("trials"), options.get("time")
    for option, least, most in (("trials", 1, 10**9), ("workers", 0, MAX_WORKERS), ("seed", 0, 2**63 - 1)):
        value = options.get(option)
        if value is not None and not (hasattr(value, "__index__") and least <= value <= most):
            raise InputError(f"The {option} must be a whole number from {least} to {most:,}, not {value!r}.")
    if options.get("workers") == 0 and options.get("cluster") is not None:
        raise InputError("With a cluster, workers are the processes on each Dask worker: 1 or more, not 0.")
    if trials is None and time is None:
        default = problem.costs.default_budget
        trials, time = (default + copied, None) if isinstance(default, int) else (None, default)
    budget = {"trials": trials and int(trials), "seconds": None if time is None else seconds_in(time)}
    settings: dict[str, Any] = {"budget": budget}
    if (seed := options.get("seed")) is not None:
        settings["seed"] = int(seed)
    if (timeout := options.get("trial_timeout")) is not None:
        if options.get("workers") == 0:
            raise InputError("A trial timeout needs a worker process to stop. Leave out workers=0.")
        settings["trial_timeout"] = seconds_in(timeout, "trial timeout")
    return settings


def _pool_size(problem: Problem, workers: int | None, budget: dict[str, Any]) -> int:
    if workers is None:
        # Without a clock the study should be repeatable, which takes one worker; it gets all the cores.
        one_per_core = budget["seconds"] and not problem.costs.threads_scale
        workers = min(core_count(), _MAX_DEFAULT_WORKERS) if one_per_core else 1
    return min(workers, budget["trials"] or workers)


def _local_pool(job: Job, workers: int | None, size: int) -> PoolFactory:
    # In another process, a callback could not change what it closes over.
    runs_inline = job.problem.costs.runs_inline or job.strategy.callbacks
    if workers == 0 or (workers is None and runs_inline and job.trial_timeout == math.inf):
        return InlinePool
    return lambda job, heartbeat: ProcessPool(PackedJob.of(job), heartbeat, size=size)


def _cluster_pool(stack: ExitStack, options: RunOptions, address: Address) -> PoolFactory | None:
    if (scheduler := options.get("cluster")) is None:
        return None
    from .workers.cluster import ClusterPool, connect

    client = stack.enter_context(connect(scheduler, address))
    return lambda job, heartbeat: ClusterPool(job, heartbeat, client=client, size=options.get("workers"))


def _budget_in_words(job: Job) -> str:
    limits = [f"{job.trials:,} trials in all"] if job.trials else []
    limits += [spell(job.seconds)] if job.is_timed else []
    return f"{', '.join(job.contenders)} for {' or '.join(limits)}"
