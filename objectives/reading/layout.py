"""Finding the table in a sheet or a text file. It is the block of rows that agree in width and type."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from ..errors import InputError
from .cells import Text, as_text
from .raw import Block, RawTable, locate
from .sheet import Sheet
from .words import GAPS_AMONG_NUMBERS, PADDING, pc, some

HEAD_ROWS = 1000
TAIL_ROWS = 200
_SAMPLE_ROWS = 40
_MIN_ROWS_FOR_LABELS = 20
_MAX_WEIGHT_OF_LINES = 30
"""However long a preamble is, it does not outweigh a small table."""
_USUAL_SHARE = 0.8
_MIN_TERMS_OF_A_TOTAL = 3
_NUMBER = re.compile(r"[-+−(<>$€£]*\.?\d[\d.,' ]*(?:[eE][-+]?\d+)?[%)€+]?")
_YEAR = re.compile(r"(?:1[89]|20)\d\d")

Row = Sequence[str]


def _kind(cell: str) -> str:
    if _NUMBER.fullmatch(cell):
        return "number"
    return "figures" if cell[0].isdigit() else "word"


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_comment(row: Row) -> bool:
    return row[0].startswith(("# ", "```"))


class Fit(NamedTuple):
    """How many of a row's cells are like those of their columns, and how many are not."""

    alike: int
    words_among_figures: int
    other_strangers: int


