"""The one step that guesses: from a table's cells to its plan. It never looks at a column's name.

A guess may cost time, never signal. In doubt a column stays, in the form that loses nothing.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..read_options import ReadOptions
from .cells import LARGEST_EXACT, TEXT, CellError, Cells, ColumnFormat, StrayError, Text, Words, as_text
from .dates import Dates, Durations
from .numbers import ANY_UNIT, Numbers, begin_with_amounts
from .plan import STATED, TYPES_AS_WRITTEN, Column, Role
from .text import is_prose, share_words
from .words import GAPS, GAPS_AMONG_NUMBERS, matches, pc, some, tidy_cell, without

MAX_LEVELS = 250
CONSTANT = "constant"
SHARED_WORDS = "labels that do not repeat, but share words"
_SAMPLE_CELLS = 1000
_SLICES = 20
"""A long column is sampled in this many slices of `_SAMPLE_CELLS`."""
_MAX_VERSIONS = 50
_MAX_STRAY_SHARE = 0.05
_MIN_ROWS = 10
_MIN_DISTINCT = 30
_MIN_UNIQUE_SHARE = 0.95
_MAX_LABELS_SORTED = 100_000
_SAMPLE_LABELS = 500
_SAMPLE_DATES = 5
_LONG_INTEGER = r"\d{17,}|9\d{15}"
_BOUND = r" *[<>≤≥].*\d.*|.*\d ?\+ *"
_RUN_TOGETHER = re.compile(r"\d{8}T|\d+[A-Za-z]{3}\d")
_CODE = re.compile(r"[A-Z]{1,3}-?\d[\w.]*")  # With V45 and E11 about, 250 is a code too.


def propose(cells: Cells, stated: str | None = None, *, size: int = _SAMPLE_CELLS) -> ColumnFormat:
    """The format that a sample of the column shows, within any type that the user has `stated`."""
    if stated in TYPES_AS_WRITTEN:
        return Text()
    if not isinstance(cells, list):
        by_type = _format_of_type(cells)
        if by_type and stated in (None, "ignore", _type_of(by_type)):
            return by_type
    sample = _sample(cells, size)
    if stated == "date":
        _, dates = Dates.propose(list(sample))
        return dates
    if stated == "number":
        number_count, numbers = Numbers.propose(list(sample))
        duration_count, durations = Durations.propose(list(sample))
        return durations if duration_count > number_count else numbers
    return _best_format(sample)


def _best_format(sample: Counter[Any]) -> ColumnFormat:
    """The format that reads the most distinct cells, or text if none reads more than a quarter of them."""
    best: ColumnFormat = Text()
    best_count = len(sample) / 4
    for kind in Numbers, Dates, Durations:
        if best_count >= len(sample):
            break
        count, proposed = kind.propose(list(sample))
        if count > best_count:
            best = proposed
            best_count = count
    if isinstance(best, Numbers) and best.has_measure:
        count, dates = Dates.propose(list(sample))
        if count >= best_count:
            return dates  # The Jan of "2002 Jan" is no unit.
    if best == Text() and len(sample) > _MIN_DISTINCT and begin_with_amounts(list(map(str, sample))):
        return Text(amounts=Numbers(unit=ANY_UNIT))
    if isinstance(best, Numbers) and _are_codes(sample):
        return Text(is_category=True, amounts=replace(best, unit=ANY_UNIT))
    return best


def _format_of_type(cells: pa.ChunkedArray) -> ColumnFormat | None:
    """The format that the cells' Arrow type implies. Text implies none."""
    kind = cells.type
    if pa.types.is_timestamp(kind):
        return Dates(zoned=kind.tz is not None)
    if pa.types.is_duration(kind):
        return Durations()
    if pa.types.is_integer(kind) and (cells.null_count or kind == pa.uint64()):
        is_long = any(abs(end or 0) > LARGEST_EXACT for end in pc.min_max(cells).as_py().values())
        return Text() if is_long else Numbers()
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return Numbers()
    if kind == TEXT:
        return None
    return Text(is_category=kind != pa.bool_(), is_boolean=kind == pa.bool_())


