"""Any source as a `RawTable`. A file's content decides its format, not its suffix."""

import bz2
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from lzma import LZMAError
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from ..errors import InputError, require_known
from ..formatting import listed
from ..read_options import ReadOptions
from .delimited import read_delimited
from .raw import MAX_LINE_BYTES, MAX_UNSTREAMED_BYTES, RawTable
from .text_file import TextFile
from .typed import read_feather, read_json, read_memory, read_parquet, read_workbook

Source = Any
"""A file's path, or a table in memory."""

_UNPACKERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
}
_DAMAGE = (EOFError, OSError, NotImplementedError, zlib.error, LZMAError, zipfile.BadZipFile, pa.ArrowInvalid)
_ZIP, _OLD_WORKBOOK, _PARQUET, _FEATHER = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15", b"ARROW1\0"


@contextmanager
def open_table(
    source: Source, options: ReadOptions, *, streaming: bool = False, usual_encoding: str | None = None
) -> Iterator[RawTable]:
    """Whatever goes wrong while the blocks are read becomes an `InputError`. No block is empty."""
    if not isinstance(source, str | os.PathLike):
        table = RawTable("the DataFrame", streaming)
        read_memory(source, table)
        yield _started(table)
        return
    path = Path(source).expanduser()
    if not path.is_file():
        cause = "is no regular file" if path.exists() else "does not exist"
        raise InputError(f"{str(source)!r} {'is a folder' if path.is_dir() else cause}. Name a table's file.")
    table = RawTable(path.name, streaming, is_file=True, encoding=options.encoding)
    try:
        size = path.stat().st_size
        if not streaming:
            table.check_size(size=size)
            _check_unpacked_size(path, table, options.sheet)
        with path.open("rb") as file:
            table.progress = lambda: 1.0 if file.closed else file.tell() / size
            stream = _unpacked(file, path.name, options.sheet)
            if stream.peek(8).startswith((_PARQUET, _FEATHER, _ZIP, _OLD_WORKBOOK)):
                _read_binary(stream, table, options.sheet, is_packed=stream is not file)
            else:
                _read_text(TextFile(stream, table, usual_encoding), table, options.separator)
            yield _started(table)
    except UnicodeError as error:
        remedy = "Name its encoding with --encoding, or save it as UTF-8."
        raise InputError(f"{path.name} is not {table.encoding} throughout. {remedy}") from error
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {str(source)!r}: {error.strerror}. Check the file.") from error
        raise InputError(f"{path.name} is damaged or cut short. Copy or export it again.") from error


def _started(table: RawTable) -> RawTable:
    """With its first block read, before which a reader may not know the header."""
    blocks = filter(len, table.blocks)
    if (first := next(blocks, None)) is None:
        raise InputError(f"There are no rows of data in {table.name}. It needs column names and rows below.")
    table.blocks = chain([first], blocks)
    return table


def _unpacked(file: IO[bytes], name: str, member: str | int | None) -> Any:
    """The file itself, or the one that is packed in it."""
    magic = file.read(8)
    if magic.startswith(_ZIP):
        archive = zipfile.ZipFile(file)
        if {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
            return _only_member(archive, name, member)
    file.seek(0)
    return next((unpack(file) for start, unpack in _UNPACKERS.items() if re.match(start, magic)), file)


def _only_member(archive: zipfile.ZipFile, name: str, wanted: str | int | None) -> IO[bytes]:
    is_clutter = re.compile(r"__MACOSX/|(.*/)?(\.|readme|licen[cs]e|$)", re.IGNORECASE).match
    members = [member for member in archive.namelist() if not is_clutter(member)]
    if len(members) != 1:
        if wanted is None:
            raise InputError(f"{name} holds {listed(members) or 'no table'}. Choose a file with --sheet.")
        require_known("packed file", str(wanted), members)
        members = [str(wanted)]
    if archive.getinfo(members[0]).flag_bits & 1:
        raise InputError(f"{name} needs a password. Unpack it first.")
    return archive.open(members[0])


def _check_unpacked_size(path: Path, table: RawTable, member: str | int | None) -> None:
    """A packed file is measured in little memory first, since a small one can unpack to any size."""
    with path.open("rb") as file:
        stream, size, lines = _unpacked(file, path.name, member), 0, 0
        while stream is not file and (block := stream.read(MAX_LINE_BYTES)):
            line_ends = block.count(b"\n") or block.count(b"\r")
            if not line_ends and b'{"' not in block:  # Only a JSON array may be one long line.
                table.check_limit(len(block) + 1, MAX_LINE_BYTES, "bytes in a line")
            size, lines = size + len(block), lines + line_ends
            table.check_size(size=size, rows=lines - 1)


def _read_binary(stream: Any, table: RawTable, sheet: str | int | None, *, is_packed: bool) -> None:
    magic, table.encoding = stream.peek(8), None
    if is_packed:  # These formats are read from their ends.
        stream = io.BytesIO(content := stream.read(MAX_UNSTREAMED_BYTES + 1))
        table.check_limit(len(content), MAX_UNSTREAMED_BYTES, "bytes when unpacked")
    if magic.startswith(_ZIP):
        size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        table.check_limit(size, MAX_UNSTREAMED_BYTES, "bytes in a workbook when unpacked")
        stream.seek(0)
    if magic.startswith((_ZIP, _OLD_WORKBOOK)):
        return read_workbook(stream, sheet, table)
    return (read_parquet if magic.startswith(_PARQUET) else read_feather)(stream, table)


def _read_text(file: TextFile, table: RawTable, separator: str | None) -> None:
    if re.match(rb"\s*<(!|\?xml|html)", file.rest):
        raise InputError(f"{table.name} holds markup, not a table. Save it as CSV, Parquet or Excel.")
    is_json = re.match(rb'\s*((```|//).*\s*)?(\[\s*[{\[\]]|\{\s*")', file.rest)
    table.unit = "line"
    table.blocks = read_json(file, table) if is_json else read_delimited(file, table, separator)
