"""The user's splitter, with some rows kept from all of its folds."""

import copy
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.model_selection import PredefinedSplit, check_cv
from sklearn.utils import _safe_indexing as rows_of
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.multiclass import type_of_target

from ....algorithms.statistics.splitting import Fold
from ...errors import InputError
from ...supervised.data.splits import Splits, make_splits, sealed_rows
from ...supervised.data.splitters import runs_forward

_NO_ROWS = np.empty(0, int)


class SealingSplitter:
    """A splitter that splits once, when scikit-learn first asks, so every candidate gets the same folds."""

    def __init__(self, cv: Any, estimator: Any, y: Any, *, seed: int, seals: bool) -> None:
        self._given = cv
        self._splitter: Any = copy.copy(check_cv(cv, y, classifier=is_classifier(estimator)))
        if getattr(self._splitter, "random_state", 0) is None:  # Or a resumed study would have other folds.
            self._splitter.random_state = seed
        self._has_classes = is_classifier(estimator)
        self._seed = seed
        self._seals = seals
        self.splits: Splits
        """Its `search` are the rows of the fit that is scored on the sealed ones."""

    def split(self, X: Any, y: Any = None, **params: Any) -> list[Fold]:
        if not hasattr(self, "splits"):
            self.splits = self._sealed(X, y, params)
        return self.splits.folds

    def get_n_splits(self, X: Any, y: Any = None, **params: Any) -> int:
        return len(self.split(X, y, **params))

    def get_metadata_routing(self) -> Any:
        return get_routing_for_object(self._given)

    def _sealed(self, X: Any, y: Any, params: dict[str, Any]) -> Splits:
        row_count = X.shape[0] if hasattr(X, "shape") else len(X)
        rows = np.arange(row_count)
        groups = params.get("groups")
        units = rows if groups is None else pd.factorize(np.asarray(groups).ravel())[0]
        if self._seals and self._splits_any_rows():
            with suppress(ValueError, InputError):  # Too few rows or groups would be left.
                return self._split_again(X, y, params, units)
        folds = [(rows[train], rows[test]) for train, test in self._splitter.split(X, y, **params)]
        if not self._seals or not folds or len(folds[-1][1]) < 2:
            return _unsealed(rows, folds, units)
        return self._within_the_last_fold(folds, rows, units)

    def _splits_any_rows(self) -> bool:
        """Whether the splitter is one of scikit-learn's that neither name rows nor read X."""
        kind = type(self._splitter)
        is_listed = kind is PredefinedSplit or kind.__name__ == "_CVIterableWrapper"
        return kind.__module__.startswith("sklearn.") and not is_listed

    def _split_again(self, X: Any, y: Any, params: dict[str, Any], units: np.ndarray) -> Splits:
        """Seal some rows first, and then let the user's splitter split the rest."""
        rows = np.arange(len(units))
        is_stratified = self._has_classes and y is not None and type_of_target(y) in ("binary", "multiclass")
        if is_stratified:
            strata = pd.factorize(np.asarray(y).ravel())[0]
            classes = int(strata.max()) + 1
        else:
            strata = np.zeros(len(rows), int)
            classes = 0
        is_forward = runs_forward(self._splitter, len(rows))
        has_groups = params.get("groups") is not None
        outer = make_splits(
            strata,
            classes=classes,
            units=rows if is_forward else units,
            seed=self._seed,
            grouped=has_groups and not is_forward,
            times=rows if is_forward else None,
            max_folds=1,
        )
        search = outer.search
        sealed = outer.sealed
        if is_stratified and not is_forward and not has_groups:
            # A class that has too few rows for every fold keeps them all.
            is_rare = np.bincount(strata[search]) < getattr(self._splitter, "n_splits", 0)
            sealed = sealed[~is_rare[strata[sealed]]]
            search = np.setdiff1d(rows, sealed)
        search_params = {name: rows_of(value, search) for name, value in params.items() if value is not None}
        search_y = None if y is None else rows_of(y, search)
        parts = self._splitter.split(search[:, None], search_y, **search_params)
        folds = [(search[train], search[test]) for train, test in parts]
        learnt = search[: len(search) - getattr(self._splitter, "gap", 0)]
        return Splits(learnt, sealed, rows, folds, outer.units, "")

    def _within_the_last_fold(self, folds: list[Fold], rows: np.ndarray, units: np.ndarray) -> Splits:
        """Seal part of the last fold's test rows.

        The folds may follow groups or an order that nothing else tells of, so their cut is kept.
        """
        train, test = folds[-1]
        count = min(len(test) // 2, round(sealed_rows(len(rows))))
        sealed = np.sort(np.random.default_rng(self._seed).permutation(test)[:count])

        def without_sealed(side: np.ndarray) -> np.ndarray:
            return side[~np.isin(side, sealed)]

        kept = [(without_sealed(first), without_sealed(second)) for first, second in folds]
        if not all(len(side) for fold in kept for side in fold):
            return _unsealed(rows, folds, units)
        return Splits(without_sealed(train), sealed, rows, kept, units, "")


def _unsealed(rows: np.ndarray, folds: list[Fold], units: np.ndarray) -> Splits:
    return Splits(rows, _NO_ROWS, rows, folds, units, "")
