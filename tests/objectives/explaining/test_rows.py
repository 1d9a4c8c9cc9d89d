import time

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from bakeoff.algorithms.learning.blending import Blend
from bakeoff.objectives import Estimator, InputError, families
from bakeoff.objectives.contender import Run
from bakeoff.objectives.supervised.fitted.member import Member

BOOSTED = ["lightgbm", "xgboost", "catboost", "gradient_boosting"]
ADDITIVE = [*BOOSTED, "random_forest", "extra_trees", "bagging", "bumping", "ridge", "lasso", "baseline"]
TASKS = ["binary", "multiclass", "regression", "skewed"]


def assert_adds_up_to_the_shipped_prediction(found, model, row):
    predicted = model.predictions(row).table.iloc[0]
    expected = predicted["prediction"]
    if model.classes:
        expected = predicted[f"probability_{found.label}"]
        assert (found.predicted, found.probability) == (predicted["prediction"], pytest.approx(expected))
    if found.scale.startswith("log odds"):
        logs = np.log(predicted.iloc[1:].astype(float))
        expected = np.log(expected) - (np.log1p(-expected) if len(logs) == 2 else logs.mean())
    assert found.prediction == pytest.approx(expected, rel=1e-5)
    assert found.base_value + sum(found.shap.values()) == pytest.approx(found.prediction, rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("family", [name for name, each in families.built_in().items() if each.is_installed])
def test_shap_adds_up_for_every_family_and_is_sampled_only_where_it_must_be(winner, make_table, family, task):
    table = make_table(task, rows=120).assign(id=[f"K{at}" for at in range(120)])
    won = winner(table, [family])
    found = won.row(3)
    other = won.row(4, label=found.label)
    assert_adds_up_to_the_shipped_prediction(found, won.model, table.iloc[[3]])
    assert found.base_value == pytest.approx(other.base_value, abs=1e-5)
    assert found.shap["id"] == found.lime["id"] == 0
    is_additive = family in ADDITIVE or (family == "adaboost" and bool(won.model.classes))
    assert (found.shap_method == "sampled") != is_additive
    if family in ("lightgbm", "xgboost", "ridge", "lasso") and task != "skewed":
        assert found.shap_method == "exact"


@pytest.mark.parametrize("pooling", ["linear", "log"])
@pytest.mark.parametrize(("third", "method"), [("ridge", "chained"), ("svm", "sampled")])
def test_ensembles_add_up(winner, make_table, pooling, third, method):
    table = make_table("multiclass")
    won = winner(table, ["lightgbm", "xgboost", third], seeds=2, blend=Blend([0.5, 0.3, 0.2], pooling))
    found = won.row(0, label="Middle")
    assert (found.label, found.shap_method) == ("middle", method)
    assert_adds_up_to_the_shipped_prediction(found, won.model, table.iloc[[0]])


def test_a_booster_agrees_with_the_shap_library(winner, make_table):
    import shap

    table = make_table("regression")
    won = winner(table, ["lightgbm"])
    theirs = shap.TreeExplainer(won.model.members[0].predictors[0].booster)
    values = theirs.shap_values(won.model.read(table)[0].matrix[[5]])[0]
    assert won.row(5).shap == pytest.approx(dict(zip(["x", "kind", "noise"], values, strict=True)))
    assert won.row(5).base_value == pytest.approx(theirs.expected_value)


def test_in_the_diabetes_table_s5_pushes_upward_by_its_coefficient(winner):
    # Efron et al. (2004) find s5 among the strongest positive effects. A linear model's SHAP values
    # are coefficient × (x − mean) (Lundberg and Lee, 2017), and LIME recovers its coefficients.
    rows, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    won = winner(rows.assign(y=y), ["ridge"], params={"pieces": 1, "target_scale": "plain"})
    coefficients = LinearRegression().fit(rows, won.model.predict(rows)).coef_
    highest = int(rows["s5"].argmax())
    found = won.row(highest)
    expected = coefficients * (rows.iloc[highest] - rows.mean())
    assert found.shap == pytest.approx(expected.to_dict(), abs=1e-3)
    assert found.lime == pytest.approx(dict(zip(rows, coefficients, strict=True)), abs=1e-3)
    assert found.lime_fit == pytest.approx(1)
    assert found.shap["s5"] > 0 < found.lime["s5"]


def test_a_pipeline_gets_its_own_columns_and_those_it_drops_get_zero(winner, make_table):
    table = make_table("regression")
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), ("passthrough", ["x"]))
    won = winner(table, [Estimator(make_pipeline(columns, LinearRegression()))])
    new = pd.DataFrame({"noise": 0.0, "kind": ["MALE"], "x": 2.0})
    found = won.row(None, rows=new)
    assert_adds_up_to_the_shipped_prediction(found, won.model, new)
    assert found.shap["noise"] == 0
    slope = won.model.members[0].predictors[0].estimator[-1].coef_[-1]
    assert found.shap["x"] == pytest.approx(slope * (2 - table["x"].mean()))
    for explained in (won.overall(), won.dropped()):
        importances = {each["feature"]: each["importance"] for each in explained.importances}
        assert importances["x"] > importances["kind"] > importances["noise"] == 0


