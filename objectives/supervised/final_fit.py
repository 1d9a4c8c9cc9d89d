"""Train the winner's members on all rows, and score them on rows that they have not seen.

The sealed rows are dealt into parts, and a member is fitted once without each. So every sealed row is
predicted by a fit that saw nearly all the other rows, as the shipped model has. Where seeds differ, those
fits are what ships; any other member, and a booster that is the only one, ships one fit on every row.
"""

import itertools
import logging
import math
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...algorithms.statistics.splitting import deal
from ..contender import OutOfTime, Run
from .contender import Candidate
from .cross_validation import CrossValidation
from .ensembles import Recipe
from .fitting import refit
from .member import Member
from .rows import Rows
from .splits import Splits

log = logging.getLogger(__name__)

_MAX_PARTS = 3
_ROWS_FOR_FEWER_PARTS = (5000, 50_000)
"""Without a clock, there is one part less beyond each: fits get dear, and a fold has more of the rows."""
_COST_OF_A_PART = 0.9
"""Of a fit without some of the sealed rows, against one on all rows."""
_FIRST_EFFORT, _MAX_EFFORT = 1.4, 2.0
_MIN_WEIGHT_TO_MEASURE = 0.1
_SharedRows = dict[tuple[int, bytes], Rows]
"""The rows of earlier fits, with what those have binned and generated."""


@dataclass
class Fitted:
    member: Member
    sealed: np.ndarray
    """Its outputs for the sealed rows. Where no final fit left a row out, they are its trial's."""


@dataclass(frozen=True)
class _Fit:
    without: np.ndarray
    """The sealed rows, by their places among those, that it does not train on and is scored on."""
    ships: bool


def fit_members(data: CrossValidation, recipe: Recipe, run: Run, *, grace: float) -> list[Fitted]:
    """A member that the clock cancelled has no predictors. The very first fit may overrun by `grace`."""
    candidates = recipe.members
    plans, effort = _plan(data, recipe, run.seconds_left)
    log.info("Final fits: %s, with effort %.1f.", [len(plan) for plan in plans], effort)
    fitted = [
        Fitted(replace(each.contender.recipe(each.trial), effort=effort), each.arrays["sealed"].astype(float))
        for each in candidates
    ]
    for each, its in zip(candidates, fitted, strict=True):
        # The search is over, and a large table's binned folds fill gigabytes.
        data.features(each.contender.family, its.member.params).forget("folds")
    allowed = replace(run, deadline=run.deadline + grace)
    # Every member's first fit comes before any second one, so that a late cancellation costs little.
    for seed, fits in enumerate(itertools.zip_longest(*plans)):
        shared: _SharedRows = {}
        for candidate, its, fit in zip(candidates, fitted, fits, strict=True):
            if fit and (not seed or its.member.predictors):
                with suppress(OutOfTime):
                    allowed.check_time(0.7 * candidate.seconds_to_refit)
                    _add_fit(data, candidate, its, fit, data.threaded(allowed), seed, shared)
                allowed = run if any(each.member.predictors for each in fitted) else allowed
    return fitted


def _add_fit(
    data: CrossValidation,
    candidate: Candidate,
    to: Fitted,
    fit: _Fit,
    run: Run,
    seed: int,
    shared: _SharedRows,
) -> None:
    contender, splits = candidate.contender, data.splits
    features, unseen = data.features(contender.family, to.member.params), splits.sealed[fit.without]
    if (key := (id(features), unseen.tobytes())) not in shared:
        rows = splits.search if splits.seals_a_block and not fit.ships else np.setdiff1d(splits.final, unseen)
        shared[key] = data.rows(features, rows)
    member = refit(contender.family, to.member, shared[key], run, seed)
    if fit.ships:
        to.member.predictors.extend(member.predictors)
    if len(unseen):
        scored = to.member if splits.has_test and fit.ships else member
        to.sealed[fit.without] = contender.predict(scored, unseen, run)


def _plan(data: CrossValidation, recipe: Recipe, seconds: float) -> tuple[list[list[_Fit]], float]:
    """Each member's fits, and the boosters' effort: as much as fits in the time, decided beforehand."""
    if math.isinf(seconds):
        fewer = sum(len(data.splits.final) > rows for rows in _ROWS_FOR_FEWER_PARTS)
        return _in_parts(data, recipe, _MAX_PARTS - fewer), 1.0
    most = 1.0 if data.max_latency else _MAX_EFFORT

    def is_affordable(parts: int) -> bool:
        # A second part improves a blend. Any other mostly refines the score, so a lower rate comes first.
        effort = 1.0 if parts == 2 and len(recipe.members) > 1 else _FIRST_EFFORT
        return _seconds(recipe, _in_parts(data, recipe, parts), effort) <= seconds

    parts = next(filter(is_affordable, range(_MAX_PARTS, 1, -1)), 1)
    plans = _in_parts(data, recipe, parts)
    if parts == 1 and len(plans) > 1:
        for at, fits in enumerate(_in_parts(data, recipe, 2)):
            if _seconds(recipe, more := [*plans[:at], fits, *plans[at + 1 :]]) <= seconds:
                plans = more
    return plans, float(np.interp(seconds, [_seconds(recipe, plans, each) for each in (1, most)], [1, most]))


def _seconds(recipe: Recipe, plans: list[list[_Fit]], effort: float = 1.0) -> float:
    return sum(
        each.seconds_to_refit
        * max(_COST_OF_A_PART * len(plan), 1)
        * (effort if each.contender.family.stops_early else 1)
        for each, plan in zip(recipe.members, plans, strict=True)
    )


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
    return fits if is_averaged else [whole, *fits]
