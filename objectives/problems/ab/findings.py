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


def against_control(results: Sequence[OutcomeResult], control: str, *, is_sequential: bool) -> Listing:
    rows = [
        [
            f"{result.name} (guardrail)" if result.guardrail else result.name,
            *_cells(each, result),
            each.result,
        ]
        for result in results
        for each in result.comparisons
    ]
    looks = "at every look" if is_sequential else "for one look"
    note = f"The outcomes' intervals all hold together with 95% confidence, {looks}"
    if any(result.guardrail for result in results):
        note += ", and so do the guardrails'"
    note += ". A pp is a percentage point." if any(result.binary for result in results) else "."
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
    """One for each outcome and column."""
    found = []
    for result in results:
        for column in dict.fromkeys(each.column for each in result.segments):
            rows = [
                [
                    segment.name,
                    f"{segment.n:,}",
                    *_cells(each, result),
                    "yes" if each.arm in segment.differs else "not clearly",
                ]
                for segment in result.segments
                if segment.column == column
                for each in segment.comparisons
            ]
            columns = [column, "n", "arm", _DIFFERENCE, _LIFT, "differs"]
            title = f"{result.name} by {column}"
            found.append(
                Listing(title=title, note=_SEGMENTS_NOTE, section=_SEGMENTS, columns=columns, rows=rows)
            )
    return found


def posteriors(result: OutcomeResult) -> Chart:
    scale = 100 if result.binary else 1
    curves = []
    for arm, belief in zip(result.arms, result.posteriors, strict=True):
        x = np.linspace(*belief.interval(0.9995 if arm.n > 10 else 0.99), 200)
        curves.append(Series(arm.name, (x * scale).tolist(), (belief.density(x) / scale).tolist()))
    return Chart(
        title=result.name,
        note="Where each arm's true mean may lie. The less the densities overlap, the surer the result.",
        section=_POSTERIORS,
        kind="line",
        series=curves,
        x_label=wording.measure(result).removeprefix("the ") + " (%)" * result.binary,
        y_label="density",
    )


def over_time(result: OutcomeResult, control: str) -> Chart:
    scale = 100 if result.binary else 1
    dates = [look.date for look in result.history]
    lines = []
    for place, arm in enumerate(each.arm for each in result.comparisons):
        own = [look.comparisons[place] for look in result.history]
        middle, low, high = (scale * np.array([[each.difference, *each.interval] for each in own])).T.tolist()
        lines.append(Series(arm, dates, middle, low, high))
    return Chart(
        title=f"{result.name} against {control}",
        note="Each point has all rows up to its date. You may stop as soon as a band leaves the dashed line.",
        section=_OVER_TIME,
        kind="line",
        series=[*lines, Series("no difference", dates, [0.0] * len(dates), style="reference")],
        y_label="difference" + " (pp)" * result.binary,
    )


def _cells(comparison: Comparison, result: OutcomeResult) -> list[str]:
    return [comparison.arm, wording.difference(comparison, result.binary), wording.lift(comparison)]
