"""A verdict as it is stored and shown."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any, Literal, Self

from ...objectives.display import as_html, listing_of
from ...objectives.formatting import cell, duration, listed, number, with_interval
from ...objectives.keywords import for_the_reader
from ...objectives.public import Returned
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
class Standing(Returned):
    """One contender's row in `Verdict.contenders`. What was not measured is None.

    Attributes:
        name (str): The contender.
        trials (int): How many trials it had.
        standing (str): "winner", or how it compares with the winner: "tied", "worse" or "better".
        params (dict): Its best settings. For a blend, the weight of each member.
        search_score (float): Its best score in the search, which tends to flatter it.
        score (float): Its score on the sealed evidence.
        interval (pair of float): The 95% interval of `score`.
        default_score (float): The sealed score of its default settings.
        gain (float): How much better the tuned settings did than the default ones. Above 0, tuning helped.
        gain_interval (pair of float): The interval of `gain`.
        difference (float): Its `score` minus the winner's.
        difference_interval (pair of float): The interval of `difference`.
        predict_seconds (float): How long it takes to predict 1,000 rows.
    """

    _in_help = ()

    name: str
    trials: int
    search_score: float | None = None
    score: float | None = None
    interval: Interval | None = None
    default_score: float | None = None
    gain: float | None = None
    gain_interval: Interval | None = None
    difference: float | None = None
    difference_interval: Interval | None = None
    standing: Literal["winner", "tied", "worse", "better"] | None = None
    params: dict[str, Any] | None = None
    predict_seconds: float | None = None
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
class Verdict(Returned):
    """How a run ended: who won, who is tied, and the score to expect. Get it from `Study.verdict`.

    Printing it gives its `sentence`. Scores are measured on sealed evidence: rows or random seeds that the
    search never saw. An attribute that does not apply to the study is None or empty. Attributes that are not
    listed here are internal.

    Attributes:
        sentence (str): The verdict in words.
        winner (str): The contender that won. None where the study has several aims; see `pareto`.
        tied (list of str): The rivals that the sealed evidence cannot tell from the winner.
        undecided (list of str): The rivals in `tied` that may yet be much worse than the winner.
        score (float): The score to expect of the study's model. The scores in `contenders` are of fits that
            can be compared with each other, and may be a little worse.
        interval (pair of float): The 95% interval of `score`.
        search_score (float): The winner's best score in the search, which tends to flatter it.
        metric (str): What the scores measure, such as "log_loss".
        metric_label (str): The metric's name in text, such as "log loss".
        direction (str): "minimize" or "maximize". None where there are several aims.
        directions (list of str): The direction of each aim.
        metric_names (list of str): The name of each aim, if you named them.
        metrics (dict): For labelled data, the usual metrics on the sealed rows by name, each with its `score`
            and `interval`.
        contenders (list of Standing): Each contender's `name`, `standing`, `score`, `params` and more.
        baseline (str): The contender that the others should beat, such as predicting the mean.
        best_trial (dict): The `contender` and `number` of the trial that gives `Study.best_params`.
        pareto (list of dict): With several aims, the trials that no other beats on all of them, each with its
            `values` and `params`.
        blending_gain (float): Where a blend of models won, how much better it did than the single contender
            that led the search.
        blending_gain_interval (pair of float): The interval of `blending_gain`.
        incumbent (dict): For a table tuned with `start_from`, whether the `new_model` is "better", "tied" or
            "worse" than the model of that `study`, with the `difference` between them.
        positive: Of two classes, the one that is looked for.
        threshold (float): The model predicts `positive` where its probability is above this.
        costs (list of list of float): The cost of each decision, by the actual and then the predicted class.
        interval_coverage (float): The share of sealed rows that lay within the model's 90% prediction
            intervals.
        weak_segments (list of dict): Where a table's model errs more than chance explains. Each has a
            `column`, a `segment` of its values, and their `rows` and `loss`. `loss_elsewhere` is the loss
            of comparable rows.
        evidence (str): What the scores rest on, in words.
        split (dict): How a table's rows were sealed: `by` "random", "time", "group" or "test", on which
            `columns`, and whether that `is_chosen` by bakeoff from the data.
        known_groups (dict): Where bakeoff chose to seal whole groups, the `score` and `interval` on further
            rows of groups that the model has seen.
        looks (int): How often the sealed evidence has been looked at, up to this verdict.
        too_thin (str): Why the evidence is not enough, if it is not.
        warnings (list of str): Other reasons for doubt.
        untried (list of str): The contenders that had no trial.
        screened (list of str): The contenders that were only tried cheaply, and so have no score.
        is_hurried (bool): Whether more time would give a better verdict on the same trials.
        outlook (dict): Whether more trials are likely to help: a `sentence`, and an `answer` of "unknown",
            "unlikely", "a little", "likely" or "wider range".
        at_limits (list of dict): The best settings that lie at an end of their range, towards which the score
            still improves. Each has `parameter`, `value`, `end`, `range` and a `wider` range to try.
        parameter_importances (dict): Which settings mattered: the leading `contender`, its `shares` by
            parameter, and a `note` on what they rest on.
        seconds (float): How long the verdict took.
        created (str): When it was given, in ISO 8601.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> from bakeoff import objectives, studies
        >>> problem = objectives.Table(*load_wine(return_X_y=True), models=["ridge"])
        >>> verdict = studies.tune(problem, trials=1, workers=0, progress=False).verdict
        >>> verdict.winner, verdict.interval[0] < verdict.score < verdict.interval[1]
        ('ridge', True)
    """

    _in_help = ()

    sentence: str
    metric: str
    metric_label: str
    direction: str | None
    directions: list[str]
    metric_names: list[str] = field(default_factory=list)
    winner: str | None = None
    tied: list[str] = field(default_factory=list)
    search_score: float | None = None
    score: float | None = None
    interval: Interval | None = None
    metrics: dict[str, dict[str, Any]] | None = None
    weak_segments: list[dict[str, Any]] = field(default_factory=list)
    split: dict[str, Any] | None = None
    known_groups: dict[str, Any] | None = None
    blending_gain: float | None = None
    blending_gain_interval: Interval | None = None
    contenders: list[Standing] = field(default_factory=list)
    pareto: list[dict[str, Any]] | None = None
    best_trial: dict[str, Any] | None = None
    at_limits: list[dict[str, Any]] = field(default_factory=list)
    parameter_importances: dict[str, Any] | None = None
    outlook: dict[str, str] | None = None
    positive: Any = None
    threshold: float | None = None
    costs: list[list[float]] | None = None
    interval_coverage: float | None = None
    incumbent: dict[str, Any] | None = None
    baseline: str | None = None
    evidence: str = ""
    too_thin: str | None = None
    untried: list[str] = field(default_factory=list)
    screened: list[str] = field(default_factory=list)
    is_hurried: bool = False
    final_gain: float = 0.0  # The share of a full trial's loss that the final fits should take off.
    had_deadline: bool = False
    warnings: list[str] = field(default_factory=list)
    looks: int = 0
    covers: dict[str, Any] = field(default_factory=dict)  # The finished trials and options that it rests on.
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
        lines.append(f"It errs more than on comparable rows where {'; where '.join(weak)}.")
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
