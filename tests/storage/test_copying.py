from dataclasses import replace

import pytest
from optuna.trial import TrialState

from bakeoff import objectives, studies
from bakeoff.storage import artifacts, leases
from bakeoff.storage.errors import StorageError
from bakeoff.storage.leases import Lease
from bakeoff.storage.optuna_adapter import trials

MODEL = bytes(range(256)) * 20_000


def objective(trial):
    x = trial.suggest_float("x", 0, 1)
    trial.study.set_user_attr("note", "kept")
    trial.set_user_attr("curve", [x] * 50)
    trial.report(float("nan"), 0)
    return 1 / trial.suggest_int("n", 0, 2) + x


def tuned(storage=None, count=8):
    return studies.tune(objectives.Function(objective), trials=count, storage=storage, progress=False)


def contents(study):
    plain = study.optuna["objective"]
    every = [repr({**vars(trial), "_trial_id": None}) for trial in plain.trials]
    return study.summary(), study.stored.record.spec, every, plain.user_attrs, study.stored.artifact("model")


@pytest.mark.parametrize(
    "route",
    [
        ("sqlite", "sqlite"),
        ("sqlite", "postgres", "postgres", "mysql", "mysql", "sqlite", "mysql", "postgres", "sqlite"),
    ],
    ids=["files", "every pair"],
)
def test_a_study_arrives_whole_and_goes_on_as_it_would_have(route, new_database):
    first, *others = map(new_database, route)
    original = study = tuned(first)
    study.stored.database.write(lambda tx: artifacts.put(tx, original.stored.record.id, "model", MODEL))
    for storage in others:
        studies.tune(objectives.Function(objective), name="there", trials=2, storage=storage)  # Ids shift.
        study = study.copy_to(storage)
        assert contents(study) == contents(original)
    assert study.resume(trials=14).trials.params_x.equals(original.resume(trials=14).trials.params_x)


def test_a_study_is_never_copied_over_another_or_itself():
    study = tuned()
    before = contents(study)
    with pytest.raises(StorageError, match="already has a study named 'objective'"):
        study.copy_to("bakeoff.db")
    assert contents(study) == before


def test_a_failed_copy_leaves_nothing(any_database, monkeypatch):
    study = tuned()
    study.stored.database.write(lambda tx: hold_a_trial(tx, study, grace=-1))
    monkeypatch.setattr(
        "bakeoff.storage.optuna_adapter.studies.withdraw_trial", lambda *_: 1 / 0
    )  # Its last step.
    with pytest.raises(ZeroDivisionError):
        study.copy_to(any_database)
    assert studies.names(storage=any_database) == []
    monkeypatch.undo()
    copy = study.copy_to(any_database)
    assert [trial.state != TrialState.RUNNING for trial in copy.optuna["objective"].trials] == [True] * 8


def test_a_running_study_is_neither_copied_nor_deleted(cli):
    study = tuned()
    study.stored.database.write(lambda tx: hold_a_trial(tx, study, grace=600))
    assert "is running" in cli("copy", "objective", "--to", "other.db", status=2).err
    assert "is running" in cli("delete", "objective", "--yes", status=2).err


def hold_a_trial(tx, study, *, grace):
    record = studies.load(study.name, storage=study.stored.address).stored.record
    trial = trials.begin(tx, record.optuna_ids["objective"], 8, waiting=None)
    leases.take(tx, replace(Lease(record.id, grace), machine="far"), "searching", trial_id=trial._trial_id)
