"""A report's panels as Plotly figures, for a notebook."""

import copy
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ...objectives.errors import InputError, require_known
from ...objectives.formatting import plot_text
from .page import Panel, Section
from .plots import axis, named_ticks

_PIXELS_A_ROW = 28


def drawable(sections: Sequence[Section]) -> dict[str, Panel]:
    """By their titles. Those of a contender's section, and any that repeat, begin with the section's."""
    found = [(section, each) for section in sections for each in section.panels if each.view in _FIGURES]
    counts = Counter(panel.title for _, panel in found)
    return {
        f"{section.title}: {panel.title}" if section.colour or counts[panel.title] > 1 else panel.title: panel
        for section, panel in found
    }


def figure(panels: dict[str, Panel], name: str) -> Any:
    """`name` is a title, or a part of only one, in any case."""
    import plotly.graph_objects

    wanted = str(name).casefold().replace("_", " ")
    titles = {title: title.casefold().replace("_", " ") for title in panels}
    matches = [title for title in titles if titles[title] == wanted] or [
        each for each in titles if wanted in titles[each]
    ]
    if len(matches) > 1:
        raise InputError(f"{name!r} could be any of these plots: {', '.join(map(repr, matches[:12]))}.")
    require_known("plot", title := next(iter(matches), name), panels)
    panel = panels[title]
    drawn = plotly.graph_objects.Figure(_FIGURES[panel.view](panel))
    drawn.update_layout(template="plotly_white", title_text=plot_text(title), showlegend=bool(panel.key))
    if drawn.layout.height:  # pyright: ignore[reportAttributeAccessIssue]
        drawn.update_layout(height=drawn.layout.height + 140)  # pyright: ignore[reportAttributeAccessIssue]
    return drawn


def _plot(panel: Panel) -> dict[str, Any]:
    """The page draws its own key, so here the last trace of each series joins Plotly's legend."""
    content = copy.deepcopy(panel.content)
    unlisted = set(panel.key)
    for trace in content["data"][::-1]:
        series = trace.get("legendgroup")
        is_listed = series in unlisted and trace.get("marker", {}).get("symbol") != "circle-open"
        trace["showlegend"] = is_listed
        if is_listed:
            trace["name"] = plot_text(series)
            unlisted.remove(series)
    return content


def _ranked(panel: Panel) -> dict[str, Any]:
    rows = panel.content["rows"]
    placed = [(at, mark) for at, marks in enumerate(rows.values()) for mark in marks]
    traces = []
    for series in dict.fromkeys(mark.series for _, mark in placed):
        places, marks = zip(*(each for each in placed if each[1].series == series), strict=True)
        ends = [mark.interval or (mark.value, mark.value) for mark in marks]
        whiskers = {
            "array": [high - mark.value for mark, (_, high) in zip(marks, ends, strict=True)],
            "arrayminus": [mark.value - low for mark, (low, _) in zip(marks, ends, strict=True)],
        }
        traces.append(
            {
                "x": [mark.value for mark in marks],
                "y": places,
                "name": plot_text(series),
                "mode": "markers",
                "marker": {"color": [mark.colour for mark in marks], "size": 10},
                "error_x": whiskers | {"color": "grey", "width": 0},
                "hoverinfo": "x",
            }
        )
    y_axis = named_ticks(list(rows), 40, range=[len(rows) - 0.4, -0.6])
    height = 60 + _PIXELS_A_ROW * len(rows)
    return {
        "data": traces,
        "layout": {"xaxis": axis(panel.content["label"]), "yaxis": y_axis, "height": height},
    }


def _picture(panel: Panel) -> dict[str, Any]:
    trace = {"type": "heatmap", "z": panel.content, "colorscale": "gray", "showscale": False}
    y_axis = {"visible": False, "autorange": "reversed", "scaleanchor": "x"}
    return {"data": [trace], "layout": {"xaxis": {"visible": False}, "yaxis": y_axis}}


_FIGURES = {"plot": _plot, "ranked": _ranked, "picture": _picture}
