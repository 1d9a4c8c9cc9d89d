"""Nested JSON values, arrays and bytes as one zip archive. Reading one executes nothing."""

import io
import json
import zipfile
from typing import Any

import numpy as np

_INDEX = "index.json"
_PART = "$part"


def pack(tree: Any, *, compress: bool = True) -> bytes:
    buffer = io.BytesIO()
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(buffer, "w", method, compresslevel=1) as archive:
        names: dict[int, str] = {}  # Members may share an array, which is then stored once.

        def set_aside(leaf: Any) -> Any:
            if isinstance(leaf, np.generic):
                return leaf.item()
            if id(leaf) in names:
                return {_PART: names[id(leaf)]}
            name = names[id(leaf)] = f"{len(archive.filelist)}.{'bin' if isinstance(leaf, bytes) else 'npy'}"
            with archive.open(name, "w", force_zip64=True) as part:
                if isinstance(leaf, bytes):
                    part.write(leaf)
                else:
                    np.save(part, leaf, allow_pickle=False)
            return {_PART: name}

        archive.writestr(_INDEX, json.dumps(tree, default=set_aside))
    return buffer.getvalue()


def outline(packed: bytes) -> Any:
    """The JSON values alone, without reading the arrays and bytes among them."""
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        return json.loads(archive.read(_INDEX))


def unpack(packed: bytes) -> Any:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:

        def fetch(node: dict[str, Any]) -> Any:
            if list(node) != [_PART]:
                return node
            content = archive.read(node[_PART])
            is_array = node[_PART].endswith(".npy")
            return np.load(io.BytesIO(content), allow_pickle=False) if is_array else content

        return json.loads(archive.read(_INDEX), object_hook=fetch)
