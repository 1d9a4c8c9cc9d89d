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
    """A measurement, to two digits of its interval's width or else to `digits` significant digits.

    Empty for no number. `signed` writes + before a positive value, and `percent` writes 0.5 as 50%.
    """
    if value is None or not math.isfinite(value):
        return ""
    factor = 100 if percent else 1
    unit = "%" if percent else ""
    value *= factor
    width = 0.0
    if interval and None not in interval:
        width = factor * abs(interval[1] - interval[0])
    decimals = _decimals(value, width, digits)
    if decimals > _MAX_DECIMALS or abs(value) >= _MAX_PLAIN:
        notation = f".{digits}g"
    else:
        value = round(value, decimals)
        notation = f",.{max(decimals, 0)}f"
    value = value + 0.0  # Adding zero turns -0.0 into 0.0.
    sign = "+" if signed and value else ""
    return f"{value:{sign}{notation}}{unit}"


def _decimals(value: float, width: float, digits: int) -> int:
    """How many decimals to round to. Under a wide interval the count is negative, as `round` takes it."""
    if 0 < width < math.inf:
        return 1 - math.floor(math.log10(width))
    if not value:
        return 0
    return max(digits - 1 - math.floor(math.log10(abs(value))), 0)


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
    """Any value, such as a setting, for a table's cell. Unlike a measurement, it has no trailing zeros."""
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if isinstance(value, int):
        return f"{value:,}"
    # From here on, the format below would write an exponent, or lack a thousands separator.
    smallest_large = min(10**digits - 0.5, 1000)
    if smallest_large <= abs(value) < _MAX_PLAIN:
        return number(value, digits=digits)
    return f"{value + 0.0:.{digits}g}"


def duration(seconds: float | None) -> str:
    """As in "40 ms", "2.5 s", "45 s", "12 min" or "3.0 h". Empty for None."""
    if seconds is None:
        return ""
    if seconds < 0.001:
        return "<1 ms"
    if seconds < 1:
        return f"{seconds / 0.001:.0f} ms"
    if seconds < 10:
        return f"{seconds:.1f} s"
    if seconds < 2 * 60:
        return f"{seconds:.0f} s"
    if seconds < 10 * 60:
        return f"{seconds / 60:.1f} min"
    if seconds < 2 * 3600:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:,.1f} h"


def counted(count: int, noun: str) -> str:
    """As in "1 trial" or "1,200 trials"."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def listed(names: Sequence[str], *, limit: int = 10) -> str:
    """As in "a, b and c". Two or more past the first `limit` are only counted."""
    if len(names) > limit + 1:
        names = [*names[:limit], f"{len(names) - limit:,} more"]
    all_but_last = ", ".join(names[:-1])
    parts = [all_but_last, *names[-1:]]
    return " and ".join(part for part in parts if part)


def plot_text(value: Any) -> str:
    """Plotly reads tags, entities and %{templates} in every label; this shows them as they were written."""
    return html.escape(str(value), quote=False).replace("%", "&#37;").replace("$", "&#36;")
