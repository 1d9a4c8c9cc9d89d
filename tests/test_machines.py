"""What other systems lack, as far as Linux can show it."""

import os
import pickletools
from pathlib import Path

import pandas as pd
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives.families import lightgbm
from bakeoff.studies.search.job import portable_pickle

MACOS = "dlopen(lib_lightgbm.dylib, 0x0006): Library not loaded: @rpath/libomp.dylib\n  Reason: no such file"
LINUX = "libgomp.so.1: cannot open shared object file: No such file or directory"
XGBOOST = f"Likely causes:\n - libomp.dylib for Mac OSX\nError message(s): ['{LINUX}']"


@pytest.fixture
def words(make_table):
    make_table().to_csv("t.csv", index=False)
    return "tune", "table", "t.csv", "--target", "y", "--trials", 2, "--workers", 0


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        (OSError(MACOS), "brew install libomp"),
        (OSError(LINUX), "libgomp1"),
        (ValueError(XGBOOST), "libgomp1"),
    ],
)
def test_a_missing_openmp_runtime_is_one_line_and_fails_no_trial(cli, words, monkeypatch, error, remedy):
    def fail(*_):
        raise error

    monkeypatch.setattr(lightgbm.LightGBM, "booster", fail)
    last = cli(*words, "--models", "lightgbm", status=2).err.splitlines()[-1]
    assert last.startswith("Error: The boosters need") and last.endswith(remedy)
    assert studies.names() == []


def test_a_booster_that_is_not_installed_races_only_if_named(cli, words, hide_module):
    hide_module("xgboost")
    for models in (None, "all"):
        assert "xgboost" not in objectives.Table("t.csv", "y", models=models).contenders
    assert "pip install xgboost-cpu" in cli(*words, "--models", "ridge,xgboost", status=2).err
    assert studies.names() == []


@pytest.mark.parametrize("family", ["xgboost", "catboost", "ridge"])
def test_a_gpu_that_cannot_be_used_is_refused_before_any_trial(cli, words, family):
    if family != "ridge":
        pytest.importorskip(family)
    assert "GPU" in cli(*words, "--models", family, "--device", "cuda:63", status=2).err
    assert studies.names() == []


def test_catboost_is_told_which_gpu_to_use(make_table, monkeypatch):
    catboost, asked = pytest.importorskip("catboost"), {}

    def record(model, *_, callbacks, **__):
        asked.update(model.get_params(), callbacks=callbacks)
        raise InterruptedError

    monkeypatch.setattr(catboost.CatBoost, "fit", record)
    with pytest.raises(InterruptedError):
        objectives.Table(make_table(), "y", models=["catboost"], device="cuda:1").contenders[
            "catboost"
        ].evaluate({})
    assert (asked["task_type"], asked["devices"], asked["callbacks"]) == ("GPU", "1", None)
    assert "rsm" not in asked


def test_a_path_reaches_a_worker_on_another_system():
    names = [argument for _, argument, _ in pickletools.genops(portable_pickle({"file": Path("a", "b.csv")}))]
    assert "a/b.csv" in names and type(Path()).__name__ not in names


@pytest.mark.slow
def test_no_label_is_lost_where_the_console_is_not_utf8(make_table, spawn):
    table = make_table()
    table.assign(y=table.y.map({"yes": "да ✓", "no": "无"})).to_csv("größe.csv", index=False)
    legacy = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}}
    options = "--target", "y", "--models", "ridge", "--trials", 1, "--name", "π"
    assert "ridge wins" in spawn("tune", "table", "größe.csv", *options, **legacy).finish().out
    spawn("predict", "π", "größe.csv", **legacy).finish()
    assert set(pd.read_csv("command-1.out", encoding="utf-8").prediction) == {"да ✓", "无"}
