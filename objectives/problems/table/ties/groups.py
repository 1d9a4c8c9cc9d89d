"""The codes that may stand for people or the like, of whom new rows will bring new ones."""

import numpy as np

from .....algorithms.statistics import patterns
from ....supervised.split_check import MIN_GROUPS, Tie, may_be_groups
from .columns import Columns

_HEAD = 20_000
_MIN_SMALL_GROUPS = 40
_MAX_SHARE_OF_THE_LARGEST = 0.4
"""Of the rows, in the largest tenth of the groups. Best sellers and big towns hold more, and will return."""
_MAX_LIKENESS_OF_NEIGHBOURS = 0.7
_MAX_CODES_RANKED, _MAX_CODES_MEASURED = 40, 2
_MAX_TRAITS_TRIED = 50


def groups(columns: Columns, outcomes: np.ndarray) -> list[Tie]:
    """The likeliest first. `outcomes` is the target as columns of numbers."""
    head = columns.head(_HEAD)
    sizes = {name: head.codes(name).max() + 1 for name in columns.names if not columns.is_date(name)}
    names = [name for name, size in sizes.items() if MIN_GROUPS <= size < 0.999 * len(head)]
    names.sort(key=lambda name: not _may_be_a_code(head, name))
    likeness = {name: _likeness(head, name, outcomes[: len(head)]) for name in names[:_MAX_CODES_RANKED]}
    ties = []
    for name in sorted(likeness, key=lambda name: -likeness[name]):
        if likeness[name] > 0 and len(ties) < _MAX_CODES_MEASURED and (tie := _tie(columns, head, name)):
            ties.append(tie)
    return ties


def _may_be_a_code(columns: Columns, name: str) -> bool:
    values = columns.numbers(name)
    return values is None or not np.any(np.nan_to_num(values) % 1)


def _with_blanks_alone(codes: np.ndarray) -> np.ndarray:
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def _likeness(columns: Columns, name: str, outcomes: np.ndarray) -> float:
    """How much more alike the rows of one code are than those of the next. For a quantity they are not."""
    codes, numbers = _with_blanks_alone(columns.codes(name)), columns.numbers(name)
    same, beside = patterns.likeness(codes if numbers is None else numbers, outcomes)
    tied_share = np.mean(np.bincount(codes)[codes] > 1)
    if numbers is not None and beside > _MAX_LIKENESS_OF_NEIGHBOURS * same:
        return 0.0
    # Of two that part the rows alike, such as a patient and the patient's height, the code is named.
    return float(tied_share * (same - beside) * (1 if _may_be_a_code(columns, name) else 0.9))


def _tie(columns: Columns, head: Columns, name: str) -> Tie | None:
    """People are many, with few rows each. Regions are few and large, and new rows will share them.

    Between the two, a code counts if its rows were collected together or have traits in common.
    """
    codes = _with_blanks_alone(columns.codes(name))
    if not may_be_groups(codes):
        return None
    sizes = np.bincount(codes)
    are_small = len(sizes) >= max(2 * patterns.typical_size(codes), _MIN_SMALL_GROUPS)
    largest = np.sort(sizes)[-(len(sizes) // 10) :]
    are_small = are_small and largest.sum() <= _MAX_SHARE_OF_THE_LARGEST * len(codes)
    is_together = patterns.is_in_runs(codes, np.zeros(len(codes), int)) or _has_traits(head, name)
    # A measurement, such as a patient's height, may stand in for a missing code; but that takes both signs.
    if sum([are_small, is_together, _may_be_a_code(head, name)]) < 2:
        return None
    return Tie("group", codes, [name], own_features=columns.own_features(name), may_be_shared=not are_small)


def _has_traits(columns: Columns, name: str) -> bool:
    codes = _with_blanks_alone(columns.codes(name))
    others = [each for each in columns.names if each != name and each in columns.features]
    return any(patterns.is_constant_within(columns.codes(each), codes) for each in others[:_MAX_TRAITS_TRIED])
