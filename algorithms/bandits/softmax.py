"""Boltzmann exploration, alone and as the exploring part of ε-greedy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .compiling import Stage, inlined
from .draws import pick, uniform
from .elementary import exp
from .game import Game
from .greedy import score_by_mean
from .lanes import Lanes, anywhere, full, minimum, where
from .memory import Tally, add_reward
from .policy import Policy, bounded, greedy
from .world import ARM, slot

_COLDEST = 1e-30


def softmax(values: np.ndarray, temperature: float) -> np.ndarray:
    """exp(v / T), normalised. Measuring from the largest value keeps it finite at any temperature."""
    weights = np.exp((values - values.max()) / max(temperature, _COLDEST))
    return weights / weights.sum()


@inlined
def _weight(game: Game, mean: Lanes) -> Lanes:
    coldness = 1 / max(game.settings[0], _COLDEST)
    return exp(minimum((mean - game.anchor[0]) * coldness, 60.0))


@Stage
def reweigh(game: Game) -> None:
    """A reward changes one arm's weight, so it costs one exponential rather than one for each arm."""
    choice = game.queue[slot(game, game.seen) + ARM]
    weight_sum = full(0.0)
    changed = _weight(game, add_reward(game))
    for arm in range(game.arms):
        weight = where(choice == arm, changed, game.weights[arm])
        game.weights[arm] = weight
        weight_sum += weight
    game.weight_sum[0] = weight_sum


@Stage
def pure_softmax(game: Game) -> None:
    """Weights are measured from an anchor, which moves to the best mean before they overflow or vanish."""
    weight_sum = game.weight_sum[0]
    if game.forgetting or game.turnover or anywhere((weight_sum < 1e-15) | (weight_sum > 1e25)):
        game.anchor[0] = score_by_mean(game)
        weight_sum = full(0.0)
        for arm in range(game.arms):
            weight = _weight(game, game.scores[arm])
            game.weights[arm] = weight
            weight_sum += weight
        game.weight_sum[0] = weight_sum
    game.choice[0] = pick(game.policy_random, game.weights, game.arms, weight_sum)


@dataclass(frozen=True)
class Softmax(Policy):
    """Each arm in proportion to exp(its mean so far / temperature).

    Example:
        >>> known = Tally(pulls=np.array([10.0, 10.0]), totals=np.array([2.0, 3.0]))
        >>> Softmax(temperature=0.1).probabilities(known).round(2)
        array([0.27, 0.73])
    """

    temperature: float = 0.1
    stage = pure_softmax
    learning = reweigh

    def probabilities(self, known: Tally, context: Any = None) -> np.ndarray:
        return softmax(np.array(known.means), self.temperature)

    def scores(self, known: Tally, rng: np.random.Generator, context: Any, count: int) -> np.ndarray:
        return known.means + self.temperature * rng.gumbel(size=(count, known.arms))


@Stage
def epsilon_softmax(game: Game) -> None:
    explores = uniform(game.policy_random) < game.settings[0]
    # The greedy choice is the softmax at no temperature.
    coldness = where(explores, 1 / max(game.settings[1], _COLDEST), 1 / _COLDEST)
    top = score_by_mean(game)
    total = full(0.0)
    for arm in range(game.arms):
        weight = exp((game.scores[arm] - top) * coldness)
        game.scores[arm] = weight
        total += weight
    game.choice[0] = pick(game.policy_random, game.scores, game.arms, total)


@dataclass(frozen=True)
class EpsilonSoftmax(Policy):
    """The best mean so far, but with probability ε a draw from the softmax.

    Example:
        >>> known = Tally(pulls=np.array([10.0, 10.0]), totals=np.array([2.0, 3.0]))
        >>> EpsilonSoftmax(epsilon=0.5, temperature=0.1).probabilities(known).round(2)
        array([0.13, 0.87])
    """

    epsilon: float = bounded(0.1, 0, 1)
    temperature: float = 0.1
    stage = epsilon_softmax

    def probabilities(self, known: Tally, context: Any = None) -> np.ndarray:
        means = np.array(known.means)
        return self.epsilon * softmax(means, self.temperature) + (1 - self.epsilon) * greedy(means)

    def scores(self, known: Tally, rng: np.random.Generator, context: Any, count: int) -> np.ndarray:
        explores = rng.random((count, 1)) < self.epsilon
        return known.means + explores * self.temperature * rng.gumbel(size=(count, known.arms))
