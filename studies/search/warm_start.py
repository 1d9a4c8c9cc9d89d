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

_RERUNS = 3
_MAX_RERUNS_OF_A_FRONT = 20
_TRIALS_TO_OUTGROW = 30
"""A study with so many trials of its own no longer learns from copies that are only roughly right."""
_SAME_WITHIN = 1e-9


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
    """Count one more copying of the trial. A trial that has yet to run will be the new study's own."""
    if trial.state != TrialState.WAITING:
        trial.system_attrs[COPIED] = trial.system_attrs.get(COPIED, 0) + 1
    trial.system_attrs.pop(PLAN, None)
    return trial


def without_copied_value(trial: FrozenTrial) -> FrozenTrial:
    """A copy as empty, so that samplers and pruners pass over it while every trial keeps its place."""
    if not is_copied(trial):
        return trial
    shown = copy.copy(trial)
    shown.state = TrialState.WAITING
    shown.values = None
    shown.params = {}
    shown.distributions = {}
    shown.intermediate_values = {}
    shown.system_attrs = {}
    return shown


def belief_in(copies: Sequence[FrozenTrial], own: Sequence[FrozenTrial], signs: Sequence[int]) -> Belief:
    """How far the copies are believed. `own` are the study's other finished trials."""
    # A copy of a copy was never a result of the study that this one starts from.
    scored = [trial for trial in copies if is_scored(trial) and trial.system_attrs[COPIED] == 1]
    if not scored:
        if any(map(is_scored, copies)):
            return Belief(Trust.NONE)
        return Belief(Trust.EXACT)
    losses = np.array([trial.values for trial in scored]) * signs
    done = {plan_of(trial).promoted_from: trial for trial in own}
    wanted = _to_run_again(scored, losses, done)
    reruns = [trial.number for trial in wanted]
    if not done.keys() >= set(reruns):
        return Belief(Trust.PENDING, reruns)

    # A copy outside the new range was run at the nearest point, and tells nothing of the objective.
    pairs = [(copied, done[copied.number]) for copied in wanted]
    pairs = [(copied, again) for copied, again in pairs if again.params == copied.params]
    if pairs and all(_is_same(copied, again) for copied, again in pairs):
        return Belief(Trust.EXACT, reruns)
    if _came_near(pairs, losses) and len(own) < _TRIALS_TO_OUTGROW:
        return Belief(Trust.ROUGH, reruns)
    return Belief(Trust.NONE, reruns)


def _came_near(pairs: Sequence[tuple[FrozenTrial, FrozenTrial]], losses: np.ndarray) -> bool:
    """Whether the reruns differ from their copies by no more than the median copy does from the best."""
    gaps = [np.subtract(again.values, copied.values) for copied, again in pairs if is_scored(again)]
    if not gaps:
        return not pairs
    reach = np.median(losses, axis=0) - losses.min(axis=0)
    return bool(np.all(np.abs(np.mean(gaps, axis=0)) <= reach))


def _to_run_again(
    scored: Sequence[FrozenTrial], losses: np.ndarray, done: Mapping[Any, FrozenTrial]
) -> list[FrozenTrial]:
    """The front; or the best copy and, unless that gave its value again, the next best within the ranges."""
    if losses.shape[1] > 1:
        best = pareto.best_first(losses, _MAX_RERUNS_OF_A_FRONT)
        return [scored[place] for place in best if not _is_dominated(losses[place], losses)]
    leader, *others = (scored[place] for place in np.argsort(losses[:, 0], kind="stable"))
    again = done.get(leader.number)
    if not again or _is_same(leader, again):
        return [leader]
    within = (trial for trial in others if _lies_within(trial, again.distributions))
    return [leader, *islice(within, _RERUNS - 1)]


def _is_dominated(loss: np.ndarray, losses: np.ndarray) -> bool:
    is_no_worse = np.all(losses <= loss, axis=1)
    is_better_somewhere = np.any(losses < loss, axis=1)
    return bool(np.any(is_no_worse & is_better_somewhere))


def _lies_within(trial: FrozenTrial, ranges: Mapping[str, Any]) -> bool:
    return all(contains(ranges[name], trial.params[name]) for name in ranges.keys() & trial.params)


def _is_same(copied: FrozenTrial, again: FrozenTrial) -> bool:
    if again.state != TrialState.COMPLETE or not is_feasible(again) or again.params != copied.params:
        return False
    pairs = zip(copied.values, again.values, strict=True)
    return all(math.isclose(old, new, rel_tol=_SAME_WITHIN) for old, new in pairs)
