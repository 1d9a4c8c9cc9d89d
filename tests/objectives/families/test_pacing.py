"""A booster's final fit under the simulated clock, on which each round takes a known time."""

import time

import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from bakeoff.objectives import Table
from bakeoff.objectives.contender import OutOfTime
from bakeoff.objectives.families import boosting
from bakeoff.objectives.supervised.family import Fitting

PARAMS = {"learning_rate": 0.1}


class Timed(boosting.Boosting):
    """Its predictor is the list of its rounds' rates."""

    name = "timed"
    space = starts = None

    def __init__(self, clock, seconds_a_round):
        self.clock = clock
        self.seconds_a_round = seconds_a_round
        self.rates = []

    def booster(self, train, held_out, params, threads, seed):
        self.rate = params["learning_rate"]
        return self

    def add_round(self):
        self.clock.work(self.seconds_a_round)
        self.rates.append(self.rate)

    def set_rate(self, rate):
        self.rate = rate

    def predictor(self, rounds):
        return self.rates[:rounds]


def paced(clock, seconds_a_round):
    """The plan is 200 rounds at 0.1, in 200 s."""
    family = Timed(clock, seconds_a_round)
    now = time.monotonic()
    rates = family.fit(None, PARAMS, Fitting(deadline=now + 210, rounds=100, growth=4, finish_by=now + 200))
    return rates, time.monotonic() - now


@pytest.mark.parametrize("seconds_a_round", [0.6, 1, 2, 3])
def test_it_covers_the_same_distance_in_its_time_at_any_speed(clock, seconds_a_round):
    rates, seconds = paced(clock, seconds_a_round)
    assert sum(rates) == pytest.approx(20, rel=0.03) and 190 < seconds <= 200


def test_a_quick_machine_gets_half_the_rate_and_no_less(clock):
    rates, seconds = paced(clock, 0.01)
    assert rates[-1] == 0.05 and seconds < 5


def test_a_slow_machine_ships_its_rounds_unless_they_are_far_fewer_than_the_trials(clock):
    rates, seconds = paced(clock, 8)
    assert (len(rates), max(rates), seconds) == (25, 0.4, 200)
    with pytest.raises(OutOfTime):
        paced(clock, 30)


@pytest.mark.parametrize(("trial_rounds", "rounds"), [(20, 10), (60, 30)])
def test_catboost_out_of_time_stops_at_half_of_its_trials_rounds(clock, trial_rounds, rounds):
    problem = Table(*make_friedman1(200, random_state=0), models=["catboost"], cv=2)
    rival = problem.contenders["catboost"]
    train, held_out = problem.folds(problem.validation.source.features(rival.family, {}))[0]
    params = rival.defaults | {"learning_rate": 0.125}
    stopped = rival.family.fit(train, params, Fitting(rounds=trial_rounds, finish_by=time.monotonic()))
    planned = rival.family.fit(train, params, Fitting(rounds=rounds))
    assert np.array_equal(stopped.scores(held_out.values), planned.scores(held_out.values))


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost"])
def test_a_paced_fit_is_as_good_as_a_plain_one(name):
    problem = Table(*make_friedman1(600, random_state=0), models=[name], cv=2)
    rival = problem.contenders[name]
    train, held_out = problem.folds(problem.validation.source.features(rival.family, {}))[0]
    plain, paced = (
        rival.family.fit(train, rival.defaults, Fitting(rounds=60, finish_by=end)).scores(held_out.values)
        for end in (None, 1e18)
    )
    errors = [np.std(each[:, 0] - held_out.y) for each in (plain, paced)]
    assert errors[1] == pytest.approx(errors[0], rel=0.1)
    assert np.array_equal(plain, paced) == (name == "catboost")  # Only its rate cannot change.
