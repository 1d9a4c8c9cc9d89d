"""Columns that cannot have been known before the action. As context they would fake a sure answer."""

import numpy as np

_MIN_REPEATS = 30
_MIN_SURPRISE = 16.0
"""In nats: about one chance in ten million."""
_NEARLY_ALL = 0.98
_MIN_CORRELATION = 0.995


def follows_action(values: np.ndarray, actions: np.ndarray) -> bool:
    """Whether the action settles the value, as it does an item's price."""
    values = np.nan_to_num(values, nan=np.inf)
    of_action = np.zeros(actions.max() + 1, values.dtype)
    of_action[actions] = values
    if not np.array_equal(of_action[actions], values) or (values == values[0]).all():
        return False
    return len(actions) - len(np.unique(actions)) >= _MIN_REPEATS


def follows_reward(values: np.ndarray, rewards: np.ndarray) -> bool:
    """Whether the column copies the reward, or is set only on rewarded rows, as time on the page is."""
    values = np.nan_to_num(values.astype(float), nan=np.inf)
    is_rewarded = rewards != 0
    if is_rewarded.any() and not is_rewarded.all():
        idle, counts = np.unique(values[~is_rewarded], return_counts=True)
        is_set = values != idle[counts.argmax()]
        hits = int((is_set & is_rewarded).sum())
        surprise = -hits * np.log(is_rewarded.mean())
        if hits >= _NEARLY_ALL * is_set.sum() and surprise > _MIN_SURPRISE:
            # Where most rows are rewarded, a true context can make the reward all but certain.
            return bool(is_rewarded.mean() < 0.5 or hits >= _NEARLY_ALL * is_rewarded.sum())
    known = np.isfinite(values)
    if known.sum() < _MIN_REPEATS or not np.ptp(values[known]) or not np.ptp(rewards[known]):
        return False
    return bool(abs(np.corrcoef(values[known], rewards[known])[0, 1]) > _MIN_CORRELATION)
