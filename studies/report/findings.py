"""Draw findings, which come as the plain data of the classes in `objectives.findings`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, zip_longest
from typing import Any

import numpy as np

from ...objectives.formatting import number, plot_text
from ..plain import plain
from .colours import BLUE, GREY, INK, ORANGE, Palette, shades, translucent
from .page import Panel, Section, render
from .plots import (
    COLOUR_BAR,
    MAX_TICK_LENGTH,
    Axis,
    Trace,
    axis,
    axis_for,
    category_axis,
    markers,
    named_ticks,
    plot,
    shortened,
)
from .tables import Mark, strips, table

Finding = dict[str, Any]

_MAX_MARKED_POINTS = 25
_MAX_CELLS_WRITTEN, _MAX_ROWS_OF_A_SMALL_GRID = 12, 5
_COUNT_SHADES = [[0, "#f7fafc"], [0.02, "#d8e7f4"], [0.15, "#a9cde6"], [0.5, "#5ba3d0"], [1, "#08306b"]]
"""Steep at first, so that a few mistakes show beside many hits."""
_SWARM_BINS, _SWARM_HEIGHT = 60, 0.38


def findings_page(
    title: str,
    summary: str,
    findings: Sequence[Any],
    *,
    rows: bool = False,
    notes: Sequence[str] = (),
    warnings: Sequence[str] = (),
) -> str:
    """A page of findings that belong to no study's report."""
    sections = sections_of(plain(findings), Palette(), rows=rows)
    return render("findings.html", sections, title=title, summary=summary, notes=notes, warnings=warnings)


def sections_of(findings: Iterable[Finding], palette: Palette, *, rows: bool) -> list[Section]:
    """Sections in the order of their first finding. `rows` lets in findings that show the user's rows."""
    panels: dict[str, list[Panel]] = {}
    findings = list(findings)
    names = [
        [each["name"] for each in finding.get("series", ()) if each["style"] == "plain"]
        for finding in findings
    ]
    plots_of = Counter(name for own in names for name in set(own))
    palette.reserve(
        name for own in names if own[1:] and any(plots_of[each] > 1 for each in own) for name in own
    )
    for finding in findings:
        if rows or not finding["raw_rows"]:
            panels.setdefault(finding["section"], []).append(draw(finding, palette))
    return [_section(*each) for each in panels.items()]


def _section(title: str, panels: list[Panel]) -> Section:
    def fits_a_third(panel: Panel) -> bool:
        return panel.view == "plot" and "height" not in panel.content["layout"] and len(panel.key) <= 4

    for fits, group in groupby(panels, fits_a_third):
        if fits and len(run := list(group)) not in (1, 2, 4):  # Those fill their rows two abreast.
            for panel in run:
                panel.size = "third"
    section = Section(title, panels)
    if len(panels) > 1 and len({panel.note for panel in panels}) == 1:  # A shared note is said once.
        for panel in panels:
            section.note, panel.note = panel.note, ""
    return section


def draw(finding: Finding, palette: Palette) -> Panel:
    match finding["kind"]:
        case "line" | "scatter" | "bar" | "stacked_area":
            return _chart(finding, palette)
        case "ranked":
            return _ranked(finding, palette)
        case "listing":
            return table(finding["title"], finding["columns"], finding["rows"], note=finding["note"])
        case "counts" | "field":
            return _heatmap(finding)
        case "picture":
            return _picture(finding)
        case "swarm":
            return _swarm(finding)
        case "waterfall":
            return _waterfall(finding)
    return Panel(finding["title"], note="Upgrade bakeoff to see this plot.")


def _chart(finding: Finding, palette: Palette) -> Panel:
    every, kind = finding["series"], finding["kind"]
    named = [each for each in every if each["style"] != "faint"]
    solid = [each["name"] for each in named if each["style"] == "plain"]
    is_ordered = kind == "stacked_area" and not any(name in palette for name in solid)
    colours = {each["name"]: GREY for each in named}
    colours |= shades(solid) if is_ordered else palette.for_series(solid)
    traces = [_crowd([each for each in every if each["style"] == "faint"], kind)] if named != every else []
    for series in named:
        traces += _traces(series, kind, colours[series["name"]])
    x_axis = axis_for(finding["x_label"], [x for each in every for x in each["x"]], log=finding["log_x"])
    y_axis = axis_for(finding["y_label"], [y for each in every for y in each["y"]], log=finding["log_y"])
    key = colours if len(colours) > 1 else {}
    dashed = [each["name"] for each in named if each["style"] == "reference"]
    return plot(finding["title"], traces, x_axis, y_axis, note=finding["note"], key=key, dashed=dashed)


