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
_MAX_NAMED = 10
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "__pycache__", "$RECYCLE.BIN")


@dataclass(frozen=True)
class Medium:
    word: str
    suffixes: tuple[str, ...]
    unsupported: tuple[str, ...]
    """Of files that are surely meant as data, so that passing over them would lose some."""
    formats: str


@dataclass
class Found:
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
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if at % 2 else part.casefold() for at, part in enumerate(parts)], name


def find_files(source: Any, medium: Medium) -> Found:
    """One file, a list of files, or all that a folder and its subfolders hold."""
    is_list = isinstance(source, list | tuple)
    given = list(source) if is_list else [source]
    if not given or not all(isinstance(each, str | os.PathLike) for each in given):
        raise InputError(f"Name a folder, a file or a list of files, not {source!r:.60}.")
    paths = [Path(each).expanduser() for each in given]
    if not is_list and paths[0].is_dir():
        return _in_folder(paths[0], medium)
    if missing := [path for path in paths if not path.is_file()]:
        raise InputError(f"There is no file{'' if is_list else ' or folder'} {str(missing[0])!r}.")
    return Found([_readable(each) for each in given], paths)


def find_classes(folder: str | os.PathLike[str], medium: Medium) -> Found:
    """Each subfolder is a class, with all that lies beneath it; in a download, each subfolder of `train`."""
    root = Path(folder).expanduser()
    layout = f"Name a folder with one subfolder of {medium.word} for each class."
    if root.is_file():
        layout += " For a table with a column of paths, run: bakeoff tune table FILE --target COL"
    if not root.is_dir():
        raise InputError(f"{str(folder)!r} {'is no folder' if root.exists() else 'does not exist'}. {layout}")
    everything = _in_folder(root, medium)
    paths, notes = dict(zip(everything.names, everything.paths, strict=True)), everything.notes
    labels, tests = classes_of(everything.names, root, notes)
    if len(classes := list(dict.fromkeys(labels.values()))) < 2:
        is_nested = all(name.count("/") > 1 for name in labels)
        hint = f" Did you mean {str(root / classes[0])!r}?" if classes and is_nested else ""
        held = f"only one class, {classes[0]!r}" if classes else f"its {medium.word} in no subfolder"
        raise InputError(f"{str(folder)!r} has {held}. {layout}{hint}")
    if loose := len(paths) - len(labels):
        notes.append(f"Passed over {medium.word} that lie in no class's folder: {loose:,}.")
    used = {path.relative_to(root).parts[0] for path in everything.paths}
    if empty := sorted({each.name for each in _visible(root) if each.is_dir()} - used):
        shown = listed([repr(_readable(name)) for name in empty])
        notes.append(f"Passed over folders without {medium.word}: {shown}.")
    return Found(list(labels), [paths[name] for name in labels], None, list(labels.values()), notes, tests)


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
        raise InputError(f"{'; '.join(faults)}. Replace or remove {'them' if faults[1:] else 'it'}.")


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """If the file cannot be read, the error says which."""
    try:
        yield
    except (Unreadable, OSError) as error:
        raise InputError(f"{_fault(_readable(path), error)}. Replace or remove it.") from error


def digest_of(content: Path | np.ndarray) -> bytes:
    return hashlib.sha256(content.read_bytes() if isinstance(content, Path) else content.tobytes()).digest()


def digests_of(found: Found) -> list[bytes]:
    return list(read_each(found, digest_of) if found.arrays is None else map(digest_of, found.arrays))


def short_hashes(digests: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(each[:8] for each in digests), "<u8")


def _fault(name: str, error: Unreadable | OSError) -> str:
    if isinstance(error, OSError):
        return f"{name!r} cannot be opened ({error.strerror or error})"
    return f"{name!r} {error}"


def _in_folder(root: Path, medium: Medium) -> Found:
    named, strays = [], Counter[str]()
    for count, path in enumerate(_walk(root, ())):
        suffix = path.suffix.lower()
        if len(named) + (suffix in medium.suffixes) > MAX_FILES or count >= 10 * MAX_FILES:
            raise InputError(
                f"{str(root)!r} is past the limit of {MAX_FILES:,} {medium.word}, or of "
                f"{10 * MAX_FILES:,} files of any kind. Use a folder with fewer."
            )
        if suffix in medium.unsupported:
            raise InputError(
                f"{_readable(path)!r} is in a format that cannot be read. Convert it to {medium.formats}."
            )
        if suffix in medium.suffixes:
            named.append((_readable(path.relative_to(root).as_posix()), path))
        else:
            strays[_readable(suffix) or "no suffix"] += 1
    if not named:
        raise InputError(f"{str(root)!r} holds no {medium.word}. They may be {medium.formats}.")
    named.sort(key=lambda pair: in_natural_order(unicodedata.normalize("NFC", pair[0])))
    note = f"Passed over files that are not {medium.word} ({listed(sorted(strays))}): {strays.total():,}."
    return Found([name for name, _ in named], [path for _, path in named], notes=[note] if strays else [])


def _walk(folder: Path, above: Sequence[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # A link back to a folder on the way here.
        return
    for entry in _visible(folder):
        if entry.is_dir():
            yield from _walk(Path(entry), [*above, real])
        elif entry.is_file() or not Path(entry).exists():  # A broken link is named later; a pipe is not read.
            yield Path(entry)


def _visible(folder: Path) -> Iterator[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        yield from (each for each in entries if each.name[0] != "." and each.name not in _SYSTEM_FOLDERS)


def _readable(name: str | os.PathLike[str]) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
