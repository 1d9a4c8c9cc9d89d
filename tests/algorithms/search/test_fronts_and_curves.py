import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bakeoff.algorithms.search import pareto
from bakeoff.algorithms.search.curves import Curve, is_hopeless, likely_finals

LOSSES = arrays(float, st.tuples(st.integers(1, 12), st.integers(2, 3)), elements=st.integers(0, 4))
STEPS = np.arange(40.0)


@given(LOSSES)
def test_the_front_is_what_no_row_beats(losses):
    unbeaten = {tuple(row) for row in losses if not ((losses <= row).all(1) & (losses < row).any(1)).any()}
    assert sorted(map(tuple, losses[pareto.on_front(losses)])) == sorted(unbeaten)


@given(LOSSES, st.integers(1, 15))
def test_the_best_rows_are_distinct(losses, count):
    assert len(set(pareto.best_first(losses, count))) == min(count, len(losses))


@pytest.mark.parametrize("aims", [2, 3])
def test_a_share_of_the_hypervolume_agrees_with_counting(aims):
    rng = np.random.default_rng(0)
    losses = rng.dirichlet(np.ones(aims), 30)
    scale = pareto.Scale.of(losses)
    probes = scale.best + scale.span * rng.random((100_000, aims))
    dominated = (losses[:, None] <= probes).all(axis=2)
    counted = dominated[:6].any(axis=0).sum() / dominated.any(axis=0).sum()
    assert pareto.volume_share(losses[:6], losses) == pytest.approx(counted, abs=0.02)


def curve(floor, rate=0.3, until=40, noise=0.0, seed=0):
    losses = floor + np.exp(-rate * STEPS) + noise * np.random.default_rng(seed).normal(size=40)
    return Curve(STEPS[:until], losses[:until], losses[-1] if until == 40 else np.nan)


def stopped_at(leaders, **shape):
    return next((until for until in range(1, 41) if is_hopeless(curve(until=until, **shape), leaders)), None)


def test_a_curve_is_stopped_once_it_cannot_win():
    leaders = [curve(0.1), curve(0.15), curve(0.2)]
    assert stopped_at(leaders, floor=5) == 2
    assert 2 < stopped_at(leaders, floor=0.3) < 20
    assert stopped_at(leaders, floor=0.18) is None


def test_a_slow_starter_that_will_win_is_left_to_run():
    assert stopped_at([curve(0.3), curve(0.32), curve(0.35)], floor=0.1, rate=0.08) is None


def test_noise_seldom_stops_a_curve_that_would_win():
    leaders = [curve(floor, noise=0.1, seed=100 + seed) for seed, floor in enumerate((0.1, 0.11, 0.12))]
    stops = [stopped_at(leaders, floor=0.05, noise=0.1, seed=seed) for seed in range(40)]
    assert stops.count(None) >= 36


def test_a_stopped_curve_keeps_its_rank():
    empty = Curve(STEPS[:0], STEPS[:0], np.nan)
    finals = likely_finals([curve(0.1), curve(0.3), curve(0.2, until=3), curve(0.9, until=5), empty])
    assert finals == pytest.approx([0.1, 0.3, 0.2, 0.9, np.nan], abs=1e-4, nan_ok=True)
