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
from itertools import chain, islice
from lzma import LZMAError
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from ..errors import InputError, require_known
from ..formatting import listed
from ..read_options import ReadOptions
from .delimited import read_delimited
from .frames import from_memory, read_feather, read_parquet
from .json_records import read_json_array, read_json_lines
from .layout import data_blocks
from .limits import MAX_LINE_BYTES, MAX_UNSTREAMED_BYTES, check_limit, check_size
from .raw import RawTable
from .text_file import TextFile
from .workbook import read_workbook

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
    """Whatever goes wrong while the blocks are read becomes an `InputError`. A stream may be of any size."""
    if not isinstance(source, str | os.PathLike):
        yield from_memory(source, few_as_lists=streaming)
        return
    path = Path(source).expanduser()
    if not path.is_file():
        cause = "is no regular file" if path.exists() else "does not exist"
        raise InputError(f"{str(source)!r} {'is a folder' if path.is_dir() else cause}. Name a table's file.")
    table = RawTable(path.name, is_file=True, separator=options.separator, encoding=options.encoding)
    try:
        size = path.stat().st_size
        if not streaming:
            with path.open("rb") as file:
                stream = _unpacked(file, path.name, options)
                table.size = size if stream is file else _unpacked_size(stream, path.name)
            check_size(path.name, size=table.size)
        with path.open("rb") as file:
            table.progress = lambda: 1.0 if file.closed else file.tell() / size
            stream = _unpacked(file, path.name, options)
            if stream.peek(8).startswith((_PARQUET, _FEATHER, _ZIP, _OLD_WORKBOOK)):
                _read_binary(stream, table, options.sheet, is_packed=stream is not file)
            else:
                _read_text(TextFile(stream, table, usual_encoding), table)
            # The first block settles what a reader could not know before.
            table.blocks = chain(list(islice(table.blocks, 1)), table.blocks)
            yield table
    except UnicodeError as error:
        remedy = "Name its encoding with --encoding, or save it as UTF-8."
        raise InputError(f"{path.name} is not {table.encoding} throughout. {remedy}") from error
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {str(source)!r}: {error.strerror}. Check the file.") from error
        raise InputError(f"{path.name} is damaged or cut short. Copy or export it again.") from error


def _unpacked(file: IO[bytes], name: str, options: ReadOptions) -> Any:
    """The file itself, or the one that is packed in it."""
    magic = file.read(8)
    if magic.startswith(_ZIP):
        archive = zipfile.ZipFile(file)
        if {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist()):
            return _only_member(archive, name, options.sheet)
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


def _unpacked_size(stream: IO[bytes], name: str) -> int:
    """A packed file is measured in little memory first, since a small one can unpack to any size."""
    size = lines = 0
    while block := stream.read(MAX_LINE_BYTES):
        size, lines = size + len(block), lines + (ends := block.count(b"\n") or block.count(b"\r"))
        if not ends and b'{"' not in block:  # Only a JSON array may be one long line.
            check_limit(name, len(block) + 1, MAX_LINE_BYTES, "bytes in a line")
        check_size(name, size=size, rows=lines - 1)
    return size


def _read_binary(stream: Any, table: RawTable, sheet: str | int | None, *, is_packed: bool) -> None:
    magic, table.separator, table.encoding = stream.peek(8), None, None
    if is_packed:  # These formats are read from their ends.
        stream = io.BytesIO(content := stream.read(MAX_UNSTREAMED_BYTES + 1))
        check_limit(table.name, len(content), MAX_UNSTREAMED_BYTES, "bytes when unpacked")
    if magic.startswith(_ZIP):
        size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        check_limit(table.name, size, MAX_UNSTREAMED_BYTES, "bytes in a workbook when unpacked")
        stream.seek(0)
    if magic.startswith((_ZIP, _OLD_WORKBOOK)):
        return read_workbook(stream, sheet, table)
    return (read_parquet if magic.startswith(_PARQUET) else read_feather)(stream, table)


def _read_text(file: TextFile, table: RawTable) -> None:
    start = file.rest
    if re.match(rb"\s*<(!|\?xml|html)", start):
        raise InputError(f"{table.name} holds markup, not a table. Save it as CSV, Parquet or Excel.")
    if re.match(rb'\s*((```|//).*\s*)?(\[\s*[{\[\]]|\{\s*")', start):
        return (read_json_array if start.lstrip().startswith(b"[") else read_json_lines)(file, table)
    read_delimited(file, table)
    table.blocks = data_blocks(table.blocks, table)
    return None