def _crowd(crowd: list[dict[str, Any]], kind: str) -> Trace:
    """All faint series as one trace with gaps, which draws many times faster than a trace for each."""
    x, y = ([value for each in crowd for value in (*each[key], None)] for key in ("x", "y"))
    trace = markers(x, y, translucent(GREY, 0.35), 5) | {"hoverinfo": "skip"}
    lines = {"mode": "lines", "line": {"color": translucent(GREY, 0.3), "width": 1}}
    return trace if kind == "scatter" else trace | lines


def _traces(series: dict[str, Any], kind: str, colour: str) -> list[Trace]:
    name, x, y = series["name"], series["x"], series["y"]
    trace = {"x": x, "y": y, "name": plot_text(name), "legendgroup": name}
    if kind == "stacked_area":
        edge = {"color": "white", "width": 0.5}
        return [trace | {"mode": "lines", "stackgroup": "all", "fillcolor": colour, "line": edge}]
    if series["style"] == "reference":
        trace |= {"mode": "lines", "line": {"color": colour, "dash": "dash", "width": 1.5}}
        return [*_band(series, colour), trace]
    if kind == "line":
        mode = "lines" if len(x) > _MAX_MARKED_POINTS else "lines+markers"
        trace |= {"mode": mode, "line": {"color": colour, "width": 2}, "marker": {"size": 5}}
        return [*_band(series, colour), trace]
    if series["low"] and series["high"]:
        above, below = (np.array(series[end], float) - np.array(y, float) for end in ("high", "low"))
        reach = {"array": plain(above), "arrayminus": plain(-below)}
        trace["error_y"] = reach | {"color": GREY if kind == "bar" else colour, "thickness": 1.5, "width": 0}
    if kind == "bar":
        return [trace | {"type": "bar", "marker": {"color": colour}}]
    return [trace | markers(x, y, colour, 7, opacity=0.8)]


def _band(series: dict[str, Any], colour: str) -> list[Trace]:
    points = zip(series["x"], series["low"] or (), series["high"] or (), strict=False)
    if not (known := [point for point in points if None not in point]):
        return []
    x, low, high = zip(*known, strict=True)
    style = {"mode": "none", "fill": "toself", "fillcolor": translucent(colour, 0.16), "hoverinfo": "skip"}
    return [{"x": x + x[::-1], "y": low + high[::-1], "legendgroup": series["name"], **style}]


def _ranked(finding: Finding, palette: Palette) -> Panel:
    colours = palette.for_series([series["name"] for series in finding["series"]])
    rows: dict[str, list[Mark]] = {}
    for series in finding["series"]:
        points = zip_longest(map(str, series["x"]), series["y"], series["low"] or (), series["high"] or ())
        for label, value, low, high in points:
            colour = palette[label] if len(colours) == 1 and label in palette else colours[series["name"]]
            marks = rows.setdefault(label, [])
            if value is not None:
                marks.append(Mark(value, (low, high), colour, series=series["name"]))
    key = colours if len(colours) > 1 and colours.keys() != rows.keys() else {}
    label = finding["y_label"] or finding["x_label"]
    return strips(finding["title"], rows, label, from_zero=False, note=finding["note"], key=key)


