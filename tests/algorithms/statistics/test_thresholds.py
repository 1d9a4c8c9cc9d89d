from dataclasses import replace

import numpy as np
import pytest

from bakeoff.algorithms.statistics.metrics import METRICS
from bakeoff.algorithms.statistics.thresholds import tuned


def rare_events(seed, rows=20_000):
    rng = np.random.default_rng(seed)
    chance = 1 / (1 + np.exp(4 - 2.5 * rng.normal(size=rows)))
    return (rng.random(rows) < chance).astype(int), np.column_stack([1 - chance, chance])


@pytest.mark.parametrize("positive", [0, 1])
def test_with_true_probabilities_costs_give_the_bayes_threshold(positive):
    y, outputs = rare_events(0)
    costs = [[0, 1], [19, 0]] if positive else [[0, 19], [1, 0]]
    metric = replace(METRICS["cost"], costs=costs, positive=positive)
    rule = tuned(metric, y, outputs) if positive else tuned(metric, 1 - y, outputs[:, ::-1])
    assert rule.threshold == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize("name", ["f1", "mcc", "balanced_accuracy", "accuracy"])
def test_no_threshold_does_much_better_on_new_rows(name):
    rule, new = tuned(METRICS[name], *rare_events(0)), rare_events(1)
    assert rule(*new) > max(rule.at_threshold(each)(*new) for each in np.linspace(0.02, 0.9, 30)) - 0.01


def test_the_least_precision_holds_on_new_rows_and_is_not_overshot():
    rule = tuned(replace(METRICS["recall"], min_precision=0.8), *rare_events(0))
    assert (
        0.79
        < replace(METRICS["precision"], class_factors=rule.class_factors)(*rare_events(1, 200_000))
        < 0.84
    )


def test_recall_alone_is_not_won_by_flagging_every_row():
    y, outputs = rare_events(0)
    assert tuned(METRICS["recall"], y, outputs).decide(outputs).mean() == pytest.approx(y.mean(), rel=0.1)


def test_a_weight_moves_the_threshold_as_copies_do():
    y, outputs = rare_events(0, 1000)
    counts = np.where(outputs[:, 1] > 0.2, 3, 1)
    copied = tuned(METRICS["f1"], y.repeat(counts), outputs.repeat(counts, axis=0))
    assert tuned(METRICS["f1"], y, outputs, counts.astype(float)).threshold == pytest.approx(copied.threshold)


def test_among_many_classes_the_cheapest_is_decided_on():
    metric = replace(METRICS["cost"], costs=[[0, 1, 1], [1, 0, 1], [20, 20, 0]])
    assert metric.decide(np.array([[0.6, 0.3, 0.1], [0.69, 0.3, 0.01]])).tolist() == [2, 0]


def test_costs_keep_their_own_threshold_unless_the_probabilities_are_off():
    metric, (y, outputs) = replace(METRICS["cost"], costs=[[0, 1], [19, 0]]), rare_events(0)
    assert tuned(metric, y[:500], outputs[:500]).threshold == pytest.approx(0.05)
    inflated = outputs * [1, 19] / (outputs @ [1, 19])[:, None]
    assert tuned(metric, y, inflated).threshold == pytest.approx(0.5, abs=0.12)