def test_values_are_shown_as_the_user_wrote_them(winner, make_table):
    table = make_table("regression")
    table = table.assign(
        day=pd.date_range("2021-03-01", periods=200),
        epoch=1_700_000_000 + table.index % 7,
        x=table["x"].round(1),
    )
    table.loc[2, "noise"] = np.nan
    found = winner(table, ["lightgbm"]).row(2)
    expected = {"day": "2021-03-03", "epoch": 1_700_000_002, "noise": None}
    assert found.values == table.loc[2, ["x", "kind"]].to_dict() | expected
    assert set(found.shap) == set(found.lime) == set(found.values)
    assert all(finding["raw_rows"] for finding in found.findings)


def test_rows_count_as_in_the_file_although_some_lack_a_target(winner, make_table):
    table = make_table("regression").round(3)
    table.loc[1, "y"] = np.nan
    table.to_csv("rows.csv", index=False)
    won = winner("rows.csv", ["ridge"])
    assert [won.row(at).values["x"] for at in (0, 1, 2, 199)] == table.loc[[0, 1, 2, 199], "x"].tolist()
    with pytest.raises(InputError, match="Row 1 has no target"):
        winner(table, ["ridge"]).row(1)


def test_a_forest_is_sampled_when_time_is_up_and_still_adds_up(winner, make_table):
    table = make_table()
    won = winner(table, ["extra_trees"])
    found = won.row(0, run=Run(deadline=0))
    assert found.shap_method == "sampled"
    assert found.shap_error > 0
    assert_adds_up_to_the_shipped_prediction(found, won.model, table.iloc[[0]])


@pytest.mark.parametrize(
    ("task", "asked", "message"),
    [
        ("binary", {"number": 200}, "no row 200.*from 0 to 199"),
        ("binary", {"number": -1}, "no row -1"),
        ("binary", {"number": None}, "name one with --row"),
        ("binary", {"number": 0, "label": "yess"}, "Did you mean 'yes'"),
        ("binary", {"number": 0, "rows": {"x": 1}}, "lack the columns"),
        ("regression", {"number": 0, "label": "yes"}, "holds numbers"),
    ],
)
def test_mistakes_are_named(winner, make_table, task, asked, message):
    with pytest.raises(InputError, match=message):
        winner(make_table(task), ["ridge"]).row(**asked)


def test_a_slow_first_prediction_does_not_shrink_the_sample(winner, make_table, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    won = winner(make_table(), ["svm"])
    expected, outputs = won.row(0), Member.outputs

    def loading_once(*given):
        now[0] = 5.0
        return outputs(*given)

    monkeypatch.setattr(Member, "outputs", loading_once)
    assert won.row(0, run=Run(deadline=10.0)).shap == expected.shap
