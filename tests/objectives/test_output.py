"""No output lands on a database, its log or an input, however its path is spelt."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bakeoff import objectives, studies
from bakeoff.objectives.output import replacing, write_file


def spellings(name):
    Path("soft").symlink_to(name)
    os.link(name, "hard")
    Path("below").mkdir()
    return [name, f"~/{name}", f"below/../{name}", "soft", "hard", Path(name).absolute()]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.mark.parametrize("name", ["any.db", "any.db-wal", "input.csv"])
def test_it_is_refused_under_every_spelling(name):
    Path("input.csv").write_text("x")
    with closing(sqlite3.connect("any.db")) as database:
        database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (x)")
        before = Path(name).read_bytes()
        for path in [*spellings(name), "any.db-shm", "any.db-journal"]:
            with pytest.raises(objectives.InputError, match="would destroy"):
                write_file(path, b"result", ["input.csv", None, 3])
        assert Path(name).read_bytes() == before


def test_a_folder_of_inputs_keeps_its_clips_and_takes_results():
    Path("clips/yes").mkdir(parents=True)
    Path("clips/yes/1.wav").write_text("sound")
    for content in (b"first", b"second"):
        assert write_file("clips/predictions.csv", content, ["clips"]).read_bytes() == content
    with pytest.raises(objectives.InputError, match="would destroy"):
        write_file("clips/yes/1.wav", b"result", ["clips"])


def test_a_write_that_fails_leaves_the_old_file_and_no_draft():
    Path("result.csv").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing("result.csv") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in Path().iterdir()] == [("result.csv", "old")]


def test_every_verb_spares_the_data_of_every_study(cli, make_table):
    for name in ("a", "b"):
        make_table(rows=60).to_csv(f"{name}.csv", index=False)
        study = studies.tune(objectives.Table(f"{name}.csv", "y", models="ridge"), trials=1, workers=0)
    study.export("b.bakeoff")
    before = Path("a.csv").read_bytes()
    for verb in (
        "trials b",
        "export b",
        "report b",
        "explain b",
        "predict b b.csv",
        "predict b.bakeoff b.csv",
    ):
        for output in ("~/a.csv", "bakeoff.db", "bakeoff.db-wal"):
            assert "would destroy" in cli(*verb.split(), f"--output={output}", status=2).err
    assert "would destroy" in cli("predict", "b.bakeoff", "b.csv", "-o", "b.bakeoff", status=2).err
    with pytest.raises(objectives.InputError, match="would destroy"):
        study.export("a.csv")
    assert Path("a.csv").read_bytes() == before and studies.names() == ["a", "b"]


def test_an_export_spares_data_that_has_moved(make_table):
    make_table(rows=60).to_csv("rows.csv", index=False)
    study = studies.tune(objectives.Table("rows.csv", "y", models="ridge"), trials=1, workers=0)
    Path("rows.csv").rename("moved.csv")
    with pytest.raises(objectives.InputError, match="would destroy"):
        study.export("moved.csv", data="moved.csv")


def test_files_that_only_settings_name_are_spared_too(cli, make_table):
    make_table(rows=60).to_csv("rows.csv", index=False)
    Path("space.toml").write_text("[ridge]\n")
    Path("mine.py").write_text("def errors(y, predicted):\n    return (y != predicted).mean()\n")
    options = "--models ridge --trials 1 --workers 0 --space space.toml --metric mine.py:errors"
    cli("tune", "table", "rows.csv", "--target", "y", *options.split())
    labels = sorted(set(make_table(rows=60).y))
    Path("costs.csv").write_text("actual,predicted,cost\n{0},{1},1\n{1},{0},5\n".format(*labels))
    options = "--models ridge --trials 1 --workers 0 --costs costs.csv --name costly"
    cli("tune", "table", "rows.csv", "--target", "y", *options.split())
    for name in ("space.toml", "mine.py", "costs.csv"):
        assert "would destroy" in cli("trials", "rows", "-o", name, status=2).err
