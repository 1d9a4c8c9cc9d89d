"""`GuidedTPESampler` and `CurvePruner` in plain Optuna studies."""

import math
import pickle

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

from bakeoff import objectives, studies
from bakeoff.algorithms.search.proposal import Proposer
from bakeoff.objectives.space import Float, contains
from bakeoff.studies.search import results

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::optuna.exceptions.ExperimentalWarning"
)
optuna.logging.set_verbosity(optuna.logging.ERROR)


def searched(objective, trials, *, seed=0, sampler=None, **options):
    study = optuna.create_study(sampler=sampler or studies.GuidedTPESampler(seed=seed), **options)
    study.optimize(objective, n_trials=trials)
    return study


def bowl(trial, size=4):
    return sum((trial.suggest_float(f"x{place}", -5, 5) - 1) ** 2 for place in range(size))


def conditional(trial):
    loss = (math.log10(trial.suggest_float("rate", 1e-6, 1, log=True)) + 3) ** 2
    if trial.suggest_categorical("kind", ["flat", "deep", None]) != "deep":
        return loss + 2
    layers = trial.suggest_int("layers", 1, 3)
    widths = [trial.suggest_int(f"width {layer}", 8, 512, log=True) for layer in range(layers)]
    return loss + abs(layers - 2) + abs(math.log(widths[-1] / 64))


def test_it_beats_a_hundred_trials_of_tpe_in_twenty_five():
    theirs = searched(bowl, 100, sampler=optuna.samplers.TPESampler(seed=0)).best_value
    assert np.median([searched(bowl, 25, seed=seed).best_value for seed in range(3)]) < theirs


def test_it_finds_its_way_through_a_conditional_space():
    values = [searched(conditional, 50, seed=seed).best_value for seed in range(4)]
    assert max(values) < 1.1  # Every run has found the right kind, rate and width.
    assert min(values) < 0.01


def test_a_range_that_depends_on_another_parameter_is_kept_to():
    def objective(trial):
        low = trial.suggest_int("low", 0, 20, step=5)
        high = trial.suggest_int("high", low, low + 9, step=3)
        return (
            (high - 13) ** 2
            + trial.suggest_float("share", low / 40, 1 - low / 40)
            + trial.suggest_int("one", 1, 1)
        )

    study = searched(objective, 40)
    assert all(
        contains(each.distributions[key], each.params[key]) for each in study.trials for key in each.params
    )
    assert abs(study.best_params["high"] - 13) <= 1


@pytest.mark.parametrize("seed", [0, 1])
def test_it_moves_away_from_failures_that_come_before_the_other_parameters(seed):
    def objective(trial):
        return bowl(trial, 2) if trial.suggest_float("z", 0, 1) < 0.3 else math.nan

    study = searched(objective, 50, seed=seed)
    assert sum(each.state == TrialState.FAIL for each in study.trials[25:]) < 9
    assert study.best_value < 0.1


def test_it_finds_the_best_point_that_keeps_a_constraint():
    def objective(trial):
        loss = bowl(trial, 2)
        trial.set_constraint("sum", trial.params["x0"] + trial.params["x1"])
        return loss

    assert 2 <= searched(objective, 35).best_value < 2.2


def test_it_spreads_a_front_along_two_aims():
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", -1, 1)
        return x + y**2, math.sqrt(x) - y**2

    front = searched(objective, 40, directions=["minimize", "maximize"]).best_trials
    near = sorted(each.params["x"] for each in front if abs(each.params["y"]) < 0.1)
    assert len(near) > 15 and np.diff([0, *near, 1]).max() < 0.25


def test_trials_that_run_at_once_get_different_points():
    study = searched(bowl, 10)
    space = {f"x{place}": Float(-5, 5) for place in range(4)}
    points = np.array([list(study.ask(space).params.values()) for _ in range(8)])
    assert min(np.linalg.norm(a - b) for at, a in enumerate(points) for b in points[:at]) > 0.2


def test_trials_that_draw_at_the_same_moment_get_different_points():
    def slope(trial):
        return sum(trial.suggest_float(name, 0, 1) for name in "abc")

    study = searched(slope, 6)
    begun = [study.ask().number for _ in range(4)]
    points = set()
    for number in begun:  # Each draws while the others have no point yet.
        trial = study.trials[number]
        space = study.sampler.infer_relative_search_space(study, trial)
        points.add(tuple(study.sampler.sample_relative(study, trial, space).values()))
    assert len(points) == 4


def test_threads_share_one_sampler():
    study = optuna.create_study(sampler=studies.GuidedTPESampler())
    study.optimize(conditional, n_trials=30, n_jobs=4)
    assert len({str(each.params) for each in study.trials if each.state == TrialState.COMPLETE}) > 25


def test_a_partly_given_point_is_completed_to_suit_it():
    def valley(trial):
        return (trial.suggest_float("a", 0, 1) - trial.suggest_float("b", 0, 1)) ** 2 - trial.params["b"] / 10

    study = searched(valley, 19, sampler=studies.GuidedTPESampler(seed=0, n_startup_trials=19))
    study.enqueue_trial({"b": 0.8})
    study.optimize(valley, n_trials=1)
    assert study.trials[-1].params == pytest.approx({"a": 0.8, "b": 0.8}, abs=0.15)


