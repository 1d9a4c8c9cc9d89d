"""Gaussian process regression over a search space, in NumPy alone.

Importing SciPy's optimisers would take longer than sampling a hundred trials.
"""

from typing import NamedTuple

import numpy as np

from ..learning.kernels import squared_distances
from .cube import Cube

_FITTING_STEPS = 16
_FIRST_STEP = 0.3
"""Of a prior's deviation."""
_STEP_GROWTH = 1.2
_STEP_SHRINKAGE = 0.5
"""Rprop's factors on a step, for a slope that keeps its sign and for one that changes it."""
_USUAL_LENGTH = 0.6
_USUAL_NOISE = 0.01
# The deviations of the priors, on a logarithmic scale.
_LENGTH_SPREAD = 0.75
_TREND_SPREAD = 1.5
_NOISE_SPREAD = 2.0
_MAX_SPREADS = 4
_JITTER = 1e-8
"""Of the largest variance. It keeps the covariance invertible where a cubic fits the targets exactly."""


class Kernel(NamedTuple):
    """k(a, b) = Matérn 5/2 of |a − b| / lengths, + trend · φ(a)·φ(b), + noise where a is b.

    φ is a cubic in each number and a level for each choice. Such a sum of separate effects is learnt from
    far fewer points than the Matérn part, which adds the interactions and the detail.
    """

    lengths: np.ndarray
    """For each parameter. A long one also shrinks its part of φ, so that an idle parameter drops out."""
    trend: float
    noise: float


class _Embedded(NamedTuple):
    """Points as a kernel sees them."""

    scaled: np.ndarray
    basis: np.ndarray


def prior_kernel(cube: Cube) -> Kernel:
    """Lengths grow with the root of the dimension, as distances do (Hvarfner et al., 2024)."""
    lengths = _USUAL_LENGTH * np.sqrt(cube.size) * np.where(cube.is_choice, 2.0, 1.0)
    return Kernel(lengths, 1.0, _USUAL_NOISE)


def fit_kernel(cube: Cube, points: np.ndarray, targets: np.ndarray) -> Kernel:
    """The likeliest kernel under log-normal priors, by Rprop (Riedmiller and Braun, 1993)."""
    prior = prior_kernel(cube)
    centre = np.log([*prior.lengths, prior.trend, prior.noise])
    spread = np.array([*[_LENGTH_SPREAD] * cube.size, _TREND_SPREAD, _NOISE_SPREAD])
    unscaled = _embed(cube, points)
    logs = centre.copy()
    steps = _FIRST_STEP * spread
    signs = np.zeros(len(logs))
    for _ in range(_FITTING_STEPS):
        slopes = _likelihood_slopes(cube, _kernel_of(logs), unscaled, targets) - (logs - centre) / spread**2
        agreement = signs * np.sign(slopes)
        steps[agreement > 0] *= _STEP_GROWTH
        steps[agreement < 0] *= _STEP_SHRINKAGE
        signs = np.where(agreement < 0, 0.0, np.sign(slopes))
        logs = (logs + signs * steps).clip(centre - _MAX_SPREADS * spread, centre + _MAX_SPREADS * spread)
    return _kernel_of(logs)


