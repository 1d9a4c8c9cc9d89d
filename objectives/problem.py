"""A problem: what is to be solved, who competes, and the sealed evidence that settles it."""

import inspect
import json
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self, TypeVar

import numpy as np

from ..algorithms.planning.final_fits import MemberLadder
from ..algorithms.statistics.intervals import Estimate
from . import registry
from .contender import Contender, Run
from .errors import InputError, require_known
from .findings import Finding
from .model import Model
from .preparation import Preparation
from .public import Public
from .sealed import Sealed
from .settings import Settings, as_keywords
from .signatures import with_arguments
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
    constraints: Mapping[str, float] = field(default_factory=dict)
    fits: Callable[[], dict[str, Any]] | None = None
    """Loads what `Evaluation.fits` gave, where that is stored."""


@dataclass(frozen=True)
class ContenderTrials:
    """A contender's completed trials, best first."""

    name: str
    trials: Sequence[CompletedTrial]
    default: CompletedTrial | None
    samples: Sequence[CompletedTrial] = ()
    """The best screens above its ladder's lowest rung. Only a contender with screens can lack `trials`."""
    screens: Sequence[CompletedTrial] = ()
    """The best one on the lowest rung."""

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
    sealed_single: Estimate | None = None
    """For a blend: the single contender with the best search score."""
    predict_seconds: float | None = None
    """The cost of predicting 1,000 rows."""
    extras: dict[str, Any] = field(default_factory=dict)
    """More JSON keys for this contender in `show --json`."""


@dataclass(frozen=True)
class Decisions:
    """How the shipped model's outputs are put to use. `Verdict` has the same fields, and describes them."""

    positive: Any = None
    threshold: float | None = None
    costs: Sequence[Sequence[float]] | None = None
    interval_coverage: float | None = None


@dataclass(frozen=True)
class Comparison:
    """How the new model stands against that of an earlier study, on `rows` that are new to both."""

    study: str
    new_model: str
    """Better, tied or worse."""
    rows: int
    score: float
    """The earlier model's."""
    difference: float
    """The new model's score minus that."""
    difference_interval: tuple[float, float]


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
    shipped: Estimate | None = None
    """The score of `model` itself, where it has learnt from more than the fits that `results` compare."""
    known_groups: Estimate | None = None
    """Its score on further rows of known groups, where the data chose to seal whole groups."""
    pseudo_values: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Independent draws whose mean is that model's score, under a digest of the evidence.

    Two studies that share a digest can be compared draw by draw.
    """
    decisions: Decisions = Decisions()
    incumbent: Comparison | None = None
    metrics: Mapping[str, Any] | None = None
    weak_segments: Sequence[Mapping[str, Any]] = ()
    """`Verdict` describes these two."""
    held_out: Mapping[str, Any] | None = None
    """The fields of a `HeldOut`, and of where its rows stand in the user's data."""
    is_hurried: bool = False
    """Whether more time would give a better verdict on the same trials."""
    final_gain: float = 0.0
    """How high the final fits climbed: the share of a full trial's loss that they should take off."""


@dataclass(frozen=True)
class Costs:
    """What the planner needs to know of a problem. None of it changes what a trial means."""

    default_budget: int | float | None = 60.0
    """Where the user gives none: a whole number of trials, or seconds as a float."""
    default_timeout: float | None = None
    """It goes with that budget. See `timeout` of `studies.tune`."""
    max_workers: int | None = None
    """By default, on one machine. They share out its cores."""
    trial_share: float = 1.0
    """The part of a time budget that one trial may take."""
    why_alone: str | None = None
    """If trials must not run at once, the refusal of several workers."""
    seconds_to_stop: float = 0.0
    """What a worker needs after SIGTERM to end its trial's program. With none it is killed at once."""
    runs_inline: bool = False
    """Whether trials run in the calling process unless workers or a trial timeout are asked for."""
    seconds_to_judge: Callable[[Sequence[ContenderTrials]], float] = lambda searches: 0.0
    """What `judge` takes besides `final_fits`. With none, it needs no worker."""
    final_fits: Callable[[Sequence[ContenderTrials], int], Sequence[MemberLadder]] = lambda *_: ()
    """The members that would ship now, on so many cores. Their weights steer the search."""
    least_gain: Callable[[float], float] | None = None
    """At a given score, the least gain that is no chance. With it, a timed search may end early."""
    uses_helpers: bool = False
    """Whether `judge` can have its fits done by `Run.helpers`."""
    judges_without_trials: bool = False
    """Whether `judge` has a simple model to ship when the time allowed no trial."""


