"""Puts a study's history before the planner. Without a time budget, the answer rests on that alone."""

import logging
import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from optuna.trial import TrialState

from ...algorithms.planning import planner
from ...algorithms.planning.final_fits import MemberLadder
from ...algorithms.planning.state import FULL, Clock, Step
from ...objectives.problem import ContenderTrials
from ...storage.optuna_adapter.studies import ENQUEUED
from .history import History, Track
from .job import Job
from .outlook import outlook
from .plan import Plan
from .rivals import next_is_enqueued, rival_of
from .sampling import starts_of

FAILURES_TO_RETIRE = 10
_FAILURES_TO_RETIRE_ONCE_PROVEN = 50

log = logging.getLogger(__name__)


class Ending(Enum):
    TRIALS = "the trial budget is used"
    TIME = "the time is used"
    SPENT = "no contender has a point left to try"
    CONVERGED = "more trials are unlikely to pay"
    SETTLED = "the folds can no longer tell further gains from chance. To go on, also give --trials"
    STOPPED = "study.stop() was called"


@dataclass(frozen=True)
class Turn:
    track: Track
    plan: Plan | None
    """None for a full trial that was enqueued."""
    allowance: float
    """Seconds that the trial may take."""
    ends_the_search: bool
    """Whether the trial may take all the time that is left for the search."""


def is_retired(job: Job, track: Track) -> bool:
    """Whether a contender has failed so often in a row that it gets no more trials."""
    if job.catch is not None and (job.trials or job.is_timed or math.isfinite(job.last_start)):
        return False  # Optuna and scikit-learn, for which this run stands in, spend their whole budget.
    forgiven = job.forgiven.get(track.name, 0)
    limit = _FAILURES_TO_RETIRE_ONCE_PROVEN if track.ranked else FAILURES_TO_RETIRE
    streak = track.failures_in_a_row
    if streak >= forgiven:
        streak -= forgiven
    return streak >= limit


def next_turn(job: Job, history: History) -> Turn | Ending:
    """The trial to run next, or why the search is over."""
    if job.trials is not None and history.started >= job.trials:
        return Ending.TRIALS
    if time.time() >= job.last_start and history.started:
        return Ending.TIME
    tracks = [history.tracks[name] for name in job.contenders]
    stops = {track.name: track.stops[job.past_stops.get(track.name, 0) :] for track in tracks}
    if any(stop.ends_the_race for track_stops in stops.values() for stop in track_stops):
        return Ending.STOPPED
    is_open = [not stops[track.name] and _has_points_left(job, track) for track in tracks]
    if not any(is_open):
        return Ending.STOPPED if any(stops.values()) else Ending.SPENT
    if job.until_converged and _has_converged(job, tracks, is_open):
        return Ending.CONVERGED

    searches = history.searches(job.problem.contenders)
    members = job.problem.costs.final_fits(searches, job.cores)
    weights: Counter[str] = Counter()
    for member in members:
        weights.update({member.contender: member.weight})
    rivals = [
        rival_of(job, track, is_open=has_more, weight=weights[track.name])
        for track, has_more in zip(tracks, is_open, strict=True)
    ]
    clock = _clock(job, history, searches, members)
    step = planner.plan(rivals, clock)
    if step is None:
        if clock.left > 0 and planner.have_settled(rivals):
            return Ending.SETTLED
        return Ending.TIME
    log.info("Next, with %.1f s left to search: %s.", clock.left, step)
    track = history.tracks[step.contender]
    allowance = planner.allowance(step, clock)
    return Turn(track, _plan_for(step, track), allowance, ends_the_search=allowance >= clock.left)


def _plan_for(step: Step, track: Track) -> Plan | None:
    is_screen = step.rung != FULL
    if next_is_enqueued(track) and not is_screen:
        return None
    rung = step.rung if is_screen else 0
    return Plan(is_screen, rung, step.start, promoted_from=step.source, is_default=step.is_default)


def _has_converged(job: Job, tracks: list[Track], is_open: list[bool]) -> bool:
    if any(not track.started or track.in_state(TrialState.WAITING) for track in tracks):
        return False
    finished = {track.name: track.reported for track in tracks}
    spent = [track.name for track, has_more in zip(tracks, is_open, strict=True) if not has_more]
    return outlook(finished, job.record.spec, spent=spent).answer == "unlikely"


def _has_points_left(job: Job, track: Track) -> bool:
    contender = job.contenders[track.name]
    is_enqueued = any(ENQUEUED in trial.system_attrs for trial in track.in_state(TrialState.WAITING))
    if is_enqueued or track.started < len(starts_of(contender)):
        return True
    if contender.declares_space and not contender.space.ranges:
        may_climb = track.screens and not (track.full or track.unfinished or track.failures_in_a_row)
        return not track.started or bool(may_climb)
    return track.has_room() and not is_retired(job, track)


def _clock(
    job: Job, history: History, searches: list[ContenderTrials], members: Sequence[MemberLadder]
) -> Clock:
    if not job.is_timed:
        return Clock()
    costs = job.problem.costs
    left = job.seconds_left
    if searches or costs.judges_without_trials:
        to_judge = costs.seconds_to_judge(searches)
        left -= planner.seconds_to_keep(job.seconds_to_work, to_judge, members, job.cores)
    elif left > 0 or not history.started:
        # However small the budget, one short trial is better than no result.
        left = max(left, planner.MIN_ALLOWANCE)
    return Clock(job.seconds_to_work, left, costs.trial_share)
