"""Finding the table in a sheet or a text file. It is the block of rows that agree in width and type."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from ..errors import InputError
from .cells import as_text
from .raw import Block, RawTable, locate
from .words import GAPS_AMONG_NUMBERS, PADDING, pc, some

HEAD_ROWS = 1000
TAIL_ROWS = 200
_SAMPLE_ROWS = 40
_MIN_ROWS_FOR_LABELS = 10
_MAX_WEIGHT_OF_LINES = 30
"""However long a preamble is, it does not outweigh a small table."""
_MAX_SHARE_OF_WORDS = 0.2
_NUMBER = re.compile(r"[-+−(<>$€£]*\.?\d[\d.,' ]*(?:[eE][-+]?\d+)?(?:[%)€+]| \w{1,3})?")
_YEAR = re.compile(r"(?:1[89]|20)\d\d")

Row = Sequence[str]


class _Kind(Enum):
    NUMBER = auto()
    YEAR = auto()
    FIGURES = auto()
    """Anything else that begins with a digit, such as a date."""
    WORD = auto()


def _kind(cell: str) -> _Kind:
    if _NUMBER.fullmatch(cell):
        return _Kind.YEAR if _YEAR.fullmatch(cell) else _Kind.NUMBER
    return _Kind.FIGURES if cell[0].isdigit() else _Kind.WORD


def _is_gap(cell: str) -> bool:
    return cell.lower() in GAPS_AMONG_NUMBERS or not any(map(str.isalnum, cell))


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_comment(row: Row) -> bool:
    return row[0].startswith(("# ", "```")) or (row[0] == "#" and len(row) == 1)


def _usual_width(rows: Sequence[Row]) -> int:
    """The width whose rows hold the most filled cells. Of equals, the widest."""
    cells_by_width = Counter[int]()
    for row in rows:
        cells_by_width[len(row)] += _filled(row)
    cells_by_width[1] = min(cells_by_width[1], _MAX_WEIGHT_OF_LINES)
    return max(cells_by_width, key=lambda width: (cells_by_width[width], width))


class Fit(NamedTuple):
    """How many of a row's cells are like those of their columns, and how many are not."""

    alike: int
    words_among_figures: int
    other_strangers: int


