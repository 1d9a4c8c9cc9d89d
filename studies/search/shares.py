"""Each contender's claim to more effort, from its trials and from its part in what would ship."""

import math
from collections.abc import Mapping
from dataclasses import replace

from ...algorithms.statistics.racing import SearchState, furthest_below_share
from .history import History, Track
from .job import Job
from .promotion import Step

_TRIALS_A_PARAMETER = 10
"""In a blend, a contender's share is halved once it has had this many."""
_FIRST_PROMOTION = 2.0
"""Scales the share of a contender that has only been screened: its first full trial adds most to a blend."""
_LAST_CALL = 2.0
"""Scales it for a promotion that is now or never."""
_UNTRIED_WEIGHT = 0.3
"""The weight in the blend that a starting point not yet tried is credited with. It may add features."""


def most_promising(job: Job, history: History, steps: Mapping[str, Step]) -> str:
    """Of the contenders that have a step to take, the one furthest below its share."""
    tracks = [history.tracks[name] for name in job.contenders]
    states = [_state_of(job, tracks, track, steps.get(track.name)) for track in tracks]
    if weights := job.problem.costs.weights(history.searches(job.problem.contenders)):
        states = [
            _in_a_blend(state, job, track, steps.get(track.name), weights.get(track.name, 0.0))
            for state, track in zip(states, tracks, strict=True)
        ]
    return tracks[furthest_below_share(states, [track.name in steps for track in tracks])].name


def _state_of(job: Job, tracks: list[Track], track: Track, step: Step | None) -> SearchState:
    effort, next_effort = float(track.started), 1.0
    if job.is_timed:
        usual = sum(each.seconds for each in tracks) / max(sum(len(each.finished) for each in tracks), 1)
        is_awaited = track.started and not track.finished  # Its first trial will soon show its cost.
        next_effort = (step and step.seconds) or (math.inf if is_awaited else usual)
        effort = track.seconds + next_effort * (track.started > len(track.finished))
        effort -= track.default.seconds if track.default and track.screens else 0  # It had no choice in that.
    # A screen's loss lags a full trial's about as far as for the first contender that has both.
    both = (each for each in tracks if each.ranked and each.screens)
    lag = next((each.screens[0].loss - each.sign * each.ranked[0].value for each in both), 0.0)
    best = [(track.sign * each.value, each.number) for each in track.ranked[:10]]
    best = sorted(best + [(each.loss - lag, each.number) for each in track.screens[:3]])
    losses, since_best = [loss for loss, _ in best], max(track.started - 1 - best[0][1], 0) if best else 0
    if not track.started:  # It may yet be as good as the leader.
        losses = sorted(each.sign * each.ranked[0].value for each in tracks if each.ranked)[:1]
    return SearchState(effort, next_effort, losses, since_best, job.contenders[track.name].priority)


def _in_a_blend(state: SearchState, job: Job, track: Track, step: Step | None, weight: float) -> SearchState:
    parameters = len(job.contenders[track.name].space.ranges)
    priority = state.priority / (1 + track.started / (_TRIALS_A_PARAMETER * parameters + 1))
    if track.screens and track.ranked:
        priority /= math.sqrt(len(track.ranked))
    elif track.screens:
        priority = _FIRST_PROMOTION * math.sqrt(priority)
    priority *= _LAST_CALL if step and step.is_last_call else 1
    untried = _UNTRIED_WEIGHT * state.priority if step and step.plan.start is not None else 0.0
    return replace(state, priority=priority, weight=max(weight, untried))
