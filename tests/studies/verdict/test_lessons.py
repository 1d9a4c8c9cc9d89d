"""What a verdict says that the search has learnt."""

import json
import math
from pathlib import Path

import numpy as np
import optuna
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives.errors import InputError
from bakeoff.objectives.space import Float, Int
from bakeoff.studies.search.outlook import outlook
from bakeoff.studies.verdict import front, parameters

ONE_AIM, TWO_AIMS = {"directions": ["minimize"]}, {"directions": ["minimize"] * 2}


def tune(objective, *, direction=None, names=None, **options):
    problem = objectives.Function(objective, direction=direction, metric_names=names, repeats=0)
    return studies.tune(problem, **{"name": "s", "progress": False, **options})


def finished(values):
    study = optuna.create_study(directions=["minimize"] * np.size(values[0]))
    for value in values:
        study.tell(study.ask({"x": Float(0, 1)}), value)
    return {"a": study.trials}


def ishigami(trial):
    a, b, c = (trial.suggest_float(name, -math.pi, math.pi) for name in "abc")
    return math.sin(a) + 7 * math.sin(b) ** 2 + 0.1 * c**4 * math.sin(a)


def narrow_and_broad(trial):
    """Only `narrow` sets the best trials apart, and it moves the score least."""
    a, b, narrow, _ = (trial.suggest_float(name, 0, 1) for name in ("a", "b", "narrow", "idle"))
    return 20 * max(a - 0.6, 0) + 14 * max(0.4 - b, 0) + abs(narrow - 0.5)


def branches(trial):
    shift = trial.suggest_float("x", -1, 1)
    return shift + (2 * trial.suggest_float("y", -1, 1) if trial.suggest_categorical("on", [0, 1]) else 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("objective", "options", "truth"),
    [
        # Total effects of 0.558, 0.442 and 0.244 (Saltelli et al., 2008).
        (ishigami, {"trials": 150, "sampler": "random"}, {"a": 0.448, "b": 0.355, "c": 0.196}),
        # Variances of 400 v, 196 v and 1/48, with v = 0.4³/3 − 0.08².
        (
            narrow_and_broad,
            {"trials": 80, "sampler": "random"},
            {"a": 0.669, "b": 0.328, "narrow": 0.002, "idle": 0},
        ),
        (branches, {"trials": 60, "sampler": "random"}, {"y": 0.5, "x": 0.25, "on": 0.25}),
    ],
)
def test_importances_are_the_known_ones(objective, options, truth):
    shares = tune(objective, **options).verdict.parameter_importances["shares"]
    assert shares == pytest.approx(truth, abs=0.1)


def test_importances_are_not_those_of_the_region_that_the_search_favoured():
    shares = tune(narrow_and_broad, trials=80).verdict.parameter_importances["shares"]
    assert min(shares["a"], shares["b"]) > 0.25
    assert shares["narrow"] + shares["idle"] < 0.05


@pytest.mark.slow
def test_pure_noise_has_no_importances():
    rng, claims = np.random.default_rng(0), 0
    for place in range(8):
        study = tune(lambda trial: 0 * ishigami(trial) + rng.normal(), name=f"s{place}", trials=30)
        claims += bool(study.verdict.parameter_importances["shares"] or study.verdict.at_limits)
    assert claims <= 1


def test_importances_use_the_curves_of_pruned_trials():
    def objective(trial):
        loss = 9 * trial.suggest_float("big", 0, 1) + 3 * trial.suggest_float("small", 0, 1)
        trial.report(loss + 1, 0)
        if trial.number > 4:
            raise optuna.TrialPruned
        return loss

    found = tune(objective, trials=30, sampler="random").verdict.parameter_importances
    assert found["shares"] == pytest.approx({"big": 0.9, "small": 0.1}, abs=0.03)
    assert found["note"] == "From 5 completed trials and 25 pruned."


