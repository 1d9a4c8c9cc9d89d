"""How one column's values become features. An encoder's fields are its stored state, so they only grow.

One row and a million take the same path, so an encoder makes no pandas call.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, get_args

import numpy as np

from ..reading import Words
from ..reading.words import GAPS, GAPS_OR_LABELS, TRUTHS
from .labels import LabelIndex, label_key
from .remarks import Remarks
from .text import hashes, trigrams, words

RARE = "(other)"
FIRST_GAP = "a gap where tuning had none, taken as the column's usual value"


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
    fill: float | None = None
    """What stands in for a gap, where tuning had none. A tree would send it to one end of the range."""


@dataclass(frozen=True)
class NumberEncoder:
    kind: ClassVar[str] = "number"
    column: str
    offset: float = 0.0
    fill: float | None = None

    def features(self) -> list[Feature]:
        return [Feature(self.column, self.column, offset=self.offset, fill=self.fill)]

    def encode(self, values: np.ndarray, remarks: Remarks) -> list[Any]:
        return [values]


@dataclass(frozen=True)
class CategoryEncoder:
    kind: ClassVar[str] = "category"
    column: str
    levels: list[str]
    pools_rare: bool = False
    """Whether one more code stands for every label that is not among the levels."""
    fill: int | None = None

    def features(self) -> list[Feature]:
        return [Feature(self.column, self.column, self.levels + [RARE] * self.pools_rare)]

    def encode(self, values: Words, remarks: Remarks) -> list[Any]:
        codes = [self._index.exact.get(cell) for cell in values.cells]
        if None in codes:
            counts = np.ones(len(codes)) if values.codes is None else np.bincount(values.codes)
            for at in [at for at, code in enumerate(codes) if code is None]:
                codes[at] = self._other_code(values.cells[at], counts[at], remarks)
        return [values.by_row(codes)]

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self.levels)

    @cached_property
    def _truths(self) -> dict[int | None, int]:
        """Where the levels are yes and no, any words for those will do."""
        truths = {TRUTHS.get(label_key(level)): code for code, level in enumerate(self.levels[:3])}
        return {} if None in truths or len(truths) < len(self.levels) else truths

    def _other_code(self, cell: str, rows: int, remarks: Remarks) -> Any:
        key = label_key(cell)
        if (code := self._truths.get(TRUTHS.get(key), self._index.find(cell))) >= 0:
            return code
        if key in GAPS or key in GAPS_OR_LABELS:
            if self.fill is None:
                return np.nan
            remarks.add(self.column, FIRST_GAP, rows)
            return self.fill
        fate = "rare or unseen at tuning" if self.pools_rare else "unseen at tuning, taken as missing"
        remarks.add(self.column, f"a category {fate}", rows, cell)
        return len(self.levels) if self.pools_rare else np.nan


def date_parts(when: np.ndarray, origin: str) -> dict[str, np.ndarray]:
    years, months, days = (when.astype(f"datetime64[{unit}]") for unit in "YMD")
    day = np.timedelta64(1, "D")
    return {
        "elapsed days": (when - np.datetime64(origin)) / day,
        "year": (years - np.datetime64("0000")) / np.timedelta64(1, "Y"),
        "month": (months - years) / np.timedelta64(1, "M") + 1,
        "day": (days - months) / day + 1,
        "weekday": (days - np.datetime64("1970-01-05")) / day % 7,
        "day of year": (days - years) / day + 1,
        "hour": np.floor((when - days) / np.timedelta64(1, "h")),
    }


@dataclass(frozen=True)
class DateEncoder:
    kind: ClassVar[str] = "date"
    column: str
    origin: str
    parts: list[str]
    fill: str | None = None

    def features(self) -> list[Feature]:
        return [Feature(f"{self.column} ({part})", self.column) for part in self.parts]

    def encode(self, values: np.ndarray, remarks: Remarks) -> list[Any]:
        if self.fill and (gaps := np.isnat(values)).any():
            remarks.add(self.column, FIRST_GAP, gaps.sum())
            values = np.where(gaps, np.datetime64(self.fill), values)
        parts = date_parts(values, self.origin)
        return [parts[name] for name in self.parts]


@dataclass(frozen=True)
class TextEncoder:
    """A cell becomes the hashes of its first `words` words and `letters` trigrams, padded with gaps."""

    kind: ClassVar[str] = "text"
    column: str
    words: int
    letters: int

    def features(self) -> list[Feature]:
        runs: Any = {"words": self.words, "letters": self.letters}
        places = [(kind, at) for kind, length in runs.items() for at in range(length)]
        return [Feature(f"{self.column} ({kind} {at})", self.column, hashed=kind) for kind, at in places]

    def encode(self, values: Words, remarks: Remarks) -> list[Any]:
        table = np.full((len(values.cells), self.words + self.letters), np.nan, np.float32)
        for row, cell in zip(table, values.cells, strict=True):
            if len(cell) > 10 or not (cell == "NA" or cell.lower() in GAPS):
                tokens = words(cell)[: self.words]
                letters = trigrams(tokens)[: self.letters] if self.letters else []
                row[: len(tokens)] = hashes(tokens)
                row[self.words : self.words + len(letters)] = hashes(letters)
        return list(values.by_row(table).T)


Encoder = NumberEncoder | CategoryEncoder | DateEncoder | TextEncoder
ENCODERS = {each.kind: each for each in get_args(Encoder)}
