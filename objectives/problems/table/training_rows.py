"""What a study keeps of its training rows, so that a later one can tell which of its own they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...features.labels import label_key
from ...reading import Role
from ...supervised.data.target import Target
from .dataset import Dataset
from .units import rounded_hashes, row_hashes

_MIN_TELLING_SHARE = 0.98
"""Features tell rows apart if more than this share of their hashes belong to a single unit."""
_PARTS = 3
"""The columns are dealt into so many parts, and rows are hashed again without each part."""
_ROWS_FOR_STEPS = 10_000
_STEPS_A_DEVIATION = 16
_MAX_SHARE_EDITED = 0.1
_MAX_SHARE_RELABELLED = 0.25
_MIN_ROWS_TO_DOUBT = 20
_MAX_CHANGE_OF_SCALE = 5


@dataclass(frozen=True)
class TrainingRows:
    """A study's training rows as hashes. No cell is kept."""

    features: np.ndarray
    hashes: np.ndarray
    """The sorted hashes of the rows that `features` tell apart."""
    labels: np.ndarray | None = None
    """The hash of the label of each row in `hashes`."""
    without_some: Sequence[Sequence[np.ndarray]] = ()
    """Pairs of fewer features and the hashes of those, which still find a row after an edit."""
    rounded: Sequence[np.ndarray] = ()
    """The steps to which `features` are rounded and the hashes of that, which show a change of precision."""
    groups: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The hashes of the groups, by the name of their column."""
    latest: Mapping[str, float] = field(default_factory=dict)
    """The largest value of the first feature of each column of dates."""
    scale: Sequence[float] = ()
    """The mean and the deviation of a target of numbers."""

    @classmethod
    def of(cls, dataset: Dataset) -> "TrainingRows":
        encoder = dataset.encoder
        count = len(dataset.units) - dataset.test_rows
        matrix = dataset.encoded.values[:count]
        units = dataset.units[:count]
        dated = encoder.columns_of("date")
        optional = encoder.plan.with_role(Role.OPTIONAL)
        names = [feature.column for feature in encoder.features]
        # A vector's last digits differ between machines.
        is_exact = np.array([feature.part_of != "vector" for feature in encoder.features])
        # A new export may stamp old rows anew, so dates count only where they tell rows apart.
        for ignored in ([*dataset.marks, *dated], dataset.marks):
            is_used = [name not in (*ignored, *optional) for name in names]
            features = np.flatnonzero(is_used & is_exact)
            hashes, firsts, share = _telling(row_hashes(matrix, features), units)
            if share > _MIN_TELLING_SHARE or not dated:
                break

        without_some = []
        for subset in _subsets(features, names):
            subset_hashes = _telling_hashes(row_hashes(matrix, subset), units)
            if subset_hashes is not None:
                without_some.append([subset, subset_hashes])

        steps = _steps(matrix[:_ROWS_FOR_STEPS, features], np.array(dataset.encoded.levels)[features])
        coarse = _telling_hashes(rounded_hashes(matrix, features, steps), units)
        rounded = [] if coarse is None else [steps, coarse]

        groups = {}
        if dataset.group:
            groups[dataset.group] = np.unique(_cell_hashes(dataset.group_cells[:count]))
        return cls(
            features=features,
            hashes=hashes,
            labels=_label_hashes(dataset.target)[firsts],
            without_some=without_some,
            rounded=rounded,
            groups=groups,
            latest={name: float(np.nanmax(matrix[:, names.index(name)])) for name in dated},
            scale=_scale(dataset.target),
        )

    def recognise(self, matrix: np.ndarray, target: Target, rows: np.ndarray) -> np.ndarray:
        """Which rows of `matrix` the earlier study has learnt from.

        `matrix` is encoded as in that study, and holds the `rows` of `target`. Raises `InputError` where the
        answer cannot be told, or where the study learnt other labels for those rows.
        """
        self._require_same_scale(target)
        hashes = row_hashes(matrix, self.features)
        is_known = np.isin(hashes, self.hashes)
        self._require_same_labels(hashes[is_known], target, rows[is_known])
        for features, known in self.without_some:
            is_known |= np.isin(row_hashes(matrix, features), known)
        if self.rounded:
            steps, known = self.rounded
            is_close = np.isin(rounded_hashes(matrix, self.features, steps), known)
            if np.mean(is_close & ~is_known) > _MAX_SHARE_EDITED:
                raise InputError("its rows seem to be here with other rounding, so they cannot all be told")
        return is_known

    def _require_same_scale(self, target: Target) -> None:
        if not self.scale or target.classes:
            return
        old_mean, old_deviation = self.scale
        new_mean, new_deviation = _scale(target)
        narrow, wide = sorted([old_deviation, new_deviation])
        if wide > _MAX_CHANGE_OF_SCALE * narrow or abs(old_mean - new_mean) > _MAX_CHANGE_OF_SCALE * wide:
            raise InputError("its target was on another scale")

    def _require_same_labels(self, hashes: np.ndarray, target: Target, rows: np.ndarray) -> None:
        """`hashes` are those of known rows, which are the `rows` of `target`."""
        if self.labels is None:
            return
        old = self.labels[np.searchsorted(self.hashes, hashes)]
        new = _label_hashes(target)[rows]
        is_unsealed = (old != 0) & (new != 0)
        differs = (old != new)[is_unsealed]
        if len(differs) >= _MIN_ROWS_TO_DOUBT and differs.mean() > _MAX_SHARE_RELABELLED:
            raise InputError("it has learnt other values of the target for the same rows")

    def holds_groups(self, column: str, cells: pd.Series, matrix: np.ndarray) -> np.ndarray:
        """Which of `cells` name a group that the study learnt from, beyond those of the rows in `matrix`."""
        if column in self.groups:
            return np.isin(_cell_hashes(cells), self.groups[column])
        if not len(self.hashes) or np.isin(self.hashes, row_hashes(matrix, self.features)).mean() < 1:
            raise InputError(f"it was not split by {column}, so which of those it has learnt from is unknown")
        return np.zeros(len(cells), bool)


def _subsets(features: np.ndarray, names: Sequence[str]) -> list[np.ndarray]:
    """`features` without each part of the columns in turn. `names` holds the column of every feature."""
    # A column's features go together, since an edit changes them all.
    column_codes, _ = pd.factorize(np.array([names[index] for index in features]))
    parts = column_codes % _PARTS
    return [features[parts != part] for part in range(_PARTS) if 0 < np.sum(parts == part) < len(parts)]


def _telling(hashes: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The hashes that only one unit has, a row of each, and their share of all.

    Equal rows in different units are equal by chance, as new rows will be.
    """
    order = np.argsort(hashes)
    ordered = hashes[order]
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    if is_new.all():
        return ordered, order, 1.0
    starts = np.flatnonzero(is_new)
    units = units[order]
    is_telling = np.minimum.reduceat(units, starts) == np.maximum.reduceat(units, starts)
    firsts = np.minimum.reduceat(order, starts)
    return ordered[starts[is_telling]], firsts[is_telling], float(is_telling.mean())


