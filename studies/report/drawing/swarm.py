"""Rows of points that spread out where they crowd, as in a SHAP summary."""

from typing import Any

import numpy as np

from ..colours import GREY, Palette
from ..figure import axis, figure, named_rows
from ..panel import Panel

_LOW, _MIDDLE, _HIGH = "#0072b2", "#b9a2b8", "#d55e00"
_BINS, _HEIGHT = 60, 0.38


def swarm(finding: dict[str, Any], palette: Palette) -> Panel:
    every = np.concatenate(finding["values"])
    edges = np.linspace(every.min(), every.max(), _BINS)
    heights = np.concatenate([row + _spread(each, edges) for row, each in enumerate(finding["values"])])
    shades = np.array([shade for each in finding["shades"] for shade in each], float)
    is_shaded = ~np.isnan(shades)
    scale = {"colorscale": [[0, _LOW], [0.5, _MIDDLE], [1, _HIGH]], "cmin": 0, "cmax": 1}
    traces = [
        {
            "x": [float(f"{value:.4g}") for value in every[points]],
            "y": heights[points].round(3).tolist(),
            "mode": "markers",
            "marker": {"size": 4.5, "opacity": 0.75, **marker},
            "hoverinfo": "x",
        }
        for points, marker in [
            (~is_shaded, {"color": GREY}),
            (is_shaded, {"color": shades[is_shaded].tolist(), **scale}),
        ]
    ]
    note = finding["note"] + " Blue is a low value of the column and orange a high one." * bool(
        is_shaded.any()
    )
    note += " Grey is a category, a text or a gap." * (not is_shaded.all())
    x_axis = axis(finding["x_label"], zeroline=True)
    plot = figure(traces, x_axis, named_rows(finding["labels"]), height=90 + 32 * len(finding["labels"]))
    return Panel(title=finding["title"], note=note, view="plot", content=plot)


def _spread(values: list[float], edges: np.ndarray) -> np.ndarray:
    bins = np.digitize(values, edges)
    crowds = np.bincount(bins)
    scatter = np.random.default_rng(0).uniform(-_HEIGHT, _HEIGHT, len(bins))
    return scatter * np.sqrt((crowds[bins] - 1) / crowds.max())
