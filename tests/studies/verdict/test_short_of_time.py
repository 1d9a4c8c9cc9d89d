"""A budget that is over before the run begins stands in for a busy machine, so that no test needs speed."""

import time
from dataclasses import replace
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
from bakeoff.storage import artifacts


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


def test_more_trials_without_a_clock_keep_the_final_fits_of_a_run_with_time(make_table):
    problem = Table(make_table("regression", rows=120), "y", models=["lightgbm"], cv=2, ensemble=False)
    usual = tune(problem, name="usual", trials=2).verdict.final_gain
    high = tune(problem, trials=2, time="10m").verdict.final_gain
    assert high > usual
    assert [tune(problem, trials=more).verdict.final_gain for more in (3, 4)] == [high, high]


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


class Slow(Median):
    """Says that it is slow, so that its fits are stored. It fails on more rows than the file `most` says."""

    name, seconds = "slow", 1.0

    def fit(self, train, params, run, seed=0):
        if len(train) > int(Path("most").read_text()):
            raise OutOfTime
        return Constant([float(np.quantile(train.y, params["level"]))])

    def cross_fit(self, folds, params, run, on_fold):
        return replace(super().cross_fit(folds, params, run, on_fold), seconds=self.seconds)


class Seeded(Slow):
    seconds, seed_gain = 100.0, 0.2


class Highest(Slow):
    seconds = 50.0

    def space(self, shape):
        return Space({"level": Float(0.94, 0.96)})

    def starts(self, shape):
        return [{"level": 0.95}]


def skewed(make_table, rows):
    return make_table("skewed", rows=rows).assign(y=lambda rows: np.where(rows.index % 3, 1.0, rows.y + 9))


def test_a_trial_whose_final_fit_is_cancelled_ships_its_own_fits_with_their_score(make_table):
    table = skewed(make_table, 1500)
    problem = Table(table, "y", models=[Slow()], metric="mae", ensemble=False)
    Path("most").write_text("1000")  # More than a fold has.
    study = tune(problem, trials=4, time=600)
    sealed = table.iloc[problem.splits.sealed]
    assert study.verdict.winner == "slow"
    assert study.verdict.score == pytest.approx(np.abs(study.model.predict(sealed) - sealed.y).mean())
    stored = study.stored.read(artifacts.names, study.stored.record.id, "fits/")
    assert len(stored) == 2 and f"fits/slow/{study.verdict.best_trial['number']}" in stored


def test_a_table_too_large_for_full_trials_ships_from_a_lower_rung_and_a_longer_run_climbs(
    make_table, monkeypatch
):
    table = skewed(make_table, 40_000)
    problem = Table(table, "y", models=[Slow()], metric="mae", shuffle=True)
    monkeypatch.setattr(Slow, "seconds", 50.0)
    Path("most").write_text("99999")
    study = tune(problem, trials=3, time=350)
    row = study.summary()["contenders"][0]
    sealed = table.iloc[problem.splits.sealed]
    assert row["name"] == "slow" and row["rows"] < problem.validation.fold_rows and study.verdict.is_hurried
    assert "complete" not in set(study.trials.query("contender == 'slow'").state)
    assert study.verdict.score == pytest.approx(np.abs(study.model.predict(sealed) - sealed.y).mean())
    assert "of the 40,000 rows" in " ".join(study.verdict.warnings)
    longer = tune(problem, trials=6, time=1e6)
    assert not longer.verdict.is_hurried and longer.optuna["slow"].best_params


def test_an_estimator_without_a_space_climbs_the_ladder_too(make_table):
    problem = Table(make_table("regression", rows=40_000), "y", models=[DummyRegressor()], shuffle=True)
    trials = tune(problem, time=600).trials.query("contender == 'DummyRegressor'")
    assert trials.state.tolist() == ["pruned", "complete"]


@pytest.mark.slow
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


def test_in_time_a_fit_on_a_sample_has_the_latest_rows(make_table):
    table = skewed(make_table, 40_000).assign(t=range(40_000))
    table.loc[36_000:, "y"] += 1000
    Path("most").write_text("99999")
    study = tune(
        Table(table, "y", models=[Highest()], metric="pinball", quantile=0.95, order_by="t"),
        trials=3,
        time=300,
    )
    assert study.verdict.is_hurried and study.model.predict(table.tail(1))[0] > 1000


def test_a_long_budget_ends_early_says_so_and_averages_more_fits(make_table, capsys):
    problem = Table(make_table("regression", rows=100), "y", models=["ridge"], cv=2)
    study = tune(problem, time="10h")
    assert "can no longer tell further gains" in capsys.readouterr().err
    assert 30 <= len(study.trials) < 200
    network = Table(make_table("regression", rows=100), "y", models=["mlp"], cv=2)
    shipped = tune(network, name="network", trials=1, time="10h").model
    assert len(shipped.members[0].predictors) == 8


def test_a_short_resume_keeps_the_deeper_final_fits_of_a_long_run(make_table, capsys):
    problem = Table(skewed(make_table, 1500), "y", models=[Seeded()], metric="mae")
    Path("most").write_text("99999")
    first = tune(problem, trials=1, time="10h").verdict
    assert tune(problem, trials=2, time=600).verdicts == [first]
    assert "the earlier one and its model stay" in capsys.readouterr().err


def test_the_simple_model_under_monotony_ships_however_busy_the_machine(monkeypatch):
    monkeypatch.setattr("bakeoff.objectives.timing.SIMPLE_SECONDS", 0)
    values = np.linspace(0, 1, 300)
    problem = Table({"x": values**2, "y": values}, "y", monotone="x=+")
    assert tune(problem, **too_late()).verdict.winner == "lightgbm"
