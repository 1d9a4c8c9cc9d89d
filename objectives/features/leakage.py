"""Columns that predict the target too well to be known before it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..reading import Words
from ..reading.text import words
from .encoders import Feature

_MAX_ROWS = 3_000
_MIN_ROWS = 30
_MAX_CLASS_ERROR = 0.04
_MAX_RANK_ERROR = 0.002
_MAX_LINEAR_ERROR = 1e-6
_MAX_LINEAR_FEATURES = 300
_MAX_SHARE_UNSORTED = 0.02
_FIRST_YEAR = 1700
_LAST_YEAR = 2100
_LEAST_CHANCE = 0.001
_MAX_TERMS = 5
_MAX_NAMED = 5
_QUICK_CHECK_ROWS = 100
"""A few rows rule most columns out."""
_COPY_TOLERANCE = 1e-7
_MIN_SHARE_OF_NUMBERED_NAMES = 0.9
_MAX_SMOOTH_SPREAD = 1.15
"""The distance between the quartiles of a smooth target's steps, in medians."""
_MIN_SHARE_PRESENT = 0.8
_MAX_SHARE_OF_GAPS = 0.05
_MIN_SHARE_OF_COMPLETE_ROWS = 0.5
_MIN_WEIGHT = 1e-3
_ADVICE = (
    "If that is not known when a prediction is needed, the score will not hold: leave it out with --drop."
)


def is_copy(values: np.ndarray, y: np.ndarray, *, classes: bool) -> bool:
    """Whether a column is the target again: the same numbers, or one label for each class."""
    are_same = _are_same_classes if classes else _are_same_numbers
    if not are_same(values[:_QUICK_CHECK_ROWS], y[:_QUICK_CHECK_ROWS]) or not are_same(values, y):
        return False
    if len(y) < _MIN_ROWS:
        return False
    _, counts = np.unique(y, return_counts=True)
    return len(y) - counts.max() >= _MIN_ROWS / 3


def _are_same_classes(values: np.ndarray, y: np.ndarray) -> bool:
    return np.array_equal(_numbered(values), _numbered(y))


def _are_same_numbers(values: np.ndarray, y: np.ndarray) -> bool:
    return values.dtype.kind in "iuf" and np.allclose(values, y, rtol=_COPY_TOLERANCE, atol=0)


def names_its_class(names: Words, y: np.ndarray) -> bool:
    """Whether nearly every numbered name holds a word that only one class has, as cat.17.jpg does."""
    rows = _sample(y, classes=True)
    cells = names.array.take(names[rows].codes).fill_null("").to_pylist()
    numbered_share = np.mean([any(map(str.isdigit, cell)) for cell in cells])
    if numbered_share < _MIN_SHARE_OF_NUMBERED_NAMES:  # They are sentences, and no names.
        return False
    pairs = pd.DataFrame({"word": list(map(words, cells)), "label": y[rows]}).explode("word")
    by_word: Any = pairs.groupby("word")["label"]
    is_telling = (by_word.transform("nunique") == 1) & (by_word.transform("size") >= _MIN_ROWS / 3)
    is_named = is_telling.groupby(level=0).any().to_numpy()
    # One class may be that of all the names without such a word.
    unnamed_by_class = np.bincount(y[rows][~is_named], minlength=1)
    errors = unnamed_by_class.sum() - unnamed_by_class.max()
    outside_largest_class = len(rows) - np.bincount(y[rows]).max()
    return bool(errors <= _MAX_CLASS_ERROR * outside_largest_class)


def was_numbered_after_sorting(numbers: np.ndarray, y: np.ndarray, *, classes: bool) -> bool:
    """Whether serial numbers only tell each row's place in a table that was sorted by its target."""
    if np.nanmin(numbers) >= _FIRST_YEAR and np.nanmax(numbers) <= _LAST_YEAR:
        return False
    if classes:
        return _class_error(numbers, y) <= _MAX_CLASS_ERROR
    steps = np.diff(y[np.argsort(numbers, kind="stable")])
    is_sorted = min(np.mean(steps > 0), np.mean(steps < 0)) <= _MAX_SHARE_UNSORTED * np.mean(steps != 0)
    # A dose or a time moves the target in steps like each other, or like their neighbours. The steps of a
    # sorted sample are random: their quartiles lie 1.6 medians apart.
    low, middle, high = np.quantile(np.abs(steps), [0.25, 0.5, 0.75])
    is_smooth = high - low < _MAX_SMOOTH_SPREAD * middle or np.median(np.abs(np.diff(steps))) < middle / 2
    return bool(is_sorted and not is_smooth)


def tells_nothing(numbers: np.ndarray, y: np.ndarray, *, classes: bool) -> bool:
    """Whether the target is alike in each tenth of the numbers, as far as chance allows."""
    from scipy import stats

    outcome = (y == np.bincount(y).argmax()) if classes else y
    tenths = np.array_split(outcome[np.argsort(numbers, kind="stable")].astype(np.float64), 10)
    return np.ptp(y) == 0 or bool(stats.kruskal(*tenths).pvalue > _LEAST_CHANCE)


def _numbered(values: np.ndarray) -> np.ndarray:
    """A code for each value, in the order of first rows, so that two spellings of the classes are equal."""
    return pd.factorize(values, use_na_sentinel=False)[0]


