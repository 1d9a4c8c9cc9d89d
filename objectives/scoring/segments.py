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
OTHER = "(other)"
MISSING = "(missing)"
_MAX_VALUES = 12
"""A column of numbers with more distinct values is cut into `_RANGES` ranges."""
_RANGES = 5
_MAX_LEVELS = 20
_DIGITS = 6


class Segments(NamedTuple):
    codes: np.ndarray
    """Each row's place in `labels`."""
    labels: list[str]


def of_levels(codes: np.ndarray, levels: Sequence[Any]) -> Segments:
    """A segment for each common level, one for all others, and one for gaps. A gap has the code -1."""
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    kept = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
    places = np.full(len(levels) + 1, len(kept))
    places[kept] = np.arange(len(kept))
    places[-1] = len(kept) + 1
    labels = [str(levels[code]) for code in kept]
    return Segments(places[codes], [*labels, OTHER, MISSING])


def _spell_number(value: Any) -> str:
    return cell(value, _DIGITS)


def _spell_day(day: Any) -> str:
    return str(np.datetime64(int(day), "D"))


def _range_label(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"


def of_numbers(values: np.ndarray, spell: Callable[[Any], str] = _spell_number) -> Segments:
    """A segment for each value if there are few, and else for ranges of about a fifth of the rows."""
    is_gap = ~np.isfinite(values)
    known = np.sort(values[~is_gap])
    distinct = known[np.diff(known, prepend=-np.inf) > 0]
    firsts = distinct
    if len(distinct) > _MAX_VALUES:
        starts = len(known) * np.arange(_RANGES) // _RANGES
        firsts = np.unique(known[starts])
    before_the_next = distinct[np.searchsorted(distinct, firsts[1:]) - 1]
    lasts = np.append(before_the_next, distinct[-1:])
    ends = zip(firsts.tolist(), lasts.tolist(), strict=True)
    labels = [_range_label(spell(first), spell(last)) for first, last in ends]
    codes = np.where(is_gap, len(firsts), np.searchsorted(firsts, values, "right") - 1)
    return Segments(codes, [*labels, MISSING])


def of_column(column: pd.Series) -> Segments:
    if column.dtype.kind == "M":
        days = (column.dt.tz_localize(None) - pd.Timestamp(0)) // pd.Timedelta(days=1)
        return of_numbers(days.to_numpy(float, na_value=np.nan), _spell_day)
    if column.dtype.kind in "iuf":
        return of_numbers(column.to_numpy(float, na_value=np.nan))
    codes, levels = pd.factorize(column)
    return of_levels(codes, list(levels))


def scores_by(name: str, column: pd.Series, outcomes: Outcomes, rule: Metric) -> list[dict[str, Any]]:
    """For each segment its `rows`, its `score` by `rule`, and where they apply its `bias` and `flag_rate`."""
    codes, labels = of_column(column)
    segments = []
    for code in np.unique(codes):
        inside = outcomes.take(np.flatnonzero(codes == code))
        score = inside.scores([rule]).get(rule.name, {"score": None, "interval": None})
        segment = {"column": name, "segment": labels[code], "rows": len(inside)}
        segments.append(segment | score | _bias(inside, rule) | _flag_rate(inside, rule))
    return segments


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
    units, _ = pd.factorize(outcomes.units)
    by_unit = np.bincount(units, weights * (errors - bias)) / weights.sum()
    count = len(by_unit)
    if count < 2:
        return {"bias": bias, "bias_interval": None}
    standard_error = float(np.sqrt(np.sum(by_unit**2) * count / (count - 1)))
    margin = student_quantile(count) * standard_error
    return {"bias": bias, "bias_interval": (bias - margin, bias + margin)}


def _flag_rate(outcomes: Outcomes, rule: Metric) -> dict[str, Any]:
    if outcomes.outputs.shape[1] != 2:
        return {"flag_rate": None, "flag_rate_interval": None}
    # The flag rate is the accuracy that there would be if every row were positive.
    all_positive = replace(outcomes, y=np.full(len(outcomes), rule.positive))
    accuracy = all_positive.scores([METRICS["accuracy"]])["accuracy"]
    return {"flag_rate": accuracy["score"], "flag_rate_interval": accuracy["interval"]}


def listings(segments: Sequence[dict[str, Any]], metric_label: str, note: str = "") -> list[Listing]:
    """A listing for each column that the segments are of."""
    by_column: dict[str, list[dict[str, Any]]] = {}
    for segment in segments:
        by_column.setdefault(segment["column"], []).append(segment)
    return [_listing(name, its_segments, metric_label, note) for name, its_segments in by_column.items()]


def _listing(name: str, segments: Sequence[dict[str, Any]], metric_label: str, note: str) -> Listing:
    """A heading whose cells would all be empty is left out."""
    headings = (name, "rows", f"{metric_label} (95% interval)", "bias", "flag rate")
    rows = [_cells(segment) for segment in segments]
    shown = [place for place in range(len(headings)) if any(row[place] for row in rows)]
    return Listing(
        title=f"By {name}",
        note=note,
        section=SECTION,
        columns=tuple(headings[place] for place in shown),
        rows=[tuple(row[place] for place in shown) for row in rows],
    )


def _cells(segment: dict[str, Any]) -> tuple[str, ...]:
    return (
        segment["segment"],
        cell(segment["rows"]),
        with_interval(segment["score"], segment["interval"]),
        with_interval(segment["bias"], segment["bias_interval"], signed=True),
        with_interval(segment["flag_rate"], segment["flag_rate_interval"], percent=True),
    )
