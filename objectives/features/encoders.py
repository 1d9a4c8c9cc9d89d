"""How one column's values become features. An encoder's fields are its stored state, so they only grow.

One row and a million take the same path, so `encode` makes no pandas call.
"""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
import pandas as pd

from ...algorithms.learning.text_scores import HASH_BITS
from ..media_files.folders import digest_of, naming
from ..reading import Numbers, Words
from ..reading.inference import MAX_LEVELS
from ..reading.text import hashes, trigrams, words
from ..reading.words import GAPS, GAPS_OR_LABELS, TRUTHS, is_gap
from .labels import LabelIndex, Labels, label_key
from .remarks import Remarks

RARE = "(other)"
FIRST_GAP = "a gap where tuning had none, taken as the column's usual value"
_MAX_WORDS = 1000
_MAX_WORD_CELLS = 60_000_000
_MAX_LETTERS = 400
_MAX_LETTERS_IN_ALL = 1_500_000
_MIN_ROOM_FOR_WORDS = 16
"""However many rows there are, `_MAX_WORD_CELLS` leaves a cell this many words."""
_SHARE_OF_CELLS_WITH_ROOM = 0.99
_SAMPLE_TEXTS = 1000
_SAMPLE_NUMBERS = 10_000
_FAR_IN_SPREADS = 1e4
_LARGEST_EXACT_FLOAT32 = 2**24
_HASHES_OF_A_FILE = 2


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
    part_of: Literal["words", "letters", "content", "vector"] | None = None
    """Set for one place in a run of hashes or in a pretrained encoder's vector, which means nothing alone."""
    fill: float | None = None
    """What stands in for a gap, where tuning had none. A tree would send it to one end of the range."""


@dataclass(frozen=True)
class NumberEncoder:
    kind: ClassVar[str] = "number"
    column: str
    offset: float = 0.0
    fill: float | None = None

    @classmethod
    def fit(cls, column: str, values: np.ndarray) -> Self:
        is_finite = np.isfinite(values)
        present = values if is_finite.all() else values[is_finite]
        if not len(present):
            return cls(column)
        low = float(present.min())
        high = float(present.max())
        sample = present[:: len(present) // _SAMPLE_NUMBERS + 1].astype(np.float64)
        first_decile, median, last_decile = np.quantile(sample, [0.1, 0.5, 0.9], method="lower").tolist()
        spread = last_decile - first_decile or high - low
        # float32 keeps seven digits, which a large common part such as that of epoch seconds would use up.
        is_far = abs(median) > _FAR_IN_SPREADS * spread > 0
        is_too_large = abs(median) > _LARGEST_EXACT_FLOAT32 and low > high / 2
        offset = median if is_far or is_too_large else 0.0
        fill = median if len(present) == len(values) else None
        return cls(column, offset, fill)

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
    amounts: dict[str, Any] | None = None
    """The fields of the `Numbers` by which labels that are numbers make a second feature."""

    @classmethod
    def fit(cls, column: str, labels: Labels, amounts: Numbers | None, *, keeps_all: bool) -> Self:
        """Unless it `keeps_all`, only the commonest labels get a code of their own."""
        counts = labels.counts()
        commonest = np.argsort(-counts, kind="stable")
        is_many = len(counts) > MAX_LEVELS
        kept = commonest
        if not (keeps_all and is_many):
            kept = np.sort(commonest[:MAX_LEVELS])
        if amounts and counts.max(initial=0) > 1:  # Its number says all that a label of one row could.
            kept = kept[counts[kept] > 1]
        has_gaps = counts.sum() != len(labels.codes)
        fill = None if has_gaps else int(counts[kept].argmax())
        levels = [labels.spellings[code] for code in kept]
        pools_rare = is_many or len(kept) < len(counts)
        amount_fields = asdict(amounts) if amounts else None
        return cls(column, levels, pools_rare, fill, amount_fields)

    def features(self) -> list[Feature]:
        levels = list(self.levels)
        if self.pools_rare:
            levels.append(RARE)
        features = [Feature(self.column, self.column, levels)]
        if self.amounts:
            features.append(Feature(f"{self.column} (as a number)", self.column))
        return features

    def encode(self, values: Words, remarks: Remarks) -> list[Any]:
        codes = [self._index.exact.get(cell) for cell in values.cells]
        if None in codes:
            counts = values.counts
            for index, code in enumerate(codes):
                if code is None:
                    codes[index] = self._other_code(values.cells[index], counts[index], remarks)
        if not self.amounts:
            return [values.by_row(codes)]
        return [values.by_row(codes), values.by_row(Numbers(**self.amounts).read(values.cells, []))]

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self.levels)

    @cached_property
    def _truths(self) -> dict[int | None, int]:
        """Where the levels are yes and no, any words for those will do."""
        truths = {TRUTHS.get(label_key(level)): code for code, level in enumerate(self.levels[:3])}
        if None in truths or len(truths) < len(self.levels):
            return {}
        return truths

    def _other_code(self, cell: str, rows: int, remarks: Remarks) -> Any:
        """The code of a cell that is not spelt as any level is, or NaN. `rows` is how many rows hold it."""
        key = label_key(cell)
        code = self._truths.get(TRUTHS.get(key), self._index.find(cell))
        if code >= 0:
            return code
        if key in GAPS or key in GAPS_OR_LABELS:
            if self.fill is None:
                return np.nan
            remarks.add(self.column, FIRST_GAP, rows)
            return self.fill
        if not self.pools_rare:
            remarks.add(self.column, "a category unseen at tuning, taken as missing", rows, cell)
            return np.nan
        if not self.amounts:
            remarks.add(self.column, "a category rare or unseen at tuning", rows, cell)
        return len(self.levels)


