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
_PARTS = 3
_ROWS_AT_ONCE = 10_000
_STEPS_A_DEVIATION = 16
_MAX_SHARE_EDITED, _MAX_SHARE_RELABELLED = 0.1, 0.25
_MIN_ROWS_TO_DOUBT = 20
_MAX_CHANGE_OF_SCALE = 5


@dataclass(frozen=True)
class TrainingRows:
    """Hashes, and no cells."""

    features: np.ndarray
    hashes: np.ndarray
    """In order, of the rows that those features tell apart."""
    labels: np.ndarray | None = None
    """For each of those."""
    without_some: Sequence[Sequence[np.ndarray]] = ()
    """Pairs of fewer features and the hashes of those, which still find a row after an edit."""
    rounded: Sequence[np.ndarray] = ()
    """The steps to which `features` are rounded and the hashes of that, which show a change of precision."""
    groups: Mapping[str, np.ndarray] = field(default_factory=dict)
    """By the name of their column."""
    latest: Mapping[str, float] = field(default_factory=dict)
    """The largest value of the first feature of each column of dates."""
    scale: Sequence[float] = ()
    """The mean and the deviation of a target of numbers."""

    @classmethod
    def of(cls, dataset: Dataset) -> "TrainingRows":
        count, encoder = len(dataset.units) - dataset.test_rows, dataset.encoder
        matrix, dated = dataset.encoded.values[:count], encoder.columns_of("date")
        units = dataset.units[:count]
        optional = encoder.plan.with_role(Role.OPTIONAL)
        # A new export may stamp old rows anew, so dates count only where they tell rows apart.
        for ignored in ([*dataset.marks, *dated], dataset.marks):
            is_used = [each.column not in (*ignored, *optional) for each in encoder.features]
            # A vector's last digits differ between machines.
            features = np.flatnonzero(
                is_used & np.array([each.part_of != "vector" for each in encoder.features])
            )
            hashes, firsts, share = _telling(row_hashes(matrix, features), units)
            if share > _MIN_TELLING_SHARE or not dated:
                break

        # A column's features go together, since an edit changes them all.
        part = pd.factorize(np.array([encoder.features[at].column for at in features]))[0] % _PARTS
        subsets = [features[part != each] for each in range(_PARTS) if 0 < np.sum(part == each) < len(part)]
        found = [(each, _telling_hashes(row_hashes(matrix, each), units)) for each in subsets]
        without_some = [[subset, its] for subset, its in found if its is not None]
        steps = _steps(matrix[:_ROWS_AT_ONCE, features], np.array(dataset.encoded.levels)[features])
        coarse = _telling_hashes(rounded_hashes(matrix, features, steps), units)
        names = [each.column for each in encoder.features]
        return cls(
            features,
            hashes,
            _label_hashes(dataset.target)[firsts],
            without_some,
            [] if coarse is None else [steps, coarse],
            {
                name: np.unique(_cell_hashes(dataset.group_cells[:count]))
                for name in filter(None, [dataset.group])
            },
            {name: float(np.nanmax(matrix[:, names.index(name)])) for name in dated},
            _scale(dataset.target),
        )

    def recognise(self, matrix: np.ndarray, target: Target, rows: np.ndarray) -> np.ndarray:
        """Which rows of `matrix`, encoded as in that study, it has learnt from. They are `rows` of `target`.

        Raises `InputError` where that cannot be told, or where it learnt other labels for them.
        """
        if self.scale and (scale := _scale(target)):
            (mean, new_mean), (narrow, wide) = (self.scale[0], scale[0]), sorted([self.scale[1], scale[1]])
            if wide > _MAX_CHANGE_OF_SCALE * narrow or abs(mean - new_mean) > _MAX_CHANGE_OF_SCALE * wide:
                raise InputError("its target was on another scale")
        hashes = row_hashes(matrix, self.features)
        is_known = np.isin(hashes, self.hashes)
        if self.labels is not None:
            old, new = self.labels[np.searchsorted(self.hashes, hashes[is_known])], _label_hashes(target)
            is_open = (old != 0) & (new[rows[is_known]] != 0)
            differs = (old != new[rows[is_known]])[is_open]
            if len(differs) >= _MIN_ROWS_TO_DOUBT and differs.mean() > _MAX_SHARE_RELABELLED:
                raise InputError("it has learnt other values of the target for the same rows")
        for features, known in self.without_some:
            is_known |= np.isin(row_hashes(matrix, features), known)
        if self.rounded:
            steps, known = self.rounded
            is_close = np.isin(rounded_hashes(matrix, self.features, steps), known)
            if np.mean(is_close & ~is_known) > _MAX_SHARE_EDITED:
                raise InputError("its rows seem to be here with other rounding, so they cannot all be told")
        return is_known

    def holds_groups(self, column: str, cells: pd.Series, matrix: np.ndarray) -> np.ndarray:
        """Which of `cells` name a group that it has learnt from, beyond those of the rows in `matrix`."""
        if column in self.groups:
            return np.isin(_cell_hashes(cells), self.groups[column])
        if not len(self.hashes) or np.isin(self.hashes, row_hashes(matrix, self.features)).mean() < 1:
            raise InputError(f"it was not split by {column}, so which of those it has learnt from is unknown")
        return np.zeros(len(cells), bool)


