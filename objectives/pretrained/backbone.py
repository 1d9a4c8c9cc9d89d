"""A pretrained network's files: from the Hugging Face hub, from a folder, or from a stored model."""

import hashlib
import json
import re
import textwrap
from contextlib import nullcontext
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..errors import InputError
from ..preparation import Preparation

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
PINNED = {
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "microsoft/resnet-50": "34c2154c194f829b11125337b98c8f5f9965ff19",
    "microsoft/resnet-18": "65a5785d9156231087c481e0c7dd33a5ff6f7e3e",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
"""The commit of each backbone that races by default."""
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*")
_COMMIT = re.compile(r"[0-9a-f]{7,40}")
_BYTES_TO_ANNOUNCE = 10**6
_MAX_REASON_LENGTH = 100
_SHORT_COMMIT_LENGTH = 7


class Unreachable(InputError):
    """A backbone is not on this machine, and the hub does not hand it over."""


@dataclass(frozen=True, eq=False)
class Backbone:
    name: str
    """A name on the hub, or a folder's absolute path."""
    revision: str
    """A commit on the hub, or the digest of the folder."""
    files: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    """The bytes that its embedders run on, filled when the first is loaded. Workers share arrays."""

    @classmethod
    def pinned(cls, name: str) -> Self:
        return cls(name, PINNED[name])

    @classmethod
    def named(cls, given: str, preparation: Preparation) -> Self:
        """A folder, or NAME or NAME@REVISION on the hub. A branch becomes the commit that it is at."""
        if Path(given).is_absolute() and Path(given).is_dir():
            return cls(given, _digest_of_folder(Path(given)))
        name, _, revision = given.partition("@")
        if not _HUB_NAME.fullmatch(name):
            raise InputError(
                f"The backbone {given!r} is no folder, nor a name such as facebook/dinov2-small."
            )
        if name in PINNED and not revision:
            return cls.pinned(name)
        config = cls(name, revision or "main").required_file(CONFIG, preparation)
        return cls(name, config.parent.name)

    @property
    def short_name(self) -> str:
        return Path(self.name).name

    @property
    def is_folder(self) -> bool:
        return Path(self.name).is_absolute()

    @property
    def megabytes(self) -> float:
        """The size of its files: 0 until they are loaded."""
        return sum(file.size for file in self.files.values()) / 1e6

    def settings(self, file: str) -> dict[str, Any]:
        """One of its JSON files; empty if it has no such file."""
        if file not in self.files:
            return {}
        return json.loads(self.files[file].tobytes())

    def read_config(self) -> dict[str, Any]:
        """The backbone's configuration. Unlike `settings`, this works before the files are loaded."""
        try:
            path = self.required_file(CONFIG, Preparation())
            return dict(json.loads(path.read_bytes()))
        except InputError:
            raise
        except (ValueError, TypeError) as error:
            raise InputError(f"The {CONFIG} of the backbone {self.name} is damaged.") from error

    def keep(self, file: str, content: bytes) -> None:
        self.files[file] = np.frombuffer(content, np.uint8)

    def require_to_be(self, given: str | None) -> None:
        """Refuse to swap the backbone of a study that has begun for the `given` one."""
        if not given or given == self.name:
            return
        name, _, revision = given.partition("@")
        if _COMMIT.fullmatch(revision) and not self.revision.startswith(revision):
            began_with = f"{self.name}@{self.revision[:_SHORT_COMMIT_LENGTH]}"
        elif name != self.name:
            began_with = self.name
        else:
            return
        raise InputError(
            f"This study began with the backbone {began_with}, not {given}. "
            "Leave out --backbone, or start a new study with --name."
        )

    def require_unchanged(self) -> None:
        if self.is_folder and _digest_of_folder(Path(self.name)) != self.revision:
            raise InputError(
                f"The backbone in {self.name} has changed or is gone since this study began. "
                "Put it back, or start a new study with --name."
            )

    def required_file(self, file: str, preparation: Preparation) -> Path:
        """As `file`, but a missing file is an error."""
        path = self.file(file, preparation)
        if path:
            return path
        message = f"The backbone {self.name} has no {file}."
        if file == WEIGHTS:
            message += " Weights in other formats can run code, and are not loaded."
        if self.is_folder:
            raise InputError(message)
        raise Unreachable(message)

    def file(self, file: str, preparation: Preparation) -> Path | None:
        """The file's path on this machine, downloaded if need be. None if the backbone has no such file."""
        if self.is_folder:
            path = Path(self.name, file)
            return path if path.is_file() else None
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(self.name, file, revision=self.revision)
        if cached is None:
            with preparation.free_of_charge():
                return self._download(file, preparation)
        if isinstance(cached, str):
            return Path(cached)
        return None  # The hub's cache remembers that there is no such file.

    def _download(self, file: str, preparation: Preparation) -> Path | None:
        from huggingface_hub import errors, get_hf_file_metadata, hf_hub_download, hf_hub_url

        try:
            # Without a network this fails at once, where a download would try again for half a minute.
            url = hf_hub_url(self.name, file, revision=self.revision)
            size = get_hf_file_metadata(url).size or 0
            bar = nullcontext(lambda done: None)
            if size >= _BYTES_TO_ANNOUNCE:
                preparation.say(f"Downloading {self.name}: {size / 1e6:,.0f} MB. --time does not count it.")
                bar = preparation.bar(f"Downloading {self.short_name}", size)
            with bar as advance:
                path = hf_hub_download(self.name, file, revision=self.revision, tqdm_class=_bar(advance))
                return Path(path)
        except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
            raise Unreachable(
                f"{self.name} is no folder, and the hub has no such model or revision."
            ) from error
        except Exception as error:  # Its HTTP client, a proxy and the disk each have errors of their own.
            response = getattr(error, "response", None)
            if getattr(response, "status_code", None) == HTTPStatus.NOT_FOUND:
                return None
            raise Unreachable(f"{self.name} could not be downloaded ({_short_reason(error)}).") from error


def _short_reason(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    without_url = first_line.partition(" for url")[0]
    return textwrap.shorten(without_url, _MAX_REASON_LENGTH, placeholder="").rstrip(".: ")


def _bar(advance: Any) -> Any:
    """The kind of bar that the hub's client takes. It draws nothing, and tells `advance`."""
    from tqdm import tqdm

    class Forwarding(tqdm):
        def __init__(self, *positional: Any, **options: Any) -> None:
            super().__init__(*positional, **options | {"disable": True})

        def update(self, n: Any = 1) -> None:
            advance(n)

    return Forwarding


def _digest_of_folder(folder: Path) -> str:
    digest = hashlib.sha256()
    for pattern in ("*.json", "*.safetensors", "*.onnx", "onnx/model.onnx"):
        for path in sorted(folder.glob(pattern)):
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
