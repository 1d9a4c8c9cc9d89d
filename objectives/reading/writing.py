"""Tables out: CSV that a spreadsheet will not run, or Parquet."""

import gzip
import io
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ..errors import InputError
from ..output import replacing

_FORMULA = r"\s*[=+\-@]|[\t\r]"
_HARMLESS = r"[+-]|[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_csv: Any = pyarrow.csv


def write_table(
    table: pd.DataFrame | Iterable[pd.DataFrame], destination: str | os.PathLike[str] | IO[str]
) -> None:
    """Write a frame, or its parts as they come, without the index.

    A file is replaced whole or not at all, and its suffix picks the format.
    """
    parts = iter([table] if isinstance(table, pd.DataFrame) else table)
    if not isinstance(destination, str | os.PathLike):
        destination.writelines(text.decode() for text in _as_csv(parts, ","))
        return
    name = Path(destination).name.lower()
    if name.endswith((".xlsx", ".xls", ".ods", ".json", ".jsonl", ".feather", ".zip")):
        raise InputError(f"Cannot write {name!r}. Name a .csv, .tsv, .csv.gz or .parquet file.")
    with replacing(destination) as draft:
        if name.endswith(".parquet"):
            _write_parquet(parts, draft)
        else:
            with gzip.open(draft, "wb", 6) if name.endswith(".gz") else draft.open("wb") as file:
                file.writelines(_as_csv(parts, "\t" if name.endswith((".tsv", ".tsv.gz")) else ","))


def _write_parquet(parts: Iterator[pd.DataFrame], path: Path) -> None:
    from pyarrow import parquet

    tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    with parquet.ParquetWriter(path, (first := next(tables)).schema) as writer:
        for each in chain([first], tables):
            writer.write_table(each)


def _as_csv(parts: Iterator[pd.DataFrame], separator: str) -> Iterator[bytes]:
    first = next(parts)
    for part in chain([pd.DataFrame([first.columns], dtype=object), first], parts):
        cells = pa.table({str(at): _defused(column) for at, (_, column) in enumerate(part.items())})
        try:
            yield _csv_bytes(cells, separator, quoting="none")
        except pa.ArrowInvalid:  # A cell needs quotes. PyArrow puts them round all text or none.
            yield _csv_bytes(cells, separator, quoting="needed")


def _csv_bytes(cells: pa.Table, separator: str, quoting: str) -> bytes:
    options = _csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
    _csv.write_csv(cells, text := io.BytesIO(), options)
    return text.getvalue()


def _defused(cells: pd.Series) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    if cells.dtype.kind in "iuf":
        return pa.array(cells)
    codes, distinct = pd.factorize(cells.astype(str).mask(cells.isna()))
    text = pd.Series(distinct, dtype=object).str.replace(r"\r\n?", "\n", regex=True)
    text = text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_HARMLESS), "'" + text)
    return pa.array(text, pa.string()).take(pa.array(codes, mask=codes < 0))
