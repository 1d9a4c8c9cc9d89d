import gc
import itertools
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from bakeoff import studies
from bakeoff.storage import catalogue, leases
from bakeoff.storage.address import locate
from bakeoff.storage.schema import create_database


@pytest.fixture
def tune(cli):
    Path("f.py").write_text(
        "def objective(trial):\n"
        "    trial.set_user_attr('padding', 'x' * 20_000)\n"
        "    return trial.suggest_float('x', 0, 1)\n"
    )
    return lambda *more, **options: cli(
        "tune", "function", "f.py:objective", "--workers", 0, *more, **options
    )


def test_the_file_alone_is_the_whole_study_even_with_a_reader_attached(tune):
    tune("--trials", 1)
    with closing(sqlite3.connect("bakeoff.db")) as reader:
        reader.execute("SELECT count(*) FROM trials").fetchall()
        tune("--trials", 5)
        shutil.copy("bakeoff.db", "50% #1?.db")
    assert studies.load("f", storage="50% #1?.db").summary() == studies.load("f").summary()


@pytest.mark.slow
def test_a_file_that_is_no_database_is_refused_untouched(tune):
    Path("data.csv").write_text("a,b\n1,2\n")
    assert "not a database" in tune("--storage", "data.csv", status=2).err
    assert Path("data.csv").read_text() == "a,b\n1,2\n"
    assert "folder exists" in tune("--storage", "nowhere/x.db", status=2).err
    assert "Cannot use the database" in tune("--storage", ".", status=2).err


def test_somebody_elses_database_is_refused_untouched(tune):
    with closing(sqlite3.connect("clinic.db")) as theirs:
        theirs.execute("CREATE TABLE trials (drug TEXT)")
    before = Path("clinic.db").read_bytes()
    assert "'trials' that is not Optuna's" in tune("--storage", "clinic.db", status=2).err
    assert Path("clinic.db").read_bytes() == before


def test_a_damaged_file_gets_a_clear_error(tune, cli):
    tune("--trials", 5)
    os.truncate("bakeoff.db", 30_000)
    assert "damaged" in cli("show", "f", status=2).err


def test_a_study_in_a_read_only_folder_can_be_read_and_copied(tune, cli, tmp_path, monkeypatch):
    (folder := tmp_path / "50% frozen").mkdir()
    tune("--trials", 2, "--storage", file := folder / "a.db")
    monkeypatch.setattr(os, "access", lambda path, mode: path != folder)  # Permissions do not bind root.
    cli("copy", "f", "--storage", file, "--to", "b.db")
    assert "read-only" in tune("--trials", 3, "--storage", file, status=2).err
    assert studies.load("f", storage=file).summary() == studies.load("f", storage="b.db").summary()
    assert list(folder.iterdir()) == [file]


@pytest.fixture
def read_only(tmp_path, monkeypatch):
    """A folder that bakeoff takes for read-only. Real permissions would not bind root."""
    (folder := tmp_path / "frozen").mkdir()
    monkeypatch.setattr(os, "access", lambda path, mode: path != folder)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("parts", [["", "-wal"], ["", "-wal", "-shm"]], ids=["log", "log and index"])
def test_a_read_only_copy_shows_the_trials_in_its_log(tune, read_only, parts):
    tune("--trials", 1)
    with closing(sqlite3.connect("bakeoff.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM trials").fetchall()  # This keeps later trials out of the file.
        tune("--trials", 3)
        subprocess.run(["cp", *(f"bakeoff.db{part}" for part in parts), read_only], check=True)
    Path("link.db").symlink_to(read_only / "bakeoff.db")
    for path in (read_only / "bakeoff.db", "link.db"):
        assert len(studies.load("f", storage=path).trials) == 3


def test_an_open_study_in_a_read_only_folder_sees_its_owners_new_trials(tune, read_only):
    tune("--trials", 1)
    shutil.copy("bakeoff.db", read_only)
    study = studies.load("f", storage=read_only / "bakeoff.db")
    assert len(study.optuna["objective"].trials) == 1
    tune("--trials", 3)
    shutil.copy("bakeoff.db", read_only)
    assert len(study.trials) == len(study.optuna["objective"].trials) == 3


def test_a_read_only_copy_of_a_running_studys_file_alone_says_so(tune, read_only, caplog):
    tune("--trials", 1)
    study = studies.load("f")
    study.stored.database.write(lambda tx: leases.take(tx, leases.Lease(study_id(tx), 60), "searching"))
    study.stored.database.close()
    shutil.copy("bakeoff.db", read_only)
    studies.load("f", storage=read_only / "bakeoff.db")
    assert "may lack that run's latest trials" in caplog.text


def study_id(connection):
    return catalogue.find(connection, "f").id


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("nfs4", "rw"),
        ("smbfs", "rw"),
        ("webdav", "rw"),
        ("virtiofs", "rw"),
        ("NTFS", "rw,remote"),
        (None, ""),
    ],
)
def test_a_network_drive_gets_no_write_ahead_log(tune, tmp_path, monkeypatch, kind, options):
    def mode():
        with closing(sqlite3.connect("bakeoff.db")) as connection:
            return connection.execute("PRAGMA journal_mode").fetchone()[0]

    mounts = [SimpleNamespace(mountpoint="/", fstype="ext4", opts="rw")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    tune("--trials", 1)
    assert mode() == "wal"
    share = SimpleNamespace(mountpoint=str(tmp_path), fstype=kind, opts=options)
    mounts = [*mounts, share] if kind else []  # A UNC path lies under no mount.
    studies.load("f")
    assert mode() == "delete"
    tune("--trials", 2)
    assert mode() == "delete"


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_loses_nothing(tune, spawn):
    tune("--trials", 3)
    full = spawn(
        "resume",
        "f",
        "--trials",
        200,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (900_000,) * 2),
    )
    assert "disk is full" in full.finish(2).err
    kept = studies.load("f").trials.query("state == 'complete'")
    assert 3 < len(kept) < 30
    tune("--trials", 30)
    tune("--trials", 30, "--name", "unbroken")
    assert studies.load("f").trials.value.tolist() == studies.load("unbroken").trials.value.tolist()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_ctrl_c_at_any_call_within_a_write_leaves_the_file_unlocked():
    database = create_database(locate())
    gc.freeze()  # Each interruption collects garbage.
    for moment in range(1, 200):
        database.write(catalogue.lock_catalogue)
        calls = itertools.count(1)

        def interrupt(*_, moment=moment, calls=calls):
            if next(calls) == moment:
                raise KeyboardInterrupt

        try:
            sys.settrace(interrupt)
            database.write(catalogue.lock_catalogue)
        except KeyboardInterrupt:
            with closing(sqlite3.connect("bakeoff.db", timeout=0)) as other:
                other.execute("BEGIN IMMEDIATE")
        finally:
            sys.settrace(None)
    gc.unfreeze()