def test_a_fresh_or_unpickled_sampler_goes_on_as_the_first_would(monkeypatch):
    for name in ("_BEST", "_LATEST", "_OTHERS"):  # So that trials are sampled, as in a long study.
        monkeypatch.setattr(results, name, 8)
    whole = searched(conditional, 45)
    study = searched(conditional, 17)
    study.sampler = studies.GuidedTPESampler(seed=0)
    study.optimize(conditional, n_trials=16)
    study = pickle.loads(pickle.dumps(study))
    study.optimize(conditional, n_trials=12)
    assert [each.params for each in study.trials] == [each.params for each in whole.trials]


def test_one_sampler_serves_two_studies_of_one_name():
    sampler = studies.GuidedTPESampler(seed=0)
    searched(lambda trial: -bowl(trial), 12, sampler=sampler, study_name="s")
    assert searched(bowl, 12, sampler=sampler, study_name="s").best_value == searched(bowl, 12).best_value


@pytest.mark.parametrize(
    "value", [lambda x: 0.0, lambda x: x * 1e307, lambda x: x * 1e-300, lambda x: math.inf if x > 0 else x]
)
@pytest.mark.parametrize("aims", [1, 2])
def test_odd_values_do_not_stop_it(value, aims):
    study = searched(
        lambda trial: [value(trial.suggest_float("x", -1, 1))] * aims, 24, directions=["minimize"] * aims
    )
    assert len({each.params["x"] for each in study.trials}) == 24


@pytest.mark.parametrize(("noise", "low", "high"), [(0, 0.9, 1), (1e6, 0, 0.4)])
def test_the_model_earns_its_say(monkeypatch, noise, low, high):
    trusts, trust, rng = [], Proposer.trust, np.random.default_rng(0)
    monkeypatch.setattr(Proposer, "trust", lambda self: trusts.append(trust(self)) or trusts[-1])
    searched(lambda trial: bowl(trial) + noise * rng.normal(), 60)
    assert low <= np.mean(trusts[-25:]) <= high


def training(trial):
    floor = bowl(trial, 2)
    for epoch in range(30):
        trial.report(-floor - 0.7**epoch, epoch)
        if trial.should_prune():
            raise optuna.TrialPruned
    return -floor


@pytest.mark.parametrize("pruner", [studies.CurvePruner, optuna.pruners.MedianPruner])
def test_it_learns_from_pruned_trials(pruner):
    study = searched(training, 25, direction="maximize", pruner=pruner())
    assert study.best_value > -0.05 and study.get_trials(states=[TrialState.PRUNED])


def test_it_works_within_hyperbands_brackets():
    study = searched(
        training, 50, direction="maximize", pruner=optuna.pruners.HyperbandPruner(), study_name="s"
    )
    assert study.best_value > -1


def test_the_pruner_lets_the_last_step_count_and_stops_what_diverges():
    study = optuna.create_study(pruner=studies.CurvePruner())

    def stops(*values):
        trial = study.ask()
        answers = [trial.report(value, step) or trial.should_prune() for step, value in enumerate(values)]
        study.tell(trial, values[-1] if len(values) == 3 else math.nan)
        return answers

    assert not any(answer for _ in range(3) for answer in stops(3, 2, 1))
    assert stops(9, 9, 9) == [False, True, False]
    assert stops(1, math.nan) == [False, True]


@pytest.mark.parametrize(("given", "sampler"), [(None, "guided"), ("tpe", "tpe")])
def test_a_study_keeps_its_sampler(given, sampler):
    study = studies.tune(objectives.Function(bowl), trials=2, sampler=given, progress=False)
    assert (
        studies.tune(objectives.Function(bowl), trials=3, progress=False).stored.record.spec["sampler"]
        == sampler
    )
    assert study.stored.record.spec["defaults"] == {"sampler": "guided", "pruner": "curve"}


def test_a_branch_that_always_fails_causes_no_repeats():
    def objective(trial):
        if trial.suggest_categorical("kind", ["sound", "broken"]) == "broken":
            return math.nan * sum(trial.suggest_float(f"own {place}", 0, 1) for place in range(3))
        return sum((trial.suggest_int(name, 0, 9) - 3) ** 2 for name in "abc")

    complete = searched(objective, 50).get_trials(states=[TrialState.COMPLETE])
    assert len({str(each.params) for each in complete}) == len(complete) > 35


def test_it_suits_its_draws_to_what_a_wrapper_fixes():
    def objective(trial):
        x, y = trial.suggest_float("x", -5, 5), trial.suggest_float("y", -5, 5)
        return (x - y) ** 2 + 0.3 * (y + 3) ** 2

    study = searched(objective, 25)
    study.sampler = optuna.samplers.PartialFixedSampler({"y": 3}, study.sampler)
    study.optimize(objective, n_trials=20)
    assert min(abs(each.params["x"] - 3) for each in study.trials[25:]) < 0.5


@pytest.mark.parametrize(("steps", "every", "last"), [(1000, 100, 99), (1, 1, 0), (2, 1, 0)])
def test_the_pruner_answers_however_seldom_it_is_asked(steps, every, last):
    def objective(trial):
        for step in range(steps):
            trial.report(trial.number + 1 / (1 + step), step)
            if step % every == every - 1 and trial.should_prune():
                raise optuna.TrialPruned
        return trial.number

    stopped = searched(objective, 7, pruner=studies.CurvePruner()).trials[-1]
    assert (stopped.state, stopped.last_step) == (TrialState.PRUNED, last)
