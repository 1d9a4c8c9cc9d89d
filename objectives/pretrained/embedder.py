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


@dataclass(frozen=True, eq=False)
class Embedder(ABC):
    """A backbone at one size. Its fields are stored."""

    kind: ClassVar[str]
    """Its key in `registry.EMBEDDERS`, and the type of a table's column that it takes."""
    libraries: ClassVar[Sequence[str]]
    extra: ClassVar[str]
    """What installs those."""
    batch_size: ClassVar[int] = 8
    backbone: Backbone
    size: int
    """An image's side in pixels, the seconds of sound that are heard at once, or a text's most tokens."""

    @abstractmethod
    def work(self, item: Any) -> float:
        """The seconds that it takes on one core of a recent CPU."""

    @abstractmethod
    def _fetch(self, preparation: Preparation) -> None:
        """Fill `backbone.files`."""

    @abstractmethod
    def _start(self, device: str) -> Run: ...

    def _on_one_thread_each(self) -> AbstractContextManager[None]:
        return nullcontext()

    @classmethod
    def is_installed(cls) -> bool:
        """Without importing the libraries, which takes seconds."""
        return all(map(find_spec, ["huggingface_hub", *cls.libraries]))

    @classmethod
    def require_libraries(cls) -> None:
        for library in () if cls.is_installed() else ["huggingface_hub", *cls.libraries]:
            require_extra(library, cls.extra)

    @property
    def label(self) -> str:
        return f"{self.backbone.short_name}@{self.size}"

    @property
    def key(self) -> str:
        """Equal for embedders that give the same vectors."""
        facts = self.spec() | {"backbone": self.backbone.revision, "arithmetic": _ARITHMETIC}
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:32]

    def load(self, preparation: Preparation) -> None:
        """After this it needs neither the network nor the backbone's folder."""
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
                    yield from map(_as_records, pool.map(run, batches[first : first + at_once]))
            finally:
                pool.shutdown(cancel_futures=True)

    def vectors(self, items: Sequence[Any], threads: int = 1, device: str = "cpu") -> np.ndarray:
        return np.concatenate(list(self.batches(items, threads, device)))

    def without_weights(self) -> Self:
        """For a model that only prepares its inputs by this."""
        self.load(Preparation())
        return replace(self, backbone=replace(self.backbone, files={CONFIG: self.backbone.files[CONFIG]}))

    def spec(self) -> dict[str, Any]:
        """As JSON, without the backbone's files."""
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        backbone = {"name": self.backbone.name, "revision": self.backbone.revision}
        return json.loads(json.dumps(own | {"kind": self.kind, "backbone": backbone}))

    def state(self) -> dict[str, Any]:
        self.load(Preparation())
        # A folder's path is this machine's business, and not that of whoever gets the model.
        name = self.backbone.short_name if self.backbone.is_folder else self.backbone.name
        return self.spec() | {"backbone": vars(self.backbone) | {"name": name}}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Also from a `spec`."""
        own = {name: tuple(each) if isinstance(each, list) else each for name, each in state.items()}
        kind: Any = embedder_class(str(own.pop("kind")))
        return kind(**own | {"backbone": Backbone(**state["backbone"])})

    def _unusable(self, error: Exception) -> InputError:
        reason = " ".join(str(error).split())[:200].partition(". ")[0].rstrip(".")
        return InputError(f"The backbone {self.backbone.name} cannot encode {self.kind}: {reason}.")

    @cached_property
    def _runs(self) -> dict[str, Run]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_runs": {}}


def embedder_class(kind: str) -> type[Embedder]:
    return registry.load(registry.EMBEDDERS[kind])


def embedders_of(states: Sequence[dict[str, Any]]) -> list[Any]:
    """From states or specs. What they have in common, a backbone or all, is then loaded once."""
    backbones: dict[str, Backbone] = {}
    by_key: dict[str, Embedder] = {}
    embedders = []
    for embedder in map(Embedder.from_state, states):
        backbone = backbones.setdefault(embedder.backbone.revision, embedder.backbone)
        embedders.append(by_key.setdefault(embedder.key, replace(embedder, backbone=backbone)))
    return embedders


def bytes_of(embedders: Iterable[Embedder]) -> int:
    backbones = {each.backbone.revision: each.backbone for each in embedders}
    return sum(file.size for each in backbones.values() for file in each.files.values())


def joined(vectors: np.ndarray, layer: str, pooling: str) -> np.ndarray:
    """Rows by features, from records. `pooling` is mean, max or mean_max."""
    return np.hstack([vectors[f"{layer}_{each}"] for each in pooling.split("_")], dtype=np.float32)


def _as_records(vectors: dict[str, np.ndarray]) -> np.ndarray:
    """Half precision is finer than the networks' own."""
    count = len(next(iter(vectors.values())))
    records = np.empty(count, [(name, np.float16, each.shape[1:]) for name, each in vectors.items()])
    largest = np.finfo(np.float16).max
    for name, each in vectors.items():
        records[name] = each.clip(-largest, largest)
    return records
