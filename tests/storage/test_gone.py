"""A run whose database goes away stops at once, and harms nothing that took its place."""

import itertools
import shutil
import sqlite3
import subprocess
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from bakeoff import objectives, studies
from bakeoff.storage import engines
from bakeoff.storage.address import locate
from bakeoff.storage.errors import StorageError


def run_until(event, **options):
    """Tune until `event` has happened, in the third trial, and check that no further trial starts."""
    calls = []

    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        calls.append(x)
        if trial.number == 2:
            event()
        return x

    with pytest.raises(StorageError, match="deleted, moved or replaced while in use"):
        studies.tune(objectives.Function(objective), name="s", trials=40, workers=0, **options)
    assert len(calls) == 3


def test_a_deleted_file_is_not_made_again():
    run_until(lambda: [file.unlink() for file in Path().glob("bakeoff.db*")])
    assert not list(Path().iterdir())


def test_a_moved_file_has_every_finished_trial():
    run_until(lambda: Path("bakeoff.db").rename("moved.db"))
    assert studies.load("s", storage="moved.db").summary()["trials"]["complete"] == 2


def test_a_file_put_in_its_place_is_left_whole():
    other = objectives.Function(lambda trial: trial.suggest_float("y", 0, 1))
    studies.tune(other, name="other", trials=3, storage="other.db")
    shutil.copy("other.db", "before.db")
    run_until(lambda: Path("other.db").replace("bakeoff.db"))
    assert studies.names() == ["other"]
    assert Path("bakeoff.db").read_bytes() == Path("before.db").read_bytes()


def test_a_file_overwritten_in_place_stops_the_run():
    studies.tune(objectives.Function(lambda trial: 1), name="other", trials=1, storage="other.db")
    was_copied = []

    def objective(trial):
        time.sleep(0.1)
        # Once the study has left the log for the file itself.
        if not was_copied and subprocess.run(["grep", "-q", "first/objective", "bakeoff.db"]).returncode == 0:
            was_copied.append(subprocess.run(["cp", "other.db", "bakeoff.db"]))
        return trial.suggest_float("x", 0, 1)

    calls = itertools.count()
    with pytest.raises(StorageError):
        problem = objectives.Function(objective)
        studies.tune(problem, name="first", trials=1000, grace=1, callbacks=[lambda *_: next(calls)])
    assert was_copied and next(calls) < 500


def test_dropped_tables_are_named():
    def drop():
        with closing(sqlite3.connect("bakeoff.db")) as connection:
            connection.execute("DROP TABLE bakeoff_workers")

    run_until(drop)


@pytest.mark.parametrize("kind", ["postgres", "mysql"])
def test_a_dropped_database_is_not_waited_for(kind, new_database):
    url = sa.make_url(new_database(kind))
    text = url.render_as_string(hide_password=False)
    elsewhere = text.replace(url.database, "postgres" if kind == "postgres" else "information_schema")
    engine = engines.create_engine(locate(elsewhere), isolation_level="AUTOCOMMIT")

    def drop():
        with engine.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {url.database}{' (FORCE)' * (kind == 'postgres')}")

    run_until(drop, storage=text)
    engine.dispose()


@pytest.mark.slow
def test_a_long_trial_is_not_waited_for(cli, wait_for):
    Path("f.py").write_text(
        "import time\ndef objective(trial):\n    open('began', 'w')\n    time.sleep(3600)\n"
    )
    remover = threading.Thread(target=lambda: wait_for(Path("began").exists) and Path("bakeoff.db").unlink())
    remover.start()
    assert "deleted" in cli("tune", "function", "f.py:objective", "--trials", 1, "--grace", 2, status=2).err
    remover.join()
