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
    Trace,
    axis,
    axis_for,
    category_axis,
    markers,
    plot,
    rows_axis,
    shortened,
)
from .tables import Mark, strips, table

Finding = dict[str, Any]

_MAX_MARKED_POINTS = 25
_MAX_CELLS_WRITTEN = 12
_MAX_ROWS_OF_A_SMALL_GRID = 5
_MAX_NAMES_IN_A_THIRD = 4
_MAX_ROW_NAME_LENGTH = 30
_MAX_PIXELS_OF_A_SMALL_PICTURE = 128**2
_PIXELS_A_LETTER = 7
_PIXELS_A_CELL = 15
_COUNT_SHADES = [[0, "#f7fafc"], [0.02, "#d8e7f4"], [0.15, "#a9cde6"], [0.5, "#5ba3d0"], [1, "#08306b"]]
"""Steep at first, so that a few mistakes show beside many hits."""
_SWARM_BINS = 60
_SWARM_HEIGHT = 0.38


def findings_page(
    title: str,
    summary: str,
    findings: Sequence[Any],
    *,
    rows: bool = False,
    notes: Sequence[str] = (),
    warnings: Sequence[str] = (),
) -> str:
    """The HTML of a page of findings that belong to no study's report.

    Args:
        title: The page's heading.
        summary: The words under the heading.
        findings: Instances of the classes in `objectives.findings`, or their plain data.
        rows: Whether to include the findings that show the user's rows.
        notes: Remarks to list on the page.
        warnings: Warnings to list on the page.
    """
    sections = sections_of(plain(findings), Palette(), rows=rows)
    return render("findings.html", sections, title=title, summary=summary, notes=notes, warnings=warnings)


def sections_of(findings: Iterable[Finding], palette: Palette, *, rows: bool) -> list[Section]:
    """Sections in the order of their first finding. `rows` lets in findings that show the user's rows."""
    panels: dict[str, list[Panel]] = {}
    findings = list(findings)
    palette.reserve(_names_to_reserve(findings))
    for finding in findings:
        if rows or not finding["raw_rows"]:
            panels.setdefault(finding["section"], []).append(draw(finding, palette))
    return [_section(title, members) for title, members in panels.items()]


def _names_to_reserve(findings: Sequence[Finding]) -> list[str]:
    """The series of each plot that has several, if any of them is in another plot too."""
    names_by_plot = [_names_in_style(finding.get("series", ()), "plain") for finding in findings]
    plots_with = Counter(name for names in names_by_plot for name in set(names))
    reserved = []
    for names in names_by_plot:
        if len(names) > 1 and any(plots_with[name] > 1 for name in names):
            reserved += names
    return reserved


def _names_in_style(all_series: Iterable[dict[str, Any]], style: str) -> list[str]:
    return [series["name"] for series in all_series if series["style"] == style]


def _fits_a_third(panel: Panel) -> bool:
    if panel.view != "plot" or "height" in panel.content["layout"]:
        return False
    return len(panel.key) <= _MAX_NAMES_IN_A_THIRD


def _section(title: str, panels: list[Panel]) -> Section:
    for fits, group in groupby(panels, _fits_a_third):
        run = list(group)
        if fits and len(run) not in (1, 2, 4):  # So many panels fill their rows two abreast.
            for panel in run:
                panel.size = "third"
    section = Section(title, panels)
    if len(panels) > 1 and len({panel.note for panel in panels}) == 1:  # A shared note is said once.
        section.note = panels[0].note
        for panel in panels:
            panel.note = ""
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
    kind = finding["kind"]
    all_series = finding["series"]
    faint = [series for series in all_series if series["style"] == "faint"]
    named = [series for series in all_series if series["style"] != "faint"]
    solid = _names_in_style(named, "plain")
    colours = {series["name"]: GREY for series in named}
    is_ordered = kind == "stacked_area" and not any(name in palette for name in solid)
    if is_ordered:
        colours |= shades(solid)
    else:
        colours |= palette.for_series(solid)

    traces = []
    if faint:
        traces.append(_crowd(faint, kind))
    for series in named:
        traces += _traces(series, kind, colours[series["name"]])
    all_x = [x for series in all_series for x in series["x"]]
    all_y = [y for series in all_series for y in series["y"]]
    x_axis = axis_for(finding["x_label"], all_x, log=finding["log_x"])
    y_axis = axis_for(finding["y_label"], all_y, log=finding["log_y"])
    key = colours if len(colours) > 1 else {}
    dashed = _names_in_style(named, "reference")
    return plot(finding["title"], traces, x_axis, y_axis, note=finding["note"], key=key, dashed=dashed)


