"""What every database must do. Plain Optuna's reading of the same tables is the reference."""

import math
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import optuna
import psutil
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from optuna.distributions import CategoricalDistribution, FloatDistribution
from optuna.trial import TrialState

from bakeoff.storage import artifacts, catalogue, leases, tables
from bakeoff.storage.address import locate
from bakeoff.storage.errors import StorageError
from bakeoff.storage.leases import Lease
from bakeoff.storage.optuna_adapter import trials
from bakeoff.storage.optuna_adapter.studies import set_attrs, withdraw_trial
from bakeoff.storage.schema import create_database, open_database, optuna_storage, upgrade

FIXTURES = Path(__file__).parents[1] / "fixtures"
SPEC = {"contenders": {"a": {}, "A": {}}, "directions": ["maximize"], "z": 1, "long": "é" * 70_000}


@pytest.fixture
def database(any_database):
    with closing(create_database(locate(any_database))) as opened:
        yield opened


def new_study(database, name="s"):
    return database.write(lambda tx: catalogue.store(tx, name, SPEC))


def plain_url(url):
    return url.replace("mysql://", "mysql+pymysql://").replace("postgresql://", "postgresql+psycopg://")


def states(database, record):
    found = database.read(lambda tx: trials.read(tx, record.optuna_ids.values()))
    return [(trial.number, trial.state.name) for _, trial in found]


def test_a_trial_reads_the_same_here_and_in_plain_optuna(database, any_database):
    record = new_study(database)
    drawn = {
        "C": (0.1 + 0.2, FloatDistribution(1e-300, 1, log=True)),
        "c": (1, CategoricalDistribution([None, "🙂", True])),
    }

    def write(tx):
        trial = trials.begin(tx, record.optuna_ids["a"], 0, waiting=None)
        for name, (value, distribution) in drawn.items():
            trials.add_param(tx, trial._trial_id, name, value, distribution)
        trial.state, trial.values = TrialState.COMPLETE, [1.7976931348623157e308]
        trial.datetime_complete = trial.datetime_start + timedelta(milliseconds=3)
        trial.intermediate_values = {0: math.inf, 1: 1 / 3, 2: math.nan}
        trial.user_attrs = {"big": "x" * 200_000, "Big": "'; --\0🙂"}
        trials.save(tx, trial)
        return trial

    written = database.write(write)
    ours = database.read(lambda tx: trials.read_one(tx, written._trial_id))
    (plain,) = optuna.load_study(study_name="s/a", storage=plain_url(any_database)).trials
    for trial in (ours, plain):
        assert trial.params == {"C": 0.1 + 0.2, "c": "🙂"}
        assert (trial.values, trial.user_attrs) == (written.values, written.user_attrs)
        assert (trial.datetime_start, trial.duration) == (written.datetime_start, timedelta(milliseconds=3))
        assert repr(trial.intermediate_values) == repr(written.intermediate_values)


def test_studies_artifacts_and_verdicts_keep_apart_and_are_deleted_whole(database):
    kept, doomed = new_study(database, "churn"), new_study(database, "Churn")
    blob = bytes(range(256)) * 20_000

    def fill(tx):
        for record in (kept, doomed):
            trials.begin(tx, record.optuna_ids["a"], 0, waiting=None)
            artifacts.put(tx, record.id, "model", blob)
            catalogue.append_verdict(tx, record.id, 0, {"z": record.name, "a": 1})

    database.write(fill)
    database.write(lambda tx: catalogue.delete(tx, doomed))
    assert database.read(catalogue.names) == ["churn"]
    assert list(database.read(lambda tx: catalogue.find(tx, "churn")).spec.items()) == list(SPEC.items())
    assert database.read(lambda tx: [artifacts.get(tx, each.id, "model") for each in (kept, doomed)]) == [
        blob,
        None,
    ]
    assert database.read(lambda tx: catalogue.read_verdicts(tx, kept.id)) == [{"z": "churn", "a": 1}]
    assert sorted(optuna.get_all_study_names(optuna_storage(database))) == ["churn/A", "churn/a"]
    with pytest.raises(StorageError, match="deleted"):
        database.write(lambda tx: catalogue.lock(tx, doomed.id))


def test_a_withdrawn_trial_vanishes_or_waits_under_its_number(database):
    record = new_study(database)
    ids = [
        database.write(lambda tx, n=n: trials.begin(tx, record.optuna_ids["a"], n, waiting=None))._trial_id
        for n in range(3)
    ]
    database.write(lambda tx: withdraw_trial(tx, ids[1]))
    assert states(database, record) == [(0, "RUNNING"), (1, "WAITING"), (2, "RUNNING")]
    database.write(lambda tx: withdraw_trial(tx, ids[2]))
    assert states(database, record) == [(0, "RUNNING")]


def test_a_time_in_the_repeated_hour_of_autumn_survives_a_rewrite(database, monkeypatch):
    study_id = new_study(database).optuna_ids["a"]
    try:
        with monkeypatch.context() as patched:
            patched.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
            time.tzset()
            start = datetime(2026, 10, 25, 2, 30, 0, 7, fold=1)
            trial = database.write(lambda tx: trials.begin(tx, study_id, 0, waiting=None))
            trial.datetime_start = start
            database.write(lambda tx: trials.save(tx, trial))
            database.write(lambda tx: trials.end(tx, trial._trial_id, TrialState.FAIL, {}))
            stored = database.read(lambda tx: trials.find(tx, study_id, 0))
            assert stored.datetime_start.timestamp() == start.timestamp()
    finally:
        time.tzset()


