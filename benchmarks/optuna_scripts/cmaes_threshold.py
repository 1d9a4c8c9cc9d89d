"""CMA-ES on an objective that is an object, with a threshold."""

import optuna


class Valley:
    def __init__(self, steepness):
        self.steepness = steepness

    def __call__(self, trial):
        x, y = trial.suggest_float("x", -2, 2), trial.suggest_float("y", -1, 3)
        trial.report(value := (1 - x) ** 2 + self.steepness * (y - x**2) ** 2, 0)
        if trial.should_prune():
            raise optuna.TrialPruned
        return value


objective = Valley(10)

if __name__ == "__main__":
    pruner = optuna.pruners.ThresholdPruner(upper=150)
    study = optuna.create_study(sampler=optuna.samplers.CmaEsSampler(), pruner=pruner)
    study.optimize(objective, n_trials=80)
