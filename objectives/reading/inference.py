"""Deciding, once, how each column is written."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from ..read_options import ReadOptions
from .cells import LARGEST_EXACT, TEXT, CellError, ColumnFormat, StrayError, Text, as_text
from .dates import Dates, Durations
from .names import name_words
from .numbers import Numbers
from .words import GAPS_AMONG_NUMBERS, matches, pc, some, tidy_cell

_SAMPLE_CELLS, _SLICES = 1000, 20
_MAX_VERSIONS = 50
_MAX_STRAY_SHARE, _MAX_STRAY_WORDS, _MIN_VALUES = 0.05, 250, 10
_RUN_TOGETHER = re.compile(r"\d{8}T|\d+[A-Za-z]{3}\d")
_BIRTH = re.compile(r"birth|\b(born|dob)\b")
_LATEST_BIRTH = np.datetime64("2031")
_CODE = re.compile(r"[A-Z]{1,3}-?\d[\w.]*")  # With V45 and E11 about, 250 is a code too.


def _sample(cells: pa.ChunkedArray, size: int) -> Counter[str]:
    """Distinct cells from all over a column of text, with their counts. Gaps are left out."""
    if len(cells) > _SLICES * _SAMPLE_CELLS:
        starts = range(0, len(cells), len(cells) // _SLICES)
        cells = pa.chunked_array([part for at in starts for part in cells[at : at + _SAMPLE_CELLS].chunks])
    counts, sample = pc.value_counts(cells.drop_null()), Counter[str]()
    counts = counts.take(np.arange(0, len(counts), (len(counts) - 1) // size + 1 or 1))
    for cell, count in zip(*(each.to_pylist() for each in counts.flatten()), strict=True):
        if (cell := tidy_cell(cell)).lower() not in GAPS_AMONG_NUMBERS:
            sample[cell] += count
    return sample


def propose(cells: pa.ChunkedArray, *, codes: bool = True, sample_size: int = _SAMPLE_CELLS) -> ColumnFormat:
    """The format that the column itself shows. Without `codes`, whatever can be a number is one."""
    kind, types = cells.type, pa.types
    if types.is_timestamp(kind):
        return Dates(zoned=kind.tz is not None)
    if types.is_duration(kind):
        return Durations()
    if types.is_integer(kind) and (cells.null_count or kind == pa.uint64()):
        is_long = any(abs(end or 0) > LARGEST_EXACT for end in pc.min_max(cells).as_py().values())
        return Text() if is_long else Numbers()
    if types.is_integer(kind) or types.is_floating(kind):
        return Numbers()
    if kind == pa.bool_() or (codes and types.is_dictionary(kind)):
        return Text(is_category=kind != pa.bool_(), is_boolean=kind == pa.bool_())
    sample = _sample(as_text(cells), sample_size)
    best = (len(sample) / 4, Text())
    for each in Numbers, Dates, Durations:
        if best[0] < len(sample):
            best = max(best, each.propose(list(sample)), key=lambda pair: pair[0])
    is_coded = codes and isinstance(best[1], Numbers) and _are_codes(sample)
    return Text(is_category=True) if is_coded else best[1]


def _are_codes(sample: Counter[str]) -> bool:
    """No amount is written 02134, and only as versions are both 2.1 and 2.10 common."""
    if any(re.fullmatch(r"0\d+", cell) for cell in sample):
        return not any(re.search(r"\d[.,]\d", cell) for cell in sample)
    if len(sample) > _MAX_VERSIONS:
        return False
    pairs = [(sample[cell], sample[cell[:-1]]) for cell in sample if re.fullmatch(r"\d+\.[1-9]0", cell)]
    return 0 < sum(min(pair) >= min(10, max(pair) / 3) for pair in pairs) <= 2


def is_rounded(cells: pa.ChunkedArray, numbers: np.ndarray) -> bool:
    """Whether floats have lost digits of long identifiers."""
    is_large = numbers.dtype.kind == "f" and bool(np.any(numbers >= LARGEST_EXACT))
    return is_large and some(matches(cells, r"\d{17,}|9\d{15}"))


def habits(formats: Iterable[ColumnFormat], options: ReadOptions) -> ReadOptions:
    """The options, completed by what all the columns that show anything agree on."""
    formats = list(formats)
    marks = {each.decimal for each in formats if isinstance(each, Numbers)} - {None}
    orders = {each.order for each in formats if isinstance(each, Dates)} - {None, "ymd"}
    if options.decimal is None and len(marks) == 1:
        options = replace(options, decimal=marks.pop())
    if options.day_first is None and len(orders) == 1:
        options = replace(options, day_first=orders.pop() == "dmy")
    return options


def confirm(name: str, cells: pa.ChunkedArray, proposed: ColumnFormat) -> tuple[ColumnFormat, Any, list[int]]:
    """Read the whole column: its final format, its values unless it is text, and where its words are first.

    A few words among numbers or dates are gaps, since as categories the rest would lose their order.
    """
    if isinstance(proposed, Text):
        return proposed, None, []
    values = proposed.read(cells, errors := list[CellError]())
    if isinstance(proposed, Dates) and _are_future_births(name, proposed, values):
        proposed = replace(proposed, last_year=proposed.last_year - 100)
        values = proposed.read(cells, [])
    if cells.type == TEXT and is_rounded(cells, values):
        return Text(), None, []
    strays = [error.row for error in errors if isinstance(error, StrayError)]
    if strays:
        if not _are_few(words := cells.take(strays), cells, values):
            return Text(), None, []
        proposed = replace(proposed, gap_words=sorted({tidy_cell(word) for word in words.to_pylist()}))
    if conflicts := [error for error in errors if not isinstance(error, StrayError)]:
        raise conflicts[0]
    final = _described(name, proposed, values)
    return replace(final, as_written=_stays_as_written(cells, final)), values, strays


def _are_future_births(name: str, column: Dates, values: np.ndarray) -> bool:
    """Only the name can tell 1935 from 2035. The limit is fixed, so that a file reads the same every year."""
    if not (column.short_years and _BIRTH.search(name_words(name))):
        return False
    return bool(np.mean(values[~np.isnat(values)] >= _LATEST_BIRTH) > _MAX_STRAY_SHARE)


def _are_few(words: pa.ChunkedArray, cells: pa.ChunkedArray, values: np.ndarray) -> bool:
    if len(words) > _MAX_STRAY_WORDS or len(np.unique(known := values[~np.isnan(values)])) < _MIN_VALUES:
        return False
    if sum(bool(_CODE.fullmatch(word)) for word in words.to_pylist()) > max(2, len(words) / 2):
        return False
    # One or two words, however frequent, are the table's own way to mark a gap.
    rows = pc.sum(pc.is_in(cells, words.combine_chunks())).as_py()
    return len(words) <= 2 or rows <= _MAX_STRAY_SHARE * len(known)


def _described(name: str, column: ColumnFormat, values: np.ndarray) -> ColumnFormat:
    """With what the values say about how to read new rows."""
    sample = values[:: len(values) // _SAMPLE_CELLS + 1]
    sample = sample[~np.isnan(sample)]
    if isinstance(column, Numbers):
        whole = bool(np.all(sample == np.rint(sample)))
        # Under a name like `order_date`, 45306 and 20240115 are dates.
        is_named = name_words(name).rpartition(" ")[2] in ("date", "datetime")
        if is_named and not column.gap_words and 0 < np.nanmax(values, initial=0) < 1e8:
            with suppress(CellError):
                Dates().read(pa.chunked_array([values]))
                return Dates()
        return replace(column, whole=whole, binary=whole and bool(np.all((sample == 0) | (sample == 1))))
    if isinstance(column, Dates) and not column.short_years and len(sample):
        years = sample.astype("datetime64[Y]").astype(int) + 1970
        return replace(column, last_year=int(np.quantile(years, [0.05, 0.95]).clip(1950, 2050).mean()) + 50)
    return column


def _stays_as_written(cells: pa.ChunkedArray, column: ColumnFormat) -> bool:
    """Studies hold fingerprints of the frame, so this must go on giving text for the same columns."""
    if cells.type != TEXT:
        return isinstance(column, Dates) and not pa.types.is_timestamp(cells.type)
    if isinstance(column, Dates) and any(map(_RUN_TOGETHER.match, _sample(cells[:1000], 5))):
        return True
    has_unit = isinstance(column, Durations) or (isinstance(column, Numbers) and column.has_measure)
    return has_unit or bool(column.gap_words)