class Problem(Public):
    """What is to be solved. A kind of problem supplies the attributes without a default, and `judge`.

    Its `__init__` is decorated with `takes(ItsSettings)`. It is sent to worker processes by cloudpickle,
    so caches should fill lazily. docs/developing/extending.md builds a whole one.

    Example:
        >>> from bakeoff import objectives
        >>> problem = objectives.Bandit([0.1, 0.2], policies=["ucb"])
        >>> isinstance(problem, Problem), problem.metric, list(problem.contenders)
        (True, 'regret', ['ucb', 'ab_test'])
    """

    kind: ClassVar[str]
    """Its key in `registry.PROBLEMS`."""
    settings: Any = Settings()
    """As given, with what was inferred filled in."""
    name: str
    """The study's name unless the user gives one."""
    metric: str
    metric_label: str
    """The metric as a sentence spells it, such as "ROC AUC"."""
    metric_names: Sequence[str] = ()
    """One for each direction, where the user has named them."""
    direction: Direction
    contenders: Mapping[str, Contender]
    """The likeliest winners first."""
    sealed: Sealed[Any] = Sealed(None)
    """The outcomes that only `judge` may open."""
    baseline: str | None = None
    """The contender that the others must beat for tuning to mean anything."""
    among: Sequence[str] = ()
    """The contenders that may win, where `including` has added others that may not."""
    unseen: str = "new rows"
    """Ends the phrase "expect ... on"."""
    untuned: str = "the defaults"
    """Ends the phrase "tuning gained ... over"."""
    split: dict[str, Any] | None = None
    """How the rows of a table were sealed, as `Verdict.split` gives it."""
    notes: Sequence[str] = ()
    """What was inferred from the data. It is printed before the search, and stored."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        _document_arguments(cls)
        # A subclass of a built-in kind stays of that kind, which tells how to ship and explain it.
        if getattr(cls, "kind", None) not in registry.PROBLEMS:
            registry.define(registry.PROBLEMS, cls)

    @abstractmethod
    def judge(self, searches: Sequence[ContenderTrials], run: Run) -> Judgement:
        """Pick the winner, measure each contender's best and default on sealed evidence, fit the model."""

    def judge_as_winner(self, name: str, searches: Sequence[ContenderTrials], run: Run) -> Judgement:
        """The judgement if the contender `name` had won, for the export of its model."""
        require_known("contender with a result", name, [search.name for search in searches])
        return self.judge([search for search in searches if search.name == name], run)

    def fingerprints(self) -> dict[str, Any]:
        """Digests of the data, splits and code that the settings point to, under names for a message."""
        return {}

    def code_fingerprints(self) -> dict[str, Any]:
        """Those of `fingerprints` that are of the user's code, for which `--same-objective` can vouch."""
        return {}

    def prepare(self, preparation: Preparation) -> None:
        """Do what depends on a run's budget, such as encoding images. It may change `contenders`."""

    def validate(self) -> None:
        """Before any trial, refuse what cannot work here, as for want of a library or a GPU."""

    def close(self) -> None:
        """Let go of what it holds open. A worker calls this before it is ended."""

    @property
    def costs(self) -> Costs:
        return Costs()

    @property
    def device(self) -> str:
        """Where its models train, such as "cpu" or "cuda". It is empty for a kind without that setting."""
        return getattr(self.settings, "device", "")

    @property
    def own_families(self) -> Mapping[str, Any]:
        """The families given in Python. The model may load their classes, and needs them to train again."""
        return {}

    @property
    def directions(self) -> Sequence[Direction]:
        return [self.direction]

    def including(self, contenders: Sequence[str]) -> Self:
        """This problem with the given contenders, for a verdict on a study that has more than this run."""
        return rebuilt(self, **{self.settings.contenders_field(): contenders})

    def as_begun(self, spec: Mapping[str, Any]) -> Self:
        """This problem with what the study whose `spec` this is decided from its data."""
        if changes := self._as_decided(spec["problem"]):
            with suppress(InputError):  # They do not suit other data, which is then refused as such.
                return rebuilt(self, **changes)
        return self

    def _as_decided(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """The settings in which this problem has decided otherwise than the stored one."""
        is_the_same = stored["decisions"] == json.loads(json.dumps(self.settings.decisions or {}))
        if is_the_same:
            return {}
        return {"decisions": stored["decisions"]}

    @classmethod
    def from_spec(cls, spec: dict[str, Any], *, contenders: Sequence[Any], data: Any = None) -> Self:
        """A stored study's problem. `data` stands in for moved or in-memory data."""
        settings = vars(cls.__init__)["settings"].from_spec(spec, contenders=contenders, data=data)
        return cls(**as_keywords(settings))


def _document_arguments(kind: type[Problem]) -> None:
    """Show the arguments that `takes` gave `__init__` at the top of the class's help."""
    init = vars(kind).get("__init__")
    if init is None or not hasattr(init, "arguments"):
        return
    kind.__doc__ = with_arguments(inspect.cleandoc(kind.__doc__ or ""), init.arguments)
    init.__doc__ = "The class describes the arguments."
    if "__new__" in vars(kind):  # help() takes a class's signature from it, if there is one.
        vars(kind.__new__)["__signature__"] = init.__signature__


P = TypeVar("P", bound=Problem)


def rebuilt(problem: P, **settings: Any) -> P:
    """The problem, built again with some settings replaced."""
    return type(problem)(**as_keywords(replace(problem.settings, **settings)))


def leading(searches: Sequence[ContenderTrials], direction: Direction) -> ContenderTrials:
    sign = 1 if direction == "minimize" else -1
    return min(searches, key=lambda search: sign * search.best.value)


def checked_directions(given: str | Sequence[str]) -> list[Direction]:
    directions: list[Any] = [given] if isinstance(given, str) else list(given)
    for direction in directions:
        if direction not in ("minimize", "maximize"):
            raise InputError(f"The direction must be minimize or maximize, not {direction!r}.")
    return directions
