"""Counts, their exposure, and amounts that are never negative."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import mean_poisson_deviance

from bakeoff import objectives, studies
from bakeoff.objectives import InputError, Table


def tune(problem, trials=2, **options):
    return studies.tune(problem, **{"name": "s", "trials": trials, "workers": 0, "progress": False} | options)


def policies(count=1500, seed=0):
    rng = np.random.default_rng(seed)
    risk, days = rng.normal(size=count), rng.integers(1, 730, count)
    return pd.DataFrame({"risk": risk, "days": days, "y": rng.poisson(days / 365 * np.exp(0.6 * risk - 1))})


@pytest.mark.parametrize(
    ("rows", "first", "task"),
    [
        ([3500, 440, 35, 4], 0, "regression"),
        ([950, 48, 2], 0, "regression"),
        ([220, 330, 250, 130, 50, 14, 4, 1], 0, "regression"),
        ([740, 220, 33, 7], 1, "regression"),
        ([700, 30, 60, 80, 60, 40, 20, 7, 3], 0, "regression"),
        ([900, 80, 20], 0, "multiclass"),
        ([700, 200, 100], 0, "multiclass"),
        ([250, 220, 160, 330, 20], 0, "multiclass"),
        ([20, 160, 1400, 2200, 880, 170, 5], 3, "multiclass"),
        ([50, 50, 50], 0, "multiclass"),
    ],
)
def test_whole_numbers_that_thin_out_are_counts(rows, first, task):
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(len(rows)) + first, rows))
    x = np.random.default_rng(1).normal(size=(len(y), 1))
    assert Table(x, y, models="ridge", shuffle=True).target.task == task


@pytest.mark.parametrize(
    ("metric", "task"),
    [("accuracy", "multiclass"), ("f1_macro", "multiclass"), ("neg_mean_poisson_deviance", "regression")],
)
def test_the_metric_says_which_they_are(metric, task):
    assert Table(policies(), "y", metric=metric, models="ridge", shuffle=True).target.task == task


def test_a_study_that_took_them_for_classes_goes_on_so():
    tune(Table(policies(400), "y", task="multiclass", models="ridge"), trials=1)
    assert tune(Table(policies(400), "y", models="ridge")).verdict.metric == "log_loss"


@pytest.mark.slow
@pytest.mark.parametrize("family", ["ridge", "lightgbm"])
def test_predictions_are_in_proportion_to_the_exposure(family):
    study, new = tune(Table(policies(), "y", exposure="days", models=family)), policies(20_000, seed=1)
    model = objectives.load_model(study.export("m.bakeoff"))
    predicted = model.predict(new)
    assert predicted.sum() == pytest.approx(new["y"].sum(), rel=0.1)
    assert model.predict(new.assign(days=2 * new["days"])) == pytest.approx(2 * predicted)
    assert model.predict({"risk": 0.5, "days": 0}) == 0
    assert model.predict(new[["risk", "days"]].to_numpy()[:5]) == pytest.approx(predicted[:5])
    low, high = study.verdict.interval
    assert study.verdict.metric == "poisson" and low < mean_poisson_deviance(new["y"], predicted) < high
    bounds = study.predict(new, interval=0.9)
    assert new["y"].between(bounds["lower"], bounds["upper"]).mean() > 0.87
    again = clone(model).fit(new[:3000], 2 * new["y"][:3000])
    assert again.predict(new).sum() == pytest.approx(2 * new["y"].sum(), rel=0.15)
    explained = study.explain_row(3, progress=False).prediction
    assert explained == pytest.approx(model.predict(policies()[3:4])[0], rel=1e-3)
    with pytest.raises(InputError, match="days"):
        model.predict({"risk": 0.5})


def test_the_native_booster_comes_with_the_way_to_a_prediction():
    rows = policies()
    study = tune(Table(rows, "y", exposure="days", models="lightgbm"))
    with pytest.warns(UserWarning) as notes:
        study.export("trees.txt", format="native")
    formula = str(notes[-1].message).partition("predict ")[2].removesuffix(".")
    y = lightgbm.Booster(model_file="trees.txt").predict(study.model.transform(rows))
    assert eval(formula, {"np": np, "y": y, "rows": rows}).tolist() == pytest.approx(
        study.model.predict(rows)
    )


def test_a_test_file_is_scored_with_its_own_exposure():
    test = policies(500, seed=1)
    test.loc[:49, ["days", "y"]] = 0
    study = tune(Table(policies(), "y", exposure="days", test=test, models="ridge"))
    expected = mean_poisson_deviance(test["y"][50:], study.model.predict(test[50:]))
    assert study.verdict.score == pytest.approx(expected)


@pytest.mark.parametrize(
    ("days", "options", "words"),
    [
        (-1, {}, "needs an exposure of 0 or more"),
        (np.nan, {}, "needs an exposure of 0 or more"),
        (0, {}, "A count above 0 needs an exposure above 0"),
        (5, {"metric": "mae"}, "goes with --metric poisson"),
        (5, {"task": "multiclass"}, "is for a target of counts"),
    ],
)
def test_a_bad_exposure_is_refused(days, options, words):
    rows = policies(100).astype(float)
    rows.loc[7, ["days", "y"]] = days, 1
    with pytest.raises(InputError, match=words):
        Table(rows, "y", exposure="days", **options)


def test_amounts_are_never_negative_until_the_model_learns_that_they_may_be():
    size = np.random.default_rng(0).uniform(0, 10, (300, 1))
    y = np.maximum(20 * size[:, 0] - 60, 0)
    study = tune(Table(size, y, models="ridge"), trials=1)
    assert study.predict(size, interval=0.9).min().min() == 0
    assert clone(study.model).fit(size, y - 50).predict(size).min() < -50
