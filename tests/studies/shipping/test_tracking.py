import json
import socket
from pathlib import Path

import pandas as pd
import pytest

from bakeoff import objectives, studies


@pytest.fixture
def mlflow():
    return pytest.importorskip("mlflow")


@pytest.fixture
def uri(tmp_path):
    """Absolute, since MLflow keeps one connection for each URI."""
    return f"sqlite:///{tmp_path}/mlflow.db"


def runs(mlflow, uri, experiment):
    client = mlflow.MlflowClient(uri)
    found = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    return sorted(found, key=lambda run: (run.info.run_name, run.info.start_time))


@pytest.mark.slow
def test_a_table_is_logged_with_its_model_and_report(mlflow, uri, cli, make_table):
    make_table().to_csv("t.csv", index=False)
    cli("tune", "table", "t.csv", "--target", "y", "--models", "svm", "--trials", 3, "--workers", 0)
    said = cli("track", "t", "--to", uri, "--json")
    assert said.err.count("may hold training rows") == 1
    study, tracked = studies.load("t"), json.loads(said.out)
    verdict, *trials = runs(mlflow, uri, "t")
    assert (verdict.info.run_id, verdict.data.metrics["log_loss"]) == (tracked["run_id"], study.verdict.score)
    assert [run.data.tags["mlflow.parentRunId"] for run in trials] == [tracked["run_id"]] * 3
    folder = mlflow.MlflowClient(uri).download_artifacts(tracked["run_id"], "")
    assert "<html" in Path(folder, "report.html").read_text(encoding="utf-8")
    new = make_table(rows=5, seed=1)
    pd.testing.assert_frame_equal(
        mlflow.pyfunc.load_model(f"{folder}/model").predict(new), study.predict(new)
    )


def test_only_what_is_new_or_was_interrupted_is_logged_again(mlflow, uri, monkeypatch):
    def objective(trial):
        x = trial.suggest_float("rate (%)", 0, 1)
        return 1 / (trial.number - 1) + x

    study = studies.tune(objectives.Function(objective), name="f", trials=3, progress=False)
    with monkeypatch.context() as patched, pytest.raises(objectives.InputError, match="disk"):
        patched.setattr(mlflow.MlflowClient, "log_artifacts", lambda *_: Path("full disk").read_text())
        study.track(uri)
    assert study.track(uri).added_runs == 4
    assert study.copy_to("copy.db").track(uri).added_runs == 0
    assert study.resume(trials=5, progress=False).track(uri).added_runs == 3
    trials = runs(mlflow, uri, "f")[2:]
    assert [run.info.status for run in trials] == ["FINISHED", "FAILED", "FINISHED", "FINISHED", "FINISHED"]
    assert trials[0].data.params == {"rate ___": str(study.trials["params_rate (%)"][0])}
    assert list(trials[0].data.metrics.values()) == [study.trials.value[0]]


def test_a_server_that_is_down_or_our_own_database_is_one_error(mlflow, cli, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    studies.tune(objectives.Function(lambda trial: 1), name="f", trials=1, progress=False)
    before = Path("bakeoff.db").read_bytes()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        said = cli("track", "f", "--to", f"http://me:hunter2@127.0.0.1:{deaf.getsockname()[1]}", status=2).err
    assert "Cannot log to MLflow" in said and "hunter2" not in said
    assert "of its own" in cli("track", "f", "--to", "sqlite:///bakeoff.db", status=2).err
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///bakeoff.db")
    assert "of its own" in cli("track", "f", status=2).err
    assert Path("bakeoff.db").read_bytes() == before
