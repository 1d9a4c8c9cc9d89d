"""Every setting of a small conditional space, each judged on many cases by Wilcoxon's test."""

import numpy as np
import optuna

cases = np.random.default_rng(0).normal(2, 1, 12)


def objective(trial):
    guess = trial.suggest_int("guess", 0, 4)
    guess += trial.suggest_float("more", 0, 0.5, step=0.25) if guess < 3 else 0
    errors = []
    for index, case in enumerate(cases):
        errors.append((case - guess) ** 2)
        trial.report(errors[-1], index)
        if trial.should_prune():
            raise optuna.TrialPruned
    return np.mean(errors)


if __name__ == "__main__":
    pruner = optuna.pruners.WilcoxonPruner(p_threshold=0.1)
    study = optuna.create_study(sampler=optuna.samplers.BruteForceSampler(), pruner=pruner)
    study.optimize(objective)
