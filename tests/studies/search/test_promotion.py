"""Screens and promotions, on a contender that costs nothing."""

import pandas as pd
import pytest

from bakeoff import studies
from bakeoff.algorithms.planning.ladder import Rung
from bakeoff.algorithms.planning.state import FULL
from bakeoff.objectives import Table
from bakeoff.objectives.contender import Contender, Evaluation, Run
from bakeoff.objectives.problem import Costs, Judgement, Problem, Result, leading
from bakeoff.objectives.space import Float, Space
from bakeoff.studies.search.plan import plan_of


class Bowl(Contender):
    """A screen reads lower than any full trial, so mixing the two up would show."""

    name = "bowl"
    screens = True
    ladder = (Rung(10, 1, 1, 1e-4), Rung(100, 1, 1, 1e-3), Rung(1000, 1, 1, 0.1))
    space = Space({"x": Float(-5, 5)})
    starts = ({"x": 4.0}, {"x": -3.0})

    def __init__(self, seconds_in_full):
        self.seconds_in_full = seconds_in_full

    def evaluate(self, params, run=Run()):  # noqa: B008
        value = (params["x"] - 1) ** 2
        return (
            Evaluation(value - 100, seconds_in_full=self.seconds_in_full)
            if run.rung is not None
            else Evaluation(value)
        )


class Race(Problem):
    kind = name = metric = metric_label = "race"
    direction = "minimize"
    costs = Costs(judges_without_trials=True)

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


@pytest.mark.usefixtures("clock")
def test_no_trial_is_started_that_cannot_finish_in_the_time():
    tune(Race(1e9), trials=1)
    trials = tune(Race(1e9), time=600).trials
    assert trials.state.tolist() == ["complete", "pruned"]


@pytest.mark.parametrize(("seconds_in_full", "height"), [(10, FULL), (400, 2), (40_000, 1)])
@pytest.mark.usefixtures("clock")
def test_the_default_climbs_as_high_as_the_budget_allows(seconds_in_full, height):
    problem = Race(seconds_in_full)
    problem.judge = lambda *_: Judgement("bowl", {"bowl": Result(0.0, {})})
    looks = [4.0] if height == FULL else [4.0, -3.0]  # Short of time, the second start is screened first.
    *screens, climbed = tune(problem, time=600, trials=len(looks) + 1).optuna["bowl"].trials
    assert [(plan_of(each).height, each.params["x"]) for each in screens] == [(0, x) for x in looks]
    assert plan_of(climbed).height == height
    assert climbed.params == {"x": 4.0} and (climbed.state.name == "COMPLETE") == (height == FULL)


@pytest.mark.parametrize(
    "options", [{"sampler": "grid"}, {"pruner": "none"}, {"space": {"bowl": {"x": [0.0, 1.0, 2.0]}}}]
)
def test_a_grid_or_a_pruner_of_the_users_gets_full_trials(options):
    assert set(tune(Race(), trials=3, **options).trials.state) == {"complete"}


def test_a_tables_screen_stores_its_fidelity(make_table):
    study = tune(Table(make_table(rows=10_000), "y", models=["lightgbm"]), trials=3)
    full, screen = (trial.user_attrs for trial in study.optuna["lightgbm"].trials)
    assert [screen[key] < full[key] for key in ("rows", "folds", "effort", "rounds")] == [True] * 4
