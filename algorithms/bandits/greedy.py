"""The even split of an A/B test, and ε-greedy."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .compiling import Stage, inlined
from .draws import any_index, argmax, uniform
from .game import Game
from .lanes import Lanes, full, maximum, where
from .memory import Tally, mean_of
from .policy import Policy, bounded, greedy, highest


@inlined
def score_by_mean(game: Game) -> Lanes:
    """Fill in the scores, and return the highest."""
    top = full(-math.inf)
    for arm in range(game.arms):
        mean = mean_of(game, arm)
        game.scores[arm] = mean
        top = maximum(top, mean)
    return top


@Stage
def even_split(game: Game) -> None:
    game.choice[0] = any_index(game.policy_random, game.arms)


@dataclass(frozen=True)
class EvenSplit(Policy):
    """Every arm is equally likely, to the last step.

    Example:
        >>> known = Tally(pulls=np.array([10.0, 10.0]), totals=np.array([2.0, 3.0]))
        >>> EvenSplit().probabilities(known).round(2)
        array([0.5, 0.5])
    """

    stage = even_split

    def probabilities(self, known: Tally, context: Any = None) -> np.ndarray:
        return np.full(len(known.pulls), 1 / len(known.pulls))

    def scores(self, known: Tally, rng: np.random.Generator, context: Any, count: int) -> np.ndarray:
        return np.zeros((1, known.arms))


@Stage
def epsilon_greedy(game: Game) -> None:
    first_epsilon = game.settings[0]
    half_life = game.settings[1]
    epsilon = first_epsilon / (1 + (game.seen_before + game.seen) / half_life)
    top = score_by_mean(game)
    best = argmax(game.policy_random, game.scores, game.arms, top)
    explores = uniform(game.policy_random) < epsilon
    game.choice[0] = where(explores, any_index(game.policy_random, game.arms), best)


@dataclass(frozen=True)
class EpsilonGreedy(Policy):
    """The best mean so far, but any arm with probability ε / (1 + rewards seen / half_life).

    Example:
        >>> known = Tally(pulls=np.array([10.0, 10.0]), totals=np.array([2.0, 3.0]))
        >>> EpsilonGreedy(epsilon=0.1).probabilities(known).round(2)
        array([0.05, 0.95])
    """

    epsilon: float = bounded(0.1, 0, 1)
    half_life: float = bounded(math.inf, 1e-6, math.inf)
    stage = epsilon_greedy

    def probabilities(self, known: Tally, context: Any = None) -> np.ndarray:
        epsilon = self.at_random(known)
        return epsilon / len(known.pulls) + (1 - epsilon) * greedy(known.means)

    def choose(self, known: Tally, rng: np.random.Generator, context: Any = None) -> int:
        if rng.random() < self.at_random(known):
            return int(rng.random() * len(known.pulls))
        return highest(known.means, rng)

    def scores(self, known: Tally, rng: np.random.Generator, context: Any, count: int) -> np.ndarray:
        return np.array([known.means])

    def at_random(self, known: Tally) -> float:
        return self.epsilon / (1 + known.seen / self.half_life)
