"""Passwords, and servers that go away."""

import json
import os
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import psutil
import pytest
import sqlalchemy as sa

from bakeoff import objectives, studies
from bakeoff.storage import catalogue, engines
from bakeoff.storage.address import locate
from bakeoff.storage.database import Database

servers = pytest.mark.parametrize("kind", ["postgres", "mysql"])


def objective(trial):
    return trial.suggest_float("x", 0, 1) + trial.suggest_int("n", 0, 5)


def points(study):
    return study.trials[["number", "state", "value"]].values.tolist()


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
@pytest.mark.parametrize("login", ["me:hunter2@{}/x", "me:hun@ter{{2}}@{}/x", "me@{}/x?password=hunter2"])
def test_a_server_that_is_not_there_is_one_error_without_the_password(cli, scheme, login):
    with closing(socket.socket()) as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"{scheme}://{login.format(f'127.0.0.1:{deaf.getsockname()[1]}')}"
        said = cli("list", "--storage", url, status=2).err
        said += cli("list", url, status=2).err
    assert "Cannot use the database" in said or "driver is not installed" in said
    assert "hun" not in said and "ter2" not in said and "ter{2}" not in said


@servers
def test_a_wrong_password_or_name_is_said_at_once(kind, new_database, cli):
    url = new_database(kind)
    assert "Cannot use the database" in cli("list", "--storage", url, status=2).err
    said = cli("list", "--storage", url.replace(locate(url).password, "hunter2"), status=2).err
    assert "hunter2" not in said and ("password" in said or "denied" in said)


@servers
@pytest.mark.slow
def test_the_password_shows_nowhere(kind, new_database, spawn, wait_for, cli):
    url = new_database(kind)
    password = locate(url).password
    Path("f.py").write_text(
        "import os, sys, time\n"
        "def objective(trial):\n"
        "    trial.set_user_attr('arguments', sys.argv)\n"
        "    open('began', 'w')\n"
        "    while not os.path.exists('go'): time.sleep(0.05)\n"
        "    if trial.number == 1: raise OSError(open('secret').read())\n"
        "    return trial.suggest_float('x', 0, 1)\n"
    )
    Path("secret").write_text(url)
    command = spawn("tune", "function", "f.py:objective", "--trials", 3, "--storage", url)
    wait_for(Path("began").exists)
    seen = [child.cmdline() for child in psutil.Process(command.pid).children(recursive=True)]
    command.terminate()
    assert "bakeoff resume f --storage" in command.finish(143).err
    Path("go").touch()
    seen += [command.err, cli("resume", "f", "--workers", 0, "--storage", url)]
    seen += [cli("report", "f", "-o", "f.html", "--storage", url), Path("f.html").read_text()]
    seen += [cli("copy", "f", "--to", "all.db", "--storage", url), Path("all.db").read_bytes()]
    study = studies.load("f", storage=url)
    seen += [vars(study), study.optuna["objective"]._storage._backend.url, study.trials.reason.tolist()]
    assert "OSError" in study.trials.reason[1]
    assert password not in repr(seen)


@servers
@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_connection_lost_at_a_commit_changes_nothing(kind, moment, new_database, monkeypatch):
    url = new_database(kind)
    unbroken = studies.tune(objectives.Function(objective), name="unbroken", trials=12, storage=url)
    dialect = type(Database(locate(url)).engine.dialect)
    commit, commits = dialect.do_commit, iter(range(10**6))

    def flaky(self, connection):
        is_lost = next(commits) % 3 == 0
        if not is_lost or moment == "after":
            commit(self, connection)
        if is_lost:
            connection.dbapi_connection.close()
            connection.dbapi_connection.cursor().execute("SELECT 1")

    with monkeypatch.context() as patched:
        patched.setattr(dialect, "do_commit", flaky)
        study = studies.tune(objectives.Function(objective), trials=12, storage=url)
    assert points(study) == points(unbroken)
    assert len(study.verdicts) == 1


@servers
@pytest.mark.slow
def test_a_client_paused_with_the_lock_loses_it(kind, new_database, monkeypatch):
    url = new_database(kind)
    study = studies.tune(objectives.Function(objective), trials=1, storage=url)
    monkeypatch.setattr(engines, "IDLE_LOCK_SECONDS", 3)
    with Database(locate(url)).engine.connect() as paused:
        for statement in engines.opening_statements(paused.dialect.name, writes=True, durable=False):
            paused.exec_driver_sql(statement)
        catalogue.lock(paused, study.stored.record.id)
        assert len(study.resume(trials=2).trials) == 2
        with pytest.raises(sa.exc.DBAPIError):
            catalogue.lock(paused, study.stored.record.id)


@servers
@pytest.mark.slow
@pytest.mark.skipif("PYTEST_XDIST_WORKER" in os.environ, reason="other tests are using the server")
@pytest.mark.skipif("BAKEOFF_TEST_SERVERS" not in os.environ, reason="only .ci/servers' own may be crashed")
def test_a_crash_of_the_server_is_ridden_out(kind, new_database, spawn, wait_for):
    url = new_database(kind)
    Path("f.py").write_text(
        "import os, time\n"
        "def objective(trial):\n"
        "    x = trial.suggest_float('x', 0, 1)\n"
        "    open(f'began-{trial.number}', 'w')\n"
        "    time.sleep(0.1)\n"
        "    return x + trial.suggest_float('y', 0, 1)\n"
    )
    options = ["--trials", 40, "--workers", 2, "--trial-timeout", "1.5s", "--grace", "2s", "--json"]
    command = spawn("tune", "function", "f.py:objective", *options, "--storage", url)
    wait_for(Path("began-5").exists)
    subprocess.run([Path(__file__).parents[2] / ".ci" / "servers", "crash", kind], check=True)
    assert json.loads(command.finish().out)["trials"] == {
        "complete": 40,
        "pruned": 0,
        "failed": 0,
        "running": 0,
    }
    assert studies.load("f", storage=url).trials.number.tolist() == list(range(40))
