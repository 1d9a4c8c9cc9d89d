from dataclasses import replace

import numpy as np
import pytest

from bakeoff.algorithms.statistics.jackknife import Scored, System, jackknife_scores, rows_with_half_the_loss
from bakeoff.algorithms.statistics.metrics import METRICS


def estimate(metric, y, outputs, units=None, elsewhere=None, weights=None):
    units = np.arange(len(y)) if units is None else units
    found = jackknife_scores(
        [System(metric, outputs, elsewhere)], y, units, np.random.default_rng(0), weights
    )
    return found and found[0]


def coverage(metric, draw, rows, runs=150):
    truth, covered = metric(*draw(400_000)), []
    for _ in range(runs):
        y, outputs, weights = draw(rows)
        if found := estimate(metric, y, outputs, elsewhere=draw(4 * rows), weights=weights):
            covered.append(found.interval[0] <= truth <= found.interval[1])
    return np.mean(covered)


@pytest.mark.parametrize("name", ["roc_auc", "accuracy", "log_loss", "mcc", "cost"])
def test_intervals_cover_the_truth_with_forty_rows(name):
    rng = np.random.default_rng(0)

    def draw(rows):
        chance = 1 / (1 + np.exp(1 - 1.7 * rng.normal(size=rows)))
        return Scored((rng.random(rows) < chance).astype(int), np.column_stack([1 - chance, chance]))

    assert coverage(replace(METRICS[name], costs=[[0, 1], [50, 0]]), draw, 40) >= 0.91


@pytest.mark.slow
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("name", ["rmse", "mae", "r2", "pinball"])
def test_intervals_cover_the_truth_under_a_heavy_tail(name, is_weighted):
    rng = np.random.default_rng(0)

    def draw(rows):
        signal, weights = rng.normal(0, 3, rows), rng.lognormal(size=rows) if is_weighted else None
        return Scored(signal + rng.lognormal(size=rows), signal[:, None] + np.exp(0.5), weights)

    assert coverage(METRICS[name], draw, 150) >= 0.91


def test_under_a_light_tail_the_interval_is_about_students():
    y, outputs = np.random.default_rng(0).normal(size=2000), np.zeros((2000, 1))
    assert np.ptp(estimate(METRICS["rmse"], y, outputs).interval) < 1.15 * 2 * 1.96 / np.sqrt(2 * 2000)


def test_copies_within_a_unit_do_not_narrow_the_interval():
    rng = np.random.default_rng(0)
    y, outputs = rng.normal(size=50), rng.normal(size=(50, 1))
    tenfold = estimate(METRICS["rmse"], y.repeat(10), outputs.repeat(10, 0), np.arange(50).repeat(10))
    assert tenfold.interval == pytest.approx(estimate(METRICS["rmse"], y, outputs).interval)


def test_a_perfect_score_still_has_an_interval():
    y = np.arange(30) % 2
    assert estimate(METRICS["accuracy"], y, np.eye(2)[y]).interval == pytest.approx((0.878, 1), abs=0.002)
    assert estimate(replace(METRICS["cost"], costs=[[0, 1], [5, 0]]), y, np.eye(2)[y]).interval[1] > 0.3


def test_the_rows_that_carry_the_loss_are_counted():
    y = np.append(np.ones(100), [10, 10, 10])
    assert rows_with_half_the_loss(METRICS["rmse"], Scored(y, np.zeros((103, 1)))) == 2
