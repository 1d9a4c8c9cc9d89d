"""Categories: when two spellings are the same label."""

import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from ..reading import distinct_text
from ..reading.words import GAPS, GAPS_OR_LABELS, fold, matches, pc, without

_COMMON_SHARE = 0.02
_FULL_STOP = re.compile(r"(?<=[^\W\d]{2})\.$")
_STRAIGHT = str.maketrans("‘’“”–—−", "''\"\"---")
_NUMERAL = re.compile(r"[+-]?\d{1,30}(?:[.,]0+|\.\d{1,30})?(?:e[+-]?\d\d?)?", re.ASCII)


def label_key(label: str) -> str:
    """Equal for `Male` and ` male.`, and for `1.0` and `1`."""
    key = fold(label)
    if _NUMERAL.fullmatch(key):
        digits = format(Decimal(key.replace(",", ".")), "f")
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return _FULL_STOP.sub("", key.translate(_STRAIGHT))


def _label_keys(cells: pa.Array) -> pa.Array:
    """`label_key` of each. Identifiers, which come by the million, mostly need no more than lower case."""
    is_odd = pc.invert(matches(cells, r"[A-Za-z][\w-]*|\d+[_-][\w-]*|[1-9]\d*")).fill_null(False)
    keys = pa.array([label_key(cell) for cell in cells.filter(is_odd).to_pylist()], cells.type)
    return pc.replace_with_mask(pc.ascii_lower(cells), is_odd, keys)


@dataclass(frozen=True)
class Labels:
    """A column's labels in the order of their keys, which neither row order nor spelling can change."""

    keys: list[str]
    spellings: list[str]
    """The commonest spelling of each."""
    codes: np.ndarray
    """Each row's label, or -1 for a gap."""

    @classmethod
    def of(cls, column: pd.Series, *, gaps: frozenset[str] = GAPS) -> "Labels":
        cells, rows = distinct_text(column)
        keyed = _label_keys(cells)
        keys = pc.unique(without(keyed, gaps)).drop_null().sort()
        codes = pc.index_in(keyed, keys).fill_null(-1).to_numpy().astype(np.int64)
        by_count = np.argsort(-np.bincount(rows), kind="stable")
        found, first = np.unique(codes[by_count], return_index=True)
        return cls(keys.to_pylist(), cells.take(by_count[first[found >= 0]]).to_pylist(), codes[rows])

    @classmethod
    def of_feature(cls, column: pd.Series) -> "Labels":
        """To a model a gap is a category, so `None` is one with the gaps unless both are common.

        That makes a file equal to `pd.read_csv` of it, which turns `None` and `NA` into gaps.
        """
        labels = cls.of(column)
        worded = [
            count for key, count in zip(labels.keys, labels.counts(), strict=True) if key in GAPS_OR_LABELS
        ]
        kinds = np.array([*worded, np.sum(labels.codes < 0)])
        if not worded or np.sum(kinds >= _COMMON_SHARE * len(column)) > 1:
            return labels
        return cls.of(column, gaps=GAPS | GAPS_OR_LABELS)

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.keys) + 1)[1:]
