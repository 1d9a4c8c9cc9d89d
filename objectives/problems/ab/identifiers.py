"""Finding the column that names the people of an experiment."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ....algorithms.experiments.identifiers import (
    are_alike_within,
    in_several_arms,
    nests_in,
    stays_within_arms,
)
from ....algorithms.statistics.patterns import is_even, is_in_runs, likeness
from ...decisions.experiment import Experiment, Outcome
from ...errors import InputError
from ...reading import Cells, Dates
from ...reading.cells import as_text, distinct
from ...reading.inference import propose
from ...reading.words import matches, pc, some
from .codes import Identifier, are_numbers

_SAMPLE_ROWS = 200_000
_MIN_VALUES = 6
_MEASUREMENT = r"-?\d{0,6}[.,]\d*[1-9]\d*"
"""Identifiers with a point, such as Google Analytics gives, have more digits before it."""
_VALUES_AN_ARM_TO_WARN = 3
_FEW_VALUES_AN_ARM = 10
_MANY_VALUES_AN_ARM = 50
"""Fewer may be what an arm shows, such as its banners or prices."""
_SORTED_BY_ARM = 0.9
_MIN_PEOPLE_WITHOUT_ARMS = 100
_MIN_DESIGN_EFFECT = 1.2
_CELLS_TO_FIND_DATES = 1000
_CELLS_TO_FIND_FRACTIONS = 200
_NEARLY_ALL_ROWS = 0.99
_ALIKE_LEVEL = 0.05
_ALIKE_LEVEL_WITHOUT_ARMS = 1e-4
"""The p-values below which the rows that share a value count as alike."""


def holds_dates(cells: Cells) -> bool:
    try:
        return isinstance(propose(cells[:_CELLS_TO_FIND_DATES], size=50), Dates)
    except InputError:  # A column that was not asked for must not stop the analysis.
        return False


def may_name_people(first_cells: Cells) -> bool:
    """Whether a column may have enough values, which are neither dates nor fractions as measurements are."""
    step = len(first_cells) // _SAMPLE_ROWS + 1
    try:
        cells = first_cells[::step] if step > 1 else first_cells
        if isinstance(cells, list):
            cells = as_text(cells)
        filled = cells.drop_null()
        if holds_dates(filled):
            return False
        if some(matches(as_text(filled[:_CELLS_TO_FIND_FRACTIONS]), _MEASUREMENT)):
            return False
        return len(filled) < _MIN_VALUES or len(distinct(filled)[0]) >= _MIN_VALUES
    except InputError:
        return False


@dataclass(frozen=True)
class _Candidate:
    """A column that stays within arms, on the sampled rows."""

    name: str
    codes: np.ndarray
    values: int
    has_like_outcomes: bool

    def holds(self, finer: "_Candidate") -> bool:
        """Whether each of `finer`'s values lies within one of its own."""
        both = (self.codes >= 0) & (finer.codes >= 0)
        return bool(both.any()) and nests_in(finer.codes[both], self.codes[both])

    def assigns_together(self, finer: "_Candidate", arms: np.ndarray) -> bool:
        """Whether the values of `finer` that it holds together share an arm, as a person's sessions do.

        A person's postcode holds several people too, but in any arms.
        """
        both = (self.codes >= 0) & (finer.codes >= 0)
        firsts = np.unique(finer.codes[both], return_index=True)[1]
        return stays_within_arms(self.codes[both][firsts], arms[both][firsts])


def find_unit(test: Experiment, warnings: list[str]) -> str | None:
    """The column whose values repeat and stay within their arms."""
    rows = _sample(test)
    arms = test.arms[rows]
    plausible = []
    for candidate in _candidates(test, rows):
        values_an_arm = candidate.values / len(test.names)
        needed = _FEW_VALUES_AN_ARM if candidate.has_like_outcomes else _MANY_VALUES_AN_ARM
        if values_an_arm >= needed:
            plausible.append(candidate)
        elif values_an_arm >= _VALUES_AN_ARM_TO_WARN:
            warnings.append(
                f"Each {candidate.name} lies in one arm. If it was assigned, name it with --unit."
            )

    plausible.sort(key=lambda candidate: -candidate.values)
    kept: list[_Candidate] = []
    for candidate in plausible:
        held = {finer.name: finer for finer in kept if candidate.holds(finer)}
        if all(candidate.assigns_together(finer, arms) for finer in held.values()):  # Else it is a trait.
            kept = [finer for finer in kept if finer.name not in held]
            kept.append(candidate)
    if not kept:
        return None
    return max(kept, key=lambda candidate: candidate.has_like_outcomes).name


def names_each_row(test: Experiment) -> bool:
    """Whether some column has another value in nearly every row, as in a table of people."""
    rows = _sample(test)
    for name, _, codes in _sampled_columns(test, rows):
        if name == "Unnamed: 0":
            continue
        values = np.count_nonzero(np.bincount(codes + 1))
        if values > _NEARLY_ALL_ROWS * len(rows):
            return True
    return False


