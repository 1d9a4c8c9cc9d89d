"""Folds from a user's `cv`: a number, a scikit-learn splitter, or pairs of row numbers."""

import copy
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from ....algorithms.statistics.splitting import Fold
from ...errors import InputError
from ..settings import GivenFolds

_MIN_NAMED_FOLDS = 3
"""Two are always left to the search."""
_LEAST_OF_THE_SHARE = 2 / 3
"""Named folds are sealed until they hold this part of the share that is wanted."""


def is_count(cv: Any) -> bool:
    if isinstance(cv, Integral) and int(cv) < 2:
        raise InputError(f"cv needs at least 2 folds, not {cv}.")
    return isinstance(cv, Integral)


def runs_forward(cv: Any, rows: int) -> bool:
    """Whether `cv` only trains on earlier rows, as `TimeSeriesSplit` does. Then the latest are sealed."""
    if cv is None or is_count(cv) or _names_rows(cv):
        return False
    with suppress(ValueError, TypeError):  # It needs labels or groups, and `folds_of` will give it those.
        folds = copy.deepcopy(cv).split(np.zeros((rows, 1)))
        return all(max(train) < min(held_out) for train, held_out in folds)
    return False


def last_named_folds(cv: Any, places: np.ndarray, share: float) -> np.ndarray | None:
    """Which rows the last of three or more folds hold out, where `cv` names rows; about `share` of them.

    Such folds may follow groups or an order that nothing else tells of, which a random share would break.
    """
    if cv is None or not _names_rows(cv):
        return None
    folds = list(cv.split())
    if len(folds) < _MIN_NAMED_FOLDS:
        return None
    is_held_out = np.zeros(len(places), bool)
    for _, held_out in reversed(folds[2:]):
        is_held_out |= np.isin(places, held_out)
        if is_held_out.mean() >= _LEAST_OF_THE_SHARE * share:
            break
    return is_held_out if is_held_out.any() else None


def folds_of(
    cv: Any, rows: np.ndarray, y: np.ndarray, groups: np.ndarray | None, places: np.ndarray | None, seed: int
) -> list[Fold]:
    """The folds of the search's `rows`. Folds that name the user's rows lose the sealed ones."""
    from sklearn.model_selection import TimeSeriesSplit

    if _names_rows(cv):
        users_numbers = rows if places is None else places[rows]
        folds = [
            (rows[np.isin(users_numbers, train)], rows[np.isin(users_numbers, held_out)])
            for train, held_out in cv.split()
        ]
        return [(train, held_out) for train, held_out in folds if len(held_out)]
    splitter = TimeSeriesSplit(cv) if is_count(cv) else copy.deepcopy(cv)
    if getattr(splitter, "random_state", 0) is None:  # Or a resumed study would have other folds.
        splitter.random_state = seed
    grouping = () if groups is None else (groups[rows],)
    try:
        folds = splitter.split(np.zeros((len(rows), 1)), y[rows], *grouping)
        return [(rows[train], rows[held_out]) for train, held_out in folds]
    except ValueError as error:
        hint = " Give the table a group." if groups is None and "groups" in str(error) else ""
        raise InputError(f"cv cannot split the {len(rows):,} search rows: {error}{hint}") from error


def _names_rows(cv: Any) -> bool:
    from sklearn.model_selection import PredefinedSplit

    if not (is_count(cv) or hasattr(cv, "split")) or isinstance(cv, str):
        raise InputError(f"cv takes a number, a scikit-learn splitter or pairs of row numbers, not {cv!r}.")
    return isinstance(cv, GivenFolds | PredefinedSplit)
