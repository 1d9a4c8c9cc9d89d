"""CSV and its kin, parsed by PyArrow a block of lines at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..errors import InputError
from ..formatting import counted
from .cells import TEXT
from .layout import (
    HEAD_ROWS,
    TAIL_ROWS,
    Body,
    find_header,
    is_filled,
    refusing_second_header,
    rows_before_notes,
)
from .raw import MAX_LINE_BYTES, Block, RawTable
from .text_file import TextFile
from .words import PADDING, pc

BLOCK_BYTES = 2**22
SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_HEAD_BYTES = 2**19
_MIN_HEAD_LINES = 10
_MAX_WEIGHT_OF_UNSPLIT_LINES = 50
"""A width counts as regular if it has a fifth as many lines as stay unsplit, or a fifth of this number."""
_COLUMNS_A_BLOCK = 100
_MAX_BLOCKS_AT_ONCE = 16
"""Each column has a cost in each block, so a wide table is read in larger blocks."""
_SPACED = re.compile(rb'^"[^"\n]*" "|[\r\n] *(?:\S+ +)?(?:[-+.\deE]{1,30} +){2,}[-+.\deE]+ *\s+$')
"""Names as R writes them, or a last line of numbers."""
_csv: Any = pyarrow.csv


def read_delimited(file: TextFile, table: RawTable, separator: str | None) -> Iterator[Block]:
    """Find the separator and the header in the first lines, and return the rows below."""
    start = file.read(BLOCK_BYTES // 4)
    lines = start.splitlines(keepends=True)[:-1]
    while len(lines) < _MIN_HEAD_LINES and not file.has_ended:
        start = file.read(BLOCK_BYTES, start[:-1])
        lines = start.splitlines(keepends=True)[:-1]
    first_uncommented = next((index for index, line in enumerate(lines) if not line.startswith(b"#")), 0)
    comments = max(first_uncommented - 1, 0)  # The last line of a comment may name the columns.
    if hint := re.fullmatch(rb'"?sep=(.)"?[,;\s]*', lines[0]):
        separator = separator or hint[1].decode()
        comments = 1
    head = _head(lines[comments : comments + HEAD_ROWS])
    separator = separator or _find_separator(head)
    table.separator = separator
    if separator != ",":
        table.notes.append(f"Cells are separated by {SEPARATORS.get(separator, repr(separator))}.")

    records = _Records(head, separator, width=1)
    table.check_size(columns=int(records.widths.max()))
    rows = records.rows(table.name, comments + 1)
    if records.unfinished and not any(map(any, rows)):
        raise _open_quote(table.name, comments + records.starts[-1] + 1)
    # Among commas, a cell too many is more often a comma that lacks its quotes.
    may_be_short = separator != "," or head.count(b'\n"') > len(rows) / 2 - 1
    body, header_rows = find_header(rows, comments + records.starts + 1, table, may_be_short=may_be_short)
    skipped = comments + int(records.starts[header_rows])
    below = start[sum(map(len, lines[:skipped])) :]
    return refusing_second_header(_blocks(file, table, body, below, skipped + 1), table)


def _head(lines: list[bytes]) -> bytes:
    """The first lines, up to about `_HEAD_BYTES`, and an extra line end."""
    line_ends = np.cumsum([len(line) for line in lines])
    count = max(_MIN_HEAD_LINES, np.searchsorted(line_ends, _HEAD_BYTES))
    return b"".join([*lines[:count], b"\n"])


def _find_separator(head: bytes) -> str:
    """The separator that splits the most rows into equally many cells.

    csv.Sniffer fails on titles and on 1,5;2,5.
    """
    head = re.sub(rb"(?<=[\r\n])\s+", b"", head) + b"\n"

    def regularity(separator: str) -> tuple[int, int]:
        """How many rows have the commonest width, and that width."""
        rows_by_width = Counter(_Records(head, separator, width=1).widths[:-1].tolist())
        unsplit = min(rows_by_width[1], _MAX_WEIGHT_OF_UNSPLIT_LINES)
        regular = [
            (rows, width) for width, rows in rows_by_width.items() if width > 1 and 5 * rows >= unsplit
        ]
        return max(regular, default=(0, 0))

    best = max(",;\t|", key=regularity)
    regular_rows, _ = regularity(best)
    if not regular_rows and _SPACED.search(head):
        return " "
    return best


def _blocks(file: TextFile, table: RawTable, body: Body, block: bytes, line: int) -> Iterator[Block]:
    """Each block ends in an extra empty line. If that is no row of its own, a quote is still open."""
    width = len(table.header)
    separator = table.separator or ","
    named = max(index + 1 for index, name in enumerate(table.header) if name.strip() or index == 0)
    size = BLOCK_BYTES * min(1 + width // _COLUMNS_A_BLOCK, _MAX_BLOCKS_AT_ONCE)
    while True:
        if file.has_ended:
            block = _without_notes(block, line, body, table)
        cells = _regular(block, separator, width)
        if cells is not None:
            lines = range(line, line + len(cells) + 1)
            unfinished = b""
        else:
            records = _Records(block, separator, width)
            cells = records.fitted(table.name, line, min_width=named)
            lines = line + records.starts
            unfinished = records.unfinished
        if unfinished and (file.has_ended or len(unfinished) > MAX_LINE_BYTES):
            raise _open_quote(table.name, int(lines[-1]))
        is_kept = is_filled(cells.columns)
        if table.is_streamed and not is_kept.all():
            # Unlike an empty line, ",," is a row of gaps. But spreadsheets leave such lines at the end.
            end = np.flatnonzero(is_kept).max(initial=0) if file.has_ended else len(is_kept)
            texts = block.splitlines()
            has_separator = [separator.encode() in texts[number - line] for number in lines[:end]]
            is_kept[:end] |= np.array(has_separator, bool)
        if not is_kept.all():
            yield Block(cells.filter(is_kept).column, np.asarray(lines[:-1])[is_kept])
        else:
            yield Block(cells.column, lines[:-1])
        if file.has_ended:
            return
        line = int(lines[-1])
        block = file.read(size, unfinished)


def _without_notes(block: bytes, line: int, body: Body, table: RawTable) -> bytes:
    """A file's last block, cut where the notes below the table begin."""
    separator = table.separator or ","
    last_line = block[block.rfind(b"\n", 0, -2) + 1 : -2]
    if b'"' not in last_line and body.is_surely_data(last_line.decode().split(separator)):
        return block
    records = _Records(block, separator, len(table.header))
    tail_rows = min(TAIL_ROWS, _HEAD_BYTES // body.width // 8 + 2)
    first = max(len(records.starts) - 1 - tail_rows, 0)
    starts = records.starts[first:]
    tail = _Records(b"".join(records.lines[starts[0] :]), records.separator, width=1)
    kept = rows_before_notes(tail.rows(table.name, line + starts[0]), line + starts, body, table)
    if kept == len(starts) - 1:
        return block
    return b"".join([*records.lines[: starts[kept]], b"\n"])


def _regular(block: bytes, separator: str, width: int) -> pa.Table | None:
    """The rows of a block in which each is one line and as wide as the header, as nearly always."""
    if separator == " ":
        return None
    codes = np.frombuffer(block, np.uint8)
    has_quotes = b'"' in block
    if has_quotes and np.any((codes[:-1] == ord(" ")) & (codes[1:] == ord('"'))):
        return None  # PyArrow misses a quote that follows a space.
    with suppress(pa.ArrowInvalid):
        cells = _parse(block, separator, width)
        if not has_quotes or len(cells) == np.count_nonzero(codes == ord("\n")):
            return cells[:-1]
    return None


def _parse(block: bytes, separator: str, width: int, odd_rows: list[Any] | None = None) -> pa.Table:
    """Every cell as text. Rows of another width are an error, unless `odd_rows` collects them."""
    names = [str(index) for index in range(width)]
    if odd_rows is None:
        threads = pa.cpu_count()
        on_odd_row = None
    else:
        threads = 1
        on_odd_row = partial(_collect_and_skip, odd_rows)
    # Arrow's threads may free their input late. If Python owned it, that could abort a process at its exit.
    buffer = pa.allocate_buffer(len(block))
    memoryview(buffer).cast("B")[:] = block
    read_options = _csv.ReadOptions(
        column_names=names, use_threads=threads > 1, block_size=len(block) // threads + 2**16
    )
    parse_options = _csv.ParseOptions(
        delimiter=separator,
        newlines_in_values=b'"' in block,
        ignore_empty_lines=False,
        invalid_row_handler=on_odd_row,
    )
    convert_options = _csv.ConvertOptions(
        column_types=dict.fromkeys(names, TEXT),
        null_values=[""],
        strings_can_be_null=True,
        quoted_strings_can_be_null=width > 1,  # A lone "" is a row with a gap, not an empty line.
    )
    return _csv.read_csv(buffer, read_options, parse_options, convert_options)


def _collect_and_skip(odd_rows: list[Any], row: Any) -> str:
    odd_rows.append(row)
    return "skip"


class _Records:
    """An irregular block: the line on which each record starts, and how many cells it has."""

    def __init__(self, block: bytes, separator: str, width: int) -> None:
        self.separator = separator
        self.width = width
        escaped = re.escape(separator.encode())
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if separator == " ":
            block = re.sub(rb"(?m)^ +| +$|(?<= ) +", b"", block)
        elif b' "' in block:  # PyArrow misses a quote that follows a space.
            block = re.sub(rb'(?m)(^|%b) +(?="(?!"[^%b\n]))' % (escaped, escaped), rb"\1", block)
        odd_rows = []
        self.cells = _parse(block, separator, width, odd_rows)
        self.widths = np.full(len(self.cells) + len(odd_rows), width)
        spans = np.ones(len(self.widths), int)  # How many lines each record takes.
        for row in odd_rows:
            self.widths[row.number - 1] = row.actual_columns
            spans[row.number - 1] = row.text.count("\n") + 1
        breaks = (pc.count_substring(column, "\n").fill_null(0).to_numpy() for column in self.cells.columns)
        spans[self.widths == width] += sum(breaks)
        self.starts = np.cumsum(spans) - spans
        self.lines = block.splitlines(keepends=True)
        self.unfinished = b"".join(self.lines[self.starts[-1] : -1])

    def rows(self, name: str, first_line: int) -> list[list[str]]:
        """The finished records, each with as many cells as it has."""
        padded = _Records(b"".join(self.lines), self.separator, int(self.widths.max()))
        columns = padded.fitted(name, first_line, min_width=1).columns
        trimmed = [pc.utf8_trim(column, PADDING).fill_null("").to_pylist() for column in columns]
        rows = zip(*trimmed, strict=True)
        return [list(row[:width]) for row, width in zip(rows, self.widths, strict=False)]

    def fitted(self, name: str, first_line: int, *, min_width: int) -> pa.Table:
        """The finished records, after adding or removing empty cells at the ends of their lines."""
        separator = self.separator.encode()
        lines = self.lines
        escaped = re.escape(separator)
        cell = rb'(?:"(?:[^"]++|"")*+" *|[^"%b\n][^%b\n]*+|)' % (escaped, escaped)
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
