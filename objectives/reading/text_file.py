"""A text file in any encoding, as whole lines of UTF-8."""

import codecs
import re
from typing import IO

from ..errors import InputError
from .raw import MAX_LINE_BYTES, RawTable

_ENCODINGS = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "cp932", "cp949", "big5hkscs"]
_ENCODINGS += ["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1256"]
"""What spreadsheets and Windows write. With all of its 99, the detector misreads most small files."""
START_BYTES = 2**20


class TextFile:
    def __init__(self, stream: IO[bytes], table: RawTable, usual_encoding: str | None) -> None:
        self._stream, self._table, self._usual = stream, table, usual_encoding
        self._decoder, self.has_ended = None, False
        self.rest = self._decoded(stream.read(START_BYTES))
        """What has been decoded but not yet read. At first, the start of the file."""

    def read_all(self, limit: int) -> bytes:
        return self.rest + self._decoded(self._stream.read(limit))

    def read(self, size: int, before: bytes = b"") -> bytes:
        """`before`, then about `size` bytes up to a line's end, then one more line end."""
        text = self._decoded(data := self._stream.read(size))
        self.has_ended = len(data) < size
        if self.has_ended:
            return b"".join([before, self.rest, text]).rstrip(b"\r\n") + b"\n\n"
        if not (end := text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1):
            self.rest += text
            self._table.check_limit(len(self.rest), MAX_LINE_BYTES, "bytes in a line")
            return self.read(size, before)
        block = b"".join([before, self.rest, memoryview(text)[:end], text[end - 1 : end]])
        self.rest = text[end:]
        return block

    def _decoded(self, data: bytes) -> bytes:
        table, is_wide = self._table, data[:400].count(0) > len(data[:400]) / 8
        if self._decoder is None:
            if not table.encoding and data.isascii() and not is_wide:
                return data
            table.encoding = table.encoding or self._choose_encoding(data, is_wide)
            self._decoder = codecs.getincrementaldecoder(table.encoding)()
        text = self._decoder.decode(data)
        return (data if table.encoding == "utf-8" else text.encode()).removeprefix(codecs.BOM_UTF8)

    def _choose_encoding(self, data: bytes, is_wide: bool) -> str:
        try:
            codecs.getincrementaldecoder("utf-8")().decode(data)
        except UnicodeDecodeError as error:
            start = data.rfind(b"\n", 0, error.start) + 1
            # Figures only distract the detector, so it gets the cells that need it.
            cells = dict.fromkeys(re.split(rb'[,;\t\r\n"]', data[start : start + 2**18]))
            data = data if is_wide else b" ".join([cell for cell in cells if not cell.isascii()][:500])
        else:
            if not is_wide:
                return "utf-8"
        is_unicode = is_wide or data.startswith((codecs.BOM_LE, codecs.BOM_BE))
        if self._usual and not self._usual.startswith("utf") and not is_unicode:
            return self._usual
        encoding = _detect(data, self._table.name)
        if not is_unicode:
            words = data.decode(encoding, "ignore")[:50]
            self._table.notes.append(
                f"The encoding was guessed to be {encoding}, which gives {words!r}. "
                "If that reads wrongly, name the right one with --encoding."
            )
        return encoding


def _detect(evidence: bytes, name: str) -> str:
    import chardet

    guesses = chardet.detect_all(evidence, ignore_threshold=True, include_encodings=_ENCODINGS)
    odds = {codecs.lookup(each["encoding"]).name: each["confidence"] for each in guesses if each["encoding"]}
    if not odds:
        raise InputError(
            f"{name} is not a table in a known format and encoding. Save it as CSV (UTF-8), Parquet or "
            "Excel, or name its encoding with --encoding."
        )
    # A few accents fit many code pages, and Windows-1252 is by far the commonest.
    odds["cp1252"] = 3 * odds.get("cp1252", 0) + 0.005
    return max(odds, key=odds.__getitem__)
