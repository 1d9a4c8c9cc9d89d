"""All that a report says of one study, as plain data."""

import copy
import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from optuna.trial import FrozenTrial, TrialState

from ...objectives import registry
from ...objectives.explaining.result import Explanation
from ..search.history import is_feasible
from ..search.plan import plan_of
from ..verdict.record import Verdict
from .colours import Palette


@dataclass(frozen=True)
class Aim:
    """One of the values that a trial returns."""

    index: int
    label: str
    direction: str

    @property
    def sign(self) -> int:
        return 1 if self.direction == "minimize" else -1

    @property
    def better(self) -> str:
        return f"{'lower' if self.sign > 0 else 'higher'} is better"

    def value(self, trial: FrozenTrial) -> float:
        return trial.values[self.index]

    def loss(self, trial: FrozenTrial) -> float:
        return self.sign * self.value(trial)


def aims_of(spec: dict[str, Any]) -> list[Aim]:
    label, directions = spec["metric_label"], spec["directions"]
    numbered = [f"{label} {index}" for index in range(len(directions))] if directions[1:] else [label]
    labels = spec.get("metric_names") or numbered
    return [Aim(index, *each) for index, each in enumerate(zip(labels, directions, strict=True))]


def cheap_trials(trials: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    """The screens that gave a score, as if completed. Their scores compare only with each other."""
    screens = [copy.copy(trial) for trial in trials if plan_of(trial).is_screen and trial.values]
    for screen in screens:
        screen.state = TrialState.COMPLETE
    return list(filter(is_scored, screens))


def is_scored(trial: FrozenTrial) -> bool:
    """Pruned trials have a value too, but of a part of the work."""
    return trial.state == TrialState.COMPLETE and all(map(math.isfinite, trial.values)) and is_feasible(trial)


@dataclass(frozen=True, kw_only=True)
class StudyData:
    summary: dict[str, Any]
    """As `show --json` prints it."""
    spec: dict[str, Any]
    in_order: Sequence[tuple[str, FrozenTrial]] = ()
    """All finished trials with their contenders, as they were started."""
    verdicts: Sequence[Verdict] = ()
    findings: Sequence[dict[str, Any]] = ()
    explanation: Explanation | None = None
    why_unexplained: str = ""
    """Empty where this kind of study has no explanations."""
    has_model: bool = False
    storage: str | None = None
    """What --storage must say, if anything."""

    @property
    def name(self) -> str:
        return self.summary["name"]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The leaderboard, winner first."""
        return self.summary["contenders"]

    @property
    def leader(self) -> dict[str, Any] | None:
        """The winner's row or, before a verdict, the one with the best search score."""
        scored = [row for row in self.rows if row["search_score"] is not None and len(self.aims) == 1]
        best = min(scored, key=lambda row: self.aims[0].sign * row["search_score"], default=None)
        return self.row(self.summary["winner"]) or best

    @property
    def is_ours(self) -> bool:
        """Whether bakeoff ran its trials, and so can resume it."""
        return self.spec["kind"] in registry.PROBLEMS

    def row(self, name: str | None) -> dict[str, Any] | None:
        return next((row for row in self.rows if row["name"] == name), None)

    def members(self, row: dict[str, Any]) -> list[str]:
        """The contenders in a blend, whose parameters are the weights of trials such as "ridge #3"."""
        trials = {} if row["name"] in self.spec["contenders"] else row["params"] or {}
        names = (trial.rpartition(" #")[0] for trial in sorted(trials, key=trials.__getitem__, reverse=True))
        return [name for name in dict.fromkeys(names) if name in self.spec["contenders"]]

    @cached_property
    def trials(self) -> dict[str, list[FrozenTrial]]:
        """Each contender's finished trials."""
        return {
            name: [trial for own, trial in self.in_order if own == name] for name in self.spec["contenders"]
        }

    @cached_property
    def palette(self) -> Palette:
        rows = [row["name"] for row in self.rows]
        return Palette(self.spec["contenders"], baseline=self.spec["baseline"], rows=rows)

    @cached_property
    def aims(self) -> list[Aim]:
        return aims_of(self.spec)

    def command(self, verb: str, *words: str) -> str:
        storage = ["--storage", self.storage] if self.storage else []
        return shlex.join(["bakeoff", verb, self.name, *words, *storage])
