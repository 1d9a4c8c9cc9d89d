"""Finding the table among the rows of a sheet or a text file: its header, and the rows that are no data."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa

from ..errors import InputError
from .cells import as_text
from .numbers import Numbers
from .raw import Block, RawTable, locate
from .words import GAPS_AMONG_NUMBERS, PADDING, fold, pc, some

HEAD_ROWS = 200
_MAX_TITLE_ROWS = 50
_FIGURE = re.compile(r"[-+($€£]*\d[\d.,:/ eE+\-T]*[%)]?")
_UNIT = re.compile(r"(?:[^\d\s]\D*(?:[23]\D*)?)?")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe|gesamt|合計")


def find_header(head: Sequence[Sequence[str]], lines: Sequence[int] | np.ndarray, table: RawTable) -> int:
    """Set the table's header from its first rows, and return how many of them come before the data."""
    places = [at for at, cells in enumerate(head) if "".join(cells).strip()]
    if not places:
        raise InputError(f"{table.name} is empty. It needs a row of column names and rows of data.")
    rows = [[cell.strip() for cell in head[at]] for at in places]
    table.header = rows[place := _header_place(rows)]
    if place:
        table.notes.append(f"The column names are on line {lines[places[place]]}; what is above was skipped.")
    if has_units := _is_units_row(rows[place + 1 :]):
        table.notes.append(f"Line {lines[places[place + 1]]} holds units and was skipped.")
    return places[place + has_units] + 1


def usual_width(widths: Iterable[int]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it."""
    return max(Counter(widths).items(), key=lambda pair: pair[::-1], default=(0, 0))


def _header_place(rows: list[list[str]]) -> int:
    """The first row that names every column in use. Titles and group names above it leave some blank."""
    width, _ = usual_width(map(len, rows))
    later = [row for row in rows[len(rows) // 2 :] if len(row) == width]
    # The first column may go unnamed: pandas writes its index so.
    used = [at for at in range(1, width) if any(row[at] for row in later)]
    filled = [sum(map(bool, row)) for row in rows[:_MAX_TITLE_ROWS]]
    for place, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        is_comment = row[0].startswith(("# ", "```")) and len(row) != width
        if is_comment or not all(at < len(row) and row[at] for at in used):
            continue
        if place == 0 or _could_be_names(row, rows[place + 1 :]) or (width > 2 and max(filled[:place]) == 1):
            return place
        return max(range(place), key=lambda above: filled[above])
    return next((place for place, count in enumerate(filled) if 2 * count > len(used)), 0)


def _could_be_names(row: list[str], below: list[list[str]]) -> bool:
    recurs = any(
        cell and cell == other for later in below[:50] for cell, other in zip(row, later, strict=False)
    )
    heads_figures = any(_FIGURE.fullmatch(cell) for later in below[:50] for cell in later)
    return heads_figures and not recurs and not any(map(_FIGURE.fullmatch, row))


def _is_units_row(rows: list[list[str]]) -> bool:
    """Whether the first row has only words, such as kg, and only above columns of figures."""
    if len(rows) < 2 or len(rows[0]) < 2 or not all(map(_UNIT.fullmatch, rows[0])):
        return False
    worded = [at for at, cell in enumerate(rows[0]) if cell.lower() not in GAPS_AMONG_NUMBERS]
    for at in worded:
        below = [row[at] for row in rows[1:] if at < len(row) and row[at]]
        figures = [cell for cell in below if cell.lower() not in GAPS_AMONG_NUMBERS]
        if not figures or not all(map(_FIGURE.fullmatch, figures)):
            return False
    return bool(worded)


def filled_block(columns: list[pa.ChunkedArray], lines: range | np.ndarray) -> Block:
    """Without the rows in which every cell is blank."""
    filled = np.zeros(len(lines), bool)
    for cells in columns:
        filled |= ~pc.utf8_is_space(cells).fill_null(True).to_numpy()
        if filled.all():
            return Block(columns.__getitem__, lines)
    return Block(lambda at: columns[at].filter(filled), np.asarray(lines)[filled])


def data_blocks(blocks: Iterator[Block], table: RawTable) -> Iterator[Block]:
    """Refuses a second header, and leaves out a last row of totals."""
    for count, (block, following) in enumerate(pairwise(chain(filter(len, blocks), [None]))):
        assert block
        _refuse_second_header(block, table)
        if following is None and _ends_in_totals(block, len(table.header), is_whole_table=not count):
            table.notes.append(f"The totals on {locate(table.place, block.lines[-1])} were skipped.")
            block = block[:-1]
        yield block


def _refuse_second_header(block: Block, table: RawTable) -> None:
    # Names such as 0 and 1 can be a row of data too.
    names = {at: name for at, name in enumerate(table.header) if name and not _FIGURE.fullmatch(name)}
    if len(names) < 2:
        return
    repeats = True
    for at, name in names.items():
        repeats = pc.and_(repeats, pc.equal(pc.utf8_trim(as_text(block.column(at)), PADDING), name))
        if not some(repeats):
            return
    place = locate(table.place, block.lines[pc.index(repeats, True).as_py()])
    raise InputError(
        f"The column names come again on {place}, as if two files were joined. "
        "Delete that line if the columns below it are the same."
    )


def _ends_in_totals(block: Block, width: int, *, is_whole_table: bool) -> bool:
    """Whether the last row says Total, as no other does, and holds the sum of a column."""
    columns = [block.column(at) for at in range(width)]
    labels = [as_text(cells) for cells in columns if _TOTAL.fullmatch(fold(str(cells[-1])))]
    if not labels or some(pc.equal(labels[0][:-1], labels[0][-1])):
        return False
    for cells in columns:
        for mark in ".,":
            *values, last = Numbers(decimal=mark, unit=None).read(cells, [])
            total = np.nansum(values)
            if last and (np.isclose(last, total, rtol=1e-3) if is_whole_table else abs(last) > abs(total)):
                return True
    return False
