import shutil
import subprocess
import sys
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.algorithms import bandits
from bakeoff.algorithms.bandits.environment import Environment
from bakeoff.algorithms.bandits.greedy import EpsilonGreedy, EvenSplit
from bakeoff.algorithms.bandits.simulator import simulate
from bakeoff.algorithms.bandits.softmax import Softmax, softmax
from bakeoff.algorithms.bandits.thompson import BetaThompson
from bakeoff.algorithms.bandits.ucb import UCB

REGRET, REWARD, BEST_RATE = range(3)
TEN_ARMS = Environment(arms=10, steps=2000, means=np.linspace(0.05, 0.5, 10))
SHORT = replace(TEN_ARMS, steps=100)


@pytest.mark.parametrize(("policy", "regret"), [(Softmax(0.1), 146), (UCB(), 207), (BetaThompson(), 80)])
def test_regret_on_ten_bernoulli_arms(policy, regret):
    # Recomputed by two independent scalar programs; benchmarks/bandit_speed.py recomputes them in NumPy.
    assert simulate(TEN_ARMS, policy, range(4096)).regrets.mean() == pytest.approx(regret, rel=0.025)


@pytest.mark.parametrize(
    ("epsilon", "reward", "share"), [(0, 1.02, 0.35), (0.01, 1.32, 0.62), (0.1, 1.40, 0.81)]
)
def test_sutton_and_barto_testbed(epsilon, reward, share):
    # Reinforcement Learning: An Introduction, figure 2.2, over the last 100 steps of 2,000 runs.
    testbed = Environment(arms=10, steps=1000, binary=False, prior=(0, 1))
    played = simulate(testbed, EpsilonGreedy(epsilon), range(8192), periods=10)
    assert played.means[REWARD, -1] == pytest.approx(reward, abs=0.04)
    assert played.means[BEST_RATE, -1] == pytest.approx(share, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(("batch", "regret"), [(1, 9105), (10, 9049), (100, 11550), (1000, 59256)])
def test_chapelle_and_li_delays(batch, regret):
    # "An empirical evaluation of Thompson sampling" (2011), table 1.
    changing = Environment(arms=10, steps=10**6, prior=(4, 4), turnover=0.001, batch=batch)
    played = simulate(changing, BetaThompson(), range(64))
    assert played.regrets.mean() == pytest.approx(regret, rel=0.15)


def test_softmax_values():
    # exp([1, 2, 0] / T), normalised.
    values = np.array([1.0, 2.0, 0.0])
    assert softmax(values, 1) == pytest.approx([0.24472848, 0.66524094, 0.09003057])
    assert softmax(values, 10) == pytest.approx([0.332225, 0.3671654, 0.3006096])
    assert softmax(values, np.inf) == pytest.approx([1 / 3] * 3)
    assert softmax(values, 0).tolist() == softmax(values, 1e-300).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("temperature", "twin"), [(0, EpsilonGreedy(0)), (1e-300, EpsilonGreedy(0)), (1e300, EvenSplit())]
)
def test_softmax_is_stable_at_any_temperature(temperature, twin):
    regrets = [simulate(SHORT, policy, range(8192)).regrets.mean() for policy in (Softmax(temperature), twin)]
    assert regrets[0] == pytest.approx(regrets[1], rel=0.04)


@given(st.integers(2, 5), st.integers(1, 300), st.integers(0, 2**40))
def test_threads_do_not_change_results(threads, episodes, seed):
    drawn = Environment(arms=3, steps=30, prior=(2, 2), turnover=0.05, delay=2)
    alone, shared = (
        simulate(drawn, BetaThompson(), range(episodes), seed=seed, periods=4, threads=count)
        for count in (1, threads)
    )
    assert np.array_equal(alone.regrets, shared.regrets)
    assert alone.moments == pytest.approx(shared.moments, rel=1e-14)


