"""One run of a study: search with a pool, then see to it that there is exactly one verdict."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, Literal

import sqlalchemy as sa
from optuna.trial import FrozenTrial, TrialState

from ...objectives.errors import InputError
from ...objectives.formatting import listed
from ...storage import catalogue, leases
from ...storage.database import Database
from ...storage.leases import Lease
from ...storage.optuna_adapter import trials
from ...storage.optuna_adapter.studies import ENQUEUED, RESTART, withdraw_trial
from ..search.budget import POLL_INTERVAL, leeway
from ..search.clearing import Clearer
from ..search.history import FAIL_REASON, PRUNE_REASON, RETIRED, History, read_history
from ..search.job import Job
from ..search.scheduler import Ending, is_retired, next_turn
from ..verdict.conclusion import conclude, coverage, is_final
from ..workers.heartbeat import Heartbeat
from ..workers.pool import InlinePool, WorkerPool
from .progress import Progress

PoolFactory = Callable[[Job, Heartbeat], WorkerPool]
_LEEWAYS_TO_WAIT = 2
"""How long past its own time a command waits for other commands, in leeways."""


class NoResult(InputError):
    """The search has ended, and no trial can win."""


def run(job: Job, database: Database, make_pool: PoolFactory, progress: Progress) -> None:
    """Search until the job's budget ends, then give the verdict or wait for another command to give it."""
    with Heartbeat(database, job.record.id, job.grace) as heartbeat:
        history = read_history(database, job.record)
        job = _after_earlier_runs(job, history, database)
        if _has_only_failed(job, history) and next_turn(job, history) in (Ending.TRIALS, Ending.SPENT):
            heartbeat.locked(_withdraw_failures, job, history)
            history = read_history(database, job.record)
            job = _after_earlier_runs(job, history, database)

        with closing(make_pool(job, heartbeat)) as pool, progress.watching(job, database):
            ending = next_turn(job, history)
            if not isinstance(ending, Ending) or heartbeat.others_are_busy():
                ending = pool.search()
            elif ending == Ending.TIME and history.started:
                progress.say("No further trial fits in the time. Give a longer --time.")

            if ending in (Ending.SPENT, Ending.STOPPED, Ending.CONVERGED, Ending.SETTLED):
                _say_why_it_ends(ending, job, history, database, progress)
            elif ending == Ending.TIME:
                _say_who_waits(history, database, progress)

            _ensure_verdict(job, history, heartbeat, pool, progress)
            if "keep_best" in job.record.spec and not heartbeat.others_are_busy():
                verdicts = database.read(catalogue.read_verdicts, job.record.id)
                winner = _winner(verdicts)
                Clearer(job, history).clear_after(winner)


def _say_why_it_ends(
    ending: Ending, job: Job, history: History, database: Database, progress: Progress
) -> None:
    database.read(history.update)
    cause = "its latest trials have all failed" if _all_retired(job, history) else ending.value
    if history.searches():
        progress.say(f"The search ends here: {cause}.")


def _say_who_waits(history: History, database: Database, progress: Progress) -> None:
    database.read(history.update)
    numbers = [str(trial.number) for trial in _waiting_trials(history) if RESTART in trial.system_attrs]
    if numbers:
        progress.say(
            f"The time stopped trial {listed(numbers)}, which a resume starts again in the same folder."
        )


def _waiting_trials(history: History) -> list[FrozenTrial]:
    return [trial for track in history.tracks.values() for trial in track.in_state(TrialState.WAITING)]


def _winner(verdicts: Sequence[Mapping[str, Any]]) -> tuple[str, int] | None:
    """The contender and the number of the latest verdict's best trial."""
    best = verdicts[-1].get("best_trial") if verdicts else None
    if not best:
        return None
    return best["contender"], best["number"]


def _after_earlier_runs(job: Job, history: History, database: Database) -> Job:
    """The job, told which failures and calls of `study.stop()` belong to earlier runs."""
    verdicts = database.read(catalogue.read_verdicts, job.record.id)
    judged = verdicts[-1]["covers"]["trials"] if verdicts else {}
    tracks = history.tracks
    # A stop holds until the verdict is given, so that a run that is killed in between ends the same.
    past_stops = {
        name: sum(stop.number < judged.get(name, 0) or not track.ranked for stop in track.stops)
        for name, track in tracks.items()
    }
    # A study that ended because its latest trials all failed gets a fresh chance.
    retired = _rivals(job) if _all_retired(job, history) else []
    return replace(
        job,
        forgiven={name: tracks[name].failures_in_a_row for name in retired},
        finished_before={name: len(track.finished) for name, track in tracks.items()},
        past_stops=past_stops,
        earlier_winner=_winner(verdicts),
        began=datetime.now(UTC).isoformat(),
    )


def _has_only_failed(job: Job, history: History) -> bool:
    states = {trial.state for name in _rivals(job) for trial in history.tracks[name].finished}
    return states == {TrialState.FAIL}


def _withdraw_failures(connection: sa.Connection, job: Job, history: History) -> None:
    """Withdraw the failed trials, unless another command is at work.

    Their cause may be mended by now, and they must not hold the budget or the points that they took.
    """
    if leases.phases(connection, job.record.id):
        return
    for name in _rivals(job):
        for trial in reversed(history.tracks[name].finished):
            withdraw_trial(connection, trials.id_of(trial), "FAIL")


