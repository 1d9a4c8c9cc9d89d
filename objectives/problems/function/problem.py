"""A user's own Optuna objectives as a problem."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import optuna

from ...errors import MAX_NAME_LENGTH, InputError
from ...own.problem import DEFAULT_TRIALS, OwnCode
from ...problem import Costs, checked_directions
from ...settings import require_seed, takes
from .neighbours import require_no_clash
from .objective import Objective
from .paused import pause_loading_script
from .script import Script
from .settings import FunctionSettings


class Function(OwnCode):
    """The problem of tuning your own Optuna objective, or of racing several. Give it to `studies.tune`.

    A noisy objective's winner is measured again on fresh runs, so that its score is not the luckiest of the
    search. With several directions, the verdict is the Pareto front: the trials that no other beats on every
    value.

    Example:
        >>> from bakeoff import objectives, studies
        >>> race = objectives.Function({
        ...     "bowl": lambda trial: trial.suggest_int("x", -2, 2) ** 2,
        ...     "slope": lambda trial: trial.suggest_int("x", 1, 3),
        ... })
        >>> studies.tune(race, name="race", trials=8, progress=False).verdict.winner
        'bowl'
    """

    _in_help = ()
    kind = "function"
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
        asked: list[Any] = checked_directions(settings.direction or ())
        pause_loading_script(asked)
        self._objectives: list[Objective] = []
        for name, given in settings.objectives.items():
            if isinstance(given, str):
                given = Script.named_as(given, asked)
            self._objectives.append(Objective(name, given, settings.pruner))
        self.contenders = {objective.name: objective for objective in self._objectives}
        self._scripts = [objective.script for objective in self._objectives if objective.script]
        require_no_clash(script.neighbours for script in self._scripts)
        stems = [_stem_of(objective) for objective in self._objectives]
        self.name = "-".join(dict.fromkeys(stems))[:MAX_NAME_LENGTH]
        self._inspect()
        directions = asked or self._directions_of_the_scripts()
        self._has_direction = bool(directions)
        studies = [objective.own_study for objective in self._objectives]
        self._set_directions(directions or "minimize", studies)

    def _inspect(self) -> None:
        """Fingerprint the objectives now, before any trial changes what they refer to."""
        self._code: dict[str, Any] = {}
        self._facts: dict[str, Any] = {}
        self.named_files = []
        for objective in self._objectives:
            inspection = objective.inspected()
            self._code[_code_key(objective.name)] = inspection.variables | {"": inspection.digest}
            self.named_files += inspection.files()

    def without_fingerprint(self, identity: Mapping[str, Any]) -> list[Objective]:
        """The objectives for which a stored identity has nothing to compare."""
        return [objective for objective in self._objectives if _code_key(objective.name) not in identity]

    def add_facts(self, facts: Mapping[str, Any], of_code: Mapping[str, Any]) -> None:
        """Add to what may not change within the study. The user can vouch for a change in `of_code`."""
        self._facts |= facts
        self._code |= of_code

    def close(self) -> None:
        for script in self._scripts:
            script.close()

    def _set_directions(
        self, directions: str | Sequence[str], studies: Sequence[optuna.Study | None]
    ) -> None:
        super()._set_directions(directions, studies)
        names = self.settings.metric_names or self._metric_names_in(studies)
        self.metric_names = names
        if names and (isinstance(names, str) or len(names) != len(self._directions)):
            raise InputError(f"Give a list of one metric name for each direction, not {names!r}.")
        self.settings = replace(self.settings, metric_names=names or None)
        self.metric_label = ", ".join(names) or "value"
        verb = "return" if len(self.contenders) > 1 else "returns"
        self.notes = [
            f"The aim is to {' and '.join(self._directions)} what {', '.join(self.contenders)} {verb}."
        ]
        self.notes += [note for script in self._scripts for note in script.notes]
        if self._scripts and not self._has_direction:
            self.notes.append(
                "That aim is only the default, since no study of the script's own was reached. "
                "If more is better, give --direction maximize."
            )

    def _metric_names_in(self, studies: Sequence[optuna.Study | None]) -> Sequence[str]:
        """The metric names of the first study that has one for each direction."""
        for study in studies:
            if study and len(study.directions) == len(self._directions) and study.metric_names:
                return study.metric_names
        return ()

    def _directions_of_the_scripts(self) -> Sequence[str]:
        distinct = {tuple(objective.directions) for objective in self._objectives if objective.directions}
        if len(distinct) > 1:
            raise InputError("The scripts differ in their directions, so their values cannot be compared.")
        return next(iter(distinct), ())

    @property
    def costs(self) -> Costs:
        trials = None
        timeout = None
        if len(self._objectives) == 1:
            search = self._objectives[0].search
            trials = search.trials or None
            timeout = search.timeout
        if not trials and not timeout:
            trials = DEFAULT_TRIALS
        return replace(
            super().costs,
            default_budget=trials,
            default_timeout=timeout,
            runs_inline=len(self._scripts) < len(self._objectives),
        )

    def fingerprints(self) -> dict[str, Any]:
        return {"objective": ", ".join(sorted(self.contenders)), **self._code, **self._facts}

    def code_fingerprints(self) -> dict[str, Any]:
        return self._code


def _stem_of(objective: Objective) -> str:
    return objective.script.file.stem if objective.script else objective.name


def _code_key(name: str) -> str:
    return f"function {name}'s data or code"
