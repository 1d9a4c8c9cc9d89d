"""`BakeoffSearchCV` gives what scikit-learn's own search gives on the same rows."""

import pickle
import random

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse, stats
from sklearn import model_selection as selection
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer, roc_auc_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import _safe_indexing as rows_of

from bakeoff import studies
from bakeoff.objectives import InputError
from bakeoff.studies import BakeoffSearchCV

X, Y = make_classification(200, 5, weights=[0.7], class_sep=0.7, random_state=0)
GROUPS, WEIGHTS = np.arange(200) % 25, 1 + np.arange(200) % 3


def by_amount(estimator, X, y):
    first = sparse.csr_matrix(X)[:, [0]].toarray().ravel()
    return np.mean((estimator.predict(X) == y) * np.abs(first))


ESTIMATORS = [
    (LogisticRegression(), {"C": [0.01, 1, np.inf]}),
    (SVC(), [{"kernel": ["linear"]}, {"C": np.array([0.1, 10])}]),
    (DecisionTreeClassifier(random_state=0), {"max_depth": range(1, 3), "class_weight": [None, "balanced"]}),
    (selection.FixedThresholdClassifier(LogisticRegression()), {"threshold": (0.1, 0.6)}),
    (
        Pipeline([("same", FunctionTransformer(lambda rows: rows)), ("last", LogisticRegression())]),
        {"last": [DecisionTreeClassifier(random_state=0)], "last__max_depth": [1, 2]},
    ),
]
SCORERS = [
    {},
    {"scoring": "f1_macro", "return_train_score": True},
    {"scoring": by_amount},
    {"scoring": make_scorer(roc_auc_score, response_method=["decision_function", "predict_proba"])},
    {"scoring": ["accuracy", "roc_auc"], "refit": "roc_auc"},
    {"scoring": lambda *given: {"a": by_amount(*given), "b": 1.0}, "refit": False},
]
SPLITTERS = [
    3,
    selection.KFold(3, shuffle=True, random_state=1),
    selection.GroupKFold(3),
    selection.TimeSeriesSplit(2, gap=3),
    selection.StratifiedShuffleSplit(2, random_state=0),
]
FORMS = [np.asarray, pd.DataFrame, sparse.csr_matrix, np.ndarray.tolist]


def scores_by_candidate(search):
    results = search.cv_results_
    keys = sorted(key for key in results if "_test_" in key or "_train_" in key)
    names = [repr(sorted(each.items())) for each in results["params"]]
    return {(name, key): results[key][at] for at, name in enumerate(names) for key in keys}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(n, marks=pytest.mark.slow) for n in range(6, 90))]
)
def test_a_generated_search_has_the_results_of_a_grid_search(seed):
    rng = random.Random(seed)
    (estimator, space), cv, rows = rng.choice(ESTIMATORS), rng.choice(SPLITTERS), rng.choice(FORMS)(X)
    options, y = SCORERS[seed % 6] | {"cv": cv}, rng.choice([Y, np.array(["null", "yes"])[Y]])
    params = {"groups": GROUPS} if isinstance(cv, selection.GroupKFold) else {}
    if rng.random() < 0.5 and "threshold" not in space:
        params["last__sample_weight" if isinstance(estimator, Pipeline) else "sample_weight"] = WEIGHTS

    ours = BakeoffSearchCV(estimator, space, n_iter=9, **options).fit(rows, y, **params)
    kept = np.setdiff1d(np.arange(200), ours.sealed_rows_)
    theirs = selection.GridSearchCV(estimator, space, **options)
    theirs.fit(rows_of(rows, kept), y[kept], **{name: each[kept] for name, each in params.items()})
    assert 30 <= len(ours.sealed_rows_) <= 50 and ours.cv_results_.keys() == theirs.cv_results_.keys()
    assert scores_by_candidate(ours) == pytest.approx(scores_by_candidate(theirs))
    assert getattr(ours, "best_score_", None) == getattr(theirs, "best_score_", None)
    assert ours.study_.verdict.score is not None


def test_the_sealed_score_is_that_of_a_fit_on_the_other_rows_and_the_model_has_all():
    search = BakeoffSearchCV(LogisticRegression(), {"C": stats.loguniform(0.01, 10)}, n_iter=3).fit(X, Y)
    sealed, verdict = search.sealed_rows_, search.study_.verdict
    model = LogisticRegression(**search.best_params_)
    assert verdict.score == model.fit(np.delete(X, sealed, 0), np.delete(Y, sealed)).score(
        X[sealed], Y[sealed]
    )
    assert verdict.interval[0] < verdict.score < verdict.interval[1] <= 1
    assert np.array_equal(search.best_estimator_.coef_, model.fit(X, Y).coef_)
    assert pickle.loads(pickle.dumps(search)).study_.best_params == search.best_params_
    assert "LogisticRegression" in search.study_.report("r.html", progress=False).read_text(encoding="utf-8")


def test_without_sealing_it_searches_all_rows():
    arguments = LogisticRegression(), {"C": [0.01, 1]}
    ours = BakeoffSearchCV(*arguments, seal=False).fit(X, Y)
    assert scores_by_candidate(ours) == scores_by_candidate(selection.GridSearchCV(*arguments).fit(X, Y))
    assert ours.study_.verdict.score is None


