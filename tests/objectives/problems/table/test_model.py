import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from xgboost import XGBClassifier

from bakeoff import studies
from bakeoff.objectives import Estimator, InputError, Int, Table, bundle, load_model


def tune(table, models, trials=2, **options):
    return studies.tune(Table(table, "y", models=models), trials=trials, workers=0, progress=False, **options)


@pytest.fixture(scope="module")
def study(make_table, tmp_path_factory):
    return tune(make_table(), ["lightgbm", "ridge"], 4, storage=tmp_path_factory.mktemp("model") / "b.db")


@pytest.fixture
def rows(make_table):
    return make_table(rows=60, seed=1)


def test_columns_are_matched_by_name(study, rows):
    shuffled = rows[["noise", "kind", "x"]].assign(extra=1, kind=rows["kind"].str.title())
    pd.testing.assert_frame_equal(study.predict(shuffled), study.predict(rows))
    assert list(study.predict(rows)) == ["prediction", "probability_no", "probability_yes"]
    assert np.mean(study.predict(rows)["prediction"] == rows["y"]) > 0.8


def test_a_missing_column_is_named(study, rows):
    with pytest.raises(InputError, match="lack the column 'x'"):
        study.predict(rows.drop(columns="x"))


def test_unseen_categories_are_counted(study, rows):
    rows.loc[:2, "kind"] = "robot"
    with pytest.warns(UserWarning, match="kind: 3 rows .*robot"):
        study.predict(rows)


def test_one_row_in_any_form(study, rows):
    expected = study.predict(rows).iloc[0]["probability_yes"]
    for row in (
        rows[:1],
        rows.iloc[0],
        rows.iloc[0].to_dict(),
        rows[:1].to_dict("records"),
        rows.to_numpy()[:1, :3],
        rows.to_numpy()[:1, :3].tolist(),
    ):
        assert study.predict(row)["probability_yes"].tolist() == pytest.approx([expected])


def test_the_index_and_kept_columns_come_through(study, rows):
    rows = rows.assign(id=[f"{row:05}" for row in range(60)]).set_axis(range(60, 0, -1))
    predicted = study.predict(rows, keep=["id"])
    assert predicted.index.equals(rows.index)
    assert predicted["id"].tolist() == rows["id"].tolist()
    pd.testing.assert_frame_equal(study.predict(rows, keep="id"), predicted)


def test_it_is_a_scikit_learn_estimator(study, rows):
    model, x = study.model, rows.drop(columns="y")
    before = model.predict_proba(x)
    assert is_classifier(model)
    assert model.classes_[before.argmax(axis=1)].tolist() == model.predict(x).tolist()
    assert cross_val_score(model, x, rows["y"], cv=2, scoring="roc_auc").min() > 0.8
    assert not np.allclose(clone(model).fit(x, rows["y"]).predict_proba(x), before)
    assert np.array_equal(model.predict_proba(x), before)


def test_it_refits_on_labels_as_scikit_learn_passes_them(study, rows):
    x = rows.drop(columns="y")
    probabilities = cross_val_predict(study.model, x, rows["y"], cv=2, method="predict_proba")
    assert np.mean((probabilities[:, 1] > 0.5) == (rows["y"] == "yes")) > 0.7
    assert clone(study.model).fit(x, rows[["y"]]).classes_.tolist() == ["no", "yes"]


def test_an_export_predicts_the_same_and_holds_no_pickle(study, rows):
    path = study.export("model.bakeoff")
    assert np.array_equal(load_model(path).predict_proba(rows), study.model.predict_proba(rows))
    assert {name.rpartition(".")[2] for name in zipfile.ZipFile(path).namelist()} <= {"json", "npy", "bin"}


def test_a_pickle_inside_a_model_is_not_loaded(tmp_path):
    array = io.BytesIO()
    np.save(array, np.array([{}]), allow_pickle=True)
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("0.npy", array.getvalue())
        archive.writestr("index.json", '{"format": 1, "kind": "table", "state": {"$part": "0.npy"}}')
    with pytest.raises(InputError, match="not a bakeoff model"):
        load_model(tmp_path / "model")


def test_a_newer_model_is_refused(tmp_path):
    (tmp_path / "model").write_bytes(bundle.pack({"format": 99, "kind": "table", "state": {}}))
    with pytest.raises(InputError, match="newer bakeoff"):
        load_model(tmp_path / "model")