def _candidates(test: Experiment, rows: np.ndarray) -> Iterator[_Candidate]:
    for name, cells, codes in _sampled_columns(test, rows):
        known = codes >= 0
        known_codes = codes[known]
        arms = test.arms[rows[known]]
        if not len(known_codes) or not stays_within_arms(known_codes, arms):
            continue
        is_in_several = in_several_arms(known_codes, arms, known_codes.max() + 1)
        if is_in_several[known_codes].mean() > 0.5:
            continue
        is_alike = any(_is_alike(outcome, rows[known], known_codes, arms) for outcome in test.outcomes)
        # People may be numbered arm by arm. But then their outcomes are alike, or their rows lie together.
        if (
            is_alike
            or not _rises_by_arm(_as_numbers(cells)[known], arms)
            or is_in_runs(known_codes, np.zeros_like(known_codes))
        ):
            values = int(np.count_nonzero(np.bincount(known_codes)))
            yield _Candidate(name, codes, values, is_alike)


def _is_alike(outcome: Outcome, rows: np.ndarray, codes: np.ndarray, arms: np.ndarray) -> bool:
    """Whether rows that share a code are more alike than others of their arm."""
    values = _by_row(outcome, rows)
    known = ~np.isnan(values)
    if not known.any():
        return False
    values = values[known]
    arms = arms[known]
    means = np.bincount(arms, values) / np.maximum(np.bincount(arms), 1)
    return are_alike_within(codes[known], values - means[arms], level=_ALIKE_LEVEL)


def _by_row(outcome: Outcome, rows: np.ndarray) -> np.ndarray:
    if outcome.counts is None:
        return outcome.values[rows]
    return outcome.values[rows] / np.maximum(outcome.counts[rows], 1)


def _rises_by_arm(numbers: np.ndarray, arms: np.ndarray) -> bool:
    """Whether numbers only stay within arms as a loading time does, by being higher in one arm.

    Serial numbers are spread evenly, unlike such a measurement.
    """
    known = ~np.isnan(numbers)
    if known.mean() <= 0.5:
        return False
    numbers = numbers[known]
    arms = arms[known]
    firsts = np.unique(numbers, return_index=True)[1]
    is_sorted = len(firsts) > 1 and np.mean(np.diff(arms[firsts]) == 0) >= _SORTED_BY_ARM
    return bool(is_sorted) and not all(is_even(numbers[arms == arm]) for arm in np.unique(arms))


def refuse_hidden_people(test: Experiment) -> None:
    """Refuse earlier data in which a column seems to name people.

    Such data have no arms to show who is a person, but one person's rows are alike.
    """
    rows = _sample(test)
    rows = rows[~np.isnan(test.outcomes[0].values[rows])]
    values = _by_row(test.outcomes[0], rows)
    for name, cells, codes in _sampled_columns(test, rows):
        known = codes >= 0
        sizes = np.bincount(codes[known])
        if np.count_nonzero(sizes) < _MIN_PEOPLE_WITHOUT_ARMS:
            continue
        if not are_alike_within(codes[known], values[known], _ALIKE_LEVEL_WITHOUT_ARMS):
            continue
        keys = _as_numbers(cells)[known]
        if np.isnan(keys).any():
            keys = codes[known]
        same, beside = likeness(keys, values[known, None])
        companions = (sizes @ sizes / sizes.sum() - 1) * len(test.arms) / len(rows)
        design_effect = 1 + companions * same
        # Neighbouring values of a quantity, such as ages, are nearly as alike as equal ones.
        if beside < same / 2 and design_effect >= _MIN_DESIGN_EFFECT:
            raise InputError(
                f"Rows that share a {name!r} are alike, so they may be one person's. "
                "Name the person's column with --unit, or add --per-row if each row is one person."
            )


def _sample(test: Experiment) -> np.ndarray:
    """Rows from all over the table. Even a small share of them holds many pairs of one person's."""
    rows = np.arange(min(len(test.arms), _SAMPLE_ROWS))
    if len(test.arms) > _SAMPLE_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(len(test.arms), _SAMPLE_ROWS, replace=False))
    return rows[test.arms[rows] >= 0]


def _sampled_columns(test: Experiment, rows: np.ndarray) -> Iterator[tuple[str, Cells, np.ndarray]]:
    """The name, cells and codes of each column that may name people."""
    is_sampled = np.zeros(len(test.arms), bool)
    is_sampled[rows] = True
    for name in (*test.sheet.spare, *test.segmenting):
        cells = test.cells(name)
        cells = [cells[row] for row in rows] if isinstance(cells, list) else cells.filter(is_sampled)
        if name != test.out_of and may_name_people(cells):
            yield name, cells, Identifier.of(cells).codes


def _as_numbers(cells: Cells) -> np.ndarray:
    """NaN for a cell that is no number."""
    if not are_numbers(cells):
        text = as_text(cells)
        cells = pc.if_else(matches(text, r"-?\d{1,18}"), text, None).cast(pa.int64())
    return cells.to_numpy().astype(float)
