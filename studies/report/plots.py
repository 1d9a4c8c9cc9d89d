"""Plotly figures as plain JSON.

`optuna.visualization` added half a second to a report, and restyling its plots took as much code as drawing
them. See docs/benchmarks/reports.md.
"""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from optuna.trial import FrozenTrial

from ...objectives.formatting import cell, plot_text
from .page import Panel

T = TypeVar("T")
Axis = dict[str, Any]
Trace = dict[str, Any]

COLOUR_BAR = {"thickness": 10, "outlinewidth": 0}
MAX_TICK_LENGTH = 22
_MAX_TITLE_LENGTH = 48
_MAX_TICK_STEPS = 6
_MIN_RATIO_FOR_LOG_TICKS = 5
_RATIO_FOR_POWERS_ONLY = 100
"""A log axis whose ends are closer than this has ticks at 2 and 5 times a power of ten too."""
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def plot(title: str, traces: list[Trace], x: Axis, y: Axis, layout: Any = None, **panel: Any) -> Panel:
    """A panel with a figure, whose categories are escaped so that Plotly shows them as they were written."""
    for key, of_key in (("x", x), ("y", y)):
        if of_key["type"] != "category":
            continue
        for trace in traces:
            trace[key] = [None if value is None else plot_text(value) for value in trace[key]]
    figure = {"data": traces, "layout": {"xaxis": x, "yaxis": y, **(layout or {})}}
    return Panel(title, "plot", figure, **panel)


def markers(x: Iterable[Any], y: Iterable[Any], colour: Any, size: float, **style: Any) -> Trace:
    return {"x": list(x), "y": list(y), "mode": "markers", "marker": {"color": colour, "size": size, **style}}


def rings(x: Iterable[Any], y: Iterable[Any], colour: str) -> Trace:
    return markers(x, y, colour, 15, symbol="circle-open", line={"width": 2}) | {"hoverinfo": "skip"}


def trial_hover(trials: Iterable[FrozenTrial], name: str = "trial") -> Trace:
    """What to add to a trace with a point for each trial."""
    template = plot_text(name) + " #%{customdata}: %{x}, %{y}<extra></extra>"
    return {"customdata": [trial.number for trial in trials], "hovertemplate": template}


def axis(title: str = "", *, log: bool = False, **more: Any) -> Axis:
    text = plot_text(shortened(title, _MAX_TITLE_LENGTH))
    scale = "log" if log else "linear"
    return {"title": {"text": text}, "type": scale, **more}


def category_axis(title: str, values: Iterable[Any], **more: Any) -> Axis:
    labels = {plot_text(value): plot_text(shortened(value, MAX_TICK_LENGTH)) for value in values}
    order = {"categoryorder": "array", "categoryarray": list(labels)}
    return axis(title, type="category", labelalias=labels, showgrid=False, **order, **more)


def axis_for(title: str, values: Iterable[Any], *, log: bool = False) -> Axis:
    """An axis of numbers, dates or categories, whichever the values are."""
    given = [value for value in values if value is not None]
    if all(isinstance(value, int | float) and not isinstance(value, bool) for value in given):
        drawable = [value for value in given if value > 0 or not log]
        return axis(title, log=log, **_ticks(drawable, log=log))
    if all(isinstance(value, str) and _ISO_DAY.match(value) for value in given):
        return axis(title, type="date")
    return category_axis(title, given)


def _ticks(values: Sequence[float], *, log: bool) -> dict[str, Any]:
    """Plotly's own ticks crowd a short log axis, and put halves between whole numbers."""
    low = min(values, default=1)
    high = max(values, default=1)
    if not log or high < _MIN_RATIO_FOR_LOG_TICKS * low:
        is_few = high - low <= _MAX_TICK_STEPS and all(float(value).is_integer() for value in values)
        if not is_few:
            return {}
        return {"dtick": "L1" if log else 1}
    first = math.floor(math.log10(low))
    last = math.ceil(math.log10(high))
    factors = (1, 2, 5) if high < _RATIO_FOR_POWERS_ONLY * low else (1,)
    powers = range(first, last + 1, math.ceil((last - first) / _MAX_TICK_STEPS))
    ticks = [factor * 10.0**power for power in powers for factor in factors]
    return {"tickvals": ticks, "ticktext": [cell(tick) for tick in ticks]}


def named_ticks(names: Sequence[str], max_length: int, **more: Any) -> Axis:
    """An axis on which name i stands at i."""
    labels = [plot_text(shortened(name, max_length)) for name in names]
    return axis(tickvals=list(range(len(names))), ticktext=labels, **more)


def rows_axis(names: Sequence[str], max_length: int) -> Axis:
    """A vertical axis with a row for each name, the first at the top."""
    return named_ticks(names, max_length, range=[len(names) - 0.4, -0.6])


def shortened(label: Any, max_length: int) -> str:
    label = str(label)
    if len(label) <= max_length:
        return label
    return label[: max_length - 1] + "…"


def thinned(items: Sequence[T], count: int) -> Sequence[T]:
    """An even sample that keeps both ends."""
    if len(items) <= count:
        return items
    return [items[round(place * (len(items) - 1) / (count - 1))] for place in range(count)]
