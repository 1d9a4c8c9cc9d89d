"""A model's scores on labelled rows, as data and in words."""

from dataclasses import asdict, dataclass, field
from typing import Any

from ...algorithms.statistics.metrics import METRICS
from ..display import as_html
from ..findings import Listing
from ..formatting import with_interval
from . import segments


@dataclass(frozen=True, kw_only=True, repr=False)
class Score:
    """What `score` found. Its fields are the keys of `bakeoff score --json`."""

    sentence: str
    model: str
    rows: int
    """How many rows were scored."""
    left_out: int
    """Further rows, which a model had learnt from."""
    metric: str
    """The study's metric. If that is a function of your own, the task's usual metric."""
    score: float | None
    interval: tuple[float, float] | None
    metrics: dict[str, dict[str, Any]]
    """All metrics by name, each with its `score` and 95% `interval`."""
    positive: Any = None
    """Of two classes, the one that precision, recall, F1 and the flag rate speak of."""
    claim: dict[str, Any] | None = None
    """The verdict's `score` and `interval`, and whether it `holds` on these rows."""
    segments: list[dict[str, Any]] = field(default_factory=list)
    """{column, segment, rows, score, bias, flag_rate}, the last three with intervals."""
    rivals: list[dict[str, Any]] = field(default_factory=list)
    """For each other model: `model`, `metrics`, `claim`, its `difference` by `metric`, and its `standing`."""
    notes: list[str] = field(default_factory=list)

    def summary(self) -> dict[str, Any]:
        """What `bakeoff score --json` prints."""
        return asdict(self)

    def listings(self) -> list[Listing]:
        """The metrics with a column for each model, and then each column's segments."""
        models = [{"model": self.model, "metrics": self.metrics}, *self.rivals]
        rows = []
        for name in self.metrics:
            cells = [_written(model["metrics"].get(name)) for model in models]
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


def _written(measured: dict[str, Any] | None) -> str:
    if not measured:
        return ""
    return with_interval(measured["score"], measured["interval"])
