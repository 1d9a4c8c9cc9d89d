"""Choosing and fitting the generators of features for one set of training rows."""

import time
from collections.abc import Callable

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
_MAX_GENERATED, _MAX_CELLS = 40, 8_000_000  # for each generator
_MAX_SCREEN_ROWS = 10_000
_MAX_CLASSES, _MAX_SCREEN_CLASSES = 20, 3
_INNER_FOLDS = 5
_LEAST_EVIDENCE = 1.65
"""In standard errors."""
_TIME_SHARES = np.array([0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9])

Block = tuple[Generator, np.ndarray]
"""A generator, and its columns for the rows that it was fitted on."""


def _always(train: Rows) -> list[Block]:
    blocks: list[Block] = []
    if spans := list(train.features.texts):
        blocks.append(TextScores.fit(train.values, spans, _targets(train, _MAX_CLASSES), _folds(train)))
    for span in train.features.vectors:
        blocks.append(
            VectorScores.fit(train.values, span, _targets(train, train.shape.classes), _folds(train))
        )
    if long_lists := [[at] for at, count in enumerate(train.levels) if count > MAX_LEVELS]:
        blocks.append(TargetMeans.fit(train.values, long_lists, _targets(train, _MAX_CLASSES), _folds(train)))
    return blocks


def _pairs(train: Rows) -> list[Block]:
    # A weak first model leaves in its residuals what trees learn only slowly.
    sample, residuals, sizes = _screening(train, rounds=10)
    numbers = np.array([at for at, size in sizes.items() if size > 2 and not train.levels[at]], int)
    pairs = Pairs.screen(sample, numbers, residuals, _room(train))
    return [(pairs, pairs(train.values))]


def _crosses(train: Rows) -> list[Block]:
    """Numbers that repeat are tried as codes too. They also stay as they are, so nothing is lost."""
    sample, residuals, sizes = _screening(train, rounds=30)
    levels, values, targets = train.levels, train.values, _targets(train, _MAX_SCREEN_CLASSES)
    codes = [at for at, size in sizes.items() if levels[at] or 1 < size < 0.6 * len(sample)]
    crosses = screen_crosses(sample, codes, residuals, _room(train) // targets.shape[1])
    numbers = [at for at, size in sizes.items() if size > 10 and not levels[at]]
    groups = [at for at in codes if sizes[at] > 2 and (levels[at] or sizes[at] <= 100)]
    within = screen_deviations(sample, numbers[:8], groups[:8], residuals, _room(train) // 5)
    deviations = Deviations.fit(values, within)
    return [TargetMeans.fit(values, crosses, targets, _folds(train)), (deviations, deviations(values))]


_RECIPES: dict[str, Callable[[Rows], list[Block]]] = {"always": _always, "pairs": _pairs, "crosses": _crosses}


def fitted(train: Rows, name: str) -> tuple[list[Block], float]:
    """The generators of one recipe, fitted once for `train`, and the seconds that this took."""

    def fit() -> tuple[list[Block], float]:
        started = time.perf_counter()
        blocks = [block for block in _RECIPES[name](train) if block[1].shape[1]]
        return blocks, time.perf_counter() - started

    return train.cached(("generators", name), fit)


def vectors_tell_more(train: Rows, vectors: np.ndarray) -> bool:
    """Whether these vectors of the rows predict a part of what a first model on their features misses."""
    _, residuals, _ = _screening(train, rounds=10)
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
    return int(min(_MAX_GENERATED, _MAX_CELLS / len(train), 2 * len(train) ** 0.5))


def _targets(train: Rows, most: int) -> np.ndarray:
    """The standardised target, or indicators: of the second of two classes, or of the `most` commonest."""
    y, classes = train.y, train.shape.classes
    if classes:
        commonest = np.argsort(-np.bincount(y, minlength=classes), kind="stable")[:most]
        return (y[:, None] == ([1] if classes == 2 else np.sort(commonest))).astype(np.float32)
    y = np.sqrt(y) if train.shape.is_skewed and y.min() >= 0 else y
    return np.clip((y - y.mean()) / (y.std() or 1), -5, 5).astype(np.float32)[:, None]


def _folds(train: Rows) -> list[Fold]:
    """Like the study's own, they keep groups and copies together, and run forward in time."""
    features, indices, rows = train.features, train.indices, np.arange(len(train))
    units = rows if features.units is None else features.units[indices]
    if features.times is None:
        part = deal(units, np.zeros(len(rows), int), _INNER_FOLDS, np.random.default_rng(0))
        folds = [(rows[part != each], rows[part == each]) for each in range(_INNER_FOLDS)]
    else:
        part = np.searchsorted(
            time_cuts(features.times[indices], _TIME_SHARES), features.times[indices], "right"
        )
        folds = [apart(rows[part < each], rows[part == each], units) for each in range(1, part.max() + 1)]
    return [(known, held_out) for known, held_out in folds if len(known) and len(held_out)]


def _screening(train: Rows, rounds: int) -> tuple[np.ndarray, np.ndarray, dict[int, int]]:
    """A sample, a first model's residuals on it, and each column's count of values, by importance."""
    rows = _screened_rows(train)
    sample, columns = train.features.take(train.indices[rows]), train.features.plain_columns
    inputs = np.hstack([sample[:, columns], *(own[rows] for _, own in fitted(train, "always")[0])])
    levels = [train.levels[at] if train.levels[at] <= MAX_LEVELS else 0 for at in columns]
    residuals, gains = first_model(inputs, levels, _targets(train, _MAX_SCREEN_CLASSES)[rows], rounds)
    ranked = columns[np.argsort(-gains[: len(columns)], kind="stable")].tolist()
    return sample, residuals, {at: len(np.unique(sample[:, at])) for at in ranked}
