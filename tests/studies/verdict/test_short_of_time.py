"""A budget that is over before the run begins stands in for a busy machine, so that no test needs speed."""

import time
from pathlib import Path

import numpy as np
import pytest

from bakeoff import studies
from bakeoff.objectives import Table
from bakeoff.objectives.contender import OutOfTime
from bakeoff.objectives.families.baseline import Constant
from bakeoff.objectives.problem import rebuilt
from bakeoff.objectives.space import Float, Space
from bakeoff.objectives.supervised.family import Family


def tune(problem, **options):
    return studies.tune(problem, workers=0, **options)


def too_late():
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


def test_a_hurried_verdict_gives_way_on_the_same_trials(make_table):
    table = make_table("skewed").assign(y=lambda rows: np.where(rows.index % 3, 1.0, rows.y + 9))
    problem = Table(table, "y", models=[Median()], metric="mae", ensemble=False)
    Path("late").write_text("150")  # More than a fold has.
    assert tune(problem, trials=1).verdict.is_hurried
    Path("late").unlink()
    assert [verdict.is_hurried for verdict in tune(problem, trials=1).verdicts] == [True, False]


def test_the_simple_model_under_monotony_ships_however_busy_the_machine(monkeypatch):
    monkeypatch.setattr("bakeoff.objectives.timing.SIMPLE_SECONDS", 0)
    values = np.linspace(0, 1, 300)
    problem = Table({"x": values**2, "y": values}, "y", monotone="x=+")
    assert tune(problem, **too_late()).verdict.winner == "lightgbm"
