"""Optuna's TPE with quicker forms of its slowest steps, which took most of a cheap trial's time.

The model is the same, and a test holds its density to that of Optuna's.
"""

from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import TPESampler
from optuna.samplers._tpe import probability_distributions as batched
from optuna.samplers._tpe.parzen_estimator import _ParzenEstimator
from optuna.trial import FrozenTrial

_KERNELS: dict[tuple[bool, bool], Any] = {
    (False, False): batched._BatchedTruncNormDistributions,
    (False, True): batched._BatchedTruncLogNormDistributions,
    (True, False): batched._BatchedDiscreteTruncNormDistributions,
    (True, True): batched._BatchedDiscreteTruncLogNormDistributions,
}
"""By whether the range has steps, and whether it is logarithmic."""


def speed_up(sampler: TPESampler, common: Mapping[str, BaseDistribution]) -> None:
    """`common` is the space that all earlier trials share, which a new sampler would work out again."""
    sampler._search_space = SimpleNamespace(calculate=lambda *_: dict(sorted(common.items())))  # pyright: ignore
    sampler._get_internal_repr = _observations  # pyright: ignore
    if sampler._parzen_estimator_parameters[1:3] == (True, False):  # The default widths of the kernels.
        sampler._parzen_estimator_cls = QuickEstimator


def _observations(
    trials: list[FrozenTrial], space: dict[str, BaseDistribution], _: Any
) -> dict[str, np.ndarray]:
    rows = [trial.params for trial in trials if space.keys() <= trial.params.keys()]
    columns = {name: [row[name] for row in rows] for name in space}
    for name, values in space.items():
        if isinstance(values, CategoricalDistribution):
            columns[name] = list(map(values.to_internal_repr, columns[name]))
    return {name: np.array(column, float) for name, column in columns.items()}


class QuickEstimator(_ParzenEstimator):
    """Finds all kernels' widths at once, and draws from them by rejection rather than by inversion."""

    def __init__(self, observations: dict[str, np.ndarray], space: dict[str, Any], *others: Any) -> None:
        numeric = [name for name, values in space.items() if not isinstance(values, CategoricalDistribution)]
        self._kernels = iter(
            _kernels([space[name] for name in numeric], [observations[name] for name in numeric])
        )
        super().__init__(observations, space, *others)

    def _calculate_numerical_distributions(
        self, observations: np.ndarray, search_space: Any, parameters: Any
    ) -> Any:
        values = search_space
        kind = _KERNELS[values.step is not None, values.log]
        return kind(*next(self._kernels), values.low, values.high, *filter(None, [values.step]))

    def sample(self, rng: np.random.RandomState, size: int) -> dict[str, np.ndarray]:
        mixture = self._mixture_distribution
        kernels = rng.choice(len(mixture.weights), size, p=mixture.weights)
        parts: dict[str, Any] = dict(zip(self._search_space, mixture.distributions, strict=True))
        numeric = {name: part for name, part in parts.items() if hasattr(part, "mu")}
        drawn = dict(zip(numeric, _truncated_normals(rng, list(numeric.values()), kernels), strict=True))
        for name, part in parts.items():
            if name not in numeric:
                shares = part.weights[kernels].cumsum(axis=1)[:, :-1]
                drawn[name] = (shares < rng.rand(size, 1)).sum(axis=1).astype(float)
                continue
            values = np.exp(drawn[name]) if part.is_log else drawn[name]
            if part.step:
                values = part.low + np.round((values - part.low) / part.step) * part.step
            drawn[name] = values.clip(part.low, part.high) if part.step or part.is_log else values
        return {name: drawn[name] for name in parts}


def _kernels(ranges: list[Any], observations: list[np.ndarray]) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    """Each range's kernels, the prior last, as means and widths. A width is the wider gap to a neighbour."""
    if not ranges:
        return []
    means = np.array(observations, float)
    ends = np.array([[each.low - (each.step or 0) / 2, each.high + (each.step or 0) / 2] for each in ranges])
    if logs := [place for place, each in enumerate(ranges) if each.log]:
        means[logs], ends[logs] = np.log(means[logs]), np.log(ends[logs])
    low, high, count = ends[:, :1], ends[:, 1:], means.shape[1]
    order = np.arange(len(means))[:, None], means.argsort(axis=1)
    line = np.hstack([low, means[order], high])
    gaps = line[:, 1:] - line[:, :-1]
    if count > 1:
        gaps[:, [0, -1]] = 0  # The ends of the range are no neighbours.
    widths = np.empty_like(means)
    widths[order] = np.maximum(gaps[:, :-1], gaps[:, 1:])
    widths = widths.clip((high - low) / min(100, count + 2), high - low)
    return zip(np.hstack([means, (low + high) / 2]), np.hstack([widths, high - low]), strict=True)


def _truncated_normals(rng: np.random.RandomState, parts: list[Any], kernels: np.ndarray) -> np.ndarray:
    if not parts:
        return np.empty(0)
    low, high = np.array([[[part.adapted_low], [part.adapted_high]] for part in parts]).swapaxes(0, 1)
    # A trial may lie outside a range that was narrowed since. From within it, a third of the draws hit.
    means = np.array([part.mu for part in parts])[:, kernels].clip(low, high)
    spreads = np.array([part.sigma for part in parts])[:, kernels]
    values, missed = means.copy(), np.ones(means.shape, bool)
    while count := np.count_nonzero(missed):
        values[missed] = means[missed] + spreads[missed] * rng.standard_normal(count)
        missed = (values < low) | (values > high)
    return values
