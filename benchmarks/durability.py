"""Kills at random moments, and 16 commands started at once, beside plain Optuna.

    eval "$(.ci/servers start)"; python benchmarks/durability.py [--kills 200]; .ci/servers stop

Each command is forked from this process with its imports done. That saves CPU, aims the kills at the study
rather than at `import`, and makes the start-up race far tighter than a shell can.
"""

import argparse
import itertools
import multiprocessing
import os
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import optuna
import sqlalchemy as sa
from throwaway import new_database, plain_url

from bakeoff import studies
from bakeoff.studies.cli.main import run

TRIALS = 24
FORK = multiprocessing.get_context("fork")
OBJECTIVE = """
def objective(trial):
    with open("calls", "a") as calls:
        print(trial.number, file=calls)
    return sum(trial.suggest_float(name, -5, 5) ** 2 for name in "xyz")
"""


def ours(url, total, workers):
    words = ["tune", "function", "bowl.py:objective", "--storage", url]
    return run([*words, "--trials", str(total), "--workers", str(workers)])


def plain(url, total, workers):
    """Resumes and shares a budget as Optuna's FAQ advises."""
    exec(OBJECTIVE, namespace := {})
    sampler = optuna.samplers.TPESampler(seed=0)
    study = optuna.create_study(
        study_name="bowl/objective", storage=plain_url(url), sampler=sampler, load_if_exists=True
    )
    if len(study.get_trials(states=[optuna.trial.TrialState.COMPLETE])) < total:
        study.optimize(namespace["objective"], callbacks=[optuna.study.MaxTrialsCallback(total)])
    return 0


def start(command, url, total, *, workers=0, gate=None):
    def child():
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        if gate:
            gate.wait()
        raise SystemExit(command(url, total, workers))

    process = FORK.Process(target=child)
    process.start()
    return process


def stored(url):
    """Each trial's state and value by its number, read without either library."""
    engine = sa.create_engine(plain_url(url), poolclass=sa.NullPool)
    with suppress(sa.exc.DBAPIError), engine.connect() as connection:
        query = "SELECT number, state, value FROM trials LEFT JOIN trial_values USING (trial_id)"
        return {number: (state, value) for number, state, value in connection.exec_driver_sql(query)}
    return {}


def finished(url):
    return {number: value for number, (state, value) in stored(url).items() if state == "COMPLETE"}


def repeated_points(url):
    """Equal values would not show it, since the bowl's corners all have one value."""
    study = optuna.load_study(study_name="bowl/objective", storage=plain_url(url))
    complete = study.get_trials(states=[optuna.trial.TrialState.COMPLETE])
    return len(complete) - len({tuple(trial.params.values()) for trial in complete})


def kill_again_and_again(command, kind, kills, chance):
    seconds, tally = {}, Counter()
    for workers in (0, 1):
        with new_database(kind) as url:
            began = time.monotonic()
            start(command, url, TRIALS, workers=workers).join()
            seconds[workers], unbroken = time.monotonic() - began, stored(url)
    while tally["kills"] < kills:
        with new_database(kind) as url:
            done, status = {}, -signal.SIGKILL
            while status == -signal.SIGKILL:
                Path("calls").write_text("")
                workers = int(chance.random() < 0.1)  # A worker process costs a second of CPU to start.
                process = start(command, url, TRIALS, workers=workers)
                process.join(
                    chance.uniform(0, seconds[workers] / (2 - workers)) if tally["kills"] < kills else None
                )
                process.kill()
                process.join()
                status, before, done = process.exitcode, done, finished(url)
                tally["kills"] += status == -signal.SIGKILL
                tally["lost"] += len(before.items() - done.items())
                tally["repeated"] += sum(int(call) in before for call in Path("calls").read_text().split())
            tally["studies"] += 1
            tally["crashed"] += status != 0
            tally["repeated"] += len(done) - len(set(done.values()))
            tally["left running"] += len(stored(url)) - len(done)
            tally["as if unbroken"] += stored(url) == unbroken
    return [tally[key] for key in KILL_COLUMNS]


def start_together(command, kind):
    # Optuna cannot create a server's database, so it is given an empty one.
    with new_database(kind, exists=command is plain) as url:
        gate = FORK.Barrier(16)
        processes = [start(command, url, 100, gate=gate) for _ in range(16)]
        for process in processes:
            process.join()
        verdicts = len(studies.load("bowl", storage=url).verdicts) if command is ours else ""
        return [
            sum(each.exitcode != 0 for each in processes),
            len(stored(url)),
            repeated_points(url),
            verdicts,
        ]


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


KILL_COLUMNS = ["kills", "lost", "repeated", "left running", "crashed", "studies", "as if unbroken"]
TOOLS = {"bakeoff": ours, "plain Optuna": plain}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="over SQLite and PostgreSQL together")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("bowl.py").write_text(OBJECTIVE)
        import alembic.command, psycopg, pymysql, scipy.special  # noqa: E401, F401, I001
        import bakeoff.objectives.problems.function.problem
        import bakeoff.studies.cli.app
        import bakeoff.studies.tuning  # noqa: F401

        print_row("database", "", "crashed of 16", "trials of 100", "repeated", "verdicts")
        for kind, (name, command) in itertools.product(("sqlite", "postgres", "mysql"), TOOLS.items()):
            print_row(kind, name, *start_together(command, kind))
        print_row("database", "", *KILL_COLUMNS)
        for kind, (name, command) in itertools.product(("sqlite", "postgres"), TOOLS.items()):
            chance = random.Random(options.seed)
            print_row(kind, name, *kill_again_and_again(command, kind, options.kills // 2, chance))
