"""Find the clips or images under a folder, and their classes."""

import hashlib
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..errors import InputError
from ..formatting import listed
from .downloads import classes_of

T = TypeVar("T")

MAX_FILES = 100_000
_FILES_OF_ANY_KIND_A_FILE = 10
"""A folder may hold this many times `MAX_FILES`, counting files of any kind."""
_MAX_NAMED = 10
"""The most unreadable files that an error names."""
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "__pycache__", "$RECYCLE.BIN")


@dataclass(frozen=True)
class Medium:
    """A kind of file, such as images or clips."""

    word: str
    """What messages call the files."""
    suffixes: tuple[str, ...]
    unsupported: tuple[str, ...]
    """The suffixes of files that are surely meant as data, so that passing over them would lose some."""
    formats: str
    """The formats that can be read, as messages list them."""


@dataclass
class Found:
    """The images or clips that a user gave."""

    names: list[str]
    """As the user knows them: from the folder that was named."""
    paths: Sequence[Path] = ()
    arrays: np.ndarray | None = None
    """In place of paths, where images come as an array."""
    labels: Sequence[Any] = ()
    notes: list[str] = field(default_factory=list)
    test_files: int = 0
    """How many files, the last ones, come from a download's test folder."""


class Unreadable(Exception):
    """Why one file cannot be used."""


def in_natural_order(name: str) -> tuple[list[Any], str]:
    """A sort key that puts 2 before 10."""
    parts: list[Any] = re.split(r"([0-9]+)", name)  # Text and numbers alternate.
    parts[::2] = [text.casefold() for text in parts[::2]]
    parts[1::2] = [int(number) for number in parts[1::2]]
    return parts, name


def find_files(source: Any, medium: Medium) -> Found:
    """One file, a list of files, or all that a folder and its subfolders hold."""
    is_list = isinstance(source, list | tuple)
    given = list(source) if is_list else [source]
    if not given or not all(isinstance(name, str | os.PathLike) for name in given):
        raise InputError(f"Name a folder, a file or a list of files, not {source!r:.60}.")
    paths = [Path(name).expanduser() for name in given]
    if not is_list and paths[0].is_dir():
        return _in_folder(paths[0], medium)
    missing = [path for path in paths if not path.is_file()]
    if missing:
        expected = "file" if is_list else "file or folder"
        raise InputError(f"There is no {expected} {str(missing[0])!r}.")
    return Found([_readable(name) for name in given], paths)


def find_classes(folder: str | os.PathLike[str], medium: Medium) -> Found:
    """Each subfolder is a class, with all that lies beneath it; in a download, each subfolder of `train`."""
    root = Path(folder).expanduser()
    layout = f"Name a folder with one subfolder of {medium.word} for each class."
    if root.is_file():
        layout += " For a table with a column of paths, run: bakeoff tune table FILE --target COL"
    if not root.is_dir():
        fault = "is no folder" if root.exists() else "does not exist"
        raise InputError(f"{str(folder)!r} {fault}. {layout}")

    everything = _in_folder(root, medium)
    paths = dict(zip(everything.names, everything.paths, strict=True))
    notes = everything.notes
    labels, test_files = classes_of(everything.names, root, notes)
    classes = list(dict.fromkeys(labels.values()))
    if not classes:
        raise InputError(f"{str(folder)!r} has its {medium.word} in no subfolder. {layout}")
    if len(classes) == 1:
        message = f"{str(folder)!r} has only one class, {classes[0]!r}. {layout}"
        is_nested = all(name.count("/") > 1 for name in labels)
        if is_nested:
            message += f" Did you mean {str(root / classes[0])!r}?"
        raise InputError(message)

    loose = len(paths) - len(labels)
    if loose:
        notes.append(f"Passed over {medium.word} that lie in no class's folder: {loose:,}.")
    empty = _subfolders_without(everything.paths, root)
    if empty:
        shown = listed([repr(_readable(name)) for name in empty])
        notes.append(f"Passed over folders without {medium.word}: {shown}.")
    return Found(
        names=list(labels),
        paths=[paths[name] for name in labels],
        labels=list(labels.values()),
        notes=notes,
        test_files=test_files,
    )


