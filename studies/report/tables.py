"""Tables and strips of intervals. The page lays them out itself, so labels wrap and no script is needed."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ...objectives.formatting import cell, number
from .colours import Palette
from .page import Panel

_NUMBER = re.compile(r"[-+−<>≥≤]? ?[\d.,]+(e[-+]?\d+)?( ?%| m?s| min| h)?|")
_MAX_COLUMNS_IN_A_HALF = 5
_LETTERS_IN_A_HALF = 70
# A table that needs more letters across than these becomes a list of cards: on a phone, and anywhere.
_PHONE_LETTERS = 40
_PAPER_LETTERS = 85
_MAX_WORD_LENGTH = 14
"""Longer cells may break anywhere."""
_MIN_SHARE_OF_THE_SCALE = 0.2
_LARGE_UNITS = ((1e6, "M"), (1e3, "k"))
_MARGIN = 0.04
"""At each end of a scale, as a share of its marks' span."""
_MARGIN_OF_A_POINT = 0.05
"""Where the marks span nothing, as a share of their value."""
_NEAR_ZERO = 0.5
"""Zero is near if the marks' end that is closer to it is under this share of the other end."""


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[Any]], **panel: Any) -> Panel:
    cells = [list(map(cell, row)) for row in rows]
    if not cells:
        return Panel(title, note=panel.get("note") or "There is nothing to list.")
    by_column = list(zip(columns, *cells, strict=False))
    numeric = [place for place, column in enumerate(by_column) if all(map(_NUMBER.fullmatch, column[1:]))]
    content = {
        "columns": columns,
        "rows": cells,
        "numeric": numeric,
        "layout": _layout(by_column),
        "long": _MAX_WORD_LENGTH,
    }
    has_short_rows = all(len("".join(row)) < _LETTERS_IN_A_HALF for row in cells)
    size = "half" if len(columns) <= _MAX_COLUMNS_IN_A_HALF and has_short_rows else "full"
    panel.setdefault("size", size)
    return Panel(title, "listing", content, **panel)


def _layout(by_column: Sequence[Sequence[str]]) -> str:
    """Where a table becomes cards, judged by the width of each column's longest word."""
    width = 0
    for column in by_column:
        words = " ".join(column).split()
        longest = max(map(len, words), default=0)
        width += min(longest, _MAX_WORD_LENGTH) + 1
    if width > _PAPER_LETTERS:
        return "cards"
    if width > _PHONE_LETTERS:
        return "cards-on-phones"
    return ""


@dataclass
class Mark:
    """A value with its interval, on a strip."""

    value: float
    interval: Any = None
    colour: str = ""
    label: str = ""
    """By default the value."""
    series: str = ""
    """The mark's name in the panel's key."""

    def __post_init__(self) -> None:
        if self.interval and None in self.interval:  # An end that was infinite.
            self.interval = None
        self.label = self.label or number(self.value, self.interval)


class Scale:
    """Places values along a strip that holds these marks."""

    def __init__(self, marks: Iterable[Mark]) -> None:
        ends = [end for mark in marks for end in (mark.value, *(mark.interval or ()))]
        self.smallest = min(ends, default=0.0)
        self.largest = max(ends, default=0.0)
        margin = _MARGIN * (self.largest - self.smallest)
        if not margin:
            margin = _MARGIN_OF_A_POINT * abs(self.largest) or 1.0
        self.low = self.smallest - margin
        self.high = self.largest + margin
        self.width = self.high - self.low

    def percent(self, value: float) -> float:
        """The value's place along the strip, from 0 to 100."""
        place = 100 * (value - self.low) / self.width
        return round(min(max(place, 0.0), 100.0), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """A few round values, with their places."""
        has_short_labels = self.width > 0.06 and max(-self.low, self.high) < 1000
        count = 6 if has_short_labels else 4
        rough = self.width / count
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.ceil(self.low / step)
        last = math.floor(self.high / step)
        ticks = []
        for multiple in range(first, last + 1):
            value = step * multiple
            ticks.append((self.percent(value), _tick_label(value, step)))
        return ticks


def _tick_label(value: float, step: float) -> str:
    """Short, since a strip is narrow and its labels must not touch."""
    if not value:
        return "0"
    for size, suffix in _LARGE_UNITS:
        if step >= size:
            return f"{value / size:,.0f}{suffix}"
    return number(value, (0, 11 * step))


def scale_near_first(marks: Sequence[Mark]) -> Scale:
    """Leaves off marks so far from the first that they would squeeze the nearer half together."""
    nearest = sorted(marks, key=lambda mark: abs(mark.value - marks[0].value))
    half = max((len(nearest) + 1) // 2, 2)
    core = Scale(nearest[:half])
    for count in range(len(nearest), half, -1):
        wider = Scale(nearest[:count])
        if core.width >= _MIN_SHARE_OF_THE_SCALE * wider.width:
            return wider
    return core


def strips(
    title: str, rows: dict[str, list[Mark]], label: str = "", *, from_zero: bool = True, **panel: Any
) -> Panel:
    """A strip of marks for each name. Unless `from_zero`, the scale holds zero only if it is near."""
    marks = [mark for row in rows.values() for mark in row]
    scale = Scale(marks)
    is_zero_near = scale.smallest < _NEAR_ZERO * scale.largest and scale.largest > _NEAR_ZERO * scale.smallest
    if from_zero or is_zero_near:
        scale = Scale([Mark(0.0), *marks])
    return Panel(title, "ranked", {"rows": rows, "label": label, "scale": scale}, **panel)


class Leaderboard:
    """Contenders as `show --json` has them, each with a `colour`, `marks` and a `gain_text`."""

    def __init__(self, rows: Sequence[dict[str, Any]], palette: Palette, baseline: str | None = None) -> None:
        self.is_sealed = any(row["score"] is not None for row in rows)
        self.rows: list[dict[str, Any]] = []
        score_key = "score" if self.is_sealed else "search_score"
        for row in rows:
            colour = palette[row["name"]]
            marks = []
            if row[score_key] is not None:
                marks.append(Mark(row[score_key], row["interval"], colour))
            gain = ""
            if row["params"] and row["name"] != baseline:
                gain = number(row["gain"], row["gain_interval"], signed=True)
            self.rows.append(row | {"colour": colour, "marks": marks, "gain_text": gain})
        self.scale = scale_near_first([mark for row in self.rows for mark in row["marks"]])
        baselines = (mark.value for row in self.rows if row["name"] == baseline for mark in row["marks"])
        self.lines = [value for value in baselines if self.scale.low < value < self.scale.high]

    def has(self, key: str) -> bool:
        return any(row[key] for row in self.rows)
