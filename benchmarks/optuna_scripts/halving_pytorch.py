"""A PyTorch network with one setting held fixed, under successive halving. Its value is noisy."""

import optuna
import torch

inputs = torch.linspace(-3, 3, 64)[:, None]


def objective(trial):
    width = trial.suggest_int("width", 4, 32)
    model = torch.nn.Sequential(torch.nn.Linear(1, width), torch.nn.Tanh(), torch.nn.Linear(width, 1))
    kind = getattr(torch.optim, trial.suggest_categorical("optimizer", ["Adam", "SGD"]))
    optimizer = kind(model.parameters(), lr=trial.suggest_float("lr", 1e-3, 1, log=True))
    for epoch in range(12):
        optimizer.zero_grad()
        loss = (model(inputs) - inputs.sin()).square().mean()
        loss.backward()
        optimizer.step()
        trial.report(loss.item(), epoch)
        if trial.should_prune():
            raise optuna.TrialPruned
    return loss.item()


if __name__ == "__main__":
    sampler = optuna.samplers.PartialFixedSampler({"optimizer": "Adam"}, optuna.samplers.TPESampler())
    study = optuna.create_study(sampler=sampler, pruner=optuna.pruners.SuccessiveHalvingPruner())
    study.optimize(objective, n_trials=20)
