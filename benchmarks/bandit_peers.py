"""The benchmarked policies as other tools play them. Each returns the mean pseudo-regret."""

import random

import numpy as np

RATES = np.linspace(0.05, 0.5, 10)
STEPS = 2000
EPSILON = TEMPERATURE = 0.1
FEATURES = 10


def batched_numpy(policy, episodes):
    """All episodes advance together, in float32, and only the pulled arm's entries are recomputed.

    Ties go to the first of the shuffled arms, which is cheaper than breaking them at random.
    """
    rng, arms = np.random.default_rng(0), len(RATES)
    rates = rng.permuted(np.tile(RATES.astype(np.float32), (episodes, 1)), axis=1).ravel()
    pulls, wins, means, widths = np.zeros((4, episodes * arms), np.float32)
    weights, first = np.ones_like(means), np.arange(episodes) * arms
    running_sum = np.tri(arms, dtype=np.float32)  # a matrix product beats cumsum
    for step in range(STEPS):
        if policy == "epsilon_greedy":
            choice = means.reshape(-1, arms).argmax(axis=1)
            explorers = np.flatnonzero(rng.random(episodes, np.float32) < EPSILON)
            choice[explorers] = rng.integers(arms, size=len(explorers))
        elif policy == "softmax":
            running = running_sum @ weights.reshape(-1, arms).T
            choice = (running[:-1] < rng.random(episodes, np.float32) * running[-1]).sum(axis=0)
        elif policy == "ucb" and step < arms:
            choice = step
        elif policy == "ucb":
            choice = (means + np.float32(np.sqrt(2 * np.log(step))) * widths).reshape(-1, arms).argmax(axis=1)
        else:
            choice = rng.beta(1 + wins, 1 + pulls - wins).reshape(-1, arms).argmax(axis=1)
        pulled = first + choice
        pulls[pulled] = count = pulls[pulled] + 1
        wins[pulled] = won = wins[pulled] + (rng.random(episodes, np.float32) < rates[pulled])
        if policy == "softmax":
            weights[pulled] = np.exp(won / count / TEMPERATURE)
        elif policy != "thompson":
            means[pulled] = won / count
        if policy == "ucb":
            widths[pulled] = 1 / np.sqrt(count)
    return float(pulls.astype(float) @ (RATES.max() - rates)) / episodes


def linear_numpy(policy, episodes):
    """All episodes advance together, in float32, and an inverse is updated by Sherman and Morrison's rule."""
    rng, arms, width, each = np.random.default_rng(0), len(RATES), FEATURES + 1, np.arange(episodes)
    slopes = rng.standard_normal((episodes, arms, width), np.float32) / np.float32(np.sqrt(width))
    inverses = np.tile(np.eye(width, dtype=np.float32), (episodes, arms, 1, 1))
    coefficients, regret = np.zeros_like(slopes), 0.0
    for _ in range(STEPS):
        x = rng.standard_normal((episodes, width, 1), np.float32)
        x[:, 0] = 1
        solved = (inverses.reshape(episodes, -1, width) @ x).reshape(episodes, arms, width)
        means, predicted, variances = ((rows @ x)[..., 0] for rows in (slopes, coefficients, solved))
        reach = 1 if policy == "linucb" else rng.standard_normal((episodes, arms), np.float32)
        pulled = each, (predicted + reach * np.sqrt(variances)).argmax(axis=1)
        gain = solved[pulled] / (1 + variances[pulled])[:, None]
        error = means[pulled] + rng.standard_normal(episodes, np.float32) - predicted[pulled]
        coefficients[pulled] += gain * error[:, None]
        inverses[pulled] -= gain[:, :, None] * solved[pulled][:, None, :]
        regret += float((means.max(axis=1) - means[pulled]).sum())
    return regret / episodes


def linear_mabwiser(policy, episodes):
    rng, width, regret = np.random.default_rng(0), FEATURES + 1, 0.0
    for episode in range(episodes):
        player, slopes = (
            mabwiser_player(policy, episode),
            rng.normal(size=(len(RATES), width)) / np.sqrt(width),
        )
        for x in np.insert(rng.normal(size=(STEPS, 1, FEATURES)), 0, 1, axis=2):
            arm, means = player.predict(x), slopes @ x[0]
            player.partial_fit([arm], [means[arm] + rng.normal()], x)
            regret += means.max() - means[arm]
    return regret / episodes


def _one_by_one(start, episodes, first_seed=0):
    rates, luck, regret = RATES.tolist(), random.Random(-1 - first_seed), 0.0
    for episode in range(first_seed, first_seed + episodes):
        choose, update = start(episode)
        for _ in range(STEPS):
            arm = choose()
            update(arm, int(luck.random() < rates[arm]))
            regret += rates[-1] - rates[arm]
    return regret / episodes


def river_player(policy, seed):
    """None where River lacks the policy."""
    from river import bandit, proba

    return {
        "epsilon_greedy": bandit.EpsilonGreedy(EPSILON, seed=seed),
        "ucb": bandit.UCB(delta=1, seed=seed),
        "thompson": bandit.ThompsonSampling(proba.Beta(seed=seed), seed=seed),
    }.get(policy)


def river(policy, episodes):
    def start(seed):
        player, arms = river_player(policy, seed), list(range(len(RATES)))
        return lambda: player.pull(arms), player.update

    return None if river_player(policy, 0) is None else _one_by_one(start, episodes)


def mabwiser_player(policy, seed, epsilon=EPSILON):
    from mabwiser.mab import MAB, LearningPolicy

    learning = {
        "epsilon_greedy": LearningPolicy.EpsilonGreedy(epsilon),
        "softmax": LearningPolicy.Softmax(TEMPERATURE),
        "ucb": LearningPolicy.UCB1(1),
        "thompson": LearningPolicy.ThompsonSampling(),
        "linucb": LearningPolicy.LinUCB(alpha=1),
        "linear_thompson": LearningPolicy.LinTS(alpha=1),
    }[policy]
    player = MAB(list(range(len(RATES))), learning, seed=seed)
    player.fit(*([0], [0], np.zeros((1, FEATURES + 1))) if policy.startswith("lin") else ([], []))
    return player


def mabwiser(policy, episodes, *, epsilon=EPSILON, first_seed=0):
    def start(seed):
        player = mabwiser_player(policy, seed, epsilon)
        # Its UCB scores an untried arm 0, so each is pulled once first.
        untried = list(range(len(RATES))) if policy == "ucb" else []
        return (
            lambda: untried.pop() if untried else player.predict(),
            lambda arm, reward: player.partial_fit([arm], [reward]),
        )

    return _one_by_one(start, episodes, first_seed)
