"""A real Dask scheduler and workers on loopback."""

import json
import os
import signal
import socket
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from sklearn.datasets import load_wine, make_regression

from bakeoff import objectives, studies
from bakeoff.objectives.predictors.base import Constant
from bakeoff.objectives.space import Space
from bakeoff.objectives.supervised.family import Family
from bakeoff.storage.address import locate
from bakeoff.studies.workers import cluster

SOURCE = """
import os, time
from near_scale import SCALE

def objective(trial):
    x = trial.suggest_float("x", 0, 1)
    trial.set_user_attr("dask worker", os.getppid())
    open(f"{FOLDER}/began-{os.getppid()}", "w")
    while not os.path.exists(f"{FOLDER}/go"):
        time.sleep(0.05)
    return SCALE * x
"""


@pytest.fixture
def words(tmp_path):
    Path("code").mkdir()
    Path("code/f.py").write_text(f"FOLDER = {str(tmp_path)!r}\n{SOURCE}")
    Path("code/near_scale.py").write_text("SCALE = 2")
    return "tune", "function", "code/f.py:objective"


@pytest.fixture
def dask(spawn, wait_for):
    pytest.importorskip("distributed")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    scheduler = spawn("scheduler", *local, "--port", 0, "--scheduler-file", "dask.json", program="dask")
    wait_for(lambda: Path("dask.json").exists() and Path("dask.json").read_text().endswith("}"))
    address = json.loads(Path("dask.json").read_text())["address"]

    def add_worker(*options):
        options = [*(options or ["--no-nanny", "--nthreads", 1]), "--local-directory", "scratch"]
        worker = spawn("worker", address, *local, *options, program="dask")
        wait_for(lambda: "Registered to" in worker.err)
        return worker

    return SimpleNamespace(address=address, scheduler=scheduler, add_worker=add_worker)


def test_sqlite_is_refused_with_the_reason(cli, words):
    assert "other machines cannot reach it" in cli(*words, "--cluster", "tcp://127.0.0.1:1", status=2).err


