"""Findings that the page lays out itself, so that long labels wrap and nothing needs a script."""

import re
from dataclasses import dataclass
from typing import Any

from ....objectives.formatting import cell, number, span
from ...verdict.record import Interval
from ..colours import Palette
from ..panel import Panel, Size
from ..scale import Scale

_FIGURE = re.compile(r"[-+−<>≥≤]? ?[\d.,]+(e[-+]?\d+)?( ?%| m?s| min| h)?|")
_MAX_COLUMNS_IN_A_HALF = 5
_PHONE_LETTERS, _PAPER_LETTERS = 40, 85
"""A table that needs more than this across becomes a list of cards."""
_LONGEST_WORD = 14
"""Longer cells may break anywhere."""


@dataclass
class Mark:
    """A value with its interval, on a strip."""

    value: float
    interval: Interval | None
    colour: str
    text: str = ""
    """In place of the value."""
    series: str = ""
    """Its name in the panel's key."""

    @property
    def label(self) -> str:
        return self.text or number(self.value, self.interval)

    def __post_init__(self) -> None:
        if self.interval and None in self.interval:  # An end that was infinite.
            self.interval = None

    @property
    def range(self) -> str:
        return span(self.interval)


def listing(finding: dict[str, Any], palette: Palette) -> Panel:
    return table(finding["title"], finding["columns"], finding["rows"], note=finding["note"])


def table(
    title: str, columns: list[str], rows: list[list[Any]], *, note: str = "", size: Size | None = None
) -> Panel:
    if not rows:
        return Panel(title=title, note=note or "There is nothing to list.")
    cells = [list(map(cell, row)) for row in rows]
    figures = [all(map(_FIGURE.fullmatch, column)) for column in zip(*cells, strict=False)]
    is_narrow = len(columns) <= _MAX_COLUMNS_IN_A_HALF and all(len("".join(row)) < 70 for row in cells)
    longest_words = (
        max(map(len, " ".join(column).split()), default=0) for column in zip(columns, *cells, strict=False)
    )
    width = sum(min(length, _LONGEST_WORD) + 1 for length in longest_words)
    layout = "cards" if width > _PAPER_LETTERS else "cards-on-phones" if width > _PHONE_LETTERS else ""
    content = {"columns": columns, "rows": cells, "figures": figures, "layout": layout, "long": _LONGEST_WORD}
    return Panel(
        title=title,
        note=note,
        view="listing",
        content=content,
        size=size or ("half" if is_narrow else "full"),
    )


def ranked(finding: dict[str, Any], palette: Palette) -> Panel:
    every = [each for each in finding["series"] if each["style"] != "reference"]
    colours = palette.for_series(each["name"] for each in every)
    rows: dict[str, list[Mark]] = {}
    for series in every:
        nothing: list[Any] = [None] * len(series["y"])
        points = zip(
            series["x"], series["y"], series["low"] or nothing, series["high"] or nothing, strict=True
        )
        for label, value, low, high in points:
            marks = rows.setdefault(str(label), [])
            is_contender = len(every) == 1 and str(label) in palette
            colour = palette.colour(str(label)) if is_contender else colours[series["name"]]
            if value is not None:
                marks.append(Mark(value, (low, high), colour, series=series["name"]))
    references = [each for each in finding["series"] if each["style"] == "reference"]
    lines = {y: each["name"] for each in references for y in each["y"] if y is not None}
    return Panel(
        title=finding["title"],
        note=finding["note"],
        view="ranked",
        content=strips(rows, lines=lines, label=finding["y_label"] or finding["x_label"]),
        key=list(colours.items()) if len(colours) > 1 and colours.keys() != rows.keys() else (),
    )


def strips(rows: dict[str, list[Mark]], *, lines: dict[float, str], label: str = "") -> dict[str, Any]:
    """The content of a `ranked` panel. `lines` are named values to rule across all strips."""
    ends = [end for marks in rows.values() for mark in marks for end in (mark.value, *(mark.interval or ()))]
    is_near_zero = bool(ends) and min(ends) < 0.5 * max(ends) and max(ends) > 0.5 * min(ends)
    lines = {**({0.0: ""} if is_near_zero else {}), **lines}
    return {"rows": rows, "lines": lines, "label": label, "scale": Scale.over([*ends, *lines])}