@pytest.mark.parametrize(
    "cv", [list(selection.KFold(3).split(X)), selection.PredefinedSplit(GROUPS // 20 - 1)]
)
def test_folds_that_name_rows_keep_their_number_and_their_cut(cv):
    search = BakeoffSearchCV(LogisticRegression(), {"C": [1]}, cv=cv).fit(X, Y)
    given, splits = list(selection.check_cv(cv).split()), search.study_.problem().splits
    assert search.n_splits_ == len(given) and set(splits.sealed) < set(given[-1][1])
    assert set(splits.search) <= set(given[-1][0])
    assert not any(set(splits.sealed) & set(side) for fold in splits.folds for side in fold)


def test_a_candidate_that_fails_gets_the_error_score():
    with pytest.warns(FitFailedWarning):
        search = BakeoffSearchCV(Ridge(), {"alpha": [-1, 1]}, error_score=-9).fit(X, X[:, 0])
    assert sorted(search.cv_results_["mean_test_score"])[0] == -9 and search.best_params_ == {"alpha": 1}
    with pytest.raises(ValueError, match="'alpha' parameter"):
        BakeoffSearchCV(Ridge(), {"alpha": [-1, 1]}, error_score="raise").fit(X, Y)
    with pytest.raises(ValueError, match="fits failed"):
        BakeoffSearchCV(Ridge(), {"alpha": [-1, -2]}).fit(X, Y)
    with pytest.raises(ValueError, match="Invalid parameter 'alfa'"):
        BakeoffSearchCV(Ridge(), {"alfa": [1]}).fit(X, Y)


def test_a_stored_search_goes_on_with_its_results_and_a_changed_one_does_not():
    def fit(n_iter, low=0.1, rows=X, **options):
        space = {"alpha": stats.loguniform(low, 10)}
        return BakeoffSearchCV(Ridge(), space, n_iter=n_iter, **{"storage": "kept.db"} | options).fit(rows, Y)

    first, again, longer = fit(3), fit(3), fit(5)
    assert list(first.cv_results_["mean_fit_time"]) == list(again.cv_results_["mean_fit_time"])
    assert scores_by_candidate(longer) == scores_by_candidate(fit(5, storage=None))
    fit(1, low=1), fit(1, rows=2 * X)
    assert len(studies.names(storage="kept.db")) == 3
    with pytest.raises(InputError, match="the data"):
        fit(1, rows=2 * X, name=first.study_.name)
    with pytest.raises(InputError, match="larger n_iter"):
        first.study_.resume(trials=9)


def test_its_report_offers_no_command_that_would_be_refused():
    search = BakeoffSearchCV(Ridge(), {"alpha": stats.loguniform(0.1, 10)}, n_iter=3, storage="kept.db")
    page = search.fit(X, Y).study_.report("search.html").read_text()
    assert "bakeoff show" in page
    assert "bakeoff resume" not in page and ".problem()" not in page


def test_the_verdict_is_on_the_candidate_that_refit_picks():
    def worst(results):
        return int(np.argmin(results["mean_test_score"]))

    search = BakeoffSearchCV(Ridge(), {"alpha": [1, 1e6]}, refit=worst).fit(X, X[:, 0])
    assert search.best_params_ == search.study_.best_params == {"alpha": 1e6}


def test_kernels_clusters_several_targets_and_routed_groups():
    assert BakeoffSearchCV(SVC(kernel="precomputed"), {"C": [1]}).fit(X @ X.T, Y).study_.verdict.score > 0.7
    assert BakeoffSearchCV(KMeans(n_init=1), {"n_clusters": [1, 5]}).fit(X).best_params_ == {"n_clusters": 5}
    assert BakeoffSearchCV(Ridge(), space={"alpha": [1]}).fit(X, X[:, :2]).study_.verdict.score > 0.9
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline, cv = make_pipeline(LogisticRegression()), selection.LeavePGroupsOut(1)
        search = BakeoffSearchCV(pipeline, {}, cv=cv).fit(X, Y, groups=GROUPS % 10)
    assert search.n_splits_ == 8 and len(set(GROUPS[search.sealed_rows_] % 10)) == 2


class Even:
    def rvs(self, random_state):
        return 2 * random_state.randint(1, 4)


@pytest.mark.parametrize("values", [Even(), stats.rv_discrete(values=([2, 4, 6], [0.2, 0.3, 0.5]))])
def test_any_distribution_will_do(values):
    assert sorted(BakeoffSearchCV(Ridge(), {"alpha": values}).fit(X, Y).cv_results_["param_alpha"]) == [
        2,
        4,
        6,
    ]


def test_the_gain_is_over_the_estimator_as_it_was_given():
    search = BakeoffSearchCV(SVC(), {"gamma": [1e3, 1e2]}, n_iter=2, scoring="roc_auc").fit(X, Y)
    kept = np.setdiff1d(np.arange(len(Y)), sealed := search.sealed_rows_)
    untuned = roc_auc_score(Y[sealed], SVC().fit(X[kept], Y[kept]).decision_function(X[sealed]))
    assert next(
        row.default_score for row in search.study_.verdict.contenders if row.name == "SVC"
    ) == pytest.approx(untuned)


def test_a_rare_class_keeps_a_row_for_every_fold():
    labels = np.where(np.arange(len(Y)) < 3, 2, Y)
    search = BakeoffSearchCV(LogisticRegression(), {"C": [1]}, cv=3, scoring="neg_log_loss")
    assert np.isfinite(search.fit(X, labels).best_score_)
