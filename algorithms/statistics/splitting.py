"""Dividing rows so that each unit (a group, or identical rows) stays on one side.

scikit-learn's `StratifiedGroupKFold` does that too, but loops over the groups, and here most rows are a
group of their own: it takes 1 s for 10,000 rows, where this takes 1 ms. Stored studies also need these very
splits to resume.
"""

import numpy as np

Fold = tuple[np.ndarray, np.ndarray]
"""The rows to train on and the rows to score."""


def count_distinct(values: np.ndarray) -> int:
    """Count by sorting. On millions of values that nearly all differ, `np.unique` hashes far more slowly."""
    if not len(values):
        return 0
    ordered = np.sort(values)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + 1


def joined_units(*labelings: np.ndarray) -> np.ndarray:
    """Units in which rows are together if any labeling has them together, directly or through others."""
    from scipy import sparse

    rows = np.arange(len(labelings[0]))
    firsts = []
    for labels in labelings:
        _, first, code = np.unique(labels, return_index=True, return_inverse=True)
        firsts.append(first[code])
    # Each row is linked to the first row that has its label.
    ends = (np.tile(rows, len(firsts)), np.concatenate(firsts))
    links = sparse.coo_array((np.ones(len(rows) * len(firsts)), ends), shape=(len(rows), len(rows)))
    _, units = sparse.csgraph.connected_components(links)
    return units


def _shuffled_units(
    units: np.ndarray, strata: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Each row's place in a random order of the units, stratum by stratum; and each place's stratum."""
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)
    # Numbered by first row, so that the result does not depend on what the units are called.
    by_row = np.argsort(first)
    stratum = strata[first]
    order = by_row[np.argsort(rng.random(len(first)))]
    if stratum.any():
        keys = stratum[order].astype(np.min_scalar_type(stratum.max()))
        order = order[np.argsort(keys, kind="stable")]
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return place[unit], stratum[order]


def deal(units: np.ndarray, strata: np.ndarray, parts: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's part. Units are dealt out in turn, like cards, so each stratum is spread evenly."""
    place, _ = _shuffled_units(units, strata, rng)
    return place % parts


def hold_out(units: np.ndarray, strata: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Which rows are held out: `share` of each stratum's units, but never one of its last two."""
    place, stratum = _shuffled_units(units, strata, rng)
    is_held = np.diff(np.floor(share * np.arange(len(stratum) + 1) + 0.5)) > 0
    wanted = min(is_held.sum(), 2)
    may_go = np.arange(len(stratum)) - np.searchsorted(stratum, stratum) >= 2
    is_held &= may_go
    # Among a handful of units, sparing those must not leave one alone: it would give no interval.
    lacking = max(wanted - is_held.sum(), 0)
    is_held[np.flatnonzero(may_go & ~is_held)[:lacking]] = True
    return is_held[place]


def apart(earlier: np.ndarray, later: np.ndarray, units: np.ndarray) -> Fold:
    """`earlier` without the rows whose unit goes on into `later`."""
    return earlier[~np.isin(units[earlier], units[later])], later


def time_cuts(times: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The first time of each later part, so that equal times stay together and no part is empty."""
    ordered = np.sort(times)
    places = np.minimum((shares * len(times)).astype(int), len(times) - 1)
    cuts = np.unique(ordered[places])
    return cuts[cuts > ordered[0]]
