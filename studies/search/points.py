"""The points of a discrete space that have been tried, as a tree that knows when a branch is spent.

It needs no declared space: a path is the parameters of one trial in the order they were asked for.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution

from ...objectives.space import Choice, Float, Int
from ...storage.optuna_adapter.trials import Param
from .strategy import SAMPLERS

MAX_DISCRETE_VALUES = 1000
_MAX_GRID_VALUES = 20
_GRID_POINTS = 5

Values = Callable[[str, BaseDistribution], Sequence[float] | None]
"""The values that a sampler may give a parameter, in Optuna's internal form; None if endless."""


@dataclass(frozen=True)
class Tried:
    branches: Mapping[tuple[str, float], "Tried"] = field(default_factory=dict)
    left: float = 1
    """At least this many points are untried: an unexplored branch counts as one, a real range as endless."""

    @property
    def spent(self) -> bool:
        return not self.left

    @property
    def endless(self) -> bool:
        return self.left == math.inf

    def after(self, name: str, value: float) -> "Tried":
        """The branch of the points that begin with this value."""
        if self.endless and not self.branches:
            return self
        return self.branches.get(_key(name, value), Tried())

    def along(self, path: Sequence[Param]) -> "Tried":
        """The branch of the points that begin with this path."""
        branch = self
        for name, value, _ in path:
            branch = branch.after(name, value)
        return branch

    def adding(self, path: Sequence[Param], values_of: Values) -> "Tried":
        """A new tree, in which the point at the end of `path` has been tried."""
        if not path:
            if self.branches or self.endless:
                return self
            return Tried(left=0)
        name, value, distribution = path[0]
        values = values_of(name, distribution)
        if values is None:
            return ENDLESS
        key = _key(name, value)
        branch = self.branches.get(key, Tried()).adding(path[1:], values_of)
        branches = {**self.branches, key: branch}
        explored = _keys(name, tuple(values)) & branches.keys()
        left_in_explored = sum(branches[other].left for other in explored)
        return Tried(branches, len(values) - len(explored) + left_in_explored)


ENDLESS = Tried(left=math.inf)


@lru_cache(maxsize=256)
def _keys(name: str, values: tuple[float, ...]) -> frozenset[tuple[str, float]]:
    return frozenset(_key(name, value) for value in values)


def _key(name: str, value: float) -> tuple[str, float]:
    """0.1 + 0.2 and 0.3 are one point of a stepped range."""
    if value == int(value):
        return name, value
    return name, float(f"{value:.12g}")


def values_within(declared: Mapping[str, BaseDistribution], sampler: str) -> Values:
    """A declared range overrides that of an earlier trial, since it may have been widened."""
    if sampler not in SAMPLERS:  # A user's own sampler may repeat a point, as it does in Optuna.
        return lambda name, distribution: None
    values_of = grid_values if sampler == "grid" else every_value
    return lambda name, distribution: values_of(declared.get(name, distribution))


@lru_cache(maxsize=256)
def _range(low: float, step: float, count: int) -> list[float]:
    return [low + step * index for index in range(count)]


def _distinct(distribution: Choice) -> list[float]:
    """Optuna stores a choice that is listed twice as the first of them."""
    places: dict[Any, float] = {}
    for place, choice in enumerate(distribution.choices):
        is_nan = choice != choice
        key = "not a number" if is_nan else choice
        places.setdefault(key, place)
    return list(places.values())


def every_value(distribution: Any) -> Sequence[float] | None:
    """The values of a discrete distribution; None if it is continuous, or has too many to count."""
    if isinstance(distribution, Choice):
        return _distinct(distribution)
    if distribution.single():
        return [distribution.low]
    if distribution.step is None:
        return None
    count = round((distribution.high - distribution.low) / distribution.step) + 1
    if count > MAX_DISCRETE_VALUES:
        return None
    return _range(distribution.low, distribution.step, count)


def grid_values(distribution: Any) -> Sequence[float]:
    """Every value of a short range or a choice; five spread over any other."""
    values = every_value(distribution)
    if values is not None and (isinstance(distribution, Choice) or len(values) <= _MAX_GRID_VALUES):
        return values
    assert isinstance(distribution, Float | Int)
    low = distribution.low
    step = distribution.step
    spread = np.geomspace if distribution.log else np.linspace
    points = spread(low, distribution.high, _GRID_POINTS)
    if step is not None:
        points = low + np.round((points - low) / step) * step
    return np.unique(points).tolist()
