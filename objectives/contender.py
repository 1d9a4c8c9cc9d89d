"""A contender: one algorithm family with its search space, usable as a plain Optuna objective."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import optuna

from ..algorithms.planning.ladder import Rung
from .space import Params, Space
from .trial_folder import temporary_folder

Callback = Callable[[optuna.Study, optuna.trial.FrozenTrial], object]


class OutOfTime(optuna.TrialPruned):
    """The work cannot finish by its deadline. A trial is then stored as pruned; a verdict is not given."""


class TrialFailed(Exception):
    """A trial has failed. The message is the whole reason, without a place in the code."""


class Repeat(NamedTuple):
    """One more run of a trial's settings. It is not a trial: no sampler sees it."""

    contender: str
    number: int
    purpose: str
    value: float = math.nan
    failure: str | None = None
    constraints: dict[str, float] | None = None


class Repeats(Protocol):
    """How a verdict runs finished trials again."""

    trial_count: int
    """How many trials the study has finished."""
    done: list[Repeat]
    """The finished repeats. Each is stored as it ends, so those of earlier verdicts are here too."""

    def run(self, repeat: Repeat) -> None:
        """Run the repeat under a new trial number, and add it to `done` with its outcome."""


class Helper(Protocol):
    """Another machine, on which a verdict can have work done."""

    cores: int

    def do(self, work: Callable[[Any, "Run"], bytes]) -> bytes | None:
        """Run `work` on that machine's copy of the problem. Gives None if the machine was lost."""


@dataclass(frozen=True)
class Run:
    """What one evaluation, verdict or final fit may use."""

    threads: int = 1
    deadline: float = math.inf
    """On the `time.monotonic` clock; infinite unless the study has a time budget.

    Work that cannot meet it raises `OutOfTime`. It never does less instead, which would change its meaning.
    """
    report: Callable[[float], None] = lambda value: None
    """Takes the score of each step (fold, block of episodes) in turn; raises `TrialPruned` to end the trial.

    Step i must rest on the same evidence in every trial, since trials are compared step by step.
    """
    rung: int | None = None
    """Asks for a screen: the trial at this place of the contender's `ladder`, rather than in full."""
    folder: Callable[[], Path] = temporary_folder
    """Makes the trial's own folder. A trial that has one starts again there if it is interrupted."""
    to_beat: float | None = None
    """For a verdict: the search score of the stored verdict, which stands if `judge` raises `OutOfTime`."""
    earlier_gain: float | None = 0.0
    """The stored verdict's `Judgement.final_gain`. None if it had other options, so need not be matched."""
    gain_to_keep: float = -math.inf
    """The highest gain of any verdict under a deadline. Final fits without a deadline climb as high."""
    repeats: Repeats | None = None
    """For a verdict: runs finished trials again."""
    helpers: Sequence[Helper] = ()
    """For a verdict: the workers of the study's cluster."""

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def share(self, part: float) -> "Run":
        """This run, with only `part` of the time that is left."""
        return replace(self, deadline=time.monotonic() + part * max(self.seconds_left, 0))

    def check_time(self, needed: float = 0.0) -> None:
        """Give up if the deadline has passed, or leaves less than the seconds still `needed`."""
        if self.seconds_left < needed:
            raise OutOfTime


@dataclass(frozen=True)
class Evaluation:
    """A trial's score, and what the verdict and the schedule need to know of the trial."""

    value: float
    details: dict[str, Any] = field(default_factory=dict)
    """Small JSON values, stored as the trial's user attributes."""
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    """Stored for the default trial and the best few, for the verdict to use."""
    seconds_in_full: float | None = None
    """From a screen: what the same settings are likely to take as a full trial."""
    fixed_seconds: float = 0.0
    """The part of `seconds_in_full` that no rung saves."""
    fits: Callable[[], dict[str, Any]] | None = None
    """Gives the fitted models in a form to store, where it would be slow to fit them again."""


class Contender(ABC):
    """One algorithm with its search space. Called with a trial, it is an objective for any Optuna study.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> from bakeoff import objectives
        >>> problem = objectives.Table(*load_wine(return_X_y=True), models=["svm"])
        >>> study = optuna.create_study(direction=problem.direction)
        >>> study.optimize(problem.contenders["svm"], n_trials=1)
        >>> "C" in study.best_params
        True
    """

    name: str
    space: Space
    starts: Sequence[Params] = ()
    """Settings to try before sampling. The first is the family's default."""
    min_trials: int = 1
    """How many trials the contender gets before its results decide its share."""
    priority: float = 1.0
    """Scales its share of the effort. It is low where tuning seldom improves the winner."""
    ladder: Sequence[Rung] = ()
    """The cheaper forms of a trial, cheapest first. Under a clock, trials climb as far as time allows."""
    screens: bool = False
    """Whether the lowest rung ranks settings well enough to choose those that are tried higher up."""
    sampler: optuna.samplers.BaseSampler | None = None
    callbacks: Sequence[Callback] = ()
    own_study: optuna.Study | None = None
    """A script's study in memory, whose trials and attributes this contender's study begins with."""
    trials_to_skip: int = 0
    """How many of the first trials of `own_study` are left out."""
    pruner: optuna.pruners.BasePruner | None = None
    reports_curves: bool = False
    """Whether its steps are a learning curve. Otherwise they are folds or blocks, and compared in pairs."""
    has_users_space: bool = False
    """Whether the user wrote its space, so that a change of it is meant."""
    declares_space: bool = True
    """False where the parameters show only as the objective asks for them."""

    @abstractmethod
    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:
        """Score `params` on search evidence. The result depends on `params` alone, never on the clock."""

    def attempt(self, trial: optuna.Trial, run: Run) -> Evaluation:
        """Ask `trial` for settings, and evaluate them."""
        return self.evaluate(self.space.suggest(trial), run)

    def __call__(self, trial: optuna.Trial) -> float:
        steps: list[float] = []

        def report(value: float) -> None:
            # The running mean, so that Optuna's own pruners are not misled by one easy step.
            steps.append(value)
            trial.report(float(np.mean(steps)), len(steps) - 1)
            if trial.should_prune():
                raise optuna.TrialPruned

        evaluation = self.attempt(trial, Run(report=report))
        for key, value in evaluation.details.items():
            trial.set_user_attr(key, value)
        return evaluation.value
