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
    contender, plans = job.contenders[track.name], track.plans()
    ladder = contender.ladder if contender.ladder and _may_screen(job, track) else ()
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
    return any(ENQUEUED in trial.system_attrs for trial in track.in_state(TrialState.WAITING)[:1])


def _may_screen(job: Job, track: Track) -> bool:
    """Other samplers and pruners expect ordinary trials, and each point of a grid is wanted in full."""
    is_plain = job.strategy.sampler in (None, "guided", "tpe", "random") and not job.strategy.pruner
    ranges = job.contenders[track.name].space.ranges.items()
    return is_plain and (not ranges or any(track.values_of(*each) is None for each in ranges))


def _due(job: Job, track: Track, plans: dict[int, Plan], ladder: Sequence[Rung]) -> Step | None:
    """A trial that the user enqueued, or else a copied one that must be run again."""
    if next_is_enqueued(track):
        is_far = job.is_timed and ladder and ladder[0].cost < _FAR_BELOW and not track.full
        return Step(track.name, 0 if is_far else FULL)
    begun = {plan.promoted_from for plan in plans.values()}
    rerun = next((number for number in track.belief.reruns if number not in begun), None)
    return None if rerun is None else Step(track.name, source=rerun, comes_first=True)


def _next_start(track: Track, contender: Contender, plans: dict[int, Plan]) -> int | None:
    """Trials without a plan took the first starting points."""
    taken = {plan.start for plan in plans.values()}
    untaken = (at for at in range(track.unplanned, len(starts_of(contender))) if at not in taken)
    return next(untaken, None)


def _lacks_default(job: Job, track: Track, plans: dict[int, Plan]) -> bool:
    """A default that the clock cancelled is tried again, once in each later run."""
    contender = job.contenders[track.name]
    if track.unplanned or not contender.starts or not contender.space.holds(contender.starts[0]):
        return False
    tried = [track.by_number.get(number) for number, plan in plans.items() if plan.is_default]
    first_new = job.finished_before.get(track.name, 0)
    return all(each and each.number < first_new and _is_cancelled(each) for each in tried)


def _promotions(track: Track, plans: dict[int, Plan]) -> list[Promotion]:
    """A default that was never screened counts as one too."""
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
    least_gain, scores = job.problem.costs.least_gain, track.full or track.screens
    if not (least_gain and scores and job.is_timed) or job.trials:
        return None
    return least_gain(track.sign * scores[0].loss)


def _has_cancelled_screen(job: Job, track: Track) -> bool:
    of_this_run = track.finished[job.finished_before.get(track.name, 0) :]
    return any(plan_of(each).is_screen and _is_cancelled(each) for each in of_this_run)


def _is_cancelled(trial: FrozenTrial) -> bool:
    return trial.state == TrialState.PRUNED and trial.system_attrs.get(PRUNE_REASON) == OUT_OF_TIME
