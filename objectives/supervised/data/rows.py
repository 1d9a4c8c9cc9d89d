"""Labelled rows as a family sees them."""

import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ....algorithms.learning.calibration import LINKS

T = TypeVar("T")

MAX_BINS = 255
_MIN_BINS = 63
_ROWS_A_BIN_FOR_CLASSES = 40
_ROWS_A_BIN_FOR_NUMBERS = 8
_MIN_SAMPLED_OF_A_CLASS = 3


def bins_for(rows: int, classes: int) -> int:
    """On few rows, fine bins cost most of a booster's time. But a number's error lies in the thin tails."""
    rows_a_bin = _ROWS_A_BIN_FOR_CLASSES if classes else _ROWS_A_BIN_FOR_NUMBERS
    return int(np.clip(rows // rows_a_bin, _MIN_BINS, MAX_BINS))


@dataclass(frozen=True)
class Shape:
    """What a family may know of a problem when it sets its space. It rests on search rows alone."""

    rows: int
    features: int
    classes: int
    """0 for regression."""
    metric: str
    """The built-in metric that a fit should aim at, on the target as it is given to the fit."""
    has_categories: bool = False
    is_skewed: bool = False
    """The target is never negative and has a long upper tail, as prices and counts do."""
    device: str = "cpu"
    origin: float = 0.0
    unit: float = 1.0
    """Trees learn (y − origin) / unit. See `Target.frame_of_reference`."""
    quantile: float = 0.5
    """Where the metric is pinball."""
    link: str | None = None
    """Fits are given this function of the target, where the metric measures relative errors."""
    monotone: Sequence[int] = ()
    """For each plain column, 1 if the output may only rise with it, -1 if only fall, else 0; or empty."""
    is_sparse: bool = False
    labels: Sequence[Any] = ()
    """The user's name for each class."""
    bins: int = MAX_BINS
    """Into how many bins a booster cuts a numeric column."""
    scores_labels: bool = False
    """Whether the metric takes the predicted classes rather than their probabilities."""

    @property
    def cells(self) -> int:
        """A measure of the work in one pass over the rows."""
        return self.rows * self.features * max(self.classes - 1, 1)


@dataclass
class Cached:
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        """Work that later trials can reuse, such as binned or standardised columns."""
        with self._cache.setdefault(("lock", key), threading.Lock()):
            if key not in self._cache:
                self._cache[key] = make()
            return self._cache[key]

    def forget(self, *keys: Hashable) -> None:
        """Drop these keys from the cache, or else everything."""
        for key in keys or list(self._cache):
            self._cache.pop(key, None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}}


@dataclass
class Features(Cached):
    """The inputs of every row, sealed ones included."""

    values: Any
    """A float32 array with rows first and NaN for gaps; a DataFrame for a user's own pipeline."""
    levels: Sequence[int]
    """For each column, its number of categories, or 0 if it is numeric."""
    seconds: float = 0.0
    """What they took to make, where a refit or a prediction has to make them again."""
    units: np.ndarray | None = None
    """For each row, the group that inner folds must keep together."""
    times: np.ndarray | None = None
    """For each row, where the rows have an order that inner folds must follow."""
    texts: Sequence[list[int]] = ()
    """The first and the end column of each run of word hashes."""
    vectors: Sequence[list[int]] = ()
    """The same for each run of a pretrained encoder's outputs."""
    encoding_seconds: Mapping[str, float] = field(default_factory=dict)
    """About what each pretrained encoder takes for a row. Only a prediction has to run them again."""

    @cached_property
    def plain_columns(self) -> np.ndarray:
        """The columns that are not part of a text or a vector."""
        in_runs = [column for first, end in [*self.texts, *self.vectors] for column in range(first, end)]
        return np.setdiff1d(np.arange(len(self.levels)), in_runs)

    def take(self, rows: np.ndarray) -> Any:
        """The values of the rows at these positions."""
        return getattr(self.values, "iloc", self.values)[rows]


@dataclass
class Rows(Cached):
    """Some of the problem's rows, with their labels. `indices` are their positions in `features`."""

    features: Features
    indices: np.ndarray
    y: np.ndarray
    """Numbers, or classes from 0. Some classes may be absent."""
    shape: Shape
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def values(self) -> Any:
        """The features of these rows."""
        return self.features.take(self.indices)

    @property
    def y_for_trees(self) -> np.ndarray:
        """The labels, with numbers measured from `Shape.origin` in `Shape.unit`."""
        if self.shape.classes:
            return self.y
        return (self.y - self.shape.origin) / self.shape.unit

    @property
    def levels(self) -> Sequence[int]:
        """For each column, its number of categories, or 0 if it is numeric."""
        return self.features.levels

    @property
    def monotone(self) -> list[int]:
        """`Shape.monotone`, and 0 for the generated features that follow."""
        generated = len(self.levels) - len(self.shape.monotone)
        return list(self.shape.monotone) + [0] * generated

    def subset(self, places: np.ndarray) -> "Rows":
        """The rows that `places` picks among these."""
        weights = None if self.weights is None else self.weights[places]
        return replace(self, indices=self.indices[places], y=self.y[places], weights=weights)

    def to_learn(self) -> "Rows":
        """As a fit is given them: the target through the link, and weights whose mean is 1."""
        if self.weights is None and not self.shape.link:
            return self
        weights = None if self.weights is None else self.weights / self.weights.mean()
        y = self.y
        if self.shape.link:
            to_link, _ = LINKS[self.shape.link]
            y = to_link(y)
        return self.cached("to learn", lambda: replace(self, y=y, weights=weights))

    def resampled(self) -> "Rows":
        """As many rows without weights, each repeated in proportion to its weight. No class is lost."""
        weights = self.weights
        if weights is None:
            return self

        def sample() -> Rows:
            order = np.random.default_rng(0).permutation(len(self))
            ends = weights[order].cumsum() / weights.mean()
            places = order[np.searchsorted(ends, np.arange(len(self)) + 0.5)]
            if self.shape.classes:
                _, first_of_class = np.unique(self.y, return_index=True)
                is_lost = ~np.isin(self.y[first_of_class], self.y[places])
                places = np.append(places, first_of_class[is_lost])
            return replace(self.subset(np.sort(places)), weights=None)

        return self.cached("resampled", sample)

    def at_most(self, count: int) -> "Rows":
        """A fixed sample of `count` rows, with the rarest classes first in line so that none is lost."""
        if len(self) <= count:
            return self

        def sample() -> Rows:
            keys = np.random.default_rng(0).random(len(self))
            is_near = keys <= np.partition(keys, count - 1)[count - 1]  # Only these need sorting.
            if self.shape.classes:
                near_counts = np.bincount(self.y[is_near], minlength=self.shape.classes)
                is_scarce = near_counts < _MIN_SAMPLED_OF_A_CLASS
                is_near |= is_scarce[self.y]
            near = np.flatnonzero(is_near)
            keys = keys[near]
            if self.shape.classes:
                y = self.y[near]
                order = np.lexsort((keys, y))
                rank_in_class = np.arange(len(y)) - np.searchsorted(y[order], y[order])
                keys[order[rank_in_class < _MIN_SAMPLED_OF_A_CLASS]] = -1
            chosen = np.sort(np.argsort(keys, kind="stable")[:count])
            shape = replace(self.shape, bins=min(self.shape.bins, bins_for(count, self.shape.classes)))
            return replace(self.subset(near[chosen]), shape=shape)

        return self.cached(("sample", count), sample)
