"""Choosing each column's encoder, or a reason to leave the column out. Labels are never looked at."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from ..reading import quote_cell, read_dates, read_numbers
from ..reading.cells import CLOCK, TextColumn
from .encoders import DATE_PARTS, CategoryEncoder, DateEncoder, Encoder, NumberEncoder, TextEncoder, magnitude
from .identifiers import is_counter, is_free_text, is_key, name_words
from .labels import Labels
from .text import is_prose, trigrams, words

MAX_LEVELS = 250
_MAX_WORDS, _MAX_WORD_CELLS = 1000, 60_000_000
_MAX_LETTERS, _MAX_LETTERS_IN_ALL = 400, 1_500_000
_MAX_STRAY_SHARE = 0.05
_MIN_VALUES = 10
_CODE = re.compile(r"[A-Z]{1,3}-?\d[\w.]*")  # With V45 and E11 about, 250 is a code too.
_WITH_UNIT = re.compile(
    r"[-+]?\d[\d.,]*( [^\W\d][^\d\s]{0,11}[23]?| ?(?:°[CF]?|[kmc]?[gm]|lbs?|ms|ft))|\d\d?:\d\d.*"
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
    frame: pd.DataFrame, column: str, notes: list[str], declared: Declared | None = None
) -> Encoder | LeftOut:
    if declared and column in declared.text:
        return _text_encoder(frame.loc[:, column])
    if declared and column in declared.categories:
        return _category(frame, column, notes, declared)
    kind = frame[column].dtype.kind
    if kind == "M":
        return _date_encoder(column, read_dates(frame, column)[0], [])
    if kind in "iuf":
        values = read_numbers(frame, column)[0]
        return _numbered_dates(frame, column, values) or _number_encoder(frame, column, values)
    return (
        _with_unit(frame, column, notes)
        or _with_strays(frame, column, notes)
        or _category(frame, column, notes, declared)
    )


def _number_encoder(
    frame: pd.DataFrame,
    column: str,
    values: np.ndarray,
    *,
    unit: str = "",
    gap_words: list[str] | None = None,
) -> NumberEncoder | LeftOut:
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
    return NumberEncoder(
        column,
        offset=middle if is_far else 0.0,
        unit=unit,
        gap_words=gap_words or [],
        percent=column in frame.attrs.get("percent", ()),
        magnitude=magnitude(sample),
        binary=(low, high) == (0, 1) and bool(np.all(present == np.rint(present))),
    )


def _date_encoder(column: str, values: np.ndarray, gap_words: list[str]) -> DateEncoder | LeftOut:
    when = pd.DatetimeIndex(pd.unique(values[~np.isnat(values)]))
    if not len(when):
        return LeftOut.EMPTY
    origin = str(np.nanmin(values).astype("datetime64[D]"))
    parts = [name for name, part in DATE_PARTS.items() if np.ptp(np.asarray(part(when, origin))) > 0]
    if not parts and not np.isnat(values).any():
        return LeftOut.CONSTANT
    return DateEncoder(column, origin, parts or ["elapsed days"], gap_words)


def _numbered_dates(frame: pd.DataFrame, column: str, values: np.ndarray) -> DateEncoder | LeftOut | None:
    """Under a name like `order_date`, 45306 and 20240115 are dates."""
    if name_words(column).rpartition(" ")[2] not in ("date", "datetime"):
        return None
    dates, strays = read_dates(frame, column)
    return None if strays.any() or np.any(values >= 1e8) else _date_encoder(column, dates, [])


def _with_unit(frame: pd.DataFrame, column: str, notes: list[str]) -> Encoder | LeftOut | None:
    """Numbers like 12 kg, all with the same unit, or times of day."""
    first = frame[column].dropna().head(1).tolist()
    found = _WITH_UNIT.fullmatch(str(first[0])) if first else None
    if found is None:
        return None
    unit = found[1].strip() if found[1] else CLOCK
    values, strays = read_numbers(frame, column, unit=unit)
    if strays.any():
        return None
    notes.append(f"{column} is read as numbers in {unit}.")
    return _number_encoder(frame, column, values, unit=unit)


def _with_strays(frame: pd.DataFrame, column: str, notes: list[str]) -> Encoder | LeftOut | None:
    """Numbers or dates with a few words among them, which as categories would lose their order."""
    glance = TextColumn.of(frame.iloc[:: len(frame) // 1000 + 1], column) if len(frame) > 20_000 else None
    if glance and len(glance.cells) > 100 and not (glance.number_rows() | glance.date_rows()).any():
        return None
    text = TextColumn.of(frame, column)
    for kind, looks, read in (
        ("number", text.number_rows, text.numbers),
        ("date", text.date_rows, text.dates),
    ):
        fitting = looks()
        distinct = len(np.unique(text.codes[fitting]))
        if distinct < _MIN_VALUES:
            continue
        values = read()
        strays = text.strays(values)
        words = sorted(set(frame[column][strays].astype("str")))
        # One or two words, however frequent, are the table's own way to mark a gap.
        if strays.sum() > max(1, _MAX_STRAY_SHARE * fitting.sum()) and len(words) > 2:
            continue
        codes = sum(bool(_CODE.fullmatch(word)) for word in words)
        if len(words) > MAX_LEVELS or codes > max(2, len(words) / 2):
            continue
        if words:
            notes.append(
                f"{quote_cell(frame, column, int(strays.argmax()))}, where a {kind} belongs. "
                f"Such cells are taken as missing: {strays.sum():,} in all."
            )
        if kind == "date":
            return _date_encoder(column, values, words)
        if np.nanmax(np.abs(values)) >= 1e16 and is_free_text(distinct, len(frame)):
            return LeftOut.IDENTIFIER
        return _number_encoder(frame, column, values.astype(np.float64), gap_words=words)
    return None


def _category(
    frame: pd.DataFrame, column: str, notes: list[str], declared: Declared | None
) -> Encoder | LeftOut:
    labels = Labels.of_feature(frame.loc[:, column])
    counts = labels.counts()
    if not len(counts):
        return LeftOut.EMPTY
    if counts[0] == len(frame):
        return LeftOut.CONSTANT
    if not (declared and column in declared.categories):
        seldom_repeats = len(counts) > MAX_LEVELS or is_free_text(len(counts), int(counts.sum()))
        if declared and seldom_repeats and is_prose(labels.spellings[:: len(counts) // 500 + 1]):
            return _text_encoder(frame.loc[:, column])
        if is_free_text(len(counts), len(frame)):
            return LeftOut.IDENTIFIER
    if len(counts) <= MAX_LEVELS:
        return CategoryEncoder(column, labels.spellings)
    commonest = np.argsort(-counts, kind="stable")
    if declared:
        return CategoryEncoder(column, [labels.spellings[at] for at in commonest], pools_rare=True)
    notes.append(f"{column} has {len(counts):,} categories: all but the {MAX_LEVELS} commonest count as one.")
    return CategoryEncoder(
        column, [labels.spellings[at] for at in np.sort(commonest[:MAX_LEVELS])], pools_rare=True
    )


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
