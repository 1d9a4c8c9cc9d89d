"""Rows of totals, which a file that is laid out for people may end in."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from .cells import Text, as_text, is_blank
from .sheet import Sheet
from .words import pc, some

_MIN_TERMS = 2
_SUM_TOLERANCE = 1e-3
_FAR_BEYOND = 5
"""A value that is this many times any other does not equal their sum by chance."""


def rows_of_totals(sheet: Sheet, names: Iterable[str]) -> list[int]:
    """The positions of the rows of totals. Only the last row of each file can hold totals."""
    if not sheet.table.has_layout:
        return []
    names = [name for name in names if name in sheet.plan.columns]
    if not sheet.table.file_ends:
        return [len(sheet) - 1] if _ends_in_totals(sheet, names) else []
    files = pairwise([0, *sheet.table.file_ends])
    return [end - 1 for first, end in files if _ends_in_totals(sheet.take(np.arange(first, end)), names)]


def _ends_in_totals(sheet: Sheet, names: list[str]) -> bool:
    """Whether the last row holds sums, beside a gap or a label that no other row has."""
    texts = [name for name in names if isinstance(sheet.plan.columns[name].format, Text)]
    columns = [sheet.values_or_gaps(name) for name in names if name not in texts]
    has_gap = any(np.isnan(column[-1]) for column in columns)
    has_gap = has_gap or any(is_blank(sheet.cells(name)[-1:]) for name in sheet.spare)
    if not (has_gap or texts):
        return False
    numbers = [column for column in columns if column.dtype.kind != "M" and not np.isnan(column[-1])]
    sums = list(filter(_ends_in_its_sum, numbers))
    is_far = (abs(column[-1]) >= _FAR_BEYOND * np.nanmax(np.abs(column[:-1])) for column in sums)
    if not (2 * len(sums) > len(numbers) or any(is_far)):
        return False
    labels = (as_text(sheet.cells(name)) for name in texts)
    return has_gap or any(not some(pc.equal(cells[:-1], cells[-1])) for cells in labels)


def _ends_in_its_sum(numbers: np.ndarray) -> bool:
    terms = numbers[:-1]
    total = np.sum(terms, where=~np.isnan(terms))
    if not np.isclose(numbers[-1], total, rtol=_SUM_TOLERANCE, atol=0):
        return False
    terms = np.abs(np.nan_to_num(terms))
    is_plausible = len(terms) > _MIN_TERMS and np.count_nonzero(terms) >= _MIN_TERMS
    return bool(is_plausible and abs(numbers[-1]) not in (0, terms.max()))
