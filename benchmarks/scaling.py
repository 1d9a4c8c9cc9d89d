"""What more workers give, beside as many processes of plain Optuna. It needs a quiet machine.

    python benchmarks/scaling.py cores      two workers against one, on trials that burn 0.2 s of CPU
    python benchmarks/scaling.py sleep      16 workers on trials that sleep for 1 s
    python benchmarks/scaling.py ceiling    4 workers on trials that cost nothing (after .ci/servers start)

"Whole command" counts start-up; "in the search" runs from the first trial's start to the last one's end.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import optuna
from throwaway import new_database, plain_url

OBJECTIVES = """
import time

def free(trial):
    return sum(trial.suggest_float(f"x{i}", -5, 5) ** 2 for i in range(10))

def burn(trial):
    value, until = free(trial), time.process_time() + 0.2
    while time.process_time() < until:
        pass
    return value

def sleep(trial):
    value = free(trial)
    time.sleep(1)
    return value
"""
PLAIN = """
import sys, optuna, costs
optuna.logging.set_verbosity(optuna.logging.WARNING)
url, name, trials = sys.argv[1:]
optuna.load_study(study_name=None, storage=url).optimize(getattr(costs, name), n_trials=int(trials))
"""


def ours(url, objective, workers, trials):
    words = [
        "tune",
        "function",
        f"costs.py:{objective}",
        "--workers",
        workers,
        "--trials",
        trials,
        "--storage",
        url,
    ]
    return [[Path(sys.executable).with_name("bakeoff"), *map(str, words)]]


def plain(url, objective, workers, trials):
    optuna.create_study(storage=plain_url(url))  # Beforehand and untimed, or its processes would race.
    return [[sys.executable, "-c", PLAIN, plain_url(url), objective, str(trials // workers)]] * workers


def rates(tool, objective, *, workers, trials, kind="sqlite"):
    """Completed trials a second: over the whole command, and in the search."""
    with new_database(kind) as url:
        commands, began = tool(url, objective, workers, trials), time.monotonic()
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        for process in [subprocess.Popen(command, **quiet) for command in commands]:
            process.wait()
        whole = time.monotonic() - began
        study = optuna.load_study(study_name=None, storage=plain_url(url))
        done = study.get_trials(deepcopy=False, states=[optuna.trial.TrialState.COMPLETE])
    search = max(trial.datetime_complete for trial in done) - min(trial.datetime_start for trial in done)
    return len(done) / whole, len(done) / search.total_seconds()


def machine_itself():
    """What two processes that only burn CPU get done, against one. On a quiet machine, 2."""
    seconds, burn = [], "import time\nwhile time.process_time() < 5: pass"
    for count in (1, 2):
        began = time.monotonic()
        for process in [subprocess.Popen([sys.executable, "-c", burn]) for _ in range(count)]:
            process.wait()
        seconds.append(time.monotonic() - began)
    return 2 * seconds[0] / seconds[1]


def cores(tool):
    one, two = (rates(tool, "burn", workers=workers, trials=100 * workers) for workers in (1, 2))
    whole, search = (after / before for before, after in zip(one, two, strict=True))
    return f"{whole:.2f} times over the whole command, {search:.2f} in the search ({two[1]:.1f} a second)"


def sleep(tool):
    whole, search = rates(tool, "sleep", workers=16, trials=16 * options.rounds)
    return f"{whole / 16:.0%} of the ideal over the whole command, {search / 16:.0%} in the search"


def ceiling(tool):
    found = {
        kind: rates(tool, "free", workers=4, trials=200, kind=kind)[1]
        for kind in ("sqlite", "postgres", "mysql")
    }
    return "trials a second in the search: " + ", ".join(f"{kind} {rate:.0f}" for kind, rate in found.items())


if __name__ == "__main__":
    measures = {each.__name__: each for each in (cores, sleep, ceiling)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--rounds", type=int, default=45, help="trials for each sleeping worker")
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("costs.py").write_text(OBJECTIVES)
        if options.measure == "cores":
            print(f"the machine itself: {machine_itself():.2f} times")
        for name, tool in (("bakeoff", ours), ("plain Optuna", plain)):
            print(f"{name}: {measures[options.measure](tool)}", flush=True)
