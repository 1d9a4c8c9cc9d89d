import numpy as np
import pytest

from bakeoff.algorithms.bandits.environment import Environment
from bakeoff.algorithms.bandits.experience import Experience
from bakeoff.algorithms.bandits.greedy import EvenSplit
from bakeoff.algorithms.bandits.simulator import simulate
from bakeoff.algorithms.bandits.workspace import Workspace


def test_an_arm_shown_mostly_to_keen_visitors_gets_no_credit_for_them():
    rng = np.random.default_rng(0)
    is_keen = rng.random(40_000) < 0.5
    chance = np.where(is_keen, 0.9, 0.1)
    arms = (rng.random(40_000) < chance).astype(int)
    clicks = (rng.random(40_000) < np.where(is_keen, 0.5, 0.1) - 0.05 * arms) * 1.0
    known = Experience.of(2, arms, clicks, np.where(arms, chance, 1 - chance), np.empty((40_000, 0)))
    assert known.totals / known.pulls == pytest.approx([0.3, 0.25], abs=0.015)
    assert known.pulls == pytest.approx([7200, 7200], rel=0.05)


def test_an_even_split_regrets_what_the_posterior_leaves_open():
    known = Experience.of(2, np.arange(100) % 2, (np.arange(100) < 20) * 1.0, None, np.empty((100, 0)))
    rates = np.random.default_rng(0).beta(*known.means_posterior(binary=True).T, size=(100_000, 2))
    played = simulate(Environment(arms=2, steps=100, experience=known), EvenSplit(), range(8192))
    assert played.regrets.mean() == pytest.approx(100 * np.ptp(rates, axis=1).mean() / 2, rel=0.03)


def test_linear_arms_are_drawn_from_the_regressions_posterior():
    rng = np.random.default_rng(0)
    contexts = rng.normal(size=(40, 1)) + 2
    known = Experience.of(1, np.zeros(40, int), 3 * contexts[:, 0] + rng.normal(size=40), None, contexts)
    environment = Environment(arms=1, steps=1, binary=False, features=1, experience=known)
    workspace, slopes = Workspace(environment, None, range(6400)), []
    for _ in range(100):
        workspace.play(2)
        slopes.append(workspace.rows["slopes"].copy())
    assert np.cov(np.hstack(slopes)) == pytest.approx(np.linalg.inv(known.grams[0] + np.eye(2)), rel=0.06)
    assert np.hstack(slopes).mean(axis=1) == pytest.approx(environment.given[0, :, 0], abs=0.02)
