"""Studies of awkward tables, as earlier releases stored them. `fixtures/make_awkward.py` made them."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from bakeoff import objectives, studies

RELEASES = Path(__file__).with_name("fixtures") / "awkward"
TABLES = ["awkward", "grouped", "ordered", "tested"]
CASES = [(release, name) for release in ("0.1.0", "0.2.0") for name in [*TABLES, "log", "labelled"]]
CASES += [("0.1.0", "blank-groups"), ("0.2.0", "logged")]
QUIET = {"workers": 0, "progress": False}


def unpacked(release):
    shutil.unpack_archive(RELEASES / f"{release}.zip")
    return json.loads(Path("expected.json").read_text())


def rerun_numbers(study):
    tracks = study.stored.history().tracks.values()
    return [
        plan.promoted_from
        for track in tracks
        for plan in track.plans().values()
        if plan.promoted_from is not None
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("release", "name"), CASES)
def test_it_opens_whole_predicts_the_same_and_resumes(release, name):
    case = unpacked(release)[name]
    study = studies.load(name)
    assert {key: study.summary()[key] for key in case["shown"]} == case["shown"]
    if case["predicted"] and name != "labelled" and name != "logged":  # A policy draws its arms.
        predicted = study.model.predictions(case["data"]).table.head()
        expected = pd.DataFrame(case["predicted"])
        pd.testing.assert_frame_equal(predicted, expected, check_dtype=False, atol=1e-4, rtol=1e-4)
    before = study.trials
    for more in 1, 2:
        study = studies.load(name).resume(trials=len(before) + more, data=case["data"], **QUIET)
    kept = ["contender", "number", "state", "value"]
    assert len(before[kept].merge(study.trials[kept])) == len(before) == len(study.trials) - 2
    # The log's items have an id, and a bandit's one fingerprint covers dates.
    is_retired = name == "log" or (release, name) == ("0.1.0", "labelled")
    assert bool(rerun_numbers(study)) == is_retired
    assert study.report(explain=False).stat().st_size > 10_000


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_a_study_without_a_model_has_its_best_settings_tried_again(release):
    unpacked(release)
    best = studies.load("unjudged").optuna["ridge"].best_params
    study = studies.load("unjudged").resume(trials=5, data="awkward.csv", **QUIET)
    again = study.optuna["ridge"].trials[2]
    assert again.params == best and again.value is not None


@pytest.mark.slow
@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_the_same_call_again_keeps_its_columns_and_its_verdict_until_there_are_new_trials(release):
    unpacked(release)
    problem = objectives.Table("awkward.csv", "y", metric="f1", models="lightgbm,ridge")
    model = studies.load("awkward").stored.model_bytes()
    study = studies.tune(problem, trials=5, **QUIET)
    assert study.stored.model_bytes() == model
    assert "row" in problem.column_plan.features and "row" not in study.column_plan.features
    assert studies.load("awkward").explain("awkward.csv", progress=False).importances[0]["feature"] == "size"


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_other_data_is_refused_and_changes_nothing(release):
    unpacked(release)
    before = studies.load("awkward").stored.record.spec
    changed = {"size": "1.5"} if release == "0.1.0" else {"mass": "7 kg"}
    pd.read_csv("awkward.csv", dtype=str).assign(**changed).to_csv("other.csv", index=False)
    with pytest.raises(objectives.InputError, match=r"the data \(.*(size|mass)"):
        studies.load("awkward").resume(trials=9, data="other.csv", **QUIET)
    assert studies.load("awkward").stored.record.spec == before


def test_f1_stays_that_of_the_class_that_the_first_release_took():
    unpacked("0.1.0")
    assert studies.load("awkward").resume(trials=7, data="awkward.csv", **QUIET).verdict.positive == "ok"


@pytest.mark.slow
def test_a_model_stays_until_its_leader_has_been_tried_again(monkeypatch):
    unpacked("0.2.0")
    monkeypatch.setattr("bakeoff.objectives.supervised.data.splits.sealed_rows", lambda rows: rows / 4)
    study = studies.load("awkward")
    model = study.stored.model_bytes()
    leader, other = (row.name for row in study.verdict.contenders if row.name in ("ridge", "lightgbm"))
    for name, trials, is_kept in (other, 8, True), (leader, 11, False):
        problem = objectives.Table("awkward.csv", "y", metric="f1", models=name)
        assert (studies.tune(problem, trials=trials, **QUIET).stored.model_bytes() == model) == is_kept


def test_a_study_that_is_asked_and_told_goes_on(cli):
    unpacked("0.2.0")
    assert json.loads(cli("ask", "external").out)["number"] == 1


def test_a_study_keeps_its_plan_and_its_rows_whatever_a_later_release_would_choose(make_table, monkeypatch):
    make_table().to_csv("rows.csv", index=False)
    first = studies.tune(objectives.Table("rows.csv", "y", models="ridge"), trials=2, **QUIET)
    sealed, plan = first.problem().splits.sealed, first.column_plan
    monkeypatch.setattr("bakeoff.objectives.supervised.data.splits.sealed_rows", lambda rows: rows / 2)
    monkeypatch.setattr(
        "bakeoff.objectives.reading.inference.propose", lambda *_, **__: objectives.reading.Text()
    )
    later = studies.tune(objectives.Table("rows.csv", "y", models="ridge"), trials=3, **QUIET)
    assert later.column_plan == plan and later.problem().splits.sealed.tolist() == sealed.tolist()
