"""A text file in any encoding, as whole lines of UTF-8."""

import codecs
import re
from contextlib import suppress
from typing import IO

from ..errors import InputError
from .raw import MAX_LINE_BYTES, RawTable

_ENCODINGS = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "cp932", "cp949", "big5hkscs"]
_ENCODINGS += [f"cp{page}" for page in range(1250, 1258)]
"""What spreadsheets and Windows write. With all of its 99, the detector misreads most small files."""
START_BYTES = 2**20
_TIED = 0.8
_CLEARLY_BEHIND = 0.5
"""Both are shares of the best guess's confidence."""
_BYTES_TO_TELL_WIDTH = 400
_MAX_CELLS_TO_DETECT = 500


class TextFile:
    def __init__(self, stream: IO[bytes], table: RawTable, usual_encoding: str | None) -> None:
        self._stream = stream
        self._table = table
        self._usual = usual_encoding
        self._decoder = None
        self.has_ended = False
        self.rest = self._decoded(stream.read(START_BYTES))
        """What has been decoded but not yet read. At first, the start of the file."""

    def read_all(self, limit: int) -> bytes:
        return self.rest + self._decoded(self._stream.read(limit))

    def read(self, size: int, before: bytes = b"") -> bytes:
        """`before`, then about `size` bytes up to a line's end, then one more line end."""
        data = self._stream.read(size)
        text = self._decoded(data)
        self.has_ended = len(data) < size
        if self.has_ended:
            return b"".join([before, self.rest, text]).rstrip(b"\r\n") + b"\n\n"
        held_back = size // 16 + 1  # Any notes below the table then come in one block.
        end = text.rfind(b"\n", 0, -held_back) + 1
        if not end:
            end = text.rfind(b"\r", 0, -held_back - 1) + 1
        if not end:
            self.rest += text
            self._table.check_limit(len(self.rest), MAX_LINE_BYTES, "bytes in a line")
            return self.read(size, before)
        block = b"".join([before, self.rest, memoryview(text)[:end], text[end - 1 : end]])
        self.rest = text[end:]
        return block

    def _decoded(self, data: bytes) -> bytes:
        table = self._table
        if self._decoder is None:
            start = data[:_BYTES_TO_TELL_WIDTH]
            is_wide = start.count(0) > len(start) / 8  # UTF-16 and UTF-32 pad ASCII with zero bytes.
            if not table.encoding and data.isascii() and not is_wide:
                return data
            table.encoding = table.encoding or self._encoding_of(data, is_wide)
            self._decoder = codecs.getincrementaldecoder(table.encoding)()
        text = self._decoder.decode(data)
        utf8 = data if table.encoding == "utf-8" else text.encode()
        return utf8.removeprefix(codecs.BOM_UTF8)

    def _encoding_of(self, data: bytes, is_wide: bool) -> str:
        if is_wide or data.startswith((codecs.BOM_LE, codecs.BOM_BE)):
            return _detect(data, self._table.name)
        with suppress(UnicodeDecodeError):
            codecs.getincrementaldecoder("utf-8")().decode(data)
            return "utf-8"
        if self._usual and not self._usual.startswith("utf"):
            return self._usual
        # Figures only distract the detector, so it gets the cells that need it.
        cells = [cell for cell in dict.fromkeys(re.split(rb'[,;\t\r\n"]', data)) if not cell.isascii()]
        words = b" ".join(cells[:_MAX_CELLS_TO_DETECT])
        encoding = _detect(words, self._table.name)
        shown = words.decode(encoding, "ignore")[:50]
        self._table.notes.append(f"Read as {encoding}, which gives {shown!r}; --encoding names another.")
        return encoding


def _detect(evidence: bytes, name: str) -> str:
    """The likeliest encoding. Raises if none fits, or if close rivals give different texts."""
    import chardet

    guesses = chardet.detect_all(evidence, ignore_threshold=True, include_encodings=_ENCODINGS)
    odds = {}
    for guess in guesses:
        if guess["encoding"]:
            odds[codecs.lookup(guess["encoding"]).name] = guess["confidence"]
    if not odds:
        raise InputError(
            f"{name} is not a table in a known format and encoding. Save it as CSV (UTF-8), Parquet or "
            "Excel, or name its encoding with --encoding."
        )
    best = max(odds.values())
    if odds.get("cp1252", -1) >= _TIED * best:
        return "cp1252"
    rivals = [encoding for encoding in reversed(odds) if odds[encoding] >= _CLEARLY_BEHIND * best]
    readings = {evidence.decode(encoding, "replace"): encoding for encoding in rivals}
    if len(readings) > 1:
        choices = " or ".join(f"{text[:30]!r} ({encoding})" for text, encoding in reversed(readings.items()))
        raise InputError(
            f"{name} may read {choices}. Name its encoding with --encoding, or save it as UTF-8."
        )
    return rivals[-1]