def _sample(cells: Cells, size: int) -> Counter[Any]:
    """Distinct cells from all over a column, with their counts. Gaps are left out."""
    if isinstance(cells, list):
        sample = Counter(cell for cell in cells if _is_value(cell))
        others = as_text([cell for cell in cells if not _is_value(cell)])
        return sample + _sample(others, max(size, len(sample)))
    if len(cells) > _SLICES * _SAMPLE_CELLS:
        starts = range(0, len(cells), len(cells) // _SLICES)
        slices = [cells[start : start + _SAMPLE_CELLS] for start in starts]
        cells = pa.chunked_array([chunk for part in slices for chunk in part.chunks])
    counts = pc.value_counts(as_text(cells).drop_null())
    order = pc.sort_indices(counts.field(0))  # The sample must not depend on the order of the rows.
    counts = counts.take(order[:: len(counts) // size + 1])
    sample = Counter[Any]()
    spellings, frequencies = counts.flatten()
    for spelling, count in zip(spellings.to_pylist(), frequencies.to_pylist(), strict=True):
        cell = tidy_cell(spelling)
        if cell.lower() not in GAPS_AMONG_NUMBERS:
            sample[cell] += count
    return sample


def _is_value(cell: Any) -> bool:
    typed = Numbers.python_types + Dates.python_types + Durations.python_types
    return isinstance(cell, typed) and not isinstance(cell, bool) and not pd.isna(cell)


def _are_codes(sample: Counter[Any]) -> bool:
    """Whether a sample's numbers are codes or versions rather than amounts.

    Codes such as 02134 repeat and are padded alike. Only as versions are both 2.1 and 2.10 common.
    """
    cells = [cell for cell in sample if isinstance(cell, str)]
    padded = [cell for cell in cells if re.fullmatch(r"0\d+", cell)]
    if padded and not any(re.search(r"\d[.,]\d", cell) for cell in cells):
        is_a_habit = len(set(map(len, cells))) == 1 or len(padded) >= len(sample) / 10
        return is_a_habit and not _seldom_repeat(len(sample), sample.total())
    pairs = [(sample[cell], sample[cell[:-1]]) for cell in cells if re.fullmatch(r"\d+\.[1-9]0", cell)]
    versions = sum(min(pair) >= min(_MIN_ROWS, max(pair) / 3) for pair in pairs)
    return len(sample) <= _MAX_VERSIONS and 0 < versions <= 2


def is_rounded(cells: pa.ChunkedArray, numbers: np.ndarray) -> bool:
    """Whether floats have lost digits of long identifiers."""
    is_large = numbers.dtype.kind == "f" and bool(np.any(numbers >= LARGEST_EXACT))
    return is_large and some(matches(cells, _LONG_INTEGER))


def habits(formats: Iterable[ColumnFormat], options: ReadOptions) -> ReadOptions:
    """The options, completed by what all the columns that show anything agree on."""
    formats = list(formats)
    marks = {column.decimal for column in formats if isinstance(column, Numbers)} - {None}
    orders = {column.order for column in formats if isinstance(column, Dates)} - {None, "ymd"}
    if options.decimal is None and len(marks) == 1:
        options = replace(options, decimal=marks.pop())
    if options.day_first is None and len(orders) == 1:
        options = replace(options, day_first=orders.pop() == "dmy")
    return options


def parse(cells: Cells, proposed: ColumnFormat, stated: str | None) -> tuple[ColumnFormat, Any, int | None]:
    """Read the whole column: its final format, its values unless it is text, and its first word's row."""
    if isinstance(proposed, Text):
        return proposed, None, None
    is_stated = stated in ("number", "date")
    errors: list[CellError] = []
    values = proposed.read(cells, errors)
    is_text = getattr(cells, "type", None) == TEXT
    if is_text and not is_stated and is_rounded(cells, values):
        return Text(), None, None
    strays = [error for error in errors if isinstance(error, StrayError)]
    if strays:
        text = as_text(cells)
        words = pc.unique(text.take([error.row for error in strays]))
        if is_stated and (len(words) > MAX_LEVELS or np.isnan(values).all()):
            raise strays[0]
        if not is_stated and not _mark_gaps(words, text, values):
            if isinstance(proposed, Numbers):
                return Text(amounts=replace(proposed, unit=ANY_UNIT)), None, None
            return Text(), None, None
        proposed = replace(proposed, gap_words=sorted({tidy_cell(word) for word in words.to_pylist()}))
    conflicts = [error for error in errors if not isinstance(error, StrayError)]
    if conflicts:
        if stated == "ignore":  # Nothing in it may stop the run.
            return Text(), None, None
        raise conflicts[0]
    if isinstance(proposed, Numbers) and not (is_stated or strays) and Dates.are_written_as(values):
        return Dates(as_written=True), Dates().read(pa.chunked_array([values])), None
    if isinstance(proposed, Numbers) and is_text and some(matches(cells, _BOUND)):
        proposed = replace(proposed, has_bounds=True)
    final = replace(_described(proposed, values), as_written=_stays_as_written(cells, proposed))
    first_stray = strays[0].row if strays else None
    return final, values, first_stray


def _mark_gaps(words: pa.Array, cells: pa.ChunkedArray, values: np.ndarray) -> bool:
    """Whether the words among a column's values say no more than that a value is missing."""
    known = values[~np.isnan(values)]
    if len(words) > MAX_LEVELS or len(np.unique(known)) < _MIN_ROWS:
        return False
    codes = sum(bool(_CODE.fullmatch(word)) for word in words.to_pylist())
    if codes > max(2, len(words) / 2):
        return False
    rows = np.bincount(pc.index_in(cells, words).drop_null().to_numpy())
    if values.dtype.kind != "M" and np.sum(rows >= _MIN_ROWS) > 1:  # As "never" and "always" do.
        return False
    return len(words) <= 2 or rows.sum() <= _MAX_STRAY_SHARE * len(known)


def _described(column: ColumnFormat, values: np.ndarray) -> ColumnFormat:
    """The format, completed by what the column's values say about how to read new rows."""
    sample = values[:: len(values) // _SAMPLE_CELLS + 1]
    sample = sample[~np.isnan(sample)]
    if isinstance(column, Numbers):
        whole = bool(np.all(sample == np.rint(sample)))
        binary = whole and bool(np.all((sample == 0) | (sample == 1)))
        return replace(column, whole=whole, binary=binary)
    if isinstance(column, Dates) and not column.short_years and len(sample):
        years = sample.astype("datetime64[Y]").astype(int) + 1970
        middle_year = int(np.quantile(years, [0.05, 0.95]).clip(1950, 2050).mean())
        return replace(column, last_year=middle_year + 50)
    return column


def _stays_as_written(cells: Cells, column: ColumnFormat) -> bool:
    """Whether a frame must hold the column's cells rather than their values."""
    if getattr(cells, "type", TEXT) != TEXT:
        return isinstance(column, Dates) and not pa.types.is_timestamp(cells.type)
    if isinstance(column, Dates):
        sample = _sample(cells[:_SAMPLE_CELLS], _SAMPLE_DATES)
        if any(_RUN_TOGETHER.match(str(cell)) for cell in sample):
            return True
    has_unit = isinstance(column, Durations) or (isinstance(column, Numbers) and column.has_measure)
    return has_unit or bool(column.gap_words)


def infer_column(written: ColumnFormat, values: Any, stated: str | None) -> Column:
    """A column's type and role. Without `values`, the column is a feature of its format's type."""
    if stated == "ignore":
        return Column(_type_of(written), written, Role.IGNORED, STATED)
    if stated or values is None:
        return Column(stated or _type_of(written), written, reason=STATED)
    if isinstance(values, Words):
        return _of_labels(written, values)
    column = Column(_type_of(written), written, reason=f"its cells are {written.kind}s")
    is_finite = np.isfinite(values)
    present = values if is_finite.all() else values[is_finite]
    if not len(present):
        return replace(column, role=Role.IGNORED, reason="empty")
    if len(present) == len(values) and present.min() == present.max():
        return replace(column, role=Role.IGNORED, reason=CONSTANT)
    if isinstance(written, Numbers) and is_serial(present):
        return replace(column, reason="whole numbers that count up", may_be_identifier=True)
    return column


def _of_labels(written: ColumnFormat, words: Words) -> Column:
    """The type and role of a column of text: a category, free text, or identifiers to leave out."""
    labels = without(words.array, GAPS)
    is_filled = np.asarray(labels.is_valid())
    rows = int(words.by_row(is_filled).sum())
    labels = pc.unique(labels.drop_null())
    column = Column("category", written, reason=f"{len(labels):,} labels")
    if not rows:
        return replace(column, role=Role.IGNORED, reason="empty")
    if len(labels) == 1 and rows == len(words):
        return replace(column, role=Role.IGNORED, reason=CONSTANT)
    seldom_repeat = _seldom_repeat(len(labels), rows)
    if getattr(written, "amounts", None) or not (seldom_repeat or len(labels) > MAX_LEVELS):
        return column
    column = replace(column, may_be_identifier=_seldom_repeat(len(labels), len(words)))
    sample = labels[:_MAX_LABELS_SORTED].sort()
    sample = sample[:: len(sample) // _SAMPLE_LABELS + 1].to_pylist()
    if is_prose(sample):
        return replace(column, type="text", reason="several words a cell")
    if len(labels) < _MIN_UNIQUE_SHARE * rows:
        return column
    if share_words(sample):
        return replace(column, type="text", reason=SHARED_WORDS)
    if column.may_be_identifier:
        return replace(column, role=Role.IGNORED, reason="identifiers, with no label or word in common")
    return column  # Its gaps may tell something.


def _type_of(written: ColumnFormat) -> str:
    return {"text": "category", "date": "date"}.get(written.kind, "number")


def _seldom_repeat(distinct: int, rows: int) -> bool:
    return distinct == rows >= _MIN_ROWS or distinct > max(rows / 2, _MIN_DISTINCT)


def are_unique_and_whole(values: np.ndarray) -> bool:
    """Whether the values are whole and nearly all distinct. A row may have been exported twice."""
    if len(values) < _MIN_DISTINCT:
        return False
    for part in values[:_SAMPLE_CELLS], values:
        if np.any(part % 1) or len(pd.unique(part)) < _MIN_UNIQUE_SHARE * len(part):
            return False
    return True


def is_serial(values: np.ndarray) -> bool:
    """Whether the values may number the rows: most follow in equal steps, or all rise down the table."""
    if not are_unique_and_whole(values):
        return False
    steps = np.diff(np.unique(values))
    return bool(np.mean(steps == steps.min()) >= 0.5 or np.all(np.diff(values) > 0))


def is_saved_index(name: str, column: Column, values: Any) -> bool:
    """Whether this is the unnamed first column in which pandas and R write the numbers of the rows."""
    is_whole = isinstance(column.format, Numbers) and column.format.whole
    return name == "Unnamed: 0" and is_whole and pd.Index(values).is_unique
