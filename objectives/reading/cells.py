"""A column's cells as they came, and the interface of the formats that give them a meaning."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InputError
from ..read_options import ReadOptions
from .words import GAPS_AMONG_NUMBERS, pc, tidy, tidy_cell

Cells = Any
"""An Arrow `ChunkedArray`, or a list of Python values where they are few or of mixed types."""
TEXT = pa.large_string()
LARGEST_EXACT = 2**53
_STRINGS = pa.string(), TEXT, pa.string_view()
_LABELS = {str, bool, type(None)}


@contextmanager
def refusing_surrogates() -> Iterator[None]:
    """A Python string can hold a lone surrogate, which is no character and which Arrow cannot store."""
    try:
        yield
    except UnicodeEncodeError as error:
        text = error.object[max(error.start - 30, 0) : error.start + 30]
        raise InputError(
            f"The text {text!r} is not valid Unicode. Read the table again in its true encoding."
        ) from error


def spell(value: Any) -> str | None:
    """A value as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if value is None or (pd.api.types.is_scalar(value) and pd.isna(value)):
        return None
    if isinstance(value, float | np.floating) and abs(value) <= LARGEST_EXACT and value % 1 == 0:
        return str(int(value))
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def distinct(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells in the order of their first rows, and which of them each row holds."""
    if pa.types.is_dictionary(cells.type):
        coded = cells.combine_chunks()
        used, codes = pc.unique(coded.indices), coded.indices
        if used.null_count or not np.array_equal(used, np.arange(len(used))):
            used, codes = distinct(pa.chunked_array([coded.indices]))
        codes = np.asarray(codes).astype(np.int32, copy=False)
        labels, label_codes = distinct(pa.chunked_array([coded.dictionary.take(used)]))
        return labels, codes if len(labels) == len(used) else label_codes[codes]
    encoded = pc.dictionary_encode(cells, null_encoding="encode").combine_chunks()
    return encoded.dictionary, encoded.indices.to_numpy()


@refusing_surrogates()
def as_text(cells: Cells) -> pa.ChunkedArray:
    if isinstance(cells, list):
        return pa.chunked_array([list(map(spell, cells))], TEXT)
    if cells.type == TEXT or pa.types.is_null(cells.type):
        return cells.cast(TEXT)
    words, codes = distinct_text(cells)
    return pa.chunked_array([words.take(codes)])


@refusing_surrogates()
def distinct_text(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """`distinct` of the cells as a CSV file would hold them. Each is spelt once."""
    values, codes = distinct(cells)
    if values.type == TEXT:
        return values, codes
    words, word_codes = distinct(as_text(values.to_pylist()))
    return words, word_codes[codes]


def as_arrow(cells: list[Any]) -> Cells:
    """A list of numbers alone, or of text alone, becomes an array. Any other keeps each value's own type."""
    if all(each is None or (type(each) in (int, float) and not abs(each) > LARGEST_EXACT) for each in cells):
        return pa.chunked_array([cells], pa.float64())
    is_too_long = any(type(each) is int and abs(each) > LARGEST_EXACT for each in cells)
    return as_text(cells) if is_too_long or set(map(type, cells)) <= _LABELS else cells


def joined(parts: list[Cells]) -> Cells:
    """One column from its parts, whose types may differ."""
    kinds = {getattr(part, "type", None) for part in parts}
    if len(kinds) == 1 and None not in kinds:
        return pa.chunked_array([chunk for part in parts for chunk in part.chunks], *kinds)
    return as_arrow(
        [cell for part in parts for cell in (part if isinstance(part, list) else part.to_pylist())]
    )


def is_blank(cells: Cells) -> bool:
    return all(
        not (spell(cell) or "").strip()
        for cell in (cells if isinstance(cells, list) else pc.unique(cells).to_pylist())
    )


@refusing_surrogates()
def cells_of(column: Any) -> Cells:
    """Those of a pandas Series."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = pa.array([spell(each) for each in column.cat.categories], TEXT)
        codes = column.cat.codes.to_numpy()
        return pa.chunked_array([pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), labels)])
    column = column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column.infer_objects()
    if isinstance(column.dtype, np.dtype) and not column.dtype.isnative:  # As from FITS and NetCDF files.
        column = column.astype(column.dtype.newbyteorder())
    if column.dtype.kind in "biufmM" or isinstance(column.dtype, pd.StringDtype | pd.ArrowDtype):
        cells = pa.array(column)
        return normalised(cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells]))
    return column.tolist()


def normalised(cells: pa.ChunkedArray, *, is_category: bool = False) -> Cells:
    """One type for text, one for dates, and Python values for what is rare."""
    kind, types = cells.type, pa.types
    if types.is_dictionary(kind):
        if kind.value_type in _STRINGS:
            return pa.chunked_array(list(map(_coded_text, cells.chunks)), pa.dictionary(pa.int32(), TEXT))
        decoded = [each.dictionary.take(each.indices) for each in cells.chunks]
        return normalised(pa.chunked_array(decoded, kind.value_type), is_category=True)
    if is_category:
        return cells_of(cells.to_pandas().astype("category"))
    if kind in (*_STRINGS, pa.null()):
        return cells.cast(TEXT)
    if types.is_decimal(kind) and (kind.scale or kind.precision < 16):
        return cells.cast(pa.float64())
    if types.is_date(kind):
        return cells.cast(pa.timestamp("us"))
    is_usual = types.is_integer(kind) or kind in (pa.float32(), pa.float64(), pa.bool_())
    is_time = types.is_timestamp(kind) or types.is_duration(kind)
    return cells if is_usual or is_time else cells.to_pandas().tolist()


def _coded_text(cells: pa.DictionaryArray) -> pa.DictionaryArray:
    """With its gaps among the codes, since Arrow cannot join dictionaries that hold one."""
    labels = cells.dictionary.cast(TEXT).dictionary_encode()
    return pa.DictionaryArray.from_arrays(labels.indices.take(cells.indices), labels.dictionary)


@dataclass
class Words:
    """A column of text, in which each distinct cell is worked on once."""

    distinct: pa.Array | list[str]
    codes: np.ndarray | None
    """Which of the distinct cells each row holds; None if they are the rows themselves."""

    @cached_property
    def cells(self) -> list[str]:
        """Tidy, and empty for a gap."""
        return self.distinct if isinstance(self.distinct, list) else self.distinct.fill_null("").to_pylist()

    @property
    def array(self) -> pa.Array:
        return pa.array(self.distinct, TEXT) if isinstance(self.distinct, list) else self.distinct

    @property
    def counts(self) -> np.ndarray:
        if self.codes is None:
            return np.ones(len(self.distinct), np.int64)
        # In parts, as NumPy would otherwise copy all codes into wider ones.
        parts = np.array_split(self.codes, len(self.codes) // max(2**20, 8 * len(self.distinct)) + 1)
        return np.sum([np.bincount(part, minlength=len(self.distinct)) for part in parts], axis=0)

    def by_row(self, by_cell: Any) -> Any:
        return by_cell if self.codes is None else np.asarray(by_cell)[self.codes]

    def lower_case(self) -> np.ndarray:
        """A code for each row, which labels share if they differ only in case."""
        return self.by_row(pd.factorize(pc.utf8_lower(self.array).to_pandas())[0])

    def __len__(self) -> int:
        return len(self.distinct if self.codes is None else self.codes)

    def __getitem__(self, rows: Any) -> "Words":
        return Words(self.distinct, self.by_row(np.arange(len(self.distinct)))[rows])


class CellError(Exception):
    """A cell that does not fit its column. The message ends a sentence that quotes the cell."""

    row = 0


class StrayError(CellError):
    """The cell is of another kind altogether, such as a word among numbers."""


@dataclass(frozen=True, kw_only=True)
class ColumnFormat(ABC):
    """How a column is written. It is stored with a model, so its fields only ever grow.

    `parse` sees one cell and nothing else, so no row's reading can depend on the rows beside it.
    """

    kind: ClassVar[str]
    dtype: ClassVar[str] = "float64"
    python_types: ClassVar[tuple[type, ...]] = ()
    """Cells of these are values already."""
    gap_words: list[str] = field(default_factory=list)
    """Words that stood among the values at tuning, and so are gaps in new rows too."""
    as_written: bool = False
    """A frame holds the column's cells rather than their values, which would lose words or units."""

    @abstractmethod
    def parse(self, text: str) -> Any:
        """The value of a tidy cell that is no gap. Raises `CellError`."""

    def value(self, cell: Any) -> Any:
        """The value of any cell, or None for a gap."""
        text = tidy_cell(spell(cell) or "")
        return None if text.lower() in GAPS_AMONG_NUMBERS or text in self.gap_words else self.parse(text)

    def cast(self, cells: pa.ChunkedArray) -> np.ndarray | None:
        """All values at once, where Arrow's own conversion gives what `value` would."""
        return None

    def settled(self, habits: ReadOptions) -> Self:
        """With the habits of the tuning file for what the column itself did not show."""
        return self

    def for_new_file(self, options: ReadOptions, tuned_separator: str | None) -> Self:
        """As it applies to new rows that come with these options."""
        return self

    def read(self, cells: Cells, errors: list[CellError] | None = None) -> Any:
        """The column's values. The first cell that does not fit is raised, unless `errors` collects them."""
        codes = None
        if isinstance(cells, list):
            if len(cells) == 1 and errors is None:  # A service asks for one row at a time.
                return np.array([self.value(cells[0])], self.dtype)
        else:
            if (values := self.cast(cells)) is not None:
                return values
            cells, codes = distinct(cells)
            cells = cells.to_pylist()
        values, rows = [], None
        for cell in cells:
            try:
                values.append(self.value(cell))
            except CellError as error:
                if codes is not None and rows is None:
                    rows = np.unique(codes, return_index=True)[1]
                error.row = len(values) if rows is None else int(rows[len(values)])
                if errors is None:
                    raise
                errors.append(error.with_traceback(None))
                values.append(None)
        values = np.array(values, self.dtype)
        return values if codes is None else values[codes]

    def remarks(self) -> list[str]:
        """What a user should know of this reading, each as the start of a list of columns."""
        return []

    def stray(self, remedy: str = "Correct the cell or leave it empty") -> StrayError:
        return StrayError(f"where a {self.kind} belongs. {remedy}.")


@dataclass(frozen=True, kw_only=True)
class Text(ColumnFormat):
    kind = "text"
    is_category: bool = False
    """It is one by its type in a frame, or because its numbers are codes."""
    is_boolean: bool = False
    amounts: Any = None
    """Where many of its labels are numbers, the `Numbers` that reads those."""

    def parse(self, text: str) -> str:
        return text

    def remarks(self) -> list[str]:
        return ["Taken as categories, and as numbers too" if self.amounts else "Taken as categories"] * bool(
            self.is_category or self.amounts
        )

    def read(self, cells: Cells, errors: list[CellError] | None = None) -> Words:
        if isinstance(cells, list):
            return Words([tidy_cell(spell(cell) or "") for cell in cells], None)
        values, codes = distinct_text(cells)
        return Words(tidy(values), codes)
