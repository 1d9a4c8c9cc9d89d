"""What a column's values show of how the rows were collected: sorted, by a clock, or in groups."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

_MIN_SORTED_SHARE = 0.9
_RUNS_A_CODE = 1.2
_MAX_UNEVENNESS = 0.15
_MAX_SHARE_OF_THE_LAST = 0.03
_MAX_STEEPENING = 8
_MAX_DISPERSION = 0.5
_MIN_CODES_A_BLOCK = 1.5
_MIN_CORRELATION = 0.3
_MIN_STANDARD_ERRORS = 2.3
"""Neighbours are alike if their correlation is above `_MIN_CORRELATION` and this far from 0."""
_FIXED_POINT_STEPS = 100
_REGULARITY_CONFIDENCE = 0.9995
_MIN_DIFFERING_SHARE = 0.2
"""Of random pairs of rows: more than this must differ in a value before its constancy says anything."""
_MAX_DIFFERING_WITHIN = 0.05
"""Rows of one code may differ in a constant value this many times as often as random rows do."""


def direction(values: np.ndarray, blocks: np.ndarray) -> int:
    """1 where the numbers nearly only rise down the rows of each block, -1 where they fall, and else 0."""
    steps = np.diff(values)[blocks[1:] == blocks[:-1]]
    rises = int(np.sum(steps > 0))
    falls = int(np.sum(steps < 0))
    if max(rises, falls) <= _MIN_SORTED_SHARE * (rises + falls):
        return 0
    return 1 if rises > falls else -1


def runs(*columns: np.ndarray) -> np.ndarray:
    """Each row's number of the run of rows that are equal in all of the columns."""
    changes = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return np.append(0, np.cumsum(changes))


def count_runs(codes: np.ndarray, blocks: np.ndarray) -> int:
    return int(runs(codes, blocks)[-1]) + 1


def count_pairs(codes: np.ndarray, blocks: np.ndarray) -> int:
    """How many different codes the blocks have, added up. Both count from 0."""
    return len(np.unique(blocks.astype(np.int64) * (codes.max() + 1) + codes))


def is_in_runs(codes: np.ndarray, blocks: np.ndarray, runs_a_code: float = _RUNS_A_CODE) -> bool:
    """Whether blocks have several codes, and the rows of each lie together."""
    pairs = count_pairs(codes, blocks)
    has_several_codes = pairs > _MIN_CODES_A_BLOCK * (blocks.max() + 1)
    return has_several_codes and count_runs(codes, blocks) <= runs_a_code * pairs


