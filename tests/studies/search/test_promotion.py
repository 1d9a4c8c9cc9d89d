"""Screens and promotions, on a contender that costs nothing."""

import pandas as pd
import pytest

from bakeoff import studies
from bakeoff.objectives import Table
from bakeoff.objectives.contender import Contender, Evaluation, Run
from bakeoff.objectives.problem import Judgement, Problem, Result, leading
from bakeoff.objectives.space import Float, Space
from bakeoff.studies.search.plan import plan_of


class Bowl(Contender):
    """A screen reads lower than any full trial, so mixing the two up would show."""

    name = "bowl"
    screens = True
    space = Space({"x": Float(-5, 5)})
    starts = ({"x": 4.0}, {"x": -3.0})

    def __init__(self, seconds_in_full):
        self.seconds_in_full = seconds_in_full

    def evaluate(self, params, run=Run()):  # noqa: B008
        value = (params["x"] - 1) ** 2
        return (
            Evaluation(value - 100, seconds_in_full=self.seconds_in_full)
            if run.is_screen
            else Evaluation(value)
        )


class Race(Problem):
    kind = name = metric = metric_label = "race"
    direction = "minimize"

    def __init__(self, seconds_in_full=0.0):
        self.contenders = {"bowl": Bowl(seconds_in_full)}

    def judge(self, searches, run):
        best = leading(searches, self.direction).best
        return Judgement("bowl", {"bowl": Result(best.value, best.params)})


def tune(problem, **options):
    return studies.tune(problem, workers=0, progress=False, **options)


def test_most_trials_are_screens_and_the_best_of_them_are_promoted():
    study = tune(Race(), trials=40).optuna["bowl"]
    screens = [trial for trial in study.trials if plan_of(trial).is_screen]
    assert len(screens) > 30
    assert all(
        each.state.name == "PRUNED" and each.value == (each.params["x"] - 1) ** 2 - 100 for each in screens
    )
    default, *promoted = [trial for trial in study.trials if trial not in screens]
    assert (default.number, default.params) == (0, {"x": 4.0})
    taken = set()
    for trial in promoted:
        open_ = [each for each in screens if each.number < trial.number and each.number not in taken]
        best = min(open_, key=lambda each: each.value)
        assert (plan_of(trial).promoted_from, trial.params) == (best.number, best.params)
        taken.add(best.number)
    assert 0 <= study.best_value < 0.05


def test_screens_resume_exactly_and_heed_no_cost_without_a_clock():
    def trials(name, budgets, seconds_in_full):
        for budget in budgets:
            study = tune(Race(seconds_in_full), name=name, trials=budget)
        return study.trials.drop(columns=["started", "seconds"])

    pd.testing.assert_frame_equal(trials("whole", [20], 0.0), trials("resumed", [1, 3, 4, 11, 20], 1e6))


def test_no_trial_is_started_that_cannot_finish_in_the_time():
    tune(Race(1e6), trials=1)
    trials = tune(Race(1e6), time=600).trials
    assert trials.state.tolist() == ["complete", "pruned"]


def test_the_quick_start_stands_in_for_a_default_that_is_too_slow(monkeypatch):
    def evaluate(self, params, run):
        return Evaluation(params["x"], seconds_in_full=0.0 if params["x"] == -3 else 1e6)

    monkeypatch.setattr(Bowl, "evaluate", evaluate)
    monkeypatch.setattr(Bowl, "starts", ({"x": 4.0}, {"x": 2.0}, {"x": -3.0}))
    monkeypatch.setattr(Bowl, "has_quick_start", True)
    trials = tune(Race(), time=600, trials=3).trials
    assert list(zip(trials.params_x, trials.state, strict=True)) == [
        (4, "pruned"),
        (-3, "pruned"),
        (-3, "complete"),
    ]


@pytest.mark.parametrize(
    "options", [{"sampler": "grid"}, {"pruner": "none"}, {"space": {"bowl": {"x": [0.0, 1.0, 2.0]}}}]
)
def test_a_grid_or_a_pruner_of_the_users_gets_full_trials(options):
    assert set(tune(Race(), trials=3, **options).trials.state) == {"complete"}


def test_a_tables_screen_stores_its_fidelity(make_table):
    study = tune(Table(make_table(rows=10_000), "y", models=["lightgbm"]), trials=3)
    full, screen = (trial.user_attrs for trial in study.optuna["lightgbm"].trials)
    assert [screen[key] < full[key] for key in ("rows", "folds", "effort", "rounds")] == [True] * 4
