"""A grid that ends by itself, pruned at a percentile."""

import optuna


def objective(trial):
    x, y = trial.suggest_float("x", -9, 9), trial.suggest_int("y", -9, 9)
    for step in range(3):
        trial.report(value := (x - 1) ** 2 + y**2 + 1 / (step + 1), step)
        if trial.should_prune():
            raise optuna.TrialPruned
    return value


sampler = optuna.samplers.GridSampler({"x": [-5, 0, 5], "y": [-4, -1, 2, 6]})
study = optuna.create_study(sampler=sampler, pruner=optuna.pruners.PercentilePruner(25))
study.optimize(objective)
