"""Create or resume a run's study, and set its workers going."""

import math
import shlex
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from optuna.trial import TrialState

from ...objectives import keywords
from ...objectives.errors import InputError, require_name
from ...objectives.formatting import listed
from ...objectives.own.problem import OwnCode
from ...objectives.preparation import Preparation
from ...objectives.problem import Problem
from ...objectives.problems.function.own_search import OwnSearch
from ...objectives.settings import path_of
from ...objectives.sources import note_end_of_search
from ...storage import catalogue
from ...storage.address import Address, locate
from ...storage.catalogue import Record
from ...storage.errors import StorageError
from ...storage.schema import create_database
from ..records import migration
from ..records.listing import ENDS_AT
from ..records.stored import StoredStudy, imported_by
from ..search import prior, spaces
from ..search.budget import MIN_SHARE_AFTER_READING, SECONDS_TO_FINISH, spell
from ..search.folders import BASE, DEFAULT_NAME
from ..search.job import Job
from ..search.outlook import COPIED_TRIALS, STALE_TRIALS
from ..search.strategy import Strategy
from ..workers.cores import core_count
from ..workers.gpus import chosen_gpus
from ..workers.heartbeat import Heartbeat
from ..workers.pool import InlinePool, ProcessPool, WorkerPool
from ..workers.process import fork_ahead
from . import identity, run_options, same_objective, supervisor
from .progress import Progress

_MAX_DEFAULT_WORKERS = 16
_AT_END = {
    True: "A trial that is running when the time ends is stopped. To let it finish, give --at-end finish.",
    False: "A trial that is running when the time ends may finish, and the verdict comes after it.",
}
"""By whether the run has a deadline."""


def launch(
    problem: Problem, name: str, address: Address, given: Mapping[str, Any], *, call: OwnSearch | None = None
) -> tuple[Problem, Strategy]:
    """Returns when the run has ended, with the problem and the strategy as the study has them.

    `call` is a script's `optimize` that the run stands in for. Its threads and errors are then as in Optuna.
    """
    # Mistakes are refused before a database is created.
    options = run_options.checked(given)
    require_name("study", name, remedy="Give another with --name.")
    origin, there = options["start_from"], locate(options["from_storage"] or address)
    if isinstance(origin, StoredStudy):
        origin, there = origin.name, origin.address
    sources = {} if origin is None else prior.read_sources(origin, there, problem)
    if not (call or run_options.has_budget(options)):
        options |= _default_budget(problem, sources)
    if (options["trials"] or math.inf) <= (copied := _copied_trials(problem, sources)):
        raise InputError(
            f"--trials counts the {copied:,} that are copied, and none of those can win. Give more."
        )
    Strategy.chosen(options, {}).check(problem.contenders, len(problem.directions))
    changes = spaces.read_changes(options["space"], problem) if options["space"] else {}
    _check_for(problem, options)
    progress = Progress(shown=options["progress"])

    with (
        _pool_factory(problem, options, address, there, call.jobs if call else 1) as make_pool,
        closing(create_database(address)) as database,
        ExitStack() as watching,
    ):
        before = database.read(catalogue.find, name)
        before = before and database.read(migration.with_decisions, before)
        preparation = _preparation(options, progress)
        problem, judged = identity.as_stored(problem, before, preparation)
        options["started"] += preparation.free_seconds
        judged.validate()
        strategy = Strategy.chosen(options, before.spec if before else {})
        settings = _stored_options(options, sources, before) | strategy.spec(problem.contenders)
        if isinstance(problem, OwnCode) and not (address.file or (before and BASE in before.spec)):
            settings.setdefault(BASE, str(Path.cwd() / DEFAULT_NAME))  # Every machine must mean the same.
        if sources and not before:
            settings |= dict.fromkeys([STALE_TRIALS, COPIED_TRIALS], _copied_trials(problem, sources))
        if isinstance(problem, OwnCode) and before and not options["same_objective"]:
            same_objective.require(problem, before, database, strategy)
        if before and identity.bring_forward(database, before, problem):
            progress.say(
                "Trials that an earlier release ran cannot be compared with new ones. They stay on show, "
                "and their best settings are tried again."
            )
        record = identity.create_or_resume(
            database, name, problem, changes, settings, same_objective=options["same_objective"]
        )
        if isinstance(problem, OwnCode):
            watching.enter_context(same_objective.noting_inputs(problem, record, database))
        if judged.kind == "table":
            from .retraining import prepare

            earlier = StoredStudy(origin, there) if isinstance(origin, str) else None
            prepare(cast(Any, judged), database, record, earlier)
        seconds, last_start = options["time"] or math.inf, options["timeout"] or math.inf
        if record.spec.get("at_end") == "finish":
            last_start = min(last_start, options["started"] + seconds - time.monotonic())
            seconds = math.inf
        left = _seconds_left(seconds, options)
        job = Job(
            address=address,
            record=record,
            problem=judged,
            contenders=identity.with_stored_spaces(problem, record),
            strategy=strategy,
            trials=options["trials"],
            until_converged=bool(options["until_converged"]),
            last_start=time.time() + last_start,
            catch=call.catch if call and not (options["workers"] or options["trial_timeout"]) else None,
            seconds=seconds,
            seconds_to_work=left,
            deadline=time.monotonic() + left - SECONDS_TO_FINISH,
            cores=core_count(),
            gpus=() if _names_a_gpu(problem) else options["gpus"],
            seconds_to_stop=problem.costs.seconds_to_stop,
            trial_timeout=record.spec.get("trial_timeout") or math.inf,
            grace=options["grace"],
        )
        try:
            database.write(prior.store, job, sources, options["enqueue"] or ())
            _announce(job, before, progress, options)
            supervisor.run(job, database, make_pool, progress)
        except KeyboardInterrupt:
            progress.say(f"Stopped. Every finished trial is stored. To go on, {_how_to_resume(job)}")
            raise
        except Exception:
            with suppress(StorageError), database.impatient(1):
                identity.discard_if_empty(database, record)
            raise
        finally:
            note_end_of_search()
            database.settle()
    return problem, strategy


