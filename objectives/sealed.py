"""Outcomes that the search must not see."""

import hashlib
from typing import Any, Generic, TypeVar

import numpy as np

T = TypeVar("T")


class Sealed(Generic[T]):
    """The only way to the outcomes is `open`, which counts each look."""

    def __init__(self, outcomes: T) -> None:
        self.__outcomes = outcomes
        self.looks = 0

    def open(self) -> T:
        self.looks += 1
        return self.__outcomes


def digest_of(*evidence: Any) -> str:
    """A hash of arrays of numbers. Two studies that get the same hash were scored on the same evidence."""
    content = b"".join(np.asarray(array, "<f8").tobytes() for array in evidence)
    return hashlib.sha256(content).hexdigest()
