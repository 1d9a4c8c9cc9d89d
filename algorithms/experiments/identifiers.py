"""Whether a column names the units of an experiment, as its values show."""

import numpy as np
from scipy import special

_MAX_SHARE_OF_CHANCE = 0.5
_BY_CHANCE = 1e-3
_MAX_NOT_NESTED = 0.1


def in_several_arms(codes: np.ndarray, arms: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` codes, whether its rows lie in more than one arm."""
    one_arm = np.zeros(count, arms.dtype)
    one_arm[codes] = arms
    is_mixed = np.zeros(count, bool)
    is_mixed[codes[one_arm[codes] != arms]] = True
    return is_mixed


def stays_within_arms(codes: np.ndarray, arms: np.ndarray) -> bool:
    """Whether rows that share a code share their arm far more often than if each row were assigned alone.

    Example:
        >>> people = np.repeat(np.arange(20), 3)
        >>> stays_within_arms(people, arms=people % 2), stays_within_arms(people, arms=np.arange(60) % 2)
        (True, False)
    """
    sizes = np.bincount(codes)
    sizes, codes_of_size = np.unique(sizes[sizes > 1], return_counts=True)
    shares = np.bincount(arms) / len(arms)
    chances_of_mixing = 1 - (shares[:, None] ** sizes).sum(axis=0)
    repeated = int(codes_of_size.sum())
    by_chance = float(codes_of_size @ chances_of_mixing)
    mixed = int(in_several_arms(codes, arms, codes.max() + 1).sum())
    if not repeated or mixed > _MAX_SHARE_OF_CHANCE * by_chance:
        return False
    return bool(special.bdtr(mixed, repeated, by_chance / repeated) < _BY_CHANCE)


def nests_in(finer: np.ndarray, coarser: np.ndarray) -> bool:
    """Whether nearly all rows that share a `finer` code share their `coarser` one, as a session's do."""
    sizes = np.bincount(finer)
    is_spread = in_several_arms(finer, coarser, len(sizes))
    return bool(np.count_nonzero(is_spread) <= _MAX_NOT_NESTED * np.count_nonzero(sizes > 1))


def are_alike_within(codes: np.ndarray, values: np.ndarray, level: float) -> bool:
    """Whether the values differ more between codes than within them, by the F-test at this `level`."""
    sizes = np.bincount(codes)
    means = np.bincount(codes, values) / np.maximum(sizes, 1)
    groups = np.count_nonzero(sizes)
    between = float(sizes @ (means - values.mean()) ** 2)
    within = float(np.sum((values - means[codes]) ** 2))
    if groups < 2 or groups == len(codes) or not between:
        return False
    if not within:
        return True
    ratio = (between / (groups - 1)) / (within / (len(codes) - groups))
    return bool(special.fdtrc(groups - 1, len(codes) - groups, ratio) < level)


def vary_beyond_chance(arms: np.ndarray, successes: np.ndarray, trials: np.ndarray, level: float) -> bool:
    """Whether rows' rates differ within their arms more than those of independent trials would."""
    rates = np.bincount(arms, successes) / np.maximum(np.bincount(arms, trials), 1)
    expected = rates[arms] * trials
    variances = expected * (1 - rates[arms])
    can_vary = variances > 0
    degrees = np.count_nonzero(can_vary) - len(rates)
    pearson = np.sum((successes - expected)[can_vary] ** 2 / variances[can_vary])
    return bool(degrees > 0 and special.chdtrc(degrees, pearson) < level)
