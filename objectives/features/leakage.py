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
_YEARS = 1700, 2100
_LEAST_CHANCE = 0.001
_MAX_TERMS = 5
_MAX_NAMED = 5
_ADVICE = (
    "If that is not known when a prediction is needed, the score will not hold: leave it out with --drop."
)


def is_copy(values: np.ndarray, y: np.ndarray, *, classes: bool) -> bool:
    """Whether a column is the target again: the same numbers, or one label for each class."""
    for rows in slice(100), slice(None):  # A few rows rule most columns out.
        if classes and not np.array_equal(_numbered(values[rows]), _numbered(y[rows])):
            return False
        if not classes and not (values.dtype.kind in "iuf" and np.allclose(values[rows], y[rows], 1e-7, 0)):
            return False
    return len(y) >= _MIN_ROWS and len(y) - np.unique(y, return_counts=True)[1].max() >= _MIN_ROWS / 3


def names_its_class(names: Words, y: np.ndarray) -> bool:
    """Whether nearly every numbered name holds a word that only one class has, as cat.17.jpg does."""
    rows = _sample(y, classes=True)
    cells = names.array.take(names[rows].codes).fill_null("").to_pylist()
    if np.mean([any(map(str.isdigit, cell)) for cell in cells]) < 0.9:  # They are sentences, and no names.
        return False
    pairs = pd.DataFrame({"word": list(map(words, cells)), "label": y[rows]}).explode("word")
    by_word: Any = pairs.groupby("word")["label"]
    is_telling = (by_word.transform("nunique") == 1) & (by_word.transform("size") >= _MIN_ROWS / 3)
    is_named = is_telling.groupby(level=0).any().to_numpy()
    # One class may be that of all the names without such a word.
    others = np.bincount(y[rows][~is_named], minlength=1)
    return bool(others.sum() - others.max() <= _MAX_CLASS_ERROR * (len(rows) - np.bincount(y[rows]).max()))


def was_numbered_after_sorting(numbers: np.ndarray, y: np.ndarray, *, classes: bool) -> bool:
    """Whether serial numbers only tell each row's place in a table that was sorted by its target."""
    if _YEARS[0] <= np.nanmin(numbers) and np.nanmax(numbers) <= _YEARS[1]:
        return False
    if classes:
        return _class_error(numbers, y) <= _MAX_CLASS_ERROR
    steps = np.diff(y[np.argsort(numbers, kind="stable")])
    is_sorted = min(np.mean(steps > 0), np.mean(steps < 0)) <= _MAX_SHARE_UNSORTED * np.mean(steps != 0)
    # A dose or a time moves the target in steps like each other, or like their neighbours. The steps of a
    # sorted sample are random: their quartiles lie 1.6 medians apart.
    low, middle, high = np.quantile(np.abs(steps), [0.25, 0.5, 0.75])
    is_smooth = high - low < 1.15 * middle or np.median(np.abs(np.diff(steps))) < middle / 2
    return bool(is_sorted and not is_smooth)


def tells_nothing(numbers: np.ndarray, y: np.ndarray, *, classes: bool) -> bool:
    """Whether the target is alike in each tenth of the numbers, as far as chance allows."""
    from scipy import stats

    outcome = (y == np.bincount(y).argmax()) if classes else y
    tenths = np.array_split(outcome[np.argsort(numbers, kind="stable")].astype(np.float64), 10)
    return np.ptp(y) == 0 or bool(stats.kruskal(*tenths).pvalue > _LEAST_CHANCE)


def _numbered(values: np.ndarray) -> np.ndarray:
    """In the order of their first rows, so that two spellings of the same classes come out equal."""
    return pd.factorize(values, use_na_sentinel=False)[0]


