"""Ask and tell."""

import json
from pathlib import Path

import pytest

from bakeoff import objectives, studies
from bakeoff.objectives.errors import InputError

SPACE = {"x": {"low": -5.0, "high": 5}, "layers": {"low": 1, "high": 3}, "kind": ["a", "b"]}


def test_the_commands_ask_tell_and_show(cli):
    Path("space.toml").write_text("x = {low = 1e-3, high = 1, log = true}\nkind = ['a', 'b']")
    first, second = (json.loads(cli("ask", "lab", "--space", "space.toml").out) for _ in range(2))
    assert (first["number"], second["number"], set(first["params"])) == (0, 1, {"x", "kind"})
    assert first["params"] != second["params"]
    cli("tell", "lab", 1, "-2.5e-1")
    assert "already" in cli("tell", "lab", 1, -0.25).out
    assert "does not change" in cli("tell", "lab", 1, 3, status=2).err
    assert "no trial 7" in cli("tell", "lab", 7, 3, status=2).err
    assert "--failed" in cli("tell", "lab", 0, status=2).err
    shown = json.loads(cli("show", "lab", "--json").out)
    assert (shown["search_score"], shown["contenders"][0]["params"]) == (-0.25, second["params"])
    assert (shown["trials"]["complete"], shown["trials"]["running"]) == (1, 1)
    cli("tell", "lab", 0, "--failed")
    assert studies.load("lab").trials.state.tolist() == ["failed", "complete"]
    assert studies.load("lab").report().stat().st_size > 10_000
    assert "bakeoff ask" in cli("resume", "lab", status=2).err


def test_asking_learns_from_what_is_told(any_database):
    distances = []
    for _ in range(30):
        number, params = studies.ask("s", space={"x": SPACE["x"]}, direction="maximize", storage=any_database)
        distances.append(abs(params["x"] - 3))
        studies.tell("s", number, -distances[-1], storage=any_database)
    assert min(distances) < 0.01 < min(distances[:6])


def test_open_trials_outlive_other_commands_and_a_copy():
    trial = studies.ask("s", space=SPACE, direction=["minimize", "maximize"])
    with pytest.raises(InputError, match="kind of problem"):
        studies.tune(objectives.Function(lambda trial: 0), name="s", progress=False)
    assert [type(value) for value in trial.params.values()] == [float, int, str]
    copy = studies.load("s").copy_to("other.db")
    with pytest.raises(InputError, match="takes 2 values"):
        studies.tell("s", trial.number, 1, storage="other.db")
    assert studies.tell("s", trial.number, [1, 2], storage="other.db")
    assert copy.verdict.pareto[0]["params"] == trial.params


def test_a_small_space_is_covered_before_it_repeats():
    asked = [studies.ask("s", space={"n": [1, 2, 3]}).params["n"] for _ in range(4)]
    assert sorted(asked[:3]) == [1, 2, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "new", "space": None}, "--space"),
        ({"space": {"x": [0, 1]}}, "a range or choices"),
        ({"space": {"x": {"low": 1}}}, "a low and a high"),
        ({"space": {"y": [1, 2, 3]}}, "other parameters"),
        ({"space": SPACE | {"x": {"low": 0.0, "high": 1.0}}}, "may only widen"),
        ({"direction": "maximize"}, "another direction"),
        ({"sampler": "tpx"}, "Did you mean 'tpe'"),
    ],
)
def test_a_bad_ask_opens_no_trial(options, message):
    studies.ask("s", space=SPACE)
    with pytest.raises(InputError, match=message):
        studies.ask(**{"name": "s"} | options)
    assert (studies.names(), len(studies.load("s").trials)) == (["s"], 1)


def test_a_connection_lost_after_the_commit_opens_one_trial(commits_unconfirmed):
    asked = [studies.ask("lab", space=SPACE) for _ in range(2)]
    stored = studies.load("lab").optuna["objective"].trials
    assert asked == [(trial.number, trial.params) for trial in stored]


def train(name, floor):
    """Returns the trial's number, and the epoch at which it was told to stop, if any."""
    number, _ = studies.ask(name, space={"x": SPACE["x"]})
    for epoch in range(10):
        if studies.tell(name, number, floor + 0.5**epoch, step=epoch):
            return number, epoch
    studies.tell(name, number, floor)
    return number, None


def test_a_step_is_answered_with_whether_to_stop(cli):
    assert [train("s", floor)[1] for floor in (1, 2, 3, 50, 0)] == [None, None, None, 1, None]
    stopped = studies.load("s").optuna["objective"].trials[3]
    assert (stopped.state.name, stopped.value, stopped.intermediate_values) == (
        "PRUNED",
        50.5,
        {0: 51, 1: 50.5},
    )
    assert cli("tell", "s", 3, 49, "--step", 2).out == "stop\n"
    assert not studies.tell("s", 3, 50.5), "a loop may tell its last value after it has been stopped"
    assert studies.tell("s", 3, -1.0), "and a result is kept if it was run to the end all the same"
    assert studies.load("s").verdict.best_trial == {"contender": "objective", "number": 3}

    number, _ = studies.ask("s")
    assert cli("tell", "s", number, 1, "--step", 0).out == "continue\n"
    assert json.loads(cli("tell", "s", number, 1, "--step", 0, "--json").out)["stop"] is False
    assert "told 1.0 already" in cli("tell", "s", number, 2, "--step", 0, status=2).err
    assert "does not change" in cli("tell", "s", 0, 2, "--step", 11, status=2).err
    assert "from 0 to" in cli("tell", "s", number, 2, "--step", -1, status=2).err
    assert "one number" in cli("tell", "s", number, 2, 3, "--step", 1, status=2).err
    assert cli("tell", "s", number, "nan", "--step", 1).out == "stop\n"


def test_the_pruner_that_ask_named_answers_the_steps():
    studies.ask("s", space={"x": SPACE["x"]}, pruner="none")
    assert [train("s", floor)[1] for floor in (1, 2, 3, 50)] == [None] * 4
