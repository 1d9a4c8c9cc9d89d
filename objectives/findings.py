"""What a problem shows in its report, as plain data. The report draws it without knowing the problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Series:
    """A series named after a contender takes that contender's colour."""

    name: str
    x: Sequence[Any]
    y: Sequence[Any]
    low: Sequence[float] | None = None
    high: Sequence[float] | None = None
    """A band around a line, or an interval around a bar or point."""
    style: Literal["plain", "reference", "faint"] = "plain"
    """A reference is a dashed grey line, such as a diagonal; faint ones are a crowd behind the rest."""


@dataclass(frozen=True, kw_only=True)
class Finding:
    """What every chart and table of a report has: a title, a note, and the section that it goes in."""

    title: str
    note: str = ""
    section: str = "How the winner behaves"
    raw_rows: bool = False
    """The finding shows the user's own rows, so a report leaves it out unless asked."""


@dataclass(frozen=True, kw_only=True)
class Chart(Finding):
    """`ranked` lays labels `x` down the side and draws each value `y` as a point with its interval."""

    kind: Literal["line", "scatter", "bar", "stacked_area", "ranked"]
    series: Sequence[Series]
    x_label: str = ""
    y_label: str = ""
    log_x: bool = False
    log_y: bool = False


@dataclass(frozen=True, kw_only=True)
class Heatmap(Finding):
    """`values[i][j]` stands at `y[i]`, `x[j]`. A picture has square cells, row 0 on top and no axes."""

    kind: Literal["counts", "field", "picture"]
    values: Sequence[Sequence[float]]
    x: Sequence[Any] | None = None
    y: Sequence[Any] | None = None
    x_label: str = ""
    y_label: str = ""


@dataclass(frozen=True, kw_only=True)
class Listing(Finding):
    """A table of `rows` under the headings `columns`."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    kind: Literal["listing"] = "listing"


@dataclass(frozen=True, kw_only=True)
class Swarm(Finding):
    """For each label, points along one axis. Their `shades` run from 0 for low to 1 for high, or are None."""

    labels: Sequence[str]
    values: Sequence[Sequence[float]]
    shades: Sequence[Sequence[float | None]]
    x_label: str = ""
    kind: Literal["swarm"] = "swarm"


@dataclass(frozen=True, kw_only=True)
class Waterfall(Finding):
    """Labelled steps that lead from `start` to a result."""

    labels: Sequence[str]
    steps: Sequence[float]
    start: float
    x_label: str = ""
    kind: Literal["waterfall"] = "waterfall"
