"""Any source as a `RawTable`. A file's content decides its format, not its suffix."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from lzma import LZMAError
from operator import truediv
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pyarrow as pa

from ..errors import InputError, require_known
from ..formatting import listed
from ..read_options import ReadOptions
from ..settings import files_at, path_of
from .cells import as_text
from .delimited import read_delimited
from .names import unique_names
from .plan import ColumnPlan
from .raw import MAX_LINE_BYTES, MAX_UNSTREAMED_BYTES, Block, RawTable
from .statistical import read_statistical, statistical_format
from .text_file import TextFile
from .typed import read_feather, read_json, read_memory, read_parquet, read_workbook

Source = Any
"""The path of a file or a folder, a pattern of files, a database's URL, or a table in memory."""

_UNPACKERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
}
_DAMAGE = (EOFError, OSError, NotImplementedError, zlib.error, LZMAError, zipfile.BadZipFile, pa.ArrowInvalid)
_ZIP = b"PK\x03\x04"
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1\x15"
_FEATHER = b"ARROW1\0"
_SQLITE = b"SQLite format 3\0"
_PEEKED_BYTES = 2**16
_ENCRYPTED_FLAG = 1
_CLUTTER = re.compile(r"__MACOSX/|(.*/)?([._]|~\$|(readme|licen[cs]e)(\.\w+)?$|$)", re.IGNORECASE)
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@contextmanager
def open_table(
    source: Source, options: ReadOptions, *, usual: ColumnPlan, streaming: bool = False
) -> Iterator[RawTable]:
    """Open a source as a table in which no block is empty. `usual` is the plan of the tuning file, if any."""
    path = path_of(source)
    if path and path.is_file():
        with _open_file(path, options, usual, streaming) as table:
            table.folders = _folders(path, options)
            yield _started(table)
        return
    table = RawTable("the DataFrame", streaming, unflattened=usual.leaves)
    if path:
        table = RawTable(path.name, streaming, is_file=True)
        table.blocks = _read_files(_files_in(path, source), path, options, usual, table)
    elif isinstance(source, str):
        from .databases import read_query

        table.name = "the query"
        table.blocks = read_query(source, options.query, table)
    else:
        read_memory(source, table)
    table.folders = _folders(path, options)
    yield _started(table)


def _folders(path: Path | None, options: ReadOptions) -> list[Path]:
    """Where the paths in a table's cells may start from, the likeliest first."""
    if options.files:
        return [Path(options.files)]
    return [path.parent, Path()] if path else [Path()]


@contextmanager
def _open_file(path: Path, options: ReadOptions, usual: ColumnPlan, streaming: bool) -> Iterator[RawTable]:
    """Whatever goes wrong while the blocks are read becomes an `InputError`."""
    table = RawTable(path.name, streaming, is_file=True, encoding=options.encoding, unflattened=usual.leaves)
    table.captions = usual.captions if streaming else []
    try:
        size = path.stat().st_size
        with io.BufferedReader(io.FileIO(path), _PEEKED_BYTES) as file:
            if file.peek().startswith(_SQLITE):
                from .databases import read_query

                table.blocks = read_query(path, options.query, table)
            else:
                if not streaming:
                    if options.query:
                        raise InputError(f"--query is for a database, and {path.name} is none.")
                    table.check_size(size=size)
                    _check_unpacked_size(path, table, options.sheet)
                table.progress = lambda: 1.0 if file.closed else file.tell() / size
                _read_stream(file, table, options, usual.encoding)
            yield table
    except UnicodeError as error:
        remedy = "Name its encoding with --encoding, or save it as UTF-8."
        raise InputError(f"{path.name} is not {table.encoding} throughout. {remedy}") from error
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {str(path)!r}: {error.strerror}. Check the file.") from error
        raise InputError(f"{path.name} is damaged or cut short. Copy or export it again.") from error


def _read_stream(file: IO[bytes], table: RawTable, options: ReadOptions, usual_encoding: str | None) -> None:
    stream = _unpacked(file, table.name, options.sheet)
    start = stream.peek(_PEEKED_BYTES)
    statistical = statistical_format(start)
    if not (statistical or start.startswith((_PARQUET, _FEATHER, _ZIP, _OLD_WORKBOOK))):
        _read_text(TextFile(stream, table, usual_encoding), table, options.separator)
        return
    table.encoding = None
    if stream is not file:  # These formats are not read from start to end.
        content = stream.read(MAX_UNSTREAMED_BYTES + 1)
        stream = io.BytesIO(content)
        table.check_limit(len(content), MAX_UNSTREAMED_BYTES, "bytes when unpacked")
    if statistical:
        read_memory(read_statistical(stream, statistical, table.name, options.encoding), table)
        table.frame = None
        return
    if start.startswith(_ZIP):
        size = sum(member.file_size for member in zipfile.ZipFile(stream).infolist())
        table.check_limit(size, MAX_UNSTREAMED_BYTES, "bytes in a workbook when unpacked")
        stream.seek(0)
    if start.startswith((_ZIP, _OLD_WORKBOOK)):
        read_workbook(stream, options.sheet, table)
    elif start.startswith(_PARQUET):
        read_parquet(stream, table)
    else:
        read_feather(stream, table)


