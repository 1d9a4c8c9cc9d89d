import time

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.algorithms.learning.convolution import side_after
from bakeoff.objectives import bundle
from bakeoff.objectives.contender import OutOfTime
from bakeoff.objectives.families.cnn import CHECKS, CNN
from bakeoff.objectives.predictors.cnn import ConvolutionalNetwork, padding_of
from bakeoff.objectives.supervised.data.rows import Features, Rows, Shape
from bakeoff.objectives.supervised.family import Fitting

pytest.importorskip("torch", reason="needs the extra: images")

SHAPE = Shape(rows=48, features=1, classes=2, metric="accuracy")


def bars(height=12, width=12):
    """Noise with a bright bar on the left, across for one class and down for the other."""
    y = np.arange(48) % 2
    pixels = np.random.default_rng(0).integers(0, 60, (48, 1, height, width), dtype=np.uint8)
    pixels[y == 0, :, 3, :6], pixels[y == 1, :, :6, 3] = 255, 255
    return Rows(Features(pixels, [0]), np.arange(48), y, SHAPE)


def settings(**changes):
    return CNN(12).starts(SHAPE)[0] | {"epochs": 8, "filters": 8, "depth": 2} | changes


def proposal(side, seed):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    return CNN(side).space(SHAPE).suggest(study.ask())


@given(st.integers(8, 128), st.integers(0, 1000))
def test_no_proposal_or_start_is_an_impossible_network(side, seed):
    space, starts = CNN(side).space(SHAPE), CNN(side).starts(SHAPE)
    for params in [proposal(side, seed), *(space.nearest(starts[0] | start) for start in starts)]:
        options = {"stride": params["stride"], "padding": padding_of(params)}
        assert side_after(side, params["depth"], params["kernel_size"], **options) >= 1


@pytest.mark.parametrize("seed", range(8))
def test_pytorch_agrees_with_the_formula(seed):
    rows, params = bars(8 + 3 * seed, 31), proposal(8 + 3 * seed, seed) | {"epochs": 0.3, "head": "flatten"}
    network = CNN(8 + 3 * seed).fit(rows, params, Fitting())
    assert len(network.kernels) == params["depth"]
    assert len(network.kernels[0]) == params["filters"]
    assert network.scores(rows.values).shape == (48, 2)


@pytest.mark.parametrize("head", ["flatten", "max", "average"])
def test_it_learns_repeatably_and_is_stored_as_plain_arrays(head):
    rows = bars()
    first, again, other = (CNN(12).fit(rows, settings(head=head), Fitting(), seed) for seed in (0, 0, 1))
    scores = first.scores(rows.values)
    assert (scores.argmax(axis=1) == rows.y).all()
    np.testing.assert_array_equal(again.scores(rows.values), scores)
    assert not np.allclose(other.scores(rows.values), scores)
    stored = ConvolutionalNetwork.from_state(bundle.unpack(bundle.pack(first.state())))
    np.testing.assert_array_equal(stored.scores(rows.values), scores)


def test_saliency_lies_on_what_decides():
    rows = bars(12, 24)
    heat = CNN(12).fit(rows, settings(epochs=16), Fitting()).saliency(rows.values).mean(axis=0)
    assert heat[:7, :7].mean() > 1.5 * heat[:, 12:].mean()


def test_a_trial_reports_by_epoch_and_can_be_pruned_there():
    rows, reports = bars(), []
    CNN(12).cross_fit([(rows, rows)] * 2, settings(), Fitting(report=reports.append), None)
    assert len(reports) == CHECKS and reports[-1] == 1

    def prune(value):
        raise optuna.TrialPruned

    with pytest.raises(optuna.TrialPruned):
        CNN(12).cross_fit([(rows, rows)], settings(), Fitting(report=prune), None)


def test_a_deadline_cancels_a_fit_and_never_changes_it():
    rows, now = bars(), time.monotonic()
    with pytest.raises(OutOfTime):
        CNN(12).cross_fit([(rows, rows)], settings(epochs=10**6), Fitting(deadline=now), None)
    timed, free = (CNN(12).fit(rows, settings(), run) for run in (Fitting(deadline=now + 3600), Fitting()))
    np.testing.assert_array_equal(timed.scores(rows.values), free.scores(rows.values))


def test_a_diverging_network_raises():
    with pytest.raises(FloatingPointError, match="diverged"):
        CNN(12).fit(bars(), settings(learning_rate=1e30), Fitting())
