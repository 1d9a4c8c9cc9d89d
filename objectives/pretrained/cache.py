"""Vectors on disk, found by the content that they were made from.

Each file is written once, whole, and then only read or deleted. So any number of commands can share the
folder without a lock, and a file that is lost or damaged only costs the time to make it again.
"""

import logging
import os
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

log = logging.getLogger(__name__)

MAX_BYTES = 4 * 2**30
DIGEST = "S32"
"""The type of an array of SHA-256 digests."""
_DAMAGE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)


def folder() -> Path:
    from platformdirs import user_cache_path

    root = os.environ.get("BAKEOFF_CACHE") or user_cache_path("bakeoff")
    return Path(root).expanduser() / "vectors"


def count_missing(key: str, digests: np.ndarray) -> int:
    """How many of the digests have no vectors yet from the embedder with this key."""
    for path in folder().glob(f"{key}-*.npz"):
        with suppress(*_DAMAGE), np.load(path) as stored:
            digests = digests[~np.isin(digests, stored["digests"])]
    return len(digests)


def read(key: str, digests: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """From each file that has some of these sorted digests: their places among them, and their vectors."""
    for path in folder().glob(f"{key}-*.npz"):
        with suppress(*_DAMAGE), path.open("rb") as file, np.load(file) as stored:
            stored_digests = stored["digests"]
            places = np.searchsorted(digests, stored_digests).clip(max=len(digests) - 1)
            is_wanted = digests[places] == stored_digests
            if is_wanted.any():
                yield places[is_wanted], stored["vectors"][is_wanted]
                path.touch()  # The least recently used files go first.


def write(key: str, digests: np.ndarray, vectors: np.ndarray) -> None:
    path = folder() / f"{key}-{uuid.uuid4().hex}.npz"
    draft = path.with_suffix(".part")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # Vectors tell much of their source.
        with draft.open("wb") as file:
            np.savez(file, digests=digests, vectors=vectors)
        draft.replace(path)
    except OSError as error:
        log.warning("Vectors could not be cached, and will be made again next time: %s", error)
        with suppress(OSError):
            draft.unlink()


def trim() -> None:
    """Delete the least recently used files beyond `MAX_BYTES`."""
    with suppress(OSError):
        files = [(path.stat(), path) for path in folder().glob("*-*.*") if path.suffix in (".npz", ".part")]
        newest_first = sorted(files, key=lambda file: -file[0].st_mtime)
        total = 0
        for status, path in newest_first:
            total += status.st_size
            if total > MAX_BYTES:
                path.unlink(missing_ok=True)
