"""A study's images, clips or texts, and their vectors. Each content is encoded once."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from ..preparation import Advance, Preparation
from . import cache
from .embedder import Embedder

_SECONDS_BETWEEN_WRITES = 10.0
"""What a run that is killed can lose."""
_ITEMS_TO_JUDGE_WORK = 500


class Corpus:
    def __init__(
        self, items: Sequence[Any], digests: Sequence[bytes], word: str, device: str = "cpu"
    ) -> None:
        """`digests` are the SHA-256 of each item's content, and `word` is what a message calls the items."""
        self.items = items
        self.word = word
        self.device = device
        self._all_digests = np.array(digests, cache.DIGEST)
        # The distinct digests, the first row with each, and each row's place among the distinct digests.
        self._digests, self._firsts, self._places = np.unique(
            self._all_digests, return_index=True, return_inverse=True
        )
        self._vectors: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        """The number of different items."""
        return len(self._digests)

    def part(self, rows: np.ndarray) -> "Corpus":
        digests: Any = self._all_digests[rows]
        return Corpus([self.items[row] for row in rows], digests, self.word, self.device)

    def sample(self, count: int) -> list[Any]:
        """Up to `count` different items, in the order of their digests, which is as good as random."""
        return [self.items[row] for row in self._firsts[:count]]

    def work(self, embedder: Embedder) -> float:
        """The work of encoding all items, in the unit of `Embedder.work`."""
        return len(self) * self.work_an_item(embedder)

    def work_an_item(self, embedder: Embedder) -> float:
        sample = self.sample(_ITEMS_TO_JUDGE_WORK)
        return float(np.mean([embedder.work(item) for item in sample]))

    def share_to_encode(self, embedder: Embedder) -> float:
        """The share of the items whose vectors are neither in memory nor in the cache."""
        if embedder.key in self._vectors:
            return 0.0
        return cache.count_missing(embedder.key, self._digests) / len(self)

    def vectors(self, embedder: Embedder, preparation: Preparation) -> np.ndarray:
        """A record for each item, as `Embedder.batches` gives them."""
        if embedder.key not in self._vectors:
            self._vectors[embedder.key] = self._collect(embedder, preparation)
        return self._vectors[embedder.key]

    def _collect(self, embedder: Embedder, preparation: Preparation) -> np.ndarray:
        records = None
        for places, vectors in self._from_cache_or_network(embedder, preparation):
            if records is None:
                records = np.empty(len(self.items), vectors.dtype)
            records[self._firsts[places]] = vectors
        assert records is not None
        copies = np.setdiff1d(np.arange(len(records)), self._firsts)
        originals = self._firsts[self._places[copies]]
        records[copies] = records[originals]
        return records

    def _from_cache_or_network(
        self, embedder: Embedder, preparation: Preparation
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Batches of places among the distinct digests, and their vectors."""
        is_missing = np.ones(len(self), bool)
        for places, vectors in cache.read(embedder.key, self._digests):
            is_missing[places] = False
            yield places, vectors
        missing = np.flatnonzero(is_missing)
        if len(missing):
            embedder.load(preparation)
            title = f"Encoding {len(missing):,} {self.word} by {embedder.label}"
            with preparation.bar(title, len(missing)) as advance:
                yield from self._encode(embedder, missing, preparation.cores, advance)
            cache.trim()

    def _encode(
        self, embedder: Embedder, places: np.ndarray, threads: int, advance: Advance
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """What is done is cached even if `advance` raises, as it does when a trial's time is over."""
        items = [self.items[row] for row in self._firsts[places]]
        unwritten: list[np.ndarray] = []
        done = 0
        written_at = time.monotonic()

        def write() -> None:
            if unwritten:
                vectors = np.concatenate(unwritten)
                digests = self._digests[places[done - len(vectors) : done]]
                cache.write(embedder.key, digests, vectors)
                unwritten.clear()

        try:
            with closing(embedder.batches(items, threads, self.device)) as batches:
                for vectors in batches:
                    done += len(vectors)
                    unwritten.append(vectors)
                    yield places[done - len(vectors) : done], vectors
                    if time.monotonic() - written_at > _SECONDS_BETWEEN_WRITES:
                        write()
                        written_at = time.monotonic()
                    advance(len(vectors))
        finally:
            write()