def _heatmap(finding: Finding) -> Panel:
    values, layout = finding["values"], {}
    x, y = finding["x"] or list(range(np.shape(values)[-1])), finding["y"] or list(range(len(values)))
    trace = {"type": "heatmap", "x": x, "y": y, "hovertemplate": "%{x}, %{y}: %{z}<extra></extra>"}
    if finding["kind"] == "counts":
        x_axis = category_axis(finding["x_label"], x, dtick=1)
        y_axis = category_axis(finding["y_label"], y, dtick=1, autorange="reversed")
        trace |= {"z": values, "colorscale": _COUNT_SHADES, "zmin": 0, "xgap": 1, "ygap": 1}
        if max(len(x), len(y)) <= _MAX_CELLS_WRITTEN:
            trace |= {"texttemplate": "%{z:,}", "textfont": {"size": 12}, "showscale": False}
        if len(y) > _MAX_ROWS_OF_A_SMALL_GRID:
            # Room for the longest names beside and under the grid, and for a line of type each.
            names = 7 * max(len(shortened(name, MAX_TICK_LENGTH)) for name in y)
            layout["height"] = max(80 + names + 15 * len(y), 320)
            layout["meta"] = {"min_width": 110 + names + 15 * len(x)}
    else:
        x_axis, y_axis = axis_for(finding["x_label"], x), axis_for(finding["y_label"], y)
        trace |= {"z": list(map(_rounded, values)), "colorscale": "Viridis"}
    traces = [trace | {"colorbar": COLOUR_BAR}]
    return plot(finding["title"], traces, x_axis, y_axis, layout, note=finding["note"])


def _picture(finding: Finding) -> Panel:
    """Grey levels, which the page paints on a canvas: a report may hold hundreds of pictures."""
    values = np.array(finding["values"], float, ndmin=2)
    values = np.nan_to_num(values - np.nanmin(values, initial=np.inf))
    levels = np.round(255 * values / (values.max(initial=0) or 1)).astype(int).tolist()
    size = "half" if values.shape[1] > 2 * len(values) or values.size > 128**2 else "small"
    return Panel(finding["title"], "picture", levels, finding["note"], size)


def _swarm(finding: Finding) -> Panel:
    """Rows of points that spread out where they crowd, as in a SHAP summary."""
    x, names = np.concatenate(finding["values"]), finding["labels"]
    edges = np.linspace(x.min(), x.max(), _SWARM_BINS)
    y = np.concatenate([row + _jitter(each, edges) for row, each in enumerate(finding["values"])])
    levels = np.array([level for each in finding["shades"] for level in each], float)
    is_grey = np.isnan(levels)
    style = {"opacity": 0.75, "colorscale": [[0, BLUE], [0.5, "#b9a2b8"], [1, ORANGE]], "cmin": 0, "cmax": 1}
    traces = [
        markers(_rounded(x[points]), _rounded(y[points]), colour, 4.5, **style) | {"hoverinfo": "x"}
        for points, colour in [(is_grey, GREY), (~is_grey, levels[~is_grey].tolist())]
    ]
    note = finding["note"]
    note += "" if is_grey.all() else " Blue is a low value of the column and orange a high one."
    note += " Grey is a category, a text or a gap." if is_grey.any() else ""
    x_axis, layout = axis(finding["x_label"], zeroline=True), {"height": 90 + 32 * len(names)}
    return plot(finding["title"], traces, x_axis, _rows_axis(names), layout, note=note)


def _jitter(values: list[float], edges: np.ndarray) -> np.ndarray:
    bins = np.digitize(values, edges)
    counts = np.bincount(bins)
    offsets = np.random.default_rng(0).uniform(-_SWARM_HEIGHT, _SWARM_HEIGHT, len(bins))
    return offsets * np.sqrt((counts[bins] - 1) / counts.max())


def _waterfall(finding: Finding) -> Panel:
    start, steps = finding["start"], finding["steps"]
    names = [f"base value: {number(start)}", *finding["labels"], f"prediction: {number(start + sum(steps))}"]
    bars = {
        "type": "waterfall",
        "orientation": "h",
        "base": start,
        "x": [0, *steps, 0],
        "y": list(range(len(names))),
        "text": ["", *(number(step, signed=True) for step in steps), ""],
        "increasing": {"marker": {"color": ORANGE}},
        "decreasing": {"marker": {"color": BLUE}},
        "connector": {"line": {"color": INK, "width": 1}},
        "textposition": "outside",
        "constraintext": "none",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    x_axis, layout = axis(finding["x_label"]), {"height": 90 + 28 * len(names), "margin": {"r": 64}}
    return plot(finding["title"], [bars], x_axis, _rows_axis(names), layout, note=finding["note"])


def _rows_axis(names: Sequence[str]) -> Axis:
    return named_ticks(names, 30, range=[len(names) - 0.4, -0.6])


def _rounded(values: Iterable[Any]) -> list[float | None]:
    """Four digits keep the file small."""
    return [None if value is None else float(f"{value:.4g}") for value in values]
