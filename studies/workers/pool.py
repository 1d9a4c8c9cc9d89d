"""The workers of one command. They search, and then one of them gives the verdict."""

import pickle
import signal
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any, Protocol

import sqlalchemy as sa
from optuna.trial import TrialState

from ...objectives.errors import InputError
from ...storage import leases
from ...storage.leases import Lease
from ...storage.optuna_adapter import trials
from ..search.attempt import OUT_OF_TIME
from ..search.history import FAIL_REASON, PRUNE_REASON
from ..search.job import Job, PackedJob
from ..search.scheduler import Ending
from .cores import thread_variables
from .heartbeat import Heartbeat
from .process import EXITED, WorkerProcess
from .worker import Began, search

Task = Callable[[Job, Lease, Callable[[Any], None]], Any]

_TICK_SECONDS = 0.05
_DEATHS_BETWEEN_TRIALS = 3


class WorkerPool(Protocol):
    def search(self) -> Ending: ...
    def perform(self, task: Task, lease: Lease) -> Any: ...
    def close(self) -> None: ...


class InlinePool:
    """Works in the calling process, where a debugger can follow and nothing can stop a trial."""

    def __init__(self, job: Job, heartbeat: Heartbeat) -> None:
        self._job, self._heartbeat = job, heartbeat

    def search(self) -> Ending:
        lease = self._heartbeat.issue()
        ending = self.perform(search, lease)
        self._heartbeat.release(lease)
        return ending

    def perform(self, task: Task, lease: Lease) -> Any:
        return task(self._job, lease, lambda news: None)

    def close(self) -> None:
        pass


@dataclass
class _Shift:
    lease: Lease
    trial: Began | None = None
    seconds: float = 0.0
    """How long the trial has run, not counting time that this command was paused."""
    is_starting: bool = True
    stalled: bool = False
    stalled_seconds: float = 0.0
    """How much of that it waited for the database, which is no fault of its own."""


