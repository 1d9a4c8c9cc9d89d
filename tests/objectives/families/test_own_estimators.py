"""A user's estimator, scorer, predictor or kind means in a race what it means alone."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import make_classification
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, SGDClassifier
from sklearn.model_selection import FixedThresholdClassifier, cross_val_score
from sklearn.naive_bayes import GaussianNB

from bakeoff import objectives, studies
from bakeoff.objectives import Estimator, Float, InputError, Table, registry
from bakeoff.objectives.predictors.base import Constant, Predictor
from bakeoff.objectives.space import Space
from bakeoff.objectives.supervised.family import Family

ARRAY, Y = make_classification(400, 5, n_redundant=0, weights=[0.8], class_sep=0.6, random_state=0)
X = pd.DataFrame(ARRAY).add_prefix("x")
FIRST = ARRAY[:, 0]


def tune(problem, trials=2, **options):
    return studies.tune(problem, **{"name": "s", "trials": trials, "workers": 0, "progress": False} | options)


def race(estimator, metric, y=Y, space=None, **settings):
    return Table(
        X, y, models=[Estimator(estimator, space, name="own", encode=False)], metric=metric, **settings
    )


def by_amount(estimator, X, y):
    return np.mean((estimator.predict(X.copy()) == y) * X["x0"].abs())


def with_few_columns(estimator, X, y):
    return estimator.score(X, y) - 0.01 * np.count_nonzero(estimator.coef_)


def when_shifted(estimator, X, y):
    assert isinstance(estimator, Lasso)
    return estimator.score(X + 0.1, y) + estimator.score(X, y)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "metric", "scoring"),
    [
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.1), "f1", "f1"),
        (FixedThresholdClassifier(LogisticRegression(), threshold=0.1), "log_loss", "neg_log_loss"),
        (GaussianNB(), "roc_auc", "roc_auc"),
        (LogisticRegression(), by_amount, by_amount),
        (Lasso(0.1), with_few_columns, with_few_columns),
        (Lasso(0.1), when_shifted, when_shifted),
    ],
)
def test_an_estimator_is_judged_and_shipped_as_it_is(estimator, metric, scoring):
    y = FIRST + Y if isinstance(estimator, Lasso) else Y
    problem = race(estimator, metric, y)
    study = tune(problem)
    theirs = cross_val_score(estimator, X, y, cv=problem.splits.folds, scoring=scoring).mean()
    assert study.verdict.winner == "own" and study.verdict.search_score == pytest.approx(abs(theirs))
    assert study.verdict.score == pytest.approx(abs(theirs), rel=0.4)
    model = objectives.load_model(study.export("m.bakeoff"))
    assert model.predict(X) == pytest.approx(estimator.fit(X, y).predict(X))
    if y is Y:
        assert model.predict_proba(X) == pytest.approx(estimator.predict_proba(X))


def test_a_scorer_of_rows_scores_any_family_and_one_of_the_estimator_does_not():
    assert tune(Table(X, Y, models="ridge", metric=by_amount)).verdict.score > 0.5
    with pytest.raises(InputError, match="coef_, which only an objectives"):
        Table(X, Y, models="ridge", metric=with_few_columns)
    with pytest.raises(InputError, match="cannot score ridge"):
        Table(X, FIRST + Y, models=[Estimator(Lasso()), "ridge"], metric=with_few_columns)


def test_a_changed_space_is_searched_or_refused():
    def go_on(trials, ranges, **options):
        return tune(race(Ridge(), "rmse", FIRST + Y, ranges), trials, **options)

    go_on(2, {"alpha": Float(1e4, 1e5, log=True)})
    go_on(3, {"alpha": Float(1e4, 1e5, log=True)}, space={"own": {"alpha": {"high": 1e6}}})
    go_on(4, {"alpha": Float(1e4, 1e5, log=True)})
    assert go_on(9, {"alpha": Float(1e-3, 1e6, log=True)}).trials["params_alpha"][3:].min() < 1e4
    with pytest.raises(InputError, match="may only widen"):
        go_on(10, {"alpha": Float(1, 10, log=True)})
    with pytest.raises(InputError, match="own's choices"):
        go_on(10, {"tol": [1e-4]})


class Forgetful(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.level_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.level_)

    def __getstate__(self):
        return {"level_": 0.0}


def test_an_estimator_that_is_not_stored_as_it_is_fails_its_trial():
    with pytest.raises(InputError, match="predicts otherwise once it is stored"):
        tune(race(Forgetful(), "rmse", FIRST + 5))


@dataclass(frozen=True)
class Slope(Constant):
    def scores(self, values, threads=1):
        return values[:, :1] * self.score[0]


class Opaque(Predictor):
    def scores(self, values, threads=1):
        return values[:, :1]


class Line(Family):
    name = "line"

    def __init__(self, predictor):
        self.predictor = predictor

    def space(self, shape):
        return Space()

    def starts(self, shape):
        return []

    def fit(self, train, params, run, seed=0):
        return self.predictor


def test_a_predictor_of_ones_own_loads_where_its_class_is_and_else_says_so(monkeypatch):
    tune(Table(X, 2 * FIRST + Y / 100, models=[Line(Slope([2.0]))]))
    assert studies.load("s").model.predict(X) == pytest.approx(2 * FIRST, abs=1e-5)
    monkeypatch.setattr(registry, "_own", {})
    with pytest.raises(InputError, match="'Slope', which is not built in"):
        studies.load("s").predict(X)


def test_a_predictor_that_cannot_be_stored_is_refused_before_any_trial():
    with pytest.raises(InputError, match="Opaque that line fits cannot be stored"):
        tune(Table(X, FIRST + Y, models=[Line(Opaque())]))
    assert studies.names() == []


def in_the_worse_half(estimator, X, y):
    is_high = (X["x1"] > 500).to_numpy()
    return min(np.mean(estimator.predict(X[half]) == y[half]) for half in (is_high, ~is_high))


@pytest.mark.slow
def test_a_scorer_may_ask_an_encoded_estimator_for_other_rows():
    problem = Table(50 * X + 500, FIRST > 0, models=[LogisticRegression()], metric=in_the_worse_half)
    scores = {each.name: each.search_score for each in tune(problem).verdict.contenders}
    assert scores["LogisticRegression"] > 0.9 and scores["baseline"] < 0.6


def test_an_estimators_own_threshold_is_never_tuned_away():
    strict = FixedThresholdClassifier(LogisticRegression(), threshold=0.8, pos_label="yes")
    labels = np.where(FIRST + Y > 1, "yes", "no")
    predicted = tune(race(strict, "f1", labels), 1).model.predict(X)
    assert predicted.tolist() == strict.fit(X, labels).predict(X).tolist()


def test_probabilities_that_a_setting_turns_on_are_the_estimators_own():
    model = tune(
        race(SGDClassifier(alpha=0.1), "log_loss", FIRST + Y > 1, space={"loss": ["log_loss"]}), 1
    ).model
    own = model.members[0].predictors[0].estimator
    assert model.predict_proba(X) == pytest.approx(own.predict_proba(X), abs=1e-6)
