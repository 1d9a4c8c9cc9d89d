"""Explanations as plain data. An `Explanation` is stored, so its fields only ever grow."""

from abc import abstractmethod
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from ..display import as_html, listing_of
from ..findings import Listing
from ..formatting import number, with_interval
from ..public import Returned

Method = Literal["exact", "chained", "sampled"]
_MAX_FEATURES = 30


class _Shown(Returned):
    """An explanation that shows as a table of the user's columns, with remarks and a summary."""

    summary: str

    @abstractmethod
    def _table(self) -> dict[str, dict[str, Any]]: ...

    @abstractmethod
    def _remarks(self) -> list[str]: ...

    def listing(self) -> tuple[Listing, list[str]]:
        """The table, cut to a screen, and the lines that go below it."""
        columns = self._table()
        features = list(next(iter(columns.values())))
        shown = features[:_MAX_FEATURES]
        cells = {heading: [column.get(name) for name in shown] for heading, column in columns.items()}
        lines = []
        if len(shown) < len(features):
            lines.append(f"... and {len(features) - len(shown):,} more columns.")
        return listing_of("", {"column": shown} | cells), lines + self._remarks()

    def __str__(self) -> str:
        return self.summary

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary}>"

    def _repr_html_(self) -> str:
        listing, lines = self.listing()
        return as_html(self.summary, [listing], lines)


@dataclass(frozen=True, kw_only=True, repr=False)
class Explanation(_Shown):
    """Which columns a study's winner relies on. Get it from `Study.explain`.

    Printing it gives its `summary`, and a notebook shows it as a table. It reveals no single row of the data.
    Attributes that are not listed here are internal.

    Attributes:
        summary (str): The result in words.
        importances (list of dict): Each column as `feature`, with its `importance` and that figure's
            `interval`, largest first. The importance is how much the score worsens when the column is
            shuffled.
        metric (str): The metric of that score.
        method (str): How the importances were measured, in words.
        tree_importances (list of dict): If the winner has trees, each `feature` with its `share` of their own
            gain, and whether that share is `inflated` by the column's many values.
        shap_importances (list of dict): Each `feature` with its `mean_absolute` SHAP value, which says how
            far it moves a prediction on average.
        shap_scale (str): The scale of the SHAP values, or None if there are none.
        shap_method (str): How they were worked out: "exact", "chained" or "sampled".
        dependence (list of dict): For each leading `feature`, some of its `values`, and in `mean` the mean of
            each of the model's outputs at those values. The value None stands for a gap.
        drop_column (list of dict): As `importances`, but from training again without each column. None until
            `explain` is called with `drop_column=True`.
        fewest (dict): The smallest set of `columns` that does as well, with the `harm` to the score and its
            `interval`. None until `explain` is called with `fewest=True`.
        notes (list of str): What to keep in mind when reading the figures.
        seconds (float): The time that explaining was allowed.
    """

    _in_help = ()

    importances: list[dict[str, Any]]
    metric: str = ""
    summary: str = ""
    method: str = ""
    tree_importances: list[dict[str, Any]] = field(default_factory=list)
    shap_importances: list[dict[str, Any]] = field(default_factory=list)
    shap_scale: str | None = None
    shap_method: Method | None = None
    dependence: list[dict[str, Any]] = field(default_factory=list)
    drop_column: list[dict[str, Any]] | None = None
    fewest: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)
    findings: list[dict[str, Any]] = field(default_factory=list, repr=False)
    seconds: float = 0.0

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The explanation that was stored as `stored`. Keys that this version does not know are ignored."""
        names = [known.name for known in fields(cls)]
        return cls(**{name: stored[name] for name in names if name in stored})

    def _table(self) -> dict[str, dict[str, Any]]:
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

    def _remarks(self) -> list[str]:
        """The lines that go below the table."""
        lines = [self.method, *self.notes]
        if self.shap_scale:
            lines.append(f"SHAP values are on the scale of: {self.shap_scale}.")
        if any(row["inflated"] for row in self.tree_importances):
            lines.append("Inflated: the column's many values win it more gain than unseen rows bear out.")
        fewest = self.fewest
        if fewest:
            harm = with_interval(fewest["harm"], fewest["interval"], signed=True)
            kept = fewest["columns"]
            with_all = f"{fewest['metric']} is {number(fewest['score_with_all'])}"
            lines.append(
                f"{len(kept):,} of the {fewest['of']:,} columns do as well. With all, {with_all}, and "
                f"leaving the others out costs {harm}. To confirm that on sealed rows, tune a new study "
                f"with --features {','.join(kept)!r}."
            )
        return lines


@dataclass(frozen=True, kw_only=True, repr=False)
class RowExplanation(_Shown):
    """Why one row gets its prediction. Get it from `Study.explain_row`.

    SHAP shares the prediction out among the columns: `prediction` is `base_value` plus the sum of `shap`.
    LIME fits a linear model to the predictions near the row. Printing this gives its `summary`, and a
    notebook shows it as a table. Attributes that are not listed here are internal.

    Attributes:
        summary (str): The result in words.
        row (int): The row's place, counted from 0.
        values (dict): The row's value in each column, as the model sees it.
        predicted: The class or the number that the model predicts for the row.
        label: The class that is explained. None for a numeric target.
        probability (float): The probability of `label`. None for a numeric target.
        scale (str): The scale of `prediction`, `base_value` and `shap`, in words.
        prediction (float): The model's output for this row, on that scale.
        base_value (float): Its average output, on that scale.
        shap (dict): What each column adds to `base_value`, the largest in size first.
        shap_method (str): How `shap` was worked out: "exact", "chained" or "sampled".
        shap_error (float): The largest standard error among any sampled SHAP values.
        lime (dict): For a numeric column, the slope per unit. For a category or a gap, the effect of this
            value against the others.
        lime_effects (dict): As `lime`, but per standard deviation, so that columns can be compared.
        lime_fit (float): How well LIME's linear model fits, as a weighted R². None where the prediction does
            not vary.
        notes (list of str): What to keep in mind when reading the figures.
    """

    _in_help = ()

    row: int
    prediction: float
    base_value: float
    scale: str
    label: Any
    probability: float | None
    predicted: Any
    values: dict[str, Any]
    shap: dict[str, float]
    shap_method: Method
    shap_error: float
    lime: dict[str, float]
    lime_effects: dict[str, float]
    lime_fit: float | None
    summary: str = ""
    notes: list[str] = field(default_factory=list)
    findings: list[dict[str, Any]] = field(default_factory=list, repr=False)

    def _table(self) -> dict[str, dict[str, Any]]:
        """By heading, the cells by feature. The first has all features, in order."""
        values = {name: _as_text(value) for name, value in self.values.items()}
        columns: dict[str, dict[str, Any]] = {"value": dict.fromkeys(self.shap) | values}
        effects = {"SHAP": self.shap, "LIME per unit": self.lime, "LIME per std. dev.": self.lime_effects}
        for heading, by_name in effects.items():
            columns[heading] = {name: number(value, signed=True) for name, value in by_name.items()}
        return columns

    def _remarks(self) -> list[str]:
        """The lines that go below the table."""
        base = number(self.base_value)
        total = number(self.prediction - self.base_value, signed=True)
        sums = f"{self.scale}: base value {base}, SHAP values {total}, prediction {number(self.prediction)}."
        return [sums, *self.notes]


def _as_text(value: Any) -> str:
    return "(missing)" if value is None else str(value)
