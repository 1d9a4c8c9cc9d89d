"""The cost of a trial and of a command on SQLite, beside plain Optuna, with default settings on both sides.

    python benchmarks/overhead.py [--trials 10 100 3000]

The objective is trivial, with 10 parameters. CPU is user and system time of the command and all its children.
The cost of a trial is what remains after subtracting a run of one trial.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

OBJECTIVE = """
def objective(trial):
    return sum(trial.suggest_float(f"x{i}", -5, 5) ** 2 for i in range(10))
"""
PLAIN = """
import sys, optuna
from trivial import objective
optuna.logging.set_verbosity(optuna.logging.WARNING)
optuna.create_study(storage="sqlite:///plain.db").optimize(objective, n_trials=int(sys.argv[1]))
"""
COMMANDS = [
    [sys.executable, "-c", PLAIN],
    [Path(sys.executable).with_name("bakeoff"), "tune", "function", "trivial.py:objective", "--trials"],
]


def measure(command, trials):
    """Seconds of CPU, and seconds on the clock."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "trivial.py").write_text(OBJECTIVE, encoding="utf-8")
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        subprocess.run([*command, str(trials)], cwd=folder, check=True, capture_output=True)
        after, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic() - started
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall


def both(trials):
    """The CPU of plain Optuna and of bakeoff, then their times on the clock. They take turns."""
    runs = [[measure(command, trials) for command in COMMANDS] for _ in range(5 if trials <= 300 else 1)]
    return np.median(runs, axis=0).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, nargs="*", default=[10, 100, 3000])
    sizes, (start_up, _) = parser.parse_args().trials, both(1)
    print("| Trials | Plain Optuna, then bakeoff: s of CPU | s on the clock | ms of CPU a trial | Ratio |")
    for trials in sizes:
        cpu, wall = both(trials)
        each = 1000 * (cpu - start_up) / (trials - 1)
        pairs = " | ".join(f"{plain:.2f}, {ours:.2f}" for plain, ours in (cpu, wall, each))
        print(f"| {trials:,} | {pairs} | {each[1] / each[0]:.3f} |", flush=True)
