"""What policies remember, twice over: in NumPy for one live policy, and as stages over lanes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from .compiling import Stage, inlined
from .experience import Experience
from .game import Game
from .lanes import Lanes, full, maximum, where
from .world import ARM, REPLACED, REWARD, slot

FORGOTTEN = 1e-6
"""An arm whose count has faded to this is as good as untried."""


@dataclass(kw_only=True)
class Memory(ABC):
    """Its arrays have one entry for each arm, and are named as in `Experience`."""

    seen: int = 0

    @abstractmethod
    def update(self, arm: int, reward: float, context: Any) -> None: ...

    @abstractmethod
    def rows(self) -> dict[str, np.ndarray]:
        """The same knowledge under the game's names, one number for each row of lanes."""

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    @property
    def arms(self) -> int:
        return len(next(iter(self.arrays().values())))

    def among(self, places: np.ndarray) -> Self:
        """What is known of some of the arms."""
        return replace(self, **{name: values[places] for name, values in self.arrays().items()})

    def sums(self) -> np.ndarray:
        """A copy of all that is known, as a row for each arm. Rewards only ever add to these numbers."""
        return np.hstack([values.reshape(len(values), -1) for values in self.arrays().values()])

    def with_sums(self, sums: np.ndarray, seen: int) -> Self:
        arrays = {}
        first = 0
        for name, values in self.arrays().items():
            last = first + values[0].size
            arrays[name] = sums[:, first:last].reshape(values.shape).copy()
            first = last
        return replace(self, seen=seen, **arrays)

    def kept_after(self, rewards: int) -> float:
        """The share of the sums that is left after so many more rewards."""
        return 1.0

    def including(self, experience: Experience) -> Self:
        sums = {name: values + getattr(experience, name) for name, values in self.arrays().items()}
        return replace(self, seen=self.seen + experience.seen, **sums)


@dataclass
class Tally(Memory):
    """Each arm's pulls and total reward. Every new reward shrinks all earlier ones by `forgetting`."""

    pulls: np.ndarray
    totals: np.ndarray
    forgetting: float = 0.0
    other_pulls: float = 0.0
    """The pulls of the arms that `among` has left out."""

    def __post_init__(self) -> None:
        self.means: list[float] = (self.totals / np.maximum(self.pulls, FORGOTTEN)).tolist()  # 0 if untried

    def update(self, arm: int, reward: float, context: Any) -> None:
        self.seen += 1
        if self.forgetting:
            kept = np.where(self.pulls > FORGOTTEN, 1 - self.forgetting, 0)
            self.pulls = self.pulls * kept
            self.totals = self.totals * kept
            self.__post_init__()
        pulls = self.pulls.item(arm) + 1
        total = self.totals.item(arm) + reward
        self.pulls[arm] = pulls
        self.totals[arm] = total
        self.means[arm] = total / pulls

    def among(self, places: np.ndarray) -> Self:
        other_pulls = np.delete(self.pulls, places).sum()
        return replace(self, pulls=self.pulls[places], totals=self.totals[places], other_pulls=other_pulls)

    def with_sums(self, sums: np.ndarray, seen: int) -> Self:
        # Differences of faded sums can fall just below 0.
        return super().with_sums(np.where(sums[:, :1] > 0, sums, 0.0), seen)

    def kept_after(self, rewards: int) -> float:
        return (1 - self.forgetting) ** rewards

    def including(self, experience: Experience) -> Self:
        return super().including(experience.faded(self.forgetting))

    def rows(self) -> dict[str, np.ndarray]:
        return {"pulls": self.pulls, "totals": self.totals, "lost": np.zeros_like(self.totals)}


@inlined
def mean_of(game: Game, arm: int) -> Lanes:
    return game.totals[arm] / maximum(game.pulls[arm], FORGOTTEN)


@Stage
def forget(game: Game) -> None:
    for arm in range(game.arms):
        kept = where(game.pulls[arm] > FORGOTTEN, 1 - game.forgetting, 0.0)
        game.pulls[arm] *= kept
        game.totals[arm] *= kept
        game.lost[arm] *= kept


@Stage
def start_afresh(game: Game) -> None:
    """An arm that has been replaced is untried."""
    replaced = game.queue[slot(game, game.seen) + REPLACED]
    for arm in range(game.arms):
        game.pulls[arm] = where(replaced == arm, 0.0, game.pulls[arm])
        game.totals[arm] = where(replaced == arm, 0.0, game.totals[arm])
        game.lost[arm] = where(replaced == arm, 0.0, game.lost[arm])


@inlined
def add_reward(game: Game) -> Lanes:
    """Count the reward that has just arrived, and return its arm's new mean."""
    row = slot(game, game.seen)
    choice = game.queue[row + ARM]
    reward = game.queue[row + REWARD]
    chosen_pulls = full(0.0)
    chosen_total = full(0.0)
    for arm in range(game.arms):
        pulls = game.pulls[arm]
        total = game.totals[arm]
        chosen = choice == arm
        chosen_pulls = where(chosen, pulls, chosen_pulls)
        chosen_total = where(chosen, total, chosen_total)
        game.pulls[arm] = where(chosen, pulls + 1, pulls)
        if game.binary:  # Whole numbers are exact in float32 up to 16 million.
            game.totals[arm] = where(chosen, total + reward, total)
        else:  # Kahan's summation
            added = where(chosen, reward, 0.0) + game.lost[arm]
            after = total + added
            game.totals[arm] = after
            game.lost[arm] = added - (after - total)
    return (chosen_total + reward) / (chosen_pulls + 1)


@Stage
def count(game: Game) -> None:
    add_reward(game)
