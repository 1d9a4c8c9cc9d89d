"""A study that was stopped and run again equals one that never was."""

import os
import random
import signal
import threading
import time
from pathlib import Path

import optuna
import pytest
from sklearn.datasets import load_wine

from bakeoff import objectives, studies
from bakeoff.storage import leases
from bakeoff.storage.database import Database
from bakeoff.storage.leases import Lease
from bakeoff.storage.optuna_adapter import trials
from bakeoff.studies.search.history import read_history

SOURCE = """
import optuna, time

def objective(trial):
    x = trial.suggest_float("x", -2, 2)
    depth = trial.suggest_int("depth", 1, 9) if trial.suggest_categorical("deep", [False, True]) else 0
    if x > 1.4:
        raise ValueError("too far")
    for step in range(3):
        time.sleep(0.01)
        trial.report(x * x + depth - step, step)
        if trial.should_prune():
            raise optuna.TrialPruned
    return x * x + depth
"""


def outcome(study):
    every = [
        (name, trial.number, trial.state, trial.params, trial.values, trial.intermediate_values)
        for name, plain in study.optuna.items()
        for trial in plain.trials
    ]
    return every, study.verdict.winner, study.verdict.score, study.verdict.search_score, len(study.verdicts)


def interrupt_writes(monkeypatch, chosen):
    """Ctrl-C just before, or just after, the main thread's writes with these ordinals."""
    write, ordinals = Database.write, iter(range(10**9))

    def interrupted(self, *work, **options):
        ordinal = next(ordinals) if threading.current_thread() is threading.main_thread() else -1
        if ordinal in chosen and ordinal % 2:
            raise KeyboardInterrupt
        result = write(self, *work, **options)
        if ordinal in chosen:
            raise KeyboardInterrupt
        return result

    monkeypatch.setattr(Database, "write", interrupted)


def until_done(problem, **options):
    stops = 0
    while True:
        try:
            return studies.tune(problem, workers=0, progress=False, **options), stops
        except KeyboardInterrupt:
            stops += 1


@pytest.mark.parametrize("sampler", ["tpe", "random", "grid"])
@pytest.mark.slow
def test_a_function_interrupted_at_any_write_ends_the_same(sampler, monkeypatch):
    Path("f.py").write_text(SOURCE.replace("0.01", "0"))
    problem = objectives.Function("f.py:objective")
    unbroken, _ = until_done(problem, name="unbroken", trials=25, sampler=sampler)
    interrupt_writes(monkeypatch, set(range(7, 1000, 13)))
    broken, stops = until_done(problem, trials=25, sampler=sampler)
    assert stops > 8
    assert outcome(broken) == outcome(unbroken)


def test_a_larger_budget_continues_as_one_long_run_would():
    Path("f.py").write_text(SOURCE.replace("0.01", "0"))
    problem = objectives.Function("f.py:objective")
    long, _ = until_done(problem, name="long", trials=16)
    assert outcome(until_done(problem, trials=12)[0].resume(trials=16, workers=0))[0] == outcome(long)[0]


@pytest.mark.slow
def test_a_table_interrupted_in_search_and_verdict_ends_with_the_same_predictions(monkeypatch):
    rows = load_wine(as_frame=True).frame

    def table():
        return objectives.Table(rows, target="target", models=["xgboost", "lightgbm", "lasso"])

    unbroken, _ = until_done(table(), name="unbroken", trials=9)
    judge, calls = objectives.Table.judge, iter(range(100))

    def judged_in_vain(self, *arguments):
        judgement = judge(self, *arguments)
        if next(calls) == 0:
            raise KeyboardInterrupt
        return judgement

    monkeypatch.setattr(objectives.Table, "judge", judged_in_vain)
    interrupt_writes(monkeypatch, {17, 44, 71})
    for _ in range(4):
        try:
            studies.tune(table(), name="broken", trials=9, workers=0)
        except KeyboardInterrupt:
            continue
    broken = studies.tune(table(), name="broken", trials=9, workers=1)
    assert outcome(broken) == outcome(unbroken)
    assert broken.predict(rows).equals(unbroken.predict(rows))


def test_study_stop_holds_until_the_verdict_and_no_longer(monkeypatch):
    def objective(trial):
        if trial.number == 2:
            trial.study.stop()
        return trial.suggest_float("x", 0, 1)

    def interrupt(*_):
        raise KeyboardInterrupt

    problem = objectives.Function(objective)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(objectives.Function, "judge", interrupt)
        studies.tune(problem, trials=6)
    assert len(studies.tune(problem, trials=6).trials) == 3
    assert len(studies.tune(problem, trials=6).trials) == 6


@pytest.mark.parametrize(("budget", "state"), [({"trials": 4}, "COMPLETE"), ({"time": 0.01}, "PRUNED")])
def test_a_gap_left_by_a_dead_worker_is_filled_or_closed(budget, state):
    study = studies.tune(objectives.Function(lambda trial: trial.suggest_float("x", 0, 1)), trials=2)
    record, plain = study.stored.record, study.optuna["lambda"]

    def die(connection):
        trial = trials.begin(connection, record.optuna_ids["lambda"], 2, waiting=None)
        leases.take(connection, Lease(record.id, -1, machine="far"), "searching", trial_id=trial._trial_id)

    study.stored.database.write(die)
    plain.add_trial(plain.trials[0])
    study.resume(**budget)
    stored = read_history(study.stored.database, record).tracks["lambda"]
    assert [trial.state.name for trial in stored.finished] == ["COMPLETE", "COMPLETE", state, "COMPLETE"]
    assert sum(study.summary()["trials"].values()) == len(
        optuna.load_study(study_name=None, storage="sqlite:///bakeoff.db").trials
    )


@pytest.mark.slow
def test_real_signals_at_seeded_moments_change_nothing(any_database, spawn, wait_for):
    Path("f.py").write_text(SOURCE + "open('imported', 'w')")
    unbroken, _ = until_done(objectives.Function("f.py:objective"), trials=30)
    words, chance = (
        ["tune", "function", "f.py:objective", "--trials", 30, "--storage", any_database],
        random.Random(any_database[:5]),
    )
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):
        command = spawn(*words)
        for _ in range(chance.choice([1, 2, 2])):  # By the command, and then by its worker.
            Path("imported").unlink(missing_ok=True)
            wait_for(lambda: Path("imported").exists() or command.poll() is not None)  # noqa: B023
        time.sleep(chance.uniform(0, 0.3))
        if command.poll() is None:
            chance.choice([os.kill, os.killpg])(command.pid, number)
        assert command.wait(120) in (0, 128 + number, -number), command.err
        assert "Traceback" not in command.err
    spawn(*words).finish()
    assert outcome(studies.load("f", storage=any_database)) == outcome(unbroken)
