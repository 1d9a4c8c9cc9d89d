"""The workers of one command. They search, and then one of them gives the verdict."""

import logging
import math
import pickle
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import sqlalchemy as sa
from optuna.trial import TrialState

from ...objectives.errors import InputError
from ...objectives.exits import cause_of_exit
from ...objectives.problems.function.own_search import TRIAL_THREADS
from ...storage import leases
from ...storage.leases import Lease
from ...storage.optuna_adapter import trials
from ...storage.optuna_adapter.studies import FOLDER
from ..search.budget import MAX_TICK, MIN_CLAIM_PAUSE, SHUTDOWN_TIMEOUT, SUPERVISOR_TICK, leeway
from ..search.folders import TrialFolders
from ..search.history import FAIL_REASON, OUT_OF_TIME, PRUNE_REASON
from ..search.job import Job
from ..search.outcomes import with_output
from ..search.scheduler import Ending
from .cores import thread_variables
from .gpus import gpu_variables
from .heartbeat import Heartbeat
from .process import Message, WorkerProcess
from .shared_memory import PickledJob, SharedJob
from .worker import RunningTrial, search

Task = Callable[[Job, Lease, Callable[[Any], None]], Any]

_MAX_DEATHS_BETWEEN_TRIALS = 3

log = logging.getLogger(__name__)


class InlinePool:
    """Works in the calling process, where a debugger can follow and nothing can stop a trial."""

    def __init__(self, job: Job, heartbeat: Heartbeat, threads: int = 1) -> None:
        self._job = job
        self._heartbeat = heartbeat
        self._threads = threads

    def search(self) -> Ending:
        issued = [self._heartbeat.issue() for _ in range(self._threads)]
        is_over = threading.Event()

        def search_under(lease: Lease) -> Ending:
            ending = self.perform(partial(search, is_cancelled=is_over.is_set), lease)
            self._heartbeat.release(lease)
            return ending

        if self._threads == 1:
            return search_under(issued[0])
        # As in Optuna, an error or Ctrl-C waits for the trials that other threads have in hand.
        with ThreadPoolExecutor(self._threads, TRIAL_THREADS) as executor:
            try:
                searches = [executor.submit(search_under, lease) for lease in issued]
                endings = [future.result() for future in as_completed(searches)]
            finally:
                is_over.set()
        return endings[0]

    def perform(self, task: Task, lease: Lease) -> Any:
        return task(self._job, lease, lambda event: self._heartbeat.check())

    def close(self) -> None:
        pass


@dataclass
class _WorkerState:
    lease: Lease
    trial: RunningTrial | None = None
    is_starting: bool = True
    seconds: float = 0.0
    """How long the trial has run, not counting time that this command was paused."""
    database_seconds: float = 0.0
    """The part of that spent waiting for the database, which does not count towards the trial timeout."""


