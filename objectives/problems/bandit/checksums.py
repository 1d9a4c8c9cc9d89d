"""Checksums by which a policy recognises a log that it has learnt from. Saved policies hold them."""

import functools
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

_RUN = 200
"""How many rows in a row are hashed together."""
_LANDMARKS = 32
_BASE = 0x9E3779B97F4A7C15
_SUM_TOLERANCE = 1e-10


@dataclass
class Checksums:
    landmarks: list[str] = field(default_factory=list)
    """Hashes of some runs of rows in the fitted log. They tell a part of it, or a log that has grown."""
    fitted: float = 0.0
    """That log's checksum, which is the same in any order."""
    served: float = 0.0
    """The checksum of the rewards that came one by one since."""

    @classmethod
    def of(cls, names: Sequence[str], codes: np.ndarray, rewards: np.ndarray) -> Self:
        terms = _terms(names, codes, rewards)
        smallest_hashes = np.unique(_runs(terms))[:_LANDMARKS]
        return cls([f"{run:x}" for run in smallest_hashes], float(terms.sum()))

    def add(self, name: str, reward: float) -> None:
        tag = _tag(name)
        self.served += tag * (tag + reward)

    def overlaps(self, names: Sequence[str], codes: np.ndarray, rewards: np.ndarray) -> bool:
        """Whether a log holds rows that the policy has learnt from."""
        terms = _terms(names, codes, rewards)
        known_sums = (self.fitted, self.served, self.fitted + self.served)
        landmarks = np.array([int(landmark, 16) for landmark in self.landmarks], np.uint64)
        is_whole = any(math.isclose(terms.sum(), known, rel_tol=_SUM_TOLERANCE) for known in known_sums)
        return is_whole or bool(np.isin(landmarks, _runs(terms)).any())


@functools.lru_cache(4096)
def _tag(name: str) -> float:
    """A number from 1 to 2 that stands for an arm's name."""
    return 1 + zlib.crc32(name.encode()) / 2**32


def _terms(names: Sequence[str], codes: np.ndarray, rewards: np.ndarray) -> np.ndarray:
    """What each row adds to a checksum."""
    tags = np.array([_tag(name) for name in names])[codes]
    return tags * (tags + rewards)


def _runs(terms: np.ndarray) -> np.ndarray:
    """Rabin and Karp's rolling hash of every run of rows, modulo 2⁶⁴."""
    powers = np.full(len(terms), _BASE, np.uint64).cumprod()
    inverses = np.full(len(terms), pow(_BASE, -1, 2**64), np.uint64).cumprod()
    sums = (terms.astype(np.float32).view(np.uint32) * powers).cumsum()
    return (sums[_RUN:] - sums[:-_RUN]) * inverses[_RUN:]
