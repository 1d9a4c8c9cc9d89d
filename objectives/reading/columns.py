"""Giving every column of a table its type: number, date or text."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..read_options import ReadOptions
from .cells import TextColumn, read_dates
from .numbers import LARGEST_EXACT, is_whole
from .words import matches, pc, some, without_gap_words


def typed_columns(
    raw: pd.DataFrame, options: ReadOptions, *, text: Collection[str], usual: ReadOptions
) -> pd.DataFrame:
    """Also records, in `attrs`, how the file writes decimals and dates, and which columns are percentages."""
    spelt = {
        name: TextColumn.of(raw, name) for name in raw if name in text or not _is_typed(raw.loc[:, name])
    }
    free = [column for name, column in spelt.items() if name not in text]
    numeric = [column for column in free if column.is_numbers]
    dated = [column for column in free if not column.is_numbers and column.is_dates]

    marks = {column.decimal for column in numeric}
    if "separator" in raw.attrs and any(raw[name].dtype.kind == "f" for name in raw):
        marks.add(".")
    # A file with another separator comes from another program, whose decimal mark may differ too.
    usual_mark = usual.decimal if raw.attrs.get("separator") == usual.separator else None
    raw.attrs["decimal"] = _agreed(options.decimal, marks, usual_mark)
    raw.attrs["day_first"] = _agreed(options.day_first, {each.day_first for each in dated}, usual.day_first)
    raw.attrs["percent"] = [name for name, each in spelt.items() if some(pc.ends_with(each.cells, "%"))]
    if "," in marks:
        raw.attrs["notes"].append("Numbers have a decimal comma.")
    if dated and raw.attrs["day_first"] is not None:
        raw.attrs["notes"].append(f"Dates have the {'day' if raw.attrs['day_first'] else 'month'} first.")
    if percent := [each.name for each in numeric if each.name in raw.attrs["percent"]]:
        raw.attrs["notes"].append(f"Percentages are read as fractions: {', '.join(percent)}.")

    columns = {}
    for name in raw:
        if name in text:
            columns[name] = _as_text(spelt[name].cells, spelt[name].codes)
        else:
            columns[name] = _from_text(spelt.pop(name)) if name in spelt else _from_typed(raw, name)
    table = pd.DataFrame(columns, index=raw.index, copy=False)
    table.attrs = raw.attrs
    return table


def _agreed(given: Any, shown: set[Any], usual: Any) -> Any:
    shown = shown - {None}
    if given is not None:
        return given
    return usual if not shown else shown.pop() if len(shown) == 1 else None


def _is_typed(column: pd.Series) -> bool:
    kind = column.dtype.kind
    if kind in "iu" and (kind == "u" or column.hasnans):  # Long identifiers must not be rounded.
        return not (column.dropna().abs() > LARGEST_EXACT).any()
    return kind in "ifmM"


def _from_typed(raw: pd.DataFrame, name: str) -> Any:
    column = raw[name]
    if column.dtype.kind == "M":
        return read_dates(raw, name)[0]
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind in "iu" and not column.hasnans:
        return column.astype(np.int64)
    # Staying a Series, it shares memory with the source until either is written to.
    column = column.astype(np.float64)
    return column.astype(np.int64) if is_whole(column.to_numpy()) else column


def _from_text(column: TextColumn) -> Any:
    if column.is_numbers:
        values = column.numbers()
        is_rounded = values.dtype.kind == "f" and some(matches(column.bare, r"\d{17,}|9\d{15}"))
        if not is_rounded and not column.strays(values).any():
            return values.astype(np.int64) if is_whole(values) else values
    elif column.is_dates:
        values = column.dates()
        if not column.strays(values).any():
            return values
    labels = without_gap_words(column.cells)
    if labels.null_count == len(labels):
        return np.full(len(column.codes), np.nan)
    return _as_text(labels, column.codes)


def _as_text(cells: pa.Array, codes: np.ndarray) -> Any:
    return pd.array(cells.take(codes), dtype="str")
