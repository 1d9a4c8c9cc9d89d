"""A served model answers as the study does: in threads, in forks and through MLflow."""

import json
import multiprocessing
import os
import socket
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives import families

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def tune(table, models, **settings):
    problem = objectives.Table(table, "y", models=models, cv=2, **settings)
    return studies.tune(problem, name="s", trials=len(models) + 1, workers=0, progress=False)


@pytest.mark.slow
@pytest.mark.parametrize("family", [name for name, each in families.built_in().items() if each.is_installed])
def test_every_family_serves_several_threads(make_table, family):
    rows = make_table()
    file = tune(rows, [family]).export("m.bakeoff", contender=family)
    expected, model = objectives.load_model(file).predict_proba(rows), objectives.load_model(file)
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(model.predict_proba, 3 * rows.to_dict("records")))
    assert np.vstack(answers) == pytest.approx(np.vstack(3 * [expected]), abs=1e-5)


FORKING_SERVER = """
import os, signal, sys, pandas
from bakeoff import objectives
rows = pandas.concat([pandas.read_csv("rows.csv")] * 60)
model = objectives.load_model("m.bakeoff")
expected = model.predict(rows)
if not (child := os.fork()):
    signal.alarm(60)
    both = model, objectives.load_model("m.bakeoff")
    os._exit(any((each.predict(rows) != expected).any() for each in both))
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


@needs_fork
@pytest.mark.slow
@pytest.mark.parametrize("family", ["lightgbm", "xgboost", "catboost"])
def test_a_model_that_has_used_threads_serves_after_a_fork(make_table, family):
    pytest.importorskip(family)
    make_table().to_csv("rows.csv", index=False)
    tune("rows.csv", [family]).export("m.bakeoff")
    done = subprocess.run([sys.executable, "-c", FORKING_SERVER], env=os.environ | {"OMP_NUM_THREADS": "2"})
    assert done.returncode == 0


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("seed", [None, 1])
def test_forks_of_a_policy_choose_apart(seed):
    policy, context = objectives.BanditPolicy("thompson", list("abc")), multiprocessing.get_context("fork")
    answers = context.SimpleQueue()

    def serve():
        answers.put("".join(policy.decide().arm for _ in range(40)))

    seed and policy.seed(seed)
    for _ in range(2):
        (child := context.Process(target=serve)).start()
        child.join()
    serve()
    assert len({answers.get() for _ in range(3)}) == 3


@pytest.mark.parametrize("forgetting", [0.001, 0.05])
def test_a_policy_forgets_its_log_as_it_would_have_live(forgetting):
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"arm": rng.choice(["a", "b"], 2000), "reward": rng.random(2000), "probability": 0.5})
    live, fitted = (
        objectives.BanditPolicy("ucb", ["a", "b"], params={"forgetting": forgetting}) for _ in "12"
    )
    live.update(log["arm"], log["reward"])
    for key, values in fitted.fit(log).state()["memory"].items():
        assert values == pytest.approx(live.state()["memory"][key])


def test_training_a_studys_model_further_leaves_the_study_as_it_was(make_table):
    rows = make_table("regression")
    study = tune(rows, ["ridge"])
    before = study.predict(rows)
    study.model.fit(rows, rows["y"] + 100)
    assert study.predict(rows).equals(before) and study.model.predict(rows).mean() > 90


def test_a_native_booster_comes_with_its_own_threshold(make_table):
    lightgbm, rows = pytest.importorskip("lightgbm"), make_table()
    study = tune(rows, ["ridge", "lightgbm"], costs="fp=1,fn=9")
    with pytest.warns(UserWarning) as notes:
        study.export("trees.txt", format="native", contender="lightgbm")
    words, model = str(notes[-1].message).split(), objectives.load_model("trees.txt.bakeoff")
    chances = lightgbm.Booster(model_file="trees.txt").predict(model.transform(rows))
    assert np.array_equal(chances > float(words[-1][:-1]), model.predict(rows) == words[1].strip("'"))


@pytest.fixture
def coded():
    """A study whose cells a guess would change, and requests for it in every format."""
    rng = np.random.default_rng(0)
    columns = {"version": ["2.1", "2.10", "2.2"], "zip": ["007", "7a", "None"], "is_new": [True, False]}
    rows = pd.DataFrame({name: rng.choice(values, 300) for name, values in columns.items()})
    rows = rows.assign(count=rng.integers(9, size=300), day=rng.choice(["2020-01-02", "2021-06-30"], 300))
    rows["x"] = np.where(rng.random(300) < 0.2, np.nan, rng.normal(size=300))
    rows["y"] = sum(pd.factorize(rows[name].fillna(9))[0] % 3 for name in rows) + rng.normal(0, 0.1, 300)
    rows.to_csv("rows.csv", index=False)
    study = tune("rows.csv", ["ridge", "lightgbm"], shuffle=True)
    new = rows.drop(columns="y").query("version == '2.10' and zip != '7a'")
    new.to_csv("new.csv", index=False)
    records, split = (json.loads(new.to_json(orient=form)) for form in ("records", "split"))
    columns = {name: [each[name] for each in records] for name in new}
    bodies = {"dataframe_records": records, "dataframe_split": split, "instances": records, "inputs": columns}
    requests = [("application/json", json.dumps({key: body}).encode()) for key, body in bodies.items()]
    requests.append(("text/csv", Path("new.csv").read_bytes()))
    return study, requests, pytest.approx(study.model.predict("new.csv").tolist())


def predictions_in(answer):
    return [row["prediction"] for row in json.loads(answer)["predictions"]]


def test_every_format_of_a_request_gives_the_same(coded):
    mlflow = pytest.importorskip("mlflow")
    from mlflow.pyfunc import scoring_server

    study, requests, expected = coded
    model = mlflow.pyfunc.load_model(str(study.export("served", format="mlflow")))
    for kind, body in requests:
        answer = scoring_server.invocations(body, kind, model, model.metadata.get_input_schema())
        assert predictions_in(answer.response) == expected, body[:30]


@pytest.mark.slow
def test_an_mlflow_model_is_installed_from_its_requirements_and_served(coded, wait_for):
    pytest.importorskip("mlflow")
    if not os.environ.get("BAKEOFF_TEST_INSTALLS"):
        pytest.skip("it installs packages, which only .ci/run allows")
    study, requests, expected = coded
    study.export("served", format="mlflow")
    uv, programs = Path(sys.executable).with_name("uv"), Path("empty/bin").absolute()
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, "empty"], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", "empty", "-r", "served/requirements.txt"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def ask(kind, body):
        request = urllib.request.Request(f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": kind})
        with (
            suppress(OSError),
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer,
        ):
            return answer.read()

    words = ["models", "serve", "-m", "served", "--env-manager", "local", "--port", str(port)]
    environment = os.environ | {"PATH": f"{programs}:/usr/bin:/bin"}
    with subprocess.Popen([programs / "mlflow", *words], env=environment, start_new_session=True) as server:
        try:
            wait_for(lambda: server.poll() is not None or ask(*requests[0]))
            assert [predictions_in(ask(*each)) for each in requests] == [expected] * len(requests)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, 9)


def test_an_mlflow_model_takes_the_modules_that_an_estimator_imports(make_table, monkeypatch):
    pytest.importorskip("mlflow")
    Path("squaring.py").write_text("from jinja2 import Template\ndef squared(x): return x * x\n")
    Path("own_ridge.py").write_text(
        "from sklearn.linear_model import RidgeClassifier\nfrom squaring import squared\n"
        "class Own(RidgeClassifier): pass\n"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    with pytest.warns(UserWarning, match="training rows"):
        folder = tune(make_table(), [__import__("own_ridge").Own()]).export("served", format="mlflow")
    assert {"own_ridge.py", "squaring.py"} <= {file.name for file in (folder / "code").iterdir()}
    assert "jinja2==" in (folder / "requirements.txt").read_text().lower()
