"""LightGBM under multivariate TPE and Hyperband."""

import lightgbm
import optuna
from sklearn.datasets import load_diabetes

rows, y = load_diabetes(return_X_y=True)


def objective(trial):
    def prune(state):
        trial.report(state.evaluation_result_list[0][2], state.iteration)
        if trial.should_prune():
            raise optuna.TrialPruned

    params = {
        "learning_rate": trial.suggest_float("learning_rate", 0.01, 1, log=True),
        "num_leaves": trial.suggest_int("num_leaves", 2, 16),
        "metric": "rmse",
        "num_threads": 1,
        "verbosity": -1,
    }
    train, valid = lightgbm.Dataset(rows[:300], y[:300]), lightgbm.Dataset(rows[300:], y[300:])
    model = lightgbm.train(params, train, 12, valid_sets=[valid], callbacks=[prune])
    return model.best_score["valid_0"]["rmse"]


sampler = optuna.samplers.TPESampler(multivariate=True, n_startup_trials=5)
study = optuna.create_study(sampler=sampler, pruner=optuna.pruners.HyperbandPruner())
study.optimize(objective, n_trials=20)
