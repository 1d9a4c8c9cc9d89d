"""Microseconds for one live decision and its update, on 10 arms, beside River and MABWiser.

python benchmarks/bandit_serving.py
"""

import random
import time

import bandit_peers as peers
import numpy as np
from threadpoolctl import threadpool_limits

from bakeoff.objectives import BanditPolicy

RATES, ARMS = peers.RATES.tolist(), list(range(len(peers.RATES)))
CONTEXTS = np.random.default_rng(0).normal(size=(peers.STEPS, peers.FEATURES)).tolist()


def choosing(name):
    policy = BanditPolicy(name, ARMS, features=peers.FEATURES)
    return policy.choose, policy.update


def deciding(name):
    policy = BanditPolicy(name, ARMS, features=peers.FEATURES)
    return lambda *context: policy.decide(*context).arm, policy.update


def river(name):
    player = peers.river_player(name, 0)
    return None if player is None else (lambda: player.pull(ARMS), player.update)


def mabwiser(name):
    player = peers.mabwiser_player(name, 0)
    if name.startswith("lin"):
        return lambda x: player.predict([[1, *x]]), lambda a, r, x: player.partial_fit([a], [r], [[1, *x]])
    return player.predict, lambda arm, reward: player.partial_fit([arm], [reward])


def microseconds(start, name):
    """The best of nine runs of 2,000 visits, each from no experience."""
    times, luck = [], random.Random(0).random
    visits = [(x,) if name.startswith("lin") else () for x in CONTEXTS]
    while len(times) < 9 and (player := start(name)):
        (choose, update), started = player, time.process_time()
        for context in visits:
            arm = choose(*context)
            update(arm, int(luck() < RATES[arm]), *context)
        times.append((time.process_time() - started) / len(visits) * 1e6)
    return f"{min(times):.3g}" if times else "none"


if __name__ == "__main__":
    print("| policy | choose | River | decide | MABWiser |\n" + "|---" * 5 + "|")
    with threadpool_limits(1):
        for name in "epsilon_greedy", "softmax", "ucb", "thompson", "linucb", "linear_thompson":
            cells = [microseconds(start, name) for start in (choosing, river, deciding, mabwiser)]
            print(f"| {name} | {' | '.join(cells)} |")
