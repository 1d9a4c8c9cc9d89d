"""The real PgBouncer in transaction mode, with two sessions for all clients."""

from contextlib import ExitStack

import pytest

from bakeoff import objectives, studies
from bakeoff.storage.address import locate
from bakeoff.storage.engines import create_engine, create_on_server


@pytest.mark.parametrize("workers", [0, pytest.param(3, marks=pytest.mark.slow)])
def test_a_study_runs_and_leaves_nothing_in_the_shared_sessions(new_database, workers):
    url = new_database("pgbouncer")
    create_on_server(locate(url))  # PgBouncer would wait for a database that does not exist.
    problem = objectives.Function(lambda trial: trial.suggest_float("x", 0, 1))
    study = studies.tune(problem, name="s", trials=20, workers=workers, storage=url)
    assert study.trials.number.tolist() == list(range(20)) and len(study.verdicts) == 1
    assert len(next(iter(study.optuna.values())).trials) == 20

    engine = create_engine(locate(url))
    left = "SELECT current_setting('lock_timeout'), count(*) FROM pg_prepared_statements"
    with ExitStack() as stack:
        for _ in range(2):
            assert stack.enter_context(engine.connect()).exec_driver_sql(left).one() == ("0", 0)
    engine.dispose()
