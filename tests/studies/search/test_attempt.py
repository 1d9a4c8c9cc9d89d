"""What an objective may do with its trial, and what becomes of one that goes wrong."""

import copy
import math
import pickle
import signal
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import optuna
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives.errors import InputError
from bakeoff.storage import leases


def tune(objective, *, direction=None, pruner=None, **options):
    problem = objectives.Function(objective, direction=direction, pruner=pruner)
    return studies.tune(problem, **{"name": "s", "progress": False, **options})


def plain_trials(study):
    (only,) = study.optuna.values()
    return only.trials


def bowl(trial):
    return (trial.suggest_float("x", -5, 5) - 2) ** 2 + (trial.suggest_float("y", -5, 5) + 1) ** 2


def test_tpe_homes_in_where_random_does_not():
    late = {
        sampler: tune(bowl, name=sampler, sampler=sampler, trials=60).trials.value[40:]
        for sampler in ("tpe", "random")
    }
    assert late["tpe"].median() < late["random"].median() / 3


def test_the_seed_decides_the_trials():
    first, same, other = (
        tune(bowl, name=f"s{at}", seed=seed, trials=3).trials.value for at, seed in enumerate([1, 1, 2])
    )
    assert first.equals(same) and not set(first) & set(other)


@pytest.mark.parametrize(
    ("misdeed", "reason"),
    [
        (
            lambda trial: np.linalg.inv(np.zeros((2, 2))),
            "LinAlgError: Singular matrix (test_attempt.py, line",
        ),
        (lambda trial: math.nan, "not finite"),
        (lambda trial: -math.inf, "not finite"),
        (lambda trial: None, "not a number"),
        (lambda trial: (1, 2), "give --direction once for each value"),
        (lambda trial: sys.exit(3), "SystemExit: 3"),
        (lambda trial: trial.suggest_categorical("x", [1, 2]), "'x' was FloatDistribution"),
        (lambda trial: trial.set_user_attr("k", "x" * 5_000_000), "An attribute can take"),
        (lambda trial: trial.suggest_int("n" * 600, 0, 1), "A name can have"),
        (lambda trial: trial.report(1, 2**40), "A step can be"),
    ],
)
def test_a_bad_trial_fails_with_its_reason_and_the_study_goes_on(misdeed, reason):
    study = tune(lambda trial: misdeed(trial) if trial.number == 1 else bowl(trial), trials=3)
    assert study.trials.state.tolist() == ["complete", "failed", "complete"]
    assert reason in study.trials.reason[1]
    assert reason in study.verdict.warnings[0]


def test_the_search_moves_away_from_failures():
    def cliff(trial):
        x = trial.suggest_float("x", 0, 1)
        return math.nan if x < 0.3 else (x - 0.6) ** 2

    assert (tune(cliff, trials=70).trials.state[20:] == "failed").mean() < 0.15


def test_a_study_in_which_everything_fails_stops_early_and_may_be_tried_again():
    def objective(trial):
        return bowl(trial) + len(Path("key").read_text())

    with pytest.raises(InputError, match=r"10 failed.*FileNotFoundError"):
        tune(objective, trials=1000)
    Path("key").touch()
    assert tune(objective, trials=12).summary()["trials"]["complete"] == 2


