"""A Gaussian process under a constraint."""

import optuna


def objective(trial):
    x, y = trial.suggest_float("x", -3, 3), trial.suggest_float("y", -3, 3)
    trial.set_constraint("line", 1 - x - y)
    return x**2 + y**2


def main():
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(n_startup_trials=7))
    study.optimize(objective, n_trials=12)


if __name__ == "__main__":
    main()
