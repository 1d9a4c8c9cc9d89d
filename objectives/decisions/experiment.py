"""An experiment's table, as the outcomes of each arm."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..errors import InputError, require_known
from ..features import LabelIndex, Labels
from ..reading import ReadOptions, Source, as_labels, read_sheet, require_columns, require_numbers
from ..reading.names import name_words, unique_names
from .aggregates import find_participants, is_tabulated
from .columns import ExperimentOptions
from .records import refuse_rows

MAX_ARMS = 50
_MIN_VALUES = 3  # With fewer, the posterior of a mean has no mean of its own.
_MAX_VALUE = 1e100
_MAX_TRIALS = 1e12
_FEW_BLANKS = 0.1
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
class Experiment:
    names: list[str]
    assigned: np.ndarray
    """How many were put in each arm; `sizes` counts those of them with an outcome."""
    sizes: np.ndarray
    means: np.ndarray
    values: list[np.ndarray] | None
    """Unless outcomes are binary, independent values for each arm whose mean is the arm's."""
    notes: list[str]

    @property
    def successes(self) -> np.ndarray:
        return np.rint(self.means * self.sizes)


def read_experiment(
    source: Source, arm: str, outcome: str, reading: ExperimentOptions, options: ReadOptions | None
) -> Experiment:
    """One row for each participant, or rows that sum up as many participants as the column `out_of` says."""
    success, out_of, blank = reading.success, reading.out_of, reading.blank
    if reading.per_row and out_of:
        raise InputError("A row is one participant (--per-row) or many (--out-of). Leave one out.")
    wanted = [arm, outcome, *([out_of] if out_of else [])]
    text = [arm, *([outcome] if success is not None else [])]
    sheet = read_sheet(source, options, types=as_labels(text), only=wanted, with_roles=False)
    frame = sheet.frame
    arm, outcome, *trials = columns = require_columns(frame, wanted)
    if len(set(columns)) < len(columns):
        raise InputError(f"The arm, outcome and counts need a column each, not {columns}.")
    labels = Labels.of(frame.loc[:, arm])
    notes = [*sheet.table.notes, *labels.notes]
    _require_arms(arm, labels.spellings)
    values = _numbers(frame, outcome) if success is None else _matches(frame, outcome, str(success))
    may_be_counts = not (trials or reading.per_row)
    unread = [name for name in unique_names(sheet.table.header) if name not in (*frame, "Unnamed: 0")]
    if may_be_counts and (found := find_participants(source, options, unread, labels.codes, values)):
        read = read_experiment(source, arm, outcome, replace(reading, out_of=found), options)
        read.notes.append(f"Each row sums up as many participants as {found} says. --per-row overrides this.")
        return read

    weights = require_numbers(frame, trials[0]) if trials else np.ones(len(frame))
    if trials and np.nanmax(weights) > 1 and is_tabulated(labels.codes, values):
        values = values * weights
    is_blank = np.isnan(values) & (labels.codes >= 0)
    if blank is not None:
        require_known("meaning of a blank", blank, ("zero", "missing"))
    if is_blank.any() and (blank or _meaning_of_blanks(outcome, labels.codes, values, weights)) == "zero":
        values = np.where(is_blank, 0, values)
        notes.append(f"{is_blank.sum():,} blanks in {outcome} count as 0. --blank missing leaves them out.")
    is_total = bool(trials) and _is_amount(outcome) and _exceeds(values, weights).any()
    if trials:
        refuse_rows(frame, trials[0], _exceeds(weights, _MAX_TRIALS), _NO_COUNT.format("10^12"))
    if trials and not is_total:
        refuse_rows(frame, outcome, _exceeds(values, weights), _NO_COUNT.format(trials[0]))

    known = (labels.codes >= 0) & ~np.isnan(values) & ~np.isnan(weights)
    notes += _gap_notes(labels, known, arm, outcome)
    codes, values, weights, count = labels.codes[known], values[known], weights[known], len(labels.keys)
    sizes = np.bincount(codes, weights, count).astype(np.int64)
    if not sizes.all():
        raise InputError(f"The arm {labels.spellings[sizes.argmin()]!r} has no {outcome!r}. Remove its rows.")
    assigned = sizes if trials else labels.counts()
    means = np.bincount(codes, values, count) / sizes
    if not is_total and (trials or np.isin(values, (0, 1)).all()):
        return Experiment(labels.spellings, assigned, sizes, means, None, notes)
    if is_total:  # The delta method: a ratio of sums varies as the mean of these does.
        values = means[codes] + (values - means[codes] * weights) * (np.bincount(codes) / sizes)[codes]
    samples = [values[codes == code] for code in range(count)]
    for name, sample in zip(labels.spellings, samples, strict=True):
        _require_spread(name, sample, outcome)
    return Experiment(labels.spellings, assigned, sizes, means, samples, notes)


