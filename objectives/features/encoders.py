"""How one column becomes features. An encoder's fields are its stored state, so they only ever grow."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from ..reading import read_dates, read_numbers, refuse_strays, require_numbers
from ..reading.words import GAPS_OR_LABELS, TRUTHS
from .labels import LabelIndex, Labels, label_key
from .text import hashes, trigrams, words

RARE = "(other)"
_LARGEST = 1e30  # Leaves float32 room for sums over the rows.
_SHOWN = 3


@dataclass(frozen=True)
class Feature:
    """One column of the encoded matrix."""

    name: str
    column: str
    """The user's column that it comes from."""
    levels: list[str] | None = None
    """The label of each code, or None for a number."""
    offset: float = 0.0
    """What was subtracted so that float32 keeps the differences; add it to show the user's own value."""
    hashed: Literal["words", "letters"] | None = None
    """It is one place in a text's run of hashes, and no quantity."""


@dataclass(frozen=True)
class NumberEncoder:
    kind: ClassVar[str] = "number"
    column: str
    offset: float = 0.0
    unit: str = ""
    gap_words: list[str] = field(default_factory=list)
    """Words that stood among the numbers at tuning, and so are no mistake in new rows."""
    percent: bool = False
    magnitude: float = 0.0
    binary: bool = False
    """Only 0 and 1 at tuning, so that new rows may say yes and no."""

    def features(self) -> list[Feature]:
        return [Feature(self.column, self.column, offset=self.offset)]

    def encode(self, frame: pd.DataFrame, notes: list[str]) -> list[np.ndarray]:
        values, strays = read_numbers(frame, self.column, unit=self.unit)
        if self.binary and strays.any():
            values = require_numbers(frame, self.column)
        else:
            refuse_strays(frame, self.column, strays, wanted="a number", known=self.gap_words)
        infinite = np.isinf(values)
        if infinite.any():
            notes.append(f"{self.column}: {_rows(infinite.sum())} with an infinite value, taken as missing.")
            values = np.where(infinite, np.nan, values)
        if self.percent != (self.column in frame.attrs.get("percent", ())):
            values = self._rescaled(values, notes)
        return [np.clip(values - self.offset, -_LARGEST, _LARGEST)]

    def _rescaled(self, values: np.ndarray, notes: list[str]) -> np.ndarray:
        """Without its sign 12% is either 12 or 0.12: the one nearer to the values seen at tuning."""
        factor, size = 0.01 if self.percent else 100.0, magnitude(values)
        if not size or not self.magnitude:
            return values
        if abs(np.log(size * factor / self.magnitude)) >= abs(np.log(size / self.magnitude)):
            return values
        notes.append(f"{self.column}: 12% and 12 are taken to be the same, to match the values at tuning.")
        return values * factor


def magnitude(values: np.ndarray) -> float:
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(sizes)) if len(sizes) else 0.0


@dataclass(frozen=True)
class CategoryEncoder:
    kind: ClassVar[str] = "category"
    column: str
    levels: list[str]
    pools_rare: bool = False
    """Whether one more code stands for every label that is not among the levels."""

    def features(self) -> list[Feature]:
        return [Feature(self.column, self.column, self.levels + [RARE] * self.pools_rare)]

    def encode(self, frame: pd.DataFrame, notes: list[str]) -> list[np.ndarray]:
        known = dict.fromkeys(GAPS_OR_LABELS, np.nan)
        truths = {TRUTHS.get(label_key(level)): float(code) for code, level in enumerate(self.levels)}
        if None not in truths and len(truths) == len(self.levels):
            known |= {word: truths[truth] for word, truth in TRUTHS.items() if truth in truths}

        labels = Labels.of(frame.loc[:, self.column])
        unknown = len(self.levels) if self.pools_rare else np.nan
        codes = LabelIndex(self.levels).find_all(labels.spellings)
        unseen = [at for at, key in enumerate(labels.keys) if codes[at] < 0 and key not in known]
        if unseen:
            shown = ", ".join(repr(labels.spellings[at][:40]) for at in unseen[:_SHOWN])
            fate = "rare or unseen at tuning" if self.pools_rare else "unseen at tuning, taken as missing"
            notes.append(
                f"{self.column}: {_rows(labels.counts()[unseen].sum())} with a category {fate} "
                f"({shown}{', ...' if len(unseen) > _SHOWN else ''})."
            )
        others = [known.get(key, unknown) for key in labels.keys]
        return [np.append(np.where(codes < 0, others, codes), np.nan)[labels.codes]]


DATE_PARTS = {
    "elapsed days": lambda when, origin: (when - pd.Timestamp(origin)) / pd.Timedelta(days=1),
    "year": lambda when, _: when.year,
    "month": lambda when, _: when.month,
    "day": lambda when, _: when.day,
    "weekday": lambda when, _: when.day_of_week,
    "day of year": lambda when, _: when.day_of_year,
    "hour": lambda when, _: when.hour,
}


@dataclass(frozen=True)
class DateEncoder:
    kind: ClassVar[str] = "date"
    column: str
    origin: str
    parts: list[str]
    gap_words: list[str] = field(default_factory=list)

    def features(self) -> list[Feature]:
        return [Feature(f"{self.column} ({part})", self.column) for part in self.parts]

    def encode(self, frame: pd.DataFrame, notes: list[str]) -> list[np.ndarray]:
        values, strays = read_dates(frame, self.column)
        refuse_strays(frame, self.column, strays, wanted="a date", known=self.gap_words)
        when = pd.DatetimeIndex(values)
        return [np.asarray(DATE_PARTS[part](when, self.origin), np.float64) for part in self.parts]


@dataclass(frozen=True)
class TextEncoder:
    """A cell becomes the hashes of its first `words` words and `letters` trigrams, padded with gaps."""

    kind: ClassVar[str] = "text"
    column: str
    words: int
    letters: int

    def features(self) -> list[Feature]:
        places = [("words", at) for at in range(self.words)] + [("letters", at) for at in range(self.letters)]
        return [Feature(f"{self.column} ({kind} {at})", self.column, hashed=kind) for kind, at in places]

    def encode(self, frame: pd.DataFrame, notes: list[str]) -> list[np.ndarray]:
        codes, cells = pd.factorize(frame[self.column])
        table = np.full((len(cells) + 1, self.words + self.letters), np.nan, np.float32)
        for row, cell in zip(table, cells.tolist(), strict=False):
            self.fill(row, str(cell))
        return list(table[codes].T)

    def fill(self, row: np.ndarray, cell: str) -> None:
        tokens = words(cell)[: self.words]
        row[: len(tokens)] = hashes(tokens)
        if self.letters:
            letters = hashes(trigrams(tokens)[: self.letters])
            row[self.words : self.words + len(letters)] = letters


Encoder = NumberEncoder | CategoryEncoder | DateEncoder | TextEncoder
ENCODERS: dict[str, type[Encoder]] = {
    each.kind: each for each in (NumberEncoder, CategoryEncoder, DateEncoder, TextEncoder)
}


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
