"""Train the winner's members on all rows, and score them on rows that they have not seen.

The sealed rows are dealt into parts, and a member is fitted once without each. So every sealed row is
predicted by a fit that saw nearly all the other rows, as the shipped model has. Where seeds differ, those
fits are what ships; any other member, and a booster that is the only one, ships one fit on every row.
"""

import importlib
import itertools
import logging
import math
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from ...algorithms.statistics.splitting import deal
from ..contender import OutOfTime, Run
from .contender import Candidate
from .cross_validation import CrossValidation
from .ensembles import Recipe, jobs_for, seconds_together
from .fitting import fitting_on, refit
from .member import Member
from .rows import Features, Rows
from .splits import Splits

log = logging.getLogger(__name__)

_MAX_PARTS = 3
_ROWS_FOR_FEWER_PARTS = (5000, 50_000)
"""Without a clock, there is one part less beyond each: fits get dear, and a fold has more of the rows."""
_COST_OF_A_PART = 0.9
"""Of a fit without some of the sealed rows, against one on all rows."""
_FIRST_EFFORT, _MAX_EFFORT = 1.4, 2.0
_MIN_WEIGHT_TO_MEASURE = 0.1


@dataclass(frozen=True)
class _Fit:
    without: np.ndarray
    """The sealed rows, by their places among those, that it does not train on and is scored on."""
    ships: bool


class MemberFits:
    """A member's final fits so far."""

    def __init__(self, candidate: Candidate, effort: float, data: CrossValidation) -> None:
        self.candidate, self.family = candidate, candidate.contender.family
        self.member = replace(candidate.contender.recipe(candidate.trial), effort=effort)
        self.features: Features = data.features(self.family, self.member.params)
        self.sealed = candidate.arrays["sealed"].astype(float)
        """For each sealed row, the mean output of the final fits that left it out, or else its trial's."""
        self._counts, self._rows = np.zeros((len(self.sealed), 1)), data.splits.sealed

    def add(self, fit: _Fit, trained: Member, run: Run) -> None:
        if fit.ships:
            self.member.predictors.extend(trained.predictors)
        if len(places := fit.without):
            outputs = self.candidate.contender.predict(trained, self._rows[places], run)
            counts = self._counts[places]
            self.sealed[places] = (counts * self.sealed[places] + outputs) / (counts + 1)
            self._counts[places] += 1


