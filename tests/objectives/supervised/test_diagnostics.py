import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from bakeoff.algorithms.statistics.jackknife import Scored
from bakeoff.algorithms.statistics.metrics import METRICS
from bakeoff.objectives.supervised.data.target import Target
from bakeoff.objectives.supervised.verdict.diagnostics import diagnostics

RNG = np.random.default_rng(0)
CHANCES = RNG.random(2000)
Y = (RNG.random(2000) < CHANCES).astype(int)
MISTAKES_COUNT_MORE = np.where((CHANCES > 0.5) == Y, 1.0, 3.0)


@pytest.mark.parametrize("weights", [None, MISTAKES_COUNT_MORE])
def test_the_plots_of_classes_agree_with_scikit_learn(weights):
    scored = Scored(Y, np.column_stack([1 - CHANCES, CHANCES]), weights)
    confusion, roc, _ = diagnostics(scored, METRICS["log_loss"], Target("y", Y, ["no", "yes"]))
    shares = confusion_matrix(Y, CHANCES > 0.5, sample_weight=weights, normalize="all")
    assert np.array(confusion.values) == pytest.approx(2000 * shares, abs=0.5)
    area = np.trapezoid(roc.series[0].y, roc.series[0].x)
    assert area == pytest.approx(roc_auc_score(Y, CHANCES, sample_weight=weights), abs=0.002)


def test_residuals_are_weighted():
    errors = np.tile([1.0, -1.0], 100)
    scored = Scored(errors, np.zeros((200, 1)), np.where(errors > 0, 3.0, 1.0))
    trend, _ = diagnostics(scored, METRICS["rmse"], Target("y", errors, []))
    assert trend.series[0].y == pytest.approx([0.5] * 20)
