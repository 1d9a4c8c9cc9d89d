"""Choosing and fitting the generators of features for one set of training rows."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....algorithms.learning.crosses import Deviations, TargetMeans, screen_crosses, screen_deviations
from ....algorithms.learning.pairs import Pairs
from ....algorithms.learning.residuals import first_model
from ....algorithms.learning.text_scores import TextScores
from ....algorithms.learning.vector_scores import VectorScores
from ....algorithms.statistics.splitting import Fold, apart, deal, time_cuts
from ...predictors.with_features import Generator
from .rows import Rows

MAX_LEVELS = 251
"""A family sees no more. A longer list comes commonest first, so its tail is pooled as the last level."""
_MAX_GENERATED = 40
_MAX_CELLS = 8_000_000
"""These two limits hold for each generator."""
_MAX_SCREEN_ROWS = 10_000
_MAX_CLASSES = 20
_MAX_SCREEN_CLASSES = 3
_WEAK_ROUNDS = 10
"""A weak first model leaves in its residuals what trees learn only slowly."""
_ROUNDS_FOR_CROSSES = 30
_MAX_DISTINCT_SHARE_OF_A_CODE = 0.6
"""A numeric column with fewer distinct values than this share of the rows is tried as a code too."""
_MAX_TARGET_SPREADS = 5
"""A standardised target is clipped here."""

# Deviations: of a number from its mean within a group.
_FEW_VALUES = 10
"""The number must have more distinct values."""
_MAX_NUMERIC_GROUPS = 100
_MAX_DEVIATION_COLUMNS = 8
"""So many of the most important numbers are tried, and so many groupings."""
_CROSSES_A_DEVIATION = 5
"""Deviations get this many times less room than crosses."""

_INNER_FOLDS = 5
_LEAST_EVIDENCE = 1.65
"""In standard errors."""
_TIME_SHARES = np.array([0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9])

Block = tuple[Generator, np.ndarray]
"""A generator, and its columns for the rows that it was fitted on."""


class _Screening(NamedTuple):
    sample: np.ndarray
    residuals: np.ndarray
    """Of a first model, on the sample."""
    distinct: dict[int, int]
    """Each column's count of distinct values, with the most important column first."""


def _always(train: Rows) -> list[Block]:
    """Numbers for free text, vectors and categories of many levels."""
    blocks: list[Block] = []
    text_spans = list(train.features.texts)
    if text_spans:
        blocks.append(TextScores.fit(train.values, text_spans, _targets(train, _MAX_CLASSES), _folds(train)))
    for span in train.features.vectors:
        targets = _targets(train, train.shape.classes)
        blocks.append(VectorScores.fit(train.values, span, targets, _folds(train)))
    long_lists = [[column] for column, count in enumerate(train.levels) if count > MAX_LEVELS]
    if long_lists:
        blocks.append(TargetMeans.fit(train.values, long_lists, _targets(train, _MAX_CLASSES), _folds(train)))
    return blocks


def _pairs(train: Rows) -> list[Block]:
    sample, residuals, distinct = _screening(train, _WEAK_ROUNDS)
    numbers = [column for column, count in distinct.items() if count > 2 and not train.levels[column]]
    pairs = Pairs.screen(sample, np.array(numbers, int), residuals, _room(train))
    return [(pairs, pairs(train.values))]


