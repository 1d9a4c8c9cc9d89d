"""Tables out: CSV that a spreadsheet will not run, or Parquet."""

import os
from pathlib import Path
from typing import IO, Any

import pandas as pd

from ..errors import InputError
from ..output import replacing

_FORMULA = r"\s*[=+\-@]|[\t\r]"
_HARMLESS = r"[+-]|[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"


def write_table(frame: pd.DataFrame, destination: str | os.PathLike[str] | IO[str]) -> None:
    """Write without the index. A file is replaced whole or not at all; its suffix picks the format."""
    if not isinstance(destination, str | os.PathLike):
        _write_csv(frame, destination, separator=",")
        return
    path = Path(destination).expanduser()
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f"Cannot write a workbook, {str(path)!r}. Name a .csv, .tsv or .parquet file.")
    with replacing(path) as draft:
        _write(frame, draft, named=path)


def _write(frame: pd.DataFrame, path: Path, *, named: Path) -> None:
    suffixes = [suffix.lower() for suffix in named.suffixes[-2:]]
    if suffixes[-1:] == [".parquet"]:
        frame.to_parquet(path, index=False)
    else:
        compression = "gzip" if suffixes[-1:] == [".gz"] else None
        _write_csv(frame, path, separator="\t" if ".tsv" in suffixes else ",", compression=compression)


def _write_csv(frame: pd.DataFrame, destination: Any, *, separator: str, compression: Any = None) -> None:
    safe = pd.DataFrame({place: _defused(cells) for place, (_, cells) in enumerate(frame.items())})
    safe.columns = pd.Index(_defused(pd.Series(frame.columns, dtype=object)))
    safe.to_csv(destination, index=False, sep=separator, lineterminator="\n", compression=compression)


def _defused(cells: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    cells = cells.reset_index(drop=True)
    if cells.dtype.kind in "biufmM":
        return cells
    # A bare carriage return is written unquoted, and would begin a new row.
    text = cells.astype("str").str.replace(r"\r\n?", "\n", regex=True)
    return text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_HARMLESS), "'" + text)
