"""The interface of a pretrained encoder."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields, replace
from functools import cached_property
from importlib.util import find_spec
from typing import Any, ClassVar, Self

import numpy as np

from .. import registry
from ..errors import InputError, require_extra
from ..preparation import Preparation
from .backbone import CONFIG, Backbone

Run = Callable[[Sequence[Any]], dict[str, np.ndarray]]
"""From a batch of items to their vectors, under names such as `last_mean`."""

_ARITHMETIC = 1
"""Part of the cache's key. Stored models rest on the arithmetic too, so a change to it needs a new field."""
_BATCHES_A_THREAD = 16
_KEY_LENGTH = 32
_MAX_REASON_LENGTH = 200


@dataclass(frozen=True, eq=False)
class Embedder(ABC):
    """A backbone at one size. Its fields are stored."""

    kind: ClassVar[str]
    """Its key in `registry.EMBEDDERS`, and the type of a table's column that it takes."""
    libraries: ClassVar[Sequence[str]]
    extra: ClassVar[str]
    """The extra of this package that installs the libraries."""
    batch_size: ClassVar[int] = 8
    backbone: Backbone
    size: int
    """An image's side in pixels, the seconds of sound that are heard at once, or a text's most tokens."""

    @abstractmethod
    def work(self, item: Any) -> float:
        """The seconds that encoding the item takes on one core of a recent CPU."""

    @abstractmethod
    def _fetch(self, preparation: Preparation) -> None:
        """Fill `backbone.files`."""

    @abstractmethod
    def _start(self, device: str) -> Run:
        """Build the network from `backbone.files`."""

    def _on_one_thread_each(self) -> AbstractContextManager[None]:
        """A context in which the library runs each batch on one thread."""
        return nullcontext()

    @classmethod
    def is_installed(cls) -> bool:
        """Whether the libraries are installed. They are not imported, which would take seconds."""
        return all(map(find_spec, ["huggingface_hub", *cls.libraries]))

    @classmethod
    def require_libraries(cls) -> None:
        if cls.is_installed():
            return
        for library in ["huggingface_hub", *cls.libraries]:
            require_extra(library, cls.extra)

    @property
    def label(self) -> str:
        return f"{self.backbone.short_name}@{self.size}"

    @property
    def key(self) -> str:
        """Equal for embedders that give the same vectors."""
        facts = self.spec() | {"backbone": self.backbone.revision, "arithmetic": _ARITHMETIC}
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:_KEY_LENGTH]

    def load(self, preparation: Preparation) -> None:
        """Read the backbone's files. After this the embedder needs neither the hub nor their folder."""
        if self.backbone.files:
            return
        self.require_libraries()
        self.backbone.require_unchanged()
        try:
            self._fetch(preparation)
        except BaseException as error:
            self.backbone.files.clear()
            if isinstance(error, InputError | MemoryError) or not isinstance(error, Exception):
                raise
            raise self._unusable(error) from error

    def start(self, device: str = "cpu") -> Run:
        """Builds the network, once for each device."""
        if device not in self._runs:
            for library in self.libraries:
                require_extra(library, self.extra)
            try:
                self._runs[device] = self._start(device)
            except (InputError, MemoryError):
                raise
            except Exception as error:  # A user's backbone can be of any kind, and fail in any way.
                raise self._unusable(error) from error
        return self._runs[device]

    def batches(
        self, items: Sequence[Any], threads: int = 1, device: str = "cpu"
    ) -> Generator[np.ndarray, None, None]:
        """The vectors of one batch after another, as records with a field for each layer and pooling.

        Each thread decodes and encodes whole batches, which is quicker than sharing out a batch's sums.
        """
        run = self.start(device)
        batches = [items[first : first + self.batch_size] for first in range(0, len(items), self.batch_size)]
        at_once = threads * _BATCHES_A_THREAD
        with self._on_one_thread_each():
            pool = ThreadPoolExecutor(threads)
            try:
                for first in range(0, len(batches), at_once):
                    encoded = pool.map(run, batches[first : first + at_once])
                    yield from map(_as_records, encoded)
            finally:
                pool.shutdown(cancel_futures=True)

    def vectors(self, items: Sequence[Any], threads: int = 1, device: str = "cpu") -> np.ndarray:
        return np.concatenate(list(self.batches(items, threads, device)))

    def without_weights(self) -> Self:
        """A copy that keeps only the configuration, for a model that uses it just to prepare its inputs."""
        self.load(Preparation())
        backbone = replace(self.backbone, files={CONFIG: self.backbone.files[CONFIG]})
        return replace(self, backbone=backbone)

    def spec(self) -> dict[str, Any]:
        """The fields as JSON, without the backbone's files."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        backbone = {"name": self.backbone.name, "revision": self.backbone.revision}
        return json.loads(json.dumps(values | {"kind": self.kind, "backbone": backbone}))

    def state(self) -> dict[str, Any]:
        self.load(Preparation())
        # A folder's path is this machine's business, and not that of whoever gets the model.
        name = self.backbone.short_name if self.backbone.is_folder else self.backbone.name
        backbone = vars(self.backbone) | {"name": name}
        return self.spec() | {"backbone": backbone}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild an embedder from what `state()` or `spec()` gave."""
        arguments = dict(state)
        for name, value in state.items():
            if isinstance(value, list):  # JSON has no tuples.
                arguments[name] = tuple(value)
        kind: Any = embedder_class(str(arguments.pop("kind")))
        arguments["backbone"] = Backbone(**state["backbone"])
        return kind(**arguments)

    def _unusable(self, error: Exception) -> InputError:
        one_line = " ".join(str(error).split())[:_MAX_REASON_LENGTH]
        reason = one_line.partition(". ")[0].rstrip(".")
        return InputError(f"The backbone {self.backbone.name} cannot encode {self.kind}: {reason}.")

    @cached_property
    def _runs(self) -> dict[str, Run]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_runs": {}}


def embedder_class(kind: str) -> type[Embedder]:
    return registry.load(registry.EMBEDDERS[kind])


def embedders_of(states: Sequence[dict[str, Any]]) -> list[Any]:
    """Embedders from states or specs. Equal backbones, and equal embedders, are shared and so loaded once."""
    backbones: dict[str, Backbone] = {}
    by_key: dict[str, Embedder] = {}
    embedders = []
    for embedder in map(Embedder.from_state, states):
        backbone = backbones.setdefault(embedder.backbone.revision, embedder.backbone)
        shared = by_key.setdefault(embedder.key, replace(embedder, backbone=backbone))
        embedders.append(shared)
    return embedders


def bytes_of(embedders: Iterable[Embedder]) -> int:
    """The size of their backbones' files. A shared backbone counts once."""
    backbones = {embedder.backbone.revision: embedder.backbone for embedder in embedders}
    return sum(file.size for backbone in backbones.values() for file in backbone.files.values())


def joined(vectors: np.ndarray, layer: str, pooling: str) -> np.ndarray:
    """Rows by features, from records. `pooling` is mean, max or mean_max."""
    return np.hstack([vectors[f"{layer}_{part}"] for part in pooling.split("_")], dtype=np.float32)


def _as_records(vectors: dict[str, np.ndarray]) -> np.ndarray:
    """One record an item, in half precision, which is finer than the networks' own."""
    count = len(next(iter(vectors.values())))
    record_type = [(name, np.float16, values.shape[1:]) for name, values in vectors.items()]
    records = np.empty(count, record_type)
    largest = np.finfo(np.float16).max
    for name, values in vectors.items():
        records[name] = values.clip(-largest, largest)
    return records
