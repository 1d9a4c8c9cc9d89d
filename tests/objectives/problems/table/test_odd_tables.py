"""Tables whose shape could mislead the splits, a family or the verdict."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from bakeoff import studies
from bakeoff.objectives import InputError, Table, bundle
from bakeoff.objectives.contender import Run
from bakeoff.objectives.explaining.additive import additive
from bakeoff.objectives.problem import CompletedTrial
from bakeoff.objectives.supervised.fitted.member import Member
from bakeoff.objectives.supervised.search.fitting import refit

TREES = ["lightgbm", "xgboost", "extra_trees", "bagging", "bumping", "adaboost", "gradient_boosting"]


def tune(problem, trials=1):
    return studies.tune(problem, trials=trials, workers=0, progress=False)


@pytest.mark.slow
@pytest.mark.parametrize(("origin", "unit"), [(0, 1e-9), (1e9, 1), (0, 1e20)])
@pytest.mark.parametrize("name", TREES)
def test_trees_learn_a_target_of_any_size(make_table, name, origin, unit):
    table = make_table("skewed", 120)
    problem = Table(table.assign(y=table["y"] * unit + origin), "y", models=name)
    del problem.splits.folds[1:]
    contender = problem.contenders[name]
    result = contender.evaluate({})
    assert result.value < 0.8 * problem.contenders["baseline"].evaluate({}).value

    rows = problem.validation.rows(problem.dataset.encoded, problem.splits.search)
    trial = CompletedTrial(0, contender.defaults, result.value, 0, result.details, dict)
    member = refit(contender.family, contender.recipe(trial), rows, Run())
    (predictor,), table = member.predictors, table.iloc[rows.indices]
    stored = bundle.unpack(bundle.pack(member.state()))
    outputs = (Member.from_state(stored).outputs(rows.values)[:, 0] - origin) / unit
    assert np.std(outputs - table["y"]) < 0.8 * table["y"].std()
    assert outputs.mean() == pytest.approx(table["y"].mean(), rel=0.2)
    if name in ("lightgbm", "xgboost"):
        parts = additive(predictor)
        shap = parts.shap(rows.values, 1)
        explained = parts.link(shap.values.sum(axis=1) + shap.base)[:, 0]
        assert (explained - origin) / unit == pytest.approx(outputs, abs=1e-3)


def test_one_wild_cell_does_not_sink_a_linear_model(make_table):
    table = make_table("regression")
    table.loc[0, "noise"] = 1e9
    contenders = Table(table, "y", split_seed=1).contenders
    result = contenders["ridge"].evaluate({})
    assert result.value < 1
    assert np.abs(result.arrays["sealed"]).max() < 20


@pytest.mark.parametrize("spell", [int, "city {}".format])
def test_the_values_of_a_lone_feature_are_no_copies(spell):
    values = np.random.default_rng(0).integers(100, size=1000)
    problem = Table(pd.DataFrame({"x": map(spell, values), "y": values / 7}), "y", shuffle=True)
    assert len(set(values[problem.splits.search])) == 100


def test_a_very_common_row_is_on_both_sides(make_table):
    table = make_table(rows=500)
    table.loc[:299, ["x", "kind", "noise"]] = [0, "other", 0]
    assert np.mean(Table(table, "y", shuffle=True).splits.sealed < 300) == pytest.approx(0.6, abs=0.15)


def test_rows_equal_by_chance_do_not_chain_the_groups():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(15, size=(1000, 3))).assign(
        shop=np.arange(1000) % 20, y=rng.random(1000)
    )
    splits = Table(table, "y", group="shop").splits
    assert len(set(splits.sealed % 20)) == 4
    assert not set(splits.search % 20) & set(splits.sealed % 20)


def test_a_group_and_its_copy_stay_together(make_table):
    table = pd.concat([make_table()] * 2).assign(shop=np.arange(400) // 10)
    splits = Table(table, "y", group="shop").splits
    assert not set(splits.search % 200) & set(splits.sealed % 200)


def test_columns_may_be_named_by_numbers(make_table):
    table = make_table().assign(y=lambda rows: rows["y"] == "yes", shop=np.arange(200) % 20)
    table = table.set_axis([4, 3, 2, 1, 0], axis="columns")
    problem = Table(table, 1, group=0, drop=2, models="ridge")
    assert not set(problem.splits.search % 20) & set(problem.splits.sealed % 20)
    predicted = tune(problem).predict(table, keep=[0])
    assert predicted[0].tolist() == table[0].tolist()
    assert predicted["prediction"].dtype == bool


def test_a_files_labels_keep_their_leading_zeros(make_table):
    table = make_table("multiclass").replace({"low": "007", "middle": "010", "high": "120"})
    table.to_csv("codes.csv", index=False)
    table[:30].assign(x=0.5).to_csv("test.csv", index=False)
    study = tune(Table("codes.csv", "y", models="ridge", test="test.csv"))
    assert set(study.predict("codes.csv")["prediction"]) == {"007", "010", "120"}


def test_a_metric_for_numbers_makes_counts_a_regression(make_table):
    table = make_table().assign(y=np.arange(200) % 4)
    assert [Table(table, "y", metric=each).target.task for each in (None, "mae")] == [
        "multiclass",
        "regression",
    ]


def test_in_time_the_sealed_rows_are_predicted_by_the_latest_fold(make_table):
    problem = Table(make_table().assign(day=np.arange(200), y=np.arange(200) / 2), "y", order_by="day")
    latest, _ = problem.splits.folds[-1]
    assert problem.contenders["baseline"].evaluate({}).arrays["sealed"] == pytest.approx(latest.mean() / 2)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["log_loss", "balanced_accuracy"])
def test_a_class_that_appears_late_does_not_decide_the_verdict(make_table, metric):
    table = make_table(rows=600).assign(day=np.arange(600))
    table.loc[597:, "y"] = "late"
    study = tune(Table(table, "y", task="multiclass", order_by="day", models="lightgbm", metric=metric))
    assert study.verdict.sentence.startswith("lightgbm wins")
    assert "latest rows have: late" in study.verdict.warnings[0]
    assert ("fewer than 5 sealed rows" in study.verdict.warnings[-1]) == (metric != "log_loss")
    assert (study.predict(table[:500])["prediction"] == "late").mean() < 0.01


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"group": "shop", "order_by": "day"}, "Nearly every group goes on"),
        ({"test": "same.csv"}, "has its copy in the test file"),
        ({"target": "name"}, "Nothing can be sealed"),
    ],
)
def test_an_impossible_split_gets_its_own_cause(make_table, options, cause):
    rows = np.arange(200)
    table = make_table().assign(shop=rows % 10, day=rows // 10, name=[f"n{row}" for row in rows])
    table.to_csv("same.csv", index=False)
    with pytest.raises(InputError, match=cause):
        Table("same.csv", **{"target": "y"} | options)


def test_models_may_be_a_comma_list_or_a_bare_estimator(make_table):
    table = make_table("regression")
    assert list(Table(table, "y", models="svm, lasso").contenders) == ["svm", "lasso", "baseline"]
    problem = Table(table, "y", models=Ridge())
    assert repr(problem.contenders["Ridge"]) == "<Contender Ridge: no parameters>"
    assert "regression on y, from 200 rows" in repr(problem)
    with pytest.raises(InputError, match="Ridge is a regressor, but the target was read as classes"):
        Table(make_table(), "y", models=[Ridge()])