def leaks(matrix: np.ndarray, features: Sequence[Feature], y: np.ndarray, *, classes: bool) -> list[str]:
    """A warning for each column that alone settles `y`, or else for a few whose weighted sum is `y`."""
    rows = _sample(y, classes=classes)
    plain = [index for index, feature in enumerate(features) if not feature.part_of]
    matrix = matrix[rows][:, plain]
    features = [features[index] for index in plain]
    y = np.asarray(y)[rows]
    if not plain or len(y) < _MIN_ROWS or np.all(y == y[0]):
        return []
    if classes:
        _, target = np.unique(y, return_inverse=True)
        settles = [_class_error(values, target) <= _MAX_CLASS_ERROR for values in matrix.T]
    else:
        target = np.searchsorted(np.sort(y), y).astype(np.float64)
        settles = [_rank_error(values, target) <= _MAX_RANK_ERROR for values in matrix.T]
    leaking = [feature.column for feature, flag in zip(features, settles, strict=True) if flag]
    named = list(dict.fromkeys(leaking))
    if named or classes:
        return [
            f"Column {column!r} gives the target away: alone it predicts it almost perfectly. {_ADVICE}"
            for column in named[:_MAX_NAMED]
        ]
    numeric = [index for index, feature in enumerate(features) if feature.levels is None]
    summed = [features[numeric[term]] for term in _linear_terms(matrix[:, numeric], y)]
    terms = dict.fromkeys(repr(feature.column) for feature in summed)
    if not terms:
        return []
    return [f"The target is a weighted sum of {' and '.join(terms)}, which gives it away. {_ADVICE}"]


def _sample(y: np.ndarray, *, classes: bool) -> np.ndarray:
    """Some rows, in random order so that the file's own order cannot help. Rare classes keep all rows."""
    generator = np.random.default_rng(0)
    rows = generator.choice(len(y), min(len(y), 100 * _MAX_ROWS), replace=False)
    if not classes or len(rows) <= _MAX_ROWS:
        return rows[:_MAX_ROWS]
    _, codes, counts = np.unique(np.asarray(y)[rows], return_inverse=True, return_counts=True)
    chance_to_keep = _MAX_ROWS / len(counts) / counts[codes]
    return rows[generator.random(len(rows)) < chance_to_keep]


def _neighbours(values: np.ndarray) -> np.ndarray:
    """For each row, the other row that is nearest in this column. Gaps are nearest to gaps."""
    order = np.argsort(values, kind="stable")
    steps = np.diff(np.nan_to_num(values[order].astype(np.float64), nan=1e300))
    looks_back = np.append(np.inf, steps) <= np.append(steps, np.inf)
    nearest = np.empty_like(order)
    nearest[order] = order[np.arange(len(order)) + np.where(looks_back, -1, 1)]
    return nearest


def _class_error(values: np.ndarray, y: np.ndarray) -> float:
    """The neighbour's error as a share of a random row's. Too few rows outside one class prove nothing."""
    shares = np.bincount(y) / len(y)
    if (1 - shares.max()) * len(y) < _MIN_ROWS / 3:
        return 1.0
    return float(np.mean(y[_neighbours(values)] != y) / (1 - np.sum(shares**2)))


def _rank_error(values: np.ndarray, ranks: np.ndarray) -> float:
    """The share of the ranks' variance that the column leaves unexplained, where it is filled in."""
    present = ~np.isnan(values)
    if present.mean() >= _MIN_SHARE_PRESENT:
        values = values[present]
        ranks = ranks[present]
    spread = 2 * ranks.var()
    if not spread:
        return 1.0
    return float(np.mean((ranks[_neighbours(values)] - ranks) ** 2) / spread)


def _linear_terms(matrix: np.ndarray, y: np.ndarray) -> list[int]:
    """The few columns that give y exactly by least squares, if there are such."""
    usable = np.flatnonzero(np.isnan(matrix).mean(axis=0) <= _MAX_SHARE_OF_GAPS)
    complete = ~np.isnan(matrix[:, usable]).any(axis=1)
    if complete.mean() < _MIN_SHARE_OF_COMPLETE_ROWS:
        usable = np.flatnonzero(~np.isnan(matrix).any(axis=0))
        complete = np.ones(len(y), bool)
    x = _standardised(matrix[complete][:, usable])
    y = _standardised(y[complete])
    by_correlation = np.argsort(-np.abs(y @ x))
    likeliest = np.sort(by_correlation[: min(_MAX_LINEAR_FEATURES, len(y) // 3)])
    x = x[:, likeliest]
    gram = x.T @ x
    moments = x.T @ y

    def fit(terms: list[int]) -> tuple[np.ndarray, bool]:
        """The least-squares weights of these columns, and whether they give y exactly."""
        weights = np.linalg.lstsq(gram[np.ix_(terms, terms)], moments[terms], rcond=1e-11)[0]
        error = np.mean((y - x[:, terms] @ weights) ** 2)
        return weights, bool(error <= _MAX_LINEAR_ERROR)

    weights, is_exact = fit(list(range(x.shape[1])))
    terms = np.flatnonzero(np.abs(weights) > _MIN_WEIGHT).tolist()
    if not is_exact or len(terms) > 4 * _MAX_TERMS:
        return []
    # Columns that repeat others share their weight, so each term is dropped if the rest are still exact.
    for lightest in sorted(terms, key=lambda term: abs(weights[term])):
        if len(terms) == 1:
            break
        fewer = [term for term in terms if term != lightest]
        _, is_exact = fit(fewer)
        if is_exact:
            terms = fewer
    if len(terms) > _MAX_TERMS:
        return []
    return usable[likeliest[terms]].tolist()


def _standardised(values: np.ndarray) -> np.ndarray:
    centred = values.astype(np.float64) - values.mean(axis=0, dtype=np.float64)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 0, spread, 1)
