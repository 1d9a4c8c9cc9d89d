"""How version 0.1.0 read columns. Its models must predict as they did, and its studies must resume."""

from contextlib import suppress
from typing import Any

import pandas as pd

from ..errors import InputError
from ..read_options import ReadOptions
from ..reading import ColumnFormat, Dates, Durations, Numbers, TableFormat, Text, format_of, read_values


def former_format(frame: pd.DataFrame, name: str, now: ColumnFormat) -> ColumnFormat:
    """Codes were numbers then. Durations, and dates without separators, were text."""
    if isinstance(frame[name].dtype, pd.CategoricalDtype):
        if isinstance(shown := format_of(frame[name]), Numbers) and not shown.has_measure:
            with suppress(InputError):
                read_values(frame, name, shown)
                return shown
    elif frame[name].dtype.kind == "O" and not now.gap_words:
        return Text() if isinstance(now, Dates) or (isinstance(now, Durations) and not now.is_clock) else now
    return now


def upgraded_schema(state: dict[str, Any]) -> dict[str, Any]:
    """Each encoder held its column's format, and the schema held the file's habits."""
    habits = ReadOptions(separator=state["separator"], decimal=state["decimal"], day_first=state["day_first"])
    columns: dict[str, ColumnFormat] = {}
    encoders = [dict(fields) for fields in state["encoders"]]
    for fields in encoders:
        words, unit = fields.pop("gap_words", []), fields.pop("unit", "")
        common = {"gap_words": words, "as_written": bool(words or unit)}
        column = Dates(zoned=None, **common) if fields["kind"] == "date" else Text()
        if fields["kind"] == "number":
            percent, binary, _ = (fields.pop(name) for name in ("percent", "binary", "magnitude"))
            column = Numbers(unit="%" if percent else unit or None, binary=binary, **common)
        if unit == "hours since midnight":
            column = Durations(is_clock=True, **common)
        columns[fields["column"]] = column.settled(habits)
    table_format = TableFormat(columns, habits.separator).state()
    return {"encoders": encoders, "notes": state["notes"], "format": table_format, "spreads": {}}
