"""A column's segments, and how a model does on each."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...algorithms.statistics.intervals import student_quantile
from ...algorithms.statistics.metrics import METRICS, Metric
from ..findings import Listing
from ..formatting import cell, with_interval
from ..supervised.fitted.outcomes import Outcomes

SECTION = "Where it fails"
OTHER, MISSING = "(other)", "(missing)"
_MAX_VALUES, _RANGES = 12, 5
_MAX_LEVELS = 20


class Segments(NamedTuple):
    codes: np.ndarray
    """Each row's place in `labels`."""
    labels: list[str]


def of_levels(codes: np.ndarray, levels: Sequence[Any]) -> Segments:
    """The commonest, and then all others as one. A gap has the code -1."""
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    kept = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
    places = np.full(len(levels) + 1, len(kept))
    places[kept], places[-1] = np.arange(len(kept)), len(kept) + 1
    return Segments(places[codes], [*(str(levels[at]) for at in kept), OTHER, MISSING])


def of_numbers(values: np.ndarray, spell: Callable[[Any], str] = lambda value: cell(value, 6)) -> Segments:
    """Each value if they are few, and else ranges of about a fifth of the rows."""
    is_gap = ~np.isfinite(values)
    known = np.sort(values[~is_gap])
    distinct = known[np.diff(known, prepend=-np.inf) > 0]
    firsts = distinct
    if len(distinct) > _MAX_VALUES:
        firsts = np.unique(known[len(known) * np.arange(_RANGES) // _RANGES])
    lasts = np.append(distinct[np.searchsorted(distinct, firsts[1:]) - 1], distinct[-1:])
    ends = zip(firsts.tolist(), lasts.tolist(), strict=True)
    labels = [" to ".join(dict.fromkeys(map(spell, pair))) for pair in ends]
    codes = np.where(is_gap, len(firsts), np.searchsorted(firsts, values, "right") - 1)
    return Segments(codes, [*labels, MISSING])


def of_column(column: pd.Series) -> Segments:
    if column.dtype.kind == "M":
        days = (column.dt.tz_localize(None) - pd.Timestamp(0)) // pd.Timedelta(days=1)
        return of_numbers(
            days.to_numpy(float, na_value=np.nan), lambda day: str(np.datetime64(int(day), "D"))
        )
    if column.dtype.kind in "iuf":
        return of_numbers(column.to_numpy(float, na_value=np.nan))
    codes, levels = pd.factorize(column)
    return of_levels(codes, list(levels))


def scores_by(name: str, column: pd.Series, outcomes: Outcomes, rule: Metric) -> list[dict[str, Any]]:
    """For each segment its `rows`, its `score` by `rule`, and where they apply its `bias` and `flag_rate`."""
    codes, labels = of_column(column)
    found = []
    for at in np.unique(codes):
        own = outcomes.take(np.flatnonzero(codes == at))
        score = own.scores([rule]).get(rule.name, {"score": None, "interval": None})
        found.append({"column": name, "segment": labels[at], "rows": len(own), **score})
        found[-1] |= _bias(own, rule) | _flag_rate(own, rule)
    return found


def _bias(outcomes: Outcomes, rule: Metric) -> dict[str, Any]:
    """The mean prediction less the mean outcome; for two classes, of the positive one."""
    if outcomes.outputs.shape[1] > 2:
        return {"bias": None, "bias_interval": None}
    if outcomes.decided is None:
        errors = outcomes.outputs[:, 0] - outcomes.y
    else:
        errors = outcomes.outputs[:, rule.positive] - (outcomes.y == rule.positive)
    weights = np.ones(len(errors)) if outcomes.weights is None else outcomes.weights
    bias = float(np.average(errors, weights=weights))
    by_unit = np.bincount(pd.factorize(outcomes.units)[0], weights * (errors - bias)) / weights.sum()
    if (count := len(by_unit)) < 2:
        return {"bias": bias, "bias_interval": None}
    margin = student_quantile(count) * float(np.sqrt(np.sum(by_unit**2) * count / (count - 1)))
    return {"bias": bias, "bias_interval": (bias - margin, bias + margin)}


def _flag_rate(outcomes: Outcomes, rule: Metric) -> dict[str, Any]:
    if outcomes.outputs.shape[1] != 2:
        return {"flag_rate": None, "flag_rate_interval": None}
    # It is the accuracy that there would be if every row were positive.
    all_positive = replace(outcomes, y=np.full(len(outcomes), rule.positive))
    found = all_positive.scores([METRICS["accuracy"]])["accuracy"]
    return {"flag_rate": found["score"], "flag_rate_interval": found["interval"]}


def listings(segments: Sequence[dict[str, Any]], metric_label: str, note: str = "") -> list[Listing]:
    """One for each column."""
    found = []
    for name in dict.fromkeys(each["column"] for each in segments):
        own = [each for each in segments if each["column"] == name]
        columns = [
            (name, [each["segment"] for each in own]),
            ("rows", [cell(each["rows"]) for each in own]),
            (
                f"{metric_label} (95% interval)",
                [with_interval(each["score"], each["interval"]) for each in own],
            ),
            ("bias", [with_interval(each["bias"], each["bias_interval"], signed=True) for each in own]),
            (
                "flag rate",
                [with_interval(each["flag_rate"], each["flag_rate_interval"], percent=True) for each in own],
            ),
        ]
        headings, cells = zip(*(each for each in columns if any(each[1])), strict=True)
        rows = list(zip(*cells, strict=True))
        found.append(Listing(title=f"By {name}", note=note, section=SECTION, columns=headings, rows=rows))
    return found
