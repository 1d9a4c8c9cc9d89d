"""Classes, categories, arms and actions: when two spellings are one label."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from ..reading.cells import Text, Words, cells_of
from ..reading.words import GAPS, GAPS_OR_LABELS, fold, matches, pc, without, without_gap_words

_COMMON_SHARE = 0.02
_FEW_ROWS = 10
_SLIP_RATIO = 100
_SLIP_RATIO_OF_FEW_ROWS = 3
"""A spelling is a slip if the usual spelling is so many times as common."""
_MAX_PAIRS_SHOWN = 3
_FULL_STOP = re.compile(r"(?<=[^\W\d]{2})\.$")
_STRAIGHT = str.maketrans("‘’“”–—−", "''\"\"---")
_NUMERAL = re.compile(r"[+-]?\d{1,30}(?:[.,]0+|\.\d{1,30})?(?:e[+-]?\d\d?)?", re.ASCII)
_ONE_MEANING = ["true", "false", "yes", "no"]
"""All spellings of such a key are one label, however common each is."""


def label_key(label: str) -> str:
    """A key that is equal for spellings that may be one label: `Male` and ` male.`, or `1.0` and `1`."""
    key = fold(label)
    if _NUMERAL.fullmatch(key):
        digits = format(Decimal(key.replace(",", ".")), "f")
        if "." in digits:
            return digits.rstrip("0").rstrip(".")
        return digits
    return _FULL_STOP.sub("", key.translate(_STRAIGHT))


def _label_keys(cells: pa.Array) -> pa.Array:
    """`label_key` of each. Identifiers, which come by the million, mostly need no more than lower case."""
    is_odd = pc.invert(matches(cells, r"[A-Za-z][\w-]*|\d+[_-][\w-]*|[1-9]\d*")).fill_null(False)
    keys = pa.array([label_key(cell) for cell in cells.filter(is_odd).to_pylist()], cells.type)
    return pc.replace_with_mask(pc.ascii_lower(cells), is_odd, keys)


def _loose_key(label: str) -> str:
    """`label_key`, but also equal for (40, 65] and (40.0, 65.0], as pandas writes it beside a gap."""
    if label.startswith(("(", "[")):
        label = re.sub(r"\.0(?=[,\])])", "", label)
    return label_key(label)


class LabelIndex:
    """Finds a label among known ones: by its exact spelling, or else as the only one that is spelt alike."""

    def __init__(self, known: Sequence[object]) -> None:
        self.exact = {str(label): code for code, label in enumerate(known)}

    @cached_property
    def _alike(self) -> dict[str, int]:
        """The position of each loose key's label, or -1 where several labels share the key."""
        alike: dict[str, int] = {}
        for key, code in zip(map(_loose_key, self.exact), self.exact.values(), strict=True):
            alike[key] = -1 if key in alike else code
        return alike

    def find(self, label: object) -> int:
        """The label's position among the known labels, or -1."""
        code = self.exact.get(str(label))
        if code is not None:
            return code
        return self._alike.get(_loose_key(str(label)), -1)

    def find_all(self, labels: Iterable[object]) -> np.ndarray:
        return np.array([self.find(label) for label in labels], np.int64)


