"""Two named aims under NSGA-II, with a function for the constraints."""

import optuna


def objective(trial):
    x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
    trial.set_user_attr("shortfall", (0.2 - x,))
    return x, (1 - x**0.5 + y) / 2


def constraints(trial):
    return trial.user_attrs["shortfall"]


if __name__ == "__main__":
    sampler = optuna.samplers.NSGAIISampler(population_size=10, constraints_func=constraints)
    study = optuna.create_study(directions=["minimize", "minimize"], sampler=sampler)
    study.set_metric_names(["cost", "error"])
    study.optimize(objective, n_trials=50)
