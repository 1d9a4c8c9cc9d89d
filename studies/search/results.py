"""How finished trials ended, as the arrays that `algorithms.search` works on."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState

from ...algorithms.search import pareto
from ...algorithms.search.curves import Curve, likely_finals
from ...algorithms.search.evidence import Evidence
from .encoding import Encoding

# A model learns from so many trials at most, which keeps its cost flat.
_BEST = 60
_LATEST = 60
_OTHERS = 80

_LARGEST = 1e150
"""A larger loss counts as this, so that it can be squared."""


def signs_of(directions: Sequence[optuna.study.StudyDirection | str]) -> list[int]:
    """What turns each of a trial's values into a loss."""
    maximizing = ("maximize", optuna.study.StudyDirection.MAXIMIZE)
    return [-1 if direction in maximizing else 1 for direction in directions]


def identity_of(study: optuna.Study, trial: FrozenTrial) -> tuple[Any, ...]:
    """A key for what is kept about a trial. Its start tells apart two studies of one name."""
    return study.study_name, trial.number, trial.datetime_start


def is_feasible(trial: FrozenTrial) -> bool:
    return all(violation <= 0 for violation in trial.constraints.values())


def is_scored(trial: FrozenTrial) -> bool:
    """Pruned trials have a value too, but of a part of the work."""
    return trial.state == TrialState.COMPLETE and all(map(math.isfinite, trial.values)) and is_feasible(trial)


def curve_of(trial: FrozenTrial, sign: int) -> Curve:
    """The trial's losses step by step, without the steps whose values are not finite."""
    reports = sorted(trial.intermediate_values.items())
    steps, values = np.array(reports, float).reshape(-1, 2).T
    is_finite = np.isfinite(values)
    final = sign * trial.values[0] if trial.state == TrialState.COMPLETE else math.nan
    losses = _bounded(sign * values[is_finite])
    return Curve(steps[is_finite], losses, float(_bounded(np.array(final))))


class Results:
    """Reads the finished trials of one study. What is slow to read, it keeps by the trial's number."""

    def __init__(self, signs: Sequence[int]) -> None:
        self._signs = np.array(signs)
        self._standings = np.empty((0, len(signs)))
        """The losses of a trial that can win, infinity for any other, and NaN until it is read."""
        self._curves: dict[int, Curve] = {}

    def telling(self, finished: Sequence[FrozenTrial]) -> list[FrozenTrial]:
        """The trials to learn from: the best, the latest and an even sample of the others, in their order."""
        if len(finished) <= _BEST + _LATEST + _OTHERS:
            return list(finished)
        others = np.linspace(0, len(finished) - _LATEST - 1, _OTHERS).astype(int)
        latest = np.arange(len(finished) - _LATEST, len(finished))
        places = np.unique(np.concatenate([self.best(finished, _BEST), others, latest]))
        return [finished[place] for place in places]

    def best(self, finished: Sequence[FrozenTrial], count: int) -> np.ndarray:
        """The places of the best that are complete and feasible, best first."""
        numbers = np.array([trial.number for trial in finished], int)
        missing = numbers.max(initial=-1) + 1 - len(self._standings)
        if missing > 0:
            self._standings = np.vstack([self._standings, np.full((missing, len(self._signs)), np.nan)])
        is_unread = np.isnan(self._standings[numbers, 0])
        for place in np.flatnonzero(is_unread).tolist():
            trial = finished[place]
            losses = np.nan_to_num(self._losses([trial]), nan=np.inf)
            self._standings[trial.number] = losses if is_feasible(trial) else np.inf
        losses = self._standings[numbers]
        can_win = np.flatnonzero(np.isfinite(losses).all(axis=1))
        return can_win[pareto.best_first(losses[can_win], count)]

    def evidence(self, trials: Sequence[FrozenTrial], encoding: Encoding) -> Evidence:
        losses = self._losses(trials)
        if len(self._signs) == 1 and np.isnan(losses).any():
            finals = likely_finals([self.curve(trial) for trial in trials])
            losses = _bounded(finals)[:, None]
        violations = _violations(trials)
        points = encoding.points([trial.params for trial in trials])
        return Evidence(encoding.cube, points, losses, violations)

    def curve(self, trial: FrozenTrial) -> Curve:
        """The curve of a trial that failed or diverged is empty: its start says nothing of its end."""
        if trial.number not in self._curves:
            curve = curve_of(trial, self._signs[0])
            has_diverged = trial.state == TrialState.PRUNED and trial.last_step not in curve.steps
            if trial.state == TrialState.FAIL or has_diverged:
                curve = Curve(curve.steps[:0], curve.losses[:0], math.nan)
            self._curves[trial.number] = curve
        return self._curves[trial.number]

    def _losses(self, trials: Sequence[FrozenTrial]) -> np.ndarray:
        nothing = [math.nan] * len(self._signs)
        values = [trial.values if trial.state == TrialState.COMPLETE else nothing for trial in trials]
        return _bounded(self._signs * np.array(values, float).reshape(-1, len(self._signs)))


def _violations(trials: Sequence[FrozenTrial]) -> np.ndarray:
    """Trials by constraints, with NaN where a trial did not report a constraint."""
    constraints = [trial.constraints if trial.system_attrs else {} for trial in trials]
    names = sorted({name for reported in constraints for name in reported})
    rows = [[reported.get(name, math.nan) for name in names] for reported in constraints]
    return np.array(rows, float).reshape(len(trials), len(names)).clip(-_LARGEST, _LARGEST)


def _bounded(losses: np.ndarray) -> np.ndarray:
    """An infinite value counts as a failure."""
    return np.where(np.isfinite(losses), losses.clip(-_LARGEST, _LARGEST), np.nan)