def _meaning_of_blanks(outcome: str, arms: np.ndarray, values: np.ndarray, weights: np.ndarray) -> str:
    """Exports leave revenue blank for all who bought nothing, and leaving those out compares only buyers."""
    from scipy import stats

    rows = pd.DataFrame({"arm": arms, "value": values / np.maximum(weights, 1)}).query("arm >= 0")
    is_blank = np.isnan(rows["value"].to_numpy())
    are_many = is_blank.mean() >= _FEW_BLANKS
    marks_successes = set(rows["value"].dropna()) == {1}
    if marks_successes or (_is_amount(outcome) and are_many and is_blank.sum() > (values == 0).sum()):
        return "zero"
    are_even = stats.chi2_contingency(pd.crosstab(rows["arm"], is_blank))[1] > 0.01  # pyright: ignore[reportOperatorIssue]
    if (are_even and not are_many) or np.array_equal(_clear_leads(rows), _clear_leads(rows.fillna(0))):
        return "missing"
    raise InputError(
        f"{outcome!r} is blank in {is_blank.sum():,} of {len(rows):,} rows, and the result depends on what "
        "that means. Use --blank zero if they earned nothing, or --blank missing if they were not measured."
    )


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
        if len(words := Labels.of(frame.loc[:, column]).spellings) != 2:
            raise
        choices = f"{words[0]!r} and {words[1]!r}"
        raise InputError(f"{column!r} holds {choices}. Say which is a success with --success.") from error
    refuse_rows(frame, column, np.abs(values) > _MAX_VALUE, "Correct the cell or leave it empty.")
    return values


def _matches(frame: pd.DataFrame, column: str, success: str) -> np.ndarray:
    labels = Labels.of(frame.loc[:, column])
    if (code := LabelIndex(labels.spellings).find(success)) < 0:
        require_known(f"value in {column!r} spelt", success, labels.spellings)
    return np.where(labels.codes < 0, np.nan, labels.codes == code)


def _exceeds(counts: np.ndarray, limit: np.ndarray | float) -> np.ndarray:
    """Which are not whole numbers from 0 to `limit`."""
    return (counts < 0) | (counts > limit) | (counts > np.floor(counts))


def _gap_notes(labels: Labels, known: np.ndarray, arm: str, outcome: str) -> list[str]:
    notes = []
    if nameless := int((labels.codes < 0).sum()):
        notes.append(f"Rows left out for having no {arm}: {nameless:,}.")
    gaps = np.bincount(labels.codes[~known & (labels.codes >= 0)], minlength=len(labels.keys))
    if gaps.any():
        by_arm = ", ".join(
            f"{gap:,} in {name}" for name, gap in zip(labels.spellings, gaps, strict=True) if gap
        )
        notes.append(f"Rows left out for having no {outcome}: {by_arm}.")
    return notes


def _require_spread(name: str, sample: np.ndarray, outcome: str) -> None:
    if len(sample) < _MIN_VALUES:
        raise InputError(
            f"The arm {name!r} has fewer than {_MIN_VALUES} values of {outcome!r}, too few to judge. "
            "If each row counts successes, name the column of trials with --out-of."
        )
    if sample.min() == sample.max():
        raise InputError(
            f"Every {outcome!r} of the arm {name!r} is {sample[0]:g}, so its error cannot be estimated. "
            "Collect more rows, or make the outcome binary with --success."
        )
