"""A contender's stored trials, as the plain data that the planner takes."""

from collections.abc import Sequence

from optuna.trial import FrozenTrial, TrialState

from ...algorithms.planning.ladder import Rung
from ...algorithms.planning.state import FULL, Promotion, Rival, Step
from ...objectives.contender import Contender
from ...storage.optuna_adapter.studies import ENQUEUED
from .history import OUT_OF_TIME, PRUNE_REASON, Track, seconds_of
from .job import Job
from .plan import Plan, plan_of
from .sampling import starts_of

_FAR_BELOW = 0.01
"""Where the lowest rung costs less than this share of a full trial, even enqueued settings begin there."""


def rival_of(job: Job, track: Track, *, is_open: bool, weight: float) -> Rival:
    contender = job.contenders[track.name]
    plans = track.plans()
    ladder = ()
    if contender.ladder and _may_screen(job, track):
        ladder = contender.ladder
    return Rival(
        name=track.name,
        parameters=len(contender.space.ranges),
        priority=contender.priority,
        min_trials=contender.min_trials,
        rung_costs=[rung.cost for rung in ladder],
        prefers_screens=contender.screens,
        is_open=is_open,
        due=_due(job, track, plans, ladder),
        has_waiting=bool(track.in_state(TrialState.WAITING)),
        next_start=_next_start(track, contender, plans),
        lacks_default=_lacks_default(job, track, plans),
        is_too_slow=bool(ladder) and not track.screens and _has_cancelled_screen(job, track),
        started=track.started,
        finished=len(track.finished),
        seconds=track.seconds,
        screens=track.screens,
        samples=track.samples,
        full=track.full,
        promotions=_promotions(track, plans),
        weight=weight,
        least_gain=_least_gain(job, track),
    )


def next_is_enqueued(track: Track) -> bool:
    waiting = track.in_state(TrialState.WAITING)
    return bool(waiting) and ENQUEUED in waiting[0].system_attrs


def _may_screen(job: Job, track: Track) -> bool:
    """Other samplers and pruners expect ordinary trials, and each point of a grid is wanted in full."""
    is_plain = job.strategy.sampler in (None, "guided", "tpe", "random") and not job.strategy.pruner
    if not is_plain:
        return False
    ranges = job.contenders[track.name].space.ranges
    return not ranges or any(track.values_of(name, values) is None for name, values in ranges.items())


def _due(job: Job, track: Track, plans: dict[int, Plan], ladder: Sequence[Rung]) -> Step | None:
    """A trial that the user enqueued, or else a copied one that must be run again."""
    if next_is_enqueued(track):
        if job.is_timed and ladder and ladder[0].cost < _FAR_BELOW and not track.full:
            return Step(track.name, 0)
        return Step(track.name, FULL)
    begun = {plan.promoted_from for plan in plans.values()}
    for number in track.belief.reruns:
        if number not in begun:
            return Step(track.name, source=number, comes_first=True)
    return None


def _next_start(track: Track, contender: Contender, plans: dict[int, Plan]) -> int | None:
    """Trials without a plan took the first starting points."""
    taken = {plan.start for plan in plans.values()}
    for place in range(track.unplanned, len(starts_of(contender))):
        if place not in taken:
            return place
    return None


def _lacks_default(job: Job, track: Track, plans: dict[int, Plan]) -> bool:
    """A default that the clock cancelled is tried again, once in each later run."""
    contender = job.contenders[track.name]
    if track.unplanned or not contender.starts or not contender.space.holds(contender.starts[0]):
        return False
    tried = [track.by_number.get(number) for number, plan in plans.items() if plan.is_default]
    first_new = job.finished_before.get(track.name, 0)
    return all(trial and trial.number < first_new and _is_cancelled(trial) for trial in tried)


def _promotions(track: Track, plans: dict[int, Plan]) -> list[Promotion]:
    """The trials that took given settings above the lowest rung, a default that was never screened too."""
    promotions = []
    for number, plan in sorted(plans.items()):
        if plan.height == 0:
            continue
        source = number if plan.promoted_from is None else plan.promoted_from
        promotion = Promotion(number, source, plan.height)
        if trial := track.by_number.get(number):
            promotion = promotion._replace(seconds=seconds_of(trial), is_cancelled=_is_cancelled(trial))
        promotions.append(promotion)
    return promotions


def _least_gain(job: Job, track: Track) -> float | None:
    """A number of trials that the user asks for is run to its end."""
    least_gain = job.problem.costs.least_gain
    scores = track.full or track.screens
    if not (least_gain and scores and job.is_timed) or job.trials:
        return None
    return least_gain(track.sign * scores[0].loss)


def _has_cancelled_screen(job: Job, track: Track) -> bool:
    of_this_run = track.finished[job.finished_before.get(track.name, 0) :]
    return any(plan_of(trial).is_screen and _is_cancelled(trial) for trial in of_this_run)


def _is_cancelled(trial: FrozenTrial) -> bool:
    return trial.state == TrialState.PRUNED and trial.system_attrs.get(PRUNE_REASON) == OUT_OF_TIME
