"""An experiment's table: each row's arm and outcomes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...algorithms.bayes.classical import equal_rates
from ...algorithms.experiments.means import Mean
from ..errors import InputError, require_known
from ..features import LabelIndex, Labels
from ..reading import (
    Cells,
    ReadOptions,
    Sheet,
    Source,
    Text,
    as_labels,
    find_columns,
    read_header,
    read_sheet,
    require_columns,
    require_numbers,
)
from ..reading.cells import cells_of
from ..reading.names import name_words, tidy_name
from .aggregates import MAX_ARMS, counts_participants, find_participants, is_tabulated, may_count_participants
from .columns import ExperimentOptions
from .records import refuse_rows

MIN_VALUES = 3  # With fewer, the posterior of a mean has no mean of its own.
_MAX_VALUE = 1e100
_MAX_TRIALS = 1e12
_ROUNDING = 1e-11
_FEW_BLANKS = 0.1  # as a share of the rows
_UNEVEN_BLANKS = 0.01  # the p-value below which the arms differ in their share of blanks
_FIRST_ROWS = 1000
_CLEAR = 1.645  # standard errors: one arm is ahead of another with probability 95%
_AMOUNT = re.compile(
    r"\b(revenue|sales?|spend|spent|amount|profit|margin|turnover|paid|purchases?|donations?|orders?|gmv)\b"
)
_AVERAGE = re.compile(r"\b(rate|mean|avg|average|per|ratio)\b")
_NO_COUNT = (
    "Where rows sum up participants, it must be a whole number from 0 to {}. "
    "To compare the rows as they are, use --per-row."
)


@dataclass(frozen=True)
class Outcome:
    """An arm's mean is the sum of its rows' values over the sum of their counts."""

    name: str
    values: np.ndarray
    """NaN in a row that is left out."""
    counts: np.ndarray | None
    """None stands for one in each row."""
    is_rate: bool
    """Whether the values count successes among the counts."""
    is_ratio: bool = False
    """Whether the counts are a column that the outcome names, rather than the participants."""


@dataclass
class Experiment:
    sheet: Sheet
    names: list[str]
    """The arms."""
    arms: np.ndarray
    """Each row's place in `names`, or -1."""
    notes: list[str]
    participants: np.ndarray | None = None
    """How many each row sums up, where it is not one."""
    out_of: str | None = None
    outcomes: list[Outcome] = field(default_factory=list)
    segmenting: Sequence[str] = ()
    """The columns by which the rows are to be divided. Like the spare ones, they may name the people."""

    def cells(self, column: str) -> Cells:
        if column in self.sheet.spare:
            return self.sheet.cells(column)
        return cells_of(self.sheet.frame_of([column])[column])


def read_experiment(
    source: Source,
    arm: str | None,
    outcomes: Sequence[str],
    reading: ExperimentOptions,
    options: ReadOptions | None,
    *,
    also: Sequence[str] = (),
    may_be_needed: Callable[[str, Cells], bool] = lambda name, cells: False,
) -> Experiment:
    """Read each row's arm and outcomes.

    Without an `arm`, all rows are in one arm. An outcome is a column, or two around a slash.
    `also` names further columns to read, and `may_be_needed` is as for `read_sheet`.
    """
    if reading.per_row and reading.out_of:
        raise InputError("A row is one participant (--per-row) or many (--out-of). Leave one out.")
    if reading.blank is not None:
        require_known("meaning of a blank", reading.blank, ("zero", "missing"))
    columns_by_outcome = [_columns_of(name, source, options) for name in outcomes]
    measured = [name for columns in columns_by_outcome for name in columns]
    roles = [name for name in (arm, reading.out_of) if name is not None]
    labels = [] if arm is None else [arm]
    if reading.success is not None:
        labels += measured

    def is_kept(name: str, cells: Cells) -> bool:
        return may_count_participants(name, cells) or may_be_needed(name, cells)

    wanted = [*roles, *measured, *also]
    sheet = read_sheet(
        source,
        options,
        types=as_labels(labels),
        only=wanted,
        with_roles=False,
        may_be_needed=is_kept,
        repetitive=labels[:1],
    )
    spelt = {name: spelt_as_in(sheet, name) for name in wanted}
    _require_apart([spelt[name] for name in roles], [spelt[name] for name in measured])

    columns_by_outcome = [[spelt[name] for name in columns] for columns in columns_by_outcome]
    arm_column = None if arm is None else spelt[arm]
    test = _with_arms(sheet, arm_column)
    frame = sheet.frame_of(dict.fromkeys(spelt[name] for name in measured))
    values = _values(frame, reading.success)
    if reading.out_of:
        _count_participants(test, spelt[reading.out_of])
    elif not reading.per_row:
        counter = _participants(test, columns_by_outcome, values)
        if counter:
            _count_participants(test, counter)
            test.notes.append(
                f"Each row sums up as many participants as {counter} says. --per-row overrides this."
            )

    for columns in columns_by_outcome:
        if len(columns) == 1:
            outcome = _plain_outcome(test, frame, columns[0], values[columns[0]], reading.blank)
        else:
            outcome = _ratio_outcome(test, frame, {name: values[name] for name in columns}, reading.blank)
        _account_for_gaps(test, outcome)
        test.outcomes.append(outcome)
    return test


