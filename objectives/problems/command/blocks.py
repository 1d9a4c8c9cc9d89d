"""A stream of bytes in blocks of whole lines, however long its lines are."""

from collections.abc import Iterator
from typing import Any

LONGEST_LINE = 2**16
_KEPT_TAIL = 200
"""A line that is too long is cut at least this many bytes before its end."""


def blocks_of(stream: Any) -> Iterator[bytes]:
    """Each block as soon as a line ends or is redrawn. A line of over 64 KB is cut at a space."""
    rest = b""
    last_byte = b"\n"
    while chunk := stream.read1(LONGEST_LINE):
        rest += chunk
        last_byte = chunk[-1:]
        end = max(rest.rfind(b"\n"), rest.rfind(b"\r")) + 1
        if not end and len(rest) > LONGEST_LINE:
            space = rest.rfind(b" ", 0, -_KEPT_TAIL)
            end = space + 1 if space >= 0 else len(rest)
        if end:
            yield rest[:end]
            rest = rest[end:]
    if last_byte != b"\n":
        yield rest + b"\n"


class WholeLines:
    """Holds back a line that is still being redrawn, so that it counts once."""

    def __init__(self) -> None:
        self._held = b""

    def up_to(self, block: bytes) -> bytes:
        """The whole lines that have come, up to the end of `block`, and have not been returned before."""
        content = self._held + block
        end = content.rfind(b"\n") + 1
        if len(content) - end > LONGEST_LINE:
            end = len(content)
        self._held = content[end:]
        return content[:end]
