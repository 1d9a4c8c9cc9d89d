"""Ten ordinary Optuna scripts, unedited: the best value under plain Optuna and under bakeoff.

    python benchmarks/optuna_parity.py [--runs 20] [SCRIPT ...]

The scripts set no seed, so plain Optuna's runs differ by chance; bakeoff's have the seeds 0, 1, ...
With two aims, the value is the area of the unit square that the front leaves undominated.
"""

import argparse
import runpy
import tempfile
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import optuna
from scipy.stats import mannwhitneyu

from bakeoff import objectives, studies

SCRIPTS = sorted(Path(__file__).with_name("optuna_scripts").glob("*.py"))


def best_of(study):
    if len(study.directions) == 1:
        return study.best_value
    first, second = np.array(sorted(trial.values for trial in study.best_trials)).T
    return 1 - np.diff(first, append=1) @ (1 - second)


def plain(script):
    made, create = [], optuna.create_study
    with patch.object(optuna, "create_study", lambda **options: made.append(create(**options)) or made[-1]):
        runpy.run_path(str(script), run_name="__main__")
    return made[0]


def ours(script, seed, folder):
    problem = objectives.Function(f"{script}:objective", repeats=0)
    options = {"name": f"{script.stem}-{seed}", "storage": Path(folder, "bakeoff.db"), "progress": False}
    return studies.tune(problem, seed=seed, workers=0, **options).optuna["objective"]


def compare(script, runs):
    theirs = [plain(script) for _ in range(runs)]
    with tempfile.TemporaryDirectory() as folder:
        values = [best_of(ours(script, seed, folder)) for seed in range(runs)]
    expected, is_higher = list(map(best_of, theirs)), theirs[0].directions[0].name == "MAXIMIZE"
    worse = mannwhitneyu(values, expected, alternative="less" if is_higher else "greater").pvalue
    medians = f"{np.median(expected):.4g} | {np.median(values):.4g}"
    print(f"| `{script.stem}` | {'higher' if is_higher else 'lower'} | {medians} | {worse:.2f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", nargs="*")
    parser.add_argument("--runs", type=int, default=20)
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    print("| Script | Better is | Plain Optuna | bakeoff | p that bakeoff is worse |\n|---|---|---|---|---|")
    for script in SCRIPTS:
        if script.stem in (options.scripts or [script.stem]):
            compare(script, options.runs)
