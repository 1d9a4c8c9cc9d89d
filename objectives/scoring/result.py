"""A model's scores on labelled rows, as data and in words."""

from dataclasses import asdict, dataclass, field
from typing import Any

from ...algorithms.statistics.metrics import METRICS
from ..display import as_html
from ..findings import Listing
from ..formatting import with_interval
from ..public import Returned
from . import segments


@dataclass(frozen=True, kw_only=True, repr=False)
class Score(Returned):
    """How a model did on labelled rows. Get it from `studies.score` or `Study.score`.

    Printing it gives its `sentence`, and `summary` gives it as a dict.

    Attributes:
        sentence (str): The result in words.
        model (str): The name of the study or the file that was scored; of several, the first.
        rows (int): How many rows were scored.
        left_out (int): How many further rows were left out, because a model had learnt from them.
        metric (str): The study's metric. If that is a function of your own, the task's usual metric.
        score (float): The model's score by `metric`. None if it is undefined on these rows.
        interval (pair of float): The 95% interval of `score`, or None.
        metrics (dict): All the usual metrics by name, each with its `score` and `interval`.
        positive: Of two classes, the one that precision, recall, F1 and the flag rate are about.
        claim (dict): The `score` and `interval` in the study's verdict, and whether that claim `holds` on
            these rows. None if it cannot be tested.
        segments (list of dict): With `by`, each `column` and `segment` with its `rows`, `score` and
            `interval`. Where they apply, `bias` is the mean prediction minus the mean outcome, and
            `flag_rate` is the share of rows that are predicted positive.
        rivals (list of dict): Each other `model` with its `metrics` and `claim`, its score's `difference`
            from the first model's, and its `standing`: "better", "tied" or "worse".
        notes (list of str): Remarks on the rows and on the claim.
    """

    _in_help = ("summary",)

    sentence: str
    model: str
    rows: int
    left_out: int
    metric: str
    score: float | None
    interval: tuple[float, float] | None
    metrics: dict[str, dict[str, Any]]
    positive: Any = None
    claim: dict[str, Any] | None = None
    segments: list[dict[str, Any]] = field(default_factory=list)
    rivals: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def summary(self) -> dict[str, Any]:
        """Give the result as a dict of plain values, ready for `json.dumps`."""
        return asdict(self)

    def listings(self) -> list[Listing]:
        """The metrics with a column for each model, and then each column's segments."""
        models = [{"model": self.model, "metrics": self.metrics}, *self.rivals]
        rows = []
        for name in self.metrics:
            cells = [_cell(model["metrics"].get(name)) for model in models]
            rows.append([METRICS[name].label, *cells])
        columns = ["metric", *(f"{model['model']} (95% interval)" for model in models)]
        by_segment = segments.listings(self.segments, METRICS[self.metric].label)
        return [Listing(title="Metrics", columns=columns, rows=rows), *by_segment]

    def __str__(self) -> str:
        return self.sentence

    def __repr__(self) -> str:
        return f"<Score: {self.sentence}>"

    def _repr_html_(self) -> str:
        return as_html(self.sentence, self.listings(), self.notes)


def _cell(measured: dict[str, Any] | None) -> str:
    """A score with its interval, or nothing where the model lacks that metric."""
    if not measured:
        return ""
    return with_interval(measured["score"], measured["interval"])
