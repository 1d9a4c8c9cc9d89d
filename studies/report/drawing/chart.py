"""Lines, points, bars and stacked areas."""

from typing import Any

from ....objectives.formatting import plot_text
from ..colours import GREY, Palette, shades, translucent
from ..figure import Trace, axis_for, figure, placed
from ..panel import Panel

_MAX_MARKED_POINTS = 25


def chart(finding: dict[str, Any], palette: Palette) -> Panel:
    every = finding["series"]
    x_axis = axis_for(finding["x_label"], [x for each in every for x in each["x"]], log=finding["log_x"])
    crowd = [each for each in every if each["style"] == "faint"]
    named = [each for each in every if each["style"] != "faint"]
    colours = {each["name"]: GREY for each in named}
    plain = [each["name"] for each in named if each["style"] == "plain"]
    is_ordered = finding["kind"] == "stacked_area" and not any(name in palette for name in plain)
    colours |= shades(plain) if is_ordered else palette.for_series(plain)
    y_axis = axis_for(finding["y_label"], [y for each in every for y in each["y"]], log=finding["log_y"])
    traces = [_crowd(crowd, finding["kind"], x_axis)] if crowd else []
    for series in named:
        traces += _traces(series, finding["kind"], placed(series["x"], x_axis), colours[series["name"]])
    return Panel(
        title=finding["title"],
        note=finding["note"],
        view="plot",
        content=figure(traces, x_axis, y_axis),
        dashed=[each["name"] for each in named if each["style"] == "reference"],
        key=list(colours.items()) if len(colours) > 1 else (),
    )


def _crowd(crowd: list[dict[str, Any]], kind: str, x_axis: dict[str, Any]) -> Trace:
    """All faint series as one trace with gaps, which draws many times faster than a trace for each."""
    return {
        "x": [x for each in crowd for x in (*placed(each["x"], x_axis), None)],
        "y": [y for each in crowd for y in (*each["y"], None)],
        "mode": "markers" if kind == "scatter" else "lines",
        "line": {"color": translucent(GREY, 0.3), "width": 1},
        "marker": {"color": translucent(GREY, 0.35), "size": 5},
        "hoverinfo": "skip",
    }


def _traces(series: dict[str, Any], kind: str, x: list[Any], colour: str) -> list[Trace]:
    name = series["name"]
    trace = {"x": x, "y": series["y"], "name": plot_text(name), "legendgroup": name}
    has_interval = series["low"] is not None and series["high"] is not None
    if kind == "stacked_area":
        edge = {"color": "white", "width": 0.5}
        return [trace | {"mode": "lines", "stackgroup": "all", "fillcolor": colour, "line": edge}]
    if kind == "line" or series["style"] == "reference":
        is_reference = series["style"] == "reference"
        trace |= {
            "mode": "lines" if is_reference or len(x) > _MAX_MARKED_POINTS else "lines+markers",
            "line": {"color": colour, **({"dash": "dash", "width": 1.5} if is_reference else {"width": 2})},
            "marker": {"size": 5},
        }
        return [_band(series, x, colour) | {"legendgroup": name}, trace] if has_interval else [trace]
    if has_interval:
        trace["error_y"] = _whiskers(series) | {"color": colour if kind == "scatter" else GREY}
    if kind == "bar":
        return [trace | {"type": "bar", "marker": {"color": colour}}]
    return [trace | {"mode": "markers", "marker": {"color": colour, "size": 7, "opacity": 0.8}}]


def _band(series: dict[str, Any], x: list[Any], colour: str) -> Trace:
    known = [point for point in zip(x, series["low"], series["high"], strict=True) if None not in point]
    outline = [(at, low) for at, low, _ in known] + [(at, high) for at, _, high in reversed(known)]
    return {
        "x": [at for at, _ in outline],
        "y": [value for _, value in outline],
        "mode": "none",
        "fill": "toself",
        "fillcolor": translucent(colour, 0.16),
        "hoverinfo": "skip",
    }


def _whiskers(series: dict[str, Any]) -> dict[str, Any]:
    def reach(ends: list[float | None]) -> list[float | None]:
        pairs = zip(series["y"], ends, strict=True)
        return [None if y is None or end is None else abs(end - y) for y, end in pairs]

    return {"array": reach(series["high"]), "arrayminus": reach(series["low"]), "thickness": 1.5, "width": 0}
