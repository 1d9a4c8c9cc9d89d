"""What every family must do. A new one is found through `built_in`."""

import time
from contextlib import suppress

import lightgbm
import numpy as np
import optuna
import pytest
import xgboost
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

from bakeoff.objectives import Estimator, Float, Table, bundle
from bakeoff.objectives.contender import OutOfTime, Run
from bakeoff.objectives.families import built_in
from bakeoff.objectives.families.boosting import for_sample
from bakeoff.objectives.problem import CompletedTrial
from bakeoff.objectives.supervised.family import Fitting
from bakeoff.objectives.supervised.fitted.member import Member
from bakeoff.objectives.supervised.search.fitting import refit

TASKS = ["binary", "multiclass", "regression", "skewed"]
FAMILIES = [*(name for name, each in built_in().items() if each.is_installed and name != "baseline"), "own"]


@pytest.fixture(scope="module")
def problem_for(make_table):
    def build(task, rows=150, folds=2):
        table = make_table(task, rows)
        if task == "multiclass":
            table.loc[0, "y"] = "a lone row"  # Some training folds then lack a class.
        own = Estimator(Ridge(), {"alpha": Float(0.1, 10)}, name="own")
        if task in ("binary", "multiclass"):
            own = Estimator(LogisticRegression(), {"C": [0.1, 1.0]}, name="own")
        problem = Table(table, "y", models=["all", own])
        # Two folds keep the suite quick; the first holds the lone row, so it is not trained on.
        problem.splits.folds.sort(key=lambda fold: 0 in fold[0])
        del problem.splits.folds[folds:]
        return problem

    problems = {}
    return lambda task: problems.get(task) or problems.setdefault(task, build(task))


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", FAMILIES)
def test_default_beats_the_baseline_and_its_model_survives_storage(problem_for, name, task):
    problem = problem_for(task)
    contender = problem.contenders[name]
    assert contender.starts[0].keys() == contender.space.ranges.keys()
    result = contender.evaluate(contender.starts[0])
    assert result.value < 0.95 * problem.contenders["baseline"].evaluate({}).value
    assert result.arrays["sealed"].shape == (len(problem.splits.sealed), max(problem.shape.classes, 1))

    trial = CompletedTrial(0, contender.starts[0], result.value, 0, result.details, dict)
    rows = problem.validation.rows(
        problem.validation.source.features(contender.family, {}), problem.splits.search
    )
    member = refit(contender.family, contender.recipe(trial), rows, Run())
    values = rows.values
    outputs = member.outputs(values)
    restored = Member.from_state(bundle.unpack(bundle.pack(member.state())))
    assert np.array_equal(restored.outputs(values), outputs)
    one_by_one = np.vstack([member.outputs(values[row : row + 1]) for row in range(5)])
    rounding = 1e-6 if name in ("kernel_ridge", "svm") else 1e-4  # Their sums cancel, so they take 64 bits.
    assert one_by_one == pytest.approx(outputs[:5], rel=rounding, abs=rounding / 10)
    assert np.isfinite(member.outputs(np.full_like(values[:1], np.nan))).all()
    if problem.shape.classes:
        assert outputs.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("name", [*FAMILIES, "baseline"])
def test_it_is_a_plain_optuna_objective_and_a_pure_function(problem_for, name):
    problem = problem_for("binary")
    study = optuna.create_study(direction=problem.direction, sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(problem.contenders[name], n_trials=2)
    assert problem.contenders[name].evaluate(study.best_params).value == study.best_value


@pytest.mark.parametrize("name", FAMILIES)
def test_the_clock_cancels_a_trial_and_never_shortens_it(problem_for, name):
    contender = problem_for("regression").contenders[name]
    unhurried = contender.evaluate({})
    with pytest.raises(OutOfTime):
        contender.evaluate({}, Run(deadline=0))
    for seconds in (0.005, 0.03, 0.1):
        with suppress(OutOfTime):
            assert contender.evaluate({}, Run(deadline=time.monotonic() + seconds)).value == unhurried.value


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_the_plain_library_reproduces_the_search_score(problem_for, name, task):
    problem = problem_for(task)
    contender = problem.contenders[name]
    result = contender.evaluate(contender.starts[0])
    params = contender.family.plain_params(contender.starts[0], problem.shape)
    rounds, features, y = (
        result.details["rounds"],
        problem.validation.source.features(contender.family, {}),
        problem.target.y,
    )
    x, scores = features.values, []
    for train, held_out in problem.splits.folds:
        if name == "lightgbm":
            data = lightgbm.Dataset(
                x[train], y[train], categorical_feature=np.flatnonzero(features.levels).tolist()
            )
            outputs = lightgbm.train(params | {"num_threads": 1}, data, rounds).predict(
                x[held_out], num_threads=1
            )
        else:
            options = {
                "feature_types": ["c" if each else "q" for each in features.levels],
                "enable_categorical": True,
                "nthread": 1,
            }
            data = xgboost.QuantileDMatrix(x[train], y[train], max_bin=params["max_bin"], **options)
            booster = xgboost.train(params | {"nthread": 1}, data, rounds)
            outputs = booster.predict(xgboost.DMatrix(x[held_out], **options))
        outputs = (
            np.column_stack([1 - outputs, outputs])
            if task == "binary"
            else outputs.reshape(len(held_out), -1)
        )
        scores.append(problem.validation.scorer(y[held_out], outputs))
    assert np.mean(scores) == pytest.approx(result.value, rel=1e-5)


def test_the_kernel_model_votes_as_scikit_learn_does(problem_for):
    problem = problem_for("multiclass")
    family = problem.roster.families["svm"]
    rows = problem.validation.rows(problem.validation.source.features(family, {}), problem.splits.search[1:])
    model = family.fit(rows, {"C": 1.0, "gamma": 1.0}, Run())
    columns = model.design(rows.values)
    expected = SVC(gamma=model.gamma).fit(columns, rows.y).predict(columns)
    assert np.mean(model.scores(rows.values).argmax(axis=1) == expected) > 0.97


def test_bagging_records_its_out_of_bag_score(problem_for):
    result = problem_for("regression").contenders["bagging"].evaluate({})
    assert result.details["out_of_bag_score"] == pytest.approx(result.value, rel=0.4)


def test_the_device_reaches_xgboost(make_table):
    problem = Table(make_table(), "y", device="cuda")
    assert problem.roster.families["xgboost"].plain_params({}, problem.shape)["device"] == "cuda"


def test_early_stopping_finds_no_signal_in_noise(make_table):
    gains = []
    for seed in range(5):
        table = make_table(seed=seed).assign(y=np.random.default_rng(seed + 9).integers(2, size=200))
        contenders = Table(table, "y").contenders
        gains.append(contenders["baseline"].evaluate({}).value - contenders["lightgbm"].evaluate({}).value)
    assert np.mean(gains) < 0.002


def test_a_sample_gets_smaller_trees_and_a_refit_the_same():
    params = {"num_leaves": 90, "max_depth": 8, "learning_rate": 0.1}
    assert for_sample(params, Fitting(growth=0.25)) == params | {"num_leaves": 45, "max_depth": 7}
    assert for_sample(params, Fitting(growth=1.5)) == params


def test_the_help_names_every_family(cli):
    for text in (Table.__doc__, cli("tune", "table", "--help").out):
        assert [name for name in built_in() if name not in text and name != "baseline"] == []
