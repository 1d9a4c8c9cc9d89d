import numpy as np
import pandas as pd
import pytest

from bakeoff import objectives, studies


@pytest.fixture(scope="session")
def rows_of(make_table):
    """With an identifier and a region, neither of which matters."""

    def make(task, rows=400, seed=0):
        regions = np.random.default_rng(seed + 100).choice(["north", "south", "east"], rows)
        return make_table(task, rows, seed).assign(
            region=regions, id=[f"{seed}-{at:05}" for at in range(rows)]
        )

    return make


@pytest.fixture
def tuned_on(rows_of):
    def tune(task="binary", *, name="study", table=None, trials=1, **settings):
        (rows_of(task) if table is None else table).to_csv(f"{name}.csv", index=False)
        problem = objectives.Table(f"{name}.csv", "y", **{"models": "ridge", "drop": "id"} | settings)
        studies.tune(problem, trials=trials, workers=0, progress=False)
        return studies.load(name)

    return tune


@pytest.fixture
def printed(cli):
    """The table that a command prints as CSV."""
    import io

    return lambda *words: pd.read_csv(io.StringIO(cli(*words).out))
