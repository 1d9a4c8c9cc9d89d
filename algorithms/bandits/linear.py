"""Contextual policies over one linear model for each arm."""

import math
from dataclasses import dataclass

import numpy as np

from .compiling import Stage
from .draws import argmax, normal_pair
from .environment import Environment
from .game import Game
from .lanes import full, maximum
from .policy import Policy, greedy, ranging
from .regressions import Regressions, predict, regress
from .thompson import GaussianDraws


@dataclass(frozen=True)
class Linear(Policy):
    exploration: float = ranging(1.0, 1e-6, 1e6)
    ridge: float = ranging(1.0, 1e-4, 1e9)
    learning = regress

    def new_memory(self, arms: int, features: int, forgetting: float) -> Regressions:
        return Regressions(
            np.tile(self.ridge * np.eye(features + 1), (arms, 1, 1)), np.zeros((arms, features + 1))
        )

    def rows(self, environment: Environment) -> dict[str, int]:
        return {"scratch": environment.width}


@Stage
def linucb(game: Game) -> None:
    top = full(-math.inf)
    for arm in range(game.arms):
        mean, error = predict(game, arm)
        game.scores[arm] = bound = mean + game.settings[0] * error
        top = maximum(top, bound)
    game.choice[0] = argmax(game.policy_random, game.scores, game.arms, top)


class LinUCB(Linear):
    """The highest prediction + exploration × its standard error (Li, Chu, Langford and Schapire, 2010).

    Example:
        >>> policy = LinUCB()
        >>> known = policy.new_memory(arms=2, features=1, forgetting=0)
        >>> known.update(0, 1.0, np.array([-1.0]))
        >>> known.update(1, 1.0, np.array([1.0]))
        >>> policy.probabilities(known, np.array([1.0])).round(2)
        array([0., 1.])
    """

    stage = linucb

    def probabilities(self, known: Regressions, context: np.ndarray | None = None) -> np.ndarray:
        assert context is not None
        means, errors = known.predict(context)
        return greedy(means + self.exploration * errors)


@Stage
def linear_thompson(game: Game) -> None:
    top = full(-math.inf)
    for arm in range(game.arms):
        mean, error = predict(game, arm)
        game.scores[arm] = draw = mean + game.settings[0] * error * normal_pair(game.policy_random)[0]
        top = maximum(top, draw)
    game.choice[0] = argmax(game.policy_random, game.scores, game.arms, top)


class LinearThompson(Linear, GaussianDraws):
    """Agrawal and Goyal (2013). Drawing an arm's prediction is the same as drawing its coefficients.

    Example:
        >>> policy = LinearThompson()
        >>> known = policy.new_memory(arms=2, features=1, forgetting=0)
        >>> known.update(0, 1.0, np.array([-1.0]))
        >>> known.update(1, 1.0, np.array([1.0]))
        >>> policy.probabilities(known, np.array([1.0])).round(2)
        array([0.34, 0.66])
    """

    stage = linear_thompson

    def posterior(self, known: Regressions, context: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means, errors = known.predict(context)
        return means, self.exploration * errors
