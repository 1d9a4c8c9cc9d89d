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
_GZIP_LEVEL = 6
_csv: Any = pyarrow.csv


def write_table(
    table: pd.DataFrame | Iterable[pd.DataFrame], destination: str | os.PathLike[str] | IO[str]
) -> None:
    """Write a frame, or its parts as they come, without the index.

    Args:
        table: A pandas frame, or frames with the same columns, which are written one after another.
        destination: An open text stream, which gets CSV, or a path. A file is replaced whole or not at all,
            and its suffix picks the format: `.csv`, `.tsv`, either with `.gz`, or `.parquet`.
    """
    if isinstance(table, pd.DataFrame):
        table = [table]
    parts = iter(table)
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
            separator = "\t" if name.endswith((".tsv", ".tsv.gz")) else ","
            with _open_for_writing(draft, is_packed=name.endswith(".gz")) as file:
                file.writelines(_as_csv(parts, separator))


def _open_for_writing(path: Path, *, is_packed: bool) -> io.BufferedIOBase:
    if is_packed:
        return gzip.open(path, "wb", _GZIP_LEVEL)
    return path.open("wb")


def _write_parquet(parts: Iterator[pd.DataFrame], path: Path) -> None:
    from pyarrow import parquet

    tables = (pa.Table.from_pandas(part, preserve_index=False) for part in parts)
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _as_csv(parts: Iterator[pd.DataFrame], separator: str) -> Iterator[bytes]:
    first = next(parts)
    header = pd.DataFrame([first.columns], dtype=object)
    for part in chain([header, first], parts):
        cells = pa.table({str(index): _defused(column) for index, (_, column) in enumerate(part.items())})
        try:
            yield _csv_bytes(cells, separator, quoting="none")
        except pa.ArrowInvalid:  # A cell needs quotes. PyArrow puts them round all text or none.
            yield _csv_bytes(cells, separator, quoting="needed")


def _csv_bytes(cells: pa.Table, separator: str, quoting: str) -> bytes:
    options = _csv.WriteOptions(include_header=False, delimiter=separator, quoting_style=quoting)
    text = io.BytesIO()
    _csv.write_csv(cells, text, options)
    return text.getvalue()


def _defused(cells: pd.Series) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    if cells.dtype.kind in "iuf":
        return pa.array(cells)
    codes, distinct = pd.factorize(cells.astype(str).mask(cells.isna()))
    text = pd.Series(distinct, dtype=object).str.replace(r"\r\n?", "\n", regex=True)
    is_formula = text.str.match(_FORMULA) & ~text.str.fullmatch(_HARMLESS)
    text = text.mask(is_formula, "'" + text)
    return pa.array(text, pa.string()).take(pa.array(codes, mask=codes < 0))
