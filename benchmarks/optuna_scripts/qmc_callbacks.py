"""Scrambled Sobol points after an enqueued one, with a patient pruner and a callback that stops early."""

import optuna


def objective(trial):
    rate, position = trial.suggest_float("rate", 1e-3, 2, log=True), trial.suggest_float("start", 1, 5)
    for step in range(8):
        position -= rate * 2 * position
        trial.report(abs(position), step)
        if trial.should_prune():
            raise optuna.TrialPruned
    return abs(position) + rate / 10


class StopWhenStale:
    def __init__(self, patience):
        self.patience = patience

    def __call__(self, study, trial):
        if trial.number - study.best_trial.number >= self.patience:
            study.stop()


if __name__ == "__main__":
    pruner = optuna.pruners.PatientPruner(optuna.pruners.MedianPruner(), patience=1)
    sampler = optuna.samplers.QMCSampler(scramble=True, warn_asynchronous_seeding=False)
    study = optuna.create_study(sampler=sampler, pruner=pruner)
    study.enqueue_trial({"rate": 0.01, "start": 3}, user_attrs={"why": "the default"})
    study.optimize(objective, n_trials=40, callbacks=[StopWhenStale(15)])