def date_parts(when: np.ndarray, origin: str) -> dict[str, np.ndarray]:
    """Each calendar feature of these times, by its name. Monday is weekday 0."""
    years = when.astype("datetime64[Y]")
    months = when.astype("datetime64[M]")
    days = when.astype("datetime64[D]")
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

    @classmethod
    def fit(cls, column: str, values: np.ndarray) -> Self:
        """An encoder of the calendar features that vary among these dates."""
        present = values[~np.isnat(values)]
        if not len(present):
            return cls(column, "1970-01-01", ["elapsed days"])
        origin = str(present.min().astype("datetime64[D]"))
        parts = [name for name, part in date_parts(pd.unique(present), origin).items() if np.ptp(part) > 0]
        median = np.partition(present, len(present) // 2)[len(present) // 2]
        fill = str(median) if len(present) == len(values) else None
        return cls(column, origin, parts or ["elapsed days"], fill)

    def features(self) -> list[Feature]:
        return [Feature(f"{self.column} ({part})", self.column) for part in self.parts]

    def encode(self, values: np.ndarray, remarks: Remarks) -> list[Any]:
        if self.fill:
            gaps = np.isnat(values)
            if gaps.any():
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
    had_gaps: bool = True

    @classmethod
    def fit(cls, column: str, values: Words) -> Self:
        """An encoder with room for nearly every cell.

        Letters cost five times what words do, so long texts go without letters.
        """
        rows = values.by_row(np.arange(len(values.cells)))
        cells = sorted(values.cells[code] for code in rows if not is_gap(values.cells[code]))
        sampled_cells = cells[:: len(cells) // _SAMPLE_TEXTS + 1]
        sample = [tokens for tokens in map(words, sampled_cells) if tokens] or [["none"]]
        lengths = np.array([(len(tokens), len(trigrams(tokens))) for tokens in sample])
        most_words, most_letters = np.quantile(
            lengths, _SHARE_OF_CELLS_WITH_ROOM, axis=0, method="higher"
        ).tolist()

        affordable_words = max(_MAX_WORD_CELLS // len(rows), _MIN_ROOM_FOR_WORDS)
        word_count = min(most_words, _MAX_WORDS, affordable_words)
        affordable_letters = min(_MAX_LETTERS / 2, _MAX_LETTERS_IN_ALL / max(len(cells), 1))
        letter_count = 0
        if lengths[:, 1].mean() <= affordable_letters:
            letter_count = min(most_letters, _MAX_LETTERS)
        return cls(column, word_count, letter_count, had_gaps=len(cells) < len(rows))

    def features(self) -> list[Feature]:
        return self._run("words", self.words) + self._run("letters", self.letters)

    def _run(self, kind: Literal["words", "letters"], length: int) -> list[Feature]:
        return [
            Feature(f"{self.column} ({kind} {place})", self.column, part_of=kind) for place in range(length)
        ]

    def encode(self, values: Words, remarks: Remarks) -> list[Any]:
        table = np.full((len(values.cells), self.words + self.letters), np.nan, np.float32)
        gaps = list(map(is_gap, values.cells))
        if any(gaps) and not self.had_gaps:
            remarks.add(self.column, "a gap where tuning had none", values.counts[gaps].sum())
        for row, cell, is_empty in zip(table, values.cells, gaps, strict=True):
            if not is_empty:
                tokens = words(cell)[: self.words]
                letters = trigrams(tokens)[: self.letters] if self.letters else []
                row[: len(tokens)] = hashes(tokens)
                row[self.words : self.words + len(letters)] = hashes(letters)
        return list(values.by_row(table).T)


@dataclass(frozen=True)
class FileEncoder:
    """A path becomes a hash of the file's content, by which its copies are known."""

    kind: ClassVar[str] = "file"
    column: str

    def features(self) -> list[Feature]:
        places = range(_HASHES_OF_A_FILE)
        return [
            Feature(f"{self.column} (content {place})", self.column, part_of="content") for place in places
        ]

    def encode(self, values: tuple[list[Any], np.ndarray], remarks: Remarks) -> list[Any]:
        """`values` are as `contents_of` gives them."""
        files, codes = values
        table = np.full((len(files), _HASHES_OF_A_FILE), np.nan, np.float32)
        for row, file in zip(table, files, strict=True):
            if file:
                with naming(file):
                    row[:] = np.frombuffer(digest_of(file), "<u4", _HASHES_OF_A_FILE) % (1 << HASH_BITS)
        return list(table[codes].T)


Encoder = NumberEncoder | CategoryEncoder | DateEncoder | TextEncoder | FileEncoder
ENCODERS = {encoder.kind: encoder for encoder in get_args(Encoder)}