def test_pruning_is_that_of_plain_optuna():
    def curve(trial):
        level = (trial.number * 7) % 10
        trial.suggest_float("x", 0, 1)
        for step in range(4):
            trial.report(level - step, step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return level

    pruners = optuna.pruners
    for at, make in enumerate([pruners.MedianPruner, lambda: pruners.HyperbandPruner(1, 4, 2)]):
        reference = optuna.create_study(study_name=f"s{at}/curve", pruner=make())
        reference.optimize(curve, n_trials=16)
        ours = plain_trials(tune(curve, name=f"s{at}", pruner=make(), trials=16))
        assert [(t.state, t.intermediate_values) for t in ours] == [
            (t.state, t.intermediate_values) for t in reference.trials
        ]
        assert optuna.trial.TrialState.PRUNED in [trial.state for trial in ours]


def test_several_directions_give_optunas_pareto_front_and_no_pruning():
    def two(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        trial.report(x, 0)
        assert not trial.should_prune()
        return x + y, x

    study = tune(two, direction=["minimize", "maximize"], trials=14)
    shown = study.summary()
    assert (shown["winner"], shown["trials"]["complete"]) == (None, 14)
    assert {each["number"] for each in shown["pareto"]} == {
        each.number for each in study.optuna["two"].best_trials
    }


def test_a_trial_that_breaks_a_constraint_cannot_win():
    def constrained(trial):
        trial.set_constraint("floor", 0.5 - (x := trial.suggest_float("x", 0, 1)))
        return x

    study = tune(constrained, trials=12)
    assert study.trials.value.min() < 0.5 <= study.verdict.search_score


def test_choices_may_be_tuples_classes_and_lambdas():
    sizes, kinds, rules = [(8,), (8, 8)], [int, float], [lambda: 1, lambda: 2]

    def objective(trial):
        layers = trial.suggest_categorical("layers", sizes)
        assert trial.params["layers"] is layers
        width = trial.suggest_categorical("width", np.array([1, 2]))
        return (
            trial.suggest_categorical("kind", kinds)(sum(layers))
            + width * trial.suggest_categorical("rule", rules)()
        )

    study = tune(objective, trials=30)
    assert study.summary()["trials"]["complete"] == len(study.trials) == 16
    assert set(study.trials.params_layers) == {"(8,)", "(8, 8)"}


def test_a_trial_may_be_copied_sent_and_given_any_attribute():
    def objective(trial):
        value = bowl(trial)
        copy.deepcopy({"callback": trial})["callback"].report(value, 0)
        sent = pickle.loads(pickle.dumps(trial))
        assert (sent.number, sent.params, sent.study.direction) == (
            trial.number,
            trial.params,
            trial.study.direction,
        )
        trial.set_user_attr("kept", {"array": np.arange(2), "class": np.ndarray, "score": np.float32(0.5)})
        trial.study.set_user_attr("seen", trial.study.user_attrs.get("seen", 0) + 1)
        assert trial.number == 0 or trial.study.best_value == trial.study.trials[0].value
        return value

    study = tune(objective, trials=2)
    last = plain_trials(study)[-1]
    assert last.user_attrs == {"kept": {"array": [0, 1], "class": "<class 'numpy.ndarray'>", "score": 0.5}}
    assert last.intermediate_values == {0: last.value}
    assert study.optuna["objective"].user_attrs == {"seen": 2}


def test_enqueued_trials_run_next_whoever_enqueues_them():
    def objective(trial):
        if trial.number == 0:
            trial.study.enqueue_trial({"x": 2, "y": 0})
        return bowl(trial)

    study = tune(objective, trials=2)
    study.optuna["objective"].enqueue_trial({"x": 2, "y": -1}, user_attrs={"by": "hand"})
    assert study.resume(trials=3).trials.value[1:].tolist() == [1, 0]
    assert study.trials.user_attrs_by[2] == "hand"


def test_a_worker_that_was_taken_for_dead_stores_nothing(any_database):
    calls = []

    def objective(trial):
        calls.append(trial.number)
        trial.suggest_float("x", 0, 1)
        if len(calls) == 2:
            study = studies.load("s", storage=any_database)
            record = study.stored.record
            study.stored.database.write(
                lambda tx: [leases.release(tx, each) for each in leases.phases(tx, record.id)]
            )
            with suppress(BaseException):
                trial.suggest_float("y", 0, 1)
            return -1
        return trial.suggest_float("y", 0, 1)

    study = tune(objective, trials=3, storage=any_database)
    assert calls == [0, 1, 1, 2, 1_000_000]
    assert study.trials.value.equals(study.trials.params_y)


def test_ctrl_c_is_obeyed_even_if_a_library_swallows_it():
    def objective(trial):
        with suppress(KeyboardInterrupt):
            trial.number == 1 and signal.raise_signal(signal.SIGINT)
        return bowl(trial)

    with pytest.raises(KeyboardInterrupt):
        tune(objective, trials=5)
    assert len(plain_trials(studies.load("s"))) == 1


def test_only_the_parameters_that_a_trial_asks_for_are_stored_whatever_the_sampler_expects():
    def objective(trial):
        names = {11: "acb", 12: "bac", 13: "a"}.get(trial.number, "abc")
        trial.set_user_attr("asked", [(name, trial.suggest_float(name, 0, 1)) for name in names])
        return 0

    for trial in plain_trials(tune(objective, trials=14)):
        assert sorted(map(list, trial.params.items())) == sorted(trial.user_attrs["asked"])


def test_a_connection_lost_after_the_commit_skips_no_callback(commits_unconfirmed):
    called = []
    tune(bowl, trials=3, callbacks=[lambda study, trial: called.append(trial.number)])
    assert called == [0, 1, 2]