@pytest.mark.parametrize("sampler", ["guided", "tpe"])
def test_only_an_end_that_the_score_improves_towards_is_named(sampler):
    def objective(trial):
        trial.suggest_float("idle", 0, 10)
        inside = (trial.suggest_float("inside", 0, 10) - 7) ** 2 / 10
        return (
            math.log10(trial.suggest_float("rate", 1e-5, 1e-3, log=True))
            - trial.suggest_int("depth", 2, 6)
            + inside
        )

    study = tune(objective, trials=70, sampler=sampler)
    verdict = study.verdict
    assert [(each["parameter"], each["end"], each["wider"]) for each in verdict.at_limits] == [
        ("depth", "high", [2, 10]),
        ("rate", "low", [1e-6, 1e-3]),
    ]
    assert "rate is at the low end of its range, 1e-05 to 0.001. Try 1e-06 to 0.001" in verdict.warnings[1]
    assert verdict.outlook["answer"] == "wider range"
    assert study.optuna["objective"].best_trial.number == verdict.best_trial["number"]


def test_a_natural_limit_is_named_without_a_wider_range(cli):
    tune(lambda trial: trial.suggest_float("dropout", 0, 0.5), trials=25)
    printed = cli("show", "s").out
    assert "dropout is at 0, which looks like its natural limit" in printed and "Warning" not in printed
    assert ", trial " in printed


@pytest.mark.parametrize(
    ("values", "lower", "higher"),
    [
        (Float(-5, 5), -15, 15),
        (Float(0, 1), 0, 1),
        (Float(0.1, 0.9), 0.01, 0.95),
        (Float(1e-4, 0.3, log=True), 1e-5, 0.65),
        (Float(1e-3, 1, log=True), 1e-4, 10),
        (Float(0.2, 0.8, step=0.1), 0.1, 0.9),
        (Float(1e6, 1e6 + 2), 1e6 - 2, 1e6 + 4),
        (Int(1, 8), 1, 15),
        (Int(32, 128, step=32), 32, 224),
        (Int(16, 256, log=True), 2, 1024),
    ],
)
def test_a_wider_range_is_one_that_makes_sense(values, lower, higher):
    assert parameters._lower(values, is_built_in=False) == lower
    assert parameters._higher(values, is_built_in=False) == higher


@pytest.mark.parametrize(
    ("last", "options", "answer"),
    [
        (1.0, {}, "unlikely"),
        (0.999, {"interval": [0.95, 1.05]}, "unlikely"),
        (0.97, {"interval": [0.95, 1.05]}, "a little"),
        (0.8, {"interval": [0.95, 1.05]}, "likely"),
        (1.0, {"untried": ["svm"]}, "likely"),
    ],
)
def test_the_outlook_weighs_late_gains_against_the_interval(last, options, answer):
    assert outlook(finished([1.0] * 19 + [last]), ONE_AIM, **options).answer == answer


@pytest.mark.parametrize("count", [4, 14])
def test_a_short_search_is_not_called_finished(count):
    assert outlook(finished([1.0] * count), ONE_AIM).answer == "unknown"


def test_a_front_that_grows_without_beating_its_old_points_is_worth_more_trials():
    early = [[x, 1 - x] for x in np.linspace(0, 0.3, 15)]
    assert outlook(finished([*early, *[[1 - x, x] for x, _ in early]]), TWO_AIMS).answer == "likely"
    assert outlook(finished(early * 2), TWO_AIMS).answer == "unlikely"


def test_a_spent_space_has_no_more_to_give():
    assert (
        "Every point"
        in tune(lambda trial: trial.suggest_int("n", -1, 1) ** 2, trials=9).verdict.outlook["sentence"]
    )


@pytest.mark.slow
def test_a_run_until_converged_ends_by_itself_and_stays_ended(cli):
    Path("bowl.py").write_text("def f(trial):\n    return (trial.suggest_float('x', -5, 5) - 2) ** 2\n")
    done = cli("tune", "function", "bowl.py:f", "--until-converged", "--workers", 0, "--json")
    shown = json.loads(done.out)
    assert 20 <= shown["trials"]["complete"] < 60 and shown["search_score"] < 1e-3
    assert shown["outlook"]["answer"] == "unlikely" and "The search ends here" in done.err
    study = studies.load("bowl").resume(workers=0, progress=False)
    assert (len(study.trials), len(study.verdicts)) == (shown["trials"]["complete"], 1)
    assert len(study.resume(trials=70, workers=0, progress=False).trials) == 70


def test_a_budget_still_limits_a_run_until_converged():
    study = tune(lambda trial: trial.suggest_float("x", 0, 1) - trial.number, trials=40, until_converged=True)
    assert len(study.trials) == 40


