"""Steps from a base value to a result."""

from typing import Any

from ....objectives.formatting import number
from ..colours import INK, Palette
from ..figure import axis, figure, named_rows
from ..panel import Panel

_UP, _DOWN = "#d55e00", "#0072b2"


def waterfall(finding: dict[str, Any], palette: Palette) -> Panel:
    start, steps = finding["start"], finding["steps"]
    names = [f"base value: {number(start)}", *finding["labels"], f"prediction: {number(start + sum(steps))}"]
    bars = {
        "type": "waterfall",
        "orientation": "h",
        "base": start,
        "x": [0, *steps, 0],
        "y": list(range(len(names))),
        "text": ["", *(number(step, signed=True) for step in steps), ""],
        "increasing": {"marker": {"color": _UP}},
        "decreasing": {"marker": {"color": _DOWN}},
        "connector": {"line": {"color": INK, "width": 1}},
        "textposition": "outside",
        "constraintext": "none",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    plot = figure(
        [bars], axis(finding["x_label"]), named_rows(names), height=90 + 28 * len(names), margin={"r": 64}
    )
    return Panel(title=finding["title"], note=finding["note"], view="plot", content=plot)
