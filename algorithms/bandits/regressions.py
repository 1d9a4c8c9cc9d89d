"""The memory of contextual policies: one ridge regression of reward on context for each arm."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .compiling import Stage, inlined
from .experience import Experience
from .game import Game
from .lanes import Lanes, Rows, anywhere, fma, full, sqrt, where
from .memory import Memory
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

    def including(self, experience: Experience) -> Self:
        grams, moments = self.grams + experience.grams, self.moments + experience.moments
        return type(self)(grams, moments, seen=self.seen + experience.seen)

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
    entry, variance = _triangle(game, arm), full(0.0)
    for i in range(game.features):
        projected = _dot(game.roots, entry, game.context, 0, i + 1)
        variance += projected * projected
        entry += i + 1
    return _dot(game.coefficients, arm * game.features, game.context, 0, game.features), sqrt(variance)


@Stage
def regress(game: Game) -> None:
    """Carlson's triangular square-root update (1973). It changes nothing in lanes that chose another arm."""
    row, gain = slot(game, game.seen), game.scratch
    for arm in range(game.arms):
        chosen = game.queue[row + ARM] == arm
        if not anywhere(chosen):
            continue
        entry, variance = _triangle(game, arm), full(1.0)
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
            entry, variance = entry + i + 1, grown
        first = arm * game.features
        error = game.queue[row + REWARD] - _dot(
            game.coefficients, first, game.queue, row + CONTEXT, game.features
        )
        for i in range(game.features):
            game.coefficients[first + i] += gain[i] * (error / variance)
