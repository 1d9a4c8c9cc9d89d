"""Choosing each column's encoder, or a reason to leave the column out. Labels are never looked at."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from ..reading import ColumnFormat, Dates, Text, read_values
from ..reading.names import name_words
from .encoders import CategoryEncoder, DateEncoder, Encoder, NumberEncoder, TextEncoder, date_parts
from .labels import Labels
from .text import is_prose, trigrams, words

MAX_LEVELS = 250
_MAX_WORDS, _MAX_WORD_CELLS = 1000, 60_000_000
_MAX_LETTERS, _MAX_LETTERS_IN_ALL = 400, 1_500_000
_MIN_ROWS = 10
_THINGS = "user|customer|client|account|order|patient|passenger|record|row|item|product|transaction|invoice|"
_THINGS += "employee|member|session|sample|case|ticket|loan|listing|subject|student|serial|phone|policy"
_KEY_NAME = re.compile(
    rf"(.* )?(id|uuid|guid|key|idx|pk)|id .*|({_THINGS}) ?(id|no|nr|num|number|index)|(s|sl|sr) no|"
    r"index|row|pid|uid|no|nr|order|serial|level 0|unnamed \d+( \d+)?|"
)
_TIME_NAME = re.compile(
    r"(.* )?(t|x|time|step|period|(second|minute|hour|day|week|month|quarter|year)s?|age)( .*)?"
)


class LeftOut(StrEnum):
    EMPTY = "empty"
    CONSTANT = "constant"
    IDENTIFIER = "identifiers or free text"


@dataclass(frozen=True)
class Declared:
    """The columns whose kind the user has stated.

    Only a problem that gives this gets free text and all levels of a category, for its folds to learn.
    """

    text: Sequence[str] = ()
    categories: Sequence[str] = ()


def infer_encoder(
    frame: pd.DataFrame,
    column: str,
    written: ColumnFormat,
    notes: list[str],
    declared: Declared | None = None,
    *,
    merge_alike: bool = False,
) -> Encoder | LeftOut:
    if declared and column in declared.text:
        return _text_encoder(frame.loc[:, column])
    if isinstance(written, Text):
        labels = Labels.of_feature(frame.loc[:, column], merge_alike=merge_alike)
        return _category(frame, column, labels, notes, declared)
    values = read_values(frame, column, written)
    if isinstance(written, Dates):
        return _date_encoder(column, values)
    return _number_encoder(frame, column, values)


def _number_encoder(frame: pd.DataFrame, column: str, values: np.ndarray) -> NumberEncoder | LeftOut:
    present = values[np.isfinite(values)]
    if not len(present):
        return LeftOut.EMPTY
    low, high = float(present.min()), float(present.max())
    if low == high and len(present) == len(values):
        return LeftOut.CONSTANT
    if low < high and (is_key(column, present) or (frame.shape[1] > 1 and is_counter(column, present))):
        return LeftOut.IDENTIFIER
    sample = present[:: len(present) // 10_000 + 1]
    first, middle, last = np.quantile(sample, [0.1, 0.5, 0.9], method="lower").tolist()
    # float32 keeps seven digits, which a large common part such as that of epoch seconds would use up.
    is_far = abs(middle) > 1e4 * (last - first or high - low) > 0 or (abs(middle) > 2**24 and low > high / 2)
    return NumberEncoder(column, middle if is_far else 0.0, middle if len(present) == len(values) else None)


def _date_encoder(column: str, values: np.ndarray) -> DateEncoder | LeftOut:
    present = values[~np.isnat(values)]
    if not len(present):
        return LeftOut.EMPTY
    origin = str(present.min().astype("datetime64[D]"))
    parts = [name for name, part in date_parts(pd.unique(present), origin).items() if np.ptp(part) > 0]
    if len(present) < len(values):
        return DateEncoder(column, origin, parts or ["elapsed days"])
    middle = np.partition(present, len(present) // 2)[len(present) // 2]
    return DateEncoder(column, origin, parts, str(middle)) if parts else LeftOut.CONSTANT


def _category(
    frame: pd.DataFrame, column: str, labels: Labels, notes: list[str], declared: Declared | None
) -> Encoder | LeftOut:
    counts = labels.counts()
    if not len(counts):
        return LeftOut.EMPTY
    if counts[0] == len(frame):
        return LeftOut.CONSTANT
    if not (declared and column in declared.categories):
        seldom_repeats = len(counts) > MAX_LEVELS or _is_mostly_unique(len(counts), int(counts.sum()))
        if declared and seldom_repeats and is_prose(labels.spellings[:: len(counts) // 500 + 1]):
            return _text_encoder(frame.loc[:, column])
        if _is_mostly_unique(len(counts), len(frame)):
            return LeftOut.IDENTIFIER
    commonest, is_many = np.argsort(-counts, kind="stable"), len(counts) > MAX_LEVELS
    kept = commonest if declared and is_many else np.sort(commonest[:MAX_LEVELS])
    if len(kept) < len(counts):
        pooled = f"all but the {MAX_LEVELS} commonest count as one"
        notes.append(f"{column} has {len(counts):,} categories: {pooled}.")
    notes += labels.notes
    fill = int(counts[kept].argmax()) if counts.sum() == len(frame) else None
    return CategoryEncoder(column, [labels.spellings[at] for at in kept], is_many, fill)


def _text_encoder(column: pd.Series) -> TextEncoder | LeftOut:
    """With room for nearly every cell. Letters cost five times as much as words: long texts go without."""
    cells = column.dropna()
    sample = [words(str(cell)) for cell in cells.iloc[:: len(cells) // 1000 + 1]]
    if not any(sample):
        return LeftOut.EMPTY
    lengths = np.array([(len(tokens), len(trigrams(tokens))) for tokens in sample if tokens])
    width, letters = np.quantile(lengths, 0.99, axis=0, method="higher").tolist()
    is_little = lengths[:, 1].mean() <= min(_MAX_LETTERS / 2, _MAX_LETTERS_IN_ALL / len(cells))
    width = min(width, _MAX_WORDS, max(_MAX_WORD_CELLS // len(column), 16))
    return TextEncoder(str(column.name), width, min(letters, _MAX_LETTERS) if is_little else 0)


def is_key(name: str, values: np.ndarray) -> bool:
    """Whole numbers that hardly repeat, under a name like `customer_id`."""
    if not _KEY_NAME.fullmatch(name_words(name)) or np.any(values != np.rint(values)):
        return False
    return len(np.unique(values)) >= 0.95 * len(values)


def is_counter(name: str, values: np.ndarray) -> bool:
    """0, 1, 2 and on down the rows, but for those set aside; and not called a time."""
    if len(values) < 3 * _MIN_ROWS or not 0 <= values[0] <= 10 or values[-1] > 1.5 * len(values):
        return False
    steps = np.diff(values)
    is_count = np.all(steps >= 1) and np.all(values == np.rint(values)) and np.median(steps) == 1
    return bool(is_count) and not _TIME_NAME.fullmatch(name_words(name))


def _is_mostly_unique(distinct: int, rows: int) -> bool:
    """So many labels that most occur once: names, codes and comments."""
    return distinct == rows >= _MIN_ROWS or distinct > max(rows / 2, 3 * _MIN_ROWS)