@dataclass(frozen=True)
class Labels:
    """A column's labels, in an order that does not depend on that of the rows."""

    keys: list[str]
    """The `label_key` of each. Labels that are spelt alike share one, so match labels by `LabelIndex`."""
    spellings: list[str]
    """How each label is written."""
    codes: np.ndarray
    """Each row's label, or -1 for a gap."""
    notes: Sequence[str] = ()
    """What became of spellings that are alike."""

    @classmethod
    def of(cls, column: pd.Series, *, gaps: frozenset[str] = GAPS, merge_alike: bool = False) -> "Labels":
        return cls.of_words(column.name, Text().read(cells_of(column)), gaps=gaps, merge_alike=merge_alike)

    @classmethod
    def of_words(
        cls,
        name: object,
        words: Words,
        *,
        gaps: frozenset[str] = GAPS,
        merge_alike: bool = False,
        is_compact: bool = False,
    ) -> "Labels":
        """The labels of the column `name`, in which the lower-case words `gaps` are no labels.

        A rare spelling beside a common one like it is a slip, and joins it. Two common spellings stay apart,
        unless `merge_alike` joins those too, as for fingerprints. `is_compact` gives codes of the
        smallest type.
        """
        # Count the rows of each spelling.
        merged = words.array.dictionary_encode(null_encoding="encode")  # Tidying can make two cells equal.
        cells = merged.dictionary
        cell_of_word = merged.indices.to_numpy()
        counts = np.bincount(cell_of_word, words.counts, len(cells)).astype(np.int64)

        # Sort the spellings by key, the commonest first, and drop the gaps.
        keys = pc.if_else(counts > 0, without(_label_keys(cells), gaps), None)
        order = pc.sort_indices(
            pa.table({"key": keys, "count": counts, "cell": cells}),
            [("key", "ascending"), ("count", "descending"), ("cell", "ascending")],
        ).to_numpy()
        order = order[: len(keys) - keys.null_count]  # The gaps are sorted last.
        keys = keys.take(order)
        spelt = cells.take(order)
        counts = counts[order]

        # Join each slip to the main spelling of its key.
        group = keys.dictionary_encode().indices.to_numpy()
        main = np.searchsorted(group, group)  # The commonest spelling of each key comes first.
        is_slip = counts < counts[main] / _SLIP_RATIO
        is_slip |= (counts < _FEW_ROWS) & (counts <= counts[main] / _SLIP_RATIO_OF_FEW_ROWS)
        is_slip |= merge_alike | np.asarray(pc.is_in(keys, pa.array(_ONE_MEANING, keys.type)))
        taken_as = np.where(is_slip, main, np.arange(len(order)))
        kept, places = np.unique(taken_as, return_inverse=True)
        codes = np.full(len(cells), -1)
        codes[order] = places

        notes = _notes_on_spellings(name, spelt, main, is_slip)
        code_type = np.min_scalar_type(-len(kept) - 1) if is_compact else int
        by_row = words.by_row(codes[cell_of_word].astype(code_type))
        return cls(keys.take(kept).to_pylist(), spelt.take(kept).to_pylist(), by_row, notes)

    @classmethod
    def of_feature(cls, name: str, words: Words) -> "Labels":
        """The labels of a model's input column, in which the words "None" and "NA" usually count as gaps.

        That makes a file equal to `pd.read_csv` of it, and loses little, since to a model a gap is a
        category. They stay labels only where two or more of "None", "NA" and true gaps are common.
        """
        words = Words(without_gap_words(words.array), words.codes)
        labels = cls.of_words(name, words)
        is_word_for_a_gap = [key in GAPS_OR_LABELS for key in labels.keys]
        rows_by_gap_word = labels.counts()[is_word_for_a_gap].tolist()
        rows_by_kind_of_gap = np.array([*rows_by_gap_word, np.sum(labels.codes < 0)])
        common_kinds = np.sum(rows_by_kind_of_gap >= _COMMON_SHARE * len(words))
        if not rows_by_gap_word or common_kinds > 1:
            return labels
        return cls.of_words(name, words, gaps=GAPS | GAPS_OR_LABELS)

    def counts(self) -> np.ndarray:
        """How many rows have each label."""
        return np.bincount(self.codes + 1, minlength=len(self.keys) + 1)[1:]


def _notes_on_spellings(name: object, spelt: pa.Array, main: np.ndarray, is_slip: np.ndarray) -> list[str]:
    """What became of the spellings that are like a commoner one, whose position `main` gives."""
    is_variant = main != np.arange(len(main))
    notes = []
    for flags, fate in (is_slip, "one label"), (~is_slip, "different labels"):
        variants = np.flatnonzero(is_variant & flags)
        if not len(variants):
            continue
        shown = variants[:_MAX_PAIRS_SHOWN]
        pairs = [f"{spelt[index].as_py()!r} and {spelt[main[index]].as_py()!r}" for index in shown]
        more = ", among others" if len(variants) > len(shown) else ""
        notes.append(f"{name}: spelt alike and taken as {fate}: {'; '.join(pairs)}{more}.")
    return notes
