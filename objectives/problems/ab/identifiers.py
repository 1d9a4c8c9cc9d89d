"""Finding the column that names the people of an experiment."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ....algorithms.experiments.identifiers import are_alike_within, in_several_arms, stays_within_arms
from ....algorithms.statistics.patterns import is_in_runs, likeness
from ...decisions.experiment import Experiment
from ...errors import InputError
from ...reading import Cells, Dates, Text
from ...reading.cells import as_text
from ...reading.inference import propose
from ...reading.words import matches, pc, some
from .codes import Identifier, are_numbers

_SAMPLE_ROWS = 200_000
_MIN_VALUES = 6
_MIN_PEOPLE_AN_ARM = 10
_NEARLY_AS_FEW = 1.1
_SORTED_BY_ARM = 0.9
_MIN_PEOPLE_WITHOUT_ARMS = 100
_MIN_DESIGN_EFFECT = 1.2


def holds_dates(cells: Cells) -> bool:
    try:
        return isinstance(propose(cells[:1000], size=50), Dates)
    except InputError:  # A column that was not asked for must not stop the analysis.
        return False


def may_name_people(first_cells: Cells) -> bool:
    """Whether a column has enough values, which are neither dates nor fractions as measurements are."""
    if holds_dates(first_cells):
        return False
    first_cells = first_cells[:_SAMPLE_ROWS]
    try:
        first = as_text(first_cells[:200]).drop_null()
        if some(matches(first, r"-?\d*[.,]\d*[1-9]\d*")):
            return False
        return len(pc.unique(first)) >= _MIN_VALUES or len(Text().read(first_cells).distinct) >= _MIN_VALUES
    except InputError:
        return False


@dataclass(frozen=True)
class _Candidate:
    name: str
    values: int
    mixed: int
    """How many of its values lie in several arms."""


def find_unit(test: Experiment, warnings: list[str]) -> str | None:
    """The column whose values repeat and stay within their arms: a person's rather than a session's."""
    rows = _sample(test)
    arms = test.arms[rows]
    found = []
    for name, cells, codes in _sampled_columns(test, rows):
        known = codes >= 0
        if not stays_within_arms(codes[known], arms[known]):
            continue
        if _is_a_measurement(cells, codes, arms, test.outcomes[0].values[rows]):
            continue
        mixed = in_several_arms(codes[known], arms[known], codes.max() + 1)
        # A row with a gap stands alone.
        values = np.count_nonzero(np.bincount(codes[known])) + np.count_nonzero(~known)
        found.append(_Candidate(name, int(values), int(mixed.sum())))

    many = [each for each in found if each.values >= _MIN_PEOPLE_AN_ARM * len(test.names)]
    warnings += [
        f"Each {each.name} lies in one arm. If that is what was assigned, name it with --unit."
        for each in found
        if each not in many and each.values >= 3 * len(test.names)
    ]
    if not many:
        return None
    # A person's trait, such as the time of signing up, has a few values less: those that two people share.
    fewest = min(each.values for each in many)
    coarsest = [each for each in many if each.values <= _NEARLY_AS_FEW * fewest]
    return min(coarsest, key=lambda each: each.mixed).name


def refuse_hidden_people(test: Experiment) -> None:
    """Earlier data have no arms to show who is a person, but one person's rows are alike."""
    rows = _sample(test)
    outcome = test.outcomes[0]
    values = outcome.values[rows] / (1 if outcome.counts is None else np.maximum(outcome.counts[rows], 1))
    for name, cells, codes in _sampled_columns(test, rows):
        known = codes >= 0
        sizes = np.bincount(codes[known])
        if np.count_nonzero(sizes) < _MIN_PEOPLE_WITHOUT_ARMS or not are_alike_within(
            codes[known], values[known], 1e-4
        ):
            continue
        keys = _as_numbers(cells)[known]
        same, beside = likeness(codes[known] if np.isnan(keys).any() else keys, values[known, None])
        companions = (sizes @ sizes / sizes.sum() - 1) * len(test.arms) / len(rows)
        # Neighbouring values of a quantity, such as ages, are nearly as alike as equal ones.
        if beside < same / 2 and 1 + companions * same >= _MIN_DESIGN_EFFECT:
            raise InputError(
                f"Rows that share a {name!r} are alike, so they may be one person's. "
                "Name the person's column with --unit, or add --per-row if each row is one person."
            )


def _sample(test: Experiment) -> np.ndarray:
    """Rows from all over the table. Even a small share of them holds many pairs of one person's."""
    rows = np.arange(min(len(test.arms), _SAMPLE_ROWS))
    if len(test.arms) > _SAMPLE_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(len(test.arms), _SAMPLE_ROWS, replace=False))
    return rows[(test.arms[rows] >= 0) & ~np.isnan(test.outcomes[0].values[rows])]


def _sampled_columns(test: Experiment, rows: np.ndarray) -> Iterator[tuple[str, Cells, np.ndarray]]:
    """The name, cells and codes of each spare column that may name people."""
    is_sampled = np.zeros(len(test.arms), bool)
    is_sampled[rows] = True
    for name in test.sheet.spare:
        cells = test.sheet.cells(name)
        cells = [cells[row] for row in rows] if isinstance(cells, list) else cells.filter(is_sampled)
        if name != test.out_of and may_name_people(cells):
            yield name, cells, Identifier.of(cells).codes


def _as_numbers(cells: Cells) -> np.ndarray:
    """NaN for a cell that is no number."""
    if not are_numbers(cells):
        text = as_text(cells)
        cells = pc.if_else(matches(text, r"-?\d{1,18}"), text, None).cast(pa.int64())
    return cells.to_numpy().astype(float)


def _is_a_measurement(cells: Cells, codes: np.ndarray, arms: np.ndarray, outcomes: np.ndarray) -> bool:
    """Whether it only stays within arms as a loading time does, by being higher in one of them.

    People may be numbered arm by arm too. But then their rows lie together, or have like outcomes.
    """
    numbers = _as_numbers(cells)
    known = ~np.isnan(numbers) & (codes >= 0)
    if known.mean() < 0.5:
        return False
    codes = codes[known]
    firsts = np.unique(numbers[known], return_index=True)[1]
    if np.mean(np.diff(arms[known][firsts]) == 0) < _SORTED_BY_ARM:
        return False
    return not (is_in_runs(codes, np.zeros_like(codes)) or are_alike_within(codes, outcomes[known], 0.1))
