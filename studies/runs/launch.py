"""Set up one run of a study: check its options, create or resume the study, and hand it to the supervisor."""

import math
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from optuna.trial import TrialState

from ...objectives.errors import InputError, require_name
from ...objectives.kinds import traits_of
from ...objectives.own.problem import OwnCode
from ...objectives.preparation import Preparation
from ...objectives.problem import Problem
from ...objectives.problems.function.own_search import OwnSearch
from ...objectives.settings import path_of
from ...objectives.sources import note_end_of_search
from ...objectives.space import Space
from ...storage import catalogue
from ...storage.address import Address, locate
from ...storage.catalogue import Record
from ...storage.database import Database
from ...storage.errors import StorageError
from ...storage.schema import create_database
from ..records import migration
from ..records.listing import ENDS_AT
from ..records.stored import StoredStudy
from ..search import prior, spaces
from ..search.budget import MIN_SHARE_AFTER_READING, SECONDS_TO_FINISH
from ..search.folders import BASE, DEFAULT_NAME
from ..search.job import Job
from ..search.outlook import COPIED_TRIALS, STALE_TRIALS
from ..search.strategy import Strategy
from ..workers.cores import core_count
from ..workers.gpus import chosen_gpus
from . import announcing, identity, run_options, same_objective, spec, supervisor
from .pools import pool_factory
from .progress import Progress

_KEPT_FOR_LATER_RUNS = ("seed", "trial_timeout", "at_end", "keep_best")
_RETIRED = (
    "Trials that an earlier release ran cannot be compared with new ones. They stay on show, "
    "and their best settings are tried again."
)


@dataclass(frozen=True)
class _Origin:
    """The study that a run starts from, if any."""

    name: Any
    address: Address
    studies: Mapping[str, Any]
    """Its Optuna study for each contender."""

    @classmethod
    def of(cls, options: Mapping[str, Any], address: Address, problem: Problem) -> "_Origin":
        name = options["start_from"]
        address = locate(options["from_storage"] or address)
        if isinstance(getattr(name, "stored", None), StoredStudy):  # A `Study`.
            address = name.stored.address
            name = name.name
        if name is None:
            return cls(None, address, {})
        return cls(name, address, prior.read_sources(name, address, problem))

    def copied_trials(self, problem: Problem) -> int:
        """A contender that declares its space takes only the best settings. The others take every trial."""
        count = 0
        for name, study in self.studies.items():
            if not problem.contenders[name].declares_space:
                count += sum(trial.state != TrialState.WAITING for trial in study.get_trials(deepcopy=False))
        return count


def launch(
    problem: Problem, name: str, address: Address, given: Mapping[str, Any], *, call: OwnSearch | None = None
) -> tuple[Problem, Strategy]:
    """Run a study to the end of its budget, and give its verdict.

    Args:
        problem: What to solve.
        name: The study's. It is created, or resumed if it exists.
        address: Its database.
        given: The options of `studies.tune`.
        call: A script's `optimize` that the run stands in for. Its threads and errors are then as in Optuna.

    Returns:
        The problem and the strategy, as the study has them.
    """
    run = _Run(problem, name, address, given, call)  # Mistakes are refused before a database is created.
    threads = call.jobs if call else 1
    with (
        pool_factory(problem, run.options, address, run.origin.address, threads) as make_pool,
        closing(create_database(address)) as database,
        ExitStack() as until_the_end,
    ):
        job = run.open_study(database, until_the_end)
        run.supervise(job, database, make_pool)
    return run.problem, job.strategy


