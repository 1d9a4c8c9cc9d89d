"""Discrete spaces: no point twice, and an end when all are tried."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from optuna.distributions import FloatDistribution, IntDistribution

from bakeoff import objectives, studies
from bakeoff.studies.search import points

EVERY = points.values_within({}, "tpe")


def tune(objective, **options):
    return studies.tune(objectives.Function(objective), name="s", progress=False, **options)


def conditional(trial):
    """Seven points."""
    if trial.suggest_categorical("kind", ["plain", "deep"]) == "plain":
        return 1.0
    return trial.suggest_int("layers", 1, 2) + trial.suggest_float("drop", 0.1, 0.3, step=0.1)


@given(st.lists(st.integers(1, 4), min_size=1, max_size=3), st.randoms(use_true_random=False))
def test_the_points_left_are_never_overstated_and_end_at_none(widths, random):
    every = list(itertools.product(*map(range, widths)))
    random.shuffle(every)
    tried = points.Tried()
    for done, point in enumerate(every):
        path = [(f"p{at}", value, IntDistribution(0, widths[at] - 1)) for at, value in enumerate(point)]
        assert 0 < tried.left <= len(every) - done
        assert not tried.along(path).spent
        tried = tried.adding(path, EVERY)
        assert tried.along(path).spent
    assert tried.spent


def test_a_real_range_is_never_spent():
    path = [("n", 0, IntDistribution(0, 0)), ("x", 0.5, FloatDistribution(0, 1))]
    assert points.Tried().adding(path, EVERY).endless


def test_a_widened_range_has_points_again():
    path = [("n", 0, IntDistribution(0, 0))]
    assert points.Tried().adding(path, points.values_within({"n": IntDistribution(0, 3)}, "tpe")).left == 3


@pytest.mark.parametrize("sampler", ["guided", "tpe", "random", "grid"])
def test_a_spent_space_ends_the_study(sampler):
    for _ in range(2):
        study = tune(conditional, trials=50, sampler=sampler)
        tried = [str(trial.params) for trial in study.optuna["conditional"].trials]
        assert len(tried) == len(set(tried)) == 7
    assert len(study.verdicts) == 1


def test_the_sampler_repeats_no_point_once_it_has_a_favourite():
    study = tune(lambda trial: abs(trial.suggest_int("n", 0, 29) - 7), trials=40)
    assert sorted(study.trials.params_n) == list(range(30))


def test_a_grid_spreads_five_points_over_a_real_range():
    study = tune(lambda trial: trial.suggest_float("x", 1e-4, 1, log=True), trials=9, sampler="grid")
    assert sorted(study.trials.value) == pytest.approx([1e-4, 1e-3, 1e-2, 1e-1, 1])


def test_an_objective_without_parameters_is_run_as_often_as_asked():
    assert len(tune(lambda trial: 1.0, trials=4).trials) == 4


def test_racing_commands_leave_no_gap_and_no_repeat(any_database):
    together = threading.Barrier(5)

    def slow_to_ask(trial):
        time.sleep(0.1 * (trial.number % 3))
        return conditional(trial)

    def command(_):
        together.wait()
        return tune(slow_to_ask, trials=50, storage=any_database)

    with ThreadPoolExecutor(5) as pool:
        study, *_ = pool.map(command, range(5))
    trials = study.optuna["slow_to_ask"].trials
    assert [(trial.number, trial.state.name) for trial in trials] == [(n, "COMPLETE") for n in range(7)]
    assert len({str(trial.params) for trial in trials}) == 7
    assert len(study.verdicts) == 1
