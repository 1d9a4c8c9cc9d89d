from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from bakeoff.algorithms.statistics.metrics import METRICS

seeds = st.integers(0, 10**6)


def reference(name, y, outputs, weights):
    is_binary, options = outputs.shape[1] == 2, {"sample_weight": weights}
    one_hot, chosen, numbers = (
        np.eye(outputs.shape[1])[y.astype(int) % outputs.shape[1]],
        outputs.argmax(1),
        outputs[:, 0],
    )
    ranked = (y, outputs[:, -1]) if is_binary else (one_hot, outputs)
    averaged = options | {"average": "binary" if is_binary else "macro", "zero_division": 0}
    return {
        "log_loss": lambda: sk.log_loss(y, outputs, **options),
        "brier": lambda: sk.brier_score_loss(y, outputs, **options),
        "accuracy": lambda: sk.accuracy_score(y, chosen, **options),
        "balanced_accuracy": lambda: sk.balanced_accuracy_score(y, chosen, **options),
        "f1": lambda: sk.f1_score(y, chosen, **averaged),
        "recall": lambda: sk.recall_score(y, chosen, **averaged),
        "precision": lambda: sk.precision_score(y, chosen, **averaged),
        "mcc": lambda: sk.matthews_corrcoef(y, chosen, **options),
        "rmsle": lambda: sk.root_mean_squared_log_error(y, numbers, **options),
        "mape": lambda: sk.mean_absolute_percentage_error(y, numbers, **options),
        "pinball": lambda: sk.mean_pinball_loss(y, numbers, alpha=0.9, **options),
        "poisson": lambda: sk.mean_poisson_deviance(y, numbers, **options),
        "roc_auc": lambda: sk.roc_auc_score(*ranked, **options),
        "average_precision": lambda: sk.average_precision_score(*ranked, **options),
        "rmse": lambda: sk.root_mean_squared_error(y, numbers, **options),
        "mae": lambda: sk.mean_absolute_error(y, numbers, **options),
        "r2": lambda: sk.r2_score(y, numbers, **options),
    }[name]()


def example(name, seed, classes):
    rng = np.random.default_rng(seed)
    y, outputs = rng.lognormal(size=30), rng.lognormal(size=(30, 1))
    if METRICS[name].for_classes:
        y, outputs = np.arange(30) % classes, rng.integers(1, 4, (30, classes)).astype(float)
        outputs /= outputs.sum(axis=1, keepdims=True)
    return y, outputs, rng.integers(1, 4, 30).astype(float)


@pytest.mark.parametrize("name", sorted(METRICS.keys() - {"cost"}))
@settings(max_examples=10)
@given(seed=seeds, classes=st.integers(2, 4), is_weighted=st.booleans())
def test_metric_equals_scikit_learns_even_with_ties(name, seed, classes, is_weighted):
    y, outputs, weights = example(name, seed, classes)
    weights = weights if is_weighted else None
    assert replace(METRICS[name], quantile=0.9)(y, outputs, weights) == pytest.approx(
        reference(name, y, outputs, weights)
    )


@pytest.mark.parametrize("name", METRICS)
def test_a_weight_of_two_scores_as_a_repeated_row(name):
    y, outputs, weights = example(name, 0, 2)
    repeated = (each.repeat(weights.astype(int), axis=0) for each in (y, outputs))
    assert METRICS[name](y, outputs, weights) == pytest.approx(METRICS[name](*repeated))


@pytest.mark.parametrize("name", ["f1", "average_precision", "recall", "precision"])
def test_either_class_can_be_the_positive_one(name):
    rng = np.random.default_rng(0)
    y, outputs = rng.integers(0, 2, 50), rng.dirichlet([1, 1], 50)
    mirrored = reference(name, 1 - y, outputs[:, ::-1], None)
    assert replace(METRICS[name], positive=0)(y, outputs) == pytest.approx(mirrored)
