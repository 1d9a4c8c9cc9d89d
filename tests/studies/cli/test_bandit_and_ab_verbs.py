import json
from pathlib import Path

import pytest

from bakeoff.objectives import load_model

TUNE = ["tune", "bandit", "--arms", "old=10%,new=0.5", "--steps", 100, "--episodes", 256]
AB = ["ab", "test.csv", "--arm", "page", "--outcome", "sales", "--out-of", "visits"]


@pytest.fixture(autouse=True)
def counts(own_folder):
    Path("test.csv").write_text("page,sales,visits\n[red]a,100,1000\n<b>,120,1000\n")


def test_tune_resume_and_export(cli):
    shown = json.loads(cli(*TUNE, "--trials", 12, "--json").out)
    assert (shown["metric"], shown["direction"]) == ("regret", "minimize")
    rows = {row["name"]: row for row in shown["contenders"]}
    assert [name for name, row in rows.items() if row["trials"] < 2] == ["ab_test"]
    assert rows["ab_test"]["standing"] == "worse"
    assert rows["ab_test"]["score"] == pytest.approx(20, rel=0.03)
    assert rows[shown["winner"]]["regret_p95"] > shown["score"]
    resumed = json.loads(cli("resume", "bandit", "--trials", 16, "--json").out)
    assert (
        resumed["contenders"]
        == json.loads(cli(*TUNE, "--trials", 16, "--name", "whole", "--json").out)["contenders"]
    )
    cli("export", "bandit", "-o", "policy.bakeoff")
    assert load_model("policy.bakeoff").probabilities() == pytest.approx({"old": 0.5, "new": 0.5})
    assert "steps (was 100, now 200)" in cli(*TUNE[:4], "--steps", 200, *TUNE[6:], status=2).err


def test_tune_from_an_ab_table(cli):
    shown = json.loads(
        cli("tune", "bandit", "--ab", *AB[1:], "--policies", "ucb", "--trials", 2, "--json").out
    )
    assert shown["name"] == "test-bandit"
    assert shown["contenders"][-1]["score"] == pytest.approx(2000 * 0.01, rel=0.01)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "Give one of"),
        (["--arms", "0.1,0.2", "--random-arms", 3], "Give one of"),
        (["--arms", ""], "not 0"),
        (["--arms", "0.1;0.2"], "between commas"),
        (["--arms", "a=0.1,a=0.2"], "name of its own"),
        (["--arms", "0.1,1.2"], "not 1.2"),
        (["--arms", "0.1,0.2", "--steps", 0], "not 0"),
        (["--ab", "test.csv"], "go together"),
        (["--table", "test.csv"], "go together"),
        (["--arms", "0.1,0.2", "--per-row"], "go together"),
        (["--arms", "0.1,0.2", "--ab", "test.csv"], "Give one of"),
        (["--log", "test.csv", "--table", "test.csv"], "Give it once"),
        (["--random-arms", 3, "--prior", "4,x"], "--prior takes numbers"),
    ],
)
def test_a_mistake_leaves_no_study(cli, words, message):
    assert message in cli("tune", "bandit", *words, status=2).err
    assert not Path("bakeoff.db").exists()


def test_ab_json(cli):
    arms = {arm["name"]: arm for arm in json.loads(cli(*AB, "--json").out)["arms"]}
    assert {"name", "n", "mean", "interval", "probability_best", "expected_loss"} <= arms["<b>"].keys()
    # Evan Miller's closed form.
    assert arms["<b>"]["probability_best"] == pytest.approx(0.92318343897)


def test_ab_keeps_names_as_text(cli):
    assert "[red]a" in cli(*AB, "-o", "ab.html").out
    assert "&lt;b&gt;" in Path("ab.html").read_text()
    assert "destroy" in cli(*AB, "-o", "test.csv", status=2).err
