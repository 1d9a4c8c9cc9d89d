"""Contextual policies, over one ridge regression of reward on context for each arm."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .compiling import Stage, inlined
from .draws import argmax, normal_pair
from .game import Game
from .lanes import Lanes, Rows, anywhere, fma, full, maximum, sqrt, where
from .memory import Memory
from .policy import Policy, bounded, greedy
from .thompson import GaussianDraws
from .world import ARM, CONTEXT, REWARD, slot


@dataclass
class Regressions(Memory):
    """`grams[arm]` is ridge·I + Σ x xᵀ and `moments[arm]` is Σ reward·x, where x is (1, *context)."""

    grams: np.ndarray
    moments: np.ndarray

    def update(self, arm: int, reward: float, context: np.ndarray) -> None:
        x = np.concatenate([[1.0], context])
        self.seen += 1
        self.grams[arm] += x[:, None] * x
        self.moments[arm] += reward * x

    def rows(self) -> dict[str, np.ndarray]:
        roots = np.linalg.inv(np.linalg.cholesky(self.grams))
        return {
            "coefficients": np.linalg.solve(self.grams, self.moments[..., None]).ravel(),
            "roots": roots[:, *np.tril_indices(self.moments.shape[1])].ravel(),
        }

    def predict(self, context: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each arm's expected reward, and its standard error under unit noise."""
        x = np.concatenate([[1.0], context])
        solved = np.linalg.solve(self.grams, x)
        return (solved * self.moments).sum(axis=1), np.sqrt((solved * x).sum(axis=1))


# Over lanes, an arm keeps its coefficients and a lower triangle R with RᵀR = gram⁻¹, packed row after row.
# Updating the inverse itself loses positive definiteness in float32; a square root cannot.


@inlined
def _triangle(game: Game, arm: int) -> int:
    return arm * (game.features * (game.features + 1) // 2)


@inlined
def _dot(left: Rows, left_start: int, right: Rows, right_start: int, count: int) -> Lanes:
    total = full(0.0)
    for index in range(count):
        total = fma(left[left_start + index], right[right_start + index], total)
    return total


@inlined
def predict(game: Game, arm: int) -> tuple[Lanes, Lanes]:
    entry = _triangle(game, arm)
    variance = full(0.0)
    for i in range(game.features):
        projected = _dot(game.roots, entry, game.context, 0, i + 1)
        variance += projected * projected
        entry += i + 1
    mean = _dot(game.coefficients, arm * game.features, game.context, 0, game.features)
    return mean, sqrt(variance)


@Stage
def regress(game: Game) -> None:
    """Carlson's triangular square-root update (1973). It changes nothing in lanes that chose another arm."""
    row = slot(game, game.seen)
    gain = game.scratch
    for arm in range(game.arms):
        chosen = game.queue[row + ARM] == arm
        if not anywhere(chosen):
            continue
        entry = _triangle(game, arm)
        variance = full(1.0)
        for i in range(game.features):
            projected = where(chosen, _dot(game.roots, entry, game.queue, row + CONTEXT, i + 1), 0.0)
            grown = variance + projected * projected
            shrink = sqrt(variance / grown)
            pull = projected * shrink / variance
            gain[i] = 0.0
            for j in range(i + 1):
                root = game.roots[entry + j]
                game.roots[entry + j] = root * shrink - gain[j] * pull
                gain[j] += root * projected
            entry += i + 1
            variance = grown
        first = arm * game.features
        expected = _dot(game.coefficients, first, game.queue, row + CONTEXT, game.features)
        error = game.queue[row + REWARD] - expected
        for i in range(game.features):
            game.coefficients[first + i] += gain[i] * (error / variance)


@dataclass(frozen=True)
class Linear(Policy):
    exploration: float = bounded(1.0, 1e-6, 1e6)
    ridge: float = bounded(1.0, 1e-4, 1e9)
    learning = regress

    def new_memory(self, arms: int, features: int, forgetting: float) -> Regressions:
        width = features + 1
        return Regressions(np.tile(self.ridge * np.eye(width), (arms, 1, 1)), np.zeros((arms, width)))


@Stage
def linucb(game: Game) -> None:
    top = full(-math.inf)
    for arm in range(game.arms):
        mean, error = predict(game, arm)
        bound = mean + game.settings[0] * error
        game.scores[arm] = bound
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

    def probabilities(self, known: Regressions, context: Any = None) -> np.ndarray:
        return greedy(self._bounds(known, context))

    def scores(self, known: Regressions, rng: np.random.Generator, context: Any, count: int) -> np.ndarray:
        return self._bounds(known, context)[None]

    def _bounds(self, known: Regressions, context: np.ndarray) -> np.ndarray:
        means, errors = known.predict(context)
        return means + self.exploration * errors


@Stage
def linear_thompson(game: Game) -> None:
    top = full(-math.inf)
    for arm in range(game.arms):
        mean, error = predict(game, arm)
        noise = normal_pair(game.policy_random)[0]
        draw = mean + game.settings[0] * error * noise
        game.scores[arm] = draw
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
