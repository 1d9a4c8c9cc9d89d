import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_wine
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator, parametrize_with_checks

from bakeoff import studies
from bakeoff.objectives import InputError, Table
from bakeoff.studies import BakeoffClassifier, BakeoffRegressor, BakeoffSearchCV

QUICK = {"trials": 1, "models": ["ridge"], "cv": 2}


@pytest.mark.slow
@parametrize_with_checks(
    [
        BakeoffClassifier(**QUICK),
        BakeoffRegressor(**QUICK),
        BakeoffSearchCV(LogisticRegression(), {"C": [0.5, 1.0]}, n_iter=1, cv=2),
    ],
    # As for scikit-learn's own forests. Weights and repeated rows give other random splits.
    expected_failed_checks=lambda _: dict.fromkeys(
        [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")], "random splits"
    ),
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("models", [["ridge"], ["lightgbm", "ridge", "extra_trees"]])
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_scikit_learns_checks_of_the_shipped_model(make_table, task, models):
    problem = Table(make_table(task), "y", models=models, cv=2)
    model = studies.tune(problem, trials=len(models) + 1, workers=0, progress=False).model
    results = check_estimator(model, on_fail=None)
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}


def test_a_classifier_takes_a_frame_writes_no_file_and_pickles_with_its_study(make_table):
    table = make_table()
    X, y = table.drop(columns="y"), table.y
    fitted = BakeoffClassifier(metric="f1", **QUICK).fit(X, y, sample_weight=np.arange(200) % 3 + 1)
    copy = pickle.loads(pickle.dumps(fitted))
    assert list(Path().iterdir()) == []
    assert copy.score(X, y) == fitted.score(X, y) > 0.85
    assert copy.study_.verdict.threshold == fitted.study_.verdict.threshold
    assert set(copy.study_.best_params) >= {"alpha"}
    assert "<td>ridge</td><td>winner</td>" in copy.study_.verdict._repr_html_()


def test_with_a_storage_each_fold_of_a_cross_validation_keeps_its_own_study(make_table):
    table = make_table("regression")
    pipeline = make_pipeline(StandardScaler(), BakeoffRegressor(storage="kept.db", workers=0, **QUICK))
    assert cross_val_score(pipeline, table[["x"]], table.y, cv=2).min() > 0.8
    assert len(studies.names(storage="kept.db")) == 2


def test_a_search_scores_its_folds_as_scikit_learn_does():
    X, y = load_wine(return_X_y=True)
    tree, y = DecisionTreeClassifier(random_state=0), y + 1
    space = {"max_depth": stats.randint(1, 30), "class_weight": [None, {1: 9, 2: 1, 3: 1}]}
    search = BakeoffSearchCV(tree, space, n_iter=5, scoring="f1_macro", cv=KFold(3, shuffle=True)).fit(X, y)
    results, folds = search.cv_results_, search.study_.problem().splits.folds
    assert len(results["params"]) == 5
    for at, params in enumerate(results["params"]):
        theirs = cross_val_score(tree.set_params(**params), X, y, cv=folds, scoring="f1_macro")
        assert [results[f"split{fold}_test_score"][at] for fold in range(3)] == pytest.approx(theirs)
    assert search.best_score_ == results["mean_test_score"].max()
    assert (
        search.best_estimator_.get_params().items() >= {"max_depth": search.best_params_["max_depth"]}.items()
    )


def test_a_search_hands_raw_text_to_a_pipeline():
    texts, y = [f"{word} film {at}" for at in range(20) for word in ("good", "bad")], ["up", "down"] * 20
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    space = {"countvectorizer__ngram_range": [(1, 1), (1, 2)]}
    search = BakeoffSearchCV(pipeline, space, n_iter=2, cv=2).fit(texts, y)
    assert search.predict(["good", "bad"]).tolist() == ["up", "down"]
    assert sorted(search.cv_results_["param_countvectorizer__ngram_range"]) == [(1, 1), (1, 2)]


def test_a_search_keeps_to_its_space_though_the_default_is_better(make_table):
    table = make_table("regression")
    search = BakeoffSearchCV(Ridge(), {"alpha": stats.loguniform(1e3, 1e4)}, n_iter=1, cv=2)
    assert [each["alpha"] for each in search.fit(table[["x"]], table.y).cv_results_["params"]] == [1e3]


def test_a_study_in_memory_can_blend_while_it_searches(make_table):
    table = make_table("regression")
    fitted = BakeoffRegressor(trials=9, models=["ridge", "svm"], cv=2).fit(table[["x"]], table.y)
    assert fitted.study_.summary()["trials"]["failed"] == 0
    assert "ensemble" in fitted.study_.leaderboard["name"].tolist()


def test_an_estimator_is_unpickled_where_its_database_is_not(make_table):
    table = make_table("regression")
    pickled = pickle.dumps(BakeoffRegressor(storage="kept.db", workers=0, **QUICK).fit(table[["x"]], table.y))
    Path("kept.db").unlink()
    copy = pickle.loads(pickled)
    assert copy.score(table[["x"]], table.y) > 0.8
    with pytest.raises(InputError, match="holds no studies"):
        copy.study_.summary()
