"""A policy is its settings and one rule, written twice: for one live decision, and as a stage over lanes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .compiling import Stage
from .memory import Memory, Tally, count


@dataclass(frozen=True)
class Policy(ABC):
    """A subclass's own fields reach its stage, in order, as `game.settings`."""

    stage: ClassVar[Stage]
    """Sets `game.choice[0]`."""
    learning: ClassVar[Stage] = count
    """Takes in one reward."""

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            low, high = setting.metadata.get("range", (0, np.inf))
            if not low <= value <= high:
                raise ValueError(f"{setting.name} must be between {low:g} and {high:g}, not {value!r}.")

    @abstractmethod
    def probabilities(self, known: Any, context: Any = None) -> np.ndarray:
        """The chance of each arm, given what `new_memory` has been told."""

    def choose(self, known: Any, rng: np.random.Generator, context: Any = None) -> int:
        """An arm drawn with those chances. Override it only where there is a quicker way."""
        return draw(self.probabilities(known, context), rng)

    @abstractmethod
    def scores(self, known: Any, rng: np.random.Generator, context: Any, count: int) -> np.ndarray:
        """Random scores by which it ranks the arms: `count` rows of them, or one if they never vary.

        With `at_random`, they give the first place the chances of `probabilities`.
        """

    def at_random(self, known: Any) -> float:
        """The chance that the policy ignores its scores."""
        return 0.0

    def new_memory(self, arms: int, features: int, forgetting: float) -> Memory:
        return Tally(np.zeros(arms), np.zeros(arms), forgetting)


def bounded(default: float, low: float, high: float) -> Any:
    """A setting with bounds other than 0 and infinity."""
    return field(default=default, metadata={"range": (low, high)})


def greedy(scores: ArrayLike) -> np.ndarray:
    """All on the highest score, shared equally among ties."""
    top = np.equal(scores, np.max(scores))
    return top / np.count_nonzero(top)


def highest(scores: list[float], rng: np.random.Generator) -> int:
    """A draw from `greedy(scores)`. On a few numbers, a list is quicker than an array."""
    top = max(scores)
    if scores.count(top) == 1:
        return scores.index(top)
    return draw(np.equal(scores, top), rng)


def draw(chances: np.ndarray, rng: np.random.Generator) -> int:
    running = chances.cumsum()
    return int(running.searchsorted(rng.random() * running[-1], side="right"))
