import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.algorithms.bandits.quadrature import highest_of_betas, highest_of_normals
from bakeoff.algorithms.bayes.best import probability_best
from bakeoff.algorithms.bayes.conjugate import Beta, Normal

sizes = st.floats(-0.5, 7).map(lambda power: 10**power)


@given(st.lists(st.tuples(sizes, sizes), min_size=1, max_size=6))
def test_any_betas_agree_with_the_slow_quadrature(shapes):
    exact = probability_best([Beta(*each) for each in shapes])
    assert highest_of_betas(*np.array(shapes).T) == pytest.approx(exact, abs=2e-4)


@given(st.lists(st.tuples(st.floats(-2, 2), sizes.map(lambda size: size**-0.5)), min_size=1, max_size=6))
def test_any_normals_agree_with_the_slow_quadrature(arms):
    exact = probability_best([Normal(*each) for each in arms])
    assert highest_of_normals(*np.array(arms).T) == pytest.approx(exact, abs=2e-4)


def test_many_close_arms_of_very_different_age():
    rng = np.random.default_rng(0)
    pulls = 10 ** rng.uniform(1, 6, 60)
    a = 1 + rng.binomial(pulls.astype(int), 0.03).astype(float)
    exact = probability_best([Beta(*each) for each in zip(a, pulls, strict=True)])
    assert highest_of_betas(a, pulls) == pytest.approx(exact, abs=1e-4)