def _telling_hashes(hashes: np.ndarray, units: np.ndarray) -> np.ndarray | None:
    """The hashes that only one unit has, if they are nearly all; otherwise None."""
    ordered = np.sort(hashes)  # Many times quicker than finding the order.
    if np.all(ordered[1:] != ordered[:-1]):
        return ordered
    telling, _, share = _telling(hashes, units)
    return telling if share > _MIN_TELLING_SHARE else None


def _scale(target: Target) -> list[float]:
    """The mean, and the mean absolute deviation, which one wild value moves little. Empty for classes."""
    if target.classes:
        return []
    y = target.y[~np.isnan(target.y)]
    return [float(y.mean()), float(np.abs(y - y.mean()).mean())]


def _steps(matrix: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The step to which each feature is rounded: 1 for codes and constants."""
    deviations = np.ma.masked_invalid(matrix).std(axis=0).filled(0)
    return np.where((levels > 0) | (deviations == 0), 1, deviations / _STEPS_A_DEVIATION).astype(np.float32)


def _hashed(values: Any) -> np.ndarray:
    return pd.util.hash_pandas_object(pd.Series(values), index=False).to_numpy()  # pyright: ignore


def _cell_hashes(cells: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return _hashed([label_key(str(cell)) for cell in distinct])[codes]


def _label_hashes(target: Target) -> np.ndarray:
    """A hash of each row's label, and 0 for a sealed label."""
    if target.classes:
        hashes = np.append(_cell_hashes(pd.Series(target.classes, dtype=object)), np.uint64(0))
        return hashes[target.y]
    amounts = target.y if target.exposure is None else target.y * target.exposure
    # To about one digit, which another export of the same numbers keeps.
    mantissas, exponents = np.frexp(amounts)
    hashes = _hashed(np.ldexp(np.round(mantissas, 2), exponents))
    return np.where(np.isnan(amounts), np.uint64(0), hashes | np.uint64(1))
