"""A verdict as it is stored and shown."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from ...objectives.display import as_html, listing_of
from ...objectives.formatting import cell, duration, listed, number, with_interval
from ...objectives.keywords import for_the_reader
from ..plain import plain
from . import closeness

Interval = tuple[float, float] | list[float]
OF_THE_VERDICT = "verdict/"
"""Artifacts under this prefix belong to the latest verdict, and go when another is given."""
MODEL = OF_THE_VERDICT + "model"
FINDINGS = OF_THE_VERDICT + "findings"
HELD_OUT = OF_THE_VERDICT + "held-out"
PSEUDO_VALUES = OF_THE_VERDICT + "pseudo-values"
_MAIN_METRICS = {
    "roc_auc": "ROC AUC",
    "accuracy": "accuracy",
    "f1": "F1",
    "log_loss": "log loss",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "cost": "mean cost",
}
_MAX_SEGMENTS_NAMED = 3


@dataclass(frozen=True, kw_only=True)
class Standing:
    """One contender's row. `difference` is its sealed score minus the winner's, in the metric's own sign."""

    name: str
    trials: int
    search_score: float | None = None
    score: float | None = None
    interval: Interval | None = None
    default_score: float | None = None
    gain: float | None = None
    """How much better the tuned settings did than the default ones on the sealed evidence."""
    gain_interval: Interval | None = None
    difference: float | None = None
    difference_interval: Interval | None = None
    standing: Literal["winner", "tied", "worse", "better"] | None = None
    params: dict[str, Any] | None = None
    predict_seconds: float | None = None
    """How long it takes to predict 1,000 rows."""
    extras: dict[str, Any] = field(default_factory=dict)