def _crowd(crowd: list[dict[str, Any]], kind: str) -> Trace:
    """All faint series as one trace with gaps, which draws many times faster than a trace for each."""
    x = []
    y = []
    for series in crowd:
        x += [*series["x"], None]
        y += [*series["y"], None]
    trace = markers(x, y, translucent(GREY, 0.35), 5) | {"hoverinfo": "skip"}
    if kind != "scatter":
        trace |= {"mode": "lines", "line": {"color": translucent(GREY, 0.3), "width": 1}}
    return trace


def _traces(series: dict[str, Any], kind: str, colour: str) -> list[Trace]:
    name = series["name"]
    x = series["x"]
    y = series["y"]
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
        bar_colour = GREY if kind == "bar" else colour
        trace["error_y"] = _error_bars(series, bar_colour)
    if kind == "bar":
        return [trace | {"type": "bar", "marker": {"color": colour}}]
    return [trace | markers(x, y, colour, 7, opacity=0.8)]


def _error_bars(series: dict[str, Any], colour: str) -> dict[str, Any]:
    y = np.array(series["y"], float)
    to_high = np.array(series["high"], float) - y
    to_low = np.array(series["low"], float) - y
    return {
        "array": plain(to_high),
        "arrayminus": plain(-to_low),
        "color": colour,
        "thickness": 1.5,
        "width": 0,
    }


def _band(series: dict[str, Any], colour: str) -> list[Trace]:
    """The shaded area between a series' low and high ends, if it has any."""
    points = zip(series["x"], series["low"] or (), series["high"] or (), strict=False)
    known = [point for point in points if None not in point]
    if not known:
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
            colour = colours[series["name"]]
            if len(colours) == 1 and label in palette:
                colour = palette[label]
            marks = rows.setdefault(label, [])
            if value is not None:
                marks.append(Mark(value, (low, high), colour, series=series["name"]))
    key = colours if len(colours) > 1 and colours.keys() != rows.keys() else {}
    label = finding["y_label"] or finding["x_label"]
    return strips(finding["title"], rows, label, from_zero=False, note=finding["note"], key=key)


def _heatmap(finding: Finding) -> Panel:
    values = finding["values"]
    x = finding["x"] or list(range(np.shape(values)[-1]))
    y = finding["y"] or list(range(len(values)))
    layout = {}
    trace = {"type": "heatmap", "x": x, "y": y, "hovertemplate": "%{x}, %{y}: %{z}<extra></extra>"}
    if finding["kind"] == "counts":
        x_axis = category_axis(finding["x_label"], x, dtick=1)
        y_axis = category_axis(finding["y_label"], y, dtick=1, autorange="reversed")
        trace |= {"z": values, "colorscale": _COUNT_SHADES, "zmin": 0, "xgap": 1, "ygap": 1}
        if max(len(x), len(y)) <= _MAX_CELLS_WRITTEN:
            trace |= {"texttemplate": "%{z:,}", "textfont": {"size": 12}, "showscale": False}
        if len(y) > _MAX_ROWS_OF_A_SMALL_GRID:
            layout = _layout_of_a_large_grid(x, y)
    else:
        x_axis = axis_for(finding["x_label"], x)
        y_axis = axis_for(finding["y_label"], y)
        trace |= {"z": list(map(_rounded, values)), "colorscale": "Viridis"}
    traces = [trace | {"colorbar": COLOUR_BAR}]
    return plot(finding["title"], traces, x_axis, y_axis, layout, note=finding["note"])


