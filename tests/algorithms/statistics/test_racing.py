"""Expected values are worked by hand from the formulas in the docstrings."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.algorithms.statistics.racing import (
    MIN_SHARE,
    SearchState,
    furthest_below_share,
    is_hopeless,
    shares,
)


def state(*losses, effort=1.0, next_effort=1.0, stalled=0):
    return SearchState(effort, next_effort, losses, stalled)


def test_shares_fall_with_the_gap_to_the_leader():
    # The reach is the runner-up's gap, 1, so the gaps 0, 1 and 3 give 1, 1/2 and 1/10.
    found = shares([state(1.0), state(2.0), state(4.0), state()])
    assert found == pytest.approx(MIN_SHARE + np.array([1, 0.5, 0.1, 0]))


def test_a_stalled_contender_gets_half():
    fresh, stalled = shares([state(1.0), state(1.0, stalled=25)])
    assert stalled == pytest.approx(fresh / 2)


def test_without_results_all_are_equal():
    assert shares([state(), state()]).tolist() == [1, 1]


@given(st.lists(st.integers(-50, 50), min_size=1, max_size=8), st.sampled_from([1e-9, 1e9]))
def test_shares_are_positive_and_do_not_depend_on_the_unit(losses, unit):
    found = shares([state(float(loss)) for loss in losses])
    assert found.min() >= MIN_SHARE
    assert found[np.argmin(losses)] == found.max()
    assert shares([state(loss * unit) for loss in losses]) == pytest.approx(found)


def test_effort_comes_to_follow_the_shares():
    losses, efforts = [1.0, 2.0, 4.0], np.zeros(3)
    for _ in range(1000):
        states = [state(loss, effort=effort) for loss, effort in zip(losses, efforts, strict=True)]
        efforts[furthest_below_share(states, [True] * 3)] += 1
    assert efforts == pytest.approx(1000 * shares(states) / shares(states).sum(), abs=2)


def test_a_dear_or_ineligible_contender_waits():
    assert furthest_below_share([state(1.0, next_effort=10), state(1.0)], [True, True]) == 1
    assert furthest_below_share([state(1.0), state(9.0)], [False, True]) == 1


FINISHED = np.array([[1.0, 5.0, 1.0, 5.0], [2.0, 5.0, 1.0, 5.0]])


def test_a_trial_is_hopeless_beyond_the_margin():
    # The spread is 0.5, so after one of four steps the margin is 1.5 · 0.5 · sqrt(3/4) = 0.6495.
    assert is_hopeless(np.array([1.66]), FINISHED)
    assert not is_hopeless(np.array([1.64]), FINISHED)


def test_a_hard_step_counts_against_nobody():
    assert not is_hopeless(np.array([1.0, 5.0]), FINISHED)


def test_nothing_is_pruned_without_a_yardstick_or_once_it_is_finished():
    assert not is_hopeless(np.array([99.0]), FINISHED[:1])
    assert not is_hopeless(np.full(4, 99.0), FINISHED)
    assert not is_hopeless(np.empty(0), FINISHED)
