"""These fail when a release of Optuna changes something private that the adapter relies on."""

import copy
import pickle
import re
from pathlib import Path

import numpy as np
import optuna
import pytest
import sqlalchemy as sa
from optuna.study import StudyDirection
from optuna.trial import TrialState, create_trial
from scipy import stats

from bakeoff.objectives.space import Choice, Float, Int
from bakeoff.storage.optuna_adapter import studies, tables, tpe, trials
from bakeoff.storage.optuna_adapter.running import LiveTrial, take_stop
from bakeoff.storage.optuna_adapter.views import TrialsView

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


def test_a_live_trial_hears_of_parameters_and_stops_and_can_be_copied():
    class View(TrialsView):
        def set_trial_param(self, *given):
            pass

    class Listening(LiveTrial):
        def check(self, name, distribution):
            heard.append(name)

    heard, frozen = [], create_trial(state=TrialState.RUNNING)
    study = View([StudyDirection.MINIMIZE], lambda: [frozen]).as_study(optuna.samplers.RandomSampler())
    trial = Listening(study, frozen)
    drawn = {"x": trial.suggest_float("x", 0, 1), "c": trial.suggest_categorical("c", "ab")}
    assert heard == ["x", "c"]
    assert frozen.params == drawn, "Optuna writes into the trial that the storage gave it"
    assert not take_stop(study)
    trial.study.stop()
    assert take_stop(study) and not take_stop(study)
    assert copy.deepcopy(trial) is trial
    sent = pickle.loads(pickle.dumps(trial))
    assert (sent.params, sent.distributions) == (drawn, trial.distributions)


@pytest.mark.parametrize("folder", ["algorithms", "objectives", "storage", "studies"])
def test_nothing_else_touches_optunas_private_names_or_tables(folder):
    private = re.compile(
        r"\boptuna[\w.]*\._\w|from optuna\S* import _|"
        r"\._(trial_id|stop_flag|thread_local|storage\.|suggest\()"
        r"|(study|sampler|pruner)\._[a-z]|optuna_adapter\.tables"
    )
    files = [file for file in (ROOT / folder).rglob("*.py") if "optuna_adapter" not in file.parts]
    assert [file.name for file in files if private.search(file.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize("count", [0, 1, 2, 40, 150])
def test_the_quick_estimator_has_the_density_and_the_draws_of_optunas(count):
    from optuna.samplers._tpe.parzen_estimator import _ParzenEstimator

    space = {
        "plain": Float(-5, 5),
        "log": Float(1e-4, 1, log=True),
        "choice": Choice("abc"),
        "steps": Float(0, 1, step=0.25),
        "whole": Int(1, 60, log=True),
    }
    source = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    for _ in range(count):
        source.ask(space)
    reference, sampler = optuna.samplers.TPESampler(), optuna.samplers.TPESampler()
    tpe.speed_up(sampler, space)
    assert sampler.infer_relative_search_space(source, None) == space
    theirs, ours = (
        each._build_parzen_estimator(source, space, source.trials, False) for each in (reference, sampler)
    )
    assert (type(theirs), type(ours)) == (_ParzenEstimator, tpe.QuickEstimator)
    expected, drawn = (each.sample(np.random.RandomState(0), 2000) for each in (theirs, ours))
    assert ours.log_pdf(drawn) == pytest.approx(theirs.log_pdf(drawn))
    for name in space:
        assert stats.ks_2samp(expected[name], drawn[name], method="asymp").pvalue > 1e-3
