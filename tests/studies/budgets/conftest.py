"""Families that cost no real time, and whose fits move the simulated clock in proportion to their rows."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from bakeoff.objectives import Table
from bakeoff.objectives.families.boosting import Boosting, rounds_to_refit
from bakeoff.objectives.predictors.base import Predictor
from bakeoff.objectives.space import Float, Space
from bakeoff.objectives.supervised.family import Family

CHECKS_A_FIT = 50
COLUMNS = {"first": 0, "second": 1}
"""Each family sees one noisy copy of the signal. The first is better, and a blend is better than both."""


@dataclass(frozen=True)
class Line(Predictor):
    """Remembers how it was fitted."""

    kind = "simulated_line"
    column: int
    slope: float
    rows: int
    rates: list[float]
    latest: int = 0
    """The highest number among its rows."""

    def scores(self, values, threads=1):
        return self.slope * values[:, [self.column]].astype(float)


class Costly(Family):
    cost_power = 1.0
    is_thread_safe = True
    fingerprint = None

    def __init__(self, clock, name="first", seconds_a_row=0.001, **traits):
        self.clock = clock
        self.name = name
        self.seconds_a_row = seconds_a_row
        vars(self).update(traits)

    def space(self, shape):
        return Space({"slope": Float(0.5, 1.0)})

    def starts(self, shape):
        return [{"slope": 0.8}]

    def fit(self, train, params, run, seed=0):
        for _ in range(CHECKS_A_FIT):
            run.check_time()
            self.clock.work(self.seconds_a_row * len(train) / CHECKS_A_FIT)
        return Line(COLUMNS[self.name], params["slope"], len(train), [], int(train.indices.max()))


class Rounds:
    """In place of a library's booster."""

    def __init__(self, family, rows, params):
        self.family = family
        self.line = Line(COLUMNS[family.name], params["slope"], rows, [])
        self.rate = params["learning_rate"]

    def add_round(self):
        self.family.clock.work(self.family.seconds_a_row * self.line.rows / 100)
        self.line.rates.append(self.rate)

    def set_rate(self, rate):
        self.rate = rate

    def predictor(self, rounds):
        return self.line


class CostlyBooster(Costly, Boosting):
    """Its final fits are those of the real boosters. On 2,500 rows it needs 100 rounds at a rate of 0.1."""

    cost_power = 1.5
    tries_features = False
    fit = Boosting.fit

    def space(self, shape):
        return super().space(shape) | Space({"learning_rate": Float(0.09, 0.11)})

    def starts(self, shape):
        return [{"slope": 0.8, "learning_rate": 0.1}]

    def booster(self, train, held_out, params, threads, seed):
        return Rounds(self, len(train), params)

    def cross_fit(self, folds, params, run, on_fold):
        train, _ = folds[0]
        run = replace(run, rounds=round(2 * math.sqrt(len(train))), growth=1.0)
        fitted = Family.cross_fit(self, folds, params, run, on_fold)
        return replace(fitted, rounds=rounds_to_refit(run))


@pytest.fixture
def family(clock):
    """`family("second", seconds_a_row=0.01, screens=True)`. By default, 1,000 rows take a second."""

    def make(*arguments, is_booster=False, **options):
        kind = CostlyBooster if is_booster else Costly
        return kind(clock, *arguments, **options)

    return make


@pytest.fixture
def table():
    """`table(rows, *families)` has two folds unless told otherwise."""

    def make(rows, *families, **options):
        noise = np.random.default_rng(0).normal(size=(3, rows))
        signal = noise[0]
        columns = {"first": signal + 0.5 * noise[1], "second": signal + 0.6 * noise[2], "y": signal}
        if "order_by" in options:
            columns[options["order_by"]] = np.arange(rows)
        options = {"cv": 2, "metric": "rmse", "shuffle": True} | options
        return Table(pd.DataFrame(columns), "y", models=list(families), **options)

    return make
