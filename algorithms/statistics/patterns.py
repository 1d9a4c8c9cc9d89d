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


def direction(values: np.ndarray, blocks: np.ndarray) -> int:
    """1 where the numbers nearly only rise down the rows of each block, -1 where they fall, and else 0."""
    steps = np.diff(values)[blocks[1:] == blocks[:-1]]
    rises, falls = int(np.sum(steps > 0)), int(np.sum(steps < 0))
    if max(rises, falls) <= _MIN_SORTED_SHARE * (rises + falls):
        return 0
    return 1 if rises > falls else -1


def runs(*columns: np.ndarray) -> np.ndarray:
    """Each row's number of the run of rows that are equal in all of the columns."""
    changes = np.any([each[1:] != each[:-1] for each in columns], axis=0)
    return np.append(0, np.cumsum(changes))


def count_runs(codes: np.ndarray, blocks: np.ndarray) -> int:
    return int(runs(codes, blocks)[-1]) + 1


def count_pairs(codes: np.ndarray, blocks: np.ndarray) -> int:
    """How many different codes the blocks have, added up. Both count from 0."""
    return len(np.unique(blocks.astype(np.int64) * (codes.max() + 1) + codes))


def is_in_runs(codes: np.ndarray, blocks: np.ndarray, runs_a_code: float = _RUNS_A_CODE) -> bool:
    """Whether blocks have several codes, and the rows of each lie together."""
    pairs = count_pairs(codes, blocks)
    return pairs > 1.5 * (blocks.max() + 1) and count_runs(codes, blocks) <= runs_a_code * pairs


def ranks(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Each row's rank by the first part, then by the second and so on. Equal rows share theirs."""
    order = np.lexsort(parts[::-1])
    ranked = np.empty(len(order), int)
    ranked[order] = runs(*(each[order] for each in parts))
    return ranked


def place_in_block(blocks: np.ndarray) -> np.ndarray:
    """How far through its run of `blocks` each row is, from 0 to below 1."""
    firsts = np.searchsorted(blocks, blocks)
    return (np.arange(len(blocks)) - firsts) / np.bincount(blocks)[blocks]


def is_even(values: np.ndarray) -> bool:
    """Whether they are spread evenly between their ends, as the readings of a clock are."""
    ordered = np.sort(values)
    middles = (np.searchsorted(ordered, ordered) + np.searchsorted(ordered, ordered, "right")) / 2
    if middles[0] == middles[-1]:
        return False
    by_value, by_rank = ((each - each[0]) / (each[-1] - each[0]) for each in (ordered, middles))
    return bool(np.abs(by_value - by_rank).max() <= _MAX_UNEVENNESS)


def likeness(keys: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """How alike in `y` two rows are that share a key, and two whose keys are next to each other.

    1 is equal, and 0 is as alike as any two rows. `y` is rows by columns. Where no pair exists, it is 0.
    """
    order = np.lexsort((np.random.default_rng(0).random(len(keys)), keys))
    distances = np.sum(np.diff(y[order], axis=0) ** 2, axis=1) / (2 * y.var(axis=0).sum() or 1)
    is_same = np.diff(keys[order]) == 0
    same, beside = (
        1 - float(distances[pairs].mean()) if pairs.any() else 0.0 for pairs in (is_same, ~is_same)
    )
    return same, beside


def neighbours_are_alike(keys: np.ndarray, y: np.ndarray) -> bool:
    """Whether the mean of `y` for each key, counted from 0, is clearly near that for the next."""
    means = np.column_stack([np.bincount(keys, each) for each in y.T]) / np.bincount(keys)[:, None]
    correlation = 1 - np.mean(np.diff(means, axis=0) ** 2, axis=0).sum() / (2 * means.var(axis=0).sum() or 1)
    return bool(means.var(axis=0).any() and correlation > max(0.3, 2.3 / np.sqrt(len(means))))


def typical_size(codes: np.ndarray) -> float:
    """That of the group of the median row."""
    return float(np.median(np.bincount(codes)[codes]))


def has_regular_sizes(codes: np.ndarray) -> bool:
    """Whether the groups' sizes vary clearly less than if each row drew its code at random.

    Those sizes would be Poisson's with the zeros unseen: mean m = λ / (1 − e^−λ), variance m·(1 + λ − m).
    """
    sizes = np.bincount(codes)
    rate = mean = sizes.mean()
    for _ in range(100):
        rate = mean * -np.expm1(-rate)
    dispersion = sizes.var() / max(mean * (1 + rate - mean), 1e-9)
    by_rare_chance = chdtri(len(sizes) - 1, 0.9995) / len(sizes)
    return bool(dispersion < min(_MAX_DISPERSION, by_rare_chance))


def is_constant_within(values: np.ndarray, codes: np.ndarray) -> bool:
    """Whether rows of one code nearly always have one value, though other rows seldom share it."""
    first = np.unique(codes, return_index=True)[1][codes]
    is_later = first != np.arange(len(codes))
    within = np.mean(values[is_later] != values[first[is_later]])
    between = np.mean(values != np.random.default_rng(0).permutation(values))
    return bool(between > 0.2 and within < 0.05 * between)


def thins_out_like_counts(values: np.ndarray, rows: np.ndarray) -> bool:
    """Whether distinct `values`, in order, start at 0 or 1 and get ever rarer until they run out.

    Nothing bounds a count, so its largest values are rare. The last of some classes or grades seldom is.
    """
    if len(values) < 3 or values[0] not in (0, 1) or np.any(values % 1) or np.any(np.diff(values[:3]) != 1):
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
