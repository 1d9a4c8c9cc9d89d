"""What may change between the runs of a study, and what is refused before any trial."""

import json
from pathlib import Path

import pytest
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier

from bakeoff import objectives, studies
from bakeoff.objectives.errors import InputError
from bakeoff.storage import tables
from bakeoff.storage.errors import StorageError

SOURCE = "def objective(trial):\n    return trial.suggest_float('x', 0, 1)\n"


@pytest.fixture
def tune(cli):
    Path("f.py").write_text(SOURCE)
    return lambda *more, **options: cli(
        "tune", "function", "f.py:objective", "--workers", 0, *more, **options
    )


@pytest.mark.slow
def test_changed_code_or_direction_is_refused_by_name(tune):
    tune("--trials", 2)
    before = studies.load("f").stored.record
    assert "direction (was minimize, now maximize)" in tune("--direction", "maximize", status=2).err
    Path("f.py").write_text(SOURCE.replace("0, 1", "0, 2"))
    assert "--same-objective" in tune(status=2).err
    assert studies.load("f").stored.record == before
    assert json.loads(tune("--trials", 3, "--same-objective", "--json").out)["trials"]["complete"] == 3


@pytest.mark.slow
def test_a_study_of_nothing_but_failures_starts_afresh_once_its_code_is_mended(tune):
    Path("f.py").write_text(SOURCE.replace("suggest_float", "sugest_float"))
    assert "AttributeError" in tune(status=2).err
    Path("f.py").write_text(SOURCE)
    tune("--trials", 2)
    assert studies.load("f").trials.state.tolist() == ["complete"] * 2


@pytest.mark.parametrize(
    "words",
    [
        ("--trials", 0),
        ("--time", "soon"),
        ("--seed", -1),
        ("--sampler", "tpee"),
        ("--name", "a/b"),
        ("--name", ""),
        ("--trial-timeout", "1s"),
        ("--grace", "0.1"),
        ("--direction", "up"),
        ("--workers", 9999),
        ("--cluster", "tcp://127.0.0.1:1", "--workers", 1),
    ],
)
def test_a_bad_option_is_refused_before_there_is_a_database(tune, words):
    assert tune(*words, status=2).err.startswith("Error: ")
    assert not Path("bakeoff.db").exists()


def test_a_study_from_a_newer_release_is_left_alone(tune):
    tune("--trials", 1)
    study = studies.load("f")
    newer = json.dumps(study.stored.record.spec | {"version": 99})
    study.stored.database.write(lambda tx: tx.execute(tables.studies.update().values(spec=newer)))
    assert "newer bakeoff" in tune(status=2).err
    assert study.stored.record.spec["version"] == 99
    with pytest.raises(StorageError, match="newer bakeoff"):
        studies.load("f")


@pytest.mark.slow
def test_a_table_may_gain_contenders_and_wider_ranges_and_nothing_else():
    rows = load_wine(as_frame=True).frame

    def tune(rows=rows, more=(), high=2, weights="uniform", **options):
        near = objectives.Estimator(
            KNeighborsClassifier(1, weights=weights), {"n_neighbors": objectives.Int(1, 2)}, name="near"
        )
        table = objectives.Table(rows, target="target", models=[near, *more], ensemble=False, **options)
        space = {"near": {"n_neighbors": {"low": 1, "high": high}}}
        study = studies.tune(table, name="wine", trials=5, space=space, workers=0, progress=False)
        return sorted(study.trials.query("contender == 'near'").params_n_neighbors)

    assert tune() == [1, 2]
    for change, named in [
        ({"rows": rows.assign(ash=rows.ash + 1)}, "data"),
        ({"metric": "accuracy"}, r"metric \(was log_loss, now accuracy\)"),
        ({"split_seed": 1}, "split"),
        ({"weights": "distance"}, "near's settings"),
        ({"high": 1}, "may only widen"),
    ]:
        with pytest.raises(InputError, match=named):
            tune(**change)
    assert tune(high=3) == tune(high=3, more=["ridge"]) == [1, 2, 3]
    assert "ridge" in studies.load("wine").leaderboard.name.tolist()


@pytest.mark.parametrize(
    ("change", "named"),
    [({"drop": "day"}, "--drop"), ({"order_by": None}, "--order-by"), ({"split_seed": 1}, "--split-seed")],
)
def test_a_changed_setting_is_refused_though_the_data_and_the_splits_may_be_the_same(
    make_table, change, named
):
    rows = make_table("regression").assign(day=range(200))
    run = {"trials": 1, "workers": 0, "progress": False}
    study = studies.tune(objectives.Table(rows, "y", models="ridge", order_by="day"), **run)
    with pytest.raises(InputError, match=named):
        studies.tune(objectives.Table(rows, "y", models="ridge", **{"order_by": "day"} | change), **run)
    assert len(study.verdicts) == 1
