"""These fail when a release of Optuna changes something private that the adapter relies on."""

import copy
import pickle
import re
from pathlib import Path

import optuna
import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st
from optuna.trial import create_trial

from bakeoff.objectives import Function
from bakeoff.objectives.space import Choice, Float, Int, contains
from bakeoff.storage.optuna_adapter import studies, tables, trials
from bakeoff.studies import tune

FOLDERS = ["algorithms", "objectives", "storage", "studies"]
ROOT = Path(__file__).parents[2]


def layout(engine):
    found = sa.inspect(engine)
    with engine.connect() as connection:
        stamps = [
            connection.exec_driver_sql(f"SELECT {column} FROM {table}").all()
            for column, table in [("*", "version_info"), ("*", "alembic_version")]
        ]
    return stamps, {
        table: (
            {each["name"]: (str(each["type"]), each["nullable"]) for each in found.get_columns(table)},
            [each["column_names"] for each in found.get_unique_constraints(table)],
            [(each["name"], each["column_names"], each["unique"]) for each in found.get_indexes(table)],
            [(each["constrained_columns"], each["referred_table"]) for each in found.get_foreign_keys(table)],
        )
        for table in found.get_table_names()
    }


def test_our_declaration_makes_the_tables_that_optuna_makes(tmp_path):
    theirs = optuna.storages.RDBStorage(f"sqlite:///{tmp_path}/theirs.db").engine
    ours = sa.create_engine(f"sqlite:///{tmp_path}/ours.db")
    with ours.begin() as connection:
        tables.create(connection)
    assert layout(ours) == layout(theirs)


def test_enumerations_have_optunas_names_and_members():
    from optuna.storages._rdb.models import BaseModel

    def enumerations(metadata):
        columns = [column for table in metadata.tables.values() for column in table.columns]
        return {each.type.name: each.type.enums for each in columns if isinstance(each.type, sa.Enum)}

    assert enumerations(tables.metadata) == enumerations(BaseModel.metadata)


def test_what_optuna_wrote_reads_the_same_here(tmp_path):
    storage = optuna.storages.RDBStorage(f"sqlite:///{tmp_path}/theirs.db")
    study = optuna.create_study(storage=storage, study_name="s")
    study.enqueue_trial({"x": 0.5})
    study.optimize(lambda trial: trial.report(float("inf"), 3) or trial.suggest_float("x", 0, 1), n_trials=2)
    with storage.engine.connect() as connection:
        found = [trial for _, trial in trials.read(connection, studies.ids(connection, ["s"]).values())]
    assert found == study.trials
    assert found[0].system_attrs == {studies.ENQUEUED: {"x": 0.5}}
    assert [storage.get_trial(trials.id_of(trial)).number for trial in found] == [0, 1]


def test_a_trial_keeps_what_it_draws_and_can_be_copied_and_pickled():
    seen = []

    def objective(trial):
        drawn = {"x": trial.suggest_float("x", 0, 1), "c": trial.suggest_categorical("c", "ab")}
        sent = pickle.loads(pickle.dumps(trial))
        seen.append((drawn, trial.distributions, sent, copy.deepcopy(trial) is trial))
        trial.study.stop()
        return 0

    study = tune(Function(objective, repeats=0), name="s", trials=3, progress=False)
    ((drawn, distributions, sent, is_its_own_copy),) = seen
    assert study.best_params == drawn, "Optuna writes into the trial that the storage gave it"
    assert (sent.params, sent.distributions, sent.number) == (drawn, distributions, 0)
    assert sent.suggest_float("x", 0, 1) == drawn["x"] and sent.study.study_name == "s/objective"
    assert is_its_own_copy


@given(
    st.sampled_from(
        [Float(0, 1), Float(0, 1, step=0.1), Int(1, 9, step=2), Int(1, 9, log=True), Choice([1, "a"])]
    ),
    st.integers(-1, 11) | st.integers(-1, 22).map(lambda each: each * 0.05) | st.just("a"),
)
def test_a_range_contains_what_optuna_would_store_in_it(values, value):
    try:
        create_trial(value=0, params={"x": value}, distributions={"x": values})
    except ValueError:
        assert not contains(values, value)
    else:
        assert contains(values, value)


def test_none_of_optunas_private_modules_is_imported():
    sources = [file for folder in FOLDERS for file in (ROOT / folder).rglob("*.py")]
    private = re.compile(r"(from|import) optuna[\w.]*(\._| import _)")
    assert [file.name for file in sources if private.search(file.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize("folder", FOLDERS)
def test_nothing_else_touches_optunas_private_names_or_tables(folder):
    private = re.compile(
        r"\boptuna[\w.]*\._\w|from optuna\S* import _|"
        r"\._(trial_id|stop_flag|thread_local|storage\.|suggest\()"
        r"|(study|sampler|pruner)\._[a-z]|optuna_adapter\.tables"
    )
    files = [file for file in (ROOT / folder).rglob("*.py") if "optuna_adapter" not in file.parts]
    assert [file.name for file in files if private.search(file.read_text(encoding="utf-8"))] == []
