"""Hashes of a table's content, the same however it was saved. Studies store them: never change them."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import cpu_count

from ..reading.names import name_key
from ..reading.words import GAPS, GAPS_OR_LABELS
from .labels import Labels

_MAX_THREADS = 4
"""Each holds several copies of a column."""


def fingerprint(frame: pd.DataFrame) -> str:
    """Blind to the order of the columns and the case of their names, but not to the order of the rows."""
    columns = sorted((name_key(name), digest) for name, digest in column_fingerprints(frame).items())
    return _digest(json.dumps(columns).encode())


def column_fingerprints(frame: pd.DataFrame) -> dict[str, str]:
    names = [name for name in frame if not _is_saved_index(frame, name)]
    with ThreadPoolExecutor(min(cpu_count(), _MAX_THREADS)) as threads:
        return dict(zip(names, threads.map(partial(_column_digest, frame), names), strict=True))


def _is_saved_index(frame: pd.DataFrame, name: str) -> bool:
    return name == "Unnamed: 0" and frame[name].dtype.kind == "i" and frame[name].is_unique


def _column_digest(frame: pd.DataFrame, name: str) -> str:
    kind = frame[name].dtype.kind
    if kind == "M":
        return _digest(b"dates", frame[name].to_numpy("datetime64[ms]").astype("<i8").tobytes())
    if (values := _numbers(frame[name])) is not None:
        # Parsers and spreadsheets disagree on a number's last digits. Seven and the whole part are hashed.
        gaps = np.isnan(values)
        values = np.where(gaps, 0.0, values) + 0.0  # One bit pattern for NaN, and one for zero.
        with np.errstate(over="ignore"):
            leading = values.astype("<f4")
        # The shift keeps round numbers off the edge between two whole parts.
        whole = np.where(np.abs(values) < 1e15, values + np.pi / 8, 0).astype("<i8")
        return _digest(b"numbers", np.packbits(gaps).tobytes(), leading.data, whole.data)
    labels = Labels.of(frame.loc[:, name], gaps=GAPS | GAPS_OR_LABELS, merge_alike=True)
    return _digest(b"labels", json.dumps(labels.keys).encode(), labels.codes.astype("<i4").tobytes())


def _numbers(column: Any) -> np.ndarray | None:
    """Numbers are the same whether or not a frame holds them as categories."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        with suppress(ValueError):
            return np.append(np.array(column.cat.categories, np.float64), np.nan)[column.cat.codes]
    return column.to_numpy(np.float64, na_value=np.nan) if column.dtype.kind in "iuf" else None


def _digest(*parts: bytes | memoryview) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:16]
