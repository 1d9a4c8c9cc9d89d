"""Whose trial comes next, how long it may take, and when the search hands over to the final fits."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..statistics.racing import SearchState, furthest_below_share
from .climbing import MARGIN, OVERRUN, is_settled, next_step
from .final_fits import MemberLadder, seconds_for
from .state import Clock, Rival, Step

MIN_ALLOWANCE = 1.0
"""No trial is cancelled sooner, unless the search ends."""
_FIRST_ALLOWANCE = 3.0
"""The same for a starting point, which may have to import its library on a busy machine."""
_SCREEN_SHARE = 0.05
"""Of the budget: the most that a trial on the lowest rung may take."""
_JUDGING_SHARE = 0.4
"""Of the budget: the most that is kept for the verdict, besides the members' fits."""
_LEADER_SHARE = 0.8
"""The most that is kept to fit the weightiest member on all rows."""
_ALL_ROWS_SHARE = 0.5
"""The most that is kept to fit every member on all rows."""
_TOP_SHARE = 0.3
"""The most that is kept for the members to climb higher than that."""
_CLEAR_LEAD = 0.02
"""A screen leads clearly if its loss is this share below those of the other contenders."""
_FIRST_LOOKS = 4
"""Short of time, so many contenders get a look before anything climbs. The rest wait their turn."""

_TRIALS_A_PARAMETER = 10
"""In a blend, a contender's share is halved once it has had this many."""
_FIRST_PROMOTION = 2.0
"""Scales the share of a contender that has only been screened: its first promotion adds most to a blend."""
_LAST_CALL = 2.0
"""Scales it for a promotion that is now or never."""
_UNTRIED_WEIGHT = 0.3
"""The weight in the blend that a starting point not yet tried is credited with. It may add features."""
_BEST_FULL_TRIALS = 10
_BEST_OF_A_LOWER_RUNG = 3
"""This many of a contender's best samples, and of its best screens, count in the race."""


class _Candidate(NamedTuple):
    """A contender that has a trial to run."""

    place: int
    rival: Rival
    step: Step


def seconds_to_keep(budget: float, judging: float, members: Sequence[MemberLadder], cores: int) -> float:
    """What the search leaves for the verdict, which takes `judging` seconds besides the members' fits."""
    kept = min(judging, _JUDGING_SHARE * budget)
    if not members:
        return kept
    leader = max(members, key=lambda member: member.weight)
    for share, seconds in (
        (_LEADER_SHARE, seconds_for([leader], [leader.on_all_rows], cores)),
        (_ALL_ROWS_SHARE, seconds_for(members, [member.on_all_rows for member in members], cores)),
        (_TOP_SHARE, seconds_for(members, [member.top for member in members], cores)),
    ):
        kept = max(kept, min(judging + MARGIN * seconds, share * budget))
    return kept


def plan(rivals: Sequence[Rival], clock: Clock) -> Step | None:
    """The next trial, or None to end the search. `rivals` has the likeliest winner first."""
    steps = []
    for place, rival in enumerate(rivals):
        is_likeliest = place == 0 or _has_the_best_screen(rival, rivals, clock)
        steps.append(next_step(rival, clock, is_likeliest=is_likeliest))
    if not any(steps):
        return None
    urgent = _urgent_step(rivals, steps, clock)
    if urgent:
        return urgent
    states = [_state_of(rival, step, rivals, clock) for rival, step in zip(rivals, steps, strict=True)]
    return steps[furthest_below_share(states, [step is not None for step in steps])]


def _urgent_step(rivals: Sequence[Rival], steps: Sequence[Step | None], clock: Clock) -> Step | None:
    """The step that runs whatever the contenders' shares are, if there is one."""

    def new_first_then_leading(candidate: _Candidate) -> tuple[bool, bool]:
        return bool(candidate.rival.started), not _has_the_best_screen(candidate.rival, rivals, clock)

    candidates = [_Candidate(place, rivals[place], step) for place, step in enumerate(steps) if step]
    is_short_of_time = clock.is_timed and any(rival.prefers_screens for rival in rivals)
    if is_short_of_time:
        candidates.sort(key=new_first_then_leading)
    for place, rival, step in candidates:
        waits_its_turn = is_short_of_time and place >= _FIRST_LOOKS
        gets_first_look = not rival.started and not waits_its_turn
        if gets_first_look or step.comes_first or rival.has_waiting:
            return step
    for _, rival, step in candidates:
        if len(candidates) == 1 or 0 < rival.started < rival.min_trials:
            return step
    return None