def _files_in(path: Path, given: object) -> list[Path]:
    """The files in a folder, or that match a pattern, in the order of their names."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{str(given)!r} is no regular file. Name a table's file.")
    files = [file for file in files_at(path) if not _CLUTTER.match(file.name)]
    if not files:
        cause = "is a folder without tables" if path.is_dir() else "does not exist"
        raise InputError(f"{str(given)!r} {cause}. Name a table's file.")
    return files


def _read_files(
    files: list[Path], root: Path, options: ReadOptions, usual: ColumnPlan, table: RawTable
) -> Iterator[Block]:
    """The blocks of several files, one file after another, as a single table."""
    first = 1
    for done, file in enumerate(files):
        keys = _partition_keys(file, root)
        table.progress = partial(truediv, done + 1, len(files))
        with _open_file(file, options, usual, table.is_streamed) as part:
            for block in filter(len, part.blocks):
                places = {name: index for index, name in enumerate(unique_names(part.header))}
                names = list(places | keys)
                table.header = table.header or names
                if odd := set(names).symmetric_difference(table.header):
                    raise InputError(
                        f"{file.name} and {files[0].name} differ in the columns {listed(sorted(odd))}. "
                        "Name the files of one table with a pattern, such as 'sales/*.csv'."
                    )
                table.separator = part.separator
                table.has_layout = part.has_layout
                table.captions = part.captions
                table.encoding = part.encoding or table.encoding
                columns = []
                for name in table.header:
                    if name in places:
                        columns.append(block.column(places[name]))
                    else:
                        columns.append(as_text([keys[name]] * len(block)))
                yield Block(columns.__getitem__, range(first, first + len(block)))
                first += len(block)
            rows_so_far = first - 1
            rows_before = table.file_ends[-1] if table.file_ends else 0
            if rows_so_far > rows_before:
                table.file_ends.append(rows_so_far)
            table.notes += [note for note in part.notes if note not in table.notes]


def _partition_keys(file: Path, root: Path) -> dict[str, str]:
    """A folder such as year=2024 gives its files a column, as in Spark and Hive. These are the values."""
    keys = {}
    for folder in file.parent.parts:
        key, equals_sign, value = folder.partition("=")
        if equals_sign and folder not in root.parts:
            keys[key] = unquote(value).replace(_NO_PARTITION, "")
    return keys


def _started(table: RawTable) -> RawTable:
    """The table with its first block read, before which a reader may not know the header."""
    blocks = filter(len, table.blocks)
    first = next(blocks, None)
    if first is None:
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
    for start, unpack in _UNPACKERS.items():
        if re.match(start, magic):
            return unpack(file)
    return file


def _only_member(archive: zipfile.ZipFile, name: str, wanted: str | int | None) -> IO[bytes]:
    members = [member for member in archive.namelist() if not _CLUTTER.match(member)]
    if len(members) != 1:
        if wanted is None:
            raise InputError(f"{name} holds {listed(members) or 'no table'}. Choose a file with --sheet.")
        require_known("packed file", str(wanted), members)
        members = [str(wanted)]
    if archive.getinfo(members[0]).flag_bits & _ENCRYPTED_FLAG:
        raise InputError(f"{name} needs a password. Unpack it first.")
    return archive.open(members[0])


def _check_unpacked_size(path: Path, table: RawTable, member: str | int | None) -> None:
    """A packed file is measured in little memory first, since a small one can unpack to any size."""
    with path.open("rb") as file:
        stream = _unpacked(file, path.name, member)
        if stream is file:
            return
        size = 0
        lines = 0
        while block := stream.read(MAX_LINE_BYTES):
            line_ends = block.count(b"\n") or block.count(b"\r")
            if not line_ends and b'{"' not in block:  # Only a JSON array may be one long line.
                table.check_limit(len(block) + 1, MAX_LINE_BYTES, "bytes in a line")
            size += len(block)
            lines += line_ends
            table.check_size(size=size, rows=lines - 1)


def _read_text(file: TextFile, table: RawTable, separator: str | None) -> None:
    if re.match(rb"\s*<(!|\?xml|html)", file.rest):
        raise InputError(f"{table.name} holds markup, not a table. Save it as CSV, Parquet or Excel.")
    is_json = re.match(rb'\s*((```|//).*\s*)?(\[\s*[{\[\]]|\{\s*")', file.rest)
    table.unit = "line"
    table.has_layout = not is_json
    if is_json:
        table.blocks = read_json(file, table)
    else:
        table.blocks = read_delimited(file, table, separator)
