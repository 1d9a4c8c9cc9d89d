"""A user's own Optuna objective as a problem with one contender."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import optuna

from ...contender import Contender, Evaluation, Run
from ...errors import InputError
from ...problem import ContenderTrials, Costs, Direction, Judgement, Problem, Result
from ...sources import function_fingerprint
from ...space import Params, Space
from .script import Script

Objective = Callable[[optuna.Trial], Any]


class _Objective(Contender):
    space = Space()
    declares_space = False

    def __init__(self, name: str, objective: Objective, pruner: optuna.pruners.BasePruner) -> None:
        self.name, self._objective, self.pruner = name, objective, pruner

    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:  # noqa: B008
        return Evaluation(self._objective(optuna.trial.FixedTrial(params)))  # pyright: ignore

    def attempt(self, trial: optuna.Trial, run: Run) -> Evaluation:
        return Evaluation(self._objective(trial))


class Function(Problem):
    """`objective` is a callable, or "FILE.py:NAME". Several directions ask for a Pareto front."""

    kind = "function"
    metric = metric_label = "value"

    def __init__(
        self,
        objective: Objective | str,
        *,
        direction: str | Sequence[str] | None = None,
        pruner: optuna.pruners.BasePruner | None = None,
    ) -> None:
        self._script = Script.named(objective) if isinstance(objective, str) else None
        self._own_pruner = pruner is not None
        if self._script:
            objective, name, self.name = self._script, self._script.name, self._script.file.stem
            direction = direction or self._script.own_directions()
            pruner = pruner or self._script.own_pruner()
            self._code = self._script.fingerprint
        elif callable(objective):
            name = self.name = getattr(objective, "__name__", type(objective).__name__).strip("<>")
            self._code = function_fingerprint(objective)
        else:
            raise InputError(f"The objective must be a function or 'FILE.py:NAME', not {objective!r}.")
        _check_signature(name, self._script.function if self._script else objective)
        pruner = pruner or optuna.pruners.MedianPruner()
        self._directions = _checked_directions(direction or "minimize")
        self.direction = self._directions[0]
        self.contenders = {name: _Objective(name, objective, pruner)}
        self.notes = [f"The aim is to {' and '.join(self._directions)} what {name} returns."]
        if len(self._directions) == 1 and not isinstance(pruner, optuna.pruners.MedianPruner):
            self.notes.append(f"The pruner is {type(pruner).__name__}.")

    @property
    def costs(self) -> Costs:
        # An objective may hold a GPU or write files, so it runs alone unless asked.
        return Costs(default_budget=100, threads_scale=True, runs_inline=not self._script)

    @property
    def directions(self) -> Sequence[Direction]:
        return self._directions

    def fingerprints(self) -> dict[str, Any]:
        return {"objective": next(iter(self.contenders)), "objective's code": self._code}

    def spec(self) -> dict[str, Any]:
        file = str(self._script.file) if self._script and not self._own_pruner else None
        return {"file": file, "name": next(iter(self.contenders)), "directions": self._directions}

    @classmethod
    def code_to_run(cls, spec: dict[str, Any], data: Any) -> str | None:
        return None if callable(data) else data or spec["file"]

    @classmethod
    def from_spec(cls, spec: dict[str, Any], *, contenders: Sequence[str], data: Any = None) -> Self:
        if callable(data):
            return cls(data, direction=spec["directions"])
        if not (file := data or spec["file"]):
            raise InputError(
                "This study's objective was given in Python. Call tune() with it again to resume."
            )
        if not Path(file).is_file():
            raise InputError(f"The objective's file {file} is gone. Name its new place with --data.")
        return cls(f"{file}:{spec['name']}", direction=spec["directions"])

    def judge(self, entrants: Sequence[ContenderTrials], run: Run) -> Judgement:
        (only,) = entrants
        return Judgement(only.name, {only.name: Result(only.best.value, only.best.params)})


def _check_signature(name: str, objective: Any) -> None:
    try:
        with suppress(ValueError):  # Some compiled functions show none.
            inspect.signature(objective).bind(None)
    except TypeError as error:
        raise InputError(f"{name} must take one argument, the trial, but cannot: {error}.") from None


def _checked_directions(given: str | Sequence[str]) -> list[Direction]:
    directions: list[Any] = [given] if isinstance(given, str) else list(given)
    for direction in directions:
        if direction not in ("minimize", "maximize"):
            raise InputError(f"The direction must be minimize or maximize, not {direction!r}.")
    return directions
