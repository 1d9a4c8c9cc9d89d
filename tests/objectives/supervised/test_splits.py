import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.algorithms.statistics.splitting import joined_units
from bakeoff.objectives import InputError
from bakeoff.objectives.supervised.data.splits import make_splits

cases = given(seed=st.integers(0, 10**6), rows=st.integers(60, 1500), classes=st.sampled_from([0, 2, 5]))


def labels(rng, rows, classes):
    return rng.integers(classes, size=rows) if classes else rng.normal(size=rows)


@cases
def test_no_unit_is_ever_on_two_sides(seed, rows, classes):
    rng = np.random.default_rng(seed)
    units = rng.integers(rows // 4, size=rows)
    splits = make_splits(labels(rng, rows, classes), classes=classes, units=units, seed=seed, grouped=True)
    assert sorted([*splits.search, *splits.sealed]) == list(range(rows))
    for one, other in [(splits.search, splits.sealed), *splits.folds]:
        assert len(other)
        assert not set(units[one]) & set(units[other])
    assert {row for fold in splits.folds for side in fold for row in side} == set(splits.search)


@cases
def test_time_only_runs_forward(seed, rows, classes):
    rng = np.random.default_rng(seed)
    times = rng.integers(rows // 2, size=rows)
    splits = make_splits(
        labels(rng, rows, classes), classes=classes, units=np.arange(rows), seed=seed, times=times
    )
    for earlier, later in [(splits.search, splits.sealed), *splits.folds]:
        assert times[earlier].max() < times[later].min()


@given(seed=st.integers(0, 10**6), rare=st.integers(10, 100))
def test_classes_keep_their_shares(seed, rare):
    y = np.random.default_rng(seed).permutation(500) < rare
    splits = make_splits(y.astype(int), classes=2, units=np.arange(500), seed=seed)
    assert abs(y[splits.sealed].sum() - 0.2 * rare) <= 1
    assert np.ptp([y[held_out].sum() for _, held_out in splits.folds]) <= 1


def test_a_class_of_two_rows_is_never_sealed_away():
    y = np.repeat([0, 1, 2], [50, 2, 50])
    for seed in range(20):
        assert 1 not in y[make_splits(y, classes=3, units=np.arange(102), seed=seed).sealed]


def test_units_join_through_chains():
    joined = joined_units(np.array([0, 0, 1, 1, 2]), np.array([5, 6, 6, 7, 8]))
    assert len(set(joined[:4])) == 1
    assert joined[4] != joined[0]


@pytest.mark.parametrize(
    ("rows", "groups", "cause"), [(8, 8, "8 labelled rows"), (99, 3, "3 separate groups")]
)
def test_too_little_is_refused(rows, groups, cause):
    with pytest.raises(InputError, match=cause):
        make_splits(np.arange(rows) % 2, classes=2, units=np.arange(rows) % groups, seed=0)


def test_a_large_table_builds_only_the_fold_that_is_scored(monkeypatch):
    monkeypatch.setattr("bakeoff.objectives.supervised.data.splits._MAX_HELD_OUT", 500)
    rows = np.arange(100_000)
    tracemalloc.start()
    splits = make_splits(rows % 2, classes=2, units=rows, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert splits.description == "1 of 199" and peak < 30 * rows.nbytes
