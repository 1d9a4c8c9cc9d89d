"""A column of identifiers as codes, quickly enough for millions of them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from ...reading.cells import LARGEST_EXACT, Cells, as_text, distinct, spell
from ...reading.words import GAPS, GAPS_OR_LABELS, pc, tidy, without

_MANY_ROWS = 500_000
_BLOCK_ROWS = 2**17
_ENDINGS = pa.array([bytes([digit]) for digit in b"0123456789abcdefABCDEF"], pa.large_binary())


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
        else:
            high = int(numbers.max())
            low = int(numbers.min())
            if high - low < 2 * len(numbers):  # Serial numbers are codes already, which saves hashing them.
                codes = np.subtract(numbers, numbers.min(), dtype=np.intp, casting="unsafe")
                return cls(codes, range(low, high + 1))
        encoded = pa.array(numbers, from_pandas=True).dictionary_encode()
        return cls(encoded.indices.fill_null(-1).to_numpy().astype(np.intp), encoded.dictionary)

    @classmethod
    def _of_text(cls, cells: pa.ChunkedArray) -> "Identifier":
        find_distinct = _distinct_in_parts if len(cells) >= _MANY_ROWS else distinct
        written, codes = find_distinct(cells)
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
    if isinstance(cells, list):
        return False
    return pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)


def _distinct_in_parts(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """`distinct`, in no order, and three times as fast for millions of values.

    Cells that end differently are hashed apart. The small tables stay in the cache, and all cores work.
    """
    codes = np.empty(len(cells), np.intp)
    labels_by_part: list[pa.Array] = []
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        blocks = threads.map(partial(_split_by_ending, cells), range(0, len(cells), _BLOCK_ROWS))
        rows_by_block, texts_by_block = zip(*blocks, strict=True)
        rows_by_part = zip(*rows_by_block, strict=True)
        texts_by_part = zip(*texts_by_block, strict=True)
        for labels, part_codes, part_rows in threads.map(_encode_part, rows_by_part, texts_by_part):
            earlier_labels = sum(map(len, labels_by_part))
            codes[part_rows] = part_codes + earlier_labels
            labels_by_part.append(labels)
    return pa.concat_arrays(labels_by_part), codes


def _split_by_ending(cells: pa.ChunkedArray, first: int) -> tuple[list[np.ndarray], list[pa.Array]]:
    """The rows and the texts of each part, within the block that begins at row `first`.

    Each of `_ENDINGS` has a part, and a last part holds all other cells.
    """
    parts = len(_ENDINGS) + 1
    block = cells[first : first + _BLOCK_ROWS].combine_chunks()
    endings = pc.index_in(pc.binary_slice(block.cast(pa.large_binary()), -1), _ENDINGS)
    endings = endings.fill_null(parts - 1).to_numpy().astype(np.uint8)
    boundaries = np.bincount(endings, minlength=parts).cumsum()[:-1]
    places_by_part = np.split(np.argsort(endings, kind="stable"), boundaries)
    rows = [(places + first).astype(np.int32) for places in places_by_part]
    texts = [block.take(places) for places in places_by_part]
    return rows, texts


def _encode_part(
    rows: Sequence[np.ndarray], texts: Sequence[pa.Array]
) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """One part's distinct labels, its codes, and the rows that those codes belong to."""
    labels, codes = distinct(pa.chunked_array(texts))
    return labels, codes, np.concatenate(rows)