def _subfolders_without(paths: Sequence[Path], root: Path) -> list[str]:
    """The names of the folders in `root` that hold none of the paths."""
    used = {path.relative_to(root).parts[0] for path in paths}
    subfolders = {entry.name for entry in _visible(root) if entry.is_dir()}
    return sorted(subfolders - used)


def read_each(found: Found, read: Callable[[Path], T]) -> Iterator[T]:
    """What `read` makes of each file; at the end, one error names those that it could not read."""
    faults: list[str] = []
    for path, name in zip(found.paths, found.names, strict=True):
        try:
            content = read(path)
        except (Unreadable, OSError) as error:
            faults.append(_fault(name, error))
        else:
            if not faults:
                yield content
        if len(faults) > _MAX_NAMED:
            faults[-1] = "and more"
            break
    if faults:
        pronoun = "them" if len(faults) > 1 else "it"
        raise InputError(f"{'; '.join(faults)}. Replace or remove {pronoun}.")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """If the file cannot be read, the error says which."""
    try:
        yield
    except (Unreadable, OSError) as error:
        raise InputError(f"{_fault(_readable(path), error)}. Replace or remove it.") from error


def digest_of(content: Path | np.ndarray) -> bytes:
    data = content.read_bytes() if isinstance(content, Path) else content.tobytes()
    return hashlib.sha256(data).digest()


def digests_of(found: Found) -> list[bytes]:
    if found.arrays is None:
        return list(read_each(found, digest_of))
    return [digest_of(array) for array in found.arrays]


def short_hashes(digests: Sequence[bytes]) -> np.ndarray:
    """The first 8 bytes of each digest, as a number."""
    return np.frombuffer(b"".join(digest[:8] for digest in digests), "<u8")


def _fault(name: str, error: Unreadable | OSError) -> str:
    if isinstance(error, OSError):
        return f"{name!r} cannot be opened ({error.strerror or error})"
    return f"{name!r} {error}"


def _in_folder(root: Path, medium: Medium) -> Found:
    named: list[tuple[str, Path]] = []
    strays = Counter[str]()
    max_of_any_kind = _FILES_OF_ANY_KIND_A_FILE * MAX_FILES
    for count, path in enumerate(_walk(root, ())):
        suffix = path.suffix.lower()
        is_wanted = suffix in medium.suffixes
        if (is_wanted and len(named) >= MAX_FILES) or count >= max_of_any_kind:
            raise InputError(
                f"{str(root)!r} is past the limit of {MAX_FILES:,} {medium.word}, or of "
                f"{max_of_any_kind:,} files of any kind. Use a folder with fewer."
            )
        if suffix in medium.unsupported:
            raise InputError(
                f"{_readable(path)!r} is in a format that cannot be read. Convert it to {medium.formats}."
            )
        if is_wanted:
            name = _readable(path.relative_to(root).as_posix())
            named.append((name, path))
        else:
            strays[_readable(suffix) or "no suffix"] += 1
    if not named:
        raise InputError(f"{str(root)!r} holds no {medium.word}. They may be {medium.formats}.")
    named.sort(key=lambda pair: in_natural_order(unicodedata.normalize("NFC", pair[0])))
    found = Found(names=[name for name, _ in named], paths=[path for _, path in named])
    if strays:
        suffixes = listed(sorted(strays))
        found.notes.append(f"Passed over files that are not {medium.word} ({suffixes}): {strays.total():,}.")
    return found


def _walk(folder: Path, above: Sequence[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # A link back to a folder on the way here.
        return
    for entry in _visible(folder):
        if entry.is_dir():
            yield from _walk(Path(entry), [*above, real])
        elif entry.is_file() or not Path(entry).exists():  # A broken link is named later; a pipe is not read.
            yield Path(entry)


def _visible(folder: Path) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS:
                yield entry


def _readable(name: str | os.PathLike[str]) -> str:
    """The name with any bytes that are not UTF-8 escaped."""
    return os.fsencode(name).decode(errors="backslashreplace")
