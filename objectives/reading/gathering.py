"""All of a table's blocks, gathered into whole columns."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from .cells import TEXT, Cells, as_arrow
from .inference import is_rounded, propose
from .limits import check_size
from .names import find_columns, rejoined, require_columns, unique_names
from .numbers import Numbers, plain_numbers
from .raw import RawTable, no_rows


@dataclass
class Column:
    """Text that is plain numbers is converted as it comes, which saves most of the memory."""

    is_verbatim: bool
    is_plain: bool
    parts: list[Cells] = field(default_factory=list)
    decimal: str | None = None
    """As its first cells show. Without one, only whole numbers are plain."""
    has_failed: bool = False
    """A late cell was no plain number, so the spelling of the earlier ones is needed after all."""
    _bytes: bytearray = field(default_factory=bytearray)  # It grows in place, unlike an array.
    _type: type = np.int64

    @property
    def numbers(self) -> np.ndarray:
        return np.frombuffer(self._bytes, self._type)

    def add(self, cells: Cells) -> None:
        if self.is_plain and not self._bytes:
            shown = propose(cells[:1000], most=50) if getattr(cells, "type", None) == TEXT else None
            self.is_plain = isinstance(shown, Numbers) and not shown.unit
            self.decimal = getattr(shown, "decimal", None)
        numbers = plain_numbers(cells, self.decimal) if self.is_plain else None
        if numbers is None or is_rounded(cells, numbers):
            self.is_plain, self.has_failed = False, bool(self._bytes)
            self.parts.append(cells)
            return
        if numbers.dtype.kind == "f" and self._type is np.int64:
            self._bytes, self._type = bytearray(self.numbers.astype(np.float64).data), np.float64
        self._bytes += numbers.astype(self._type, copy=False).data

    def cells(self) -> pa.ChunkedArray:
        if self.is_plain:
            return pa.chunked_array([self.numbers])
        if any(isinstance(part, list) for part in self.parts):
            lists = (each if isinstance(each, list) else each.to_pylist() for each in self.parts)
            return as_arrow(list(chain.from_iterable(lists)))
        return pa.chunked_array([chunk for part in self.parts for chunk in part.chunks], self.parts[0].type)


def gather(
    table: RawTable, text: Collection[object], only: Collection[object] | None, not_plain: Collection[str]
) -> tuple[dict[str, Column], pd.Index]:
    """The columns by name, and the number of each row's line."""
    columns, lines, rows, size = dict[str, Column](), [], 0, 0
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        for block in filter(len, table.blocks):
            names = unique_names(table.header)  # JSON lines can bring new ones at any time.
            height = max(table.rows, rows + len(block))
            check_size(table.name, rows=height, columns=len(names), size=max(table.size, size))
            verbatim = set(find_columns(names, rejoined(names, text)).values())
            wanted = set(names if only is None else require_columns(names, only))
            cells = {name: block.column(at) for at, name in enumerate(names) if name in wanted}
            for name in [name for name in cells if name not in columns]:
                is_plain = name not in verbatim and name not in not_plain
                columns[name] = Column(name in verbatim, is_plain, [[None] * rows] if rows else [])
            list(threads.map(Column.add, [columns[name] for name in cells], cells.values()))
            size += 0 if table.separator else sum(getattr(each, "nbytes", 0) for each in cells.values())
            rows += len(block)
            lines.append(block.lines)
    if not rows:
        raise no_rows(table)
    if lines[-1][-1] - lines[0][0] + 1 == rows:
        return columns, pd.RangeIndex(lines[0][0], lines[-1][-1] + 1, name=table.place)
    return columns, pd.Index(np.concatenate(lines), name=table.place)
