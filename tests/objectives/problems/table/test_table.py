import json

import numpy as np
import pandas as pd
import pytest

from bakeoff.objectives import InputError, Table


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (["a", "b"], "binary"),
        ([0.5, 1.5], "binary"),
        ([True, False], "binary"),
        ([3, 4, 5, 6], "multiclass"),
        (["Yes", " yes", "No", "NA"], "binary"),
        (["NA", "EU", "APAC"], "multiclass"),
        ([0.1, 0.2, 0.3], "regression"),
        (list(range(100)), "regression"),
    ],
)
def test_the_task_is_inferred_and_stated(make_table, values, task):
    problem = Table(make_table().assign(y=np.resize(np.array(values), 200)), "y")
    assert problem.target.task == task
    assert task in problem.notes[0]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"target": "knd"}, "Did you mean 'kind'"),
        ({}, {"drop": ["nose"]}, "Did you mean 'noise'"),
        ({}, {"drop": ["y"]}, "cannot also be dropped"),
        ({}, {"models": ["lightgmb"]}, "Did you mean 'lightgbm'"),
        ({}, {"metric": "rmse"}, "does not suit a binary task"),
        ({"y": ["up", "down"] * 100}, {"task": "regression"}, "where a number belongs"),
        ({}, {"order_by": "noise"}, "each needs a date or a number"),
        ({"y": "same"}, {}, "only one class"),
        ({"y": np.nan}, {}, "empty in every row"),
        ({"y": [*map(str, np.arange(199) / 7), "oops"]}, {}, "'oops'"),
    ],
)
def test_a_mistake_gets_its_cause(make_table, change, options, message):
    with pytest.raises(InputError, match=message):
        Table(make_table().assign(**change), **{"target": "y"} | options)


def test_too_many_classes_are_refused(make_table):
    with pytest.raises(InputError, match="limit is 200"):
        Table(make_table(rows=300).assign(y=[f"name {row}" for row in range(300)]), "y")


def test_the_users_frame_is_untouched(make_table):
    table = make_table().set_axis(range(400, 0, -2))
    before = table.copy(deep=True)
    Table(table, "y").contenders["ridge"].evaluate({})
    pd.testing.assert_frame_equal(table, before)
    assert not table.attrs


def test_rows_without_a_target_are_counted(make_table):
    table = make_table()
    table.loc[:6, "y"] = None
    problem = Table(table, "y")
    assert len(problem.target.y) == 193
    assert "Rows without a target were set aside: 7." in problem.notes


def test_copies_stay_on_one_side(make_table):
    splits = Table(pd.concat([make_table()] * 3), "y").splits
    assert not set(splits.search % 200) & set(splits.sealed % 200)


def test_rows_equal_by_chance_are_split_freely():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(3, size=(500, 3)), columns=["a", "b", "y"])
    problem = Table(table, "y")
    assert len(table.iloc[problem.splits.search].drop_duplicates(["a", "b"])) == 9


def test_a_group_is_no_feature_and_stays_together(make_table):
    problem = Table(make_table().assign(shop=np.arange(200) % 20), "y", group="shop")
    assert "shop" not in problem.encoder.columns
    assert not set(problem.splits.search % 20) & set(problem.splits.sealed % 20)


def test_the_latest_rows_are_sealed(make_table):
    days = pd.date_range("2020-01-01", periods=200).strftime("%Y-%m-%d")[::-1]
    assert sorted(Table(make_table().assign(day=days), "y", order_by="day").splits.sealed) == list(range(40))


def test_a_test_file_is_sealed_and_never_trained_on(make_table):
    train = make_table()
    splits = Table(train, "y", test=pd.concat([make_table(rows=50, seed=1), train[:5]])).splits
    assert (splits.sealed.tolist(), splits.final.tolist()) == (list(range(200, 255)), list(range(200)))
    assert splits.search.tolist() == list(range(5, 200))


def test_a_column_that_gives_the_target_away_is_named(make_table):
    table = make_table()
    refund = (table["y"] == "yes") ^ (np.arange(len(table)) == 3)
    problem = Table(table.assign(refund=refund), "y")
    assert "'refund' gives the target away" in problem._warnings[0] and "refund" in problem.encoder.columns


@pytest.mark.parametrize("has_classes", [True, False])
def test_the_target_under_another_name_is_left_out_unless_it_is_wanted(has_classes):
    x, amount = np.random.default_rng(0).normal(size=(2, 100))
    copy, y = (amount > 0, np.where(amount > 0, "gone", "here")) if has_classes else (amount, amount)
    table = {"x": x, "copy": copy, "y": y}
    problem = Table(table, "y")
    assert problem.encoder.columns == ["x"] and "another name: copy" in problem._warnings[0]
    for kept in (
        {"categories": "copy"},
        {"drop": "x"},
        {"types": {"copy": "number" if not has_classes else "category"}},
    ):
        assert "copy" in Table(table, "y", **kept).encoder.columns


@pytest.mark.slow
def test_every_public_table_needs_only_its_target(real_data):
    for entry in json.loads((real_data / "tabular" / "manifest.json").read_text()):
        problem = Table(real_data / "tabular" / entry["file"], entry["target"])
        assert problem.target.task == entry["task"], entry["file"]
        assert not {"customerID", "Instance_name"} & set(problem.encoder.columns)
