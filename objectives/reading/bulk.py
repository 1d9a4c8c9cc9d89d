"""The quick way through a large CSV file: plain numbers are converted a block at a time."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from .layout import Record
from .limits import MAX_LINE_BYTES
from .numbers import EITHER_MARK, LARGEST_EXACT, PLAIN
from .text_file import TextFile, is_gzip
from .words import GAPS_AMONG_NUMBERS, every, matches, pc, some, tidy, without

_TEXT = pa.large_string()
_arrow_csv: Any = pyarrow.csv


class _IrregularError(Exception):
    """The file has something that only the careful reader gets right or can point to."""


class _Text:
    def __init__(self) -> None:
        self.parts: list[pa.Array] = []

    def add(self, cells: pa.Array) -> None:
        # A line break may come from a quote left open, and pyarrow misses a quote that follows a space.
        content = bytes(cells.buffers()[2] or b"")
        if b"\n" in content or b"\r" in content or (b' "' in content and some(matches(cells, ' +".*'))):
            raise _IrregularError
        self.parts.append(cells)

    def series(self) -> pd.Series:
        return pa.chunked_array(self.parts, _TEXT).to_pandas()


class _Numbers:
    def __init__(self, rows: int, *, whole: bool, point_is_decimal: bool) -> None:
        self.values = np.empty(rows, np.int64 if whole else np.float64)
        self.count = 0
        self.kinds = [pa.int64()] * whole + [pa.float64()] * (point_is_decimal or not whole)
        self.began_whole = whole
        self.failed = False

    def add(self, cells: pa.Array) -> None:
        values = None if self.failed else self._cast(cells)
        if values is None or (self.began_whole and np.any(np.abs(values) > LARGEST_EXACT)):
            self.failed = True
            return
        if values.dtype.kind == "f":
            self.values = self.values.astype(np.float64, copy=False)
        self.values[self.count : self.count + len(values)] = values
        self.count += len(values)

    def _cast(self, cells: pa.Array) -> np.ndarray | None:
        for prepared in (lambda: cells, lambda: without(tidy(cells), GAPS_AMONG_NUMBERS)):
            for kind in self.kinds:
                # A failing cast is slow, as it words an error for every bad cell: try a few first.
                try:
                    ready = prepared()
                    ready[:50].cast(kind)
                    return ready.cast(kind).to_numpy(zero_copy_only=False)
                except pa.ArrowInvalid:
                    continue
        return None

    def series(self) -> pd.Series:
        return pd.Series(self.values[: self.count], copy=False)


def read_in_bulk(
    file: TextFile, separator: str, head: Sequence[Record], is_text: Sequence[bool]
) -> tuple[list[pd.Series], np.ndarray] | None:
    """Columns and line numbers, from the first of the `head` rows on. None if the file is irregular."""
    width, first_line = len(is_text), head[0][0]
    if width == 1 or any(len(cells) != width for _, cells in head):
        return None
    samples = zip(*(cells for _, cells in head), strict=True)
    columns = {
        at: _Text() if is_text[at] else _column_like(pa.array(sample, _TEXT), file.lines, separator)
        for at, sample in enumerate(samples)
    }
    try:
        kept = _fill(columns, _blocks(file, separator, first_line, width), most=file.lines)
        # Where a late word showed a column not to be numbers, its spelling has to be fetched again.
        if again := {
            at: _Text() for at, each in columns.items() if isinstance(each, _Numbers) and each.failed
        }:
            columns.update(again)
            _fill(again, _blocks(file, separator, first_line, width), most=file.lines)
    except (pa.ArrowInvalid, OSError, _IrregularError):
        return None
    lines = np.arange(first_line, first_line + len(kept), dtype=np.int32)[kept]
    return [column.series() for column in columns.values()], lines


def _column_like(sample: pa.Array, rows: int, separator: str) -> _Numbers | _Text:
    cells = without(tidy(sample), GAPS_AMONG_NUMBERS).drop_null()
    if not len(cells) or not every(matches(cells, PLAIN)) or some(matches(cells, r"\d{16,}")):
        return _Text()
    whole = every(matches(cells, r"-?\d+"))
    if not whole and every(matches(cells, rf"{EITHER_MARK}|-?\d+")):
        return _Text()
    return _Numbers(rows, whole=whole, point_is_decimal=separator == ",")


def _blocks(file: TextFile, separator: str, first_line: int, width: int) -> Iterator[pa.RecordBatch]:
    names = [str(at) for at in range(width)]
    yield from _arrow_csv.open_csv(
        pa.input_stream(file.path, compression="gzip" if is_gzip(file.path) else None),
        _arrow_csv.ReadOptions(
            column_names=names,
            skip_rows=first_line - 1,
            encoding=file.encoding,
            block_size=min(MAX_LINE_BYTES, max(2**20, 2**15 * width)),
            use_threads=False,
        ),
        _arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
        _arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, _TEXT), strings_can_be_null=True, null_values=[""]
        ),
    )


def _fill(columns: dict[int, Any], blocks: Iterator[pa.RecordBatch], *, most: int) -> np.ndarray:
    """Returns which lines were not blank."""
    kept = []
    for block in blocks:
        kept.append(filled := _filled_rows(block))
        most -= len(block)
        if most < 0:  # Several kinds of line end, so the lines were undercounted.
            raise _IrregularError
        rows = block if filled.all() else block.filter(filled)
        for at, column in columns.items():
            column.add(rows.column(at))
    return np.concatenate(kept)


def _filled_rows(block: pa.RecordBatch) -> np.ndarray:
    filled = np.zeros(len(block), bool)
    for cells in block.columns:
        filled |= ~pc.ascii_is_space(cells).fill_null(True).to_numpy(zero_copy_only=False)
        if filled.all():
            break
    return filled