def _crosses(train: Rows) -> list[Block]:
    """Numbers that repeat are tried as codes too. They also stay as they are, so nothing is lost."""
    sample, residuals, distinct = _screening(train, _ROUNDS_FOR_CROSSES)
    levels = train.levels
    values = train.values
    targets = _targets(train, _MAX_SCREEN_CLASSES)

    most_codes = _MAX_DISTINCT_SHARE_OF_A_CODE * len(sample)
    codes = [column for column, count in distinct.items() if levels[column] or 1 < count < most_codes]
    crosses = screen_crosses(sample, codes, residuals, _room(train) // targets.shape[1])

    numbers = [column for column, count in distinct.items() if count > _FEW_VALUES and not levels[column]]
    groups = [
        column
        for column in codes
        if distinct[column] > 2 and (levels[column] or distinct[column] <= _MAX_NUMERIC_GROUPS)
    ]
    within = screen_deviations(
        sample,
        numbers[:_MAX_DEVIATION_COLUMNS],
        groups[:_MAX_DEVIATION_COLUMNS],
        residuals,
        _room(train) // _CROSSES_A_DEVIATION,
    )
    deviations = Deviations.fit(values, within)
    return [TargetMeans.fit(values, crosses, targets, _folds(train)), (deviations, deviations(values))]


_RECIPES: dict[str, Callable[[Rows], list[Block]]] = {"always": _always, "pairs": _pairs, "crosses": _crosses}


def fitted(train: Rows, name: str) -> tuple[list[Block], float]:
    """The generators of one recipe, fitted once for `train`, and the seconds that this took."""

    def fit() -> tuple[list[Block], float]:
        started = time.perf_counter()
        blocks = [(generator, columns) for generator, columns in _RECIPES[name](train) if columns.shape[1]]
        return blocks, time.perf_counter() - started

    return train.cached(("generators", name), fit)


def vectors_tell_more(train: Rows, vectors: np.ndarray) -> bool:
    """Whether these vectors of the rows predict a part of what a first model on their features misses."""
    residuals = _screening(train, _WEAK_ROUNDS).residuals
    rows = _screened_rows(train)
    _, scores = VectorScores.fit(vectors[rows], [0, vectors.shape[1]], residuals, _folds(train.subset(rows)))
    scores = np.nan_to_num(scores)
    # Where the scores are noise, each row's product is as often negative as positive.
    agreement = np.sum((scores - scores.mean(axis=0)) * residuals, axis=1)
    # Each of two rows has a say in the other's score, which doubles the variance.
    return bool(agreement.sum() > _LEAST_EVIDENCE * np.sqrt(2 * np.sum(agreement**2)))


def _screened_rows(train: Rows) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(len(train))[:_MAX_SCREEN_ROWS])


def _room(train: Rows) -> int:
    """How many columns a generator may add."""
    return int(min(_MAX_GENERATED, _MAX_CELLS / len(train), 2 * len(train) ** 0.5))


def _targets(train: Rows, most: int) -> np.ndarray:
    """The standardised target, or indicators: of the second of two classes, or of the `most` commonest."""
    y = train.y
    classes = train.shape.classes
    if classes == 2:
        return (y[:, None] == 1).astype(np.float32)
    if classes:
        commonest = np.argsort(-np.bincount(y, minlength=classes), kind="stable")[:most]
        return (y[:, None] == np.sort(commonest)).astype(np.float32)
    if train.shape.is_skewed and y.min() >= 0:
        y = np.sqrt(y)
    standardised = (y - y.mean()) / (y.std() or 1)
    return np.clip(standardised, -_MAX_TARGET_SPREADS, _MAX_TARGET_SPREADS).astype(np.float32)[:, None]


def _folds(train: Rows) -> list[Fold]:
    """Inner folds. Like the study's own, they keep groups and copies together, and run forward in time."""
    features = train.features
    rows = np.arange(len(train))
    units = rows if features.units is None else features.units[train.indices]
    if features.times is None:
        part_of = deal(units, np.zeros(len(rows), int), _INNER_FOLDS, np.random.default_rng(0))
        folds = [(rows[part_of != part], rows[part_of == part]) for part in range(_INNER_FOLDS)]
    else:
        times = features.times[train.indices]
        part_of = np.searchsorted(time_cuts(times, _TIME_SHARES), times, "right")
        later_parts = range(1, part_of.max() + 1)
        folds = [apart(rows[part_of < part], rows[part_of == part], units) for part in later_parts]
    return [(known, held_out) for known, held_out in folds if len(known) and len(held_out)]


def _screening(train: Rows, rounds: int) -> _Screening:
    """Fit a first model of so many rounds on a sample."""
    rows = _screened_rows(train)
    sample = train.features.take(train.indices[rows])
    columns = train.features.plain_columns
    blocks, _ = fitted(train, "always")
    inputs = np.hstack([sample[:, columns], *(generated[rows] for _, generated in blocks)])
    levels = [_levels_to_screen(train.levels[column]) for column in columns]
    residuals, gains = first_model(inputs, levels, _targets(train, _MAX_SCREEN_CLASSES)[rows], rounds)
    ranked = columns[np.argsort(-gains[: len(columns)], kind="stable")].tolist()
    distinct = {column: len(np.unique(sample[:, column])) for column in ranked}
    return _Screening(sample, residuals, distinct)


def _levels_to_screen(levels: int) -> int:
    """The first model reads a category of too many levels as a number."""
    return levels if levels <= MAX_LEVELS else 0
