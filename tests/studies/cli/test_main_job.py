"""The main job from the command line, from a CSV to predictions."""

import io
import json
import re
import shutil
from pathlib import Path

import optuna
import pandas as pd
import pytest

QUICK = ("--models", "ridge,lightgbm", "--workers", 0)


@pytest.fixture
def churn(make_table, cli):
    make_table().assign(id=[f"=c{row}" for row in range(200)]).to_csv("churn.csv", index=False)
    return cli("tune", "table", "churn.csv", "--target", "y", "--trials", 5, *QUICK)


def test_tune_prints_notes_a_leaderboard_and_a_sentence(churn):
    assert "Task: binary" in churn.err
    assert "baseline" in churn.out
    assert "expect log loss" in churn.out.splitlines()[-1]


def test_show_has_the_documented_keys(churn, cli):
    shown = json.loads(cli("show", "churn", "--json").out)
    assert shown.keys() >= {
        "name",
        "metric",
        "direction",
        "winner",
        "tied",
        "search_score",
        "score",
        "interval",
    }
    pruned = shown["trials"]["pruned"]
    assert shown["trials"] == {"complete": 5 - pruned, "pruned": pruned, "failed": 0, "running": 0}
    keys = (
        "name trials search_score score interval default_score difference difference_interval standing params"
    )
    assert all(row.keys() >= set(keys.split()) for row in shown["contenders"])
    assert [each["name"] for each in json.loads(cli("list", "--json").out)] == ["churn"]


def test_plain_optuna_opens_the_study(churn, cli):
    study = optuna.load_study(study_name="churn/lightgbm", storage="sqlite:///bakeoff.db")
    trials = pd.read_csv(io.StringIO(cli("trials", "churn").out), float_precision="round_trip")
    assert study.best_value == trials.query("contender == 'lightgbm'")["value"].min()


def test_the_database_alone_predicts_after_a_move(churn, cli):
    cli("predict", "churn", "churn.csv", "-o", "before.csv", "--keep", "id")
    Path("churn.csv").rename("new.csv")
    shutil.copy("bakeoff.db", "moved.db")
    cli("predict", "churn", "new.csv", "-o", "after.csv", "--keep", "id", "--storage", "moved.db")
    cli("export", "churn")
    exported = cli("predict", "churn.bakeoff", "new.csv", "--keep", "id").out
    assert Path("before.csv").read_text() == Path("after.csv").read_text() == exported
    assert pd.read_csv("after.csv")["id"][0] == "'=c0"


def test_moved_data_is_named_and_changed_data_refused(churn, cli):
    Path("churn.csv").rename("moved.csv")
    assert "--data" in cli("resume", "churn", status=2).err
    cli("resume", "churn", "--data", "moved.csv", "--trials", 6, "--workers", 0)
    table = pd.read_csv("moved.csv")
    table.assign(x=table["x"] + 1).to_csv("moved.csv", index=False)
    assert "the data (x)" in cli("resume", "churn", "--trials", 9, status=2).err
    assert sum(json.loads(cli("show", "churn", "--json").out)["trials"].values()) == 6


@pytest.mark.parametrize(
    ("change", "named"), [(("--metric", "roc_auc"), "metric"), (("--split-seed", 1), "split")]
)
def test_a_changed_problem_is_refused_by_name(churn, cli, change, named):
    assert named in cli("tune", "table", "churn.csv", "--target", "y", *change, *QUICK, status=2).err


@pytest.mark.parametrize("output", ["churn.csv", "bakeoff.db"])
def test_an_output_never_replaces_an_input(churn, cli, output):
    before = Path(output).read_bytes()
    assert "would destroy" in cli("predict", "churn", "churn.csv", "-o", output, status=2).err
    assert "would destroy" in cli("export", "churn", "-o", output, status=2).err
    assert Path(output).read_bytes() == before


def test_a_folder_or_a_missing_model_file_is_named(churn, cli):
    assert "is a folder" in cli("export", "churn", "-o", ".", status=2).err
    assert "gone.bakeoff: No such file" in cli("predict", "gone.bakeoff", "churn.csv", status=2).err


def test_large_scores_fit_a_narrow_terminal(make_table, cli, monkeypatch):
    make_table("skewed").eval("y = y * 1e7").to_csv("prices.csv", index=False)
    cli("tune", "table", "prices.csv", "--target", "y", "--trials", 2, *QUICK)
    assert "1k rows" in cli("show", "prices").out
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    lines = re.sub(r"\x1b\[\d*m", "", cli("show", "prices").out).splitlines()
    assert max(map(len, lines)) <= 80
    assert re.search(r"\([\d,]+ to [\d,]+\)", next(line for line in lines if line.startswith("baseline")))


def test_delete_asks_first(churn, cli, monkeypatch):
    for answer, status, left in [("", 2, 1), ("n\n", 0, 1), ("y\n", 0, 0)]:
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        cli("delete", "churn", status=status)
        assert len(json.loads(cli("list", "--json").out)) == left
    assert optuna.get_all_study_names("sqlite:///bakeoff.db") == []


def test_an_unknown_study_gets_the_nearest_name(churn, cli):
    assert "Did you mean 'churn'" in cli("show", "chrun", status=2).err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("tune table rows.csv --target knd", "Did you mean 'kind'"),
        ("tune table empty.csv --target y", "empty"),
        ("tune table absent.csv --target y", "does not exist"),
        ("tune table rows.csv --target y --models svn", "Did you mean 'svm'"),
        ("tune table rows.csv --target y --time soon", "90s"),
        ("tune table rows.csv --target y --trials 0", "trials"),
        ("tune table rows.csv --target y --name a/b", "name"),
        ("tune table rows.csv --target y --space absent.toml", "absent.toml"),
        ("tune table rows.csv", "--target"),
        ("show rows", "no study"),
    ],
)
def test_a_mistake_is_one_message_and_leaves_nothing(make_table, cli, words, cause):
    make_table().to_csv("rows.csv", index=False)
    Path("empty.csv").touch()
    result = cli(*words.split(), status=2)
    assert cause in result.err
    assert (result.out, len(result.err.splitlines())) == ("", 1)
    assert not Path("bakeoff.db").exists()


def test_names_stay_text_in_the_terminal(make_table, cli):
    make_table().rename(columns={"y": "[bold]\x1b[2Jy"}).to_csv("rows.csv", index=False)
    printed = cli(
        "tune", "table", "rows.csv", "--target", "[bold]\x1b[2Jy", "--trials", 1, "--name", "[red]", *QUICK
    ).err
    assert "[bold]" in printed
    assert "\x1b" not in printed
    assert "[red]" in cli("list").out
