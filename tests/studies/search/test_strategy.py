"""Samplers, pruners, callbacks and enqueued trials mean what they mean in Optuna, and resume exactly."""

import pickle

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna import pruners, samplers
from optuna.trial import TrialState

from bakeoff import objectives, studies
from bakeoff.objectives.errors import InputError
from bakeoff.studies.search.strategy import Strategy

pytestmark = pytest.mark.filterwarnings(
    "ignore::optuna.exceptions.ExperimentalWarning", "ignore:.*constraints_func:FutureWarning"
)


def tune(objective, *, direction=None, **options):
    problem = objectives.Function(objective, direction=direction, repeats=0)
    return studies.tune(problem, **{"name": "s", "progress": False, **options})


def stored(study):
    (only,) = study.optuna.values()
    return [(each.state, each.params, each.values, each.last_step) for each in only.trials]


def training(trial):
    x, y = trial.suggest_float("x", -5, 5), trial.suggest_int("y", -9, 9)
    for epoch in range(4 if trial.number == 0 else 10 + trial.number % 3 * 9):
        trial.report(loss := x**2 + y**2 + 10 / (epoch + 1), epoch)
        if trial.should_prune():
            raise optuna.TrialPruned
    return loss


def table_problem(*models):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), columns=["a", "b", "y"])
    return objectives.Table(table.assign(y=table.a + table.y), "y", models=models, ensemble=False)


@pytest.mark.parametrize(
    "make",
    [
        dict,
        lambda: {"sampler": studies.GuidedTPESampler(n_startup_trials=3), "pruner": studies.CurvePruner()},
        lambda: {"sampler": "cmaes", "pruner": "none"},
        lambda: {"sampler": "qmc", "pruner": "halving"},
        lambda: {"sampler": samplers.TPESampler(n_startup_trials=3), "pruner": "hyperband"},
        lambda: {"sampler": samplers.NSGAIISampler(population_size=3, seed=1), "pruner": "none"},
        lambda: {"sampler": samplers.NSGAIIISampler(population_size=3), "pruner": "none"},
        lambda: {"sampler": samplers.QMCSampler(scramble=True, warn_asynchronous_seeding=False)},
        lambda: {"pruner": pruners.PatientPruner(pruners.HyperbandPruner(), 0, min_delta=9)},
        pytest.param(lambda: {"sampler": "gp", "pruner": "none"}, marks=pytest.mark.slow),
    ],
)
def test_a_study_that_is_interrupted_in_a_trial_ends_as_an_unbroken_one(make):
    if make().get("sampler") == "gp":
        pytest.importorskip("torch")
    interruptions = []

    def objective(trial):
        trial.suggest_float("x", -5, 5)
        if interruptions and trial.number == interruptions[-1]:
            interruptions.pop()
            raise KeyboardInterrupt
        return training(trial)

    whole = stored(tune(objective, trials=15, storage="whole.db", **make()))
    interruptions += [13, 7, 3]
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            tune(objective, trials=15, **make())
    assert stored(tune(objective, trials=15, **make())) == whole
    assert TrialState.FAIL not in [state for state, *_ in whole]
    assert len({str(params) for _, params, *_ in whole}) > 6


def test_a_samplers_own_seed_counts_and_it_can_be_sent_to_workers():
    first, same, other = (
        stored(tune(training, name=f"s{at}", trials=2, sampler=samplers.NSGAIISampler(seed=seed)))
        for at, seed in enumerate([1, 1, 2])
    )
    assert first == same != other
    assert pickle.loads(pickle.dumps(Strategy.chosen({"sampler": samplers.NSGAIISampler()}, {}))).sampler


@pytest.mark.parametrize(
    "make", [lambda: samplers.GridSampler({"n": [1, 2], "c": ["a", "b"]}), samplers.BruteForceSampler]
)
def test_an_exhaustive_sampler_ends_the_search(make):
    study = tune(
        lambda trial: trial.suggest_int("n", 1, 2) + ord(trial.suggest_categorical("c", "ab")) / 100,
        sampler=make(),
        trials=20,
    )
    assert sorted(study.trials.value) == pytest.approx([1.97, 1.98, 2.97, 2.98])


class Counting(samplers.RandomSampler):
    def __init__(self):
        super().__init__(seed=0)
        self.told = []

    def after_trial(self, study, trial, state, values):
        self.told.append(state)


