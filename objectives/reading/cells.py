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
"""Up to here, a float64 holds every whole number."""
_EXACT_DIGITS = 15
_QUOTED_CONTEXT = 30
"""How many characters a message shows on each side of an invalid character."""
_CODES_AT_ONCE = 2**20
_STRINGS = pa.string(), TEXT, pa.string_view()
_LABELS = {str, bool, type(None)}


@contextmanager
def refusing_surrogates() -> Iterator[None]:
    """A Python string can hold a lone surrogate, which is no character and which Arrow cannot store."""
    try:
        yield
    except UnicodeEncodeError as error:
        start = max(error.start - _QUOTED_CONTEXT, 0)
        text = error.object[start : error.start + _QUOTED_CONTEXT]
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
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value)


def distinct(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells in the order of their first rows, and which of them each row holds."""
    if pa.types.is_dictionary(cells.type):
        coded = cells.combine_chunks()
        used = pc.unique(coded.indices)
        codes = coded.indices
        if used.null_count or not np.array_equal(used, np.arange(len(used))):
            used, codes = distinct(pa.chunked_array([coded.indices]))
        codes = np.asarray(codes).astype(np.int32, copy=False)
        labels, label_codes = distinct(pa.chunked_array([coded.dictionary.take(used)]))
        if len(labels) == len(used):
            return labels, codes
        return labels, label_codes[codes]
    encoded = pc.dictionary_encode(cells, null_encoding="encode").combine_chunks()
    return encoded.dictionary, encoded.indices.to_numpy()


@refusing_surrogates()
def as_text(cells: Cells) -> pa.ChunkedArray:
    """The cells as a CSV file would hold them."""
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
    if all(cell is None or (type(cell) in (int, float) and not abs(cell) > LARGEST_EXACT) for cell in cells):
        return pa.chunked_array([cells], pa.float64())
    has_long_integer = any(type(cell) is int and abs(cell) > LARGEST_EXACT for cell in cells)
    if has_long_integer or set(map(type, cells)) <= _LABELS:
        return as_text(cells)
    return cells


def joined(parts: list[Cells]) -> Cells:
    """One column from its parts, whose types may differ."""
    kinds = {getattr(part, "type", None) for part in parts}
    if len(kinds) == 1 and None not in kinds:
        return pa.chunked_array([chunk for part in parts for chunk in part.chunks], *kinds)
    cells = []
    for part in parts:
        cells += part if isinstance(part, list) else part.to_pylist()
    return as_arrow(cells)


def is_blank(cells: Cells) -> bool:
    """Whether no cell holds more than white space."""
    if not isinstance(cells, list):
        cells = pc.unique(cells).to_pylist()
    return all(not (spell(cell) or "").strip() for cell in cells)


@refusing_surrogates()
def cells_of(column: Any) -> Cells:
    """The cells of a pandas Series."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = pa.array([spell(label) for label in column.cat.categories], TEXT)
        codes = column.cat.codes.to_numpy()
        indices = pa.array(codes, mask=codes < 0)
        return pa.chunked_array([pa.DictionaryArray.from_arrays(indices, labels)])
    is_sparse = isinstance(column.dtype, pd.SparseDtype)
    column = column.sparse.to_dense() if is_sparse else column.infer_objects()
    if isinstance(column.dtype, np.dtype) and not column.dtype.isnative:  # As from FITS and NetCDF files.
        column = column.astype(column.dtype.newbyteorder())
    if column.dtype.kind in "biufmM" or isinstance(column.dtype, pd.StringDtype | pd.ArrowDtype):
        cells = pa.array(column)
        if not isinstance(cells, pa.ChunkedArray):
            cells = pa.chunked_array([cells])
        return normalised(cells)
    return column.tolist()


def normalised(cells: pa.ChunkedArray, *, is_category: bool = False) -> Cells:
    """The cells with one Arrow type for all text and one for all dates. Rare types become Python values."""
    kind = cells.type
    types = pa.types
    if types.is_dictionary(kind):
        if kind.value_type in _STRINGS:
            return pa.chunked_array(list(map(_coded_text, cells.chunks)), pa.dictionary(pa.int32(), TEXT))
        decoded = [chunk.dictionary.take(chunk.indices) for chunk in cells.chunks]
        return normalised(pa.chunked_array(decoded, kind.value_type), is_category=True)
    if is_category:
        return cells_of(cells.to_pandas().astype("category"))
    if kind in (*_STRINGS, pa.null()):
        return cells.cast(TEXT)
    if types.is_decimal(kind) and (kind.scale or kind.precision <= _EXACT_DIGITS):
        return cells.cast(pa.float64())
    if types.is_date(kind):
        return cells.cast(pa.timestamp("us"))
    is_usual = types.is_integer(kind) or kind in (pa.float32(), pa.float64(), pa.bool_())
    is_time = types.is_timestamp(kind) or types.is_duration(kind)
    if is_usual or is_time:
        return cells
    return cells.to_pandas().tolist()


def _coded_text(cells: pa.DictionaryArray) -> pa.DictionaryArray:
    """Move the gaps from the dictionary to the codes. Arrow cannot join dictionaries that hold a gap."""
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
        """The distinct cells, tidy, with an empty string for a gap."""
        if isinstance(self.distinct, list):
            return self.distinct
        return self.distinct.fill_null("").to_pylist()

    @property
    def array(self) -> pa.Array:
        if isinstance(self.distinct, list):
            return pa.array(self.distinct, TEXT)
        return self.distinct

    @property
    def counts(self) -> np.ndarray:
        """How many rows hold each distinct cell."""
        if self.codes is None:
            return np.ones(len(self.distinct), np.int64)
        # In parts, as NumPy would otherwise copy all codes into wider ones.
        part_size = max(_CODES_AT_ONCE, 8 * len(self.distinct))
        parts = np.array_split(self.codes, len(self.codes) // part_size + 1)
        return np.sum([np.bincount(part, minlength=len(self.distinct)) for part in parts], axis=0)

    def by_row(self, by_cell: Any) -> Any:
        """Turn a value for each distinct cell into a value for each row."""
        if self.codes is None:
            return by_cell
        return np.asarray(by_cell)[self.codes]

    def lower_case(self) -> np.ndarray:
        """A code for each row, which labels share if they differ only in case."""
        return self.by_row(pd.factorize(pc.utf8_lower(self.array).to_pandas())[0])

    def __len__(self) -> int:
        if self.codes is None:
            return len(self.distinct)
        return len(self.codes)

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
        if text.lower() in GAPS_AMONG_NUMBERS or text in self.gap_words:
            return None
        return self.parse(text)

    def cast(self, cells: pa.ChunkedArray) -> np.ndarray | None:
        """All values at once, where Arrow's own conversion gives what `value` would."""
        return None

    def settled(self, habits: ReadOptions) -> Self:
        """This format, completed by the tuning file's habits where the column itself showed nothing."""
        return self

    def for_new_file(self, options: ReadOptions, tuned_separator: str | None) -> Self:
        """This format as it applies to new rows that come with these options."""
        return self

    def read(self, cells: Cells, errors: list[CellError] | None = None) -> Any:
        """The column's values. The first cell that does not fit is raised, unless `errors` collects them."""
        codes = None
        if isinstance(cells, list):
            if len(cells) == 1 and errors is None:  # A service asks for one row at a time.
                return np.array([self.value(cells[0])], self.dtype)
        else:
            values = self.cast(cells)
            if values is not None:
                return values
            cells, codes = distinct(cells)
            cells = cells.to_pylist()
        values = []
        first_rows = None  # The first row of each distinct cell, which only an error needs.
        for cell in cells:
            try:
                values.append(self.value(cell))
            except CellError as error:
                if codes is not None and first_rows is None:
                    _, first_rows = np.unique(codes, return_index=True)
                position = len(values)
                error.row = position if first_rows is None else int(first_rows[position])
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
    """The column is categorical by its type in a frame, or because its numbers are codes."""
    is_boolean: bool = False
    amounts: Any = None
    """Where many of its labels are numbers, the `Numbers` that reads those."""

    def parse(self, text: str) -> str:
        return text

    def remarks(self) -> list[str]:
        if self.amounts:
            return ["Taken as categories, and as numbers too"]
        if self.is_category:
            return ["Taken as categories"]
        return []

    def read(self, cells: Cells, errors: list[CellError] | None = None) -> Words:
        if isinstance(cells, list):
            return Words([tidy_cell(spell(cell) or "") for cell in cells], None)
        values, codes = distinct_text(cells)
        return Words(tidy(values), codes)
