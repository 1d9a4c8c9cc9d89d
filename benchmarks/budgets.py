"""Are time and disk kept within bounds on tables? Each part prints beside its bound or peer.

python benchmarks/budgets.py time | disk | trials
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from race import BOOSTERS
from sklearn.datasets import make_friedman1

TABLES = Path(__file__).resolve().parents[2] / "shared" / "data" / "tabular"
BAKEOFF = Path(sys.executable).with_name("bakeoff")


def measure(folder, *command):
    """Wall seconds, the peak of all its processes' memory together in GB, and what it printed."""
    started, peak = time.monotonic(), 0
    with tempfile.TemporaryFile() as printed:
        process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=printed, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                # A forked worker shares pages with its parent, which PSS counts once.
                every = [process, *process.children(True)]
                peak = max(peak, sum(each.memory_full_info().pss for each in every))
            time.sleep(0.2)
        printed.seek(0)
        return time.monotonic() - started, peak / 1e9, json.loads(printed.read() or "null")


def tune(folder, file, target, *options):
    name = f"study{time.time_ns()}"
    return measure(
        folder, BAKEOFF, "tune", "table", file, "--target", target, "--name", name, "--json", *options
    )


def made_up_table(folder, rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 50)).astype(np.float32)
    odds = (
        x[:, :10] @ rng.normal(size=10) / 2
        + x[:, 10] * x[:, 11]
        + np.sin(2 * x[:, 12])
        + np.abs(x[:, 13])
        - 0.8
    )
    table = pd.DataFrame(x).add_prefix("x").assign(y=(rng.logistic(size=rows) < odds).astype(int))
    table.to_parquet(file := folder / f"rows{rows}.parquet")
    return file


def time_kept(folder):
    cases = [
        (TABLES / "titanic.csv", "Survived", 3, []),
        (TABLES / "letter.csv.gz", "letter", 5, []),
        (TABLES / "letter.csv.gz", "letter", 15, ["--models", "all"]),
        (TABLES / "diamonds.csv.gz", "price", 10, ["--models", "svm"]),
        (made_up_table(folder, 200_000), "y", 10, ["--models", "svm"]),
    ]
    for file, target, budget, options in cases:
        seconds, _, verdict = tune(folder, file, target, "--time", budget, *options)
        winner = verdict and verdict["winner"]
        print(
            f"{file.name} {' '.join(options)}: {seconds:.1f} s of {budget} "
            f"(bound {1.1 * budget + 2:.1f}); {winner}"
        )


def disk(folder):
    seconds, _, verdict = tune(folder, TABLES / "adult.csv.gz", "income", "--trials", 500)
    size = sum(file.stat().st_size for file in folder.glob("bakeoff.db*"))
    print(
        f"adult, {sum(verdict['trials'].values())} trials in {seconds:.0f} s: {size / 1e6:.1f} MB (bound 100)"
    )


def trials(folder):
    """On 20,000 rows by 20 columns, with one core and with two."""
    x, y = make_friedman1(20_000, 20, noise=1.0, random_state=0)
    tables = {"regression": pd.DataFrame(x).add_prefix("x").assign(y=y)}
    tables["binary"] = pd.read_parquet(made_up_table(folder, 20_000), columns=tables["regression"].columns)
    cores = psutil.Process().cpu_affinity()
    for name, table in tables.items():
        table.to_parquet(file := folder / f"{name}.parquet")
        for count in 1, 2:
            psutil.Process().cpu_affinity(cores[:count])
            seconds, _, verdict = tune(folder, file, "y", "--time", 30)
            counts = {row["name"]: row["trials"] or 0 for row in verdict["contenders"]}
            boosters = sum(counts.get(each, 0) for each in BOOSTERS)
            outcome = f"{sum(counts.values())} trials, {boosters} of boosters, score {verdict['score']:.4f}"
            print(f"{name}, cores {count}: {seconds:.1f} s, {outcome}", flush=True)


if __name__ == "__main__":
    parts = {"time": time_kept, "disk": disk, "trials": trials}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    with tempfile.TemporaryDirectory() as scratch:
        parts[parser.parse_args().part](Path(scratch))