def _preparation(options: Mapping[str, Any], progress: Progress) -> Preparation:
    left = _seconds_left(options["time"] or math.inf, options)
    return Preparation(left, core_count(), say=progress.say, bar=progress.bar)


def _seconds_left(budget: float, options: Mapping[str, Any]) -> float:
    return max(options["started"] + budget - time.monotonic(), MIN_SHARE_AFTER_READING * budget)


def _check_for(problem: Problem, options: Mapping[str, Any]) -> None:
    """Refuse options that this problem cannot follow."""
    for name in () if isinstance(problem, OwnCode) else run_options.FOR_OWN_CODE:
        if options[name] is not None:
            raise InputError(f"--{name.replace('_', '-')} is for the trials of a function or a command.")
    if options["gpus"] and _names_a_gpu(problem):
        raise InputError("With --gpus each worker sees only its own. Give --device cuda, without a number.")
    if options["gpus"] and options["cluster"] is None:
        chosen_gpus(options["gpus"])
    is_parallel = (options["workers"] or len(options["gpus"] or ())) > 1 or options["cluster"] is not None
    if is_parallel and (refusal := problem.costs.why_alone):
        raise InputError(refusal)


def _names_a_gpu(problem: Problem) -> bool:
    return getattr(problem.settings, "device", "").startswith("cuda:")


def _default_budget(problem: Problem, sources: Mapping[str, Any]) -> dict[str, Any]:
    """Trials that are copied from `sources`, or that a script adds, come on top of it."""
    costs = problem.costs
    if isinstance(costs.default_budget, float):
        return {"time": costs.default_budget}
    scripted = (trial for each in problem.contenders.values() for trial in prior.scripted_trials(each))
    added = sum(trial.state != TrialState.WAITING for trial in scripted) + _copied_trials(problem, sources)
    return {"trials": costs.default_budget and costs.default_budget + added, "timeout": costs.default_timeout}


def _copied_trials(problem: Problem, sources: Mapping[str, Any]) -> int:
    copied = (study for name, study in sources.items() if not problem.contenders[name].declares_space)
    return sum(
        trial.state != TrialState.WAITING for each in copied for trial in each.get_trials(deepcopy=False)
    )


def _stored_options(
    options: dict[str, Any], sources: Mapping[str, Any], before: Record | None
) -> dict[str, Any]:
    """The part of the study's spec that this run sets. What it leaves out keeps its stored value."""
    kept = ("seed", "trial_timeout", "at_end", "keep_best")
    stored = {name: options[name] for name in kept if options[name] is not None}
    if folder := path_of(options["trial_dirs"]):
        stored[BASE] = str(folder)
    stored["budget"] = {
        "trials": options["trials"],
        "seconds": options["time"],
        "timeout": options["timeout"],
    }
    stored["budget"]["until_converged"] = bool(options["until_converged"])
    stored[ENDS_AT] = options["time"] and time.time() + _seconds_left(options["time"], options)
    if file := path_of(options["space"]):  # No output may replace a file that the spec names.
        stored["files"] = sorted({str(file), *(before.spec.get("files", ()) if before else ())})
    if sources:
        stored["started_from"] = name = next(iter(sources.values())).study_name
        if before and before.spec.get("started_from") != name:
            raise InputError(
                f"The study {before.name!r} has begun without --from {name}. Give another --name."
            )
    return stored