def test_an_episode_depends_on_its_number_alone():
    whole = simulate(SHORT, UCB(), range(256)).regrets
    assert np.array_equal(simulate(SHORT, UCB(), range(128, 200)).regrets, whole[128:200])
    assert not np.array_equal(simulate(SHORT, UCB(), range(256), seed=1).regrets, whole)


def test_policies_meet_the_same_arms():
    drawn = Environment(arms=5, steps=300)
    first, second = (simulate(drawn, policy, range(512)).regrets for policy in (EvenSplit(), Softmax(10)))
    assert np.corrcoef(first, second)[0, 1] > 0.95


def test_float32_holds_over_a_million_steps():
    # Plain float32 sums would lose the 0.05 between arms that stand 1,000 above zero.
    long = Environment(arms=2, steps=10**6, binary=False, means=np.array([1000.0, 1000.05]))
    played = simulate(long, EpsilonGreedy(0.5), range(64), periods=10)
    assert played.means[BEST_RATE, -1] == pytest.approx(0.75, abs=0.002)
    gap = float(np.float32(1000.05)) - 1000
    assert played.regrets.mean() == pytest.approx(
        (1 - played.means[BEST_RATE].mean()) * 10**6 * gap, rel=1e-6
    )


@pytest.mark.parametrize("late", [{"delay": 100}, {"batch": 100}, {"delay": 10**9}])
def test_no_feedback_is_an_even_split(late):
    assert simulate(replace(SHORT, **late), UCB(), range(2048)).regrets.mean() == pytest.approx(
        22.5, rel=0.01
    )


def test_forgetting_pays_when_arms_drift():
    drifting = Environment(arms=3, steps=3000, drift=0.01)
    stale, fresh = (simulate(drifting, UCB(0.2), range(512), forgetting=f).regrets.mean() for f in (0, 0.01))
    assert fresh < 0.6 * stale


def test_traces_add_up():
    played = simulate(replace(SHORT, steps=103), UCB(), range(100), periods=7)
    lengths = np.diff(played.period_ends, prepend=0)
    assert played.means[REGRET, -1] == pytest.approx(played.regrets.mean())
    assert played.variances[REGRET, -1] == pytest.approx(played.regrets.var(), rel=1e-5)
    assert played.means[3] == pytest.approx(played.means[BEST_RATE])
    assert lengths @ played.means[3:].T @ np.linspace(0, 0.45, 10) == pytest.approx(played.regrets.mean())


def test_memory_does_not_grow_with_steps():
    def peak(steps):
        tracemalloc.start()
        simulate(replace(TEN_ARMS, steps=steps), UCB(), range(128), periods=10)
        return tracemalloc.get_traced_memory()[1], tracemalloc.stop()

    peak(10)
    assert peak(50_000)[0] < 1.2 * peak(50)[0]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_check_stops_a_long_episode(threads):
    checks = iter(range(3))
    with pytest.raises(StopIteration):
        simulate(replace(TEN_ARMS, steps=10**7), UCB(), range(10**4), threads=threads, check=checks.__next__)


@pytest.mark.slow
def test_the_cache_is_reused_until_an_inlined_helper_changes(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("NUMBA_DEBUG_CACHE", "1")
    source = Path(bandits.__file__).parent
    copy = shutil.copytree(source, tmp_path / "bandits", ignore=shutil.ignore_patterns("__pycache__"))
    program = (
        "from bandits import environment, greedy, simulator\n"
        "arms = environment.Environment(arms=2, steps=100, means=[0, 1])\n"
        "print(simulator.simulate(arms, greedy.EvenSplit(), range(64)).regrets.mean())"
    )

    def run():
        output = subprocess.run(
            [sys.executable, "-c", program], capture_output=True, text=True, check=True
        ).stdout
        return "data saved" in output, float(output.split()[-1])

    compiled, regret = run()
    assert compiled
    assert run() == (False, regret)
    draws = copy / "draws.py"
    draws.write_text(draws.read_text().replace("2.0**-24", "2.0**-25"))
    assert run() == (True, 100)
