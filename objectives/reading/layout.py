"""Finding the table in a sheet or a text file. It is the block of rows that agree in width and type."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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


def _kind(cell: str) -> str:
    if _NUMBER.fullmatch(cell):
        return "year" if _YEAR.fullmatch(cell) else "number"
    return "figures" if cell[0].isdigit() else "word"


def _is_gap(cell: str) -> bool:
    return cell.lower() in GAPS_AMONG_NUMBERS or not any(map(str.isalnum, cell))


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_comment(row: Row) -> bool:
    return row[0].startswith(("# ", "```")) or (row[0] == "#" and len(row) == 1)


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
    """Those that are filled in all."""
    kinds: dict[int, set[str]]
    """For each column of figures, the kinds of cell that it has."""
    cells: dict[int, set[str]]
    """For each column of figures or of labels that repeat, its cells."""
    begins_with_phrases: bool

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        rows = [row for row in rows if any(row) and not _is_comment(row)] or rows
        cells_by_width = Counter[int]()
        for row in rows:
            cells_by_width[len(row)] += _filled(row)
        cells_by_width[1] = min(cells_by_width[1], _MAX_WEIGHT_OF_LINES)
        width = max(cells_by_width, key=lambda each: (cells_by_width[each], each))
        rows = [row for row in rows if len(row) == width]
        rows = [row for row in rows if _filled(row) > 1] or rows
        later = rows[min((len(rows) + 1) // 2, len(rows) - 1) :]
        columns = dict(enumerate(zip(*later, strict=True)))
        used = [at for at, column in columns.items() if _filled(column) > len(later) / 10]
        full = {at for at, column in columns.items() if all(column)}
        body = cls(
            width, used or [0], full, {}, {}, sum(" " in cell for cell in columns[0]) > len(later) / 10
        )
        for at, column in columns.items():
            sample = [cell for cell in column[:_SAMPLE_ROWS] if not _is_gap(cell)]
            kinds = list(map(_kind, sample))
            if sample and kinds.count("word") <= _MAX_SHARE_OF_WORDS * len(sample):
                body.kinds[at] = {"number", *kinds} - {"word"}
            if at in body.kinds or (
                len(sample) >= _MIN_ROWS_FOR_LABELS and len(set(sample)) <= len(sample) / 3
            ):
                body.cells[at] = set(column)
        return body

    def fit(self, row: Row) -> Fit:
        typed = [at for at, cell in enumerate(row) if at in self.cells and not _is_gap(cell)]
        odd = [
            at
            for at in typed
            if row[at] not in self.cells[at] and _kind(row[at]) not in self.kinds.get(at, ())
        ]
        among_figures = sum(at in self.kinds and _kind(row[at]) == "word" for at in odd)
        return Fit(len(typed) - len(odd), among_figures, len(odd) - among_figures)

    def has_width(self, row: Row) -> bool:
        return len(row) > self.used[-1] and not any(row[self.width :])

    def names_every_column(self, row: Row) -> bool:
        """The first may go unnamed, as pandas writes its index."""
        return any(row) and self.has_width(row) and all(row[at] for at in self.used if at)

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
        """A new row that has the table's width is one only if it has a word where a figure belongs."""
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
    for at, row in enumerate(head[end:], end):
        if _is_caption(head[place:], at - place, body, table):
            end = at + 1
        elif any(row):
            break
    if any(map(any, head[:place])):
        table.notes.append(f"The column names are on line {lines[place]}; what is above was skipped.")
    if end > place + 1:
        table.notes.append(f"Below the names, the rows up to line {lines[end - 1]} describe the columns.")
    table.captions = sorted({cell for row in head[place + 1 : end] for cell in row if cell})

    names = list(head[place])
    first_cells = [row[0] for row in head[end:] if len(row) == body.width]
    if may_be_short and len(names) == body.used[-1] and len(set(first_cells)) == len(first_cells):
        names.insert(0, "")
    elif names[0] == "#" and len(names) == body.width + 1:
        del names[0]
    above = [row for row in head[max(place - 1, 0) : place] if _filled(row) > 1]
    rows = [row for row in [*above, names, *head[place + 1 : end]] if len(row) == len(names)]
    table.header = _completed(names, rows) if len(rows) > 1 else names
    return body, end


