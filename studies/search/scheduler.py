"""Whose trial comes next. Without a time budget, a pure function of the stored history."""

import math
from dataclasses import dataclass
from enum import Enum

from optuna.trial import TrialState

from ...algorithms.statistics.racing import Form, most_owed
from ...storage.optuna_adapter.studies import ENQUEUED
from .history import History, Track
from .job import Job
from .sampling import starts_of

FAILURES_TO_RETIRE = 10
_FAILURES_TO_RETIRE_ONCE_PROVEN = 50
_MIN_ALLOWANCE = 1.0


class Ending(Enum):
    TRIALS = "the trial budget is used"
    TIME = "the time is used"
    SPENT = "no contender has a point left to try"
    STOPPED = "study.stop() was called"


@dataclass(frozen=True)
class Turn:
    track: Track
    allowance: float
    """Seconds that the trial may take."""
    ends_the_search: bool
    """Whether the allowance is all the time that is left."""


def is_retired(track: Track, forgiven: int = 0) -> bool:
    limit = _FAILURES_TO_RETIRE_ONCE_PROVEN if track.ranked else FAILURES_TO_RETIRE
    streak = track.failures_in_a_row
    return (streak - forgiven if streak >= forgiven else streak) >= limit


def next_turn(job: Job, history: History) -> Turn | Ending:
    if job.trials is not None and history.started >= job.trials:
        return Ending.TRIALS
    tracks = [history.tracks[name] for name in job.contenders]
    stops = {track.name: track.stops[job.past_stops.get(track.name, 0) :] for track in tracks}
    if any(stop.ends_the_race for each in stops.values() for stop in each):
        return Ending.STOPPED
    is_open = [not stops[track.name] and _has_points_left(job, track) for track in tracks]
    if not any(is_open):
        return Ending.STOPPED if any(stops.values()) else Ending.SPENT
    seconds = _seconds_to_search(job, history)
    eligible = [fits and _least_seconds(track) < seconds for fits, track in zip(is_open, tracks, strict=True)]
    if not any(eligible):
        return Ending.TIME
    able = [track for track, fits in zip(tracks, eligible, strict=True) if fits]
    first = [track for track in able if track.in_state(TrialState.WAITING) or not track.started]
    first += [track for track in able if track.started < job.contenders[track.name].least_trials]
    if first or len(able) == 1:
        track = (first or able)[0]
    else:
        track = tracks[most_owed([_form(track, job.is_timed) for track in tracks], eligible)]
    share = max(job.contenders[track.name].time_share * job.seconds, _MIN_ALLOWANCE)
    return Turn(track, min(share, seconds), share >= seconds)


def _has_points_left(job: Job, track: Track) -> bool:
    contender = job.contenders[track.name]
    is_enqueued = any(ENQUEUED in trial.system_attrs for trial in track.in_state(TrialState.WAITING))
    if is_enqueued or track.started < len(starts_of(contender)):
        return True
    if contender.declares_space and not contender.space.ranges:
        return not track.started
    return track.has_room() and not is_retired(track, job.forgiven.get(track.name, 0))


def _seconds_to_search(job: Job, history: History) -> float:
    if not job.is_timed:
        return math.inf
    if entrants := history.entrants():
        return job.seconds_left - min(job.problem.costs.seconds_to_judge(entrants), job.most_seconds_to_judge)
    # However small the budget, one short trial is better than no result.
    return max(job.seconds_left, _MIN_ALLOWANCE) if job.seconds_left > 0 or not history.started else 0.0


def _least_seconds(track: Track) -> float:
    """What a trial that could still matter is likely to take."""
    best = sorted(candidate.seconds for candidate in track.ranked[:5])
    return best[0] if best else track.seconds / max(len(track.finished), 1)


def _form(track: Track, is_timed: bool) -> Form:
    each = track.seconds / max(len(track.finished), 1) if is_timed else 1.0
    if is_timed and not track.finished:
        each = 1e9  # Its first trial is still running, and nothing is known of its cost.
    losses = [track.sign * candidate.value for candidate in track.ranked[:10]]
    since_best = track.started - 1 - track.ranked[0].number if track.ranked else 0
    return Form(each * track.started, each, losses, max(since_best, 0))
