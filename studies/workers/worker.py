"""The worker loop: claim a trial, run it, store it. The same inline, in a process or on a cluster."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import sqlalchemy as sa
from optuna.trial import FrozenTrial, TrialState

from ...storage import catalogue, leases
from ...storage.database import Database
from ...storage.leases import Lease
from ...storage.optuna_adapter import trials
from ...storage.optuna_adapter.studies import withdraw_trial
from ..search.attempt import Abandoned, Attempt
from ..search.history import History, read_history
from ..search.job import Job
from ..search.scheduler import Ending, Turn, next_turn
from .cores import ThreadLimit, core_count

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.02, 0.4


@dataclass(frozen=True)
class Began:
    """Tells the supervisor when to step in."""

    allowance: float
    ends_the_search: bool


@dataclass(frozen=True)
class _Claim:
    turn: Turn
    trial: FrozenTrial
    neighbours: int


def search(job: Job, lease: Lease, announce: Callable[[Began | bool | None], None]) -> Ending:
    """Announces each trial, None after it, and whether it is waiting for the database."""
    has_timeout = math.isfinite(job.trial_timeout)
    stalling = announce if has_timeout else lambda _: None
    with closing(Database(job.address)) as database, closing(ThreadLimit()) as limit:
        database.expect_answer()
        history = read_history(database, job.record)
        cores, pause = core_count(), _SHORTEST_PAUSE
        while True:
            claim = database.write(lambda connection: _claim(connection, job, lease, history), durable=False)
            if isinstance(claim, Ending):
                return claim
            if claim is None:
                time.sleep(pause)
                pause = min(1.5 * pause, _LONGEST_PAUSE)
                continue
            threads, pause = max(cores // claim.neighbours, 1), _SHORTEST_PAUSE
            limit.set(threads, cores)
            attempt = Attempt(job, database, lease, history, claim.turn.track, claim.trial, stalling)
            announce(Began(claim.turn.allowance, claim.turn.ends_the_search))
            try:
                attempt.run(threads=threads, deadline=time.monotonic() + claim.turn.allowance)
            except Abandoned as abandoned:
                if abandoned.error:
                    raise abandoned.error from None
            announce(None)


def is_outrun(job: Job, history: History) -> bool:
    """Whether another command is going beyond this one's budget, so that waiting for it could take hours."""
    return job.seconds_left < 0 or history.started > (job.trials or math.inf)


def _claim(connection: sa.Connection, job: Job, lease: Lease, history: History) -> _Claim | Ending | None:
    """None means wait: a trial that is running elsewhere may yet come back, or open new points."""
    catalogue.lock(connection, lease.study)
    if (abandoned := leases.held_trial(connection, lease)) is not None:
        withdraw_trial(connection, abandoned)
    history.update(connection)
    turn = next_turn(job, history)
    if isinstance(turn, Ending):
        leases.take(connection, lease, "searching")
        is_final = (
            turn == Ending.TIME or is_outrun(job, history) or not leases.busy_count(connection, lease.study)
        )
        return turn if is_final else None
    track = turn.track
    waiting = next(iter(track.in_state(TrialState.WAITING)), None)
    number = waiting.number if waiting else len(track.finished) + len(track.unfinished)
    study_id = job.record.optuna_ids[track.name]
    trial = trials.begin(connection, study_id, number, waiting=waiting)
    leases.take(connection, lease, "searching", trial_id=trials.id_of(trial))
    return _Claim(turn, trial, leases.neighbours(connection, lease))