class ProcessPool:
    """Supervises worker processes: a trial that overruns or crashes is recorded, and its worker replaced.

    Each worker gets `cores` cores, or else a fair share of the machine's. Only the workers need the job's
    problem, so a supervisor that has `pickled_job` may be given the job without it.
    """

    def __init__(
        self,
        job: Job,
        heartbeat: Heartbeat,
        *,
        size: int,
        cores: int | None = None,
        environment: Mapping[str, str] | None = None,
        pickled_job: PickledJob | None = None,
    ) -> None:
        self._job = job
        self._heartbeat = heartbeat
        self._size = size
        self._cores = cores
        self._pickled_job = pickled_job or PickledJob.of(job)
        self._shared: SharedJob | None = None
        self._environment = {**thread_variables(size, cores), **(environment or {})}
        self._gpus = gpu_variables(job.gpus, size)
        self._seats: dict[WorkerProcess, int] = {}
        """Each worker's place in `_gpus`, which its replacement takes over."""
        self._inbox: SimpleQueue[Message] = SimpleQueue()
        self._searching: dict[WorkerProcess, _WorkerState] = {}
        self._idle: list[WorkerProcess] = []
        self._at_rest: set[WorkerProcess] = set()
        """The workers that have finished a task, and have no other in hand."""
        self._deaths_between_trials = 0

    def search(self) -> Ending:
        return self.search_until(lambda: False) or Ending.TIME

    def search_until(self, is_cancelled: Callable[[], bool]) -> Ending | None:
        """Supervise the search to its end. None if it was cancelled."""
        # All leases come first, so that the first worker does not take every core for itself.
        issued = [self._heartbeat.issue() for _ in range(self._size)]
        for lease in issued:
            self._start_searcher(lease)
        ending = Ending.TIME
        last_tick = time.monotonic()
        while self._searching:
            if message := self._next_message():
                ending = self._handle(*message) or ending
            if is_cancelled():
                return None
            now = time.monotonic()
            self._stop_overdue_trials(min(now - last_tick, MAX_TICK))
            last_tick = now
        return ending

    def keep_one_idle(self) -> None:
        """Have exactly one idle worker, ready for `perform`."""
        while len(self._idle) > 1:
            self._dismiss(self._idle.pop())
        if not self._idle:
            self._idle.append(self._start())

    def perform(self, task: Task, lease: Lease, is_cancelled: Callable[[], bool] = bool) -> Any:
        """Run a task in one worker, and return its result. None if it was cancelled."""
        self.keep_one_idle()
        process = self._idle[0]
        self._at_rest.discard(process)
        process.send(pickle.dumps((task, lease)))
        end_of_run = self._job.deadline + leeway(self._job.seconds)
        # The worker sends `record_failure` before it repeats the user's objective, which may hang or crash.
        record_failure = None
        deadline = math.inf
        reason = "it ran past the trial timeout or the time"
        while time.monotonic() < deadline:
            if is_cancelled():
                return None
            message = self._next_message()
            if message is None or message.sender is not process:
                continue
            if message.kind == "done":
                self._at_rest.add(process)
                return message.content
            if message.kind == "error":
                raise message.content
            if message.kind == "exited":
                reason = f"its process {cause_of_exit(message.content)}"
                break
            record_failure = message.content
            if record_failure:
                deadline = min(time.monotonic() + self._job.trial_timeout, end_of_run)
            else:
                deadline = math.inf
        if not record_failure:
            raise InputError(f"The verdict failed: {reason}. All trials are stored; resume to try again.")
        self._end([self._idle.pop()])
        self._heartbeat.locked(record_failure, reason)
        return self.perform(task, lease, is_cancelled)

    def close(self) -> None:
        judging = [process for process in self._idle if process not in self._at_rest]
        self._idle = [process for process in self._idle if process in self._at_rest]
        self._end([*self._searching, *judging])
        while self._idle:
            self._dismiss(self._idle.pop())
        if self._shared:
            self._shared.close()

    def _end(self, processes: Sequence[WorkerProcess]) -> None:
        """Kill the workers, once their trials' programs have had time to stop."""
        try:
            if self._job.seconds_to_stop:
                for process in processes:
                    process.terminate()
                give_up = time.monotonic() + self._job.seconds_to_stop + SHUTDOWN_TIMEOUT
                while any(process.is_alive for process in processes) and time.monotonic() < give_up:
                    time.sleep(MIN_CLAIM_PAUSE)
        finally:
            for process in processes:
                process.kill()

    def _dismiss(self, process: WorkerProcess) -> None:
        """End an idle worker. If it has loaded a script, that first leaves its `with` blocks."""
        try:
            process.send(pickle.dumps((_close_problem, None)))
            if process in self._at_rest:
                self._wait_for_reply(process)
        finally:
            process.kill()

    def _wait_for_reply(self, process: WorkerProcess) -> None:
        with suppress(Empty):
            while self._inbox.get(timeout=SHUTDOWN_TIMEOUT).sender is not process:
                pass

    def _start(self) -> WorkerProcess:
        self._shared = self._shared or SharedJob(self._pickled_job)
        taken = [self._seats[process] for process in (*self._searching, *self._idle)]
        seat = min(range(self._size), key=taken.count)
        process = WorkerProcess(self._inbox, self._environment | self._gpus[seat])
        self._seats[process] = seat
        process.send(self._shared.message)
        process.send(pickle.dumps(self._job.deadline))
        return process

    def _start_searcher(self, lease: Lease | None = None) -> None:
        lease = lease or self._heartbeat.issue()
        process = self._start()
        self._searching[process] = _WorkerState(lease)
        log.info("Started worker %.8s in process %d.", lease.id, process.pid)
        process.send(pickle.dumps((partial(search, cores=self._cores), lease)))

    def _next_message(self) -> Message | None:
        self._heartbeat.check()
        with suppress(Empty):
            return self._inbox.get(timeout=SUPERVISOR_TICK)
        return None

    def _handle(self, process: WorkerProcess, kind: str, content: Any) -> Ending | None:
        """Act on a worker's message. If the worker has ended its search, return why."""
        worker = self._searching.get(process)
        if worker is None:
            if process in self._idle:
                self._idle.remove(process)
                process.kill()
        elif kind == "event":
            worker.trial = content
            worker.is_starting = False
            if content is None:
                worker.seconds = 0.0
                worker.database_seconds = 0.0
        elif kind == "error":
            raise content
        elif kind == "done":
            self._put_to_rest(process)
            return content
        else:
            self._replace_dead(process, exit_status=content)
        return None

    def _put_to_rest(self, process: WorkerProcess) -> None:
        self._idle.append(process)
        self._at_rest.add(process)
        self._heartbeat.release(self._searching.pop(process).lease)
        # Workers that are still starting have nothing left to do, and would delay the verdict.
        starting = [other for other, state in self._searching.items() if state.is_starting]
        for late in starting:
            self._stop(late, "the search ended while it was starting")

    def _replace_dead(self, process: WorkerProcess, exit_status: int) -> None:
        how = cause_of_exit(exit_status)
        had_trial = self._stop(process, f"its process {how}", TrialState.FAIL)
        if had_trial:
            self._deaths_between_trials = 0
        else:
            self._deaths_between_trials += 1
        if self._deaths_between_trials >= _MAX_DEATHS_BETWEEN_TRIALS * self._size:
            raise InputError(f"Worker processes keep dying outside any trial; the last {how}.")
        self._start_searcher()

    def _stop_overdue_trials(self, elapsed: float) -> None:
        for process, worker in list(self._searching.items()):
            if worker.trial is None:
                continue
            worker.seconds += elapsed
            if worker.trial.is_waiting_for_database:
                worker.database_seconds += elapsed
            is_overdue = worker.seconds > worker.trial.allowance + leeway(self._job.seconds)
            if worker.seconds - worker.database_seconds > self._job.trial_timeout:
                reason = f"it ran past the trial timeout of {self._job.trial_timeout:g} s"
                self._stop(process, reason, TrialState.FAIL, only=worker.trial.id)
                self._start_searcher()
            elif is_overdue and worker.trial.ends_the_search:
                self._stop(process, Ending.TIME.value)
            elif is_overdue:
                self._stop(process, OUT_OF_TIME, TrialState.PRUNED, only=worker.trial.id)
                self._start_searcher()

    def _stop(
        self, process: WorkerProcess, reason: str, state: TrialState | None = None, *, only: int | None = None
    ) -> bool:
        """Kill a worker. Its trial is stored in `state`, or else withdrawn. True if one was stored.

        `only` names the trial that is at fault, since the worker may just have gone on to another.
        """
        self._end([process])
        lease = self._searching.pop(process).lease
        log.info("Stopped worker %.8s: %s.", lease.id, reason)

        def record(connection: sa.Connection) -> bool:
            trial_id = leases.held_trial(connection, lease)
            if trial_id is None or state is None or only not in (None, trial_id):
                return False
            if state == TrialState.FAIL:
                folder = self._folder_of(connection, trial_id)
                why = {FAIL_REASON: with_output(reason, self._job.address, folder)}
            else:
                why = {PRUNE_REASON: reason}
            trials.end(connection, trial_id, state, why)
            return True

        had_trial = self._heartbeat.locked(record)
        self._heartbeat.release(lease)
        return had_trial

    def _folder_of(self, connection: sa.Connection, trial_id: int) -> Path | None:
        name = trials.read_one(connection, trial_id).system_attrs.get(FOLDER)
        if not name:
            return None
        return TrialFolders.of(self._job.address, self._job.record).base / name


def _close_problem(job: Job, *_: Any) -> None:
    job.problem.close()


WorkerPool = InlinePool | ProcessPool