def test_a_lease_dies_with_its_process_or_on_expiring(database):
    record = new_study(database)
    alive = Lease(record.id, 600)
    given = {
        "alive": alive,
        "far": replace(alive, id="far", machine="elsewhere", pid=1),
        "pid reused": replace(alive, id="pid reused", process_start=alive.process_start - 100),
        "silent": replace(alive, id="silent", machine="elsewhere", grace=-1),
    }
    database.write(lambda tx: [leases.take(tx, lease, "searching") for lease in given.values()])
    assert set(database.read(lambda tx: leases.dead(tx, record.id))) == {"pid reused", "silent"}
    database.write(lambda tx: leases.renew(tx, [given["silent"]], 600))
    database.write(lambda tx: leases.release_dead(tx, record.id))
    assert set(database.read(lambda tx: leases.phases(tx, record.id))) == {alive.id, "far", "silent"}
    assert database.read(leases.clock) == pytest.approx(time.time(), abs=60)


def test_a_process_that_may_not_be_inspected_keeps_its_lease(database, monkeypatch):
    def refuse(process):
        raise psutil.AccessDenied

    record = new_study(database)
    database.write(lambda tx: leases.take(tx, Lease(record.id, 600), "searching"))
    monkeypatch.setattr(psutil.Process, "status", refuse)
    assert not database.read(lambda tx: leases.dead(tx, record.id))


@pytest.mark.skipif(not psutil.POSIX, reason="only /proc hides processes")
@pytest.mark.parametrize(("answer", "is_dead"), [(PermissionError, False), (ProcessLookupError, True)])
def test_a_process_that_proc_does_not_show_is_dead_only_if_the_kernel_says_so(answer, is_dead, monkeypatch):
    def hidden(pid):
        raise psutil.NoSuchProcess(pid)

    def kill(pid, number):
        raise answer

    monkeypatch.setattr(psutil, "Process", hidden)
    monkeypatch.setattr(os, "kill", kill)
    assert leases._has_ended(os.getpid(), 0.0) == is_dead


def test_a_cloned_machine_is_another_machine(monkeypatch):
    def machine(boot):
        monkeypatch.setattr(Path, "read_text", lambda path: boot if path.name == "boot_id" else "cloned")
        return leases._this_machine()

    assert machine("one") == machine("one") != machine("another")


def test_the_lock_admits_one_writer(database):
    record = new_study(database)

    def append(tx):
        catalogue.lock(tx, record.id)
        catalogue.append_verdict(tx, record.id, len(catalogue.read_verdicts(tx, record.id)), {})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: database.write(append), range(40)))
    assert len(database.read(lambda tx: catalogue.read_verdicts(tx, record.id))) == 40


def test_many_may_create_the_database_at_once(any_database):
    together = threading.Barrier(6)

    def create(number):
        together.wait()
        with closing(create_database(locate(any_database))) as database:
            database.write(lambda tx: (catalogue.lock_catalogue(tx), catalogue.store(tx, "s", SPEC)))
            return database.read(lambda tx: catalogue.find(tx, "s")).id

    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(create, range(6)))) == 1


@pytest.mark.parametrize("release", sorted(FIXTURES.glob("*.zip")), ids=lambda archive: archive.stem)
def test_the_migrations_bring_each_release_to_the_declared_tables(release):
    shutil.unpack_archive(release)
    database = open_database(locate())
    database.write(upgrade)
    ours = {"include_name": lambda name, kind, _: kind != "table" or name in tables.metadata.tables}
    context = {"opts": {**ours, "compare_type": False}}
    assert not database.read(
        lambda tx: compare_metadata(MigrationContext.configure(tx, **context), tables.metadata)
    )


def test_a_database_that_optuna_made_is_shared_with_it(any_database):
    with closing(create_database(locate(any_database))) as database:
        everything = sa.MetaData()
        database.write(lambda tx: (everything.reflect(tx), everything.drop_all(tx)))
    theirs = optuna.create_study(study_name="old/a", storage=plain_url(any_database))
    theirs.optimize(lambda trial: trial.suggest_float("x", 0, 1), n_trials=1)
    before = theirs.trials
    with closing(create_database(locate(any_database))) as database:
        record = new_study(database)
        database.write(lambda tx: set_attrs(tx, record.optuna_ids["A"], "user", {"k": "x" * 100_000}))
        with pytest.raises(StorageError, match="already has an Optuna study named 'old/a'"):
            new_study(database, "old")
        assert database.read(catalogue.names) == ["old/a", "s"]
    assert optuna.load_study(study_name="old/a", storage=plain_url(any_database)).trials == before


def test_a_newer_database_is_refused_untouched(database):
    database.write(lambda tx: tx.exec_driver_sql("UPDATE bakeoff_version SET version_num = '9999'"))
    database.close()
    file = database.address.file
    before = file and file.read_bytes()
    for connect in (create_database, open_database):
        with pytest.raises(StorageError, match="newer bakeoff"):
            connect(database.address)
    assert database.read(lambda tx: tx.scalar(sa.text("SELECT version_num FROM bakeoff_version"))) == "9999"
    assert (file and file.read_bytes()) == before
