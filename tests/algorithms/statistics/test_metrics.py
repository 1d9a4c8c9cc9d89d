import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from bakeoff.algorithms.statistics.jackknife import jackknife_scores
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
    return {
        "log_loss": lambda: sk.log_loss(y, outputs, **options),
        "brier": lambda: sk.brier_score_loss(y, outputs, **options),
        "accuracy": lambda: sk.accuracy_score(y, chosen, **options),
        "balanced_accuracy": lambda: sk.balanced_accuracy_score(y, chosen, **options),
        "f1": lambda: sk.f1_score(y, chosen, average="binary" if is_binary else "macro", **options),
        "roc_auc": lambda: sk.roc_auc_score(*ranked, **options),
        "average_precision": lambda: sk.average_precision_score(*ranked, **options),
        "rmse": lambda: sk.root_mean_squared_error(y, numbers, **options),
        "mae": lambda: sk.mean_absolute_error(y, numbers, **options),
        "r2": lambda: sk.r2_score(y, numbers, **options),
    }[name]()


@pytest.mark.parametrize("name", METRICS)
@given(seed=seeds, classes=st.integers(2, 4))
def test_weighted_metric_equals_scikit_learns_even_with_ties(name, seed, classes):
    rng = np.random.default_rng(seed)
    y, outputs = rng.normal(size=30), rng.normal(size=(30, 1))
    if METRICS[name].for_classes:
        y, outputs = np.arange(30) % classes, rng.integers(1, 4, (30, classes)).astype(float)
        outputs /= outputs.sum(axis=1, keepdims=True)
    weights = rng.integers(1, 4, 30).astype(float)
    assert METRICS[name].weighted(y, outputs, weights[None])[0] == pytest.approx(
        reference(name, y, outputs, weights)
    )


@pytest.mark.parametrize("name", ["roc_auc", "accuracy", "log_loss"])
def test_intervals_cover_the_truth_with_forty_rows(name):
    rng = np.random.default_rng(0)

    def draw(rows):
        chance = 1 / (1 + np.exp(1 - 1.7 * rng.normal(size=rows)))
        return (rng.random(rows) < chance).astype(int), np.column_stack([1 - chance, chance])

    truth, covered = METRICS[name](*draw(200_000)), []
    for _ in range(300):
        y, outputs = draw(40)
        if estimates := jackknife_scores(METRICS[name], y, [outputs], np.arange(40), rng):
            covered.append(estimates[0].interval[0] <= truth <= estimates[0].interval[1])
    assert 0.91 <= np.mean(covered) <= 0.995


def test_copies_within_a_unit_do_not_narrow_the_interval():
    rng = np.random.default_rng(0)
    y, outputs, units = rng.normal(size=50), rng.normal(size=(50, 1)), np.arange(50)
    (once,) = jackknife_scores(METRICS["rmse"], y, [outputs], units, rng)
    (tenfold,) = jackknife_scores(
        METRICS["rmse"], y.repeat(10), [outputs.repeat(10, 0)], units.repeat(10), rng
    )
    assert tenfold.interval == pytest.approx(once.interval)


def test_a_perfect_score_still_has_an_interval():
    y = np.arange(30) % 2
    (estimate,) = jackknife_scores(
        METRICS["accuracy"], y, [np.eye(2)[y]], np.arange(30), np.random.default_rng(0)
    )
    assert estimate.value == 1
    assert estimate.interval == pytest.approx((0.878, 1), abs=0.002)
