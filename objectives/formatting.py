"""How numbers, times and lists are written, in the terminal, in reports and in messages alike."""

import html
import math
from collections.abc import Sequence
from typing import Any

_MAX_DECIMALS = 8
_MAX_PLAIN = 1e15


def number(
    value: float | None,
    interval: Sequence[float] | None = None,
    *,
    digits: int = 4,
    signed: bool = False,
    percent: bool = False,
) -> str:
    """To two digits of the interval's width, or else to `digits` significant ones. Empty for no number."""
    if value is None or not math.isfinite(value):
        return ""
    factor, unit = (100, "%") if percent else (1, "")
    value *= factor
    width = factor * abs(interval[1] - interval[0]) if interval and None not in interval else 0.0
    if 0 < width < math.inf:
        decimals = 1 - math.floor(math.log10(width))
    else:
        decimals = max(digits - 1 - math.floor(math.log10(abs(value))), 0) if value else 0
    if decimals > _MAX_DECIMALS or abs(value) >= _MAX_PLAIN:
        return f"{value + 0.0:{'+' if signed and value else ''}.{digits}g}{unit}"
    value = round(value, decimals) + 0.0  # Adding zero turns -0.0 into 0.0.
    return f"{value:{'+' if signed and value else ''},.{max(decimals, 0)}f}{unit}"


def span(interval: Sequence[float] | None, rounding: Sequence[float] | None = None, **style: Any) -> str:
    """As in "0.78 to 0.90". `rounding` is another interval to round by; `style` is as for `number`."""
    return " to ".join(number(end, rounding or interval, **style) for end in interval or ())


def with_interval(
    value: float | None,
    interval: Sequence[float] | None,
    rounding: Sequence[float] | None = None,
    **style: Any,
) -> str:
    """As in "0.84 (0.78 to 0.90)"."""
    ends = f" ({span(interval, rounding, **style)})" if interval else ""
    return number(value, rounding or interval, **style) + ends


def cell(value: Any, digits: int = 4) -> str:
    """Any value, such as a setting. Unlike a measurement, it has no trailing zeros."""
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if isinstance(value, int):
        return f"{value:,}"
    return number(value, digits=digits) if 1000 <= abs(value) < _MAX_PLAIN else f"{value + 0.0:.{digits}g}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 0.001:
        return "<1 ms"
    for unit, length, below in ("ms", 0.001, 1), ("s", 1, 120), ("min", 60, 7200):
        if seconds < below:
            return f"{seconds / length:.{1 if length >= 1 and seconds < 10 * length else 0}f} {unit}"
    return f"{seconds / 3600:,.1f} h"


def counted(count: int, noun: str) -> str:
    """As in "1 trial" or "1,200 trials"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], *, limit: int = 10) -> str:
    """As in "a, b and c". Two or more past the first `limit` are only counted."""
    names = [*names[:limit], f"{len(names) - limit:,} more"] if len(names) > limit + 1 else names
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def plot_text(value: Any) -> str:
    """Plotly reads tags, entities and %{templates} in every label; this shows them as they were written."""
    return html.escape(str(value), quote=False).replace("%", "&#37;").replace("$", "&#36;")