def have_settled(rivals: Sequence[Rival]) -> bool:
    """Whether the search ends because nothing more would pay, rather than for want of time."""
    tuned = [rival for rival in rivals if rival.is_open and rival.parameters]
    return bool(tuned) and all(map(is_settled, tuned))


def allowance(step: Step, clock: Clock) -> float:
    """The seconds after which the trial is cancelled."""
    share = clock.trial_share
    least = MIN_ALLOWANCE
    if step.start == 0:
        least = _FIRST_ALLOWANCE
    elif step.rung == 0:
        share = _SCREEN_SHARE
    return min(max(share * clock.budget, OVERRUN * step.seconds, least), clock.left)


def _has_the_best_screen(rival: Rival, rivals: Sequence[Rival], clock: Clock) -> bool:
    """Whether `rival` screens so clearly best that the clock favours it, as it does the first contender."""
    others = [other.screens[0].loss for other in rivals if other.screens and other is not rival]
    if not (clock.is_timed and rival.screens and others):
        return False
    return rival.screens[0].loss < min(others) - _CLEAR_LEAD * abs(min(others))


def _state_of(rival: Rival, step: Step | None, rivals: Sequence[Rival], clock: Clock) -> SearchState:
    if clock.is_timed:
        effort, next_effort = _efforts(rival, step, rivals)
    else:
        effort = float(rival.started)
        next_effort = 1.0

    lag = _screening_lag(rivals)
    higher = (*rival.full[:_BEST_FULL_TRIALS], *rival.samples[:_BEST_OF_A_LOWER_RUNG])
    best = [(score.loss, score.number) for score in higher]
    best += [(score.loss - lag, score.number) for score in rival.screens[:_BEST_OF_A_LOWER_RUNG]]
    best.sort()
    losses = [loss for loss, _ in best]
    since_best = 0
    if best:
        _, best_number = best[0]
        since_best = max(rival.started - 1 - best_number, 0)
    if not rival.started:  # It may yet be as good as the leader.
        known_losses = filter(math.isfinite, map(_best_loss, rivals))
        losses = sorted(known_losses)[:1]

    state = SearchState(effort, next_effort, losses, since_best, rival.priority)
    if any(other.weight for other in rivals):
        return _in_a_blend(state, rival, step)
    return state


def _screening_lag(rivals: Sequence[Rival]) -> float:
    """How far a screen's loss lags a higher rung's, judged by the first contender that has both."""
    for rival in rivals:
        if rival.screens and math.isfinite(_best_loss(rival)):
            return rival.screens[0].loss - _best_loss(rival)
    return 0.0


def _best_loss(rival: Rival) -> float:
    """The contender's lowest loss above the lowest rung."""
    return min((score.loss for score in (*rival.full[:1], *rival.samples[:1])), default=math.inf)


def _efforts(rival: Rival, step: Step | None, rivals: Sequence[Rival]) -> tuple[float, float]:
    """The seconds that the contender has had, and the seconds of its next trial."""
    if step and step.seconds:
        coming = step.seconds
    elif rival.started and not rival.finished:  # Its first trial will soon show its cost.
        coming = math.inf
    else:
        coming = sum(other.seconds for other in rivals) / max(sum(other.finished for other in rivals), 1)

    spent = rival.seconds
    if rival.started > rival.finished:
        spent += coming
    if rival.screens:  # It had no choice in its default, nor in importing its library.
        spent -= sum(score.seconds for score in (*rival.full, *rival.samples) if score.is_default)
        quickest = min(screen.seconds for screen in rival.screens)
        spent -= sum(screen.seconds - quickest for screen in rival.screens if screen.is_default)
    return spent, coming


def _in_a_blend(state: SearchState, rival: Rival, step: Step | None) -> SearchState:
    """`state` with the priority and the weight that the contender has where a blend will win."""
    priority = state.priority / (1 + rival.started / (_TRIALS_A_PARAMETER * rival.parameters + 1))
    if rival.screens:
        higher_trials = len(rival.full) + len(rival.samples)
        if higher_trials:
            priority /= math.sqrt(higher_trials)
        else:
            priority = _FIRST_PROMOTION * math.sqrt(priority)
    if step and step.is_last_call:
        priority *= _LAST_CALL

    least_weight = 0.0
    if step and step.start is not None and step.source is None:
        least_weight = _UNTRIED_WEIGHT * state.priority
    return replace(state, priority=priority, weight=max(rival.weight, least_weight))