@pytest.mark.slow
def test_a_scheduler_that_is_not_there_is_refused_before_any_study(cli, words, new_database, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_TIMEOUT", 1)
    url = new_database("postgres")
    with closing(socket.socket()) as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{deaf.getsockname()[1]}", "carrier-pigeon://127.0.0.1"):
            assert (
                "No Dask scheduler answers"
                in cli(*words, "--storage", url, "--cluster", address, status=2).err
            )
    assert "does not exist" in cli("list", "--storage", url, status=2).err


@pytest.mark.slow
def test_a_study_outlives_workers_and_commands_that_are_killed(new_database, dask, spawn, wait_for, words):
    url = new_database("postgres")
    words = *words, "--trials", 20, "--storage", url, "--cluster", dask.address, "--json"
    doomed, survivor = dask.add_worker(), dask.add_worker()

    def start_and_wait(*workers):
        for file in Path().glob("began-*"):
            file.unlink()
        command = spawn(*words)
        wait_for(lambda: command.poll() or all(Path(f"began-{each.pid}").exists() for each in workers))
        assert command.poll() is None, command.err
        return command

    for number, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        command = start_and_wait(doomed, survivor)
        command.send_signal(number)
        command.finish(status)
        wait_for(lambda: not studies.load("f", storage=url).optuna["objective"].trials)

    command = start_and_wait(doomed, survivor)
    os.kill(doomed.pid, signal.SIGKILL)
    Path("code").rename("not on that machine")
    newcomer = dask.add_worker()
    wait_for(Path(f"began-{newcomer.pid}").exists)
    Path("go").touch()
    assert json.loads(command.finish().out)["trials"] == {
        "complete": 20,
        "pruned": 0,
        "failed": 0,
        "running": 0,
    }
    trials = studies.load("f", storage=url).trials
    assert trials.number.tolist() == list(range(20)) and trials.value.equals(2 * trials.params_x)
    assert set(trials["user_attrs_dask worker"]) == {survivor.pid, newcomer.pid}
    logs = "".join(each.err for each in (dask.scheduler, doomed, survivor, newcomer, command))
    assert locate(url).password not in logs


@pytest.mark.slow
def test_a_table_on_one_remote_worker_equals_a_local_run(new_database, dask):
    url, rows = new_database("postgres"), load_wine(as_frame=True).frame
    dask.add_worker()
    table = objectives.Table(rows, target="target", models=["ridge"])
    remote = studies.tune(table, trials=4, storage=url, cluster=dask.address)
    local = studies.tune(table, trials=4, workers=0)
    assert remote.trials.value.equals(local.trials.value)
    assert remote.predict(rows).equals(local.predict(rows))


@pytest.mark.slow
def test_the_final_fits_are_dealt_out_to_the_workers(new_database, dask):
    class Witness(Family):
        name, seed_gain = "witness", 0.1
        folder = Path.cwd()

        def space(self, shape):
            return Space()

        def starts(self, shape):
            return [{}]

        def fit(self, train, params, run, seed=0):
            if len(train) > 150:  # More than a fold has.
                (self.folder / f"final-{os.getppid()}").touch()
            return Constant([float(train.y.mean())])

    workers = dask.add_worker(), dask.add_worker()
    table = objectives.Table(*make_regression(200, 3, random_state=0), models=[Witness()], ensemble=False)
    remote = studies.tune(table, trials=2, storage=new_database("postgres"), cluster=dask.address)
    assert {file.name for file in Path().glob("final-*")} - {f"final-{os.getppid()}"} == {
        f"final-{each.pid}" for each in workers
    }
    assert remote.verdict.score == studies.tune(table, trials=2, workers=0).verdict.score


@pytest.mark.slow
def test_a_time_budget_ends_a_hung_trial_and_a_lost_scheduler_is_one_error(
    new_database, dask, spawn, wait_for, words, cli
):
    url, worker = new_database("postgres"), dask.add_worker()
    words = *words, "--storage", url, "--cluster", dask.address
    assert "No trial finished in the time" in cli(*words, "--time", "3s", status=2).err
    (began := Path(f"began-{worker.pid}")).unlink(missing_ok=True)
    command = spawn(*words)
    wait_for(began.exists)
    dask.scheduler.kill()
    assert "scheduler is out of reach" in command.finish(2).err


@pytest.mark.slow
@pytest.mark.parametrize(("workers", "cores"), [(1, "4"), (2, "2")])
def test_trials_get_the_threads_of_their_dask_worker(new_database, dask, cli, workers, cores):
    Path("f.py").write_text(
        "import os\n"
        "def objective(trial):\n"
        "    trial.set_user_attr('threads', os.environ['OMP_NUM_THREADS'])\n"
        "    return trial.suggest_float('x', 0, 1)\n"
    )
    url = new_database("postgres")
    dask.add_worker("--nanny", "--nthreads", 4)  # It is the nanny that sets the limits to 1.
    options = "--trials", 2, "--workers", workers, "--storage", url, "--cluster", dask.address, "--verbose"
    assert f"starts, with {cores} threads" in cli("tune", "function", "f.py:objective", *options).err
    assert set(studies.load("f", storage=url).trials.user_attrs_threads) == {cores}


@pytest.mark.slow
def test_a_command_runs_on_each_gpu_of_a_dask_worker(new_database, dask, cli):
    dask.add_worker()
    Path("space.toml").write_text("x = {low = 0.0, high = 1.0}")
    script = 'touch "on-$CUDA_VISIBLE_DEVICES"; until [ -e on-0 -a -e on-1 ]; do sleep 0.1; done; echo $0'
    options = ["--storage", url := new_database("postgres"), "--cluster", dask.address, "--gpus", "0,1"]
    cli("tune", "command", "--space", "space.toml", "--trials", 4, *options, "--", "sh", "-c", script, "{x}")
    study = studies.load("sh", storage=url)
    assert study.trials["value"].tolist() == study.trials["params_x"].tolist()
    assert study.trial_dir().is_relative_to(Path.cwd())