def fit_members(data: CrossValidation, recipe: Recipe, run: Run, *, grace: float) -> list[MemberFits]:
    """A member that the clock cancelled has no predictors. Until one has, a fit may overrun by `grace`."""
    jobs = jobs_for(recipe.members, run.threads)
    plans, effort = _plan(data, recipe, run.seconds_left, jobs)
    jobs = min(jobs, sum(map(len, plans)))
    log.info("Final fits: %s, %d at once, with effort %.1f.", [len(plan) for plan in plans], jobs, effort)
    fitted = [MemberFits(each, effort, data) for each in recipe.members]
    for each in fitted:
        each.features.forget("folds")  # The search is over, and a large table's binned folds fill gigabytes.
        if each.family.library:
            importlib.import_module(each.family.library)  # Imports in several threads at once can fail.
    run, has_shipped = data.threaded(replace(run, threads=run.threads // jobs)), threading.Event()

    def train(to: MemberFits, fit: _Fit, rows: Rows, seed: int) -> tuple[MemberFits, _Fit, Member | None]:
        allowed = run if has_shipped.is_set() else replace(run, deadline=run.deadline + grace)
        try:
            allowed.check_time(0.7 * to.candidate.seconds_to_refit)
            trained = refit(to.family, to.member, rows, allowed, seed)
        except OutOfTime:
            return to, fit, None
        if fit.ships:
            has_shipped.set()
        return to, fit, trained

    threads: Any = Parallel(jobs, backend="threading", return_as="generator")
    with fitting_on(run.threads):
        for to, fit, trained in threads(delayed(train)(*each) for each in _in_order(data, fitted, plans)):
            if trained:
                to.add(fit, trained, run)
    return fitted


def _in_order(
    data: CrossValidation, fitted: list[MemberFits], plans: list[list[_Fit]]
) -> Iterator[tuple[MemberFits, _Fit, Rows, int]]:
    """Every member's first fit comes before any second one, so that a late cancellation costs little."""
    splits = data.splits
    for seed, fits in enumerate(itertools.zip_longest(*plans)):
        shared: dict[tuple[int, bytes], Rows] = {}  # With what earlier fits have binned and generated.
        for its, fit in ((its, fit) for its, fit in zip(fitted, fits, strict=True) if fit):
            if (key := (id(its.features), fit.without.tobytes())) not in shared:
                is_search_only, unseen = splits.seals_a_block and not fit.ships, splits.sealed[fit.without]
                rows = splits.search if is_search_only else np.setdiff1d(splits.final, unseen)
                shared[key] = data.rows(its.features, rows)
            yield its, fit, shared[key], seed


def _plan(data: CrossValidation, recipe: Recipe, seconds: float, jobs: int) -> tuple[list[list[_Fit]], float]:
    """Each member's fits, and the boosters' effort: as much as fits in the time, decided beforehand."""
    if math.isinf(seconds):
        fewer = sum(len(data.splits.final) > rows for rows in _ROWS_FOR_FEWER_PARTS)
        return _in_parts(data, recipe, _MAX_PARTS - fewer), 1.0
    most = 1.0 if data.max_latency else _MAX_EFFORT

    def cost(plans: list[list[_Fit]], effort: float = 1.0) -> float:
        fits = []
        for each, plan in zip(recipe.members, plans, strict=True):
            one = each.seconds_to_refit * (effort if each.contender.family.stops_early else 1)
            fits += [one * (_COST_OF_A_PART if len(plan) > 1 else 1)] * len(plan)
        return seconds_together(fits, jobs)

    def is_affordable(parts: int) -> bool:
        # A second part improves a blend. Any other mostly refines the score, so a lower rate comes first.
        effort = 1.0 if parts == 2 and len(recipe.members) > 1 else _FIRST_EFFORT
        return cost(_in_parts(data, recipe, parts), effort) <= seconds

    parts = next(filter(is_affordable, range(_MAX_PARTS, 1, -1)), 1)
    plans = _in_parts(data, recipe, parts)
    if parts == 1 and len(plans) > 1:
        for at, fits in enumerate(_in_parts(data, recipe, 2)):
            if cost(more := [*plans[:at], fits, *plans[at + 1 :]]) <= seconds:
                plans = more
    return plans, float(np.interp(seconds, [cost(plans), cost(plans, most)], [1, most]))


def _in_parts(data: CrossValidation, recipe: Recipe, parts: int) -> list[list[_Fit]]:
    plans = []
    for member, weight in zip(recipe.members, recipe.blend.weights, strict=True):
        family = member.contender.family
        # A booster that stands alone ships as one fit, which its library's own format can hold.
        is_single = data.max_latency or (family.stops_early and len(recipe.members) == 1)
        is_averaged = family.seeds_differ and not is_single
        is_measured = is_averaged or weight >= _MIN_WEIGHT_TO_MEASURE
        plans.append(_fits(data.splits, parts if is_measured else 1, is_averaged))
    return plans


def _fits(splits: Splits, parts: int, is_averaged: bool) -> list[_Fit]:
    places = np.arange(len(splits.sealed))
    if splits.has_test and len(splits.search) == len(splits.final):  # No training row gives a test row away.
        return [_Fit(places, ships=True)] * (parts if is_averaged else 1)
    whole = _Fit(places[:0], ships=True)
    if parts == 1:
        return [whole]
    if splits.seals_a_block:
        return [whole, _Fit(places, ships=False), *[whole] * (parts - 2) * is_averaged]
    part = deal(splits.units[splits.sealed], np.zeros(len(places), int), parts, np.random.default_rng(0))
    fits = [_Fit(places[part == each], ships=is_averaged) for each in range(parts)]
    # In this order, the fits of one round share their rows with those of averaged members.
    return fits if is_averaged else [whole, *fits[1:], fits[0]]
