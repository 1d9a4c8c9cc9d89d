"""The leaderboard with its interval plot, and each rival's difference from the winner."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ...objectives.findings import Chart, Series
from ...objectives.formatting import number
from ..plain import plain
from .colours import Palette
from .drawing.chart import chart
from .drawing.tables import Mark, strips
from .panel import Panel
from .scale import Scale
from .study_data import StudyData

_MIN_SHARE_OF_THE_SCALE = 0.2


@dataclass(frozen=True)
class Board:
    rows: Sequence[dict[str, Any]]
    """Contenders as `show --json` has them, with a `colour`, `marks` and a `gain_text`."""
    scale: Scale
    lines: list[float]
    is_sealed: bool

    def has(self, key: str) -> bool:
        return any(row[key] for row in self.rows)


def board(rows: Sequence[dict[str, Any]], palette: Palette, *, baseline: str | None) -> Board:
    is_sealed = any(row["score"] is not None for row in rows)
    drawn = []
    for row in rows:
        colour, value = palette.colour(row["name"]), row["score" if is_sealed else "search_score"]
        marks = [] if value is None else [Mark(value, row["interval"], colour)]
        drawn.append(row | {"colour": colour, "marks": marks, "gain_text": _gain(row, baseline)})
    marks = [mark for row in drawn for mark in row["marks"]]
    floor = [mark.value for row in drawn if row["name"] == baseline for mark in row["marks"]]
    scale = _scale(marks)
    return Board(drawn, scale, [value for value in floor if scale.low < value < scale.high], is_sealed)


def _gain(row: dict[str, Any], baseline: str | None) -> str:
    is_tuned = row["params"] and row["name"] != baseline
    return number(row["gain"], row["gain_interval"], signed=True) if is_tuned else ""


def _scale(marks: Sequence[Mark]) -> Scale:
    """Marks so far from the first that they would squeeze the nearer half together are left off the scale."""

    def over(shown: Sequence[Mark]) -> Scale:
        return Scale.over(end for mark in shown for end in (mark.value, *(mark.interval or ())))

    nearest = sorted(marks, key=lambda mark: abs(mark.value - marks[0].value))
    half = max((len(nearest) + 1) // 2, 2)
    core = over(nearest[:half])
    for count in range(len(nearest), half, -1):
        scale = over(nearest[:count])
        if core.high - core.low >= _MIN_SHARE_OF_THE_SCALE * (scale.high - scale.low):
            return scale
    return core


def differences(study_data: StudyData) -> list[Panel]:
    summary, aim, rows = study_data.summary, study_data.aims[0], study_data.rows
    winner, old = summary["winner"], summary["incumbent"]

    def paired(title: str, note: str, rows: list[dict[str, Any]], key: str) -> list[Panel]:
        marks = [
            (row["name"], Mark(row[key], row[f"{key}_interval"], study_data.palette.colour(row["name"])))
            for row in rows
            if row[key] is not None
        ]
        content = strips({name: [mark] for name, mark in marks}, lines={0.0: ""}, label=aim.label)
        if key == "difference":
            content["scale"] = _scale([Mark(0.0, None, ""), *(mark for _, mark in marks)])
        has_width = any(mark.interval and mark.interval[0] < mark.interval[1] for _, mark in marks)
        return [Panel(title=title, note=note, view="ranked", content=content)] if has_width else []

    note = f"With simultaneous 95% intervals; {aim.better}. An interval that holds 0 is a tie."
    panels = paired(
        f"Difference from {winner}", note, [row for row in rows if row["name"] != winner], "difference"
    )
    tuned = [row for row in rows if row["params"] and row["name"] != summary["baseline"]]
    note = "Best settings against the defaults, with 95% intervals; above 0, tuning helped."
    if (gain := summary["blending_gain"]) is not None:
        tuned.append({"name": "blending", "gain": gain, "gain_interval": summary["blending_gain_interval"]})
        note += " Blending is the winner against the best single contender."
    panels += paired("Gain from tuning", note, tuned, "gain")
    if old:
        note = (
            f"The new model less that of {old['study']}, on {old['rows']:,} rows new to both; {aim.better}."
        )
        panels += paired("Against the incumbent", note, [old | {"name": winner}], "difference")
    return panels + _speeds(study_data)


def _speeds(study_data: StudyData) -> list[Panel]:
    aim, baseline = study_data.aims[0], study_data.spec["baseline"]
    series = [
        Series(row["name"], [1000 * row["predict_seconds"]], [row["score"]], ends[:1], ends[1:])
        for row in study_data.rows
        if row["predict_seconds"] and (ends := row["interval"]) and row["name"] != baseline
    ]
    finding = Chart(
        title="Score against prediction time",
        note=f"Further left is quicker, and {aim.better}. Of tied contenders, the quickest may serve best.",
        kind="scatter",
        series=series,
        x_label="milliseconds for 1,000 rows",
        y_label=aim.label,
        log_x=True,
    )
    return [chart(plain(finding), study_data.palette)] * (len(series) > 1)
