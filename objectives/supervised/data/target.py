"""What is to be predicted: numbers, or classes under the user's own labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...errors import InputError, require_known
from ...features.labels import LabelIndex, label_key

MAX_CLASSES = 200
TASKS = ("binary", "multiclass", "regression")
_NO_AND_YES = ({"0", "1"}, {"-1", "1"}, {"false", "true"}, {"no", "yes"})
_MAX_MEAN_IN_SPREADS = 1e4
_MIN_SPREAD = 0.01
_MAX_SPREAD = 1e9
"""Beyond these three limits, a target is extreme. See `Target.frame_of_reference`."""


def as_rates(
    counts: np.ndarray, weights: np.ndarray | None, exposure: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rates and their weights. Weighted by their exposure, rates have the Poisson deviance of the counts."""
    rates = counts / exposure
    if weights is None:
        return rates, exposure
    return rates, weights * exposure


@dataclass(frozen=True)
class Target:
    name: str
    y: np.ndarray
    """Numbers, or positions in `classes`."""
    classes: list[Any]
    """JSON values; empty for regression."""
    weights: np.ndarray | None = None
    """For each row, how many rows it counts as."""
    exposure: np.ndarray | None = None
    """Each row's, over the mean. `y` then holds counts divided by it, and `weights` are multiplied by it."""

    def __post_init__(self) -> None:
        if len(self.classes) > MAX_CLASSES:
            raise InputError(
                f"{self.name!r} has {len(self.classes):,} classes, and the limit is {MAX_CLASSES}. "
                "Check that it is the right target, or merge its rare classes."
            )
        if len(np.unique(self.y)) < 2:
            only = self.classes[int(self.y[0])] if self.classes else float(self.y[0])
            raise InputError(
                f"{self.name!r} has only one class or value, {only!r}, so there is nothing to learn."
            )

    @property
    def task(self) -> str:
        if not self.classes:
            return "regression"
        if len(self.classes) == 2:
            return "binary"
        return "multiclass"

    def without(self, rows: np.ndarray) -> "Target":
        """With those rows' labels blanked: -1 for a class, NaN for a number."""
        if self.classes:
            y = self.y.astype(np.int64)
            y[rows] = -1
        else:
            y = self.y.astype(np.float64)
            y[rows] = np.nan
        return replace(self, y=y)

    def per_exposure(self, exposure: np.ndarray) -> "Target":
        y, weights = as_rates(self.y, self.weights, exposure)
        return replace(self, y=y, weights=weights, exposure=exposure)

    def followed_by(self, y: np.ndarray, weights: np.ndarray | None, exposure: np.ndarray | None) -> "Target":
        """With further rows, such as those of a test file."""
        further = {"y": y, "weights": weights, "exposure": exposure}
        joined: dict[str, Any] = {}
        for name, values in further.items():
            if values is not None:
                joined[name] = np.append(getattr(self, name), values)
        return replace(self, **joined)

    def frame_of_reference(self, rows: np.ndarray) -> tuple[float, float]:
        """An origin and a unit in which tree libraries can learn the target; 0 and 1 unless it is extreme.

        They hold labels or gains in float32, and take a gain below a fixed size for none.
        """
        mean = float(self.y[rows].mean())
        spread = float(self.y[rows].std())
        if self.classes or not spread:
            return 0.0, 1.0
        origin = mean if abs(mean) > _MAX_MEAN_IN_SPREADS * spread else 0.0
        unit = 1.0 if _MIN_SPREAD < spread < _MAX_SPREAD else spread
        return origin, unit

    def weights_of(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]

    def place_of(self, label: Any) -> int:
        """The position in `classes` of a class that an option names."""
        place = LabelIndex(self.classes).find(label)
        if place < 0:
            require_known(f"class of {self.name!r} named", str(label), [str(known) for known in self.classes])
        return place

    def positive(self, named: Any, rows: np.ndarray, *, by_rarity: bool = False) -> int:
        """Of two classes: the one named; or else 1, true or yes, unless `by_rarity`; or else the rarer."""
        if len(self.classes) != 2:
            return 1
        if named is not None:
            return self.place_of(named)
        keys = [label_key(str(label)) for label in self.classes]
        if not by_rarity and set(keys) in _NO_AND_YES:
            return int(keys[1] in ("1", "true", "yes"))
        share_of_second = np.average(self.y[rows], weights=self.weights_of(rows))
        return int(share_of_second <= 0.5)