def test_a_users_own_sampler_is_used_as_it_is_and_is_said_once_to_be_inexact(capsys):
    sampler = Counting()
    study = tune(training, trials=3, sampler=sampler, progress=True)
    assert sampler.told == [TrialState.COMPLETE] * 3
    assert "Counting cannot be stored" in capsys.readouterr().err
    assert len(study.resume(trials=4).trials) == len(sampler.told) == 4
    assert "cannot be stored" not in capsys.readouterr().err
    assert tune(training, trials=6, sampler=Counting()).trials.params_x.is_unique
    with pytest.raises(InputError, match="Counting, was given in Python"):
        tune(training, trials=7)


def test_a_pruned_trial_has_its_last_report_as_its_value():
    trials = tune(training, trials=12).optuna["training"].get_trials(states=[TrialState.PRUNED])
    assert trials and all(each.value == each.intermediate_values[each.last_step] for each in trials)


def test_a_trial_whose_constraints_cannot_be_worked_out_fails():
    sampler = samplers.TPESampler(constraints_func=lambda trial: [-1 / trial.number])
    trials = tune(training, trials=2, sampler=sampler).trials
    assert trials.state.tolist() == ["failed", "complete"] and "ZeroDivisionError" in trials.reason[0]


def test_callbacks_see_stored_trials_and_may_enqueue_and_stop():
    seen = []

    def callback(study, trial):
        seen.append((trial.state, studies.load("s").summary()["trials"]["complete"], len(study.trials)))
        study.set_user_attr("best", study.best_value)
        study.enqueue_trial({"x": 0, "y": 0}) if trial.number == 0 else study.stop()

    study = tune(training, trials=9, callbacks=[callback])
    assert seen == [(TrialState.COMPLETE, 1, 1), (TrialState.COMPLETE, 2, 2)]
    assert study.optuna["training"].user_attrs == {"best": study.verdict.search_score}
    assert study.verdict.contenders[0].params == {"x": 0, "y": 0}
    assert len(tune(training, trials=4).trials) == 4, "a stop ends one run only"


def test_a_callback_that_fails_ends_the_run_and_loses_nothing():
    with pytest.raises(InputError, match=r"callback failed.*ZeroDivisionError"):
        tune(training, trials=5, callbacks=[lambda study, trial: 1 / (trial.number - 1)])
    assert studies.load("s").trials.state.tolist() == ["complete"] * 2


def test_enqueued_trials_come_first_and_once():
    def objective(trial):
        return sum(trial.suggest_categorical("sizes", [(1,), (2, 2)])) + trial.suggest_float("x", 0, 1)

    queue = [{"sizes": (2, 2), "x": 0.5}] * 2
    tune(objective, trials=3, enqueue=queue)
    values = tune(objective, trials=5, enqueue=[*queue, {"sizes": (1,), "x": 0}]).trials.value
    assert values[[0, 1, 3]].tolist() == [4.5, 4.5, 1] and values[2:].is_unique


@pytest.mark.parametrize("choices", [[1, 1.0, True, "1.0"], [16, 32, 32, 64]])
def test_choices_that_are_equal_are_each_tried_once_and_named_apart(choices):
    seen = []
    study = tune(lambda trial: seen.append(repr(trial.suggest_categorical("c", choices))) or 0, trials=9)
    assert sorted(seen) == sorted(set(map(repr, choices)))
    assert study.trials.params_c.is_unique


def test_a_table_takes_a_sampler_a_pruner_callbacks_and_enqueued_trials():
    problem, sampler, names = table_problem("ridge"), Counting(), []
    (parameter, *_), ends = zip(*problem.contenders["ridge"].space.ranges.items(), strict=True)
    study = studies.tune(
        problem,
        trials=8,
        sampler=sampler,
        pruner=pruners.ThresholdPruner(upper=0),
        callbacks=[lambda study, trial: names.append(study.study_name)],
        enqueue={"ridge": [{parameter: ends[0].high}]},
        progress=False,
    )
    default, enqueued, *_, last = study.optuna["ridge"].trials
    assert default.params == problem.contenders["ridge"].starts[0]
    assert (enqueued.state, enqueued.params[parameter]) == (TrialState.COMPLETE, ends[0].high)
    assert last.state == sampler.told[-1] == TrialState.PRUNED
    assert len(names) == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pruner": "hyperbnd"}, "Did you mean 'hyperband'"),
        ({"sampler": samplers.TPESampler}, "instance of BaseSampler"),
        ({"callbacks": print}, "list of functions"),
        ({"enqueue": [{"alpha": 1}]}, "whose trials"),
        ({"enqueue": {"ridge": [{"nonsense": 1}]}}, "no parameter of ridge"),
        ({"start_from": "absent"}, "no study"),
    ],
)
def test_a_bad_option_leaves_no_study(options, message):
    with pytest.raises(InputError, match=message):
        studies.tune(table_problem("ridge", "lasso"), trials=1, progress=False, **options)
    assert studies.names() == []
