"""Real families short of time. `tests/studies/budgets` has the decisions that rest on what fits cost."""

import time
from pathlib import Path

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor

from bakeoff import studies
from bakeoff.objectives import Table
from bakeoff.objectives.contender import OutOfTime, Run
from bakeoff.objectives.families.baseline import Constant
from bakeoff.objectives.problem import rebuilt
from bakeoff.objectives.space import Float, Space
from bakeoff.objectives.supervised.family import Family
from bakeoff.objectives.supervised.search.contender import CrossValidated


def tune(problem, **options):
    return studies.tune(problem, workers=0, **options)


def too_late():
    """Reading has taken all the time, and the quarter that the study gets is too short for a trial."""
    return {"time": 1, "started": time.monotonic() - 60}


def true_rmse(model, make_table):
    new = make_table("regression", rows=3000, seed=9)
    return np.sqrt(np.mean((model.predict(new) - new.y) ** 2))


@pytest.fixture
def problem(make_table):
    return Table(make_table("regression", rows=1000), "y", models=["lightgbm", "svm"])


def test_a_first_run_ships_a_simple_model_with_its_own_score(problem, make_table):
    study = tune(problem, **too_late())
    assert (study.verdict.winner, len(study.trials)) == ("lightgbm", 0)
    assert study.best_params == study.verdict.contenders[0].params and "num_leaves" in study.best_params
    sealed = make_table("regression", rows=1000).iloc[problem.splits.sealed]
    assert study.verdict.score == pytest.approx(
        np.sqrt(np.mean((study.model.predict(sealed) - sealed.y) ** 2))
    )
    assert "too short for a tuned model" in study.verdict.warnings[0]
    assert tune(problem, trials=2).verdict.warnings == []


@pytest.mark.slow
def test_a_later_run_keeps_the_verdict_and_its_model_and_says_so(problem, make_table, capsys):
    study = tune(problem, trials=2)
    verdict, error = study.verdict, true_rmse(study.model, make_table)
    study = tune(rebuilt(problem, ensemble=False), **too_late())
    assert (study.verdicts, true_rmse(study.model, make_table)) == ([verdict], error)
    assert "the earlier one and its model stay" in capsys.readouterr().err
    assert tune(rebuilt(problem, ensemble=False), trials=2).verdict.looks == 2


class Median(Family):
    """Out of time on more rows than the file `late` says."""

    name = "median"

    def space(self, shape):
        return Space({"level": Float(0.1, 0.9)})

    def starts(self, shape):
        return [{"level": 0.5}]

    def fit(self, train, params, run, seed=0):
        if Path("late").exists() and len(train) > int(Path("late").read_text()):
            raise OutOfTime
        return Constant([float(np.quantile(train.y, params["level"]))])


def test_a_default_that_the_clock_cancelled_is_tried_again_by_the_next_run(make_table):
    problem = Table(make_table("regression"), "y", models=[Median(), "ridge"])
    Path("late").write_text("0")
    tune(problem, trials=3)
    Path("late").unlink()
    trials = tune(problem, trials=4).trials.query("contender == 'median'")
    assert (trials.state.tolist(), trials.params_level.tolist()) == (["pruned", "complete"], [0.5, 0.5])


@pytest.mark.usefixtures("clock")
def test_an_estimator_without_a_space_climbs_the_ladder_too(make_table):
    problem = Table(make_table("regression", rows=40_000), "y", models=[DummyRegressor()], shuffle=True)
    trials = tune(problem, time=600).trials.query("contender == 'DummyRegressor'")
    assert trials.state.tolist() == ["pruned", "complete"]


@pytest.mark.slow
@pytest.mark.usefixtures("clock")
def test_a_weak_contender_does_not_win_because_the_clock_cancelled_the_first(monkeypatch):
    def evaluate(self, params, run=Run()):  # noqa: B008
        if self.name == "lightgbm":
            raise OutOfTime
        return as_usual(self, params, run)

    as_usual = CrossValidated.evaluate
    monkeypatch.setattr(CrossValidated, "evaluate", evaluate)
    x = np.random.default_rng(0).normal(size=(6000, 2))
    problem = Table(x, (x[:, 0] * x[:, 1] > 0).astype(int), models=["lightgbm", "ridge"], shuffle=True)
    verdict = tune(problem, trials=5, time=600).verdict
    assert verdict.winner == "lightgbm" and verdict.score < 0.2


def test_the_simple_model_under_monotony_ships_however_busy_the_machine(monkeypatch):
    monkeypatch.setattr("bakeoff.objectives.timing.SIMPLE_SECONDS", 0)
    values = np.linspace(0, 1, 300)
    problem = Table({"x": values**2, "y": values}, "y", monotone="x=+")
    assert tune(problem, **too_late()).verdict.winner == "lightgbm"
