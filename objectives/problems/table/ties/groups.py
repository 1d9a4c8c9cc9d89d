"""The codes that may stand for people or the like, of whom new rows will bring new ones."""

import numpy as np

from .....algorithms.statistics import patterns
from ....supervised.split_check import MIN_GROUPS, Tie, may_be_groups
from .columns import Columns

_HEAD = 20_000
_MIN_SMALL_GROUPS = 40
_REGULAR, _POPULAR = 0.5, 3.0
"""How much the groups' sizes vary, where 1 is as random draws would. Best sellers vary far more."""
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
    # A patient's height parts the rows as the patient's code does, and the code is the one to name.
    codes = [each for each in ties if _may_be_a_code(head, each.columns[0])]
    others = [each for each in ties if not _may_be_a_code(head, each.columns[0])]
    return codes + [each for each in others if not any(_is_trait(head, each, code) for code in codes)]


def _is_trait(columns: Columns, tie: Tie, code: Tie) -> bool:
    return patterns.is_constant_within(
        tie.keys[: len(columns)], _with_blanks_alone(columns.codes(code.columns[0]))
    )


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
    return float(tied_share * (same - beside) * (1 if _may_be_a_code(columns, name) else 0.5))


def _tie(columns: Columns, head: Columns, name: str) -> Tie | None:
    """People come with their rows: together, with traits in common, or about as many rows each.

    Shops, products and regions are drawn anew for each row, and new rows will draw the same ones.
    """
    codes = _with_blanks_alone(columns.codes(name))
    if not may_be_groups(codes):
        return None
    are_small = codes.max() + 1 >= max(2 * patterns.typical_size(codes), _MIN_SMALL_GROUPS)
    is_in_runs = patterns.is_in_runs(codes, np.zeros(len(codes), int))
    dispersion = patterns.dispersion_of_sizes(codes)
    are_regular = are_small and dispersion < _REGULAR
    if not (is_in_runs or are_regular or _has_traits(head, name)):
        return None
    # A measurement, such as a patient's height, may stand in for a missing code, but not for a region.
    if not (are_small or _may_be_a_code(head, name)):
        return None
    are_people = are_small and (is_in_runs or dispersion < _POPULAR)
    return Tie("group", codes, [name], own_features=columns.own_features(name), may_be_shared=not are_people)


def _has_traits(columns: Columns, name: str) -> bool:
    codes = _with_blanks_alone(columns.codes(name))
    others = [each for each in columns.names if each != name and each in columns.features]
    return any(patterns.is_constant_within(columns.codes(each), codes) for each in others[:_MAX_TRAITS_TRIED])
