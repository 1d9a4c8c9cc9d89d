"""Nested JSON values, arrays and bytes as one zip archive. Reading one executes nothing."""

import io
import json
import zipfile
from functools import cache
from typing import Any

import numpy as np

_INDEX = "index.json"
_PART = "$part"
_MAX_DEFLATED_BYTES = 2**22


def pack(tree: Any, *, compress: bool = True, onto: bytes = b"", index: str = _INDEX) -> bytes:
    """A tree of values as a bundle.

    Under another `index`, a second tree can be packed `onto` a bundle without unpacking that.
    """
    buffer = io.BytesIO(onto)
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(buffer, "a", method, compresslevel=1) as archive:
        names: dict[int, str] = {}  # Members may share an array, which is then stored once.

        def set_aside(leaf: Any) -> Any:
            if isinstance(leaf, np.generic):
                return leaf.item()
            if id(leaf) not in names:
                names[id(leaf)] = _write_part(archive, leaf)
            return {_PART: names[id(leaf)]}

        archive.writestr(index, json.dumps(tree, default=set_aside))
    return buffer.getvalue()


def _write_part(archive: zipfile.ZipFile, leaf: Any) -> str:
    """Add an array or bytes to the archive, and return its name there."""
    suffix = "bin" if isinstance(leaf, bytes) else "npy"
    name = f"{len(archive.filelist)}.{suffix}"
    # A network's weights would take seconds to deflate, for a tenth of their size.
    is_dense = isinstance(leaf, np.ndarray) and leaf.dtype == np.uint8 and leaf.size > _MAX_DEFLATED_BYTES
    member = zipfile.ZipInfo(name) if is_dense else name  # A `ZipInfo` is stored without compression.
    with archive.open(member, "w", force_zip64=True) as part:
        if isinstance(leaf, bytes):
            part.write(leaf)
        else:
            np.save(part, leaf, allow_pickle=False)
    return name


def outline(packed: bytes) -> Any:
    """The JSON values alone, without reading the arrays and bytes among them."""
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        return json.loads(archive.read(_INDEX))


def has(packed: bytes, index: str) -> bool:
    """Whether the bundle holds a tree under this `index`."""
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        return index in archive.namelist()


def unpack(packed: bytes, index: str = _INDEX) -> Any:
    """The tree that `pack` stored under this `index`."""
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:

        @cache  # What was stored once is loaded once.
        def part(name: str) -> Any:
            if not name.endswith(".npy"):
                return archive.read(name)
            with archive.open(name) as file:
                return np.lib.format.read_array(file, allow_pickle=False)

        def fetch(node: dict[str, Any]) -> Any:
            return part(node[_PART]) if list(node) == [_PART] else node

        return json.loads(archive.read(index), object_hook=fetch)
