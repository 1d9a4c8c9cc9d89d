"""Which rows of a log a policy was trained on. Model files store these hashes: never change them."""

import numpy as np
import pandas as pd

from ...errors import InputError

_MIN_RUN = 100
_MAX_CHANCE = 0.1
_NOISE_DEVIATIONS = 3
_SEARCHED_RUN = 5 * _MIN_RUN
"""How many of a log's first rows are looked for in the other log."""
_ODD = np.uint64(0x9E3779B97F4A7C15)


def row_hashes(contexts: np.ndarray, actions: np.ndarray) -> np.ndarray:
    """A hash of each row's context and action. A row is the same under another reward column."""
    hashes = _mixed(np.zeros(len(actions), np.uint64), actions.astype(np.int64).view(np.uint64))
    for column in contexts.T:
        values = np.nan_to_num(column, nan=np.inf, posinf=np.inf).astype(np.float32) + np.float32(0)
        hashes = _mixed(hashes, values.view(np.uint32).astype(np.uint64))
    return hashes


def find_rows(rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each of `rows`, its place among the `known` ones, or -1 for a new row.

    Equal hashes prove little where contexts repeat: a new visitor may do just what an earlier one did. So
    rows count as known if they continue the known sequence, or match far more often than chance.
    """
    places = pd.Index(_numbered(known)).get_indexer(pd.Index(_numbered(rows)))
    distinct, counts = np.unique(known, return_counts=True)
    once = distinct[counts == 1]
    # Good and Turing: how often a new row from the same source repeats a known one.
    chance = 1 - len(once) / len(known)
    noise = _NOISE_DEVIATIONS * np.sqrt(chance * (1 - chance) / len(rows))
    matching_share = np.isin(rows, distinct).mean()
    is_overlap = matching_share > chance + min(chance, (1 - chance) / 2) + noise
    if is_overlap and chance <= _MAX_CHANCE:
        # A spare copy of a known row is no newer than the first.
        firsts = np.unique(known, return_index=True)[1]
        among = pd.Index(distinct).get_indexer(pd.Index(rows))
        return np.where((places < 0) & (among >= 0), firsts[among], places)
    run = _shared_run(rows, known)
    if run is not None:
        return run
    holds_all = (places >= 0).sum() == len(known)
    if holds_all and (len(rows) == len(known) or len(once) >= _MIN_RUN):
        return places
    if not is_overlap:
        return np.full(len(rows), -1)
    if (places >= 0).all():
        return places
    raise InputError(
        "This log seems to share rows with the one that the policy was tuned on, and its rows are too much "
        "alike to tell which. Pass only rows that were logged later."
    )


def find_by_order(actions: np.ndarray, known: np.ndarray) -> np.ndarray | None:
    """As `find_rows`, by the order of the actions alone, which survives any edit of the contexts."""
    actions = actions.astype(known.dtype)
    if _starts_uniquely(known) and _starts_uniquely(actions):
        return _shared_run(actions, known)
    return None


def _starts_uniquely(actions: np.ndarray) -> bool:
    """An order that comes again proves nothing, as in a rotation or a long run of one action."""
    return len(actions) > 0 and actions.tobytes().rfind(actions[:_MIN_RUN].tobytes()) == 0


def surely_sealed(places: np.ndarray, known: np.ndarray, is_sealed: np.ndarray) -> np.ndarray:
    """Which rows, at these `places` among the known ones, were sealed.

    Out of the known order, a sealed row cannot be told from its twin among the search rows. Leaving twins
    out favours rare actions, so if they are many, no row counts as sealed.
    """
    is_known = places >= 0
    is_in_order = (np.diff(places[is_known]) == 1).all()
    if not is_in_order:
        has_twin = np.isin(known, known[~is_sealed])
        are_twins_few = has_twin[is_sealed].mean() <= _MAX_CHANCE
        is_sealed = ~has_twin & are_twins_few
    return is_known & is_sealed[places]


def _shared_run(rows: np.ndarray, known: np.ndarray) -> np.ndarray | None:
    """As `find_rows`, where one log is a stretch of the other, or begins where the other is about to end."""
    for first, second, sign in ((known, rows, 1), (rows, known, -1)):
        start = first.tobytes().find(second[:_SEARCHED_RUN].tobytes()) // first.itemsize
        length = min(len(first) - start, len(second))
        is_long = length >= min(_MIN_RUN, len(known))
        if start >= 0 and is_long and np.array_equal(first[start : start + length], second[:length]):
            places = np.arange(len(rows)) + sign * start
            return np.where((places >= 0) & (places < len(known)), places, -1)
    return None


def _numbered(hashes: np.ndarray) -> np.ndarray:
    """Each hash mixed with its number of earlier copies, so a second copy matches only a second copy."""
    earlier_copies = pd.Series(hashes).groupby(hashes).cumcount().to_numpy(np.uint64)
    return _mixed(hashes, earlier_copies)


def _mixed(hashes: np.ndarray, values: np.ndarray) -> np.ndarray:
    mixed = (hashes + values + _ODD) * _ODD
    mixed = (mixed ^ (mixed >> np.uint64(32))) * _ODD
    return mixed ^ (mixed >> np.uint64(29))
