"""A column of identifiers as codes, quickly enough for millions of them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...reading.cells import LARGEST_EXACT, Cells, as_text, distinct, spell
from ...reading.words import GAPS, GAPS_OR_LABELS, pc, tidy, without

_MANY_ROWS = 500_000
_ENDINGS = pa.array([bytes([each]) for each in b"0123456789abcdefABCDEF"], pa.large_binary())


@dataclass(frozen=True)
class Identifier:
    """Codes from 0, with -1 for a gap. Some codes may be unused."""

    codes: np.ndarray
    labels: range | pa.Array
    """What each code stands for."""

    @classmethod
    def of(cls, cells: Cells) -> "Identifier":
        if not are_numbers(cells):
            return cls._of_text(as_text(cells))
        numbers = cells.to_numpy()
        if numbers.dtype.kind == "f":  # As whole numbers are where some are missing.
            if np.any(np.abs(numbers) > LARGEST_EXACT):
                return cls._of_text(as_text(cells))
        elif (high := int(numbers.max())) - (low := int(numbers.min())) < 2 * len(numbers):
            # Serial numbers are codes already, which saves hashing them.
            codes = np.subtract(numbers, numbers.min(), dtype=np.intp, casting="unsafe")
            return cls(codes, range(low, high + 1))
        encoded = pa.array(numbers, from_pandas=True).dictionary_encode()
        return cls(encoded.indices.fill_null(-1).to_numpy().astype(np.intp), encoded.dictionary)

    @classmethod
    def _of_text(cls, cells: pa.ChunkedArray) -> "Identifier":
        written, codes = _distinct_in_parts(cells) if len(cells) >= _MANY_ROWS else distinct(cells)
        labels = without(tidy(written), GAPS | GAPS_OR_LABELS)
        if labels.equals(written) and not labels.null_count:
            return cls(np.require(codes, np.intp, "W"), labels)
        tidied = labels.dictionary_encode()
        return cls(tidied.indices.fill_null(-1).to_numpy().astype(np.intp)[codes], tidied.dictionary)

    def spelt(self, codes: np.ndarray) -> list[str]:
        if isinstance(self.labels, range):
            return [str(self.labels[code]) for code in codes.tolist()]
        return [spell(label) or "" for label in self.labels.take(codes).to_pylist()]


def are_numbers(cells: Cells) -> bool:
    return not isinstance(cells, list) and (
        pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)
    )


def _distinct_in_parts(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """`distinct`, in no order, and three times as fast for millions of values.

    Cells that end differently are hashed apart. The small tables stay in the cache, and all cores work.
    """
    parts = len(_ENDINGS) + 1

    def sorted_by_ending(first: int) -> tuple[list[np.ndarray], list[pa.Array]]:
        some = cells[first : first + 2**17].combine_chunks()
        endings = pc.index_in(pc.binary_slice(some.cast(pa.large_binary()), -1), _ENDINGS)
        endings = endings.fill_null(parts - 1).to_numpy().astype(np.uint8)
        rows = np.split(
            np.argsort(endings, kind="stable"), np.bincount(endings, minlength=parts).cumsum()[:-1]
        )
        return [(own + first).astype(np.int32) for own in rows], [some.take(own) for own in rows]

    def encode(
        own_rows: Sequence[np.ndarray], texts: Sequence[pa.Array]
    ) -> tuple[pa.Array, np.ndarray, np.ndarray]:
        return *distinct(pa.chunked_array(texts)), np.concatenate(own_rows)

    codes = np.empty(len(cells), np.intp)
    found: list[pa.Array] = []
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        rows, texts = zip(*threads.map(sorted_by_ending, range(0, len(cells), 2**17)), strict=True)
        for labels, own_codes, own_rows in threads.map(
            encode, zip(*rows, strict=True), zip(*texts, strict=True)
        ):
            codes[own_rows] = own_codes + sum(map(len, found))
            found.append(labels)
    return pa.concat_arrays(found), codes
