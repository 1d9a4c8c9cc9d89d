"""Table(X, y), and scikit-learn's splitters."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor

from bakeoff import objectives, studies
from bakeoff.objectives import InputError, Table

QUIET = {"workers": 0, "progress": False}
X = np.random.default_rng(0).normal(size=(100, 2))
Y = X @ [1, 2]


def test_x_and_y_are_the_table_that_holds_both(make_table):
    table = make_table().set_axis(np.arange(200)[::-1])
    apart = Table(table.drop(columns="y"), table.y.reset_index(drop=True))
    assert apart.fingerprints() == Table(table, "y").fingerprints()


def test_an_array_is_tuned_and_predicted_by_the_places_of_its_columns():
    study = studies.tune(
        Table(X, Y.tolist(), models=["ridge"], test=(X[::-1] + 1, Y[::-1] + 3)), trials=1, **QUIET
    )
    assert study.verdict.evidence == "100 sealed rows"
    assert study.model.predict(X) == pytest.approx(Y, abs=0.3)


@pytest.mark.slow
def test_a_sparse_matrix_stays_sparse():
    rng, rows, width = np.random.default_rng(0), 2000, 20_000
    y = rng.integers(2, size=rows)
    columns = np.column_stack([y, rng.integers(2, width, (rows, 5))]).ravel()
    matrix = sparse.coo_array((np.ones(6 * rows), (np.arange(rows).repeat(6), columns)), (rows, width))
    problem = Table(matrix, y, models=["lightgbm", "ridge", "svm"], cv=2)
    assert list(problem.contenders) == ["lightgbm", "ridge", "baseline"]
    study = studies.tune(problem, trials=2, **QUIET)
    model = objectives.load_model(study.export("sparse.bakeoff"))
    tracemalloc.start()
    problem.contenders["ridge"].evaluate({})
    predicted = model.fit(matrix, y).predict(matrix)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (predicted == y).all()
    assert peak < rows * width
    with pytest.raises(InputError, match="20,000 columns"):
        model.predict(X)


def test_a_splitter_folds_the_search_rows_and_does_so_again():
    first, second = (Table(X, Y, cv=KFold(4, shuffle=True)).splits for _ in range(2))
    assert sorted(np.concatenate([held_out for _, held_out in first.folds])) == first.search.tolist()
    assert (len(first.folds), first.fingerprint()) == (4, second.fingerprint())


def test_a_splitter_in_time_seals_the_latest_rows():
    splits = Table(X, Y, cv=TimeSeriesSplit(3)).splits
    assert splits.sealed.tolist() == list(range(80, 100))
    assert [held_out[0] for _, held_out in splits.folds] == [20, 40, 60]


def test_a_splitter_of_groups_gets_them():
    groups = np.arange(100) // 5
    for train, held_out in Table(X, Y, cv=GroupKFold(3), group=groups).splits.folds:
        assert not set(groups[train]) & set(groups[held_out])
    with pytest.raises(InputError, match="Give the table a group"):
        Table(X, Y, cv=GroupKFold(3))


@pytest.mark.parametrize("form", [lambda splitter: splitter, lambda splitter: splitter.split()])
def test_fixed_folds_keep_the_users_row_numbers_and_lose_the_sealed_rows(form):
    splits = Table(X, np.append(np.nan, Y[1:]), cv=form(PredefinedSplit(np.arange(100) % 2))).splits
    assert [set((held_out + 1) % 2) for _, held_out in splits.folds] == [{0}, {1}]
    assert not np.isin(splits.sealed, np.concatenate(splits.folds[0])).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, Y[1:]), "each of X's 100 rows"),
        ((Y, Y), "rows by columns"),
        ((pd.DataFrame({"y": Y}), pd.Series(Y, name="y")), "Drop it from X"),
        ((sparse.csr_array(X), "y"), "no named columns"),
    ],
)
def test_x_and_y_that_do_not_fit_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Table(*arguments)


@pytest.mark.parametrize(
    "setting", [{"group": np.arange(100) % 10}, {"order_by": "0"}], ids=["group", "time"]
)
def test_folds_that_undo_another_setting_are_refused(setting):
    with pytest.raises(InputError, match=r"cv (parts|trains on later)"):
        Table(X, Y, cv=KFold(3), **setting)


def test_pairs_of_row_numbers_have_their_last_fold_sealed_whole():
    assert Table(X, Y, cv=TimeSeriesSplit(4).split(X)).splits.sealed.tolist() == list(range(80, 100))
    rng, groups = np.random.default_rng(0), np.arange(400) // 4
    alike, y = (
        rng.normal(size=(100, 2))[groups] + rng.normal(0, 0.001, (400, 2)),
        rng.normal(size=100)[groups],
    )
    problem = Table(alike, y, cv=GroupKFold(5).split(alike, y, groups), models=[KNeighborsRegressor(1)])
    assert len(problem.splits.folds) == 4
    assert studies.tune(problem, trials=1, **QUIET).scored_model("KNeighborsRegressor").score > 0.8