def _rivals(job: Job) -> list[str]:
    """The contenders other than the baseline, or the baseline if it is alone."""
    return [name for name in job.contenders if name != job.problem.baseline] or list(job.contenders)


def _all_retired(job: Job, history: History) -> bool:
    return all(is_retired(job, history.tracks[name]) for name in _rivals(job))


def _ensure_verdict(
    job: Job, history: History, heartbeat: Heartbeat, pool: WorkerPool, progress: Progress
) -> None:
    """The last command to finish searching gives the verdict; the others wait, in case it dies."""
    lease = heartbeat.issue("waiting")
    while True:
        step = heartbeat.locked(_next_step, job, history, lease)
        if step == "done":
            return
        if step == "leave":
            progress.say(
                "Other commands are still at work on this study. The last of them gives the verdict."
            )
            return
        if step == "wait":
            time.sleep(POLL_INTERVAL)
        elif step == "judge":
            if awaited := heartbeat.locked(_awaited_reruns, job, history):
                progress.say(f"The earlier verdict and its model stay until {awaited} has been tried again.")
                return
            _give_verdict(job, history, heartbeat, pool, progress, lease)
            if lease.id in heartbeat.phases():
                return  # Otherwise this command was paused and taken for dead, and stored nothing.


def _give_verdict(
    job: Job, history: History, heartbeat: Heartbeat, pool: WorkerPool, progress: Progress, lease: Lease
) -> None:
    _require_a_result(job, history)
    progress.judging()
    searches = history.searches(job.problem.contenders)
    is_quick = not job.problem.costs.seconds_to_judge(searches)
    judge = InlinePool(job, heartbeat) if is_quick else pool
    if not judge.perform(conclude, lease):
        progress.say("The time was too short for a better verdict, so the earlier one and its model stay.")


def _next_step(
    connection: sa.Connection, job: Job, history: History, lease: Lease
) -> Literal["done", "wait", "leave", "tidied", "judge"]:
    """What this command does next towards the verdict. For "judge" it has taken the lease to do so."""
    phases = leases.phases(connection, lease.study)
    other_phases = {phase for lease_id, phase in phases.items() if lease_id != lease.id}
    history.refresh(connection)
    verdicts = catalogue.read_verdicts(connection, lease.study)
    if verdicts and is_final(verdicts[-1], job, coverage(job.problem, history)):
        return "done"
    if other_phases & {"searching", "judging"}:
        is_overtaken = "searching" in other_phases and history.started > (job.trials or math.inf)
        # Commands that were given the same time end within moments of each other.
        if is_overtaken or job.seconds_left < -_LEEWAYS_TO_WAIT * leeway(job.seconds):
            return "leave"
        return "wait"
    if _close_gaps(connection, job, history):
        return "tidied"
    leases.take(connection, lease, "judging")
    return "judge"


def _awaited_reruns(connection: sa.Connection, job: Job, history: History) -> str | None:
    """The contender that led the last verdict, if all its trials are retired. The model would be worse."""
    retired = job.record.spec.get(RETIRED, {})
    if not any(retired.values()):
        return None
    verdicts = catalogue.read_verdicts(connection, job.record.id)
    if not verdicts:
        return None
    leaderboard = verdicts[-1]["contenders"]
    name = next((row["name"] for row in leaderboard if row["name"] in history.tracks), "")
    if not retired.get(name):
        return None
    leader = history.tracks[name]
    if leader.ranked or any(trial.state == TrialState.FAIL for trial in leader.own):
        return None
    return name


def _close_gaps(connection: sa.Connection, job: Job, history: History) -> bool:
    """Prune the trials that were cut short while later ones finished, so that Optuna counts as we do.

    Returns whether any were pruned.
    """
    gaps = [
        trial for trial in _waiting_trials(history) if not trial.system_attrs.keys() & {ENQUEUED, RESTART}
    ]
    if history.started + len(gaps) > (job.trials or math.inf):
        return False
    for trial in gaps:
        trials.end(connection, trials.id_of(trial), TrialState.PRUNED, {PRUNE_REASON: "the run ended first"})
    return bool(gaps)


def _require_a_result(job: Job, history: History) -> None:
    """Raise `NoResult`, with the reason, unless there is something to give a verdict on."""
    tracks = [track for name, track in history.tracks.items() if name != job.problem.baseline]
    finished = [trial for track in tracks for trial in track.own]
    failed = [trial for trial in finished if trial.state == TrialState.FAIL]
    if any(track.ranked for track in tracks) or (history.searches() and not failed):
        return
    if job.problem.costs.judges_without_trials and (not failed or any(track.screens for track in tracks)):
        return
    if failed:
        reason = failed[-1].system_attrs.get(FAIL_REASON, "no reason was recorded")
        raise NoResult(f"No trial succeeded, and {len(failed):,} failed. The last one's reason: {reason}")
    if any(PRUNE_REASON not in trial.system_attrs for trial in finished):
        raise NoResult(
            "Every trial was pruned or broke a constraint, so there is no verdict. Resume with more trials."
        )
    raise NoResult(
        "No trial finished in the time, so there is no verdict. Run it again with a longer --time."
    )
