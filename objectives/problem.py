"""A problem: what is to be solved, who competes, and the sealed evidence that settles it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np

from ..algorithms.statistics.comparison import Estimate
from .contender import Contender, Run
from .findings import Finding
from .model import Model
from .space import Params

Direction = Literal["minimize", "maximize"]


@dataclass(frozen=True)
class CompletedTrial:
    """A completed trial."""

    number: int
    params: Params
    value: float
    seconds: float
    details: dict[str, Any]
    arrays: Callable[[], dict[str, np.ndarray]]
    """Loads `Evaluation.arrays`; empty for a trial that is neither the default nor among the best few."""


@dataclass(frozen=True)
class ContenderTrials:
    """A contender's completed trials, best first."""

    name: str
    trials: Sequence[CompletedTrial]
    default: CompletedTrial | None

    @property
    def best(self) -> CompletedTrial:
        return self.trials[0]


@dataclass(frozen=True)
class Result:
    """One row of the leaderboard. All estimates of one judgement share their resamples."""

    search_score: float
    params: Params
    sealed: Estimate | None = None
    sealed_default: Estimate | None = None
    predict_seconds: float | None = None
    """The cost of predicting 1,000 rows."""
    extras: dict[str, Any] = field(default_factory=dict)
    """More JSON keys for this contender in `show --json`."""


@dataclass(frozen=True)
class Judgement:
    winner: str
    """Chosen on search evidence alone."""
    results: Mapping[str, Result]
    model: Model | None = None
    evidence: str = ""
    """What the sealed scores rest on, such as "1,409 sealed rows"."""
    too_thin: str | None = None
    """Why the evidence cannot tell anything. The verdict then opens with "not enough evidence"."""
    remarks: Sequence[str] = ()
    """Clauses added to the verdict's sentence."""
    warnings: Sequence[str] = ()
    findings: Sequence[Finding] = ()


class Problem(ABC):
    """Sent to worker processes by cloudpickle, so caches should fill lazily."""

    kind: ClassVar[str]
    """Its key in `registry.PROBLEMS`."""
    explainer: ClassVar[str | None] = None
    """Its `explaining.explainer.Explainer`, for `registry.load`; None if its winners have no explanations."""
    name: str
    """The study's name unless the user gives one."""
    metric: str
    direction: Direction
    contenders: Mapping[str, Contender]
    """The likeliest winners first."""
    metric_label: str
    """The metric as a sentence spells it, such as "ROC AUC"."""
    baseline: str | None = None
    """The contender that the others must beat for tuning to mean anything."""
    unseen: str = "new rows"
    """Ends the phrase "expect ... on"."""
    notes: Sequence[str] = ()
    """What was inferred from the data: printed before the search, and stored."""
    threads_scale: bool = False
    """Whether one worker with all cores beats one worker per core."""
    default_budget: int | float = 60.0
    """Where the user gives none: a whole number of trials, or seconds as a float."""
    runs_inline: bool = False
    """Whether trials run in the calling process unless workers or a trial timeout are asked for."""
    data_in_memory: Any = None
    """The data, where it came from memory and `spec` cannot name it."""

    @property
    def directions(self) -> Sequence[Direction]:
        return [self.direction]

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """What may not change within a study, as JSON under names that an error message can quote."""

    @abstractmethod
    def spec(self) -> dict[str, Any]:
        """JSON from which `from_spec` builds this problem again. Paths are absolute; data stays out."""

    @classmethod
    @abstractmethod
    def from_spec(cls, spec: dict[str, Any], *, contenders: Sequence[str], data: Any = None) -> Self:
        """`contenders` names all that the study has; `data` stands in for moved or in-memory data."""

    @classmethod
    def code_to_run(cls, spec: dict[str, Any], data: Any) -> str | None:
        """The user's file that `from_spec` would import, so that it can be announced first."""
        return None

    @abstractmethod
    def judge(self, entrants: Sequence[ContenderTrials], run: Run) -> Judgement:
        """Pick the winner, measure every entrant's best and default on sealed evidence, fit the model."""

    def seconds_to_judge(self, entrants: Sequence[ContenderTrials]) -> float:
        """How much of a time budget the search must leave for `judge`. Asked before every trial.

        With none, `judge` runs in the calling process rather than in a worker.
        """
        return 0.0

    def judging_options(self) -> dict[str, Any]:
        """Settings, as JSON, whose change calls for a new verdict on the same trials."""
        return {}

    def own_classes(self) -> Sequence[str]:
        """The user's classes that came with this problem, which its model may therefore load."""
        return ()

    def including(self, contenders: Sequence[str]) -> Self:
        """This problem with the given contenders, for a verdict on a study that has more than this run."""
        return self.from_spec(self.spec(), contenders=contenders, data=self.data_in_memory)

    def leader(self, entrants: Sequence[ContenderTrials]) -> ContenderTrials:
        sign = 1 if self.direction == "minimize" else -1
        return min(entrants, key=lambda entrant: sign * entrant.best.value)
