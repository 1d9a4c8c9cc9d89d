"""Two aims under NSGA-III, on an objective that takes more than the trial."""

import optuna


def objective(trial, size):
    first, *others = (trial.suggest_float(f"x{index}", 0, 1) for index in range(size))
    return first, (1 - first**2 + sum(others)) / size


study = optuna.create_study(
    directions=["minimize"] * 2, sampler=optuna.samplers.NSGAIIISampler(population_size=10)
)
study.optimize(lambda trial: objective(trial, 3), n_trials=50)
