"""Trials that were copied from another study. They guide the search, and only their reruns can win.

Their values may be of another objective, so the best are run again first, and that decides how far the
sampler believes the rest.
"""

import copy
import math
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from ...algorithms.search import pareto
from ...objectives.space import contains
from ...storage.optuna_adapter.studies import COPIED
from .plan import PLAN, plan_of
from .results import is_feasible, is_scored

_RERUNS, _MAX_RERUNS_OF_A_FRONT = 3, 20
_TRIALS_TO_OUTGROW = 30


class Trust(Enum):
    PENDING = auto()
    EXACT = auto()
    """The reruns gave the same values."""
    ROUGH = auto()
    """They came near, as those of a noisy or slightly changed objective do."""
    NONE = auto()


class Belief(NamedTuple):
    trust: Trust
    reruns: Sequence[int] = ()
    """The numbers of the copies that are to be run again."""


def is_copied(trial: FrozenTrial) -> bool:
    return COPIED in trial.system_attrs


def mark_as_copied(trial: FrozenTrial) -> FrozenTrial:
    """One that has yet to run will be the new study's own."""
    if trial.state != TrialState.WAITING:
        trial.system_attrs[COPIED] = trial.system_attrs.get(COPIED, 0) + 1
    trial.system_attrs.pop(PLAN, None)
    return trial


def without_copied_value(trial: FrozenTrial) -> FrozenTrial:
    """A copy as empty, so that samplers and pruners pass over it while every trial keeps its place."""
    if not is_copied(trial):
        return trial
    shown = copy.copy(trial)
    shown.state, shown.values = TrialState.WAITING, None
    shown.params, shown.distributions, shown.intermediate_values, shown.system_attrs = {}, {}, {}, {}
    return shown


def belief_in(copies: Sequence[FrozenTrial], own: Sequence[FrozenTrial], signs: Sequence[int]) -> Belief:
    """`own` are the study's other finished trials."""
    # A copy of a copy was never a result of the study that this one starts from.
    scored = [each for each in copies if is_scored(each) and each.system_attrs[COPIED] == 1]
    if not scored:
        return Belief(Trust.NONE if any(map(is_scored, copies)) else Trust.EXACT)
    losses = np.array([each.values for each in scored]) * signs
    done = {plan_of(each).promoted_from: each for each in own}
    wanted = _to_run_again(scored, losses, done)
    reruns = [each.number for each in wanted]
    if not done.keys() >= set(reruns):
        return Belief(Trust.PENDING, reruns)

    # A copy outside the new range was run at the nearest point, and tells nothing of the objective.
    pairs = [(each, again) for each in wanted if (again := done[each.number]).params == each.params]
    if pairs and all(_is_same(*pair) for pair in pairs):
        return Belief(Trust.EXACT, reruns)
    gaps = [np.subtract(again.values, each.values) for each, again in pairs if is_scored(again)]
    reach = np.median(losses, axis=0) - losses.min(axis=0)
    is_near = np.all(np.abs(np.mean(gaps, axis=0)) <= reach) if gaps else not pairs
    return Belief(Trust.ROUGH if is_near and len(own) < _TRIALS_TO_OUTGROW else Trust.NONE, reruns)


def _to_run_again(
    scored: Sequence[FrozenTrial], losses: np.ndarray, done: Mapping[Any, FrozenTrial]
) -> list[FrozenTrial]:
    """The front; or the best copy and, unless that gave its value again, the next best within the ranges."""
    if losses.shape[1] > 1:
        best = pareto.best_first(losses, _MAX_RERUNS_OF_A_FRONT)
        is_beaten = [np.any(np.all(losses <= losses[at], 1) & np.any(losses < losses[at], 1)) for at in best]
        return [scored[at] for at in best[np.logical_not(is_beaten)]]
    leader, *others = (scored[at] for at in np.argsort(losses[:, 0], kind="stable"))
    if not (again := done.get(leader.number)) or _is_same(leader, again):
        return [leader]
    ranges = again.distributions
    within = (
        each
        for each in others
        if all(contains(ranges[key], each.params[key]) for key in ranges.keys() & each.params)
    )
    return [leader, *islice(within, _RERUNS - 1)]


def _is_same(copied: FrozenTrial, again: FrozenTrial) -> bool:
    if again.state != TrialState.COMPLETE or not is_feasible(again) or again.params != copied.params:
        return False
    return all(math.isclose(*pair, rel_tol=1e-9) for pair in zip(copied.values, again.values, strict=True))
