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
_PHONE_LETTERS, _PAPER_LETTERS = 40, 85
"""A table that needs more than this across becomes a list of cards."""
_MAX_WORD_LENGTH = 14
"""Longer cells may break anywhere."""
_MIN_SHARE_OF_THE_SCALE = 0.2


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[Any]], **panel: Any) -> Panel:
    if not (cells := [list(map(cell, row)) for row in rows]):
        return Panel(title, note=panel.get("note") or "There is nothing to list.")
    by_column = list(zip(columns, *cells, strict=False))
    word_lengths = (max(map(len, " ".join(column).split()), default=0) for column in by_column)
    width = sum(min(length, _MAX_WORD_LENGTH) + 1 for length in word_lengths)
    content = {
        "columns": columns,
        "rows": cells,
        "numeric": [at for at, column in enumerate(by_column) if all(map(_NUMBER.fullmatch, column[1:]))],
        "layout": "cards" if width > _PAPER_LETTERS else "cards-on-phones" if width > _PHONE_LETTERS else "",
        "long": _MAX_WORD_LENGTH,
    }
    is_narrow = len(columns) <= _MAX_COLUMNS_IN_A_HALF and all(len("".join(row)) < 70 for row in cells)
    panel.setdefault("size", "half" if is_narrow else "full")
    return Panel(title, "listing", content, **panel)


@dataclass
class Mark:
    """A value with its interval, on a strip."""

    value: float
    interval: Any = None
    colour: str = ""
    label: str = ""
    """By default the value."""
    series: str = ""
    """Its name in the panel's key."""

    def __post_init__(self) -> None:
        if self.interval and None in self.interval:  # An end that was infinite.
            self.interval = None
        self.label = self.label or number(self.value, self.interval)


class Scale:
    """Places values along a strip that holds these marks."""

    def __init__(self, marks: Iterable[Mark]) -> None:
        ends = [end for mark in marks for end in (mark.value, *(mark.interval or ()))] or [0.0]
        self.smallest, self.largest = min(ends), max(ends)
        margin = 0.04 * (self.largest - self.smallest) or 0.05 * abs(self.largest) or 1.0
        self.low, self.high = self.smallest - margin, self.largest + margin
        self.width = self.high - self.low

    def percent(self, value: float) -> float:
        return round(min(max(100 * (value - self.low) / self.width, 0.0), 100.0), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """A few round values, with their places."""
        has_short_labels = self.width > 0.06 and max(-self.low, self.high) < 1000
        rough = self.width / (6 if has_short_labels else 4)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        values = [step * k for k in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        return [(self.percent(at), number(at, (0, 11 * step)) if at else "0") for at in values]


def scale_near_first(marks: Sequence[Mark]) -> Scale:
    """Leaves off marks so far from the first that they would squeeze the nearer half together."""
    nearest = sorted(marks, key=lambda mark: abs(mark.value - marks[0].value))
    half = max((len(nearest) + 1) // 2, 2)
    core = Scale(nearest[:half])
    wider = (Scale(nearest[:count]) for count in range(len(nearest), half, -1))
    return next((scale for scale in wider if core.width >= _MIN_SHARE_OF_THE_SCALE * scale.width), core)


def strips(
    title: str, rows: dict[str, list[Mark]], label: str = "", *, from_zero: bool = True, **panel: Any
) -> Panel:
    """A strip of marks for each name. Unless `from_zero`, the scale holds zero only if it is near."""
    marks = [mark for each in rows.values() for mark in each]
    scale = Scale(marks)
    if from_zero or (scale.smallest < 0.5 * scale.largest and scale.largest > 0.5 * scale.smallest):
        scale = Scale([Mark(0.0), *marks])
    return Panel(title, "ranked", {"rows": rows, "label": label, "scale": scale}, **panel)


class Leaderboard:
    """Contenders as `show --json` has them, each with a `colour`, `marks` and a `gain_text`."""

    def __init__(self, rows: Sequence[dict[str, Any]], palette: Palette, baseline: str | None = None) -> None:
        self.is_sealed = any(row["score"] is not None for row in rows)
        self.rows: list[dict[str, Any]] = []
        for row in rows:
            colour, value = palette[row["name"]], row["score" if self.is_sealed else "search_score"]
            marks = [] if value is None else [Mark(value, row["interval"], colour)]
            is_tuned = row["params"] and row["name"] != baseline
            gain = number(row["gain"], row["gain_interval"], signed=True) if is_tuned else ""
            self.rows.append(row | {"colour": colour, "marks": marks, "gain_text": gain})
        self.scale = scale_near_first([mark for row in self.rows for mark in row["marks"]])
        baselines = (mark.value for row in self.rows if row["name"] == baseline for mark in row["marks"])
        self.lines = [value for value in baselines if self.scale.low < value < self.scale.high]

    def has(self, key: str) -> bool:
        return any(row[key] for row in self.rows)
