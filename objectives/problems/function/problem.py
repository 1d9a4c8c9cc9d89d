"""A user's own Optuna objectives as a problem."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import optuna

from ...contender import Contender, Evaluation, Run
from ...errors import MAX_NAME_LENGTH, InputError, require_name
from ...problem import ContenderTrials, Costs, Direction, Former, Judgement, Problem, checked_directions
from ...settings import require_seed, takes
from ...sources import fingerprint, former_fingerprint
from ...space import Params, Space
from .noise import NoiseJudge, likely_repeats
from .own_search import OwnSearch
from .script import Script, takes_a_trial
from .settings import FunctionSettings

_DEFAULT_TRIALS = 100


class _Objective(Contender):
    space = Space()
    declares_space = False
    reports_curves = True
    min_trials = 5

    def __init__(self, name: Any, function: Any, pruner: optuna.pruners.BasePruner | None) -> None:
        require_name("contender", name)
        if isinstance(function, str):
            function = Script.named(function)
        elif not callable(function):
            raise InputError(f"The objective must be a function or 'FILE.py:NAME', not {function!r}.")
        self.function: Any = function
        self.name, self._given_pruner = name, pruner
        self.script = function if isinstance(function, Script) else None
        if not takes_a_trial(self.script.function if self.script else function):
            raise InputError(f"{name} must take one argument, the trial.")
        self.search = self.script.search if self.script else OwnSearch()
        self.sampler, self.own_study = self.search.sampler, self.search.study
        self.pruner = pruner or self.search.pruner
        self.callbacks = self.script.callbacks if self.script else ()

    def __reduce__(self) -> tuple[Any, ...]:
        """Each worker loads a script anew, so its sampler and callbacks need not pickle."""
        return _Objective, (self.name, self.function, self._given_pruner)

    def fingerprint(self) -> str:
        return self.script.fingerprint() if self.script else fingerprint(self.function)

    def evaluate(self, params: Params, run: Run = Run()) -> Evaluation:
        return Evaluation(self.function(optuna.trial.FixedTrial(params)))

    def attempt(self, trial: optuna.Trial, run: Run) -> Evaluation:
        return Evaluation(self.function(trial))


class Function(Problem):
    """Your own Optuna objective, or a race of several.

    A noisy objective's winner is measured again on fresh runs, so that its score is not the luckiest of the
    search. With several directions, the verdict is the Pareto front.

    Example:
        >>> from bakeoff import objectives, studies
        >>> race = objectives.Function({
        ...     "bowl": lambda trial: trial.suggest_int("x", -2, 2) ** 2,
        ...     "slope": lambda trial: trial.suggest_int("x", 1, 3),
        ... })
        >>> studies.tune(race, name="race", trials=8, progress=False).verdict.winner
        'bowl'
    """

    kind = "function"
    metric = "value"
    unseen = "fresh runs"
    untuned = "the first trial's settings"
    settings: FunctionSettings

    @takes(FunctionSettings)
    def __init__(self, settings: FunctionSettings) -> None:
        require_seed("repeats", settings.repeats or 0)
        if not isinstance(settings.pruner, optuna.pruners.BasePruner | None):
            raise InputError(
                f"The pruner must be an Optuna pruner, not {settings.pruner!r}. tune() takes names."
            )
        if not settings.objectives:
            raise InputError("Give at least one objective.")
        self.settings = settings
        self._objectives = [_Objective(*each, settings.pruner) for each in settings.objectives.items()]
        self.contenders = {each.name: each for each in self._objectives}
        self._scripts = [each.script for each in self._objectives if each.script]
        Script.require_no_clash(self._scripts)
        stems = [each.script.file.stem if each.script else each.name for each in self._objectives]
        self.name = "-".join(dict.fromkeys(stems))[:MAX_NAME_LENGTH]
        self._code = {f"function {each.name}'s code": each.fingerprint() for each in self._objectives}
        given = settings.direction or self._directions_of_the_scripts()
        self._has_direction = bool(given)
        self._set_directions(given or "minimize", [each.own_study for each in self._objectives])

    def follow(self, source: optuna.Study) -> None:
        """Take the directions and metric names of the study that this one goes on from."""
        theirs = [each.name.lower() for each in source.directions]
        if self._has_direction and theirs != self._directions:
            raise InputError(
                f"The study {source.study_name!r} aims to {' and '.join(theirs)}, and this one does not."
            )
        self._set_directions(theirs, [source])

    def _set_directions(
        self, directions: str | Sequence[str], studies: Sequence[optuna.Study | None]
    ) -> None:
        self._directions = checked_directions(directions)
        self.direction = self._directions[0]
        named = (
            each.metric_names for each in studies if each and len(each.directions) == len(self._directions)
        )
        self.metric_names = names = self.settings.metric_names or next(filter(None, named), ())
        if names and (isinstance(names, str) or len(names) != len(self._directions)):
            raise InputError(f"Give a list of one metric name for each direction, not {names!r}.")
        self.settings = replace(self.settings, direction=self._directions, metric_names=names or None)
        self.metric_label = ", ".join(names) or "value"
        subject = ", ".join(self.contenders) + (" return" if len(self.contenders) > 1 else " returns")
        self.notes = [f"The aim is to {' and '.join(self._directions)} what {subject}."]
        self.notes += [note for script in self._scripts for note in script.notes]

    def _directions_of_the_scripts(self) -> Sequence[str]:
        found = {tuple(directions) for script in self._scripts if (directions := script.directions())}
        if len(found) > 1:
            raise InputError("The scripts differ in their directions, so their values cannot be compared.")
        return next(iter(found), ())

    @property
    def directions(self) -> Sequence[Direction]:
        return self._directions

    @property
    def costs(self) -> Costs:
        budgets = [each.search.budget or _DEFAULT_TRIALS for each in self._objectives]
        return Costs(
            default_budget=budgets[0] if len(budgets) == 1 else _DEFAULT_TRIALS,
            threads_scale=True,  # An objective may hold a GPU or write files, so it runs alone unless asked.
            runs_inline=len(self._scripts) < len(self._objectives),
            seconds_to_judge=self._seconds_to_judge,
        )

    def fingerprints(self) -> dict[str, Any]:
        found: dict[str, Any] = {"objective": ", ".join(sorted(self.contenders)), **self._code}
        if self.settings.rules == 1:
            only = self._objectives[0]
            code = only.script.former_fingerprint() if only.script else former_fingerprint(only.function)
            found["objective's code"] = Former(code)
        return found

    def judge(self, searches: Sequence[ContenderTrials], run: Run) -> Judgement:
        assert run.repeats
        sign = 1 if self.direction == "minimize" else -1
        return NoiseJudge(searches, run.repeats, sign, self.settings.repeats).judge(run)

    def _seconds_to_judge(self, searches: Sequence[ContenderTrials]) -> float:
        repeats = likely_repeats(searches) if self.settings.repeats is None else self.settings.repeats
        longest = max((each.best.seconds for each in searches), default=0.0)
        # Never nothing, as for copied trials without times: the repeats must run where the trials did.
        return 0.0 if len(self._directions) > 1 else (repeats and repeats + 1) * max(longest, 1e-3)
