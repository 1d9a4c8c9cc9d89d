"""The verdict on noisy functions, and on races of several."""

import os
import time

import numpy as np
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives.errors import InputError


class Bowl:
    """Seeds itself with the trial's number, as many objectives do."""

    def __init__(self, noise=1.0, floor=0.0):
        self.noise, self.floor, self.calls = noise, floor, []

    def __call__(self, trial):
        self.calls.append(trial.number)
        luck = np.random.default_rng([trial.number, int(100 * self.floor)]).normal(0, self.noise)
        return trial.suggest_float("x", -3, 3) ** 2 + self.floor + luck


def tune(objective, *, repeats=None, direction=None, **options):
    problem = objectives.Function(objective, repeats=repeats, direction=direction)
    return studies.tune(problem, **{"name": "s", "progress": False, "sampler": "random", **options})


def test_a_noisy_winner_is_scored_on_fresh_runs_within_a_tenth_of_the_trials():
    study = tune(bowl := Bowl(), trials=100, enqueue=[{"x": 3}])
    (winner,) = study.verdict.contenders
    assert len(bowl.calls) == len(set(bowl.calls)) == 110 and len(study.trials) == 100
    assert winner.interval[0] < winner.params["x"] ** 2 < winner.interval[1]
    assert winner.search_score < winner.score
    assert 0 < winner.gain_interval[0] < 9 - winner.params["x"] ** 2 < winner.gain_interval[1]
    assert "on fresh runs" in study.verdict.sentence
    assert "Each fresh run of the winner" in study.report().read_text(encoding="utf-8")


def test_a_deterministic_function_pays_one_call_however_often_it_is_resumed():
    bowl = Bowl(noise=0)
    for trials in (20, 30):
        verdict = tune(bowl, trials=trials, repeats=9).verdict
    assert len(bowl.calls) == 31
    assert (verdict.score, verdict.warnings) == (None, [])


@pytest.mark.parametrize("seed", range(8))
def test_a_noisy_zero_or_one_is_not_taken_for_certain(seed):
    def succeeds(trial):
        return np.random.default_rng([seed, trial.number]).random() < 0.5 + trial.suggest_float("x", 0, 0.3)

    verdict = tune(succeeds, direction="maximize", trials=20).verdict
    assert verdict.too_thin or verdict.interval[0] < 0.5 + verdict.contenders[0].params["x"]


def test_a_deterministic_function_with_few_values_is_checked_once_and_taken_as_it_is():
    bowl = Bowl(noise=0)
    for trials in (20, 30):
        verdict = tune(lambda trial: bowl(trial) > 2, trials=trials, same_objective=True).verdict
    assert 31 < len(bowl.calls) <= 40
    assert (verdict.score, verdict.too_thin, verdict.warnings) == (None, None, [])


def test_repeats_survive_an_interruption_and_leave_the_search_alone():
    class Interrupted(Bowl):
        def __call__(self, trial):
            if len(self.calls) == 17:
                self.calls.append(None)
                raise KeyboardInterrupt
            return super().__call__(trial)

    options = {"repeats": 12, "sampler": "tpe"}
    whole = tune({"Interrupted": Bowl()}, trials=12, storage="whole.db", **options)
    with pytest.raises(KeyboardInterrupt):
        tune(bowl := Interrupted(), trials=12, **options)
    assert tune(bowl, trials=12, **options).verdict.interval == whole.verdict.interval
    assert len(bowl.calls) == 12 + 12 + 1
    unjudged = tune({"Interrupted": Bowl()}, trials=15, storage="unjudged.db", repeats=0, sampler="tpe")
    assert tune(bowl, trials=15, **options).trials.params_x.equals(unjudged.trials.params_x)


def test_one_repeat_is_not_enough_evidence_and_more_can_be_asked_for():
    assert "not enough evidence: the objective is noisy" in tune(bowl := Bowl(), trials=5).verdict.sentence
    assert tune(bowl, trials=5, repeats=6).verdict.interval
    assert len(bowl.calls) == 11


def test_a_new_winner_is_measured_although_the_old_one_has_had_its_repeats():
    tune(bowl := Bowl(noise=0.01), trials=4, repeats=4)
    verdict = tune(bowl, trials=5, repeats=4, enqueue=[{"x": 0}]).verdict
    assert (verdict.contenders[0].params, verdict.evidence) == ({"x": 0}, "4 fresh runs")


