"""Which parameters apply where. An objective does not declare that, so it is read from the points so far."""

from typing import NamedTuple

import numpy as np

from .cube import Cube


class Condition(NamedTuple):
    """`child` applied at exactly those points where `parent` had one of the `values` that are `on`."""

    child: int
    parent: int
    values: np.ndarray
    """Ascending."""
    on: np.ndarray
    is_choice: bool

    def holds(self, points: np.ndarray) -> np.ndarray:
        parents = points[:, self.parent]
        if self.is_choice:
            return np.isin(parents, self.values[self.on])
        return np.interp(parents, self.values, self.on) > 0.5


def find_conditions(cube: Cube, points: np.ndarray) -> list[Condition]:
    """A condition for each parameter that another explains, parents first.

    Of several possible parents, the one with the fewest values is taken.
    """
    applies = ~np.isnan(points)
    counts = applies.sum(axis=0)
    children = [child for child in np.argsort(-counts, kind="stable") if 0 < counts[child] < len(points)]
    if not children:
        return []
    levels = [np.unique(points[applies[:, place], place], return_inverse=True) for place in range(cube.size)]
    simplest_first = np.argsort([len(values) for values, _ in levels], kind="stable")

    def condition_of(child: int) -> Condition | None:
        is_above = applies[applies[:, child]].all(axis=0) & (counts > counts[child])
        for parent in simplest_first[is_above[simplest_first]]:
            values, codes = levels[parent]
            shares = np.bincount(codes, applies[applies[:, parent], child]) / np.bincount(codes)
            on = shares > 0
            is_choice = bool(cube.is_choice[parent])
            is_threshold = np.count_nonzero(np.diff(on)) == 1
            if (shares[on] == 1).all() and (is_choice or is_threshold):
                return Condition(child, parent, values, on, is_choice)
        return None

    return list(filter(None, map(condition_of, children)))


def masked(points: np.ndarray, conditions: list[Condition]) -> np.ndarray:
    """With NaN for each parameter whose condition does not hold."""
    points = points.copy()
    for condition in conditions:
        points[~condition.holds(points), condition.child] = np.nan
    return points
