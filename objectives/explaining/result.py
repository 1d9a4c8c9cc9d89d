"""Explanations as plain data. An `Explanation` is stored, so its fields only ever grow."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from ..display import as_html, listing_of
from ..findings import Listing
from ..formatting import number, with_interval

Method = Literal["exact", "chained", "sampled"]
_MAX_FEATURES = 30


class _Shown(ABC):
    """An explanation that shows as a table of the user's columns, with remarks and a summary."""

    summary: str

    @abstractmethod
    def table(self) -> dict[str, dict[str, Any]]: ...

    @abstractmethod
    def remarks(self) -> list[str]: ...

    def listing(self) -> tuple[Listing, list[str]]:
        """The table, cut to a screen, and the lines that go below it."""
        columns = self.table()
        features = list(next(iter(columns.values())))
        shown = features[:_MAX_FEATURES]
        cells = {heading: [column.get(name) for name in shown] for heading, column in columns.items()}
        lines = []
        if len(shown) < len(features):
            lines.append(f"... and {len(features) - len(shown):,} more columns.")
        return listing_of("", {"column": shown} | cells), lines + self.remarks()

    def __str__(self) -> str:
        return self.summary

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary}>"

    def _repr_html_(self) -> str:
        listing, lines = self.listing()
        return as_html(self.summary, [listing], lines)


@dataclass(frozen=True, kw_only=True, repr=False)
class Explanation(_Shown):
    """What the winner relies on. It gives no single row away."""

    importances: list[dict[str, Any]]
    """{feature, importance, interval} for every column, largest first: what shuffling it costs the score."""
    metric: str = ""
    summary: str = ""
    method: str = ""
    """How the importances were measured, in a sentence or two."""
    tree_importances: list[dict[str, Any]] = field(default_factory=list)
    """{feature, share, inflated}: the trees' own gain or impurity importance, if the winner has trees."""
    shap_importances: list[dict[str, Any]] = field(default_factory=list)
    """{feature, mean_absolute}, on `shap_scale`."""
    shap_scale: str | None = None
    shap_method: Method | None = None
    dependence: list[dict[str, Any]] = field(default_factory=list)
    """{feature, values, mean {output: one for each value}}. The value null stands for a gap."""
    drop_column: list[dict[str, Any]] | None = None
    """Like `importances`, for training without the column. None until it is asked for."""
    fewest: dict[str, Any] | None = None
    """{columns, of, metric, score_with_all, harm, interval}: the smallest set that does as well, if asked."""
    notes: list[str] = field(default_factory=list)
    findings: list[dict[str, Any]] = field(default_factory=list, repr=False)
    seconds: float = 0.0
    """The time that explaining was allowed."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The explanation that was stored as `stored`. Keys that this version does not know are ignored."""
        names = [known.name for known in fields(cls)]
        return cls(**{name: stored[name] for name in names if name in stored})

    def table(self) -> dict[str, dict[str, Any]]:
        """By heading, the cells by feature. The first has all features, in order."""

        def written(importances: list[dict[str, Any]]) -> dict[str, str]:
            return {row["feature"]: with_interval(row["importance"], row["interval"]) for row in importances}

        return {
            "shuffled (95% interval)": written(self.importances),
            "dropped (95% interval)": written(self.drop_column or []),
            "mean |SHAP|": {row["feature"]: number(row["mean_absolute"]) for row in self.shap_importances},
            "share of gain": {row["feature"]: f"{row['share']:.1%}" for row in self.tree_importances},
            " ": {row["feature"]: "inflated" for row in self.tree_importances if row["inflated"]},
        }

    def remarks(self) -> list[str]:
        """The lines that go below the table."""
        lines = [self.method, *self.notes]
        if self.shap_scale:
            lines.append(f"SHAP values are on the scale of: {self.shap_scale}.")
        if any(row["inflated"] for row in self.tree_importances):
            lines.append("Inflated: the column's many values win it more gain than unseen rows bear out.")
        fewest = self.fewest
        if fewest:
            harm = with_interval(fewest["harm"], fewest["interval"], signed=True)
            lines.append(
                f"{len(fewest['columns']):,} of the {fewest['of']:,} columns do as well: {fewest['metric']} "
                f"worsens by {harm} from {number(fewest['score_with_all'])}. To confirm that on sealed rows, "
                f"tune a new study with --features {','.join(fewest['columns'])!r}."
            )
        return lines


@dataclass(frozen=True, kw_only=True, repr=False)
class RowExplanation(_Shown):
    """One prediction: `prediction` is `base_value` plus the sum of `shap`, all on `scale`."""

    row: int
    prediction: float
    base_value: float
    scale: str
    label: Any
    """The class that the scale speaks of; None for a regression."""
    probability: float | None
    """The probability of `label`."""
    predicted: Any
    """What `bakeoff predict` gives: a label or a number."""
    values: dict[str, Any]
    """The row as the model sees it."""
    shap: dict[str, float]
    """Every column, largest in size first."""
    shap_method: Method
    shap_error: float
    """The largest standard error among sampled values."""
    lime: dict[str, float]
    """For a number, the slope per unit; for a category or a gap, the effect of this one against others."""
    lime_effects: dict[str, float]
    """As `lime`, but per standard deviation, so that columns can be compared."""
    lime_fit: float | None
    """The weighted R² of LIME's linear model; None where the prediction does not vary."""
    summary: str = ""
    notes: list[str] = field(default_factory=list)
    findings: list[dict[str, Any]] = field(default_factory=list, repr=False)

    def table(self) -> dict[str, dict[str, Any]]:
        """By heading, the cells by feature. The first has all features, in order."""
        values = {name: _as_text(value) for name, value in self.values.items()}
        columns: dict[str, dict[str, Any]] = {"value": dict.fromkeys(self.shap) | values}
        effects = {"SHAP": self.shap, "LIME per unit": self.lime, "LIME per std. dev.": self.lime_effects}
        for heading, by_name in effects.items():
            columns[heading] = {name: number(value, signed=True) for name, value in by_name.items()}
        return columns

    def remarks(self) -> list[str]:
        """The lines that go below the table."""
        base = number(self.base_value)
        total = number(self.prediction - self.base_value, signed=True)
        sums = f"{self.scale}: base value {base}, SHAP values {total}, prediction {number(self.prediction)}."
        return [sums, *self.notes]


def _as_text(value: Any) -> str:
    return "(missing)" if value is None else str(value)
