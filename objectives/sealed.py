"""Outcomes that the search must not see."""

from typing import Generic, TypeVar

T = TypeVar("T")


class Sealed(Generic[T]):
    """The only way to the outcomes is `open`, which counts each look."""

    def __init__(self, outcomes: T) -> None:
        self.__outcomes = outcomes
        self.looks = 0

    def open(self) -> T:
        self.looks += 1
        return self.__outcomes