@pytest.mark.slow
@pytest.mark.parametrize("labels", [[False, True], [3, 7], ["1", "2"], ["=é", "<b>"]])
def test_predictions_use_the_users_own_labels(make_table, labels):
    table = make_table()
    table["y"] = [labels[int(label == "yes")] for label in table["y"]]
    assert set(tune(table, ["ridge"], 1).predict(table)["prediction"].tolist()) == set(labels)


@pytest.mark.parametrize("metric", ["balanced_accuracy", "f1"])
def test_decisions_suit_the_metric(make_table, metric):
    table = make_table(rows=3000)
    table["y"] = table["x"] + np.random.default_rng(1).logistic(size=3000) > 3
    problem = Table(table[:1000], "y", models=["ridge"], metric=metric, test=table[1000:])
    study = studies.tune(problem, trials=1, workers=0, progress=False)
    predicted, score = study.predict(table[1000:]), get_scorer(metric)._score_func
    assert score(table["y"][1000:], predicted["prediction"]) == pytest.approx(study.verdict.score, abs=0.02)
    assert score(table["y"][1000:], predicted["probability_True"] > 0.5) < study.verdict.score - 0.1


def test_any_column_names_will_do(make_table):
    table = make_table().rename(columns={"x": 'a[0]:{"b"}', "kind": "a b", "noise": "a_b"})
    assert tune(table, ["lightgbm", "xgboost"]).verdict.score < 0.5


@pytest.mark.slow
def test_a_pipeline_gets_the_tables_own_columns(make_table, rows):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]), ("passthrough", ["x"])
    )
    own = Estimator(make_pipeline(columns, LogisticRegression()), {"logisticregression__C": [0.1, 1.0, 10.0]})
    study = tune(make_table(), [own], 9)
    assert study.summary()["trials"]["complete"] + study.summary()["trials"]["pruned"] == 4
    model = studies.load(study.name).model
    assert model.score(rows, rows["y"]) > 0.8
    assert np.array_equal(
        model.predict_proba(rows.assign(kind=rows["kind"].str.upper())), model.predict_proba(rows)
    )


def test_a_pipeline_keeps_booleans_and_the_category_type(make_table, rows):
    def typed(table):
        return table.assign(x=table["x"] > 0, kind=table["kind"].astype("category"))

    by_type = make_column_selector(dtype_include="category")
    columns = make_column_transformer((OneHotEncoder(), by_type), ("passthrough", ["x"]))
    study = tune(typed(make_table()), [make_pipeline(columns, LogisticRegression())])
    assert study.model.members[0].predictors[0].estimator[-1].n_features_in_ == 4
    typed(rows).to_csv("new.csv", index=False)
    assert np.array_equal(study.model.predict_proba("new.csv"), study.model.predict_proba(typed(rows)))
    assert study.explain_row(0, rows="new.csv", progress=False).shap["kind"]


def test_a_lambda_is_refused_before_any_trial(make_table):
    with pytest.raises(InputError, match="Write each lambda as a def"):
        tune(make_table(), [make_pipeline(FunctionTransformer(lambda x: x), LogisticRegression())])
    assert not studies.names()


@pytest.mark.parametrize("kind", [LGBMClassifier, XGBClassifier])
def test_a_boosters_own_estimator_predicts_in_the_study_that_made_it(make_table, rows, kind):
    assert tune(make_table(), [kind(n_estimators=5, n_jobs=1)]).model.score(rows, rows["y"]) > 0.7


def test_a_neighbour_model_says_that_it_holds_rows(make_table):
    study = tune(make_table("regression"), [Estimator(KNeighborsRegressor(), {"n_neighbors": Int(1, 9)})])
    assert "training rows" in study.model.export_notes[0]
    assert not hasattr(study.model, "predict_proba")
    with pytest.raises(InputError, match="given in Python"):
        studies.load(study.name).resume(trials=5)


def test_own_code_in_a_model_is_loaded_only_on_trust(make_table, rows):
    own = Estimator(make_pipeline(FunctionTransformer(np.nan_to_num), LogisticRegression()), encode=True)
    study = tune(make_table(), [own])
    with pytest.raises(InputError, match="nan_to_num"):
        studies.load(study.name).predict(rows)
    trusting = studies.load(study.name, trust=own.own_classes)
    pd.testing.assert_frame_equal(trusting.predict(rows), study.predict(rows))
