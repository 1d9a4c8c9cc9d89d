"""CSV and its kin. The csv module reads small and irregular files; pyarrow reads large regular ones."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from ..errors import InputError
from ..read_options import ReadOptions
from .bulk import read_in_bulk
from .layout import HEAD_ROWS, Record, find_layout, gather, usual_width
from .limits import MAX_LINE_BYTES, check_size
from .raw import RawTable
from .text_file import TextFile, not_text, survey

BULK_BYTES = 2**18
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\s*')
_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")


def read_delimited(path: Path, options: ReadOptions, *, is_text: Callable[[str], bool]) -> RawTable:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
    file = survey(path, options.encoding)
    with file.open() as stream:
        start = stream.readlines(2**16)
        start += islice(stream, max(0, 5 - len(start)))
    if len(_CONTROL.findall(sample := "".join(start))) > 4 + len(sample) / 20:
        raise not_text(path.name)
    if sample.lstrip().startswith(('{"', "[{", "{\n", "[\n", "<!", "<?xml", "<html")):
        raise InputError(f"{path.name} holds JSON or markup, not a table. Save it as CSV, Parquet or Excel.")
    separator = options.separator or _find_separator(start)

    head = list(islice(_records(file, separator), max(5, min(HEAD_ROWS, len(start)))))
    layout = find_layout(head, path.name)
    check_size(path.name, rows=file.lines - layout.header_line, columns=len(layout.header))
    body = None
    if file.size > BULK_BYTES and len(head) > layout.start:
        body = read_in_bulk(file, separator, head[layout.start :], [is_text(cell) for cell in layout.header])
    columns, lines = body or gather(islice(_records(file, separator), layout.start, None), layout, path.name)

    notes = [] if file.encoding == "utf-8" else [f"The encoding is {file.encoding}."]
    if separator != ",":
        notes.append(f"Cells are separated by {_SEPARATORS.get(separator, repr(separator))}.")
    return RawTable(path.name, layout.header, columns, lines, "line", notes + layout.notes, separator)


def _find_separator(lines: list[str]) -> str:
    """The one that splits the most rows into equally many cells. csv.Sniffer fails on titles and 1,5;2,5."""
    if lines and (hint := _SEPARATOR_HINT.fullmatch(lines[0])):
        return hint[1]

    def regularity(separator: str) -> tuple[float, int]:
        reader = csv.reader(lines[:HEAD_ROWS], delimiter=separator, skipinitialspace=True)
        rows = [row for row in reader if "".join(row).strip()]
        width, count = usual_width(rows)
        return (count / len(rows), width) if width > 1 else (0, 0)

    return max(_SEPARATORS, key=regularity)


def _records(file: TextFile, separator: str) -> Iterator[Record]:
    spanned: list[str] = []

    def remembered(lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            spanned.append(line)
            yield line

    line = 1
    with file.open() as stream:
        try:
            for cells in csv.reader(remembered(stream), delimiter=separator, skipinitialspace=True):
                if len(spanned) > 1:  # A quote left open would silently swallow the rows after it.
                    list(csv.reader(spanned, delimiter=separator, skipinitialspace=True, strict=True))
                is_decoration = spanned[0].startswith("```") or (
                    line == 1 and _SEPARATOR_HINT.fullmatch(spanned[0])
                )
                is_lone_gap = len(cells) == 1 and spanned[0].startswith('""')
                if not is_decoration and ("".join(cells).strip(" \t\u00a0\x1a") or is_lone_gap):
                    yield line, cells
                line += len(spanned)
                spanned.clear()
        except csv.Error as error:
            raise InputError(
                f'A quote (") on line {line} of {file.path.name} is not closed. Close it or delete it.'
            ) from error