def leaks(matrix: np.ndarray, features: Sequence[Feature], y: np.ndarray, *, classes: bool) -> list[str]:
    """A warning for each column that alone settles `y`, or else for a few whose weighted sum is `y`."""
    rows = _sample(y, classes=classes)
    plain = [at for at, feature in enumerate(features) if not feature.part_of]
    matrix, features, y = matrix[rows][:, plain], [features[at] for at in plain], np.asarray(y)[rows]
    if not plain or len(y) < _MIN_ROWS or np.all(y == y[0]):
        return []
    if classes:
        target = np.unique(y, return_inverse=True)[1]
        settles = [_class_error(values, target) <= _MAX_CLASS_ERROR for values in matrix.T]
    else:
        target = np.searchsorted(np.sort(y), y).astype(np.float64)
        settles = [_rank_error(values, target) <= _MAX_RANK_ERROR for values in matrix.T]
    named = list(dict.fromkeys(each.column for each, flag in zip(features, settles, strict=True) if flag))
    if named or classes:
        return [
            f"Column {column!r} gives the target away: alone it predicts it almost perfectly. {_ADVICE}"
            for column in named[:_MAX_NAMED]
        ]
    numeric = [at for at, feature in enumerate(features) if feature.levels is None]
    terms = dict.fromkeys(repr(features[numeric[at]].column) for at in _linear_terms(matrix[:, numeric], y))
    if not terms:
        return []
    return [f"The target is a weighted sum of {' and '.join(terms)}, which gives it away. {_ADVICE}"]


def _sample(y: np.ndarray, *, classes: bool) -> np.ndarray:
    """In random order, so that the file's own order cannot help. Rare classes keep all their rows."""
    generator = np.random.default_rng(0)
    rows = generator.choice(len(y), min(len(y), 100 * _MAX_ROWS), replace=False)
    if not classes or len(rows) <= _MAX_ROWS:
        return rows[:_MAX_ROWS]
    _, codes, counts = np.unique(np.asarray(y)[rows], return_inverse=True, return_counts=True)
    return rows[generator.random(len(rows)) < _MAX_ROWS / len(counts) / counts[codes]]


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
    if present.mean() >= 0.8:
        values, ranks = values[present], ranks[present]
    spread = 2 * ranks.var()
    return float(np.mean((ranks[_neighbours(values)] - ranks) ** 2) / spread) if spread else 1.0


def _linear_terms(matrix: np.ndarray, y: np.ndarray) -> list[int]:
    """The few columns that give y exactly by least squares, if there are such."""
    usable = np.flatnonzero(np.isnan(matrix).mean(axis=0) <= 0.05)
    complete = ~np.isnan(matrix[:, usable]).any(axis=1)
    if complete.mean() < 0.5:
        usable, complete = np.flatnonzero(~np.isnan(matrix).any(axis=0)), np.ones(len(y), bool)
    x, y = _standardised(matrix[complete][:, usable]), _standardised(y[complete])
    likeliest = np.sort(np.argsort(-np.abs(y @ x))[: min(_MAX_LINEAR_FEATURES, len(y) // 3)])
    x = x[:, likeliest]
    gram, moments = x.T @ x, x.T @ y

    def fit(terms: list[int]) -> tuple[np.ndarray, bool]:
        weights = np.linalg.lstsq(gram[np.ix_(terms, terms)], moments[terms], rcond=1e-11)[0]
        return weights, bool(np.mean((y - x[:, terms] @ weights) ** 2) <= _MAX_LINEAR_ERROR)

    weights, is_exact = fit(list(range(x.shape[1])))
    terms = np.flatnonzero(np.abs(weights) > 1e-3).tolist()
    if not is_exact or len(terms) > 4 * _MAX_TERMS:
        return []
    # Columns that repeat others share their weight.
    for term in sorted(terms, key=lambda at: abs(weights[at])):
        if len(terms) > 1 and fit(fewer := [at for at in terms if at != term])[1]:
            terms = fewer
    return usable[likeliest[terms]].tolist() if len(terms) <= _MAX_TERMS else []


def _standardised(values: np.ndarray) -> np.ndarray:
    centred = values.astype(np.float64) - values.mean(axis=0, dtype=np.float64)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 0, spread, 1)
