"""Tune, serve, log and evaluate, twice, against a simulated site whose true click rates are known."""

import copy

import numpy as np
import pandas as pd

from bakeoff import objectives, studies

TRUE_RATES = {"plain": 0.05, "question": 0.06, "number": 0.09, "pun": 0.04, "quote": 0.07}
VISITORS = 10_000
COLUMNS = {"action": "arm", "reward": "reward", "propensity": "probability"}
# With every headline's chance at 4% or more, each week's log can evaluate any other policy.
SETTINGS = {"steps": VISITORS, "episodes": 128, "min_probability": 0.04, "policies": ["thompson", "ucb"]}


def serve(policy, visitors, seed):
    """Let a copy of the policy run the site, and return its log."""
    policy, luck, log = copy.copy(policy).seed([seed, 1]), np.random.default_rng(seed), []
    for _ in range(visitors):
        decision = policy.decide()
        decision["reward"] = int(luck.random() < TRUE_RATES[decision.arm])
        policy.update(decision.arm, decision["reward"])
        log.append(decision)
    return pd.DataFrame(log)


def run_week(week, problem):
    study = studies.tune(problem, name=f"week-{week}", trials=10, progress=False)
    policy = study.model
    if week == 1:
        policy = objectives.BanditPolicy(policy.name, TRUE_RATES, params=policy.params, min_probability=0.04)
    log = serve(policy, VISITORS, seed=week)
    regret = (max(TRUE_RATES.values()) - log.arm.map(TRUE_RATES)).sum()

    # What the log says of two policies, beside the truth, which only a simulation can know.
    even, replayed = (studies.evaluate(log, **COLUMNS, policy=each) for each in ("uniform", policy))
    reruns = pd.concat(serve(policy, replayed.rows_counted, seed) for seed in range(10, 30))
    checks = [(even, np.mean(list(TRUE_RATES.values()))), (replayed, reruns.arm.map(TRUE_RATES).mean())]

    print(f"Week {week}: {study.verdict}")
    print(f"  Serving {VISITORS:,} visitors cost {regret:.0f} clicks.")
    for result, truth in checks:
        print(f"  {result.headline}. The truth is {truth:.3f}.")
    return log, regret, checks


def run_loop():
    # At first we know only that past headlines drew about 6% of visitors, give or take 2.
    first = run_week(1, objectives.Bandit(len(TRUE_RATES), prior=(8, 125), **SETTINGS))
    return first, run_week(2, objectives.Bandit.from_log(first[0], **COLUMNS, **SETTINGS))


if __name__ == "__main__":
    run_loop()
