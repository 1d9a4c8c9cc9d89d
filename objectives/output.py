"""The one gate for every file that bakeoff writes: none lands on a database, its log or an input."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import InputError
from .settings import path_of

_DATABASE = b"SQLite format 3\0"
_LOG_HEADERS = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83", b"\xd9\xd5\x05\xf9\x20\xa1\x63\xd7")
_LOG_ENDINGS = ("-wal", "-shm", "-journal")
_RESULT_SUFFIXES = (".csv", ".tsv", ".gz", ".parquet", ".html", ".bakeoff")


def checked_output(path: str | os.PathLike[str], inputs: Iterable[Any] = ()) -> Path:
    """The path with its tilde expanded, if it may be written. Inputs that are no paths are passed over."""
    path = Path(path).expanduser()
    real = path.resolve()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    if not real.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if any(_is_part_of(real, source) for source in map(path_of, inputs) if source):
        raise InputError(f"Writing to {path} would destroy an input or a study's own file. Name another.")
    if _belongs_to_a_database(real):
        raise InputError(f"Writing to {path} would destroy a database. Name another file.")
    return path


@contextmanager
def replacing(path: str | os.PathLike[str], inputs: Iterable[Any] = ()) -> Iterator[Path]:
    """Yields a draft to write, which then takes the file's place: it is replaced whole or not at all."""
    path = checked_output(path, inputs)
    try:
        if path.exists() and not path.is_file():  # A pipe or a device must not be replaced.
            yield path
            return
        real = path.resolve()
        draft = real.with_name(f".{uuid.uuid4().hex}.part")
        try:
            mode = real.stat().st_mode & 0o777 if real.exists() else 0o666
            draft.touch(mode=mode)
            yield draft
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Name another file.") from error


def write_file(path: str | os.PathLike[str], content: bytes, inputs: Iterable[Any] = ()) -> Path:
    """Write a file whole or not at all, unless it is a database or one of the `inputs`."""
    with replacing(path, inputs) as draft:
        draft.write_bytes(content)
    return Path(path).expanduser()


def _belongs_to_a_database(path: Path) -> bool:
    """Whether the file is an SQLite database or log, or has the name of a database's log."""
    if _header(path).startswith(_LOG_HEADERS):
        return True
    databases = [Path(str(path).removesuffix(ending)) for ending in _LOG_ENDINGS]
    return any(_header(database) == _DATABASE for database in databases)


def _is_part_of(output: Path, source: Path) -> bool:
    # os.path, since any word of a command may come here, and pathlib raises on one that is too long.
    if not (output.is_file() and os.path.exists(source)):  # noqa: PTH110
        return False
    if source.is_dir():  # Clips or images, beside which earlier results may lie.
        return output.suffix not in _RESULT_SUFFIXES and any(map(source.samefile, output.parents))
    return output.samefile(source)


def _header(path: Path) -> bytes:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        return file.read(len(_DATABASE))