def ranks(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Each row's rank by the first part, then by the second and so on. Equal rows share theirs."""
    order = np.lexsort(parts[::-1])
    ranked = np.empty(len(order), int)
    ranked[order] = runs(*(part[order] for part in parts))
    return ranked


def place_in_block(blocks: np.ndarray) -> np.ndarray:
    """How far through its run of `blocks` each row is, from 0 to below 1."""
    firsts = np.searchsorted(blocks, blocks)
    return (np.arange(len(blocks)) - firsts) / np.bincount(blocks)[blocks]


def is_even(values: np.ndarray) -> bool:
    """Whether the values are spread evenly between their ends, as the readings of a clock are."""
    ordered = np.sort(values)
    middles = (np.searchsorted(ordered, ordered) + np.searchsorted(ordered, ordered, "right")) / 2
    if middles[0] == middles[-1]:
        return False
    by_value = (ordered - ordered[0]) / (ordered[-1] - ordered[0])
    by_rank = (middles - middles[0]) / (middles[-1] - middles[0])
    return bool(np.abs(by_value - by_rank).max() <= _MAX_UNEVENNESS)


def likeness(keys: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """How alike in `y` two rows are that share a key, and two whose keys are next to each other.

    1 is equal, and 0 is as alike as any two rows. `y` is rows by columns. Where no pair exists, it is 0.
    """
    order = np.lexsort((np.random.default_rng(0).random(len(keys)), keys))
    distances = np.sum(np.diff(y[order], axis=0) ** 2, axis=1) / (2 * y.var(axis=0).sum() or 1)
    is_same = np.diff(keys[order]) == 0

    def likeness_of(pairs: np.ndarray) -> float:
        if not pairs.any():
            return 0.0
        return 1 - float(distances[pairs].mean())

    return likeness_of(is_same), likeness_of(~is_same)


def neighbours_are_alike(keys: np.ndarray, y: np.ndarray) -> bool:
    """Whether the mean of `y` for each key, counted from 0, is clearly near that for the next."""
    means = np.column_stack([np.bincount(keys, column) for column in y.T]) / np.bincount(keys)[:, None]
    variances = means.var(axis=0)
    squared_steps = np.mean(np.diff(means, axis=0) ** 2, axis=0)
    correlation = 1 - squared_steps.sum() / (2 * variances.sum() or 1)
    least = max(_MIN_CORRELATION, _MIN_STANDARD_ERRORS / np.sqrt(len(means)))
    return bool(variances.any() and correlation > least)


def typical_size(codes: np.ndarray) -> float:
    """The size of the median row's group."""
    return float(np.median(np.bincount(codes)[codes]))


def has_regular_sizes(codes: np.ndarray) -> bool:
    """Whether the groups' sizes vary clearly less than if each row drew its code at random.

    Those sizes would be Poisson's with the zeros unseen: mean m = λ / (1 − e^−λ), variance m·(1 + λ − m).
    """
    sizes = np.bincount(codes)
    mean = sizes.mean()
    rate = mean
    for _ in range(_FIXED_POINT_STEPS):
        rate = mean * -np.expm1(-rate)
    dispersion = sizes.var() / max(mean * (1 + rate - mean), 1e-9)
    by_rare_chance = chdtri(len(sizes) - 1, _REGULARITY_CONFIDENCE) / len(sizes)
    return bool(dispersion < min(_MAX_DISPERSION, by_rare_chance))


def is_constant_within(values: np.ndarray, codes: np.ndarray) -> bool:
    """Whether rows of one code nearly always have one value, though other rows seldom share it."""
    first = np.unique(codes, return_index=True)[1][codes]
    is_later = first != np.arange(len(codes))
    within = np.mean(values[is_later] != values[first[is_later]])
    between = np.mean(values != np.random.default_rng(0).permutation(values))
    return bool(between > _MIN_DIFFERING_SHARE and within < _MAX_DIFFERING_WITHIN * between)


def thins_out_like_counts(values: np.ndarray, rows: np.ndarray) -> bool:
    """Whether distinct `values`, in order, start at 0 or 1 and get ever rarer until they run out.

    Nothing bounds a count, so its largest values are rare. The last of some classes or grades seldom is.
    """
    if len(values) < 3 or values[0] not in (0, 1):
        return False
    if np.any(values % 1) or np.any(np.diff(values[:3]) != 1):
        return False
    # Many rows may have no count for reasons of their own, so the shape is that of the others.
    shape = rows[1:] if values[0] == 0 else rows
    peak = int(shape.argmax())
    # Two counts of rows may differ by chance by about twice the root of their sum.
    steps = np.diff(shape) / (2 * np.sqrt(shape[1:] + shape[:-1]))
    has_one_peak = np.all(steps[:peak] > -1) and np.all(steps[peak:] < 1)
    is_thin = rows[-1] <= _MAX_SHARE_OF_THE_LAST * rows.sum() and rows.argmax() < len(rows) - 2
    if len(rows) > 3:
        return bool(has_one_peak and is_thin)
    # Three counts fall at a steady rate. A slip of the pen is far rarer than that, and a class less rare.
    expected = rows[1] ** 2 / rows[0]
    return bool(is_thin and expected / _MAX_STEEPENING <= rows[2] <= expected + 2 * np.sqrt(expected) + 1)
