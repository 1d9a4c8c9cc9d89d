import numpy as np
import pandas as pd
import pytest

from bakeoff import studies
from bakeoff.objectives import Table
from bakeoff.objectives.problem import Judgement
from bakeoff.studies.verdict.record import Standing
from bakeoff.studies.verdict.wording import sentence


def tune(problem, trials=8, **options):
    return studies.tune(problem, trials=trials, workers=0, progress=False, **options)


def test_sealed_labels_change_no_trial_and_no_winner(make_table):
    def run(name, scramble):
        problem = Table(make_table("skewed"), "y", models=["lightgbm", "ridge", "svm"])
        if scramble:
            problem.target.y[problem.splits.sealed] = np.random.default_rng(0).normal(size=40)
        study = tune(problem, 14, name=name)
        return study.trials.filter(regex="^(contender|number|state|value|params_)"), study.verdict

    (trials, verdict), (other_trials, other_verdict) = run("true", False), run("scrambled", True)
    pd.testing.assert_frame_equal(trials, other_trials)
    assert [(row.name, row.search_score, row.params) for row in verdict.contenders] == [
        (row.name, row.search_score, row.params) for row in other_verdict.contenders
    ]
    assert other_verdict.score > 1.5 * verdict.score


@pytest.mark.parametrize("seed", range(3))
def test_on_noise_nothing_beats_the_baseline(make_table, seed):
    table = make_table().assign(y=np.random.default_rng(seed + 5).integers(2, size=200))
    assert tune(Table(table, "y", models=["lightgbm", "svm"])).verdict.sentence.startswith(
        "nothing beat the baseline"
    )


def test_standings_follow_the_metrics_direction(make_table):
    table = make_table(rows=1200)
    table["y"] = table["x"] * table["noise"].fillna(1) > 0
    verdict = tune(
        Table(table, "y", models=["lightgbm", "ridge"], metric="roc_auc", ensemble=False), 3
    ).verdict
    rows = {row.name: row for row in verdict.contenders}
    assert (verdict.winner, verdict.direction, verdict.tied) == ("lightgbm", "maximize", [])
    assert rows["ridge"].standing == rows["baseline"].standing == "worse"
    assert rows["ridge"].difference == pytest.approx(rows["ridge"].score - rows["lightgbm"].score)
    assert rows["ridge"].difference_interval[1] < 0
    assert verdict.sentence.startswith("lightgbm wins; expect ROC AUC")


@pytest.mark.parametrize(
    ("interval", "opening"),
    [
        ((-0.5, -0.3), "svm won the search, but ridge did better"),
        ((-0.5, -0.05), "nothing beat the baseline"),
    ],
)
def test_a_rival_that_beat_the_baseline_is_not_called_nothing(make_table, interval, opening):
    rows = [
        Standing(name="svm", trials=1, standing="winner", score=1.0, interval=(0.9, 1.1)),
        Standing(name="ridge", trials=1, standing="better", difference_interval=interval),
        Standing(name="baseline", trials=1, standing="tied", difference=-0.1),
    ]
    assert sentence(Table(make_table(), "y"), Judgement("svm", {}, None), rows).startswith(opening)


def test_a_search_score_is_not_passed_off_as_the_score(make_table):
    table = make_table()
    verdict = tune(Table(table[1:], "y", models=["ridge"], test=table[:1]), 1).verdict
    assert verdict.sentence.startswith(
        "not enough evidence: only 1 row could be sealed; ridge led the search"
    )


def test_like_contenders_are_tied(make_table):
    verdict = tune(Table(make_table("regression"), "y", models=["ridge", "lasso"], ensemble=False), 3).verdict
    assert {verdict.winner, *verdict.tied} == {"ridge", "lasso"}
    assert verdict.sentence.endswith("tuning gained nothing measurable over the defaults")


def test_thin_evidence_is_called_thin(make_table):
    verdict = tune(Table(make_table(rows=30), "y", models=["ridge"]), 2).verdict
    assert verdict.sentence.startswith("not enough evidence: only 6 rows could be sealed")


@pytest.mark.parametrize("metric", ["log_loss", "roc_auc"])
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_class_of_two_rows_works(make_table, task, metric):
    table = make_table(task, rows=120)
    table["y"] = ["rare"] * 2 + (["common"] * 118 if task == "binary" else table["y"][2:].tolist())
    study = tune(Table(table, "y", models=["lightgbm", "svm", "lasso"], metric=metric), 4)
    assert study.summary()["trials"]["failed"] == 0
    assert "probability_rare" in study.predict(table)


def test_verdicts_are_appended_and_looks_counted(make_table):
    study = tune(Table(make_table(), "y", models=["ridge", "svm"]), 3)
    first = study.verdict
    assert study.resume(trials=3, workers=0).verdicts == [first]
    earlier, latest = study.resume(trials=6, workers=0).verdicts
    assert (earlier, latest.looks) == (first, 2)


def test_ensembles_survive_a_resume_and_can_be_switched_off(make_table):
    def names(trials, **options):
        problem = Table(make_table("skewed"), "y", models=["lightgbm", "svm", "ridge"], **options)
        return {row.name: row for row in tune(problem, trials).verdict.contenders}

    assert {"ensemble", "stack"} <= names(4).keys()
    rows = names(7)
    assert rows["ensemble"].predict_seconds > 0
    assert sum(rows["ensemble"].params.values()) == pytest.approx(1)
    assert not {"ensemble", "stack"} & names(7, ensemble=False).keys()


def test_a_small_budget_names_what_it_left_out(make_table):
    verdict = tune(Table(make_table(), "y", models=["ridge", "svm", "lasso"]), 1).verdict
    assert verdict.untried == ["svm", "lasso"]
    assert [row.name for row in verdict.contenders] == ["ridge", "baseline"]


def test_a_contender_can_join_later(make_table):
    tune(Table(make_table(), "y", models=["ridge"]), 3)
    study = tune(Table(make_table(), "y", models=["svm"]), 5)
    assert {row.name: row.trials for row in study.verdict.contenders}.items() >= {
        "ridge": 2,
        "svm": 2,
    }.items()