@dataclass(frozen=True)
class Body:
    """What the rows of a table agree in."""

    width: int
    used: list[int]
    """The columns that hold anything."""
    kinds: dict[int, set[str]]
    """For each column of figures, the kinds of cell that it has."""
    recurring: dict[int, set[str]]
    """For each column of figures or of labels, the cells that it has more than once."""
    gaps: Collection[str]

    @classmethod
    def of(cls, rows: Sequence[Row], gaps: Collection[str]) -> Self:
        rows = [row for row in rows if any(row) and not _is_comment(row)] or rows
        cells_by_width = Counter[int]()
        for row in rows:
            cells_by_width[len(row)] += _filled(row)
        cells_by_width[1] = min(cells_by_width[1], _MAX_WEIGHT_OF_LINES)
        width = max(cells_by_width, key=lambda each: (cells_by_width[each], each))
        rows = [row for row in rows if len(row) == width]
        solid = [row for row in rows if _filled(row) > 1] or rows
        later = solid[min((len(solid) + 1) // 2, len(solid) - 1) :]
        body = cls(width, [], {}, {}, gaps)
        for at in range(width):
            if sum(bool(row[at]) for row in later) > len(later) / 10:
                body.used.append(at)
            sample = [row[at] for row in later[:_SAMPLE_ROWS] if not body._is_gap(row[at])]
            kinds = list(map(_kind, sample))
            recurring = {cell for cell, count in Counter(row[at] for row in rows).items() if count > 1}
            if sample and kinds.count("word") <= (1 - _USUAL_SHARE) * len(sample):
                body.kinds[at] = {"number", *kinds} - {"word"}
                body.recurring[at] = recurring
            elif len(sample) >= _MIN_ROWS_FOR_LABELS and recurring.issuperset(sample):
                body.recurring[at] = recurring
        return body if body.used else replace(body, used=[0])

    def _is_gap(self, cell: str) -> bool:
        return cell.lower() in GAPS_AMONG_NUMBERS or cell in self.gaps

    def count_cells(self, row: Row) -> int:
        return sum(not self._is_gap(cell) for cell in row)

    def fit(self, row: Row) -> Fit:
        typed = [at for at, cell in enumerate(row) if at in self.recurring and not self._is_gap(cell)]
        odd = [
            at
            for at in typed
            if row[at] not in self.recurring[at] and _kind(row[at]) not in self.kinds.get(at, ())
        ]
        among_figures = sum(at in self.kinds and _kind(row[at]) == "word" for at in odd)
        return Fit(len(typed) - len(odd), among_figures, len(odd) - among_figures)

    def has_width(self, row: Row) -> bool:
        return len(row) > self.used[-1] and not any(row[self.width :])

    def names_every_column(self, row: Row) -> bool:
        """The first may go unnamed, as pandas writes its index."""
        return any(row) and self.has_width(row) and all(row[at] for at in self.used if at)

    def holds_data(self, row: Row) -> bool:
        numbers = [cell for cell in row if _NUMBER.fullmatch(cell)]
        if len(numbers) > 1 and all(map(_YEAR.fullmatch, numbers)) and len(set(numbers)) == len(numbers):
            return False  # Years can name columns of numbers.
        if not self.recurring:
            return self.names_every_column(row)
        fit = self.fit(row)
        return self.has_width(row) and fit.alike > fit.words_among_figures + fit.other_strangers

    def describes_columns(self, row: Row, least: float) -> bool:
        """As a row of units or of a survey's questions does. `least` is how much evidence that takes."""
        fit = self.fit(row)
        evidence = fit.words_among_figures + fit.other_strangers / 2
        return self.width > 1 and not fit.alike and evidence >= least

    def is_surely_data(self, row: Row) -> bool:
        fit = self.fit(row)
        is_whole = self.names_every_column(row) and fit.alike >= fit.words_among_figures
        return is_whole or (self.has_width(row) and fit.alike > 1)

    def is_note(self, row: Row, *, is_new: bool) -> bool:
        """A new row with the table's width is one only if it begins with a word where a figure belongs."""
        fit = self.fit(row)
        if fit.alike or not row[0] or (self.has_width(row) and 2 * _filled(row) > len(self.used)):
            return False
        is_sentence = _filled(row) == 1 and " " in row[0] and not (is_new and self.has_width(row))
        return is_sentence or fit.words_among_figures > 0


def find_header(head: Sequence[Row], lines: Any, table: RawTable, *, may_be_short: bool) -> tuple[Body, int]:
    """Set the table's header from its first rows, and return how many of them come before the data.

    `may_be_short` allows a header without a name for the first column, as R writes it.
    """
    if not any(map(any, head)):
        raise InputError(f"{table.name} is empty. It needs a row of column names and rows of data.")
    body = Body.of(head, table.gap_words)
    place = _header_place(head, body)
    names = list(head[place])
    if place and any(map(any, head[:place])):
        table.notes.append(f"The column names are on line {lines[place]}; what is above was skipped.")
    first_cells = [row[0] for row in head[place + 1 :] if len(row) == body.width]
    if may_be_short and len(names) == body.used[-1] and len(set(first_cells)) == len(first_cells):
        names.insert(0, "")
    end = place + 1
    for at, row in enumerate(head[end:], end):
        # One odd cell among others is no proof, and a new row with one wrong word must be refused.
        needs_two = end == place + 1 and (table.is_streamed or body.count_cells(row) > 1)
        if body.describes_columns(row, least=1.5 if needs_two else 1):
            names = [name or (row[of] if of < len(row) and of else "") for of, name in enumerate(names)]
            end = at + 1
        elif any(row):
            break
    if end > place + 1:
        table.notes.append(f"Below the names, the rows up to line {lines[end - 1]} describe the columns.")
    table.header = names
    return body, end


def _header_place(head: Sequence[Row], body: Body) -> int:
    """Titles, comments and the names of groups leave some columns without a name."""
    start = next(
        (at for at, row in enumerate(head) if body.holds_data(row) and not _is_comment(row)), len(head)
    )
    above = [at for at in range(start) if not _is_comment(head[at])]
    blanks = [at for at in above if not any(head[at])]
    full = [at for at in above if body.names_every_column(head[at])]
    if full:
        # A blank line parts the details of an export from the table.
        top = max((at for at in blanks if at < full[-1]), default=-1) if start < len(head) else -1
        return next(at for at in full if at > top)
    if body.recurring:  # The first row of data is then known to be none of the names.
        nearest = [at for at in range(start) if 2 * _filled(head[at]) >= max(len(body.used), 3)]
    else:
        nearest = [
            at for at in above if at > max(blanks, default=-1) and len(head[at]) >= body.width - (at == 0)
        ]
        nearest = [at for at in nearest if 2 * _filled(head[at]) > len(body.used)]
    if nearest:
        return max(nearest, key=lambda at: (_filled(head[at]), at))
    return start if start < len(head) else next(at for at, row in enumerate(head) if any(row))


def rows_before_notes(tail: Sequence[Row], lines: Any, body: Body, table: RawTable) -> int:
    """How many of a file's last rows belong to its table."""
    sure = [at for at, row in enumerate(tail) if body.is_surely_data(row)]
    end = max(sure, default=-1) + 1
    # Where nearly all rows are filled and follow each other closely, a blank line ends the table.
    is_compact = len(sure) > _USUAL_SHARE * end and not table.is_streamed
    is_apart = False
    for at, row in enumerate(tail[end:], end):
        is_apart = is_apart or not any(row)
        has_ended = is_apart and (is_compact or not body.has_width(row))
        if any(row) and body.width > 1 and (has_ended or body.is_note(row, is_new=table.is_streamed)):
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
        repeats = len(names) > 1 and len(block) > 0
        for at, name in names.items() if repeats else ():
            repeats = pc.and_(repeats, pc.equal(pc.utf8_trim(as_text(block.column(at)), PADDING), name))
            if not some(repeats):
                break
        else:
            if repeats is not False:
                place = locate(table.place, block.lines[pc.index(repeats, True).as_py()])
                raise InputError(
                    f"The column names come again on {place}, as if two files were joined. "
                    "Delete that line if the columns below it are the same."
                )
        yield block


def ends_in_totals(sheet: Sheet, names: Iterable[str]) -> bool:
    """Whether the last row holds the sum of a column, beside a gap or a label that no other row has."""
    formats = {name: sheet.plan.columns[name].format for name in names if name in sheet.plan.columns}
    texts = [name for name, written in formats.items() if isinstance(written, Text)]
    values = [sheet.values_or_gaps(name) for name in formats if name not in texts]
    labels = (as_text(sheet.cells(name)) for name in texts)
    has_gap = any(np.isnan(each[-1]) for each in values)
    if not (has_gap or texts) or not any(_ends_in_its_sum(each) for each in values if each.dtype.kind != "M"):
        return False
    return has_gap or any(not some(pc.equal(cells[:-1], cells[-1])) for cells in labels)


def _ends_in_its_sum(numbers: np.ndarray) -> bool:
    terms = numbers[:-1]
    total = np.sum(terms, where=~np.isnan(terms))
    is_sum = total != 0 and np.isclose(numbers[-1], total, rtol=1e-3, atol=0)
    return bool(is_sum and np.count_nonzero(np.nan_to_num(terms)) >= _MIN_TERMS_OF_A_TOTAL)