def _layout_of_a_large_grid(x: Sequence[Any], y: Sequence[Any]) -> dict[str, Any]:
    """Room for the longest names beside and under the grid, and for a line of type each."""
    for_names = _PIXELS_A_LETTER * max(len(shortened(name, MAX_TICK_LENGTH)) for name in y)
    return {
        "height": max(80 + for_names + _PIXELS_A_CELL * len(y), 320),
        "meta": {"min_width": 110 + for_names + _PIXELS_A_CELL * len(x)},
    }


def _picture(finding: Finding) -> Panel:
    """Grey levels, which the page paints on a canvas: a report may hold hundreds of pictures."""
    values = np.array(finding["values"], float, ndmin=2)
    values = np.nan_to_num(values - np.nanmin(values, initial=np.inf))
    brightest = values.max(initial=0) or 1
    levels = np.round(255 * values / brightest).astype(int).tolist()
    is_wide = values.shape[1] > 2 * len(values)
    is_large = values.size > _MAX_PIXELS_OF_A_SMALL_PICTURE
    size = "half" if is_wide or is_large else "small"
    return Panel(finding["title"], "picture", levels, finding["note"], size)


def _swarm(finding: Finding) -> Panel:
    """Rows of points that spread out where they crowd, as in a SHAP summary."""
    names = finding["labels"]
    x = np.concatenate(finding["values"])
    edges = np.linspace(x.min(), x.max(), _SWARM_BINS)
    y = np.concatenate([row + _jitter(values, edges) for row, values in enumerate(finding["values"])])
    levels = np.array([level for of_row in finding["shades"] for level in of_row], float)
    is_grey = np.isnan(levels)
    style = {"opacity": 0.75, "colorscale": [[0, BLUE], [0.5, "#b9a2b8"], [1, ORANGE]], "cmin": 0, "cmax": 1}

    def dots(is_shown: np.ndarray, colour: Any) -> Trace:
        trace = markers(_rounded(x[is_shown]), _rounded(y[is_shown]), colour, 4.5, **style)
        return trace | {"hoverinfo": "x"}

    traces = [dots(is_grey, GREY), dots(~is_grey, levels[~is_grey].tolist())]
    note = finding["note"]
    if not is_grey.all():
        note += " Blue is a low value of the column and orange a high one."
    if is_grey.any():
        note += " Grey is a category, a text or a gap."
    x_axis = axis(finding["x_label"], zeroline=True)
    y_axis = rows_axis(names, _MAX_ROW_NAME_LENGTH)
    layout = {"height": 90 + 32 * len(names)}
    return plot(finding["title"], traces, x_axis, y_axis, layout, note=note)


def _jitter(values: list[float], edges: np.ndarray) -> np.ndarray:
    """A random vertical offset for each value, larger where more values share its bin."""
    bins = np.digitize(values, edges)
    counts = np.bincount(bins)
    offsets = np.random.default_rng(0).uniform(-_SWARM_HEIGHT, _SWARM_HEIGHT, len(bins))
    return offsets * np.sqrt((counts[bins] - 1) / counts.max())


def _waterfall(finding: Finding) -> Panel:
    start = finding["start"]
    steps = finding["steps"]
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
    x_axis = axis(finding["x_label"])
    y_axis = rows_axis(names, _MAX_ROW_NAME_LENGTH)
    layout = {"height": 90 + 28 * len(names), "margin": {"r": 64}}
    return plot(finding["title"], [bars], x_axis, y_axis, layout, note=finding["note"])


def _rounded(values: Iterable[Any]) -> list[float | None]:
    """Four digits keep the file small."""
    return [None if value is None else float(f"{value:.4g}") for value in values]
