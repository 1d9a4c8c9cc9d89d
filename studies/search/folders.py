"""Where a study's trials have their folders. `show` needs this, so it loads nothing heavy."""

import itertools
import math
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ...objectives.errors import InputError
from ...storage.address import Address
from ...storage.catalogue import Record

BASE = "trial_dirs"
"""In a spec: the folder that holds them, unless that lies beside an SQLite file."""
DEFAULT_NAME = "bakeoff-trials"
_MARK = ".bakeoff-trial"
"""A file with the study's id. Only a folder that has it is ever cleared."""


@dataclass(frozen=True)
class TrialFolders:
    """A folder is known by its name within `base`, so that all can move together."""

    base: Path
    study_id: str
    own: str
    """The folder that holds this study's. With its id, a later study of that name finds no checkpoint."""

    @classmethod
    def of(cls, address: Address, record: Record) -> Self:
        beside = address.file.parent if address.file else Path.cwd()
        base = Path(record.spec.get(BASE) or beside / DEFAULT_NAME)
        return cls(base, record.id, f"{_plain(record.name)}-{record.id[:8]}")

    def new_name(self, contender: str, number: int) -> str:
        """A failed trial's number can be used again, and its files must not be taken for a checkpoint."""
        first = f"{self.own}/{_plain(contender)}-{number}"
        names = itertools.chain([first], (f"{first}.{count}" for count in itertools.count(2)))
        return next(name for name in names if not os.path.lexists(self.base / name))

    def repeat_name(self, contender: str, number: int, own_number: int) -> str:
        return f"{self.own}/{_plain(contender)}-{number}-repeat-{own_number}"

    def repeats(self, contender: str = "", number: int | None = None) -> list[Path]:
        """Those of one trial, or else all. The latest comes last."""
        trial = "*" if number is None else f"{_plain(contender)}-{number}"
        return sorted((self.base / self.own).glob(f"{trial}-repeat-*"))

    def make(self, name: str) -> Path:
        folder = self.base / name
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / _MARK).exists():
                (folder / _MARK).write_text(self.study_id, encoding="ascii")
        except OSError as error:
            raise FolderError(
                f"Cannot make the trial's folder {folder}: {error.strerror}. Name another with --trial-dirs."
            ) from error
        return folder

    def clear(self, folder: Path, ended: float = math.inf) -> None:
        """Remove a folder that this study made. Links are not followed, and files from after `ended` stay."""
        with suppress(OSError):
            if folder.is_symlink() or (folder / _MARK).read_bytes() != self.study_id.encode():
                return
            for parent, folders, files in os.walk(folder, topdown=False):
                for entry in (Path(parent, name) for name in (*files, *folders)):
                    with suppress(OSError):
                        if entry.is_dir() and not entry.is_symlink():
                            entry.rmdir()
                        elif entry.lstat().st_ctime <= ended:
                            entry.unlink()
            folder.rmdir()


class FolderError(InputError):
    """It ends the run, where any other error would only fail its trial."""


def _plain(name: str) -> str:
    """As a file's name, which a shell script can use without quotes."""
    return re.sub(r"[^\w.-]+", "_", name, flags=re.ASCII).lstrip(".-")[:60] or "trial"