def spelt_as_in(sheet: Sheet, name: str) -> str:
    return require_columns(sheet.plan.columns, [name])[0]


def refuse_huge(frame: pd.DataFrame, column: str, values: np.ndarray) -> None:
    """Refuse a column's numbers if any is too large to compute with."""
    is_huge = (values > _MAX_VALUE) | (values < -_MAX_VALUE)
    refuse_rows(frame, column, is_huge, "Correct the cell or leave it empty.")


def refuse_empty_arm(arms: Sequence[str], outcome: str, sizes: np.ndarray) -> None:
    """`sizes` says how much of the outcome each arm has."""
    if not sizes.all():
        raise InputError(f"The arm {arms[int(sizes.argmin())]!r} has no {outcome!r}. Remove its rows.")


def require_spread(arm: str, outcome: str, mean: Mean) -> None:
    """Refuse a mean of amounts whose error is unknown."""
    if mean.units < MIN_VALUES:
        raise InputError(
            f"The arm {arm!r} has fewer than {MIN_VALUES} values of {outcome!r}, too few to judge. "
            "If each row counts successes, name the column of trials with --out-of."
        )
    if mean.unit_variance <= (_ROUNDING * mean.value) ** 2:
        raise InputError(
            f"Every {outcome!r} of the arm {arm!r} is {mean.value:g}, so its error cannot be estimated. "
            "Collect more rows, or make the outcome binary with --success."
        )


def _columns_of(outcome: str, source: Source, options: ReadOptions | None) -> list[str]:
    """The outcome's own column if it has one, and else the two sides of a ratio such as revenue/visits."""
    name = tidy_name(outcome)
    if "/" not in name:
        return [outcome]
    header = read_header(source, options)
    if find_columns(header, [name]):
        return [outcome]
    sides = [side.strip() for side in name.rsplit("/", 1)]
    if len(set(require_columns(header, sides))) < 2:
        raise InputError(f"A ratio needs two different columns, unlike {name!r}.")
    return sides


def _require_apart(roles: list[str], measured: list[str]) -> None:
    arm_is_measured = bool(roles) and roles[0] in measured
    if arm_is_measured or len(set(roles)) < len(roles) or set(measured) <= set(roles):
        raise InputError(f"The arm, outcome and counts need a column each, not {[*roles, *measured]}.")


def _with_arms(sheet: Sheet, column: str | None) -> Experiment:
    if column is None:
        return Experiment(sheet, ["all"], np.zeros(len(sheet), np.int8), list(sheet.table.notes))
    labels = Labels.of_words(column, Text().read(sheet.cells(column)), is_compact=True)
    _require_arms(column, labels.spellings)
    test = Experiment(sheet, labels.spellings, labels.codes, [*sheet.table.notes, *labels.notes])
    nameless = np.count_nonzero(test.arms < 0)
    if nameless:
        test.notes.append(f"Rows left out for having no {column}: {nameless:,}.")
    return test