@contextmanager
def _pool_factory(
    problem: Problem, options: dict[str, Any], address: Address, origin: Address, threads: int
) -> Iterator[supervisor.PoolFactory]:
    """Reaches the cluster or forks the workers, both of which come before the database is opened."""
    workers = options["workers"]
    if options["cluster"] is not None:
        from ..workers.cluster import ClusterPool, connect

        with connect(options["cluster"], address) as client:
            yield lambda job, heartbeat: ClusterPool(job, heartbeat, client=client, size=workers)
        return
    workers = len(options["gpus"]) if options["gpus"] and not workers else workers
    # Without a clock the study should be repeatable, which takes one worker; it gets all the cores.
    most = min(core_count(), problem.costs.max_workers or _MAX_DEFAULT_WORKERS, _MAX_DEFAULT_WORKERS)
    size = workers or (most if options["time"] else 1)
    size = min(size, options["trials"] or size)
    # A notebook or a test must not be forked, and the command's own arguments may hold a password.
    may_fork = (
        sys.platform == "linux" and Path(sys.argv[0]).name == "bakeoff" and address.file and origin.file
    )
    if may_fork and workers != 0 and problem.kind in ("table", "function", "command"):
        has_script = problem.kind == "function" or bool(imported_by(problem.kind, problem.settings.spec()))
        fork_ahead(size, has_run_user_code=has_script)

    def make_pool(job: Job, heartbeat: Heartbeat) -> WorkerPool:
        if not _has_processes(job, options):
            return InlinePool(job, heartbeat, core_count() if threads == -1 else threads)
        return ProcessPool(job, heartbeat, size=size)

    yield make_pool


def _announce(job: Job, before: Record | None, progress: Progress, options: Mapping[str, Any]) -> None:
    for note in [] if before else job.problem.notes:
        progress.say(note)
    is_known = before and all(before.spec.get(key) == job.record.spec[key] for key in ("sampler", "chosen"))
    if not is_known and (inexact := job.strategy.inexact(job.contenders)):
        progress.say(f"The state of {listed(inexact)} cannot be stored, so a resume may not be exact.")
    limits = [f"{job.trials:,} trials in all"] if job.trials else []
    limits += [spell(options[name]) for name in ("time", "timeout") if options[name]]
    limits = [f"for {' or '.join(limits)}"] if limits else []
    limits += ["until more trials are unlikely to pay"] if job.until_converged else []
    race = f"{', '.join(job.contenders)} {', or '.join(limits) or 'until it is stopped'}"
    progress.say(f"{'Resuming' if before else 'Starting'} {job.record.name} in {job.address}: {race}.")
    if options["time"] and isinstance(job.problem, OwnCode) and _has_processes(job, options):
        progress.say(_AT_END[job.is_timed])
    if options["gpus"] and getattr(job.problem.settings, "device", "") == "cpu":
        progress.say("The models use their GPUs only with --device cuda.")


def _has_processes(job: Job, options: Mapping[str, Any]) -> bool:
    """Whether the trials run in worker processes, where they can be stopped."""
    if options["workers"] is not None:
        return bool(options["workers"])
    # In another process, a callback could not change what it closes over.
    prefers_inline = job.problem.costs.runs_inline or job.strategy.callbacks
    return not prefers_inline or job.trial_timeout < math.inf or bool(options["gpus"] or options["cluster"])


def _how_to_resume(job: Job) -> str:
    if job.problem.settings.needs_python:
        return "make the same call again."
    if not keywords.speaks_of_flags:
        where = "" if job.address == locate() else f", storage={str(job.address)!r}"
        password = " (with the password in the URL)" if where and job.address.password else ""
        return (
            f"make the same call again, or run{password}: studies.load({job.record.name!r}{where}).resume()"
        )
    where = [] if job.address == locate() else ["--storage", str(job.address)]
    password = " (with the password in the URL)" if where and job.address.password else ""
    return f"run{password}: {shlex.join(['bakeoff', 'resume', job.record.name, *where])}"