def _is_caption(rows: Sequence[Row], at: int, body: Body, table: RawTable) -> bool:
    """Whether a row describes the columns, as units or questions do. `rows` begin with the names."""
    names, row = rows[0], rows[at]
    if table.is_streamed and table.captions is not None:  # No new row may be lost by a guess.
        return 2 * sum(cell in table.captions for cell in row) > _filled(row)
    if body.width == 1 or not any(row):
        return False
    fit = body.fit(row)
    follows_one = any(map(any, rows[1:at]))
    figures = [cell for of, cell in enumerate(row) if of in body.kinds and cell and _kind(cell) != "word"]
    unnamed = [cell for of, (name, cell) in enumerate(zip(names, row, strict=False)) if of and not name]
    if len(unnamed) > 1 and all(unnamed) and not figures and body.kinds:
        return True
    if follows_one and 0 in body.kinds and row[0][:1].isalpha() and not _is_gap(row[0]):
        return True
    pairs = (pair for later in rows[at + 1 : at + _SAMPLE_ROWS] for pair in zip(row, later, strict=False))
    if fit.alike or any(cell == other and not _is_gap(cell) for cell, other in pairs):
        return False
    blanks = sum(of in body.full and not cell for of, cell in enumerate(row))
    strangers = fit.words_among_figures + fit.other_strangers
    is_all_odd = fit.words_among_figures and strangers == sum(not _is_gap(cell) for cell in row)
    evidence = fit.words_among_figures + (fit.other_strangers + blanks) / 2
    return evidence >= (1 if follows_one or is_all_odd else 2)  # One odd cell among others is no proof.


def _completed(names: list[str], rows: Sequence[Row]) -> list[str]:
    """A blank or repeated name is made of all the header's rows. A cell of the first may span columns."""
    spans = list(accumulate(rows[0], lambda left, cell: cell or left))
    counts = Counter(names)
    completed = []
    for at, name in enumerate(names):
        parts = dict.fromkeys(row[at] for row in [spans, *rows[1:]] if row[at])
        is_unused = not any(row[at] for row in rows)
        completed.append(name if is_unused or (name and counts[name] == 1) else " ".join(parts))
    return completed


def _header_place(head: Sequence[Row], body: Body) -> int:
    """Titles, comments and the names of groups leave some columns without a name."""
    is_comment = [
        _is_comment(row) and bool(body.cells or at or len(row) != body.width) for at, row in enumerate(head)
    ]
    start = next(
        (at for at, row in enumerate(head) if not is_comment[at] and body.holds_data(row)), len(head)
    )
    above = [at for at in range(start) if not is_comment[at]]
    blanks = [at for at in above if not any(head[at])]
    if full := [at for at in above if body.names_every_column(head[at])]:
        # A blank line parts the details of an export from the table.
        top = max((at for at in blanks if at < full[-1]), default=-1) if start < len(head) else -1
        return next(at for at in full if at > top)
    if body.cells:  # The first row of data is then known to be none of the names.
        partial = [at for at in range(start) if 2 * _filled(head[at]) >= max(len(body.used), 3)]
    else:
        adjacent = [
            at for at in above if at > max(blanks, default=-1) and len(head[at]) >= body.width - (at == 0)
        ]
        partial = [at for at in adjacent if 2 * _filled(head[at]) > len(body.used)]
    if partial:
        return max(partial, key=lambda at: (_filled(head[at]), at))
    return start if start < len(head) else next(at for at, row in enumerate(head) if any(row))


def rows_before_notes(tail: Sequence[Row], lines: Any, body: Body, table: RawTable) -> int:
    """How many of a file's last rows belong to its table."""
    end = next((at for at in range(len(tail), 0, -1) if body.is_surely_data(tail[at - 1])), 0)
    for at, row in enumerate(tail[end:], end):
        is_apart = at > 0 and not any(tail[at - 1]) and end > 0
        if any(row) and body.width > 1 and body.is_note(row, is_apart=is_apart, is_new=table.is_streamed):
            table.notes.append(f"The notes from line {lines[at]} on were skipped.")
            return at
    return len(tail)


def is_filled(columns: Sequence[pa.ChunkedArray]) -> np.ndarray:
    """For each row, whether any of its cells is."""
    filled = np.zeros(len(columns[0]), bool)
    for cells in columns:
        filled |= ~pc.utf8_is_space(cells).fill_null(True).to_numpy()
        if filled.all():
            break
    return filled


def refusing_second_header(blocks: Iterator[Block], table: RawTable) -> Iterator[Block]:
    # Names such as 0 and 1 can be a row of data too.
    names = {at: name for at, name in enumerate(table.header) if name and _kind(name) == "word"}
    for block in blocks:
        if len(names) > 1 and len(block) and (row := _row_of(names, block)) is not None:
            raise InputError(
                f"The column names come again on {locate(table.place, block.lines[row])}, as if two files "
                "were joined. Delete that line if the columns below it are the same."
            )
        yield block


def _row_of(names: dict[int, str], block: Block) -> int | None:
    repeats = True
    for at, name in names.items():
        repeats = pc.and_(repeats, pc.equal(pc.utf8_trim(as_text(block.column(at)), PADDING), name))
        if not some(repeats):
            return None
    return pc.index(repeats, True).as_py()
