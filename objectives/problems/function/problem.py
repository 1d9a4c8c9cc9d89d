"""A user's own Optuna objectives as a problem."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import optuna

from ...contender import Run
from ...errors import MAX_NAME_LENGTH, InputError
from ...problem import ContenderTrials, Costs, Direction, Judgement, Problem, checked_directions
from ...settings import require_seed, takes
from .neighbours import require_no_clash
from .noise import NoiseJudge, likely_repeats
from .objective import Objective
from .paused import pause_loading_script
from .script import Script
from .settings import FunctionSettings

_DEFAULT_TRIALS = 100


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
        asked: list[Any] = checked_directions(settings.direction or ())
        pause_loading_script(asked)
        self._objectives = [
            Objective(name, Script.named_as(each, asked) if isinstance(each, str) else each, settings.pruner)
            for name, each in settings.objectives.items()
        ]
        self.contenders = {each.name: each for each in self._objectives}
        self._scripts = [each.script for each in self._objectives if each.script]
        require_no_clash(each.neighbours for each in self._scripts)
        stems = [each.script.file.stem if each.script else each.name for each in self._objectives]
        self.name = "-".join(dict.fromkeys(stems))[:MAX_NAME_LENGTH]
        self._inspect()
        given = asked or self._directions_of_the_scripts()
        self._has_direction = bool(given)
        self._set_directions(given or "minimize", [each.own_study for each in self._objectives])

    def _inspect(self) -> None:
        """Now, before any trial changes what the objectives refer to."""
        self._code: dict[str, Any] = {}
        self.named_files: list[Path] = []
        for each in self._objectives:
            found = each.inspected()
            self._code[_code_key(each.name)] = found.variables | {"": found.digest}
            self.named_files += found.files()

    def without_fingerprint(self, identity: Mapping[str, Any]) -> list[Objective]:
        """The objectives for which a stored identity has nothing to compare."""
        return [each for each in self._objectives if _code_key(each.name) not in identity]

    def add_facts(self, facts: Mapping[str, Any]) -> None:
        """More that may not change within its study."""
        self._code |= facts

    def close(self) -> None:
        for script in self._scripts:
            script.close()

    def follow(self, source: optuna.Study) -> None:
        """Take the directions and metric names of the study that this one goes on from."""
        theirs = [each.name.lower() for each in source.directions]
        if self._has_direction and theirs != self._directions:
            raise InputError(
                f"The study {source.study_name!r} aims to {' and '.join(theirs)}, and this one does not."
            )
        self._has_direction = True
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
        if self._scripts and not self._has_direction:
            self.notes.append(
                "That aim is only the default, since no study of the script's own was reached. "
                "If more is better, give --direction maximize."
            )

    def _directions_of_the_scripts(self) -> Sequence[str]:
        found = {tuple(each.directions) for each in self._objectives if each.directions}
        if len(found) > 1:
            raise InputError("The scripts differ in their directions, so their values cannot be compared.")
        return next(iter(found), ())

    @property
    def directions(self) -> Sequence[Direction]:
        return self._directions

    @property
    def costs(self) -> Costs:
        trials, timeout = None, None
        if len(self._objectives) == 1:
            trials, timeout = self._objectives[0].search.trials, self._objectives[0].search.timeout
        return Costs(
            default_budget=trials or (None if timeout else _DEFAULT_TRIALS),
            default_timeout=timeout,
            max_workers=1,  # An objective may hold a GPU or write files, so it runs alone unless asked.
            runs_inline=len(self._scripts) < len(self._objectives),
            seconds_to_judge=self._seconds_to_judge,
        )

    def fingerprints(self) -> dict[str, Any]:
        return {"objective": ", ".join(sorted(self.contenders)), **self._code}

    def judge(self, searches: Sequence[ContenderTrials], run: Run) -> Judgement:
        assert run.repeats
        sign = 1 if self.direction == "minimize" else -1
        return NoiseJudge(searches, run.repeats, sign, self.settings.repeats).judge(run)

    def _seconds_to_judge(self, searches: Sequence[ContenderTrials]) -> float:
        repeats = likely_repeats(searches) if self.settings.repeats is None else self.settings.repeats
        longest = max((each.best.seconds for each in searches), default=0.0)
        # Never nothing, as for copied trials without times: the repeats must run where the trials did.
        return 0.0 if len(self._directions) > 1 else (repeats and repeats + 1) * max(longest, 1e-3)


def _code_key(name: str) -> str:
    return f"function {name}'s data or code"
