"""Seeded random sequences of commands and signals, on each kind of problem.

After every step, no finished trial has changed, and the stored model earns the score shown on fresh data.
"""

import random
import signal
import subprocess
import time
import wave
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff import objectives, studies

STEPS = 7
RATES = [0.2, 0.4, 0.7]


@dataclass
class Kind:
    words: str
    contenders: list[str]
    measure: Callable[[studies.Study], float]
    slack: float
    """What the fresh measurement's own noise may add to the interval."""


def table():
    def houses(rows, seed):
        rng = np.random.default_rng(seed)
        x = pd.DataFrame(rng.uniform(-1, 1, (rows, 9))).add_prefix("x")
        return x.assign(y=6 * np.sin(3 * x.x0) + 9 * x.x1 * x.x2 + rng.normal(size=rows))

    houses(3000, 0).to_csv("data.csv", index=False)
    new = houses(4000, 1)
    choices = ["lightgbm", "lightgbm,ridge", "mlp,ridge", "lightgbm --no-ensemble"]
    return Kind(
        "table data.csv --target y",
        [f"--models {each}" for each in choices],
        lambda study: np.sqrt(np.mean((study.model.predict(new) - new.y) ** 2)),
        0.05,
    )


def function():
    Path("f.py").write_text(
        "import time\ndef f(trial):\n    time.sleep(0.1)\n    return trial.suggest_float('x', -1, 1) ** 2\n"
    )
    return Kind("function f.py:f", [""], lambda study: study.verdict.contenders[0].params["x"] ** 2, 1e-12)


def bandit():
    def regret(study):
        rng, stored, total = np.random.default_rng(0), study.model.to_json(), 0.0
        for episode in range(60):
            policy = objectives.BanditPolicy.from_json(stored)
            policy.seed(episode)
            for _ in range(100):
                arm = policy.choose()
                policy.update(arm, int(rng.random() < RATES[arm]))
                total += max(RATES) - RATES[arm]
        return total / 60

    words = f"bandit --arms {','.join(map(str, RATES))} --steps 100 --episodes 32"
    return Kind(words, ["--policies thompson", "--policies ucb,thompson", "--policies ucb"], regret, 3.5)


def log():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=3000), "action": rng.choice(["a", "b"], 3000), "p": 0.5})
    is_right = (rows.x > 0) == (rows.action == "a")
    rows.assign(reward=(rng.random(3000) < 0.2 + 0.6 * is_right).astype(int)).to_csv("data.csv", index=False)
    new = pd.DataFrame({"x": rng.normal(size=3000)})

    def value(study):
        chance_of_a = study.model.predictions(new).table["probability_a"]
        return 0.2 + 0.6 * np.mean(np.where(new.x > 0, chance_of_a, 1 - chance_of_a))

    words = "log data.csv --action action --reward reward --propensity p"
    return Kind(words, ["--policies linear", "--policies softmax_linear", "--policies softmax"], value, 0.02)


def images():
    def bars(count, seed):
        pictures, labels = np.random.default_rng(seed).integers(0, 200, (count, 8, 8)), np.arange(count) % 2
        pictures[labels == 1, 3:5] += 40
        return pictures.astype(np.uint8), labels

    np.savez("data.npz", **dict(zip(("images", "labels"), bars(400, 0), strict=True)))
    new, labels = bars(2000, 1)
    return Kind(
        "images data.npz",
        ["--models ridge", "--models svm,ridge", "--models mlp"],
        lambda study: np.mean(study.predict(new)["prediction"] == labels),
        0.03,
    )


def audio():
    pytest.importorskip("librosa")
    rng = np.random.default_rng(0)
    for folder, count in (("clips/low", 60), ("clips/high", 60), ("new", 40)):
        Path(folder).mkdir(parents=True)
        for take in range(count):
            pitch = 1.3 if folder == "clips/high" else 0.3
            sound = 6000 * np.sin(np.arange(1600) * (pitch + 0.2 * rng.random())) + rng.normal(0, 500, 1600)
            with wave.open(f"{folder}/{take}.wav", "wb") as file:
                file.setparams((1, 2, 8000, 0, "NONE", ""))
                file.writeframes(sound.astype("<i2").tobytes())

    def accuracy(study):
        low, high = (np.mean(study.predict(each)["prediction"] == "low") for each in ("new", "clips/high"))
        return (low + 1 - high) / 2

    return Kind("audio clips", ["--models ridge", "--models svm"], accuracy, 0.03)


def finished_trials():
    if not studies.names():
        return {}
    return {
        (name, trial.number): (trial.state, trial.params, trial.values, trial.user_attrs)
        for name, plain in studies.load("study").optuna.items()
        for trial in plain.trials
        if trial.state.is_finished()
    }


def stop_soon(command, rng, count):
    """Once it has done some work, so that the signal lands in the search or the verdict on any machine."""
    while command.poll() is None and len(finished_trials()) == count:
        time.sleep(0.1)
    with suppress(subprocess.TimeoutExpired):
        command.wait(rng.random() / 2)
    command.send_signal(rng.choice([signal.SIGTERM, signal.SIGKILL]))
    command.wait(300)


@pytest.mark.slow
@pytest.mark.parametrize("make", [table, function, bandit, log, images, audio])
def test_no_sequence_of_commands_loses_a_trial_or_misstates_the_score(make, spawn):
    kind, rng, before, story = make(), random.Random(make.__name__), {}, []
    for step in range(STEPS + 1):
        budget = ["--trials", len(before) + rng.randint(1, 4)]
        if step < STEPS and rng.random() < 0.4:
            budget = ["--time", rng.choice(["0.1s", "1s", "4s"])]
        words = ["tune", *kind.words.split(), "--name", "study", *rng.choice(kind.contenders).split()]
        words = ["resume", "study"] if before and rng.random() < 0.4 else words
        command = spawn(*words, *budget, "--workers", rng.choice([0, 1]), "--grace", "2s")
        if is_stopped := step < STEPS and rng.random() < 0.4:
            stop_soon(command, rng, len(before))
        else:
            may_refuse = "--time" in budget and make is function  # It has no simple model to fall back on.
            assert command.wait(300) in (0, 2 * may_refuse), command.err
        story.append((words, budget, is_stopped))
        assert "Traceback" not in command.err, command.err

        after = finished_trials()
        assert {key: after.get(key) for key in before} == before, story
        before = after
        if studies.names() and (study := studies.load("study")).verdicts:
            low, high = study.verdict.interval or [study.verdict.search_score] * 2
            margin = (high - low) / 2 + kind.slack
            assert low - margin <= kind.measure(study) <= high + margin, story
    assert not study.verdict.is_hurried
    assert sum(study.verdict.covers["trials"].values()) == len(before)
