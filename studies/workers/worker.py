"""The worker loop: claim a trial, run it, store it. The same inline, in a process or on a cluster."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

import sqlalchemy as sa
from optuna.trial import FrozenTrial

from ...objectives.formatting import counted
from ...storage import catalogue, leases
from ...storage.database import Database
from ...storage.leases import Lease
from ...storage.optuna_adapter import trials
from ...storage.optuna_adapter.studies import withdraw_trial
from ..search.attempt import Abandoned, Attempt
from ..search.budget import MAX_CLAIM_PAUSE, MIN_CLAIM_PAUSE
from ..search.clearing import Clearer
from ..search.history import History, read_history
from ..search.job import Job
from ..search.scheduler import Ending, Turn, next_turn
from .cores import ThreadLimit, core_count

_PAUSE_GROWTH = 1.5

log = logging.getLogger(__name__)


class _Claim(NamedTuple):
    turn: Turn
    trial: FrozenTrial
    neighbours: int
    """The number of workers that search on this machine."""


@dataclass(frozen=True)
class RunningTrial:
    """What a worker tells its supervisor, so that it knows when a trial has run too long."""

    id: int
    allowance: float
    ends_the_search: bool
    is_waiting_for_database: bool = False


def search(
    job: Job,
    lease: Lease,
    notify: Callable[[RunningTrial | None], None],
    *,
    cores: int | None = None,
    is_cancelled: Callable[[], bool] = bool,
) -> Ending:
    """Run trials until the search ends, on `cores` cores or else on a fair share of the machine's."""

    def on_database_wait(is_waiting: bool) -> None:
        if math.isfinite(job.trial_timeout):
            notify(replace(running, is_waiting_for_database=is_waiting))

    with closing(Database(job.address)) as database, closing(ThreadLimit()) as limit:
        database.expect_answer()
        history = read_history(database, job.record)
        all_cores = core_count()
        clearer = Clearer(job, history)
        while True:
            claim = _wait_for_claim(database, job, lease, history, is_cancelled)
            if isinstance(claim, Ending):
                break
            turn, trial, neighbours = claim
            clearer.clear()
            threads = cores or max(all_cores // neighbours, 1)
            limit.set(threads, all_cores)
            label = f"Trial {trial.number} of {turn.track.name}"
            log.info("%s starts, with %s.", label, counted(threads, "thread"))
            attempt = Attempt(job, database, lease, history, turn.track, trial, on_database_wait)
            running = RunningTrial(trials.id_of(trial), turn.allowance, turn.ends_the_search)
            notify(running)
            try:
                attempt.run(threads=threads, deadline=time.monotonic() + turn.allowance)
                log.info("%s ends as %s, with values %s.", label, trial.state.name, trial.values)
            except Abandoned as abandoned:
                if abandoned.error:
                    raise abandoned.error from None
                log.info("%s is dropped: its lease was lost, or another worker has the same point.", label)
            notify(None)
            if not job.is_timed and math.isinf(job.trial_timeout):
                notify = _ignore  # The supervisor knows that this worker is up, and has no clock to watch.
    log.info("This worker stops: %s.", claim.value)
    return claim


def _ignore(running: RunningTrial | None) -> None:
    pass


def _wait_for_claim(
    database: Database, job: Job, lease: Lease, history: History, is_cancelled: Callable[[], bool]
) -> _Claim | Ending:
    pause = MIN_CLAIM_PAUSE
    while not is_cancelled():
        claim = database.write(_claim, job, lease, history, durable=False)
        if claim is not None:
            return claim
        time.sleep(pause)
        pause = min(_PAUSE_GROWTH * pause, MAX_CLAIM_PAUSE)
    return Ending.STOPPED


def _claim(connection: sa.Connection, job: Job, lease: Lease, history: History) -> _Claim | Ending | None:
    """None means wait: a trial that is running elsewhere may yet come back, or open new points."""
    catalogue.lock(connection, lease.study)
    abandoned = leases.held_trial(connection, lease)
    if abandoned is not None:
        withdraw_trial(connection, abandoned)
    history.refresh(connection)
    turn = next_turn(job, history)
    if isinstance(turn, Ending):
        leases.take(connection, lease, "searching")
        # Another command may be going beyond this one's budget, and waiting for it could take hours.
        is_over = turn == Ending.TIME or job.seconds_left < 0 or history.started > (job.trials or math.inf)
        if is_over or not leases.busy_count(connection, lease.study):
            return turn
        return None
    track = turn.track
    trial = track.begin(connection, job.record.optuna_ids[track.name])
    if turn.plan and (turn.plan.is_given or job.contenders[track.name].starts):
        turn.plan.store_in(trial)
        trials.save(connection, trial)
    leases.take(connection, lease, "searching", trial_id=trials.id_of(trial))
    return _Claim(turn, trial, leases.neighbours(connection, lease))
