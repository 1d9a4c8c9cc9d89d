"""Tuning a program: beside Hydra's Optuna sweeper, our own time for each run, and a flood of output.

python -m venv hydra && hydra/bin/pip install --group hydra-peer
python benchmarks/commands.py hydra [--seeds 10] [--hydra-python hydra/bin/python]
python benchmarks/commands.py overhead
python benchmarks/commands.py flood
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from budgets import BAKEOFF, measure

SCRIPT = Path(__file__).with_name("hydra_script") / "train.py"
RUNS = 60
SPACES = {
    "network": {
        "rate": (1e-4, 1.0, True),
        "momentum": (0.0, 0.99, False),
        "decay": (1e-7, 0.1, True),
        "width": (4, 128, True),
        "scale": (0.01, 2.0, True),
        "batch": (4, 128, True),
    },
    "kernel": {
        "ridge": (1e-6, 10.0, True),
        "power": (0.5, 2.0, False),
        **dict.fromkeys(["a", "b", "c", "rest"], (0.003, 3.0, True)),
    },
}


def tune(folder, space, options, words):
    for file in folder.glob("bakeoff.db*"):
        file.unlink()
    ranges = {name: dict(zip(("low", "high", "log"), each, strict=True)) for name, each in space.items()}
    (folder / "space.json").write_text(json.dumps(ranges))
    return measure(
        folder, BAKEOFF, "tune", "command", "--space", "space.json", "--json", *options, "--", *words
    )


def hydras_losses(folder, python, model, seed):
    def interval(low, high, is_log):
        plain = f"interval({low},{high})"
        typed = f"int({plain})" if isinstance(low, int) else plain
        return f"tag(log,{typed})" if is_log else typed

    sweep = [f"+{name}={interval(*each)}" for name, each in SPACES[model].items()]
    sweeper = [f"hydra.sweeper.{each}" for each in (f"n_trials={RUNS}", "n_jobs=1", f"sampler.seed={seed}")]
    words = [python, SCRIPT, "--multirun", "hydra/sweeper=optuna", *sweeper, f"+model={model}", *sweep]
    printed = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True).stdout
    return list(map(float, re.findall(r"val_loss=(\S+)", printed)))


def beside_hydra(folder, options):
    """Our half of the runs includes the one repeat that shows the script to be free of noise."""
    python = options.hydra_python.absolute()
    for model, space in SPACES.items():
        words = [python, SCRIPT, f"+model={model}", *(f"+{name}={{{name}}}" for name in space)]
        ours, theirs = [], []
        for seed in range(options.seeds):
            theirs.append(np.minimum.accumulate(hydras_losses(folder, python, model, seed)))
            run = ["--metric", "val_loss", "--trials", RUNS // 2 - 1, "--seed", seed]
            ours.append(tune(folder, space, run, words)[2]["search_score"])
        half, whole = np.array(theirs)[:, [RUNS // 2 - 1, -1]].T
        print(
            f"{model}: median loss {np.median(ours):.4f} in {RUNS // 2} runs; Hydra {np.median(half):.4f} in "
            f"as many, and {np.median(whole):.4f} in {RUNS}. Ours is below that in {np.sum(ours < whole)} of "
            f"{options.seeds} seeds.",
            flush=True,
        )


def overhead(folder, options):
    """The time of a study beyond that of a study of one trial, less what the program alone takes."""
    space = dict.fromkeys("abcdef", (0.0, 1.0, False))
    words = ["awk", "BEGIN { print ({a}-.3)^2 + ({b}-.6)^2 + {c}*{d} + ({e}-{f})^2 }"]
    started = time.perf_counter()
    for _ in range(200):
        subprocess.run(["awk", "BEGIN { print 1 }"], capture_output=True, check=True)
    bare = (time.perf_counter() - started) / 200
    for sampler in "guided", "tpe", "random":
        run = ["--repeats", 0, "--sampler", sampler, "--trials"]
        first = min(tune(folder, space, [*run, 1], words)[0] for _ in range(2))
        for trials in 100, 1000:
            each = (tune(folder, space, [*run, trials], words)[0] - first) / (trials - 1) - bare
            print(
                f"{sampler}, {trials:,} trials: {1000 * each:.1f} ms a run, and {first:.1f} s once",
                flush=True,
            )


def flood(folder, options):
    floods = {
        "no output": "true",
        "lines": "yes 'step 17 of 900: all is well, and the rate is 0.001'",
        "a match on each line": "yes 'step 17 of 900: all is well, and the loss=0.001'",
        "one progress bar": r"yes ' 17%|###       | 17/900 [00:01<00:09, 9.5it/s]' | tr '\n' '\r'",
        "random bytes": "cat /dev/urandom",
    }
    for name, source in floods.items():
        words = ["sh", "-c", f'{source} | head -c 1000000000; echo; echo "loss=$0"', "{x}"]
        with tempfile.TemporaryDirectory() as own:
            run = ["--metric", r"loss=(\S+)", "--trials", 1, "--repeats", 0]
            wall, memory, verdict = tune(Path(own), {"x": (2, 3, False)}, run, words)
        print(
            f"{name}: the value {verdict['search_score']} in {wall:.0f} s and {memory:.2f} GB",
            flush=True,
        )


if __name__ == "__main__":
    parts = {"hydra": beside_hydra, "overhead": overhead, "flood": flood}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--hydra-python", type=Path, default=Path("hydra/bin/python"))
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        parts[given.part](Path(scratch), given)