def blend_members(name: str, params: dict[str, Any] | None, contenders: Container[str]) -> list[str]:
    """The contenders in a row that is a blend, heaviest first. Its `params` weigh trials: "ridge #3"."""
    if name in contenders or not params:
        return []
    owners = {trial: trial.rpartition(" #")[0] for trial in params}
    trials = [trial for trial, owner in owners.items() if owner in contenders]
    heaviest_first = sorted(trials, key=lambda trial: -params[trial])
    return list(dict.fromkeys(owners[trial] for trial in heaviest_first))


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """Who won or tied, and the score to expect. Its fields are keys of `bakeoff show --json`.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> from bakeoff import objectives, studies
        >>> problem = objectives.Table(*load_wine(return_X_y=True), models=["ridge"])
        >>> verdict = studies.tune(problem, trials=1, workers=0, progress=False).verdict
        >>> verdict.winner, verdict.interval[0] < verdict.score < verdict.interval[1]
        ('ridge', True)
    """

    sentence: str
    metric: str
    metric_label: str
    direction: str | None
    directions: list[str]
    metric_names: list[str] = field(default_factory=list)
    """One for each direction, where the user has named them."""
    winner: str | None = None
    tied: list[str] = field(default_factory=list)
    """The rivals that the sealed evidence cannot tell from the winner."""
    search_score: float | None = None
    score: float | None = None
    """Of the shipped model. The contenders' scores are of fits that can be compared, and may lag it."""
    interval: Interval | None = None
    metrics: dict[str, dict[str, Any]] | None = None
    """Of labelled rows: the usual metrics on the sealed ones, by name, each with `score` and `interval`."""
    weak_segments: list[dict[str, Any]] = field(default_factory=list)
    """Of a table: {column, segment, rows, loss, loss_elsewhere}, where it errs more than chance explains."""
    split: dict[str, Any] | None = None
    """A table's rows were sealed `by` time, group, test or random, on `columns`; `is_chosen` by the data."""
    known_groups: dict[str, Any] | None = None
    """Where the data chose groups: the `score` and `interval` on further rows of the known ones."""
    blending_gain: float | None = None
    """Where a blend won: how much better it did than the single contender that led the search."""
    blending_gain_interval: Interval | None = None
    contenders: list[Standing] = field(default_factory=list)
    pareto: list[dict[str, Any]] | None = None
    best_trial: dict[str, Any] | None = None
    """The `contender` and `number` of the trial that `Study.best_params` are from."""
    at_limits: list[dict[str, Any]] = field(default_factory=list)
    """The best trial's values that lie at an end of their range, towards which the score still improves."""
    parameter_importances: dict[str, Any] | None = None
    """The leading `contender`, `shares` by parameter, and a `note` on their basis or why there are none."""
    outlook: dict[str, str] | None = None
    """Whether more tuning is likely to pay, as an `answer` and a `sentence`."""
    positive: Any = None
    threshold: float | None = None
    """The model predicts the class `positive` where its probability is above this."""
    costs: list[list[float]] | None = None
    """By the actual and then the predicted class."""
    interval_coverage: float | None = None
    """The share of the sealed rows that lay within the model's 90% prediction intervals."""
    incumbent: dict[str, Any] | None = None
    """The fields of a `Comparison` with the model of the study that this one started from."""
    baseline: str | None = None
    evidence: str = ""
    too_thin: str | None = None
    untried: list[str] = field(default_factory=list)
    screened: list[str] = field(default_factory=list)
    """The contenders that were only tried cheaply, and so have no score."""
    is_hurried: bool = False
    """Whether a run with more time would give a better verdict on the same trials."""
    final_gain: float = 0.0
    """How high the final fits climbed: the share of a full trial's loss that they should take off."""
    had_deadline: bool = False
    warnings: list[str] = field(default_factory=list)
    looks: int = 0
    """How many verdicts, this one included, have looked at the sealed evidence."""
    covers: dict[str, Any] = field(default_factory=dict)
    """The finished trials and the options that the verdict rests on."""
    seconds: float = 0.0
    created: str = ""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The verdict from `stored`, a dict of its fields as a study keeps them."""
        fields: dict[str, Any] = stored | {"contenders": [Standing(**row) for row in stored["contenders"]]}
        return cls(**fields)

    @property
    def undecided(self) -> list[str]:
        """The rivals in `tied` that may yet be much worse than the winner."""
        return closeness.undecided(plain(self))

    def __getitem__(self, key: str) -> Any:
        return self.undecided if key == "undecided" else vars(self)[key]

    def __str__(self) -> str:
        return for_the_reader(self.sentence)

    def __repr__(self) -> str:
        return f"<Verdict: {self}>"

    def _repr_html_(self) -> str:
        shown = plain(self)
        listings = [listing_of("Contenders", leaderboard_columns(shown))]
        return as_html(self.sentence, listings, [*other_findings(shown), *self.warnings])


def other_findings(verdict: dict[str, Any]) -> list[str]:
    """Of a verdict as JSON: a line of its main other metrics, and one of its weak segments."""
    metrics = verdict["metrics"] or {}
    others = [
        f"{label} {number(metrics[name]['score'], metrics[name]['interval'])}"
        for name, label in _MAIN_METRICS.items()
        if name in metrics and name != verdict["metric"]
    ]
    lines = []
    if others:
        lines.append(f"The shipped model also has {listed(others)}.")
    segments = verdict["weak_segments"][:_MAX_SEGMENTS_NAMED]
    weak = [f"{segment['column']} is {segment['segment']}" for segment in segments]
    if weak:
        lines.append(f"It errs more than elsewhere where {'; where '.join(weak)}.")
    return lines


def leaderboard_columns(verdict: dict[str, Any]) -> dict[str, list[str]]:
    """The contenders of a verdict as JSON, in words: for the terminal, a notebook and Optuna's dashboard."""
    rows = verdict["contenders"]
    undecided = closeness.undecided(verdict)

    def standing(row: dict[str, Any]) -> str:
        if row["name"] in undecided:
            return "undecided"
        if row["standing"]:
            return row["standing"]
        if row["name"] in verdict["screened"]:
            return "screened out"
        return "no result" if verdict["winner"] else ""

    return {
        "contender": [row["name"] for row in rows],
        "standing": [standing(row) for row in rows],
        f"{verdict['metric_label']} (95% interval)": [
            with_interval(row["score"], row["interval"]) for row in rows
        ],
        "default": [number(row["default_score"], row["interval"]) for row in rows],
        "search": [number(row["search_score"]) for row in rows],
        "trials": [cell(row["trials"] or None) for row in rows],
        "1k rows": [duration(row["predict_seconds"]) for row in rows],
    }
