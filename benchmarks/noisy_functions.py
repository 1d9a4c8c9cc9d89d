"""How far the claimed value of a noisy function lies from its winner's true value, beside plain Optuna.

    python benchmarks/noisy_functions.py [--studies 200] [--trials 60] [--noise normal skewed]

The objective is x² + y² on [-1, 1]², plus noise of mean 0 and deviation 1. Skewed noise is exponential.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import optuna

from bakeoff import objectives, studies

NOISES = {"normal": lambda rng: rng.normal(), "skewed": lambda rng: rng.exponential() - 1}


def truth(params):
    return params["x"] ** 2 + params["y"] ** 2


def noisy(noise, seed):
    rng = np.random.default_rng(seed)
    return lambda trial: truth({name: trial.suggest_float(name, -1, 1) for name in "xy"}) + NOISES[noise](rng)


def one_study(noise, seed, trials, storage):
    problem = objectives.Function(noisy(noise, seed))
    study = studies.tune(
        problem, name=f"{noise}{seed}", storage=storage, trials=trials, seed=seed, progress=False
    )
    winner = study.verdict.contenders[0]
    plain = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    plain.optimize(noisy(noise, seed), n_trials=trials)
    true, (low, high) = truth(winner.params), winner.interval
    return plain.best_value - truth(plain.best_params), winner.score - true, low <= true <= high, high - low


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--trials", type=int, default=60)
    parser.add_argument("--noise", nargs="*", default=list(NOISES), choices=NOISES)
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    print("| Noise | Optuna's bias | bakeoff's bias | Coverage | Mean width |\n|---|---|---|---|---|")
    for noise in options.noise:
        with tempfile.TemporaryDirectory() as folder:
            storage = Path(folder, "bakeoff.db")
            rows = np.array(
                [one_study(noise, seed, options.trials, storage) for seed in range(options.studies)]
            )
        means, errors = rows.mean(axis=0), rows.std(axis=0, ddof=1) / np.sqrt(len(rows))
        biases = " | ".join(f"{means[at]:+.2f} ± {errors[at]:.2f}" for at in (0, 1))
        print(f"| {noise} | {biases} | {means[2]:.1%} | {means[3]:.1f} |", flush=True)
