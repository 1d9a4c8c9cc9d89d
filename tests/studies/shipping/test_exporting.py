import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives import bundle
from bakeoff.objectives.model import export_notes_of


@pytest.fixture
def tune(cli):
    def run(table, models, *options, trials=1):
        table.to_csv("t.csv", index=False)
        words = "--target", "y", "--models", models, "--trials", trials, "--workers", 0, *options
        cli("tune", "table", "t.csv", *words)
        return studies.load("t")

    return run


def native_outputs(library, file, matrix, has_classes):
    module = pytest.importorskip(library)
    if library == "lightgbm":
        return module.Booster(model_file=file).predict(matrix)
    if library == "xgboost":
        return module.Booster(model_file=file).predict(module.DMatrix(matrix))
    return (
        module.CatBoost().load_model(file).predict(matrix, "Probability" if has_classes else "RawFormulaVal")
    )


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
@pytest.mark.parametrize(
    ("task", "factor", "metric"),
    [
        ("binary", 1, None),
        ("regression", 1e-4, None),
        pytest.param("multiclass", 1, None, marks=pytest.mark.slow),
        pytest.param("skewed", 1e-4, None, marks=pytest.mark.slow),
        pytest.param("skewed", 1, "rmsle", marks=pytest.mark.slow),
        pytest.param("regression", 1, "pinball", marks=pytest.mark.slow),
    ],
)
def test_a_native_booster_predicts_as_the_study_does(tune, cli, make_table, library, task, factor, metric):
    pytest.importorskip(library)
    table, new = make_table(task, rows=1300), make_table(task, rows=30, seed=1)
    study = tune(table.assign(y=table.y * factor), library, *(["--metric", metric] if metric else []))
    written = json.loads(cli("export", "t", "--format", "native", "--json").out)
    matrix = objectives.load_model(written["output"] + ".bakeoff").transform(new)
    np.testing.assert_array_equal(matrix.astype(float), study.model.transform(new).astype(float))
    outputs = native_outputs(library, written["output"], matrix, bool(study.model.classes))
    if formula := re.search(r"predict (.*)\.$", written["notes"][-1]):
        outputs = eval(formula[1], {"np": np, "y": outputs})
    outputs = outputs.reshape(len(new), -1)
    expected = study.predict(new).iloc[:, -outputs.shape[1] :]
    np.testing.assert_allclose(
        outputs, expected, rtol=1e-6, atol=5e-6 * factor if task == "regression" else 1e-6 * factor
    )


def test_any_contender_is_exported_with_a_score_that_it_earns(tune, cli, make_table):
    study = tune(make_table("regression", rows=1300), "ridge,extra_trees,lightgbm", trials=4)
    new, before = make_table("regression", rows=3000, seed=1), study.summary()
    for name in ("extra_trees", "baseline"):
        written = json.loads(cli("export", "t", "--contender", name, "--json").out)
        model = objectives.load_model(f"t-{name}.bakeoff")
        assert [member.family for member in model.members] == [name]
        low, high = written["interval"]
        assert low < np.sqrt(np.mean((model.predict(new) - new.y) ** 2)) < high
    assert np.array_equal(study.scored_model("baseline").model.predict(new), model.predict(new))
    assert study.summary() == before | {"looks": 4}

    assert "single booster" in cli("export", "t", "--format", "native", "--contender", "ridge", status=2).err
    assert "Did you mean 'ridge'" in cli("export", "t", "--contender", "rigde", status=2).err
    assert "Choose from" in cli("export", "t", "--format", "onnx", status=2).err
    make_table("regression", rows=1300, seed=2).to_csv("t.csv", index=False)
    assert "not the data" in cli("export", "t", "--contender", "baseline", status=2).err


def test_training_rows_in_a_model_are_told_of_without_loading_it(tune, make_table):
    study = tune(make_table(), "svm", trials=2)
    with pytest.warns(UserWarning, match="may hold training rows: svm"):
        study.export("svm.bakeoff")
    code = "import sys; from bakeoff.studies.cli.main import run; run(['export', 't']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "may hold training rows: svm" in done.stderr
    assert not set(done.stdout.split()) & {"sklearn", "pandas", "optuna"}

    older = bundle.unpack(study.stored.model_bytes())
    notes = older.pop("notes")
    assert export_notes_of(bundle.pack(older)) == notes


def test_a_bandits_other_policy_is_exported(cli):
    words = "--arms", "0.1,0.5", "--policies", "ucb,thompson", "--episodes", 16, "--trials", 3, "--workers", 0
    shown = json.loads(cli("tune", "bandit", *words, "--name", "b", "--json").out)
    (other,) = {"ucb", "thompson"} - {shown["winner"]}
    assert f"Of {other}, expect" in cli("export", "b", "--contender", other).out
    assert other in repr(objectives.load_model(f"b-{other}.bakeoff"))


def test_an_mlflow_model_predicts_as_the_study_does(tune, cli, make_table):
    mlflow = pytest.importorskip("mlflow")
    study = tune(make_table().assign(count=np.arange(200) % 17), "lightgbm,ridge", trials=2)
    cli("export", "t", "--format", "mlflow", "--contender", "lightgbm", "-o", "model")
    loaded, new = mlflow.pyfunc.load_model("model"), make_table(rows=20, seed=1).assign(count=3)
    assert loaded.metadata.get_input_schema().input_names() == ["x", "kind", "noise", "count"]
    expected = study.scored_model("lightgbm").model.predictions(new).table
    assert loaded.metadata.get_output_schema().input_names() == list(expected)
    pd.testing.assert_frame_equal(loaded.predict(new), expected, atol=1e-6)
    required = Path("model/requirements.txt").read_text()
    assert "lightgbm==" in required and not re.search("bakeoff|optuna|xgboost", required)
    assert "folder" in cli("export", "t", "--format", "mlflow", "-o", "model", status=2).err


@pytest.mark.slow
def test_mlflow_serves_the_model(tune, cli, make_table, spawn, wait_for, free_port, monkeypatch):
    pytest.importorskip("mlflow")
    requests = pytest.importorskip("requests")
    study, new = tune(make_table(), "ridge"), make_table(rows=20, seed=1)
    cli("export", "t", "--format", "mlflow")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    words = "models", "serve", "-m", "t-mlflow", "--env-manager", "local", "-h", "127.0.0.1", "-p", free_port
    server = spawn("-m", "mlflow", *words, program="python")
    wait_for(lambda: "startup complete" in server.err or server.poll(), 300)
    wait_for(lambda: "Uvicorn running" in server.err or server.poll())
    body = {"dataframe_split": json.loads(new.to_json(orient="split", index=False, double_precision=15))}
    answer = requests.post(f"http://127.0.0.1:{free_port}/invocations", json=body, timeout=120)
    served = pd.DataFrame(answer.json()["predictions"])
    pd.testing.assert_frame_equal(served, study.predict(new), atol=1e-6, check_dtype=False)


def test_a_function_that_lost_a_race_has_no_model_either():
    race = objectives.Function({"low": lambda trial: 0.0, "high": lambda trial: 1.0}, repeats=0)
    study = studies.tune(race, name="race", trials=2, progress=False)
    with pytest.raises(objectives.InputError, match="'high' has no model"):
        study.export("high.bakeoff", contender="high")
