"""After the verdict: `score` beside `predict`, reasons beside SHAP, and how often a segment is named.

python benchmarks/scoring.py [CASE...]      of score, reasons and segments; by default all
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from bakeoff import objectives, studies

COMMAND = Path(sys.executable).with_name("bakeoff")
QUIET = {"workers": 0, "progress": False}


def made_up(rows, seed, noisy_region=None):
    """Twenty numbers and two categories. In `noisy_region`, a label is the toss of a coin."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 20)).round(4)).add_prefix("x")
    table["region"] = rng.choice(list("abcdef"), rows)
    table["plan"] = rng.choice(["monthly", "yearly"], rows)
    logit = 2.5 * table["x0"] + table["x1"] - table["x2"] + np.where(table["plan"] == "monthly", 1, -1)
    chance = np.where(table["region"] == noisy_region, 0.5, 1 / (1 + np.exp(-logit)))
    return table.assign(y=(rng.random(rows) < chance).astype(int))


def best_of_two(call):
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def tuned(family):
    problem = objectives.Table(made_up(10_000, 0), "y", models=family, ensemble=False)
    return studies.tune(problem, name=family, trials=1, **QUIET)


def score():
    rows = made_up(1_000_000, 1)
    rows.to_csv("new.csv", index=False)
    for family in "lightgbm", "ridge":
        study = tuned(family)

        def run(*words):
            subprocess.run([COMMAND, *words], check=True, capture_output=True)

        ways = {
            "command": [
                best_of_two(lambda: run("score", study.name, "new.csv")),  # noqa: B023
                best_of_two(lambda: run("predict", study.name, "new.csv", "-o", "out.csv")),  # noqa: B023
            ],
            "Python": [best_of_two(lambda call=call: call(rows)) for call in (study.score, study.predict)],
        }
        for way, (ours, plain) in ways.items():
            print(
                f"{family}, {way}: score {ours:.2f} s, predict {plain:.2f} s, {ours / plain:.2f}", flush=True
            )


def reasons():
    """The peer is the same boosters' own call, on rows that are already encoded."""
    study, rows = tuned("lightgbm"), made_up(10_000, 1)
    model = study.model.model_
    matrix = model.encoder.transform(model.encoder.read(rows))
    fits = [fit for member in model.members for fit in member.predictors]
    peer = best_of_two(lambda: [fit.booster.predict(matrix, pred_contrib=True) for fit in fits])
    ours = best_of_two(lambda: study.predict(rows, explain=3))
    print(f"{len(fits)} boosters: reasons {ours:.2f} s, SHAP {peer:.2f} s, {ours / peer:.2f}", flush=True)


def segments():
    for noisy_region, repeats in (None, 100), ("c", 20):
        named = []
        for seed in range(repeats):
            family = ["ridge", "lightgbm"][seed % 2]
            problem = objectives.Table(made_up(2000, seed, noisy_region), "y", models=family, ensemble=False)
            weak = studies.tune(
                problem, name=f"{noisy_region}-{seed}", trials=1, **QUIET
            ).verdict.weak_segments
            named.append([(each["column"], each["segment"]) for each in weak])
        found = sum(("region", noisy_region) in each for each in named)
        print(
            f"noisy region {noisy_region}: of {repeats}, any named in {sum(map(bool, named))}, it in {found}"
        )


if __name__ == "__main__":
    for case in sys.argv[1:] or ["score", "reasons", "segments"]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            globals()[case]()
