"""Whose trial comes next, how long it may take, and when the search hands over to the final fits."""

import math
from collections.abc import Sequence
from dataclasses import replace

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
_LEADER_SHARE, _ALL_ROWS_SHARE, _TOP_SHARE = 0.8, 0.5, 0.3
"""The most that is kept to fit the weightiest member on all rows, to fit all so, and to climb higher."""
_CLEAR_LEAD = 0.02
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


def seconds_to_keep(budget: float, judging: float, members: Sequence[MemberLadder], cores: int) -> float:
    """What the search leaves for the verdict, which takes `judging` seconds besides the members' fits."""
    kept = min(judging, _JUDGING_SHARE * budget)
    if not members:
        return kept
    leader = max(members, key=lambda each: each.weight)
    for share, seconds in (
        (_LEADER_SHARE, seconds_for([leader], [leader.on_all_rows], cores)),
        (_ALL_ROWS_SHARE, seconds_for(members, [each.on_all_rows for each in members], cores)),
        (_TOP_SHARE, seconds_for(members, [each.top for each in members], cores)),
    ):
        kept = max(kept, min(judging + MARGIN * seconds, share * budget))
    return kept


def plan(rivals: Sequence[Rival], clock: Clock) -> Step | None:
    """The next trial, or None to end the search. `rivals` has the likeliest winner first."""
    steps = [
        next_step(rival, clock, is_likeliest=not place or _has_the_best_screen(rival, rivals, clock))
        for place, rival in enumerate(rivals)
    ]
    able = [(place, rivals[place], step) for place, step in enumerate(steps) if step]
    others_wait = clock.is_timed and any(each.prefers_screens for each in rivals)
    if others_wait:
        able.sort(key=lambda each: (bool(each[1].started), not _has_the_best_screen(each[1], rivals, clock)))
    for place, rival, step in able:
        is_new = not rival.started and not (others_wait and place >= _FIRST_LOOKS)
        if is_new or step.comes_first or rival.has_waiting:
            return step
    for _, rival, step in able:
        if len(able) == 1 or 0 < rival.started < rival.min_trials:
            return step
    if not able:
        return None
    states = [_state_of(rival, step, rivals, clock) for rival, step in zip(rivals, steps, strict=True)]
    return steps[furthest_below_share(states, [step is not None for step in steps])]


def have_settled(rivals: Sequence[Rival]) -> bool:
    """Whether the search ends because nothing more would pay, rather than for want of time."""
    tuned = [each for each in rivals if each.is_open and each.parameters]
    return bool(tuned) and all(map(is_settled, tuned))


def allowance(step: Step, clock: Clock) -> float:
    """The seconds after which the trial is cancelled."""
    is_first = step.start == 0
    share = _SCREEN_SHARE if step.rung == 0 and not is_first else clock.trial_share
    least = _FIRST_ALLOWANCE if is_first else MIN_ALLOWANCE
    return min(max(share * clock.budget, OVERRUN * step.seconds, least), clock.left)


def _has_the_best_screen(rival: Rival, rivals: Sequence[Rival], clock: Clock) -> bool:
    """Clearly enough for the clock to favour it, as it does the first contender."""
    others = [each.screens[0].loss for each in rivals if each.screens and each is not rival]
    if not (clock.is_timed and rival.screens and others):
        return False
    return rival.screens[0].loss < min(others) - _CLEAR_LEAD * abs(min(others))


def _state_of(rival: Rival, step: Step | None, rivals: Sequence[Rival], clock: Clock) -> SearchState:
    effort, next_effort = _efforts(rival, step, rivals) if clock.is_timed else (float(rival.started), 1.0)
    # A screen's loss lags a higher rung's about as far as for the first contender that has both.
    both = (each for each in rivals if each.screens and math.isfinite(_best_loss(each)))
    lag = next((each.screens[0].loss - _best_loss(each) for each in both), 0.0)
    best = [(each.loss, each.number) for each in (*rival.full[:10], *rival.samples[:3])]
    best = sorted(best + [(each.loss - lag, each.number) for each in rival.screens[:3]])
    losses = [loss for loss, _ in best]
    since_best = max(rival.started - 1 - best[0][1], 0) if best else 0
    if not rival.started:  # It may yet be as good as the leader.
        losses = sorted(filter(math.isfinite, map(_best_loss, rivals)))[:1]
    state = SearchState(effort, next_effort, losses, since_best, rival.priority)
    return _in_a_blend(state, rival, step) if any(each.weight for each in rivals) else state


def _best_loss(rival: Rival) -> float:
    return min((each.loss for each in (*rival.full[:1], *rival.samples[:1])), default=math.inf)


def _efforts(rival: Rival, step: Step | None, rivals: Sequence[Rival]) -> tuple[float, float]:
    """The seconds that it has had, and those of its next trial."""
    usual = sum(each.seconds for each in rivals) / max(sum(each.finished for each in rivals), 1)
    is_awaited = rival.started and not rival.finished  # Its first trial will soon show its cost.
    coming = (step and step.seconds) or (math.inf if is_awaited else usual)
    spent = rival.seconds + (coming if rival.started > rival.finished else 0.0)
    if rival.screens:  # It had no choice in its default, nor in importing its library.
        spent -= sum(each.seconds for each in (*rival.full, *rival.samples) if each.is_default)
        seconds = [each.seconds for each in rival.screens]
        spent -= sum(each.seconds - min(seconds) for each in rival.screens if each.is_default)
    return spent, coming


def _in_a_blend(state: SearchState, rival: Rival, step: Step | None) -> SearchState:
    priority = state.priority / (1 + rival.started / (_TRIALS_A_PARAMETER * rival.parameters + 1))
    if rival.screens and (higher := len(rival.full) + len(rival.samples)):
        priority /= math.sqrt(higher)
    elif rival.screens:
        priority = _FIRST_PROMOTION * math.sqrt(priority)
    if step and step.is_last_call:
        priority *= _LAST_CALL
    is_untried = step and step.start is not None and step.source is None
    untried = _UNTRIED_WEIGHT * state.priority if is_untried else 0.0
    return replace(state, priority=priority, weight=max(rival.weight, untried))
