"""A stream of bytes in blocks of whole lines, however long its lines are."""

from collections.abc import Iterator
from typing import Any

_SIZE = 2**16


def blocks_of(stream: Any) -> Iterator[bytes]:
    """Each as soon as it is there. A line of over 64 KB is cut where it is redrawn, or else at a space."""
    rest = b""
    while chunk := stream.read1(_SIZE):
        rest += chunk
        end = rest.rfind(b"\n") + 1
        if not end and len(rest) > _SIZE:
            end = rest.rfind(b"\r") + 1 or rest.rfind(b" ", 0, -200) + 1 or len(rest)
        if end:
            yield rest[:end]
            rest = rest[end:]
    if rest:
        yield rest + b"\n"
