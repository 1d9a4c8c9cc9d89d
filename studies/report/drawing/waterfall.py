"""Steps from a base value to a result."""

from itertools import accumulate
from typing import Any

from ....objectives.formatting import cell
from ..colours import INK, Palette
from ..figure import axis, compact, figure, named_rows
from ..panel import Panel

_UP, _DOWN = "#d55e00", "#0072b2"
_ROOM_FOR_TEXT = 0.22


def waterfall(finding: dict[str, Any], palette: Palette) -> Panel:
    steps = finding["steps"]
    levels = list(accumulate(steps, initial=finding["start"]))
    bars = {
        "type": "bar",
        "orientation": "h",
        "y": list(range(1, len(levels))),
        "x": compact(steps),
        "base": compact(levels[:-1]),
        "width": 0.66,
        "marker": {"color": [_UP if step > 0 else _DOWN for step in steps]},
        "text": [("+" if step > 0 else "−") + cell(abs(step), 3) for step in steps],
        "textposition": "outside",
        "constraintext": "none",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    links = {
        "x": compact(x for level in levels for x in (level, level, None)),
        "y": [y for row in range(len(levels)) for y in (row, row + 1, None)],
        "mode": "lines",
        "line": {"color": INK, "width": 0.7},
        "hoverinfo": "skip",
    }
    ends = {
        "x": compact([levels[0], levels[-1]]),
        "y": [0, len(levels)],
        "mode": "markers+text",
        "marker": {"color": INK, "size": 9},
        "text": [cell(levels[0]), cell(levels[-1])],
        "textposition": "middle right",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    room = _ROOM_FOR_TEXT * (max(levels) - min(levels)) or 1.0
    x_axis = axis(finding["x_label"], range=[min(levels) - room, max(levels) + room], zeroline=False)
    names = ["base value", *finding["labels"], "prediction"]
    plot = figure([links, bars, ends], x_axis, named_rows(names), height=90 + 28 * len(names))
    return Panel(title=finding["title"], note=finding["note"], view="plot", content=plot)
