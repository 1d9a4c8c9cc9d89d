"""Does `--from` reach in 15 s what a cold study does in 60 s? On one core.

    python benchmarks/retraining.py [TABLE ...]

A table's training rows are cut in two. A cold study is run on each half, and then a short one on each half
from the other half's study. All are scored on the same outer rows.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from race import DATA, outer_loss, outer_split, read_manifest

TABLES = [
    "adult",
    "ames_housing",
    "california_housing",
    "credit_default",
    "magic_telescope",
    "pole_telecom",
    "protein_rmsd",
    "spambase",
]


def measure(table, folder, cold_seconds, warm_seconds):
    train, test = outer_split(DATA, table, 0)
    truth, core = test.pop(table["target"]), str(min(os.sched_getaffinity(0)))
    test.to_csv(folder / "test.csv", index=False)
    for half, rows in enumerate((train[::2], train[1::2])):
        rows.to_csv(folder / f"{half}.csv", index=False)

    def bakeoff(*words):
        command = ["taskset", "-c", core, Path(sys.executable).with_name("bakeoff"), *words]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout

    def loss(name, half, seconds, *more):
        """Kept in the folder, so that an interrupted run goes on."""
        if not (file := folder / f"{name}.csv").exists():
            options = "--target", table["target"], "--task", table["task"], "--time", f"{seconds}s"
            bakeoff("tune", "table", f"{half}.csv", *options, "--name", name, *more)
            bakeoff("predict", name, "test.csv", "-o", file.name)
        return outer_loss(truth, pd.read_csv(file), table["task"])

    cold = [loss(f"cold{half}", half, cold_seconds) for half in (0, 1)]
    warm = [loss(f"warm{half}", half, warm_seconds, "--from", f"cold{1 - half}") for half in (0, 1)]
    return np.divide(warm, cold).tolist()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES)
    parser.add_argument("--cold", type=float, default=60)
    parser.add_argument("--warm", type=float, default=15)
    parser.add_argument("--keep", type=Path, help="a folder for the studies")
    options, manifest, ratios = parser.parse_args(), {each["name"]: each for each in read_manifest(DATA)}, []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.tables:
            (folder := Path(options.keep or scratch, name)).mkdir(parents=True, exist_ok=True)
            ratios += measure(manifest[name], folder, options.cold, options.warm)
            print(name, json.dumps(np.round(ratios[-2:], 3).tolist()), flush=True)
    print(f"Warm loss over cold loss: median {np.median(ratios):.3f}, worst {max(ratios):.3f}")


if __name__ == "__main__":
    main()
