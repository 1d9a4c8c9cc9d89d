"""A report's panels as Plotly figures, for a notebook."""

import copy
from collections import Counter
from collections.abc import Sequence
from typing import Any

from ...objectives.errors import InputError, require_known
from ...objectives.formatting import plot_text
from .page import Panel, Section
from .plots import axis, rows_axis
from .tables import Mark

_PIXELS_A_ROW = 28
_PIXELS_AROUND_ROWS = 60
_PIXELS_FOR_THE_TITLE = 140
_MAX_NAME_LENGTH = 40
_MAX_MATCHES_NAMED = 12


def drawable(sections: Sequence[Section]) -> dict[str, Panel]:
    """The panels that can be figures, by their titles.

    The titles in a contender's section, and any that repeat, begin with the section's title.
    """
    pairs = [(section, panel) for section in sections for panel in section.panels if panel.view in _FIGURES]
    counts = Counter(panel.title for _, panel in pairs)
    panels = {}
    for section, panel in pairs:
        title = panel.title
        if section.colour or counts[title] > 1:
            title = f"{section.title}: {title}"
        panels[title] = panel
    return panels


def figure(panels: dict[str, Panel], name: str) -> Any:
    """The figure of a panel. `name` is its title, or a part of only one title, in any case."""
    import plotly.graph_objects

    title = _title_for(name, panels)
    panel = panels[title]
    drawn = plotly.graph_objects.Figure(_FIGURES[panel.view](panel))
    drawn.update_layout(template="plotly_white", title_text=plot_text(title), showlegend=bool(panel.key))
    if drawn.layout.height:  # pyright: ignore[reportAttributeAccessIssue]
        height = drawn.layout.height + _PIXELS_FOR_THE_TITLE  # pyright: ignore[reportAttributeAccessIssue]
        drawn.update_layout(height=height)
    return drawn


def _title_for(name: str, panels: dict[str, Panel]) -> str:
    wanted = _folded(str(name))
    matches = [title for title in panels if _folded(title) == wanted]
    if not matches:
        matches = [title for title in panels if wanted in _folded(title)]
    if len(matches) > 1:
        named = ", ".join(map(repr, matches[:_MAX_MATCHES_NAMED]))
        raise InputError(f"{name!r} could be any of these plots: {named}.")
    title = matches[0] if matches else name
    require_known("plot", title, panels)
    return title


def _folded(title: str) -> str:
    return title.casefold().replace("_", " ")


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
    by_series: dict[str, list[tuple[int, Mark]]] = {}
    for place, marks in enumerate(rows.values()):
        for mark in marks:
            by_series.setdefault(mark.series, []).append((place, mark))
    traces = [_series_of_marks(series, placed) for series, placed in by_series.items()]
    layout = {
        "xaxis": axis(panel.content["label"]),
        "yaxis": rows_axis(list(rows), _MAX_NAME_LENGTH),
        "height": _PIXELS_AROUND_ROWS + _PIXELS_A_ROW * len(rows),
    }
    return {"data": traces, "layout": layout}


def _series_of_marks(series: str, placed: Sequence[tuple[int, Mark]]) -> dict[str, Any]:
    """A trace of marks with their intervals, each in the row of its place."""
    places, marks = zip(*placed, strict=True)
    above = []
    below = []
    for mark in marks:
        low, high = mark.interval or (mark.value, mark.value)
        above.append(high - mark.value)
        below.append(mark.value - low)
    return {
        "x": [mark.value for mark in marks],
        "y": places,
        "name": plot_text(series),
        "mode": "markers",
        "marker": {"color": [mark.colour for mark in marks], "size": 10},
        "error_x": {"array": above, "arrayminus": below, "color": "grey", "width": 0},
        "hoverinfo": "x",
    }


def _picture(panel: Panel) -> dict[str, Any]:
    trace = {"type": "heatmap", "z": panel.content, "colorscale": "gray", "showscale": False}
    y_axis = {"visible": False, "autorange": "reversed", "scaleanchor": "x"}
    return {"data": [trace], "layout": {"xaxis": {"visible": False}, "yaxis": y_axis}}


_FIGURES = {"plot": _plot, "ranked": _ranked, "picture": _picture}
