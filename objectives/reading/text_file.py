"""A text file, plain or gzipped, as characters."""

import codecs
import gzip
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..errors import InputError
from .limits import MAX_LINE_BYTES, check_limit, check_size

_EVIDENCE_BYTES = 2**16
# With every code page allowed, a few accents are too little to choose by.
_LEGACY_ENCODINGS = ["cp1252", "cp932"]
_LONE_AMID_LATIN = re.compile(
    "(?:(?<=[a-z])[^\0-\x7f]|[^\0-\x7f](?=[a-z]| [A-Z][a-z])|(?<![^\0-\x7f])[｡-ﾟ])(?![^\0-\x7f])"
)


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    size: int
    lines: int

    def open(self) -> IO[str]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return io.TextIOWrapper(_open_bytes(self.path), encoding=encoding, newline="")


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def _open_bytes(path: Path) -> Any:
    return gzip.open(path) if is_gzip(path) else path.open("rb")


def survey(path: Path, encoding: str | None) -> TextFile:
    """One pass in little memory that checks the limits and settles the encoding."""
    size = lines = 0
    evidence, is_utf8 = b"", True
    decoder = codecs.getincrementaldecoder("utf-8")()
    with _open_bytes(path) as file:
        while block := file.read(MAX_LINE_BYTES):
            if not size and encoding is None:
                encoding = _wide_encoding(block, path.name)
            ends = max(int(np.count_nonzero(np.frombuffer(block, np.uint8) == end)) for end in b"\r\n")
            size, lines = size + len(block), lines + ends
            check_limit(path.name, 0 if ends else len(block) + 1, MAX_LINE_BYTES, "bytes in a line")
            check_size(path.name, rows=lines - 1, size=size)
            if encoding is None and is_utf8 and (decoder.getstate()[0] or not block.isascii()):
                try:
                    decoder.decode(block)
                except UnicodeDecodeError:
                    is_utf8, evidence = False, block
    if encoding is None:
        encoding = "utf-8" if is_utf8 else _legacy_encoding(evidence, path.name)
    return TextFile(path, codecs.lookup(encoding).name, size, lines)


def _wide_encoding(start: bytes, name: str) -> str | None:
    """UTF-16 and UTF-32 are full of zero bytes, as otherwise only binary files are."""
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    start = start[:_EVIDENCE_BYTES]
    if start.count(0) > len(start) / 8:
        return _detect(start, ["utf_16_le", "utf_16_be"], name)
    return None


def _legacy_encoding(block: bytes, name: str) -> str:
    evidence = b"\n".join([line for line in block.splitlines() if not line.isascii()][:200])
    # charset-normalizer takes São Paulo for Japanese, with one lone character inside a Latin word.
    as_japanese = evidence.decode("cp932", errors="replace")
    if 2 * len(_LONE_AMID_LATIN.findall(as_japanese)) > len(re.findall("[^\0-\x7f]", as_japanese)):
        return "cp1252"
    return _detect(evidence, _LEGACY_ENCODINGS, name)


def _detect(evidence: bytes, candidates: list[str], name: str) -> str:
    from charset_normalizer import from_bytes

    # Columns of codes look like noise to it, so it only ranks the candidates that can decode the bytes.
    best = from_bytes(evidence, cp_isolation=candidates, threshold=np.inf, preemptive_behaviour=False).best()
    if best is None:
        raise not_text(name)
    return best.encoding


def not_text(name: str) -> InputError:
    return InputError(
        f"{name} is not a table in a known format and encoding. Save it as CSV (UTF-8), Parquet or Excel, "
        "or name its encoding with --encoding."
    )
