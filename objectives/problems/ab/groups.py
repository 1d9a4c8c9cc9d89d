"""An experiment's table, as the outcomes of each arm."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...errors import InputError, require_known
from ...features import Labels, label_key
from ...reading import (
    ReadOptions,
    Source,
    quote_cell,
    read_table,
    require_columns,
    require_numbers,
)

MAX_ARMS = 50
_MIN_VALUES = 3  # With fewer, the posterior of a mean has no mean of its own.
_LARGEST = 1e100
_MAX_TRIALS = 1e12


@dataclass(frozen=True)
class Groups:
    names: list[str]
    assigned: np.ndarray
    """How many were put in each arm; `sizes` counts those of them with an outcome."""
    sizes: np.ndarray
    means: np.ndarray
    values: list[np.ndarray] | None
    """Each arm's outcomes, unless they are binary."""
    notes: list[str]


def read_groups(
    source: Source,
    *,
    arm: str,
    outcome: str,
    success: str | None = None,
    out_of: str | None = None,
    options: ReadOptions | None = None,
) -> Groups:
    """One row for each participant, or with `out_of`, rows that count successes and trials."""
    wanted = [arm, outcome, *([out_of] if out_of else [])]
    text = [arm, *([outcome] if success is not None else [])]
    frame = read_table(source, options, text=text, only=wanted)
    arm, outcome, *trials = columns = require_columns(frame, wanted)
    if len(set(columns)) < len(columns):
        raise InputError(
            f"The arm, outcome and counts need a column each, not {', '.join(map(repr, columns))}."
        )
    labels = Labels.of(frame.loc[:, arm])
    _require_arms(arm, labels.spellings)
    values = _numbers(frame, outcome) if success is None else _matches(frame, outcome, str(success))
    weights = _trials(frame, outcome, values, trials[0]) if trials else np.ones(len(frame))
    known = (labels.codes >= 0) & ~np.isnan(values) & ~np.isnan(weights)
    notes = [*frame.attrs.get("notes", ()), *_gap_notes(labels, known, arm, outcome)]
    codes, values, count = labels.codes[known], values[known], len(labels.keys)
    sizes = np.bincount(codes, weights[known], count).astype(np.int64)
    if not sizes.all():
        raise InputError(f"The arm {labels.spellings[sizes.argmin()]!r} has no {outcome!r}. Remove its rows.")
    if not trials and not known.all() and (values == 1).all():
        raise InputError(
            f"Every {outcome!r} is either a success or empty. If empty means failure, fill in those cells."
        )
    assigned = sizes if trials else labels.counts()
    means = np.bincount(codes, values, count) / sizes
    if trials or np.isin(values, (0, 1)).all():
        return Groups(labels.spellings, assigned, sizes, means, None, notes)
    samples = [values[codes == code] for code in range(count)]
    for name, sample in zip(labels.spellings, samples, strict=True):
        _require_spread(name, sample, outcome)
    return Groups(labels.spellings, assigned, sizes, means, samples, notes)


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
    if (huge := np.abs(values) > _LARGEST).any():
        raise InputError(
            f"{quote_cell(frame, column, int(huge.argmax()))}. Correct the cell or leave it empty."
        )
    return values


def _matches(frame: pd.DataFrame, column: str, success: str) -> np.ndarray:
    labels = Labels.of(frame.loc[:, column])
    if label_key(success) not in labels.keys:
        require_known(f"value in {column!r} spelt", success, labels.spellings)
    return np.where(labels.codes < 0, np.nan, labels.codes == labels.keys.index(label_key(success)))


def _trials(frame: pd.DataFrame, outcome: str, successes: np.ndarray, column: str) -> np.ndarray:
    trials = require_numbers(frame, column)
    for name, counts, most, what in (
        (column, trials, _MAX_TRIALS, "10^12"),
        (outcome, successes, trials, column),
    ):
        if (wrong := (counts < 0) | (counts > most) | (counts > np.floor(counts))).any():
            cell = quote_cell(frame, name, int(wrong.argmax()))
            raise InputError(f"{cell}. With --out-of it must be a whole number from 0 to {what}.")
    return trials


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
