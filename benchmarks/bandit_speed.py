"""Simulated decisions a second on 10 arms and 2,000 steps, beside NumPy, River and MABWiser.

python benchmarks/bandit_speed.py [PYTHON]

PYTHON is the interpreter of an environment with an earlier bakeoff, which is then timed too.
"""

import json
import subprocess
import sys
import time

import bandit_peers as peers
from threadpoolctl import threadpool_limits

from bakeoff.algorithms.bandits.environment import Environment
from bakeoff.algorithms.bandits.greedy import EpsilonGreedy
from bakeoff.algorithms.bandits.linear import LinearThompson, LinUCB
from bakeoff.algorithms.bandits.simulator import simulate
from bakeoff.algorithms.bandits.softmax import Softmax
from bakeoff.algorithms.bandits.thompson import BetaThompson
from bakeoff.algorithms.bandits.ucb import UCB

SIZES = {"arms": len(peers.RATES), "steps": peers.STEPS}
BERNOULLI = Environment(**SIZES, means=peers.RATES)
LINEAR = Environment(**SIZES, binary=False, prior=(0, 1), features=peers.FEATURES)
# With the episodes of a run: ours, and the batch sizes that NumPy tries.
POLICIES = {
    "epsilon_greedy": (BERNOULLI, EpsilonGreedy(peers.EPSILON), 32768, [1024, 4096, 16384]),
    "softmax": (BERNOULLI, Softmax(peers.TEMPERATURE), 32768, [1024, 4096, 16384]),
    "ucb": (BERNOULLI, UCB(), 32768, [1024, 4096, 16384]),
    "thompson": (BERNOULLI, BetaThompson(), 4096, [256, 1024, 2048]),
    "linucb": (LINEAR, LinUCB(), 1024, [128, 512, 2048]),
    "linear_thompson": (LINEAR, LinearThompson(), 1024, [128, 512, 2048]),
}


def ours(policy, episodes):
    return simulate(*POLICIES[policy][:2], range(episodes)).regrets.mean()


def speed(play, policy, sizes):
    """Millions of decisions a CPU-second in the best of the runs, and the regret in the last."""
    play(policy, 1)  # for imports and compilation
    rates, regret = [], None
    for episodes in sizes:
        started = time.process_time()
        regret = play(policy, episodes)
        rates.append(episodes * peers.STEPS / (time.process_time() - started) / 1e6)
    return (None, None) if regret is None else (max(rates), regret)


def own_speeds():
    return {policy: speed(ours, policy, [episodes] * 3) for policy, (_, _, episodes, _) in POLICIES.items()}


def main(earlier_python=None):
    earlier = {}
    if earlier_python:
        earlier = json.loads(subprocess.check_output([earlier_python, __file__, "--own"]))
    print("| policy | bakeoff | earlier | NumPy | River | MABWiser | × NumPy |\n" + "|---" * 7 + "|")
    for policy, own in own_speeds().items():
        environment, _, _, batches = POLICIES[policy]
        is_linear = environment is LINEAR
        results = [
            own,
            earlier.get(policy, (None, None)),
            speed(peers.linear_numpy if is_linear else peers.batched_numpy, policy, batches),
            speed(peers.river, policy, [8] * 3),
            speed(peers.linear_mabwiser if is_linear else peers.mabwiser, policy, [1] * 3),
        ]
        cells = [f"{rate:.3g} ({regret:.0f})" if rate else "none" for rate, regret in results]
        print(f"| {policy} | {' | '.join(cells)} | {own[0] / results[2][0]:.1f} |")
    print("\nMillions of decisions per CPU-second, with the mean regret in brackets.")


if __name__ == "__main__":
    with threadpool_limits(1):
        print(json.dumps(own_speeds())) if sys.argv[1:] == ["--own"] else main(*sys.argv[1:])
