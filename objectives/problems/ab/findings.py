"""An A/B test's tables and plots."""

from collections.abc import Sequence

import numpy as np

from ...findings import Chart, Listing, Series
from ...formatting import number, with_interval
from . import wording
from .records import Comparison, OutcomeResult

_DECISION = "The decision"
_OVER_TIME = "Over time"
_SEGMENTS = "Segments"
_ARMS = "The arms"
_POSTERIORS = "Posteriors"
_DIFFERENCE = "difference (interval)"
_LIFT = "relative lift (interval)"
_SEGMENTS_NOTE = (
    "These intervals hold together, over all segments. A segment differs if the effect there is clearly not "
    "that in the others. Segments play no part in the decision."
)
_CURVE_POINTS = 200
_FEW_PEOPLE = 10
_MASS_DRAWN = 0.9995
_MASS_DRAWN_FOR_FEW = 0.99


def against_control(results: Sequence[OutcomeResult], control: str, *, is_sequential: bool) -> Listing:
    rows = []
    for result in results:
        name = f"{result.name} (guardrail)" if result.guardrail else result.name
        for comparison in result.comparisons:
            rows.append([name, *_cells(comparison, result), comparison.result])
    looks = "at every look" if is_sequential else "for one look"
    note = f"The outcomes' intervals all hold together with 95% confidence, {looks}"
    if any(result.guardrail for result in results):
        note += ", and so do the guardrails'"
    note += "."
    if any(result.binary for result in results):
        note += " A pp is a percentage point."
    columns = ["outcome", "arm", _DIFFERENCE, _LIFT, "result"]
    return Listing(title=f"Against {control}", note=note, section=_DECISION, columns=columns, rows=rows)


def of_arms(result: OutcomeResult) -> Listing:
    narrowest = min((arm.interval for arm in result.arms), key=np.ptp)
    rows = [
        [
            arm.name,
            f"{arm.n:,}",
            number(arm.observed, narrowest, percent=result.binary),
            with_interval(arm.mean, arm.interval, narrowest, percent=result.binary),
            wording.chance(arm.probability_best),
            wording.loss(arm, result.binary),
        ]
        for arm in result.arms
    ]
    columns = ["arm", "n", "observed", "posterior mean (95% interval)", "P(best)", "expected loss"]
    classical = result.classical
    note = f"Classical test of no difference: {wording.p_value(classical.p_value)} ({classical.name})."
    title = f"{result.name} per row" if result.per_row else result.name
    return Listing(title=title, note=note, section=_ARMS, columns=columns, rows=rows)


def of_segments(results: Sequence[OutcomeResult]) -> list[Listing]:
    """A table for each outcome and each column of segments."""
    listings = []
    for result in results:
        for column in dict.fromkeys(segment.column for segment in result.segments):
            listings.append(_by_column(result, column))
    return listings


def _by_column(result: OutcomeResult, column: str) -> Listing:
    rows = []
    for segment in result.segments:
        if segment.column != column:
            continue
        for comparison in segment.comparisons:
            differs = "yes" if comparison.arm in segment.differs else "not clearly"
            rows.append([segment.name, f"{segment.n:,}", *_cells(comparison, result), differs])
    columns = [column, "n", "arm", _DIFFERENCE, _LIFT, "differs"]
    title = f"{result.name} by {column}"
    return Listing(title=title, note=_SEGMENTS_NOTE, section=_SEGMENTS, columns=columns, rows=rows)


def posteriors(result: OutcomeResult) -> Chart:
    scale = 100 if result.binary else 1
    curves = []
    for arm, belief in zip(result.arms, result.posteriors, strict=True):
        mass = _MASS_DRAWN if arm.n > _FEW_PEOPLE else _MASS_DRAWN_FOR_FEW
        low, high = belief.interval(mass)
        x = np.linspace(low, high, _CURVE_POINTS)
        curves.append(Series(arm.name, (x * scale).tolist(), (belief.density(x) / scale).tolist()))
    x_label = wording.measure(result).removeprefix("the ")
    if result.binary:
        x_label += " (%)"
    return Chart(
        title=result.name,
        note="Where each arm's true mean may lie. The less the densities overlap, the surer the result.",
        section=_POSTERIORS,
        kind="line",
        series=curves,
        x_label=x_label,
        y_label="density",
    )


def over_time(result: OutcomeResult, control: str) -> Chart:
    scale = 100 if result.binary else 1
    dates = [look.date for look in result.history]
    lines = []
    for place, comparison in enumerate(result.comparisons):
        by_date = [look.comparisons[place] for look in result.history]
        figures = scale * np.array([[then.difference, *then.interval] for then in by_date])
        middle, low, high = figures.T.tolist()
        lines.append(Series(comparison.arm, dates, middle, low, high))
    y_label = "difference (pp)" if result.binary else "difference"
    return Chart(
        title=f"{result.name} against {control}",
        note="Each point has all rows up to its date. You may stop as soon as a band leaves the dashed line.",
        section=_OVER_TIME,
        kind="line",
        series=[*lines, Series("no difference", dates, [0.0] * len(dates), style="reference")],
        y_label=y_label,
    )


def _cells(comparison: Comparison, result: OutcomeResult) -> list[str]:
    return [comparison.arm, wording.difference(comparison, result.binary), wording.lift(comparison)]
