"""Each leak is planted by the test."""

import numpy as np
import pytest

from bakeoff.objectives.features import Feature
from bakeoff.objectives.features.leakage import leaks

GENERATOR = np.random.default_rng(0)
NOISE = GENERATOR.normal(size=(20_000, 4))
AMOUNT = GENERATOR.normal(size=len(NOISE))
RARE = (AMOUNT > 2.8).astype(int)


def warnings(y, *suspects, classes):
    matrix = np.column_stack([*suspects, NOISE]).astype(np.float32)
    features = [Feature(f"c{at}", f"c{at}") for at in range(matrix.shape[1])]
    return leaks(matrix, features, y, classes=classes)


@pytest.mark.parametrize(
    ("y", "leak", "classes"),
    [
        (RARE, RARE, True),
        (RARE, np.where(RARE, NOISE[:, 0], np.nan), True),
        (np.digitize(AMOUNT, [-1, 1]), AMOUNT, True),
        (AMOUNT > 0, (AMOUNT > 0) ^ (NOISE[:, 0] > 2.5), True),
        (np.exp(AMOUNT), AMOUNT, False),
        (AMOUNT, AMOUNT + 0.02 * NOISE[:, 0], False),
    ],
)
def test_a_leak_is_named(y, leak, classes):
    (warning,) = warnings(y, leak, classes=classes)
    assert "'c0'" in warning


def test_the_terms_of_a_sum_are_named():
    (warning,) = warnings(AMOUNT + 2 * NOISE[:, 0] + 5, AMOUNT, classes=False)
    assert "of 'c0' and 'c1'," in warning


def test_strong_honest_columns_and_sorted_rows_raise_no_alarm():
    assert not warnings(AMOUNT, AMOUNT + 0.2 * GENERATOR.normal(size=len(AMOUNT)), classes=False)
    assert not warnings(np.sort(AMOUNT > 0), np.zeros(len(AMOUNT)), classes=True)
    assert not warnings(RARE, np.full(len(RARE), np.nan), classes=True)
