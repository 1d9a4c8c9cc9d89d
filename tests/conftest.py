import math
import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # Or it reports each use to its makers.
# The hub's client reads these once, when it is imported. Tests that want the hub use the `hub` fixture.
NO_HUB = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(Path(__file__).with_name("no-such-folder"))}
os.environ |= NO_HUB

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, and several tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Each test gets its own working folder, and so its own default database."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("BAKEOFF_STORAGE", raising=False)
    monkeypatch.setattr("bakeoff.objectives.keywords.speaks_of_flags", True)  # Messages as they are written.
    monkeypatch.setenv("BAKEOFF_CACHE", str(tmp_path / ".cache"))


class SimulatedClock:
    """Stands still until it is told that work was done."""

    def __init__(self):
        self.elapsed = 0.0
        self.slowdown = 1.0
        """How many times longer than usual any work takes."""
        self.is_in_use = True

    def work(self, seconds):
        self.elapsed += self.slowdown * seconds

    def in_place_of(self, real):
        """`real`, as bakeoff and its tests see it. A library would wait for ever on a clock that stands."""
        start = math.ceil(real())

        def read():
            caller = sys._getframe(1).f_globals.get("__name__", "")
            # A module that is first imported during the test may keep this function for good.
            if self.is_in_use and caller.startswith(("bakeoff.", "tests.")):
                return start + self.elapsed
            return real()

        return read


@pytest.fixture
def clock(monkeypatch):
    """Simulated time, on a machine with one core. Worker processes do not see it, so give `workers=0`."""

    class SimulatedDatetime(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.fromtimestamp(time.time(), tz)

    # These two stamp a trial's start and end, from which the planner learns what trials cost.
    monkeypatch.setattr("bakeoff.storage.optuna_adapter.trials.datetime", SimulatedDatetime)
    monkeypatch.setattr("bakeoff.studies.search.attempt.datetime", SimulatedDatetime)
    simulated = SimulatedClock()
    for name in ("monotonic", "perf_counter", "time"):
        monkeypatch.setattr(time, name, simulated.in_place_of(getattr(time, name)))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    yield simulated
    simulated.is_in_use = False


@pytest.fixture
def hub(monkeypatch):
    """Commands that the test starts may download from the Hugging Face hub."""
    for name in NO_HUB:
        monkeypatch.delenv(name)


@pytest.fixture
def commits_unconfirmed(monkeypatch):
    """Each write is done twice, as when the connection is lost just after its commit."""
    from bakeoff.storage.database import Database

    write = Database.write

    def twice(*arguments, **options):
        write(*arguments, **options)
        return write(*arguments, **options)

    monkeypatch.setattr(Database, "write", twice)


@pytest.fixture
def cli(capsys):
    """Run a command in this process: `cli("show", "churn", "--json").out`."""
    from types import SimpleNamespace

    from bakeoff.studies.cli.main import run

    def invoke(*words, status=0):
        code = run([str(word) for word in words])
        captured = capsys.readouterr()
        assert code == status, captured.err
        return SimpleNamespace(out=captured.out, err=captured.err)

    return invoke


@pytest.fixture(scope="session")
def make_table():
    """Rows with a signal in `x` and `kind`, noise, gaps, and a target `y` for the given task."""
    import numpy as np
    import pandas as pd

    def make(task="binary", rows=200, seed=0):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(
            {
                "x": rng.normal(size=rows),
                "kind": rng.choice(["male", "female", "other"], rows),
                "noise": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            }
        )
        signal = 2 * table["x"] + (table["kind"] == "male") + 0.5 * rng.normal(size=rows)
        targets = {
            "binary": np.where(signal > 0.3, "yes", "no"),
            "multiclass": np.array(["low", "middle", "high"])[np.digitize(signal, [-0.7, 1.2])],
            "regression": signal,
            "skewed": np.exp(signal / 2),
        }
        return table.assign(y=targets[task])

    return make


@pytest.fixture
def new_database(tmp_path):
    """`new_database("postgres")` is the URL of a database that does not exist yet, of the given kind."""
    import sqlalchemy as sa

    from bakeoff.storage.address import locate
    from bakeoff.storage.engines import create_engine

    made = []

    def make(kind):
        name = f"test_{uuid.uuid4().hex}"
        if kind == "sqlite":
            return f"sqlite:///{tmp_path / name}.db"
        if not (server := os.environ.get(variable := f"BAKEOFF_TEST_{kind.upper()}")):
            pytest.skip(f'{variable} names no server; eval "$(.ci/servers start)" starts one')
        made.append((server, f"DROP DATABASE IF EXISTS {name}{' WITH (FORCE)' * (kind != 'mysql')}"))
        return sa.make_url(server).set(database=name).render_as_string(hide_password=False)

    yield make
    for server, drop in made:
        engine = create_engine(locate(server), isolation_level="AUTOCOMMIT")
        with suppress(sa.exc.OperationalError), engine.connect() as connection:
            connection.exec_driver_sql(drop)
        engine.dispose()


@pytest.fixture(params=["sqlite", "postgres", "mysql"])
def any_database(request, new_database):
    return new_database(request.param)


@pytest.fixture
def spawn(tmp_path):
    """Start a real command in a process group of its own; `.finish()` waits for it and checks its status."""
    started = []

    class Command(subprocess.Popen):
        def __init__(self, *words, program="bakeoff", **options):
            self._files = [tmp_path / f"command-{len(started)}.{stream}" for stream in ("out", "err")]
            arguments = [Path(sys.executable).with_name(program), *map(str, words)]
            with self._files[0].open("w") as out, self._files[1].open("w") as err:
                super().__init__(arguments, stdout=out, stderr=err, start_new_session=True, **options)
            started.append(self)

        out = property(lambda self: self._files[0].read_text())
        err = property(lambda self: self._files[1].read_text())

        def finish(self, status=0):
            assert self.wait(300) == status, self.err
            assert "Traceback" not in self.err, self.err
            return self

    yield Command
    for command in started:
        with suppress(ProcessLookupError):
            os.killpg(command.pid, signal.SIGKILL)
        command.wait()


@pytest.fixture
def wait_for():
    def wait(condition, seconds=120):
        give_up = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < give_up, "it never happened"
            time.sleep(0.05)
        return result

    return wait


@pytest.fixture
def hide_module(monkeypatch):
    """As if it were not installed. `None` in `sys.modules` would do, but trips SciPy's look for tensors."""
    import sys
    from importlib.machinery import PathFinder

    def hide(name):
        find = PathFinder.find_spec
        monkeypatch.delitem(sys.modules, name, raising=False)
        monkeypatch.setattr(
            PathFinder, "find_spec", lambda wanted, *rest: None if wanted == name else find(wanted, *rest)
        )

    return hide