class Process:
    """The posterior, with the likeliest constant mean and overall variance."""

    def __init__(self, cube: Cube, kernel: Kernel, points: np.ndarray, targets: np.ndarray) -> None:
        self._cube = cube
        self._kernel = kernel
        self._points = points
        self._seen = self._embedded(points)
        self._inverse = self._inverted(self._seen)
        self._level, self._duals, self._variance = _solve(self._inverse, targets)
        self.targets = targets
        self.fitted = targets - kernel.noise * self._duals
        """The mean at each of its own points: the targets without their noise."""
        self.left_out = targets - self._duals / np.diag(self._inverse)
        """Each target as all the others would have predicted it."""
        self.noise = float(np.sqrt(self._variance * kernel.noise))
        """The deviation of a target from the mean."""

    def mean(self, points: np.ndarray) -> np.ndarray:
        return self._level + _covariance(self._embedded(points), self._seen) @ self._duals

    def predict(self, points: np.ndarray, pending: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Means and deviations, without the noise. `pending` points count as known to have their means."""
        seen = self._seen
        inverse = self._inverse
        if len(pending):
            seen = self._embedded(np.vstack([self._points, pending]))
            inverse = self._inverted(seen)
        new = self._embedded(points)
        covariance = _covariance(new, seen)
        means = self._level + covariance[:, : len(self._duals)] @ self._duals
        unexplained = 1 + np.sum(new.basis**2, axis=1) - np.sum(covariance @ inverse * covariance, axis=1)
        return means, np.sqrt(self._variance * np.maximum(unexplained, 1e-10))

    def skill(self, count: int) -> float:
        """The rank correlation of the lowest `count` targets with their left-out predictions."""
        best = np.argsort(self.targets, kind="stable")[:count]
        predicted = self.left_out[best]
        actual = self.targets[best]
        agreements = np.sign(predicted[:, None] - predicted) * np.sign(actual[:, None] - actual)
        return float(agreements.sum() / max(np.abs(agreements).sum(), 1))

    def _embedded(self, points: np.ndarray) -> _Embedded:
        return _scaled(self._cube, self._kernel, _embed(self._cube, points))

    def _inverted(self, rows: _Embedded) -> np.ndarray:
        return _inverse(_covariance(rows, rows), self._kernel.noise)


def _kernel_of(logs: np.ndarray) -> Kernel:
    values = np.exp(logs)
    return Kernel(values[:-2], values[-2], values[-1])


def _owners(cube: Cube) -> np.ndarray:
    """For each column of φ, the parameter that it stands for."""
    numbers = np.flatnonzero(~cube.is_choice)
    return np.concatenate([cube.columns, numbers, numbers])


def _embed(cube: Cube, points: np.ndarray) -> _Embedded:
    """Before any kernel scales them. φ holds Legendre's polynomials, sized to weigh as much as the Matérn."""
    features = cube.features(points)
    x = 2 * features[:, ~cube.is_choice[cube.columns]]
    basis = np.hstack([features, x**2 - 1 / 3, 1.5 * x * (x**2 - 0.6)])
    return _Embedded(features, basis * np.sqrt(6 / cube.size) * prior_kernel(cube).lengths[_owners(cube)])


def _scaled(cube: Cube, kernel: Kernel, rows: _Embedded) -> _Embedded:
    basis = rows.basis * (np.sqrt(kernel.trend) / kernel.lengths[_owners(cube)])
    return _Embedded(rows.scaled / kernel.lengths[cube.columns], basis)


def _matern(left: _Embedded, right: _Embedded) -> tuple[np.ndarray, np.ndarray]:
    """The kernel (1 + d + d²/3) · exp(−d), and its part (1 + d) · exp(−d), with d = √5 · distance.

    It works in place, since fresh memory for each step would take as long as the arithmetic.
    """
    squares = squared_distances(left.scaled, right.scaled)
    squares *= 5
    near = np.sqrt(squares)
    decay = np.negative(near)
    np.exp(decay, out=decay)
    near += 1
    near *= decay
    kernel = squares
    kernel *= decay
    kernel /= 3
    kernel += near
    return kernel, near


def _covariance(left: _Embedded, right: _Embedded) -> np.ndarray:
    covariance, _ = _matern(left, right)
    covariance += left.basis @ right.basis.T
    return covariance


def _inverse(covariance: np.ndarray, noise: float) -> np.ndarray:
    """The inverse of `covariance` with the noise, which is added in place."""
    covariance.flat[:: len(covariance) + 1] += noise + _JITTER * covariance.diagonal().max()
    return np.linalg.inv(covariance)


def _solve(inverse: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray, float]:
    """The constant mean, the duals and the overall variance."""
    weights = inverse.sum(axis=0)
    level = weights @ targets / weights.sum()
    duals = inverse @ (targets - level)
    return level, duals, max((targets - level) @ duals / len(targets), 1e-12)


def _likelihood_slopes(cube: Cube, kernel: Kernel, unscaled: _Embedded, targets: np.ndarray) -> np.ndarray:
    """By the logarithms of the lengths, the trend and the noise (Rasmussen and Williams, 2006, eq. 5.9)."""
    rows = _scaled(cube, kernel, unscaled)
    scaled, basis = rows
    matern, near = _matern(rows, rows)
    matern_slope = near * (-5 / 6)  # By the squared distance.
    inverse = _inverse(matern + basis @ basis.T, kernel.noise)
    _, duals, variance = _solve(inverse, targets)
    by_covariance = (np.outer(duals, duals / variance) - inverse) / 2
    by_square = by_covariance * matern_slope
    by_feature = 2 * (by_square.sum(axis=0) @ scaled**2 - np.sum(scaled * (by_square @ scaled), axis=0))
    by_basis = np.sum(basis * (by_covariance @ basis), axis=0)
    by_length = -2 * (np.bincount(cube.columns, by_feature) + np.bincount(_owners(cube), by_basis))
    return np.append(by_length, [by_basis.sum(), kernel.noise * np.trace(by_covariance)])
