"""One of the user's objectives as a contender: a callable, a function in a file, or a script's own search."""

from typing import Any

import optuna

from ...contender import Contender, Evaluation, Run
from ...errors import InputError, require_name
from ...sources import Inspection
from ...space import Params, Space
from .own_search import OwnSearch
from .script import Script, takes_a_trial


class Objective(Contender):
    space = Space()
    declares_space = False
    reports_curves = True
    min_trials = 5

    def __init__(self, name: Any, given: Any, pruner: optuna.pruners.BasePruner | None) -> None:
        require_name("contender", name)
        self.name = name
        self._given = given
        self._given_pruner = pruner
        self.script: Script | None = None
        if isinstance(given, Script):
            self.script = given
            self.search = given.search
            self.function = given.function
        else:
            self.search = given if isinstance(given, OwnSearch) else OwnSearch(objective=given)
            self.function = self.search.objective
        if not callable(self.function):
            raise InputError(f"The objective must be a function or 'FILE.py:NAME', not {self.function!r}.")
        if not takes_a_trial(self.function):
            raise InputError(f"{name} must take one argument, the trial.")
        self.sampler = self.search.sampler
        self.pruner = pruner or self.search.pruner
        self.own_study = self.search.study
        self.trials_to_skip = self.search.earlier_trials if self.script else 0
        self.callbacks = (self.script or self.search).callbacks

    def __reduce__(self) -> tuple[Any, ...]:
        """Each worker loads a script anew, so its sampler and callbacks need not pickle."""
        return Objective, (self.name, self._given, self._given_pruner)

    @property
    def directions(self) -> list[str]:
        """The directions of the script's own study, if there is one."""
        return (self.script or self.search).directions

    def inspected(self) -> Inspection:
        code = self.function
        constraints = self.search.constraints
        if constraints:
            code = [self.function, *constraints]
        return self.script.inspected(code) if self.script else Inspection(code)

    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:
        call = self.script or self.function
        return Evaluation(call(optuna.trial.FixedTrial(params)))

    def attempt(self, trial: optuna.Trial, run: Run) -> Evaluation:
        call = self.script or self.function
        return Evaluation(call(trial))