class ProcessPool:
    """Supervises worker processes: a trial that overruns or crashes is recorded, and its worker replaced."""

    def __init__(
        self, job: PackedJob, heartbeat: Heartbeat, *, size: int, environment: Mapping[str, str] | None = None
    ) -> None:
        self._job, self._heartbeat, self._size = job, heartbeat, size
        self._pickled_job = pickle.dumps(job)
        self._environment = {**thread_variables(size), **(environment or {})}
        self._inbox: SimpleQueue[tuple[WorkerProcess, str, Any]] = SimpleQueue()
        self._shifts: dict[WorkerProcess, _Shift] = {}
        self._idle: list[WorkerProcess] = []
        self._deaths_between_trials = 0

    def search(self) -> Ending:
        return self.search_until(lambda: False) or Ending.TIME

    def search_until(self, called_off: Callable[[], bool]) -> Ending | None:
        """None if it was called off."""
        for _ in range(self._size):
            self._start_searcher()
        ending, last_tick = Ending.TIME, time.monotonic()
        while self._shifts:
            with suppress(Empty):
                ending = self._hear(*self._inbox.get(timeout=_TICK_SECONDS)) or ending
            if called_off():
                return None
            now = time.monotonic()
            self._watch_the_clock(min(now - last_tick, 1.0))
            last_tick = now
        return ending

    def stand_by(self) -> None:
        """Have exactly one idle worker, ready to perform."""
        while len(self._idle) > 1:
            self._idle.pop().kill()
        if not self._idle:
            self._idle.append(self._start())

    def perform(self, task: Task, lease: Lease) -> Any:
        self.stand_by()
        performer = self._idle[0]
        performer.send(pickle.dumps((task, lease)))
        while True:
            try:
                process, kind, content = self._inbox.get(timeout=_TICK_SECONDS)
            except Empty:
                continue
            if process is performer and kind == "done":
                return content
            if process is performer and kind == "error":
                raise content
            if process is performer and kind == EXITED:
                _wait_if_signalled(content)
                raise InputError(
                    f"The verdict's process {_fate(content)}. All trials are stored; resume to try again."
                )

    def close(self) -> None:
        for process in [*self._shifts, *self._idle]:
            process.kill()

    def _start(self) -> WorkerProcess:
        process = WorkerProcess(self._inbox, self._environment)
        process.send(self._pickled_job)
        return process

    def _start_searcher(self) -> None:
        shift = _Shift(self._heartbeat.issue())
        process = self._start()
        self._shifts[process] = shift
        process.send(pickle.dumps((search, shift.lease)))

    def _hear(self, process: WorkerProcess, kind: str, content: Any) -> Ending | None:
        if (shift := self._shifts.get(process)) is None:
            if process in self._idle:
                self._idle.remove(process)
                process.kill()
        elif kind == "news" and isinstance(content, bool):
            shift.stalled = content
        elif kind == "news":
            self._shifts[process] = _Shift(shift.lease, content, is_starting=False)
        elif kind == "error":
            raise content
        elif kind == "done":
            self._idle.append(process)
            self._heartbeat.release(self._shifts.pop(process).lease)
            # There is nothing left for them, and their imports would delay the verdict.
            for latecomer in [each for each, its in self._shifts.items() if its.is_starting]:
                self._dismiss(latecomer)
            return content
        else:
            _wait_if_signalled(content)
            had_trial = self._dismiss(process, TrialState.FAIL, f"its process {_fate(content)}")
            self._deaths_between_trials = 0 if had_trial else self._deaths_between_trials + 1
            if self._deaths_between_trials >= _DEATHS_BETWEEN_TRIALS * self._size:
                raise InputError(f"Worker processes keep dying outside any trial; the last {_fate(content)}.")
            self._start_searcher()
        return None

    def _watch_the_clock(self, elapsed: float) -> None:
        for process, shift in list(self._shifts.items()):
            shift.seconds += elapsed
            if shift.trial is None:
                continue
            shift.stalled_seconds += elapsed * shift.stalled
            is_overdue = shift.seconds > shift.trial.allowance + leeway(self._job.seconds)
            if shift.seconds - shift.stalled_seconds > self._job.trial_timeout:
                reason = f"it ran past the trial timeout of {self._job.trial_timeout:g} s"
                self._dismiss(process, TrialState.FAIL, reason)
                self._start_searcher()
            elif is_overdue and shift.trial.ends_the_search:
                self._dismiss(process)
            elif is_overdue:
                self._dismiss(process, TrialState.PRUNED, OUT_OF_TIME)
                self._start_searcher()

    def _dismiss(self, process: WorkerProcess, state: TrialState | None = None, reason: str = "") -> bool:
        """End a worker. Its trial, if it has one, is stored in `state` or else withdrawn."""
        process.kill()
        lease = self._shifts.pop(process).lease

        def record(connection: sa.Connection) -> bool:
            trial_id = leases.held_trial(connection, lease)
            if trial_id is None or state is None:
                return False
            key = FAIL_REASON if state == TrialState.FAIL else PRUNE_REASON
            trials.end(connection, trial_id, state, {key: reason})
            return True

        had_trial = self._heartbeat.locked(record)
        self._heartbeat.release(lease)
        return had_trial


def leeway(budget: float) -> float:
    """Trials watch their allowance themselves. One that cannot is stopped this many seconds later."""
    return 0.5 + 0.02 * budget


def _wait_if_signalled(exit_status: int) -> None:
    """If the whole command is being ended, its turn comes in a moment, and the worker is not to blame."""
    if exit_status < 0 and -exit_status in (signal.SIGTERM, signal.SIGKILL, signal.SIGHUP):
        time.sleep(0.5)


def _fate(exit_status: int) -> str:
    if exit_status >= 0:
        return f"exited with status {exit_status}"
    hint = ", perhaps for want of memory" if -exit_status == signal.SIGKILL else ""
    return f"was killed by signal {-exit_status} ({signal.strsignal(-exit_status)}){hint}"
