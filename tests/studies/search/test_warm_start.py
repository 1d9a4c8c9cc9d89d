"""Trials that `--from` copies guide a function's search, and never win it."""

import numpy as np
import optuna
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives import InputError
from bakeoff.studies.search.warm_start import Trust


def bowl(centre, floor=0.0, high=10, noise=0.0):
    def objective(trial):
        luck = np.random.default_rng([trial.number, 7]).normal(0, noise)
        return floor + (trial.suggest_float("x", -10, high) - centre) ** 2 + luck

    return objective


def tune(objective, name, trials, direction=None, **options):
    problem = objectives.Function({"f": objective}, direction=direction)
    return studies.tune(problem, name=name, trials=trials, progress=False, **options)


def trust(study):
    return study.stored.history().tracks["f"].belief.trust


def test_the_same_objective_loses_nothing_for_one_rerun():
    old = tune(bowl(8), "old", 15)
    new = tune(bowl(8), "new", 16, start_from="old")
    assert (new.best_params, new.verdict.best_trial["number"]) == (old.best_params, 15)
    assert trust(new) == Trust.EXACT


def test_another_objective_is_searched_afresh():
    tune(bowl(8), "old", 15)
    new = tune(bowl(-5, floor=100), "new", 40, start_from="old")
    assert new.best_params["x"] == pytest.approx(-5, abs=0.5) and new.verdict.search_score >= 100
    assert trust(new) == Trust.NONE
    newer = tune(bowl(-5, floor=100), "newer", 41, start_from="new")
    assert newer.best_params == new.best_params


def test_a_noisy_objective_is_still_guided_by_the_copies():
    tune(bowl(3, noise=1), "old", 20, sampler="random")
    new = tune(bowl(3, noise=1), "new", 30, start_from="old")
    assert trust(new) == Trust.ROUGH and np.median(abs(new.trials["params_x"][20:] - 3)) < 2


def test_a_value_from_outside_the_new_range_cannot_win():
    tune(bowl(8), "old", 15)
    new = tune(bowl(8, high=2), "new", 20, start_from="old")
    assert new.best_params == {"x": 2} and new.verdict.search_score == 36


def test_points_that_another_objective_tried_are_tried_again():
    tune(lambda trial: trial.suggest_int("x", 0, 5), "old", 6)
    assert tune(lambda trial: 10 - trial.suggest_int("x", 0, 5), "new", 20, start_from="old").best_params == {
        "x": 5
    }


def test_the_curves_of_another_objective_prune_nothing():
    def curve(floor):
        def objective(trial):
            value = floor + trial.suggest_float("x", 0, 1)
            for step in range(5):
                trial.report(value, step)
                if trial.should_prune():
                    raise optuna.TrialPruned
            return value

        return objective

    tune(curve(0), "old", 10, pruner="none")
    new = tune(curve(100), "new", 25, start_from="old", pruner="median")
    assert np.sum(new.trials["state"][10:] == "complete") > 5


def test_a_front_holds_only_what_was_run_here():
    def aims(floor):
        return lambda trial: [floor + (x := trial.suggest_int("x", 0, 3)), floor - x]

    tune(aims(0), "old", 4, ["minimize"] * 2)
    front = tune(aims(10), "new", 12, ["minimize"] * 2, start_from="old").verdict.pareto
    assert [row["values"] for row in front] == [[10 + x, 10 - x] for x in range(4)]


def test_a_budget_that_the_copies_fill_is_refused():
    tune(bowl(8), "old", 5)
    with pytest.raises(InputError, match="counts the 5 that are copied"):
        tune(bowl(8), "new", 5, start_from="old")


def test_points_that_failed_in_the_old_study_are_tried_in_the_end():
    tune(lambda trial: -x if (x := trial.suggest_int("x", 0, 9)) < 7 else float("nan"), "old", 10)
    assert tune(lambda trial: -trial.suggest_int("x", 0, 9), "new", 40, start_from="old").best_params == {
        "x": 9
    }