class _Run:
    def __init__(
        self, problem: Problem, name: str, address: Address, given: Mapping[str, Any], call: OwnSearch | None
    ) -> None:
        self.options = run_options.checked(given)
        require_name("study", name, remedy="Give another with --name.")
        self.problem = problem
        self.origin = _Origin.of(self.options, address, problem)
        self._name = name
        self._address = address
        self._call = call
        self._before: Record | None = None
        """The study as this run found it."""

        if not (call or run_options.has_budget(self.options)):
            self.options |= self._default_budget()
        copied = self.origin.copied_trials(problem)
        if (self.options["trials"] or math.inf) <= copied:
            raise InputError(
                f"--trials counts the {copied:,} that are copied, and none of those can win. Give more."
            )
        Strategy.chosen(self.options, {}).check(problem.contenders, len(problem.directions))
        self._changes: Mapping[str, Space] = {}
        if self.options["space"]:
            self._changes = spaces.read_changes(self.options["space"], problem)
        _require_suitable(problem, self.options)
        self._progress = Progress(shown=self.options["progress"])

    def open_study(self, database: Database, until_the_end: ExitStack) -> Job:
        """Create the study or check that it may resume, and describe this run's work."""
        before = database.read(catalogue.find, self._name)
        if before:
            before = database.read(migration.with_decisions, before)
        self._before = before
        judged = self._prepare_problem()
        problem = self.problem
        strategy = Strategy.chosen(self.options, before.spec if before else {})
        settings = self._settings_to_store(strategy)

        is_vouched_for = self.options["same_objective"]
        traits = traits_of(problem.kind)
        if before and traits.has_own_code and not is_vouched_for:
            same_objective.require(cast(OwnCode, problem), before, database, strategy)
        if before and identity.bring_forward(database, before, problem):
            self._progress.say(_RETIRED)
        record = spec.create_or_resume(
            database, self._name, problem, self._changes, settings, same_objective=is_vouched_for
        )

        if traits.has_own_code:
            until_the_end.enter_context(
                same_objective.noting_inputs(cast(OwnCode, problem), record, database)
            )
        if traits.has_columns:
            self._find_incumbent(judged, database, record)
        return self._job(record, judged, strategy)

    def supervise(self, job: Job, database: Database, make_pool: supervisor.PoolFactory) -> None:
        try:
            database.write(prior.store, job, self.origin.studies, self.options["enqueue"] or ())
            for line in announcing.opening_lines(job, self._before, self.options):
                self._progress.say(line)
            supervisor.run(job, database, make_pool, self._progress)
        except KeyboardInterrupt:
            self._progress.say(
                f"Stopped. Every finished trial is stored. To go on, {announcing.how_to_resume(job)}"
            )
            raise
        except Exception:
            with suppress(StorageError), database.impatient(1):
                spec.discard_if_empty(database, job.record)
            raise
        finally:
            note_end_of_search()
            database.settle()

    def _default_budget(self) -> dict[str, Any]:
        """Trials that are copied from another study, or that a script adds, come on top of it."""
        costs = self.problem.costs
        if isinstance(costs.default_budget, float):
            return {"time": costs.default_budget}
        added = self.origin.copied_trials(self.problem)
        for contender in self.problem.contenders.values():
            added += sum(trial.state != TrialState.WAITING for trial in prior.scripted_trials(contender))
        trials = costs.default_budget
        if trials:
            trials += added
        return {"trials": trials, "timeout": costs.default_timeout}

    def _prepare_problem(self) -> Problem:
        """Give `self.problem` the study's decisions. Returns the problem that the verdict is to judge."""
        seconds = self._seconds_left(self.options["time"] or math.inf)
        preparation = Preparation(seconds, core_count(), say=self._progress.say, bar=self._progress.bar)
        self.problem, judged = identity.as_stored(self.problem, self._before, preparation)
        self.options["started"] += preparation.free_seconds
        judged.validate()
        return judged

    def _find_incumbent(self, table: Any, database: Database, record: Record) -> None:
        from . import retraining  # It loads all that a table needs.

        earlier = None
        if isinstance(self.origin.name, str):
            earlier = StoredStudy(self.origin.name, self.origin.address)
        retraining.prepare(table, database, record, earlier)

    def _settings_to_store(self, strategy: Strategy) -> dict[str, Any]:
        """The part of the study's spec that this run sets. What it leaves out keeps its stored value."""
        options = self.options
        earlier = self._before.spec if self._before else {}
        stored = {name: options[name] for name in _KEPT_FOR_LATER_RUNS if options[name] is not None}
        folder = path_of(options["trial_dirs"])
        if folder:
            stored[BASE] = str(folder)
        stored["budget"] = {
            "trials": options["trials"],
            "seconds": options["time"],
            "timeout": options["timeout"],
            "until_converged": bool(options["until_converged"]),
        }
        stored[ENDS_AT] = None
        if options["time"]:
            stored[ENDS_AT] = time.time() + self._seconds_left(options["time"])
        space_file = path_of(options["space"])
        if space_file:  # No output may replace a file that the spec names.
            stored["files"] = sorted({str(space_file), *earlier.get("files", ())})
        if self.origin.studies:
            stored["started_from"] = self._checked_origin()
        stored |= strategy.spec(self.problem.contenders)

        needs_folders = traits_of(self.problem.kind).has_own_code
        if needs_folders and not self._address.file and BASE not in earlier:
            stored.setdefault(BASE, str(Path.cwd() / DEFAULT_NAME))  # Every machine must mean the same.
        if self.origin.studies and not self._before:
            stored |= dict.fromkeys([STALE_TRIALS, COPIED_TRIALS], self.origin.copied_trials(self.problem))
        return stored

    def _checked_origin(self) -> str:
        """The name of the study to start from, which a stored study must have begun with."""
        name = next(iter(self.origin.studies.values())).study_name
        if self._before and self._before.spec.get("started_from") != name:
            raise InputError(
                f"The study {self._before.name!r} has begun without --from {name}. Give another --name."
            )
        return name

    def _job(self, record: Record, judged: Problem, strategy: Strategy) -> Job:
        options = self.options
        seconds = options["time"] or math.inf
        last_start = options["timeout"] or math.inf
        if record.spec.get("at_end") == "finish":  # The time then limits only when trials may start.
            last_start = min(last_start, options["started"] + seconds - time.monotonic())
            seconds = math.inf
        left = self._seconds_left(seconds)

        catch = None
        if self._call and not (options["workers"] or options["trial_timeout"]):
            catch = self._call.catch
        return Job(
            address=self._address,
            record=record,
            problem=judged,
            contenders=spec.with_stored_spaces(self.problem, record),
            strategy=strategy,
            trials=options["trials"],
            until_converged=bool(options["until_converged"]),
            last_start=time.time() + last_start,
            catch=catch,
            seconds=seconds,
            seconds_to_work=left,
            deadline=time.monotonic() + left - SECONDS_TO_FINISH,
            cores=core_count(),
            gpus=() if _names_a_gpu(self.problem) else options["gpus"],
            seconds_to_stop=self.problem.costs.seconds_to_stop,
            trial_timeout=record.spec.get("trial_timeout") or math.inf,
            grace=options["grace"],
        )

    def _seconds_left(self, budget: float) -> float:
        """Reading the data counts against the budget, but always leaves a share of it."""
        left = self.options["started"] + budget - time.monotonic()
        return max(left, MIN_SHARE_AFTER_READING * budget)


def _require_suitable(problem: Problem, options: Mapping[str, Any]) -> None:
    """Refuse options that this problem cannot follow."""
    if not traits_of(problem.kind).has_own_code:
        for name in run_options.FOR_OWN_CODE:
            if options[name] is not None:
                raise InputError(f"--{name.replace('_', '-')} is for the trials of a function or a command.")
    gpus = options["gpus"]
    is_on_a_cluster = options["cluster"] is not None
    if gpus and _names_a_gpu(problem):
        raise InputError("With --gpus each worker sees only its own. Give --device cuda, without a number.")
    if gpus and not is_on_a_cluster:
        chosen_gpus(gpus)
    workers = options["workers"] or len(gpus or ())
    if (workers > 1 or is_on_a_cluster) and problem.costs.why_alone:
        raise InputError(problem.costs.why_alone)


def _names_a_gpu(problem: Problem) -> bool:
    return problem.device.startswith("cuda:")