def _telling(hashes: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The hashes that only one unit has, a row of each, and their share of all.

    Equal rows in different units are equal by chance, as new rows will be.
    """
    order = np.argsort(hashes)
    ordered = hashes[order]
    is_new = np.append(True, ordered[1:] != ordered[:-1])
    if is_new.all():
        return ordered, order, 1.0
    starts, units = np.flatnonzero(is_new), units[order]
    is_telling = np.minimum.reduceat(units, starts) == np.maximum.reduceat(units, starts)
    firsts = np.minimum.reduceat(order, starts)
    return ordered[starts[is_telling]], firsts[is_telling], float(is_telling.mean())


def _telling_hashes(hashes: np.ndarray, units: np.ndarray) -> np.ndarray | None:
    """Those of `_telling`, if they are nearly all."""
    ordered = np.sort(hashes)  # Many times quicker than finding the order.
    if np.all(ordered[1:] != ordered[:-1]):
        return ordered
    found, _, share = _telling(hashes, units)
    return found if share > _MIN_TELLING_SHARE else None


def _scale(target: Target) -> list[float]:
    """By the mean absolute deviation, which one wild value moves little."""
    if target.classes:
        return []
    y = target.y[~np.isnan(target.y)]
    return [float(y.mean()), float(np.abs(y - y.mean()).mean())]


def _steps(matrix: np.ndarray, levels: np.ndarray) -> np.ndarray:
    deviations = np.ma.masked_invalid(matrix).std(axis=0).filled(0)
    return np.where((levels > 0) | (deviations == 0), 1, deviations / _STEPS_A_DEVIATION).astype(np.float32)


def _hashed(values: Any) -> np.ndarray:
    return pd.util.hash_pandas_object(pd.Series(values), index=False).to_numpy()  # pyright: ignore


def _cell_hashes(cells: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return _hashed([label_key(str(each)) for each in distinct])[codes]


def _label_hashes(target: Target) -> np.ndarray:
    """0 for a sealed label."""
    if target.classes:
        hashes = np.append(_cell_hashes(pd.Series(target.classes, dtype=object)), np.uint64(0))
        return hashes[target.y]
    amounts = target.y if target.exposure is None else target.y * target.exposure
    # To about one digit, which another export of the same numbers keeps.
    mantissas, exponents = np.frexp(amounts)
    hashes = _hashed(np.ldexp(np.round(mantissas, 2), exponents))
    return np.where(np.isnan(amounts), np.uint64(0), hashes | np.uint64(1))
