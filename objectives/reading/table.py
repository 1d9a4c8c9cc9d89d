"""The one way in for every table."""

import os
import zlib
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError, require_known
from ..read_options import ReadOptions
from .binary import from_frame, read_parquet, read_workbook
from .columns import typed_columns
from .delimited import read_delimited
from .layout import ends_in_totals, refuse_second_header, unique_names
from .places import locate, pack_lines
from .raw import RawTable
from .words import listed, name_key, tidy_name

Source = str | os.PathLike[str] | pd.DataFrame


def read_table(
    source: Source,
    options: ReadOptions | None = None,
    *,
    text: Collection[str] = (),
    only: Collection[str] | None = None,
    usual: ReadOptions | None = None,
) -> pd.DataFrame:
    """Read a file or a DataFrame into columns of numbers, dates and text, with unique names.

    Columns in `text` keep their spelling, and only a blank is a gap there. With `only`, other columns are
    left out unread. `usual` settles what neither `options` nor the file does: it is how earlier files were
    written. `attrs["notes"]` says what was inferred, and `locate` finds a row in the file.
    """
    options = options or ReadOptions()
    folded = {name_key(name) for name in text}
    try:
        raw = _read_raw(source, options, is_text=lambda name: name_key(name) in folded)
        frame = _framed(raw)
        del raw
        if only is not None:
            found = find_columns(frame.columns, only)
            frame.attrs["columns"] = "\0".join(frame.columns)  # A string, which pandas copies at no cost.
            frame = frame.filter(items=list(dict.fromkeys(found.values())))
        verbatim = set(find_columns(frame.columns, text).values())
        return typed_columns(frame, options, text=verbatim, usual=usual or ReadOptions())
    except MemoryError as error:
        raise InputError(
            "The table does not fit in this machine's memory. Use fewer rows or columns."
        ) from error


def find_columns(present: Collection[str], wanted: Collection[str]) -> dict[str, str]:
    """Each wanted name that is present, and its spelling there: the same, or else the one close to it."""
    exact, spare = set(present), dict[str, list[str]]()
    for name in exact.difference(wanted):
        spare.setdefault(name_key(name), []).append(name)
    close = {name: [name] if name in exact else spare.get(name_key(name), []) for name in wanted}
    return {name: spellings[0] for name, spellings in close.items() if len(spellings) == 1}


def all_columns(frame: pd.DataFrame) -> list[str]:
    """The table's names, including those that `only` left unread."""
    return frame.attrs["columns"].split("\0") if "columns" in frame.attrs else list(frame.columns)


def require_columns(frame: pd.DataFrame, wanted: Collection[object]) -> list[str]:
    """The names as the table spells them. An unknown one is refused, with the nearest."""
    names = [str(name).strip() for name in wanted]
    found = find_columns(frame.columns, names)
    for name in names:
        require_known("column", found.get(name, name), all_columns(frame))
    return [found[name] for name in names]


def _read_raw(source: Source, options: ReadOptions, *, is_text: Callable[[str], bool]) -> RawTable:
    if isinstance(source, pd.DataFrame):
        return from_frame(source, is_text=is_text)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A table is a file's path or a pandas DataFrame, not a {type(source).__name__}.")
    path = Path(source).expanduser()
    try:
        if not path.is_file():
            cause = (
                "is a folder"
                if path.is_dir()
                else "is not a regular file"
                if path.exists()
                else "does not exist"
            )
            raise InputError(f"{str(source)!r} {cause}. Name a CSV, Parquet or Excel file.")
        with path.open("rb") as file:
            magic = file.read(5)
        if magic.startswith(b"PAR1") and not magic[4:].decode("latin-1").isprintable():
            return read_parquet(path, is_text=is_text)
        if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return read_workbook(path, options.sheet, is_text=is_text)
        return read_delimited(path, options, is_text=is_text)
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {options.encoding or 'in one encoding'} throughout. "
            "Name its encoding with --encoding, or save it as UTF-8."
        ) from error
    except (EOFError, zlib.error) as error:
        raise InputError(f"{path.name} is damaged or cut short. Copy or export it again.") from error
    except OSError as error:
        raise InputError(
            f"Cannot read {str(source)!r}: {error.strerror or error}. Check the file."
        ) from error


def _framed(raw: RawTable) -> pd.DataFrame:
    """The columns under their names, without the rows and columns that are no data."""
    names = unique_names(raw.header)
    frame = pd.DataFrame(dict(zip(names, raw.columns, strict=True)), copy=False)
    if frame.empty:
        raise InputError(
            f"There are no rows of data in {raw.name}. It needs column names and rows below them."
        )
    lines = "0 1" if raw.lines is None else pack_lines(raw.lines)
    notes = list(raw.notes)
    given = map(tidy_name, raw.header)
    if renamed := [name for name, cell in zip(names, given, strict=True) if cell and name != cell]:
        notes.append(f"Repeated column names were numbered: {listed(renamed)}.")
    frame.attrs = {"origin": {"name": raw.name, "unit": raw.unit, "lines": lines}, "notes": notes}
    if raw.separator is not None:
        frame.attrs["separator"] = raw.separator
    if raw.lines is not None:
        refuse_second_header(frame, raw.header)
        if ends_in_totals(frame):
            notes.append(f"The totals on {locate(frame, len(frame) - 1)} were skipped.")
            frame = frame.iloc[:-1]
    unused = [name for name in names if name.startswith("Unnamed: ") and _is_blank(frame.loc[:, name])]
    return frame.drop(columns=unused) if len(unused) < len(names) else frame


def _is_blank(column: pd.Series) -> bool:
    cells = column.dropna()
    return not len(cells) or (cells.dtype == "str" and bool(np.all(cells.str.strip() == "")))
