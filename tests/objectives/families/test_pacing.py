"""A booster's final fit under a made-up clock, on which each round takes a known time."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from bakeoff.objectives import Table, contender
from bakeoff.objectives.contender import OutOfTime
from bakeoff.objectives.families import boosting
from bakeoff.objectives.supervised.family import Fitting

PARAMS = {"learning_rate": 0.1}


class Timed(boosting.Boosting):
    """Its predictor is the list of its rounds' rates."""

    name = "timed"
    space = starts = None

    def __init__(self, monkeypatch, seconds_a_round):
        self.now, self.seconds_a_round, self.rates = 0.0, seconds_a_round, []
        clock = SimpleNamespace(monotonic=lambda: self.now)
        monkeypatch.setattr(boosting, "time", clock)
        monkeypatch.setattr(contender, "time", clock)

    def booster(self, train, held_out, params, threads, seed):
        self.rate = params["learning_rate"]
        return self

    def add_round(self):
        self.now += self.seconds_a_round
        self.rates.append(self.rate)

    def set_rate(self, rate):
        self.rate = rate

    def predictor(self, rounds):
        return self.rates[:rounds]


def paced(monkeypatch, seconds_a_round):
    """The plan is 200 rounds at 0.1, in 200 s."""
    family = Timed(monkeypatch, seconds_a_round)
    rates = family.fit(None, PARAMS, Fitting(deadline=210, rounds=100, growth=4, finish_by=200))
    return rates, family.now


@pytest.mark.parametrize("seconds_a_round", [0.6, 1, 2, 3])
def test_it_covers_the_same_distance_in_its_time_at_any_speed(monkeypatch, seconds_a_round):
    rates, seconds = paced(monkeypatch, seconds_a_round)
    assert sum(rates) == pytest.approx(20, rel=0.03) and 190 < seconds <= 200


def test_a_quick_machine_gets_half_the_rate_and_no_less(monkeypatch):
    rates, seconds = paced(monkeypatch, 0.01)
    assert rates[-1] == 0.05 and seconds < 5


def test_a_slow_machine_ships_its_rounds_unless_they_are_far_fewer_than_the_trials(monkeypatch):
    rates, seconds = paced(monkeypatch, 8)
    assert (len(rates), max(rates), seconds) == (25, 0.4, 200)
    with pytest.raises(OutOfTime):
        paced(monkeypatch, 30)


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