@dataclass(frozen=True)
class Body:
    """What the later of a file's first rows agree in."""

    width: int
    used: list[int]
    """The columns that are filled in more than a few rows."""
    full: set[int]
    """The columns that are filled in all rows."""
    kinds: dict[int, set[_Kind]]
    """For each column of figures, the kinds of cell that it has."""
    cells: dict[int, set[str]]
    """For each column of figures or of labels that repeat, its cells."""
    begins_with_phrases: bool

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        rows = [row for row in rows if any(row) and not _is_comment(row)] or rows
        width = _usual_width(rows)
        rows = [row for row in rows if len(row) == width]
        rows = [row for row in rows if _filled(row) > 1] or rows
        middle = min((len(rows) + 1) // 2, len(rows) - 1)
        later = rows[middle:]
        columns = list(zip(*later, strict=True))
        a_few = len(later) / 10
        used = [index for index, column in enumerate(columns) if _filled(column) > a_few]
        full = {index for index, column in enumerate(columns) if all(column)}
        begins_with_phrases = sum(" " in cell for cell in columns[0]) > a_few

        kinds = {}
        cells = {}
        for index, column in enumerate(columns):
            sample = [cell for cell in column[:_SAMPLE_ROWS] if not _is_gap(cell)]
            sample_kinds = list(map(_kind, sample))
            if sample and sample_kinds.count(_Kind.WORD) <= _MAX_SHARE_OF_WORDS * len(sample):
                kinds[index] = {_Kind.NUMBER, *sample_kinds} - {_Kind.WORD}
            labels_repeat = len(sample) >= _MIN_ROWS_FOR_LABELS and len(set(sample)) <= len(sample) / 3
            if index in kinds or labels_repeat:
                cells[index] = set(column)
        return cls(width, used or [0], full, kinds, cells, begins_with_phrases)

    def fit(self, row: Row) -> Fit:
        alike = 0
        words_among_figures = 0
        other_strangers = 0
        for index, cell in enumerate(row):
            if index not in self.cells or _is_gap(cell):
                continue
            if cell in self.cells[index] or _kind(cell) in self.kinds.get(index, ()):
                alike += 1
            elif index in self.kinds and _kind(cell) is _Kind.WORD:
                words_among_figures += 1
            else:
                other_strangers += 1
        return Fit(alike, words_among_figures, other_strangers)

    def has_width(self, row: Row) -> bool:
        return len(row) > self.used[-1] and not any(row[self.width :])

    def names_every_column(self, row: Row) -> bool:
        """Whether a row fills every used column. The first may go unnamed, as pandas writes its index."""
        return any(row) and self.has_width(row) and all(row[index] for index in self.used if index > 0)

    def holds_data(self, row: Row) -> bool:
        if not self.cells:
            return self.names_every_column(row)
        fit = self.fit(row)
        return self.has_width(row) and fit.alike > fit.words_among_figures + fit.other_strangers

    def is_surely_data(self, row: Row) -> bool:
        fit = self.fit(row)
        is_whole = self.names_every_column(row) and fit.alike >= fit.words_among_figures
        return is_whole or (self.has_width(row) and fit.alike > 1)

    def is_note(self, row: Row, *, is_apart: bool, is_new: bool) -> bool:
        """Whether a row at the end of a file is a note rather than data. `is_apart`: it follows a blank row.

        A new row that has the table's width is a note only if it has a word where a figure belongs.
        """
        fit = self.fit(row)
        is_lone = _filled(row) == 1 and bool(row[0])
        is_sentence = is_lone and (" " in row[0] or not any(map(str.isalnum, row[0])))
        if not self.has_width(row):
            return is_apart or (not fit.alike and (is_sentence or fit.words_among_figures > 0))
        if fit.alike or not row[0] or (2 * _filled(row) > len(self.used) and not is_apart):
            return False
        if is_new:
            return is_sentence and fit.words_among_figures > 0
        return is_apart or fit.words_among_figures > 0 or (is_sentence and not self.begins_with_phrases)


def find_header(head: Sequence[Row], lines: Any, table: RawTable, *, may_be_short: bool) -> tuple[Body, int]:
    """Set the table's header from its first rows, and return how many of them come before the data.

    `may_be_short` allows a header without a name for the first column, as R writes it.
    """
    if not any(map(any, head)):
        raise InputError(f"{table.name} is empty. It needs a row of column names and rows of data.")
    body = Body.of(head)
    place = _header_place(head, body)
    end = place + 1
    for index, row in enumerate(head[end:], end):
        if _is_caption(head[place:], index - place, body, table):
            end = index + 1
        elif any(row):
            break
    if any(map(any, head[:place])):
        table.notes.append(f"The column names are on line {lines[place]}; what is above was skipped.")
    if end > place + 1:
        table.notes.append(f"Below the names, the rows up to line {lines[end - 1]} describe the columns.")
    table.captions = sorted({cell for row in head[place + 1 : end] for cell in row if cell})

    table.header = _column_names(head, place, end, body, may_be_short)
    return body, end


def _column_names(head: Sequence[Row], place: int, end: int, body: Body, may_be_short: bool) -> list[str]:
    """The names in row `place`, completed by the row above and by the captions before row `end`."""
    names = list(head[place])
    first_cells = [row[0] for row in head[end:] if len(row) == body.width]
    if may_be_short and len(names) == body.used[-1] and len(set(first_cells)) == len(first_cells):
        names.insert(0, "")
    elif names[0] == "#" and len(names) == body.width + 1:
        del names[0]
    above = [row for row in head[max(place - 1, 0) : place] if _filled(row) > 1]
    rows = [row for row in [*above, names, *head[place + 1 : end]] if len(row) == len(names)]
    return _completed(names, rows) if len(rows) > 1 else names


def _is_caption(rows: Sequence[Row], index: int, body: Body, table: RawTable) -> bool:
    """Whether `rows[index]` describes the columns, as units or questions do. `rows` begin with the names."""
    names = rows[0]
    row = rows[index]
    if table.is_streamed and table.captions is not None:  # No new row may be lost by a guess.
        return 2 * sum(cell in table.captions for cell in row) > _filled(row)
    if body.width == 1 or not any(row):
        return False

    has_figures = any(
        column in body.kinds and cell and _kind(cell) is not _Kind.WORD for column, cell in enumerate(row)
    )
    under_blank_names = [cell for name, cell in zip(names[1:], row[1:], strict=False) if not name]
    if len(under_blank_names) > 1 and all(under_blank_names) and not has_figures and body.kinds:
        return True
    follows_a_caption = any(map(any, rows[1:index]))
    if follows_a_caption and 0 in body.kinds and row[0][:1].isalpha() and not _is_gap(row[0]):
        return True

    fit = body.fit(row)
    if fit.alike or _shares_a_cell(row, rows[index + 1 : index + _SAMPLE_ROWS]):
        return False
    blanks = sum(column in body.full and not cell for column, cell in enumerate(row))
    strangers = fit.words_among_figures + fit.other_strangers
    is_all_odd = fit.words_among_figures > 0 and strangers == sum(not _is_gap(cell) for cell in row)
    evidence = fit.words_among_figures + (fit.other_strangers + blanks) / 2
    needed = 1 if follows_a_caption or is_all_odd else 2  # One odd cell among others is no proof.
    return evidence >= needed


def _shares_a_cell(row: Row, later_rows: Sequence[Row]) -> bool:
    """Whether any of a row's cells, other than a gap, comes again further down its column."""
    for later in later_rows:
        if any(cell == other and not _is_gap(cell) for cell, other in zip(row, later, strict=False)):
            return True
    return False


def _completed(names: list[str], rows: Sequence[Row]) -> list[str]:
    """A blank or repeated name is made of all the header's rows. A cell of the first may span columns."""
    spans = list(accumulate(rows[0], lambda left, cell: cell or left))
    counts = Counter(names)
    completed = []
    for index, name in enumerate(names):
        is_unused = not any(row[index] for row in rows)
        if is_unused or (name and counts[name] == 1):
            completed.append(name)
        else:
            parts = dict.fromkeys(row[index] for row in [spans, *rows[1:]] if row[index])
            completed.append(" ".join(parts))
    return completed


def _header_place(head: Sequence[Row], body: Body) -> int:
    """The index of the row of column names.

    Titles, comments and the names of groups differ from that row: they leave some columns without a name.
    """
    is_comment = [_is_comment(row) for row in head]
    if not body.cells and len(head[0]) == body.width:
        is_comment[0] = False
    data_rows = (index for index, row in enumerate(head) if not is_comment[index] and body.holds_data(row))
    start = next(data_rows, len(head))
    has_data = start < len(head)
    above = [index for index in range(start) if not is_comment[index]]
    blanks = [index for index in above if not any(head[index])]

    full = [index for index in above if body.names_every_column(head[index])]
    if full and not has_data:
        return full[0]
    if full:
        # A blank line parts the details of an export from the table.
        last_blank = max((index for index in blanks if index < full[-1]), default=-1)
        return next(index for index in full if index > last_blank)

    if body.cells:  # The first row of data is then known to be none of the names.
        partial = [index for index in range(start) if 2 * _filled(head[index]) >= max(len(body.used), 3)]
    else:
        last_blank = max(blanks, default=-1)
        partial = []
        for index in above:
            min_width = body.width - 1 if index == 0 else body.width
            row = head[index]
            if index > last_blank and len(row) >= min_width and 2 * _filled(row) > len(body.used):
                partial.append(index)
    if partial:
        return max(partial, key=lambda index: (_filled(head[index]), index))
    if has_data:
        return start
    return next(index for index, row in enumerate(head) if any(row))


def rows_before_notes(tail: Sequence[Row], lines: Any, body: Body, table: RawTable) -> int:
    """How many of a file's last rows belong to its table."""
    end = len(tail)
    while end > 0 and not body.is_surely_data(tail[end - 1]):
        end -= 1
    for index, row in enumerate(tail[end:], end):
        is_apart = end > 0 and not any(tail[index - 1])
        if any(row) and body.width > 1 and body.is_note(row, is_apart=is_apart, is_new=table.is_streamed):
            table.notes.append(f"The notes from line {lines[index]} on were skipped.")
            return index
    return len(tail)


def is_filled(columns: Sequence[pa.ChunkedArray]) -> np.ndarray:
    """For each row, whether any of its cells holds more than white space."""
    filled = np.zeros(len(columns[0]), bool)
    for cells in columns:
        filled |= ~pc.utf8_is_space(cells).fill_null(True).to_numpy()
        if filled.all():
            break
    return filled


def refusing_second_header(blocks: Iterator[Block], table: RawTable) -> Iterator[Block]:
    """Pass the blocks on, and raise if a row repeats the column names."""
    # Names such as 0 and 1 can be a row of data too.
    names = {index: name for index, name in enumerate(table.header) if name and _kind(name) is _Kind.WORD}
    for block in blocks:
        row = _row_of(names, block) if len(names) > 1 and len(block) else None
        if row is not None:
            raise InputError(
                f"The column names come again on {locate(table.place, block.lines[row])}, as if two files "
                "were joined. Delete that line if the columns below it are the same."
            )
        yield block


def _row_of(names: dict[int, str], block: Block) -> int | None:
    """The first row of a block that holds each of these names in its column, if any."""
    repeats = True
    for index, name in names.items():
        is_the_name = pc.equal(pc.utf8_trim(as_text(block.column(index)), PADDING), name)
        repeats = pc.and_(repeats, is_the_name)
        if not some(repeats):
            return None
    return pc.index(repeats, True).as_py()
