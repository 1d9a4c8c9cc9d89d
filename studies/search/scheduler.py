"""Whose trial comes next. Without a time budget, a pure function of the stored history."""

import logging
import math
import time
from dataclasses import dataclass
from enum import Enum

from optuna.trial import TrialState

from ...objectives.problem import leading
from ...storage.optuna_adapter.studies import ENQUEUED
from . import budget
from .history import History, Track
from .job import Job
from .outlook import outlook
from .plan import Plan
from .promotion import Step, next_step
from .sampling import starts_of
from .shares import most_promising

FAILURES_TO_RETIRE = 10
_FAILURES_TO_RETIRE_ONCE_PROVEN = 50

log = logging.getLogger(__name__)


class Ending(Enum):
    TRIALS = "the trial budget is used"
    TIME = "the time is used"
    SPENT = "no contender has a point left to try"
    CONVERGED = "more trials are unlikely to pay"
    STOPPED = "study.stop() was called"


@dataclass(frozen=True)
class Turn:
    track: Track
    plan: Plan | None
    """None for a trial that was enqueued."""
    allowance: float
    """Seconds that the trial may take."""
    ends_the_search: bool
    """Whether the allowance is all the time that is left."""


def is_retired(job: Job, track: Track) -> bool:
    if job.catch is not None and (job.trials or job.is_timed or math.isfinite(job.last_start)):
        return False  # Optuna and scikit-learn, for which this run stands in, spend their whole budget.
    forgiven = job.forgiven.get(track.name, 0)
    limit = _FAILURES_TO_RETIRE_ONCE_PROVEN if track.ranked else FAILURES_TO_RETIRE
    streak = track.failures_in_a_row
    return (streak - forgiven if streak >= forgiven else streak) >= limit


def next_turn(job: Job, history: History) -> Turn | Ending:
    if job.trials is not None and history.started >= job.trials:
        return Ending.TRIALS
    if time.time() >= job.last_start and history.started:
        return Ending.TIME
    tracks = [history.tracks[name] for name in job.contenders]
    stops = {track.name: track.stops[job.past_stops.get(track.name, 0) :] for track in tracks}
    if any(stop.ends_the_race for each in stops.values() for stop in each):
        return Ending.STOPPED
    is_open = [not stops[track.name] and _has_points_left(job, track) for track in tracks]
    if not any(is_open):
        return Ending.STOPPED if any(stops.values()) else Ending.SPENT
    if job.until_converged and _has_converged(job, tracks, is_open):
        return Ending.CONVERGED
    seconds = _seconds_to_search(job, history)
    steps = {
        track.name: _step(job, track, seconds) for track, fits in zip(tracks, is_open, strict=True) if fits
    }
    if not (steps := {name: step for name, step in steps.items() if step}):
        return Ending.TIME
    name = _choose(job, history, steps)
    track, step = history.tracks[name], steps[name]
    share = budget.SCREEN_SHARE if step.plan.is_screen else job.contenders[name].time_share
    least = budget.DEFAULT_ALLOWANCE if step.plan.is_default else budget.MIN_ALLOWANCE
    allowance = max(share * job.seconds, budget.OVERRUN * step.seconds, least)
    log.info("Next is %s: %s, expected to take %.2f s of %.1f s.", name, step.plan, step.seconds, seconds)
    plan = None if _next_is_enqueued(track) else step.plan
    return Turn(track, plan, min(allowance, seconds), allowance >= seconds)


def _has_converged(job: Job, tracks: list[Track], is_open: list[bool]) -> bool:
    if any(not track.started or track.in_state(TrialState.WAITING) for track in tracks):
        return False
    finished = {track.name: track.reported for track in tracks}
    spent = [track.name for track, has_more in zip(tracks, is_open, strict=True) if not has_more]
    return outlook(finished, job.record.spec, spent=spent).answer == "unlikely"


def _step(job: Job, track: Track, seconds: float) -> Step | None:
    if seconds <= 0:
        return None
    return Step(Plan(), 0.0) if _next_is_enqueued(track) else next_step(job, track, seconds)


def _next_is_enqueued(track: Track) -> bool:
    return any(ENQUEUED in trial.system_attrs for trial in track.in_state(TrialState.WAITING)[:1])


def _choose(job: Job, history: History, steps: dict[str, Step]) -> str:
    # Short of time, the first trials of all but the first two contenders wait their turn like any other.
    waits = job.is_timed and any(each.screens for each in job.contenders.values())
    for track in (history.tracks[name] for name in steps):
        is_new = not track.started and (not waits or track.name in list(job.contenders)[:2])
        if is_new or steps[track.name].comes_first or track.in_state(TrialState.WAITING):
            return track.name
    short = [name for name in steps if 0 < history.tracks[name].started < job.contenders[name].min_trials]
    return (short or list(steps))[0] if short or len(steps) == 1 else most_promising(job, history, steps)


def _has_points_left(job: Job, track: Track) -> bool:
    contender = job.contenders[track.name]
    is_enqueued = any(ENQUEUED in trial.system_attrs for trial in track.in_state(TrialState.WAITING))
    if is_enqueued or track.started < len(starts_of(contender)):
        return True
    if contender.declares_space and not contender.space.ranges:
        return not track.started
    return track.has_room() and not is_retired(job, track)


def _seconds_to_search(job: Job, history: History) -> float:
    if not job.is_timed:
        return math.inf
    costs, searches = job.problem.costs, history.searches(job.problem.contenders)
    if not (searches or costs.judges_without_trials):
        # However small the budget, one short trial is better than no result.
        is_over = job.seconds_left <= 0 and history.started
        return 0.0 if is_over else max(job.seconds_left, budget.MIN_ALLOWANCE)
    most = budget.VERDICT_SHARE * job.seconds
    if searches:
        leader = leading(searches, job.problem.direction)
        one_fit = leader.best.seconds * job.problem.contenders[leader.name].refit_share
        most = max(most, budget.COST_MARGIN * one_fit)
    needed = costs.seconds_to_judge(searches)
    useful = min(costs.judges_better_with * needed, budget.SPARE_SHARE * job.seconds)
    return job.seconds_left - min(max(needed, useful), most)
