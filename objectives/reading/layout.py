"""Finding the table among the rows of a sheet or a text file: its header, and the rows that are no data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError
from .cells import read_numbers
from .places import locate
from .words import GAPS_AMONG_NUMBERS, fold, tidy_name

Record = tuple[int, list[str]]
"""A row that is not blank: its line number and its cells."""

HEAD_ROWS = 200
_MAX_TITLE_ROWS = 50
_BATCH_CELLS = 500_000
_FIGURE = re.compile(r"[-+($€£]*\d[\d.,:/ eE+\-T]*[%)]?")
_UNIT = re.compile(r"(?:[^\d\s]\D*(?:[23]\D*)?)?")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe|gesamt|合計")


@dataclass(frozen=True)
class Layout:
    header: list[str]
    header_line: int
    start: int
    """Which of the records is the first with data."""
    notes: list[str]


def find_layout(head: Sequence[Record], name: str) -> Layout:
    if not head:
        raise InputError(f"{name} is empty. It needs a row of column names and rows of data.")
    rows = [[cell.strip() for cell in cells] for _, cells in head]
    place = _header_place(rows)
    notes = [f"The column names are on line {head[place][0]}; what is above was skipped."] if place else []
    has_units = _is_units_row(rows[place + 1 :])
    if has_units:
        notes.append(f"Line {head[place + 1][0]} holds units and was skipped.")
    return Layout(head[place][1], head[place][0], place + 1 + has_units, notes)


def usual_width(rows: Iterable[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    return max(Counter(map(len, rows)).items(), key=lambda pair: pair[::-1], default=(0, 0))


def _header_place(rows: list[list[str]]) -> int:
    """The first row that names every column in use. Titles and group names above it leave some blank."""
    width, _ = usual_width(rows)
    later = [row for row in rows[len(rows) // 2 :] if len(row) == width]
    # The first column may go unnamed: pandas writes its index so.
    used = [at for at in range(1, width) if any(row[at] for row in later)]
    filled = [sum(map(bool, row)) for row in rows[:_MAX_TITLE_ROWS]]
    for place, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        is_comment = row[0].startswith(("# ", "```")) and len(row) != width
        if is_comment or not all(at < len(row) and row[at] for at in used):
            continue
        if place == 0 or _could_be_names(row, rows[place + 1 :]) or (width > 2 and max(filled[:place]) == 1):
            return place
        return max(range(place), key=lambda above: filled[above])
    return next((place for place, count in enumerate(filled) if 2 * count > len(used)), 0)


def _could_be_names(row: list[str], below: list[list[str]]) -> bool:
    recurs = any(
        cell and cell == other for later in below[:50] for cell, other in zip(row, later, strict=False)
    )
    heads_figures = any(_FIGURE.fullmatch(cell) for later in below[:50] for cell in later)
    return heads_figures and not recurs and not any(map(_FIGURE.fullmatch, row))


def _is_units_row(rows: list[list[str]]) -> bool:
    """Whether the first row has only words, such as kg, and only above columns of figures."""
    if len(rows) < 2 or len(rows[0]) < 2 or not all(map(_UNIT.fullmatch, rows[0])):
        return False
    # A dash stands for no unit, unless the table also uses it for gaps.
    gaps = GAPS_AMONG_NUMBERS if any("-" in row for row in rows[1:]) else GAPS_AMONG_NUMBERS - {"-"}
    worded = [at for at, cell in enumerate(rows[0]) if cell and cell.lower() not in gaps]
    for at in worded:
        below = [row[at] for row in rows[1:] if at < len(row) and row[at]]
        figures = [cell for cell in below if cell.lower() not in GAPS_AMONG_NUMBERS]
        if not figures or not all(map(_FIGURE.fullmatch, figures)):
            return False
    return bool(worded)


def gather(records: Iterator[Record], layout: Layout, name: str) -> tuple[list[pd.Series], np.ndarray]:
    """The records as columns of text, and their line numbers."""
    width = len(layout.header)
    named = max(at + 1 for at, cell in enumerate(layout.header) if cell.strip() or at == 0)
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    lines = [np.empty(0, np.int64)]
    while batch := list(islice(records, _BATCH_CELLS // width + 1)):
        for line, cells in batch:
            if len(cells) == width:
                continue
            if len(cells) < named or "".join(cells[width:]).strip():
                raise InputError(
                    f"Line {line} of {name} has {len(cells)} cell{'s' * (len(cells) > 1)}, but the header on "
                    f"line {layout.header_line} has {width}. Mend or delete the line, put quotes around a "
                    "cell that holds the separator, or name the separator with --separator."
                )
            cells[:] = (cells + [""] * width)[:width]
        lines.append(np.array([line for line, _ in batch]))
        for parts, cells in zip(chunks, zip(*(cells for _, cells in batch), strict=True), strict=True):
            parts.append(pa.array(cells, pa.large_string()))
    columns = [pa.chunked_array(parts, pa.large_string()).to_pandas() for parts in chunks]
    return columns, np.concatenate(lines)


def unique_names(header: Iterable[object]) -> list[str]:
    """Blank and repeated names are filled in and numbered as pandas does it."""
    given = [tidy_name(name) or f"Unnamed: {at}" for at, name in enumerate(header)]
    taken, repeats, names = set(given), Counter[str](), {}
    for name in given:
        unique = name
        while unique in names or (unique != name and unique in taken):
            repeats[name] += 1
            unique = f"{name}.{repeats[name]}"
        names[unique] = None
    return list(names)


def refuse_second_header(raw: pd.DataFrame, header: Sequence[str]) -> None:
    rows = raw.index
    named = [(name, cell) for name, cell in zip(raw, map(tidy_name, header), strict=True) if cell]
    for name, cell in named:
        if raw[name].dtype.kind in "if" or not len(rows):
            return
        cells = raw[name].loc[rows] if len(rows) < len(raw) else raw[name]
        rows = rows[cells.str.strip(" \t\ufeff").str.lower() == cell.lower()]
    if len(rows) and len(named) > 1:
        raise InputError(
            f"The column names come again on {locate(raw, rows[0])}, as if two files were joined. "
            "Delete that line if the columns below it are the same."
        )


def ends_in_totals(raw: pd.DataFrame) -> bool:
    """Whether the last row says Total, as no other does, and holds the sum of a column."""
    last = raw.iloc[-1]
    label = next((name for name, cell in last.items() if _TOTAL.fullmatch(fold(str(cell)))), None)
    if label is None or len(raw) < 2 or (raw[label] == last[label]).sum() > 1:
        return False
    for name in raw:
        try:
            values, _ = read_numbers(raw, name)
        except InputError:
            continue
        if values[-1] and np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-3):
            return True
    return False
