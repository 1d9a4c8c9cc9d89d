"""Hashes of a table's content, the same however it was saved. Studies store them: never change them."""

import hashlib
import json
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count

from ..reading import Sheet
from ..reading.names import name_key
from ..reading.words import GAPS, GAPS_OR_LABELS
from .labels import Labels

_ROWS_IN_CACHE = 2**15
_MAX_THREADS = 4
"""Each holds several copies of a column."""


def fingerprint(frame: pd.DataFrame) -> str:
    """A hash of a frame's content.

    The order of the rows counts. The order of the columns and the case of their names do not.
    """
    columns = sorted((name_key(name), digest) for name, digest in column_fingerprints(frame).items())
    return _digest(json.dumps(columns).encode())


def column_fingerprints(table: pd.DataFrame | Sheet, left_out: Collection[str] = ()) -> dict[str, str]:
    """Each column's hash, by name. Of a sheet, only a few columns at a time are in a frame's wider types."""

    def digest(name: str) -> str | None:
        frame = table.frame_of([name]) if isinstance(table, Sheet) else table
        column: Any = frame[name]
        return None if _is_saved_index(column) else _column_digest(column)

    columns = table.plan.columns if isinstance(table, Sheet) else table.columns
    names = [name for name in columns if name not in left_out]
    with ThreadPoolExecutor(min(cpu_count(), _MAX_THREADS)) as threads:
        digests = zip(names, threads.map(digest, names), strict=True)
        return {name: value for name, value in digests if value}


def _is_saved_index(column: pd.Series) -> bool:
    return column.name == "Unnamed: 0" and column.dtype.kind == "i" and column.is_unique


def _column_digest(column: pd.Series) -> str:
    if column.dtype.kind == "M":
        return _digest(b"dates", column.to_numpy("datetime64[ms]").astype("<i8").tobytes())
    values = _numbers(column)
    if values is not None:
        return _numbers_digest(values)
    labels = Labels.of(column, gaps=GAPS | GAPS_OR_LABELS, merge_alike=True)
    return _digest(b"labels", json.dumps(labels.keys).encode(), labels.codes.astype("<i4").data)


def _numbers_digest(values: np.ndarray) -> str:
    """Parsers and spreadsheets disagree on a number's last digits. Seven and the whole part are hashed."""
    gaps = np.isnan(values)
    leading = np.empty(len(values), "<f4")
    whole = np.empty(len(values), "<i8")
    for start in range(0, len(values), _ROWS_IN_CACHE):
        rows = slice(start, start + _ROWS_IN_CACHE)
        part = np.where(gaps[rows], 0.0, values[rows]) + 0.0  # One bit pattern for NaN, and one for zero.
        with np.errstate(over="ignore"):
            leading[rows] = part
        # The shift keeps round numbers off the edge between two whole parts.
        whole[rows] = np.where(np.abs(part) < 1e15, part + np.pi / 8, 0)
    return _digest(b"numbers", np.packbits(gaps).tobytes(), leading.data, whole.data)


def _numbers(column: Any) -> np.ndarray | None:
    """A column's numbers, the same whether or not it holds them as categories. None for other columns."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        with suppress(ValueError):
            by_code = np.append(np.array(column.cat.categories, np.float64), np.nan)  # A gap's code is -1.
            return by_code[column.cat.codes]
    if column.dtype.kind in "iuf":
        return column.to_numpy(np.float64, na_value=np.nan)
    return None


def _digest(*parts: bytes | memoryview) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:16]
