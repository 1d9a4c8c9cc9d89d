"""TPE (Bergstra et al., 2011): candidates near the best points, and how typical of those each one is."""

import numpy as np

from .cube import Cube

_WIDTHS = (0.02, 0.05, 0.15, 0.4)
"""Of the moves to a neighbour, as shares of a range."""
_REDRAW_CHANCE = 0.15
"""Plus the move's width: the chance that a moving choice is drawn afresh. A choice has no small moves."""


class Parzen:
    """A density: the mean of a normal kernel at each point and of a flat one. Widths are as in Optuna."""

    def __init__(self, cube: Cube, points: np.ndarray) -> None:
        self._cube = cube
        self._points = points
        self._widths = _widest_gaps(points).clip(1 / min(100, len(points) + 2), 1)
        choices = np.maximum(cube.choices, 1)
        self._stray = choices / (len(points) + 1 + choices)
        """The chance that a kernel draws a choice at random."""

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        flat = self._cube.uniform(count, rng)
        kernels = rng.integers(len(self._points) + 1, size=count)
        nowhere = np.full(self._cube.size, np.nan)
        centres = np.vstack([self._points, nowhere])[kernels]
        widths = np.vstack([self._widths, nowhere])[kernels]
        numbers = _reflected(centres + widths * rng.standard_normal(centres.shape))
        choices = np.where(rng.random(centres.shape) < self._stray, flat, centres)
        drawn = np.where(self._cube.is_choice, choices, numbers)
        return np.where(np.isnan(drawn), flat, drawn)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """Relative to the flat one, over the parameters that apply."""
        offsets = points[:, None, :] - self._points
        numbers = -0.5 * (offsets / self._widths) ** 2 - np.log(np.sqrt(2 * np.pi) * self._widths)
        same = self._stray + (1 - self._stray) * np.maximum(self._cube.choices, 1)
        choices = np.where(offsets == 0, np.log(same), np.log(self._stray))
        logs = np.where(self._cube.is_choice, choices, numbers)
        kernels = np.where(np.isnan(offsets), 0.0, logs).sum(axis=2)
        return np.logaddexp.reduce(kernels, axis=1, initial=0.0) - np.log(len(self._points) + 1)


def neighbours(cube: Cube, parents: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Points near `parents`, most of all near the first. Each moves some parameters, by one of a few widths.

    A move past an end of its range stops there, as optima often lie at one.
    """
    flat = cube.uniform(count, rng)
    centres = parents[(len(parents) * rng.random(count) ** 2).astype(int)]
    shares = (1 / cube.size) ** rng.random((count, 1))  # From one parameter to all, on a logarithmic scale.
    dice = rng.random(centres.shape)
    moves = (dice < shares) | (dice == dice.min(axis=1, keepdims=True))
    widths = rng.choice(_WIDTHS, (count, 1))
    numbers = centres + widths * rng.standard_normal(centres.shape)
    moves_alone = moves.sum(axis=1, keepdims=True) == 1
    is_redrawn = moves_alone | (rng.random(centres.shape) < _REDRAW_CHANCE + widths)
    moved = np.where(cube.is_choice, np.where(is_redrawn, flat, centres), numbers.clip(0, 1))
    return np.where(np.isnan(centres), flat, np.where(moves, moved, centres))


def jumps(cube: Cube, point: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Copies of `point`, each with one parameter drawn afresh."""
    applies = ~np.isnan(point)
    redrawn = np.argmax(applies * rng.random((count, cube.size)), axis=1, keepdims=True)
    is_kept = applies & (np.arange(cube.size) != redrawn)
    return np.where(is_kept, point, cube.uniform(count, rng))


def _widest_gaps(points: np.ndarray) -> np.ndarray:
    """Along each axis, the wider of the gaps to a point's two neighbours."""
    order = np.argsort(points, axis=0)
    gaps = np.nan_to_num(np.diff(np.take_along_axis(points, order, axis=0), axis=0))
    none = np.zeros((1, points.shape[1]))
    widest = np.maximum(np.vstack([none, gaps]), np.vstack([gaps, none]))
    widths = np.empty_like(points)
    np.put_along_axis(widths, order, widest[: len(points)], axis=0)
    return widths


def _reflected(numbers: np.ndarray) -> np.ndarray:
    return 1 - np.abs(1 - np.abs(numbers) % 2)