def _values(frame: pd.DataFrame, success: str | None) -> dict[str, np.ndarray]:
    """Each column as numbers. `success` is a value of the columns that hold words, or else of the first."""
    values = {}
    worded = []
    for column in frame:
        try:
            values[column] = _numbers(frame, column)
        except InputError:
            if success is None:
                raise
            worded.append(column)
    if success is not None:
        for column in worded or frame.columns[:1]:
            values[column] = _matches(frame, column, str(success))
    return values


def _participants(test: Experiment, outcomes: list[list[str]], values: dict[str, np.ndarray]) -> str | None:
    """The column that counts participants, if rows sum up several. `outcomes` has each outcome's columns."""
    denominators = [columns[1] for columns in outcomes if len(columns) == 2]
    for name in denominators:
        if counts_participants(test.sheet, test.arms, name, values[name]):
            return name
    first = min(outcomes, key=len)[0]
    return find_participants(test.sheet, test.arms, values[first])


def _count_participants(test: Experiment, column: str) -> None:
    frame = test.sheet.frame_of([column])
    counts = require_numbers(frame, column)
    refuse_rows(frame, column, _exceeds(counts, _MAX_TRIALS), _NO_COUNT.format("10^12"))
    test.participants = counts
    test.out_of = column


def _plain_outcome(
    test: Experiment, frame: pd.DataFrame, name: str, values: np.ndarray, blank: str | None
) -> Outcome:
    counts = test.participants
    if counts is not None and (counts > 1).any() and is_tabulated(test.arms, values):
        values = values * counts
    values = _with_blanks_settled(test, name, values, blank)
    if counts is None:
        return Outcome(name, values, None, is_rate=_are_binary(values))

    are_no_counts = _exceeds(values, counts)
    is_amount = _is_amount(name) and bool(are_no_counts.any())
    if not is_amount:
        refuse_rows(frame, name, are_no_counts, _NO_COUNT.format(test.out_of))
    return Outcome(name, np.where(np.isnan(counts), np.nan, values), counts, is_rate=not is_amount)


def _ratio_outcome(
    test: Experiment, frame: pd.DataFrame, columns: dict[str, np.ndarray], blank: str | None
) -> Outcome:
    """A row with a blank on one side and nothing on the other, as of one who placed no order, is 0 over 0."""
    (above, values), (below, counts) = columns.items()
    refuse_rows(frame, below, counts < 0, "What a ratio is divided by cannot be negative.")
    has_nothing = np.isnan(values) & ~(counts > 0)
    values = _with_blanks_settled(test, above, np.where(has_nothing, 0, values), blank)
    counts = np.where(np.isnan(counts) & (values == 0), 0, counts)
    values = np.where(np.isnan(counts), np.nan, values)
    is_rate = not (_exceeds(values, counts).any() or _exceeds(counts, _MAX_TRIALS).any())
    return Outcome(f"{above}/{below}", values, counts, is_rate, is_ratio=below != test.out_of)


def _are_binary(values: np.ndarray) -> bool:
    """Whether all values are 0 or 1, gaps aside. The first rows tell most amounts at once."""
    parts = (values[:_FIRST_ROWS], values)
    return all(np.all((part == 0) | (part == 1) | np.isnan(part)) for part in parts)


def _with_blanks_settled(test: Experiment, name: str, values: np.ndarray, blank: str | None) -> np.ndarray:
    is_blank = np.isnan(values) & (test.arms >= 0)
    if not is_blank.any():
        return values
    weights = 1.0 if test.participants is None else test.participants
    meaning = blank or _meaning_of_blanks(name, test.arms, values, weights)
    if meaning == "missing":
        return values
    test.notes.append(f"{is_blank.sum():,} blanks in {name} count as 0. --blank missing leaves them out.")
    return np.where(is_blank, 0, values)


