"""New rows, read a batch at a time by a stored format and by nothing else."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, lru_cache
from typing import Any, Self

import pandas as pd

from ..errors import InputError
from ..formatting import listed
from ..read_options import ReadOptions
from .cells import CellError, ColumnFormat, Text, as_arrow, refusing_surrogates
from .columns import frame_column, text_column
from .dates import Dates, Durations
from .inference import propose
from .names import find_columns, rejoined, unique_names
from .numbers import Numbers
from .opening import Source, open_table
from .raw import Block, RawTable, refusal

_KINDS = {each.kind: each for each in (Numbers, Dates, Durations, Text)}


@dataclass(frozen=True)
class TableFormat:
    """How a table is written, as decided at tuning."""

    columns: Mapping[str, ColumnFormat] = field(default_factory=dict)
    separator: str | None = None
    encoding: str | None = None

    def state(self) -> dict[str, Any]:
        columns = {name: {"kind": each.kind, **asdict(each)} for name, each in self.columns.items()}
        return vars(self) | {"columns": columns}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        columns = {name: dict(fields) for name, fields in state["columns"].items()}
        columns = {name: _KINDS[fields.pop("kind")](**fields) for name, fields in columns.items()}
        return cls(columns, state["separator"], state["encoding"])


@dataclass(frozen=True)
class Batch:
    table: RawTable
    block: Block
    places: Mapping[str, int]
    formats: Mapping[str, ColumnFormat]
    keep: Sequence[str]

    def __len__(self) -> int:
        return len(self.block)

    def values(self, name: str, column: ColumnFormat | None = None) -> Any:
        """Numbers, dates or `Words`. A cell that contradicts the format is refused, with its line."""
        cells = self.block.column(self.places[name])
        try:
            return (column or self.formats[name]).read(cells)
        except CellError as error:
            raise refusal(error, name, cells, self.table.place, self.block.lines) from None

    @property
    def notes(self) -> list[str]:
        if blank := self.table.blank_rows:
            return [*self.table.notes, f"Rows with every cell blank get no prediction: {blank:,}."]
        return self.table.notes

    def frame(self, names: Sequence[str]) -> pd.DataFrame:
        """These columns as the tuning frame held them. Any that was never given a format gets one now."""
        columns = {}
        for name in names:
            cells = self.block.column(self.places[name])
            column = self.formats.get(name) or propose(as_arrow(cells), codes=False)
            values = None if isinstance(column, Text) else self.values(name, column)
            columns[name] = text_column(cells) if values is None else frame_column(cells, column, values)
        return pd.DataFrame(columns, index=pd.Index(self.block.lines, name=self.table.place), copy=False)

    @refusing_surrogates()
    def kept(self, first: int = 0) -> pd.DataFrame:
        """The columns to carry through. A file's are spelt as there; a pandas frame's keep types and index.

        Other rows are numbered from `first`.
        """
        places, lines = [self.places[name] for name in self.keep], self.block.lines
        if self.table.frame is not None:
            return self.table.frame.iloc[lines[0] - 1 : lines[-1], places]
        columns = {name: self.block.column(at) for name, at in zip(self.keep, places, strict=True)}
        if self.table.is_file:
            columns = {name: text_column(cells) for name, cells in columns.items()}
        return pd.DataFrame(columns, pd.RangeIndex(first, first + len(self)))


def read_batches(
    source: Source,
    table_format: TableFormat,
    columns: tuple[str, ...],
    *,
    options: ReadOptions | None = None,
    keep: Sequence[object] = (),
    rows: int = 2**62,
) -> Iterator[Batch]:
    """At most `rows` at a time, in memory that does not grow with the file."""
    options = options or ReadOptions()
    with open_table(source, options, streaming=True, usual_encoding=table_format.encoding) as table:
        places, kept = _places(tuple(table.header), columns, tuple(keep))
        formats = table_format.columns
        if table.is_file or options != ReadOptions():
            options = replace(options, separator=table.separator if len(table.header) > 1 else None)
            formats = {
                name: each.for_new_file(options, table_format.separator) for name, each in formats.items()
            }
        for block in table.blocks:
            if len(block) <= rows:
                yield Batch(table, block, places, formats, kept)
                continue
            converted_once = Block(cache(block.column), block.lines)
            for first in range(0, len(block), rows):
                yield Batch(table, converted_once[first : first + rows], places, formats, kept)


@lru_cache(16)
def _places(
    header: tuple[Any, ...], columns: tuple[str, ...], keep: tuple[Any, ...]
) -> tuple[dict[str, int], list[str]]:
    """Where each wanted column stands. Remembered, since a service sends the same names with every row."""
    present = {name: at for at, name in enumerate(unique_names(header))}
    kept = list(dict.fromkeys(rejoined(present, keep)))
    found = find_columns(present, wanted := dict.fromkeys([*kept, *columns]))
    if missing := [repr(name) for name in wanted if name not in found]:
        raise InputError(
            f"The new rows lack the column{'s' * (len(missing) > 1)} {listed(missing)}. "
            f"They have: {listed(list(present))}. Add or rename what is missing; cells may be empty."
        )
    return {name: present[spelling] for name, spelling in found.items()}, kept
