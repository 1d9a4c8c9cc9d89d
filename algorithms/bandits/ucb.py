"""Upper confidence bounds (Auer, Cesa-Bianchi and Fischer, 2002)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .compiling import Stage
from .draws import argmax
from .elementary import log
from .game import Game
from .lanes import full, maximum, sqrt, where
from .memory import FORGOTTEN, Tally
from .policy import Policy, bounded, greedy, highest


@Stage
def ucb(game: Game) -> None:
    total = full(0.0)
    for arm in range(game.arms):
        total += game.pulls[arm]
    reach = game.settings[0] * sqrt(2 * log(maximum(total, 1.0)))
    top = full(-math.inf)
    for arm in range(game.arms):
        pulls = game.pulls[arm]
        bound = (game.totals[arm] + reach * sqrt(pulls)) / pulls
        score = where(pulls > FORGOTTEN, bound, math.inf)
        game.scores[arm] = score
        top = maximum(top, score)
    game.choice[0] = argmax(game.policy_random, game.scores, game.arms, top)


@dataclass(frozen=True)
class UCB(Policy):
    """Untried arms first, then the highest mean + exploration √(2 ln t / n). The default is UCB1.

    Example:
        >>> known = Tally(pulls=np.array([2.0, 100.0]), totals=np.array([0.0, 50.0]))
        >>> UCB().probabilities(known), UCB(exploration=0.1).probabilities(known)
        (array([1., 0.]), array([0., 1.]))
    """

    exploration: float = bounded(1.0, 0, 1e6)
    stage = ucb

    def probabilities(self, known: Tally, context: Any = None) -> np.ndarray:
        return greedy(self._bounds(known))

    def choose(self, known: Tally, rng: np.random.Generator, context: Any = None) -> int:
        return highest(self._bounds(known), rng)

    def scores(self, known: Tally, rng: np.random.Generator, context: Any, count: int) -> np.ndarray:
        return np.array([self._bounds(known)])

    def _bounds(self, known: Tally) -> list[float]:
        pulls = known.pulls.tolist()
        reach = self.exploration * math.sqrt(2 * math.log(max(sum(pulls) + known.other_pulls, 1)))
        bounds = []
        for mean, count in zip(known.means, pulls, strict=True):
            if count > FORGOTTEN:
                bounds.append(mean + reach / math.sqrt(count))
            else:
                bounds.append(math.inf)
        return bounds
