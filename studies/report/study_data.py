"""All that a report says of one study, as plain data."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from optuna.trial import FrozenTrial

from ...objectives import registry
from ...objectives.explaining.result import Explanation
from ...objectives.kinds import traits_of
from ..search.plan import plan_of
from ..verdict.record import Verdict
from .colours import Palette


class Aim(NamedTuple):
    """One of the values that a trial returns."""

    place: int
    label: str
    direction: str

    @property
    def sign(self) -> int:
        return 1 if self.direction == "minimize" else -1

    @property
    def better(self) -> str:
        return "lower is better" if self.sign > 0 else "higher is better"

    def value(self, trial: FrozenTrial) -> float:
        return trial.values[self.place]

    def loss(self, trial: FrozenTrial) -> float:
        return self.sign * self.value(trial)


def aims_of(spec: dict[str, Any]) -> list[Aim]:
    label = spec["metric_label"]
    directions = spec["directions"]
    if spec.get("metric_names"):
        labels = spec["metric_names"]
    elif len(directions) > 1:
        labels = [f"{label} {place}" for place in range(len(directions))]
    else:
        labels = [label]
    pairs = zip(labels, directions, strict=True)
    return [Aim(place, name, direction) for place, (name, direction) in enumerate(pairs)]


def is_cheap(trial: FrozenTrial) -> bool:
    """Whether the trial is a screen that gave a score. Such scores compare only with each other."""
    return plan_of(trial).is_screen and bool(trial.values) and all(map(math.isfinite, trial.values))


@dataclass(kw_only=True)
class StudyData:
    summary: dict[str, Any]
    """As `show --json` prints it."""
    spec: dict[str, Any]
    in_order: Sequence[tuple[str, FrozenTrial]] = ()
    """All finished trials with their contenders, as they were started."""
    verdicts: Sequence[Verdict] = ()
    findings: Sequence[dict[str, Any]] = ()
    pseudo_values: Mapping[str, Any] = field(default_factory=dict)
    """See `Judgement.pseudo_values`."""
    explanation: Explanation | None = None
    why_unexplained: str = ""
    """Empty where this kind of study has no explanations."""
    has_model: bool = False
    storage: str | None = None
    """What --storage must say, if anything."""

    def __post_init__(self) -> None:
        contenders = self.spec["contenders"]
        self.name: str = self.summary["name"]
        self.rows: dict[str, dict[str, Any]] = {row["name"]: row for row in self.summary["contenders"]}
        """The leaderboard, winner first."""
        self.baseline: str | None = self.spec["baseline"]
        self.trials = {
            name: [trial for owner, trial in self.in_order if owner == name] for name in contenders
        }
        self.aims = aims_of(self.spec)
        self.palette = Palette(contenders, self.baseline, self.rows)
        # Only its own `fit` can go on with a BakeoffSearchCV's study.
        self.can_resume = self.spec["kind"] in registry.PROBLEMS and traits_of(self.spec["kind"]).can_resume

    @property
    def leader(self) -> dict[str, Any] | None:
        """The winner's row or, before a verdict, the one with the best search score."""
        best = None
        if len(self.aims) == 1:
            scored = [row for row in self.rows.values() if row["search_score"] is not None]
            best = min(scored, key=lambda row: self.aims[0].sign * row["search_score"], default=None)
        return self.rows.get(self.summary["winner"], best)

    @property
    def target(self) -> str:
        """What the study predicts, if it is of a table."""
        name = self.spec["problem"].get("target")
        positive = self.summary["positive"]
        if not isinstance(name, str):
            return ""
        if positive is None:
            return name
        return f"{name} = {positive}"

    def command(self, verb: str, *words: str) -> str:
        storage = ["--storage", self.storage] if self.storage else []
        return shlex.join(["bakeoff", verb, self.name, *words, *storage])
