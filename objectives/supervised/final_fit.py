"""Train the winner's members on all rows, and score them on rows that they have not seen.

The sealed rows are dealt into parts, and a member is fitted once without each. So every sealed row is
predicted by a fit that saw nearly all the other rows, as the shipped model has. Where seeds differ, those
fits are what ships; any other member, and a booster that is the only one, ships one fit on every row.
"""

import itertools
import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from ...algorithms.statistics.splitting import deal
from ..contender import OutOfTime, Run
from .contender import Candidate
from .cross_validation import CrossValidation
from .fitting import refit
from .member import Member
from .splits import Splits

_log = logging.getLogger(__name__)

_MAX_ROWS_FOR_THREE_PARTS = 5000
_MAX_ROWS_FOR_PARTS = 50_000
"""Without a clock. Beyond this, a fold has nearly all the rows, and a fit is dear."""
_WANTED_EFFORT, _MAX_EFFORT = 1.5, 2.0
_MIN_WEIGHT_TO_MEASURE = 0.1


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


def seconds_wanted(data: CrossValidation, candidates: Sequence[Candidate], weights: Sequence[float]) -> float:
    """For the best final fit that more time could buy."""
    parts = _most_parts(data.splits)
    return sum(
        each.seconds_to_refit
        * len(_fits(data.splits, each, weight, parts, len(weights) == 1))
        * (_WANTED_EFFORT if each.contender.family.stops_early else 1)
        for each, weight in zip(candidates, weights, strict=True)
    )


def fit_members(
    data: CrossValidation,
    candidates: Sequence[Candidate],
    weights: Sequence[float],
    run: Run,
    *,
    grace: float,
) -> list[Fitted]:
    """The weightiest come first. One that the clock cancelled has no predictors.

    The very first fit may take `grace` seconds beyond the deadline, since there is no model without it.
    """
    plans, effort = _plan(data.splits, candidates, weights, run.seconds_left)
    _log.info("Final fits: %s, with effort %.1f", [len(plan) for plan in plans], effort)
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
        shared: dict = {}
        for candidate, its, fit in zip(candidates, fitted, fits, strict=True):
            if fit and (not seed or its.member.predictors):
                with suppress(OutOfTime):
                    allowed.check_time(0.7 * candidate.seconds_to_refit)
                    _add_fit(data, candidate, its, fit, data.threaded(allowed), seed, shared)
                allowed = run if any(each.member.predictors for each in fitted) else allowed
    return fitted


def _add_fit(
    data: CrossValidation, candidate: Candidate, to: Fitted, fit: _Fit, run: Run, seed: int, shared: dict
) -> None:
    """`shared` holds the rows of earlier fits, with what they have binned and generated."""
    contender, splits = candidate.contender, data.splits
    features, unseen = data.features(contender.family, to.member.params), splits.sealed[fit.without]
    if (key := (id(features), unseen.tobytes())) not in shared:
        # In time, rows that share a group with the future would leak it.
        rows = splits.search if splits.is_forward and not fit.ships else np.setdiff1d(splits.final, unseen)
        shared[key] = data.rows(features, rows)
    member = refit(contender.family, to.member, shared[key], run, seed)
    if fit.ships:
        to.member.predictors.extend(member.predictors)
    if len(unseen):
        to.sealed[fit.without] = contender.predict(to.member if splits.has_test else member, unseen, run)


def _plan(
    splits: Splits, candidates: Sequence[Candidate], weights: Sequence[float], seconds: float
) -> tuple[list[list[_Fit]], float]:
    """Each member's fits, and the boosters' effort: as much as fits in the time, decided beforehand."""
    costs = np.array([each.seconds_to_refit for each in candidates])

    def in_parts(parts: int) -> list[list[_Fit]]:
        return [
            _fits(splits, *each, parts, len(weights) == 1) for each in zip(candidates, weights, strict=True)
        ]

    def spare(plans: list[list[_Fit]]) -> float:
        return seconds - costs @ [len(plan) for plan in plans]

    if math.isinf(seconds):
        return in_parts(_most_parts(splits) if len(splits.final) <= _MAX_ROWS_FOR_PARTS else 1), 1.0
    if spare(plans := in_parts(_most_parts(splits))) >= 0:
        boosting = [
            len(plan) * each.contender.family.stops_early
            for each, plan in zip(candidates, plans, strict=True)
        ]
        return plans, float(min(1 + spare(plans) / max(costs @ boosting, 1e-9), _MAX_EFFORT))
    plans = in_parts(1)
    for at, fits in enumerate(in_parts(2)):
        if spare(more := [*plans[:at], fits, *plans[at + 1 :]]) >= 0:
            plans = more
    return plans, 1.0


def _most_parts(splits: Splits) -> int:
    return 3 if len(splits.final) <= _MAX_ROWS_FOR_THREE_PARTS else 2


def _fits(splits: Splits, candidate: Candidate, weight: float, parts: int, is_alone: bool) -> list[_Fit]:
    family, places = candidate.contender.family, np.arange(len(splits.sealed))
    # A booster that stands alone ships as one fit, which its library's own format can hold.
    is_averaged = family.seeds_differ and not (family.stops_early and is_alone)
    if splits.has_test:
        return [_Fit(places, ships=True)] * (parts if is_averaged else 1)
    whole = _Fit(places[:0], ships=True)
    if parts == 1 or (weight < _MIN_WEIGHT_TO_MEASURE and not is_averaged):
        return [whole]
    if splits.is_forward:
        return [whole, _Fit(places, ships=False), *[whole] * (parts - 2) * is_averaged]
    part = deal(splits.units[splits.sealed], np.zeros(len(places), int), parts, np.random.default_rng(0))
    fits = [_Fit(places[part == each], ships=is_averaged) for each in range(parts)]
    return fits if is_averaged else [whole, *fits]