def _meaning_of_blanks(
    outcome: str, arms: np.ndarray, values: np.ndarray, weights: np.ndarray | float
) -> str:
    """Whether blanks mean "zero" or "missing". Where that is unclear and matters, the user is asked.

    Exports leave revenue blank for all who bought nothing, and leaving those out compares only buyers.
    """
    has_arm = arms >= 0
    arms = arms[has_arm]
    values = (values / np.maximum(weights, 1))[has_arm]
    is_blank = np.isnan(values)
    blanks = np.count_nonzero(is_blank)
    are_many = blanks >= _FEW_BLANKS * len(values)
    marks_successes = blanks < len(values) and blanks + np.count_nonzero(values == 1) == len(values)
    if marks_successes:
        return "zero"
    if _is_amount(outcome) and are_many and blanks > np.count_nonzero(values == 0):
        return "zero"
    if not are_many and _are_spread_evenly(is_blank, arms):
        return "missing"
    rows = pd.DataFrame({"arm": arms, "value": values})
    if np.array_equal(_clear_leads(rows), _clear_leads(rows.fillna(0))):
        return "missing"
    raise InputError(
        f"{outcome!r} is blank in {blanks:,} of {len(rows):,} rows, and the result depends on what "
        "that means. Use --blank zero if they earned nothing, or --blank missing if they were not measured."
    )


def _are_spread_evenly(is_blank: np.ndarray, arms: np.ndarray) -> bool:
    sizes = np.bincount(arms)
    return len(sizes) == 1 or equal_rates(np.bincount(arms, is_blank), sizes).p_value > _UNEVEN_BLANKS


def _clear_leads(rows: pd.DataFrame) -> np.ndarray:
    """For each pair of arms, whether the first is clearly ahead."""
    means, errors = rows.groupby("arm")["value"].agg(["mean", "sem"]).to_numpy().T
    return means[:, None] - means > _CLEAR * np.hypot(errors[:, None], errors)


def _is_amount(outcome: str) -> bool:
    words = name_words(outcome)
    return bool(_AMOUNT.search(words)) and not _AVERAGE.search(words)


def _require_arms(column: str, names: list[str]) -> None:
    if len(names) < 2:
        found = f"only {names[0]!r}" if names else "no labels"
        raise InputError(f"A test needs at least two arms, but {column!r} holds {found}. Check --arm.")
    if len(names) > MAX_ARMS:
        raise InputError(
            f"{column!r} holds {len(names):,} labels, and a test has at most {MAX_ARMS} arms. "
            "--arm names the column that says which variant a row saw."
        )


def _numbers(frame: pd.DataFrame, column: str) -> np.ndarray:
    if frame[column].dtype.kind == "M":
        raise InputError(f"{column!r} holds dates. The outcome must be numbers, or yes and no.")
    try:
        values = require_numbers(frame, column)
    except InputError as error:
        words = Labels.of(frame.loc[:, column]).spellings
        if len(words) != 2:
            raise
        choices = f"{words[0]!r} and {words[1]!r}"
        raise InputError(f"{column!r} holds {choices}. Say which is a success with --success.") from error
    refuse_huge(frame, column, values)
    return values


def _matches(frame: pd.DataFrame, column: str, success: str) -> np.ndarray:
    labels = Labels.of(frame.loc[:, column])
    code = LabelIndex(labels.spellings).find(success)
    if code < 0:
        require_known(f"value in {column!r} spelt", success, labels.spellings)
    return np.where(labels.codes < 0, np.nan, labels.codes == code)


def _exceeds(counts: np.ndarray, limit: np.ndarray | float) -> np.ndarray:
    """Which are not whole numbers from 0 to `limit`."""
    return (counts < 0) | (counts > limit) | (counts > np.floor(counts))


def _account_for_gaps(test: Experiment, outcome: Outcome) -> None:
    """Note the rows that lack the outcome. An arm that has nothing else is refused."""
    is_gap = np.isnan(outcome.values)
    if outcome.counts is None and not is_gap.any():
        return
    count = len(test.names)
    has_arm = test.arms >= 0
    known = has_arm & ~is_gap
    weights = None if outcome.counts is None else outcome.counts[known]
    sizes = np.bincount(test.arms[known], weights, count)
    refuse_empty_arm(test.names, outcome.name, sizes)
    gaps = np.bincount(test.arms[has_arm & is_gap], minlength=count)
    if gaps.any():
        by_arm = ", ".join(f"{gap:,} in {name}" for name, gap in zip(test.names, gaps, strict=True) if gap)
        test.notes.append(f"Rows left out for having no {outcome.name}: {by_arm}.")
