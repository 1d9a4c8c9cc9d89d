"""A contender's next trial: a starting point, a draw, or the promotion of its best screen.

A contender that screens tries most settings cheaply. Now and then the best of them gets a full trial, as in
asynchronous successive halving (Li et al., 2020) with two rungs.
"""

import math
from dataclasses import dataclass

from optuna.trial import FrozenTrial, TrialState

from ...objectives.contender import Contender
from . import budget
from .history import OUT_OF_TIME, PRUNE_REASON, Track
from .job import Job
from .plan import Plan, plan_of
from .sampling import starts_of

_SCREENS_A_PROMOTION = 3
"""At least, without a clock. With one, the screens' time counts instead."""
_MAX_SCREENS_A_PROMOTION = 16
"""After so many, the best is promoted even if an earlier one was better: a blend gains from variety."""


@dataclass(frozen=True)
class Step:
    plan: Plan
    seconds: float
    """What it is likely to take; 0 if nothing is known."""
    comes_first: bool = False
    is_last_call: bool = False
    """A promotion that will soon no longer fit in the time."""


def next_step(job: Job, track: Track, seconds: float) -> Step | None:
    """None if nothing that could still matter fits in `seconds`."""
    contender = job.contenders[track.name]
    screens = _may_screen(job, track)
    if (copied := _next_rerun(track)) is not None:
        return Step(Plan(promoted_from=copied), 0.0, comes_first=True)
    if _lacks_default(job, track):
        screen = next((each for each in track.screens if each.plan.start == 0), None)
        if screen is None and not (screens and job.is_timed):
            return Step(Plan(start=0, is_default=True), 0.0, comes_first=bool(track.started))
        if screen and (
            _is_likeliest(job, track) or screen.seconds_in_full <= budget.DEFAULT_SHARE * job.seconds
        ):
            plan = Plan(start=0, promoted_from=screen.number, is_default=True)
            if _is_affordable(job, contender, screen.seconds_in_full, seconds):
                return Step(plan, screen.seconds_in_full, comes_first=True)
    start = _next_start(track, contender)
    if screens:
        return _promotion_or_screen(job, track, seconds, Plan(is_screen=True, start=start))
    best = [each.seconds for each in track.ranked[:5]]
    likely = min(best) if best else track.seconds / max(len(track.finished), 1)
    return Step(Plan(start=start), likely) if likely < seconds else None


def _next_rerun(track: Track) -> int | None:
    if not (wanted := track.belief.reruns):
        return None
    begun = {plan.promoted_from for plan in track.plans().values()}
    return next((number for number in wanted if number not in begun), None)


def _promotion_or_screen(job: Job, track: Track, seconds: float, screen: Plan) -> Step | None:
    contender = job.contenders[track.name]
    if not track.screens:
        is_too_slow = job.is_timed and any(map(_ran_out_of_time, _of_this_run(job, track)))
        return None if is_too_slow or seconds <= 0 else Step(screen, 0.0)
    full = {number: plan for number, plan in track.plans().items() if not plan.is_screen}
    promoted = {plan.promoted_from for plan in full.values()}
    able = [each for each in track.screens if _is_affordable(job, contender, each.seconds_in_full, seconds)]
    if not able:
        quick = len(starts_of(contender)) - 1
        is_untried = contender.has_quick_start and all(plan.start != quick for plan in track.plans().values())
        is_wanted = is_untried and not full and _is_likeliest(job, track)
        step = Step(Plan(is_screen=True, start=quick), track.screens[0].seconds, comes_first=True)
        return step if is_wanted else None
    if best := next((each for each in able if each.number not in promoted), None):
        latest = max(full, default=-1)
        since = [each.seconds for each in track.screens if each.number > latest]
        to_beat = min((each.loss for each in track.screens if each.number in promoted), default=math.inf)
        is_due = len(since) >= _SCREENS_A_PROMOTION
        is_last_call = seconds < budget.LAST_CALL * best.seconds_in_full
        if job.is_timed:
            is_due = is_last_call or sum(since) >= budget.SCREENING_SHARE * best.seconds_in_full
        if is_due and (best.loss < to_beat or len(since) >= _MAX_SCREENS_A_PROMOTION):
            is_default = best.plan.start == 0 and _holds_default(contender)
            plan = Plan(promoted_from=best.number, is_default=is_default)
            comes_first = is_last_call and not full and _is_likeliest(job, track)
            return Step(plan, best.seconds_in_full, comes_first, is_last_call)
    return Step(screen, sum(each.seconds for each in track.screens) / len(track.screens))


def _is_likeliest(job: Job, track: Track) -> bool:
    return track.name == next(iter(job.contenders))


def _may_screen(job: Job, track: Track) -> bool:
    """Other samplers and pruners expect ordinary trials, and each point of a grid is wanted in full."""
    contender = job.contenders[track.name]
    is_plain = job.strategy.sampler in (None, "guided", "tpe", "random") and not job.strategy.pruner
    ranges = contender.space.ranges.items()
    return contender.screens and is_plain and any(track.values_of(*each) is None for each in ranges)


def _is_affordable(job: Job, contender: Contender, cost: float, seconds: float) -> bool:
    """A trial is of use only if there is also time to ship it."""
    cost *= budget.COST_MARGIN
    return cost <= seconds and cost * (1 + contender.refit_share) <= job.seconds_left


def _next_start(track: Track, contender: Contender) -> int | None:
    """Trials without a plan took the first starting points."""
    taken = {plan.start for plan in track.plans().values()}
    untaken = (at for at in range(track.unplanned, len(starts_of(contender))) if at not in taken)
    return next(untaken, None)


def _lacks_default(job: Job, track: Track) -> bool:
    """A default that the clock cancelled is tried again, once in each later run."""
    if track.unplanned or not _holds_default(job.contenders[track.name]):
        return False
    tried = [track.by_number.get(number) for number, plan in track.plans().items() if plan.is_default]
    first_new = job.finished_before.get(track.name, 0)
    return all(each and each.number < first_new and _ran_out_of_time(each) for each in tried)


def _holds_default(contender: Contender) -> bool:
    return bool(contender.starts) and contender.space.holds(contender.starts[0])


def _of_this_run(job: Job, track: Track) -> list[FrozenTrial]:
    return [
        each for each in track.finished[job.finished_before.get(track.name, 0) :] if plan_of(each).is_screen
    ]


def _ran_out_of_time(trial: FrozenTrial) -> bool:
    return trial.state == TrialState.PRUNED and trial.system_attrs.get(PRUNE_REASON) == OUT_OF_TIME
