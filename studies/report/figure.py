"""Plotly figures as plain JSON: its Python classes take a second to import and validate every point."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from ...objectives.formatting import cell, plot_text

T = TypeVar("T")
Figure = dict[str, Any]
Trace = dict[str, Any]

SHADES = [[0, "#f7fafc"], [0.02, "#d8e7f4"], [0.15, "#a9cde6"], [0.5, "#5ba3d0"], [1, "#08306b"]]
"""Steep at first, so that a few mistakes show beside many hits."""
_LONGEST_TICK = 22
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def shortened(label: Any, longest: int = _LONGEST_TICK) -> str:
    label = str(label)
    return label if len(label) <= longest else label[: longest - 1] + "…"


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def thinned(items: Sequence[T], most: int) -> Sequence[T]:
    """An even sample that keeps both ends."""
    if len(items) <= most:
        return items
    return [items[round(place * (len(items) - 1) / (most - 1))] for place in range(most)]


def labels(values: Iterable[Any]) -> list[str]:
    return [plot_text("missing" if value is None else value) for value in values]


def axis(title: str = "", *, log: bool = False, **more: Any) -> dict[str, Any]:
    return {"title": {"text": plot_text(shortened(title, 48))}, "type": "log" if log else "linear", **more}


def category_axis(title: str, values: Iterable[Any], **more: Any) -> dict[str, Any]:
    """For coordinates made by `labels`."""
    names = list(dict.fromkeys(values))
    short = {plot_text(name): plot_text(shortened(name)) for name in names if len(str(name)) > _LONGEST_TICK}
    order = {"categoryorder": "array", "categoryarray": labels(names)}
    return axis(title, type="category", labelalias=short, showgrid=False, **order, **more)


def axis_for(title: str, values: Sequence[Any], *, log: bool = False) -> dict[str, Any]:
    given = [value for value in values if value is not None]
    if all(map(is_number, given)):
        return axis(title, log=log, **_ticks(given, log=log))
    if all(isinstance(value, str) and _ISO_DAY.match(value) for value in given):
        return axis(title, type="date")
    return category_axis(title, values)


def _ticks(values: Sequence[float], *, log: bool) -> dict[str, Any]:
    """Plotly's own crowd a short log axis, and put halves between whole numbers."""
    values = [value for value in values if value > 0 or not log]
    if not values:
        return {}
    low, high = min(values), max(values)
    if not log or high < 5 * low:
        is_few = high - low <= 6 and all(float(value).is_integer() for value in values)
        return {"dtick": "L1" if log else 1} if is_few else {}
    first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
    factors = (1, 2, 5) if high < 100 * low else (1,)
    powers = range(first, last + 1, math.ceil((last - first) / 6))
    ticks = [factor * 10.0**power for power in powers for factor in factors]
    return {"tickvals": ticks, "ticktext": [cell(tick) for tick in ticks]}


def placed(values: Iterable[Any], on: dict[str, Any]) -> list[Any]:
    return labels(values) if on["type"] == "category" else list(values)


def figure(traces: Sequence[Trace], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> Figure:
    return {"data": list(traces), "layout": {"xaxis": x, "yaxis": y, **layout}}


def named_rows(names: Sequence[str]) -> dict[str, Any]:
    """A vertical axis on which name i stands at i, from the top."""
    ticks = {
        "tickvals": list(range(len(names))),
        "ticktext": [plot_text(shortened(name, 30)) for name in names],
    }
    return axis(range=[len(names) - 0.4, -0.6], zeroline=False, **ticks)


def rings(x: Sequence[Any], y: Sequence[Any], colour: str) -> Trace:
    marker = {"symbol": "circle-open", "size": 15, "color": colour, "line": {"width": 2}}
    return {"x": list(x), "y": list(y), "mode": "markers", "marker": marker, "hoverinfo": "skip"}
