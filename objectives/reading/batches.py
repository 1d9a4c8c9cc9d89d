"""New rows, read by a stored plan and by nothing else. None of them is dropped."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..formatting import listed
from ..read_options import ReadOptions
from .cells import Cells, joined, refusing_surrogates
from .columns import text_column
from .names import find_columns, rejoined, unique_names
from .opening import Source, open_table
from .plan import ColumnPlan, Role
from .raw import Block
from .sheet import Sheet

_NO_OPTIONS = ReadOptions()


def read_batches(
    source: Source,
    plan: ColumnPlan,
    columns: Sequence[object],
    options: ReadOptions | None = None,
    *,
    rows: int = 2**62,
    may_lack: Sequence[str] = (),
) -> Iterator[Sheet]:
    """Yield sheets of at most `rows` rows each, in memory that does not grow with the file.

    The source must have each of `columns`, but for the plan's optional ones and those in `may_lack`.
    """
    options = options or _NO_OPTIONS
    with open_table(source, options, streaming=True, usual=plan) as table:
        places, missing = _places(tuple(table.header), tuple(columns))
        if missing:
            optional = [*plan.with_role(Role.OPTIONAL), *may_lack]
            _refuse_missing([name for name in missing if name not in optional], table.header)
        if table.is_file or options != _NO_OPTIONS:
            separator = table.separator if len(table.header) > 1 else None
            plan = plan.for_new_file(replace(options, separator=separator))
        for block in table.blocks:
            parts = [block]
            if len(block) > rows:
                converted_once = Block(cache(block.column), block.lines)
                parts = [converted_once[first : first + rows] for first in range(0, len(block), rows)]
            for part in parts:
                yield Sheet(table, plan, part.lines, partial(_cells, part, places))


def read_at_once(
    source: Source,
    plan: ColumnPlan,
    columns: Sequence[object],
    options: ReadOptions | None = None,
    *,
    may_lack: Sequence[str] = (),
) -> Sheet:
    """All rows of `read_batches` in a single sheet."""
    parts = list(read_batches(source, plan, columns, options, may_lack=may_lack))
    lines = np.concatenate([part.lines for part in parts])
    cells = cache(lambda name: joined([part.cells(name) for part in parts]))
    return replace(parts[0], lines=lines, cells=cells)


@refusing_surrogates()
def kept_columns(sheet: Sheet, keep: Sequence[object], first: int = 0) -> pd.DataFrame:
    """The columns to carry through. A file's are spelt as there; a pandas frame's keep types and index.

    Other rows are numbered from `first`.
    """
    table = sheet.table
    places, missing = _places(tuple(table.header), tuple(keep))
    _refuse_missing(missing, table.header)
    if table.frame is not None:
        return table.frame.iloc[sheet.lines[0] - 1 : sheet.lines[-1], list(places.values())]
    if table.is_file:
        columns = {name: text_column(sheet.cells(name)) for name in places}
    else:
        columns = {name: sheet.cells(name) for name in places}
    return pd.DataFrame(columns, pd.RangeIndex(first, first + len(sheet)))


def _cells(block: Block, places: Mapping[str, int], name: str) -> Cells:
    if name in places:
        return block.column(places[name])
    return [None] * len(block)


@lru_cache(16)
def _places(header: tuple[Any, ...], columns: tuple[Any, ...]) -> tuple[dict[str, int], list[str]]:
    """The position of each wanted column, and the names of the missing columns.

    The result is cached, because a service asks the same with every row.
    """
    present = {name: position for position, name in enumerate(unique_names(header))}
    wanted = dict.fromkeys(rejoined(present, columns))
    spellings = find_columns(present, wanted)
    # A record whose nested part is null has a gap in each of that part's columns.
    missing = [name for name in wanted if name not in spellings and name.partition(".")[0] not in present]
    return {name: present[spelling] for name, spelling in spellings.items()}, missing


def _refuse_missing(missing: list[str], header: Sequence[Any]) -> None:
    if not missing:
        return
    noun = "columns" if len(missing) > 1 else "column"
    quoted = [repr(name) for name in missing]
    raise InputError(
        f"The new rows lack the {noun} {listed(quoted)}. "
        f"They have: {listed(unique_names(header))}. Add or rename what is missing; cells may be empty."
    )
