"""The codes that may stand for people or the like, of whom new rows will bring new ones."""

from functools import cached_property

import numpy as np

from .....algorithms.statistics import patterns
from ....supervised.data.split_check import Tie, may_be_groups
from .columns import Columns

_MAX_ROWS = 20_000
_MAX_COLUMNS = 200
_MAX_CODES = 3
_MAX_TRAITS = 50
_MAX_DISTINCT_SHARE = 0.9
"""A measurement with more distinct values than this share of the rows cannot stand for a code."""
_MIN_SMALL_GROUPS = 40
"""So many small groups are people if their rows lie together, are about equally many, or share a trait."""
_MIN_TINY_GROUPS = 100
_MAX_TINY_SIZE = 15
"""`_MIN_TINY_GROUPS` codes of up to so many rows are people without any of those signs."""
_MIN_SAMPLED_GROUPS = 100
_POPULAR = 1.15
"""The deviation of the sizes over their mean. Best sellers and large towns exceed it."""
_MAX_LIKENESS_OF_NEIGHBOURS = 0.7


def groups(columns: Columns, outcomes: np.ndarray) -> list[Tie]:
    """The likeliest groupings of the rows. `outcomes` is the target as columns of numbers."""
    head = columns.head(_MAX_ROWS)
    names = [name for name in columns.names if not columns.is_date(name)]
    may_be_codes = [name for name in names if head.may_be_a_code(name)]
    # A measurement, such as a patient's height, may stand in for a code that is missing.
    measurements = [
        name
        for name in names
        if name not in may_be_codes and head.codes(name).max() < _MAX_DISTINCT_SHARE * len(head)
    ]
    candidates = [*may_be_codes, *measurements][:_MAX_COLUMNS]
    # Made one at a time, so that those without any likeness are not held.
    groupings = (_Grouping(columns, name, outcomes) for name in candidates)
    likeliest = [grouping for grouping in groupings if grouping.likeness > 0]
    likeliest.sort(key=lambda grouping: -grouping.likeness)
    ties: list[tuple[_Grouping, Tie]] = []
    for grouping in likeliest[: 2 * _MAX_CODES]:
        if tie := grouping.tie():
            ties.append((grouping, tie))

    # A patient's age parts the rows much as the patient's code does, and the code is the one to name.
    def codes_then_finest(pair: tuple[_Grouping, Tie]) -> tuple[bool, int, int]:
        grouping, _ = pair
        return grouping.name in measurements, -grouping.count, columns.names.index(grouping.name)

    ties.sort(key=codes_then_finest)
    kept: list[tuple[_Grouping, Tie]] = []
    for grouping, tie in ties:
        if not any(finer.has_trait(grouping.name) for finer, _ in kept):
            kept.append((grouping, tie))
    return [tie for _, tie in kept[:_MAX_CODES]]


class _Grouping:
    """The rows by one column's values. A row with a blank stands alone."""

    def __init__(self, columns: Columns, name: str, outcomes: np.ndarray) -> None:
        self._columns = columns
        self.name = name
        codes = columns.codes(name)
        self._codes = np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)
        self.count = int(self._codes.max()) + 1
        self.likeness = self._likeness(outcomes) if may_be_groups(self._codes) else 0.0

    def tie(self) -> Tie | None:
        """People have few rows each, or rows that came together. Regions are drawn anew for each row."""
        sizes = np.bincount(self._codes)
        typical = patterns.typical_size(self._codes)
        is_code = self._sample.may_be_a_code(self.name)
        is_in_runs = patterns.is_in_runs(self._codes, np.zeros(len(self._codes), int))
        is_regular = patterns.has_regular_sizes(self._codes)
        is_popular = sizes.std() > _POPULAR * sizes.mean()
        if self.count >= max(2 * typical, _MIN_SMALL_GROUPS):
            are_tiny = is_code and self.count >= _MIN_TINY_GROUPS and typical <= _MAX_TINY_SIZE
            are_people = is_in_runs or is_regular or (not is_popular and (are_tiny or self._traits))
        else:
            are_people = is_code and is_regular and (is_in_runs or self._traits)
        if not (are_people or (is_code and is_in_runs)):
            return None
        # A region's area names it as well as its code does.
        names = [self.name] if are_people else [self.name, *self._traits]
        features = self._columns.own_features(names)
        return Tie("group", self._codes, [self.name], own_features=features, may_be_shared=not are_people)

    def has_trait(self, name: str) -> bool:
        """Whether the column `name` is constant within each group."""
        return patterns.is_constant_within(self._sample.codes(name), self._sample_codes)

    @cached_property
    def _traits(self) -> list[str]:
        others = [
            name for name in self._columns.names if name != self.name and name in self._columns.features
        ]
        return [name for name in others[:_MAX_TRAITS] if self.has_trait(name)]

    def _likeness(self, outcomes: np.ndarray) -> float:
        """How much more alike rows of one code are than those of the next. For a quantity, no more."""
        numbers = self._sample.numbers(self.name)
        values = self._sample_codes if numbers is None else numbers
        same, beside = patterns.likeness(values, outcomes[self._rows])
        if numbers is not None and beside > _MAX_LIKENESS_OF_NEIGHBOURS * same and not self._is_serial():
            return 0.0
        tied_share = np.mean(np.bincount(self._codes)[self._codes] > 1)
        likeness = same if self._is_serial() else same - beside
        return float(tied_share * likeness)

    def _is_serial(self) -> bool:
        """Whether each value's rows lie together. Among a few people, neighbours may be alike by chance."""
        return patterns.is_in_runs(self._sample_codes, np.zeros(len(self._rows), int))

    @cached_property
    def _rows(self) -> np.ndarray:
        """The rows of the sample: some whole groups of a large table, or, if they are few, rows of each."""
        step = len(self._codes) // _MAX_ROWS + 1
        if self.count < _MIN_SAMPLED_GROUPS * step:
            return np.arange(0, len(self._codes), step)
        return np.flatnonzero(self._codes % step == 0)

    @cached_property
    def _sample(self) -> Columns:
        return self._columns.take(self._rows)

    @cached_property
    def _sample_codes(self) -> np.ndarray:
        return np.unique(self._codes[self._rows], return_inverse=True)[1]