def test_a_front_is_printed_from_end_to_end_and_picked_from(cli):
    def objective(trial):
        size = trial.suggest_int("layers", 1, 50)
        return 1 - 1 / size, size

    study = tune(objective, direction=["maximize", "minimize"], names=["accuracy", "size"], trials=50)
    rows = [line.split() for line in cli("show", "s").out.splitlines() if "layers=" in line]
    assert (rows[0][-1], rows[-1][-1]) == ("layers=1", "layers=50") and len(rows) < 25
    assert [row[-1] for row in rows if "knee" in row] == ["layers=7"]
    assert study.summary(where="size <= 10")["pick"]["params"] == {"layers": 10}
    picked = json.loads(cli("show", "s", "--where", "accuracy>0.94", "--where", "layers!=17", "--json").out)
    assert (picked["pick"]["params"], len(picked["pareto"])) == ({"layers": 18}, 33)
    assert "pick trial" in cli("show", "s", "--where", "size<3").out
    assert study.summary(where="accuracy=0.6667")["pick"]["params"] == {"layers": 3}  # As it is printed.
    for where, words in [
        ("size<0", "size from 1 to 50"),
        ("siz<3", "'size'"),
        ("size", "such as"),
        ("size=>3", "such as"),
        ("size<a", "numbers"),
    ]:
        with pytest.raises(InputError, match=words):
            study.summary(where=where)


def test_the_knee_of_a_straight_front_is_its_middle():
    rows = [{"values": [x, 4 - x]} for x in range(5)]
    assert front.knee(rows, ["minimize", "minimize"]) == rows[2]


def test_a_library_is_not_advised_a_single_leaf():
    assert parameters._lower(Int(3, 200, log=True), is_built_in=True) == 2


def test_a_long_search_is_measured_against_its_first_trials():
    values = [*np.linspace(9, 1, 10), *[1e-4] * 100, 0.0]
    assert outlook(finished(values), ONE_AIM).answer == "unlikely"


@pytest.mark.parametrize("options", [{"same_objective": True}, {"name": "warm", "start_from": "s"}])
def test_a_run_until_converged_searches_a_range_that_was_widened(options):
    first = tune(lambda trial: (trial.suggest_float("x", 0, 1) - 2) ** 2, until_converged=True)
    assert first.verdict.at_limits[0]["wider"] is None and first.verdict.search_score > 0.99
    wider = tune(lambda trial: (trial.suggest_float("x", 0, 4) - 2) ** 2, until_converged=True, **options)
    assert wider.verdict.search_score < 1e-3


def test_a_run_until_converged_ends_though_its_leader_has_few_points():
    race = {
        "few": lambda trial: trial.suggest_categorical("k", [0, 1, 2]),
        "many": lambda trial: 1 + trial.suggest_float("x", -1, 1) ** 2,
    }
    study = tune(race, until_converged=True, trials=100)
    assert len(study.trials) < 100 and study.verdict.outlook["answer"] == "unlikely"


def test_a_search_that_never_scores_is_given_up():
    pruned = optuna.create_study()
    for _ in range(200):
        pruned.tell(pruned.ask(), state=optuna.trial.TrialState.PRUNED)
    assert outlook({"a": pruned.trials[:50]}, ONE_AIM).answer == "unknown"
    assert outlook({"a": pruned.trials}, ONE_AIM).answer == "unlikely"


def test_a_front_has_the_importances_of_its_first_aim(cli):
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        return 3 * x + y, 1 - x

    study = tune(objective, direction=["minimize"] * 2, trials=30, sampler="random")
    assert study.verdict.parameter_importances["shares"] == pytest.approx({"x": 0.9, "y": 0.1}, abs=0.03)
    assert "What matters for value_0: x " in cli("show", "s").out


def test_a_plain_optuna_front_may_hold_infinite_values(cli):
    study = optuna.create_study(study_name="s", storage="sqlite:///bakeoff.db", directions=["minimize"] * 2)
    for values in ([0, math.inf], [1, 9], [2, 2], [9, 1]):
        study.tell(study.ask({"x": Float(0, 1)}), values)
    assert studies.load("s").summary()["knee"]["number"] == 2
    assert "pick trial 2" in cli("show", "s", "--where", "value_1<5").out
    assert "s" in cli("list").out and "knee" in cli("show", "s").out
    assert studies.load("s").report().exists()