def test_a_repeat_that_fails_is_left_out_and_said():
    bowl = Bowl()
    verdict = tune(lambda trial: bowl(trial) + 0 / (trial.number - 1_000_002), trials=5, repeats=8).verdict
    assert verdict.interval and "1 repeat failed. The last: ZeroDivisionError" in verdict.warnings[0]


def test_a_race_has_one_budget_and_tells_ties_from_losses():
    race = {"a": Bowl(), "b": Bowl(floor=0.01), "c": Bowl(floor=20), "exact": Bowl(noise=0, floor=10)}
    study = tune(race, trials=40, repeats=30, enqueue={name: [{"x": 0}] for name in race})
    standings = {row.name: row.standing for row in study.verdict.contenders}
    assert {standings["a"], standings["b"]} == {"winner", "tied"}
    assert standings["c"] == standings["exact"] == "worse"
    assert len(study.trials) == 40 and sum(len(each.calls) for each in race.values()) <= 70


def test_a_race_with_several_aims_has_one_front():
    race = {
        "a": lambda trial: (trial.suggest_int("x", 0, 1), 1),
        "b": lambda trial: (trial.suggest_int("x", 1, 2), 0),
    }
    front = tune(race, direction=["minimize"] * 2, trials=4).verdict.pareto
    assert [(each["contender"], each["values"]) for each in front] == [("a", [0, 1]), ("b", [1, 0])]


def test_a_stop_ends_only_the_function_that_calls_it():
    race = {"a": lambda trial: trial.study.stop() or 1, "b": Bowl(noise=0)}
    assert tune(race, trials=8).trials.contender.value_counts().to_dict() == {"a": 1, "b": 7}


def test_a_changed_setting_of_a_callable_is_refused():
    tune(Bowl(noise=0), trials=2)
    with pytest.raises(InputError, match=r"Bowl's data or code .floor.*--same-objective"):
        tune(Bowl(noise=0, floor=1), trials=3)


@pytest.mark.slow
def test_a_repeat_that_crashes_or_hangs_fails_and_the_verdict_is_given():
    def objective(trial):
        trial.number == 1_000_001 and os._exit(3)
        trial.number == 1_000_003 and time.sleep(600)
        return trial.suggest_float("x", 0, 1) + trial.number % 7 / 100

    verdict = tune(objective, trials=3, repeats=8, trial_timeout=3).verdict
    assert verdict.interval
    assert verdict.warnings == ["2 repeats failed. The last: it ran past the trial timeout or the time"]


def test_noise_shows_beside_a_large_value():
    verdict = tune(Bowl(floor=5e6), trials=40).verdict
    assert verdict.interval and verdict.score == pytest.approx(5e6, abs=3)


@pytest.mark.parametrize(("failing", "is_measured"), [(range(1), True), (range(99), False)])
def test_a_repeat_that_fails_does_not_pass_for_an_equal_one(failing, is_measured):
    def flaky(trial):
        if trial.number - 1_000_000 in failing:
            raise ConnectionError("away")
        return Bowl()(trial)

    verdict = tune(flaky, trials=40, repeats=10).verdict
    assert bool(verdict.interval) == is_measured
    assert ("flatters" in " ".join(verdict.warnings)) != is_measured


def throughput(trial):
    """Only its constraint is noisy. On average that holds up to 0.5."""
    x = trial.suggest_float("x", 0, 1)
    trial.set_constraint("latency", x - 0.5 + np.random.default_rng(trial.number).normal(0, 0.2))
    return x


def test_a_noisy_constraint_is_judged_on_the_repeats():
    study = tune(throughput, trials=100, repeats=30, direction="maximize")
    assert 0.2 < study.best_params["x"] < 0.55 < study.optuna["throughput"].best_value


def test_a_constraint_that_jitters_far_from_its_limit_is_no_noise():
    def timed(trial):
        trial.set_constraint("seconds", np.random.default_rng(trial.number).normal(-100, 0.1))
        return trial.suggest_float("x", 0, 1)

    assert tune(timed, trials=12).verdict.sentence.startswith("the best value of 12 trials")


def test_a_winner_that_breaks_its_constraint_again_is_not_passed_in_silence():
    verdict = tune(throughput, trials=100, repeats=3, direction="maximize").verdict
    assert "the constraint latency was broken in" in verdict.sentence
