"""What a model that was tuned for strangers misses about the groups that it knows, as in a mixed model."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..statistics.jackknife import Scored

_PULLS = (0.3, 1.0, 3.0, 10.0)


class Shrinkage(NamedTuple):
    pull: float
    """How many rows without any effect each group is taken to have, besides its own."""
    is_factor: bool
    """Whether effects multiply the outputs, as they must for probabilities and counts."""


def shrinkages(outputs: np.ndarray) -> list[Shrinkage]:
    """The shrinkages that are worth trying on such outputs."""
    factors = [Shrinkage(pull, is_factor=True) for pull in _PULLS]
    if outputs.shape[1] > 1:
        return factors
    shifts = [Shrinkage(pull, is_factor=False) for pull in _PULLS]
    if outputs.min() > 0:
        return shifts + factors
    return shifts


@dataclass(frozen=True)
class GroupEffects:
    column: int
    """The feature that names a row's group."""
    groups: np.ndarray
    """In order."""
    effects: np.ndarray
    is_factor: bool

    @classmethod
    def fit(cls, column: int, groups: np.ndarray, scored: Scored, how: Shrinkage) -> Self:
        """From each row's group, which may be NaN, and the model's outputs for those rows."""
        is_named = ~np.isnan(groups)
        names, group = np.unique(groups[is_named], return_inverse=True)
        y, outputs, weights = scored
        counts = np.ones(len(y)) if weights is None else weights / weights.mean()
        weighted = [(values * counts[:, None])[is_named] for values in _by_row(y, outputs)]
        totals = [_totals(values, group) for values in weighted]
        return cls(column, names, _effects(totals, how), how.is_factor)

    def __call__(self, values: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """The outputs of new groups stay as they are."""
        groups = values[:, self.column]
        places = np.minimum(np.searchsorted(self.groups, groups), len(self.groups) - 1)
        is_known = self.groups[places] == groups
        return np.where(is_known[:, None], _moved(outputs, self.effects[places], self.is_factor), outputs)


def moved_by_the_others(groups: np.ndarray, y: np.ndarray, outputs: np.ndarray, how: Shrinkage) -> np.ndarray:
    """Each row's outputs, with the effect that the other rows of its group show."""
    _, group = np.unique(groups, return_inverse=True)
    others = [_totals(values, group)[group] - values for values in _by_row(y, outputs)]
    return _moved(outputs, _effects(others, how), how.is_factor)


def _by_row(y: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What was seen, what was expected, and a count of 1."""
    classes = outputs.shape[1]
    seen = np.eye(classes)[y] if classes > 1 else y[:, None]
    return seen, outputs, np.ones((len(y), 1))


def _totals(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(group, column) for column in values.T])


def _effects(totals: list[np.ndarray], how: Shrinkage) -> np.ndarray:
    """(Σy − Σμ) / (n + pull); or (Σy + pull·m) / (Σμ + pull·m), where m is a usual output."""
    seen, expected, rows = totals
    if not how.is_factor:
        return (seen - expected) / (rows + how.pull)
    prior = how.pull
    if seen.shape[1] == 1:
        prior *= expected.sum() / rows.sum()
    return (np.maximum(seen, 0) + prior) / (expected + prior)


def _moved(outputs: np.ndarray, effects: np.ndarray, is_factor: bool) -> np.ndarray:
    if not is_factor:
        return outputs + effects
    moved = outputs * effects
    if moved.shape[1] > 1:
        return moved / moved.sum(axis=1, keepdims=True)
    return moved
