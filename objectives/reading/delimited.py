"""CSV and its kin, parsed by PyArrow a block of lines at a time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..errors import InputError
from ..formatting import counted
from .cells import TEXT
from .layout import HEAD_ROWS, data_blocks, filled_block, find_header, usual_width
from .raw import MAX_LINE_BYTES, Block, RawTable
from .text_file import TextFile
from .words import pc

BLOCK_BYTES = 2**22
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_csv: Any = pyarrow.csv


def read_delimited(file: TextFile, table: RawTable, separator: str | None) -> Iterator[Block]:
    """Find the separator and the header in the first lines, and return the rows below."""
    start = file.read(BLOCK_BYTES // 4)
    while len(lines := start.splitlines(keepends=True)[:-1]) < 10 and not file.has_ended:
        start = file.read(BLOCK_BYTES, start[:-1])
    if hint := re.fullmatch(rb'"?sep=(.)"?[,;\s]*', lines[0]):
        separator = separator or hint[1].decode()
    count = max(10, np.searchsorted(np.cumsum([len(line) for line in lines[:HEAD_ROWS]]), 2**19))
    head = b"".join([b"\n" if hint else lines[0], *lines[1:count], b"\n"])
    table.separator = separator = separator or _find_separator(head)

    measured = _Records(head, separator, width=1)
    table.check_size(columns=(widest := int(measured.widths.max())))
    columns = _Records(head, separator, widest).fitted(table.name, 1, min_width=1).columns
    cells = zip(*(column.fill_null("").to_pylist() for column in columns), strict=True)
    rows = [row[:width] for row, width in zip(cells, measured.widths, strict=False)]
    if measured.unfinished and not any(map(any, rows)):
        raise _open_quote(table.name, measured.starts[-1] + 1)
    skipped = int(measured.starts[find_header(rows, measured.starts + 1, table)])
    return data_blocks(_blocks(file, table, start[sum(map(len, lines[:skipped])) :], skipped + 1), table)


def _find_separator(head: bytes) -> str:
    """The one that splits the most rows into equally many cells. csv.Sniffer fails on titles and 1,5;2,5."""
    head = re.sub(rb"(?<=[\r\n])\s+", b"", head) + b"\n"

    def regularity(separator: str) -> tuple[int, int]:
        width, count = usual_width(_Records(head, separator, width=1).widths[:-1].tolist())
        return (count, width) if width > 1 else (0, 0)

    return max(SEPARATORS, key=regularity)


def _blocks(file: TextFile, table: RawTable, block: bytes, line: int) -> Iterator[Block]:
    """Each block ends in an extra empty line. If that is no row of its own, a quote is still open."""
    width, separator = len(table.header), table.separator or ","
    named = max(at + 1 for at, name in enumerate(table.header) if name.strip() or not at)
    size = BLOCK_BYTES * min(1 + width // 100, 16)  # Each column has a cost in each block.
    while True:
        if (cells := _regular(block, separator, width)) is not None:
            lines, unfinished = range(line, line + len(cells) + 1), b""
        else:
            records = _Records(block, separator, width)
            cells = records.fitted(table.name, line, min_width=named)
            lines, unfinished = line + records.starts, records.unfinished
        line = int(lines[-1])
        if unfinished and (file.has_ended or len(unfinished) > MAX_LINE_BYTES):
            raise _open_quote(table.name, line)
        filled = filled_block(cells.columns, lines[:-1])
        table.blank_rows += len(cells) - len(filled)
        yield filled
        if file.has_ended:
            return
        block = file.read(size, unfinished)


def _regular(block: bytes, separator: str, width: int) -> pa.Table | None:
    """The rows of a block in which each is one line and as wide as the header, as nearly always."""
    codes, has_quotes = np.frombuffer(block, np.uint8), b'"' in block
    if separator != " " and not (has_quotes and np.any((codes[:-1] == ord(" ")) & (codes[1:] == ord('"')))):
        with suppress(pa.ArrowInvalid):
            cells = _parse(block, separator, width)
            if not has_quotes or len(cells) == np.count_nonzero(codes == ord("\n")):
                return cells[:-1]
    return None


def _parse(block: bytes, separator: str, width: int, odd_rows: list[Any] | None = None) -> pa.Table:
    """Every cell as text. Rows of another width are an error, unless `odd_rows` collects them."""
    names, threads = [str(at) for at in range(width)], pa.cpu_count() if odd_rows is None else 1
    return _csv.read_csv(
        pa.py_buffer(block),
        _csv.ReadOptions(
            column_names=names, use_threads=threads > 1, block_size=len(block) // threads + 2**16
        ),
        _csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=b'"' in block,
            ignore_empty_lines=False,
            invalid_row_handler=None if odd_rows is None else lambda row: odd_rows.append(row) or "skip",
        ),
        _csv.ConvertOptions(
            column_types=dict.fromkeys(names, TEXT),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=width > 1,  # A lone "" is a row with a gap, not an empty line.
        ),
    )


class _Records:
    """An irregular block: the line on which each record starts, and how many cells it has."""

    def __init__(self, block: bytes, separator: str, width: int) -> None:
        self.separator, self.width, escaped = separator, width, re.escape(separator.encode())
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if separator == " ":
            block = re.sub(rb"(?m)^ +| +$|(?<= ) +", b"", block)
        elif b' "' in block:  # PyArrow misses a quote that follows a space.
            block = re.sub(rb'(?m)(^|%b) +(?="(?!"[^%b\n]))' % (escaped, escaped), rb"\1", block)
        self.cells = _parse(block, separator, width, odd_rows := [])
        self.widths = np.full(len(self.cells) + len(odd_rows), width)
        spans = np.ones(len(self.widths), int)
        for row in odd_rows:
            self.widths[row.number - 1], spans[row.number - 1] = row.actual_columns, row.text.count("\n") + 1
        breaks = (pc.count_substring(column, "\n").fill_null(0).to_numpy() for column in self.cells.columns)
        spans[self.widths == width] += sum(breaks)
        self.starts, self.lines = np.cumsum(spans) - spans, block.splitlines(keepends=True)
        self.unfinished = b"".join(self.lines[self.starts[-1] : -1])

    def fitted(self, name: str, first_line: int, *, min_width: int) -> pa.Table:
        """The finished records, after adding or removing empty cells at the ends of their lines."""
        separator, lines = self.separator.encode(), self.lines
        cell = rb'(?:"(?:[^"]++|"")*+" *|[^"%b\n][^%b\n]*+|)' % ((escaped := re.escape(separator)), escaped)
        well_quoted = re.compile(rb"%b(?:%b%b)*\n" % (cell, escaped, cell))
        for (start, end), width in zip(pairwise(self.starts.tolist()), self.widths.tolist(), strict=False):
            # A quote left open would silently swallow the rows up to the next one.
            if end > start + 1 and not well_quoted.fullmatch(b"".join(lines[start:end])):
                raise _open_quote(name, first_line + start)
            if width == self.width:
                continue
            text = lines[end - 1].rstrip(separator + b" \n")
            filled = width - lines[end - 1].count(separator, len(text))
            if text.startswith(b"```") or not text.strip(b"\t\x1a\xc2\xa0"):
                lines[end - 1] = b"\n"
            elif width >= min_width and filled <= self.width:
                lines[end - 1] = text + separator * (self.width - filled) + b"\n"
            else:
                raise InputError(
                    f"Line {first_line + start} of {name} has {counted(width, 'cell')}, but the header has "
                    f"{self.width}. Mend or delete the line, put quotes around a cell that holds the "
                    "separator, or name the separator with --separator."
                )
        if np.all(self.widths[:-1] == self.width):
            return self.cells[: len(self.starts) - 1]
        return _parse(b"".join(lines[: self.starts[-1]]), self.separator, self.width, [])


def _open_quote(name: str, line: int) -> InputError:
    return InputError(f'A quote (") on line {line} of {name} is not closed. Close it or delete it.')
