"""Grids of counts, fields of values, and pictures."""

from typing import Any

from ..colours import Palette
from ..figure import SHADES, axis_for, category_axis, figure, placed
from ..panel import Panel

_MAX_CELLS_WRITTEN = 12
_MAX_ROWS_OF_A_SMALL_GRID = 5
_SHADES_OF_A_PICTURE = 255


def heatmap(finding: dict[str, Any], palette: Palette) -> Panel:
    values = finding["values"]
    x = finding["x"] or range(len(values[0]) if values else 0)
    y = finding["y"] or range(len(values))
    trace: dict[str, Any] = {"type": "heatmap", "colorbar": {"thickness": 10, "outlinewidth": 0}}
    layout = {}
    if finding["kind"] == "counts":
        x_axis = category_axis(finding["x_label"], x, dtick=1)
        y_axis = category_axis(finding["y_label"], y, dtick=1, autorange="reversed")
        trace |= {"z": values, "colorscale": SHADES, "zmin": 0, "xgap": 1, "ygap": 1}
        if max(len(x), len(y)) <= _MAX_CELLS_WRITTEN:
            trace |= {"texttemplate": "%{z:,}", "textfont": {"size": 12}, "showscale": False}
        if len(y) > _MAX_ROWS_OF_A_SMALL_GRID:
            layout["height"] = max(140 + 14 * len(y), 320)
    else:
        x_axis, y_axis = axis_for(finding["x_label"], x), axis_for(finding["y_label"], y)
        rounded = [[value and float(f"{value:.4g}") for value in row] for row in values]
        trace |= {"z": rounded, "colorscale": "Viridis"}
    trace |= {
        "x": placed(x, x_axis),
        "y": placed(y, y_axis),
        "hovertemplate": "%{x}, %{y}: %{z}<extra></extra>",
    }
    plot = figure([trace], x_axis, y_axis, **layout)
    return Panel(title=finding["title"], note=finding["note"], view="plot", content=plot)


def picture(finding: dict[str, Any], palette: Palette) -> Panel:
    """Grey levels, which the page paints on a canvas: a report may hold hundreds of pictures."""
    values = finding["values"]
    known = [value for row in values for value in row if value is not None] or [0]
    low, step = min(known), (max(known) - min(known)) / _SHADES_OF_A_PICTURE or 1
    levels = [[0 if value is None else round((value - low) / step) for value in row] for row in values]
    is_wide = bool(values) and len(values[0]) > 2 * len(values)
    return Panel(
        title=finding["title"],
        note=finding["note"],
        view="picture",
        content=levels,
        size="half" if is_wide or len(known) > 128**2 else "small",
    )
