import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC

from bakeoff import studies
from bakeoff.objectives import Estimator, Float, Function, InputError, Table
from bakeoff.studies.verdict.record import Standing, Verdict
from bakeoff.studies.verdict.wording import sentence


def tune(problem, trials=8, **options):
    return studies.tune(problem, trials=trials, workers=0, progress=False, **options)


@pytest.mark.parametrize(("task", "order_by"), [("skewed", None), ("multiclass", "day")])
def test_sealed_labels_change_no_trial_and_no_winner(make_table, task, order_by):
    """They are scrambled in the user's table, so that reading and inference are tested too."""

    def run(name, scramble):
        table = make_table(task).assign(**{"day": np.arange(200)} if order_by else {})
        options = {"models": ["lightgbm", "ridge", "svm"], "order_by": order_by}
        sealed = Table(table, "y", **options).splits.sealed
        if scramble:
            table.loc[sealed, "y"] = np.random.default_rng(0).permutation(table["y"])[: len(sealed)]
        problem = Table(table, "y", **options)
        assert problem.splits.sealed.tolist() == sealed.tolist()
        study = tune(problem, 8, name=name)
        return study.trials.filter(regex="^(contender|number|state|value|params_)"), study.verdict

    (trials, verdict), (other_trials, other_verdict) = run("true", False), run("scrambled", True)
    pd.testing.assert_frame_equal(trials, other_trials)
    assert [(row.name, row.search_score, row.params) for row in verdict.contenders] == [
        (row.name, row.search_score, row.params) for row in other_verdict.contenders
    ]
    assert other_verdict.score > 1.5 * verdict.score


def test_only_a_verdict_opens_the_sealed_labels(make_table):
    problem = Table(make_table("regression"), "y", models=["ridge"])
    problem.contenders["ridge"].evaluate({})
    assert np.isnan(problem.target.y[problem.splits.sealed]).all()
    assert problem.sealed.looks == 0
    assert tune(problem, 3).verdict.looks == problem.sealed.looks == 1


def test_the_score_is_the_shipped_models_and_not_its_folds():
    """The nearest rows give the answer, so every further row helps."""
    rng = np.random.default_rng(0)

    def rows(count):
        table = pd.DataFrame(rng.random((count, 2)), columns=["a", "b"])
        return table.assign(y=np.sin(20 * table.a) * np.cos(20 * table.b))

    nearest = Estimator(KNeighborsRegressor(60), name="nearest")
    study, new = tune(Table(rows(10_000), "y", models=[nearest]), 1), rows(10_000)
    truth = np.sqrt(np.mean((study.model.predict(new) - new.y) ** 2))
    assert study.verdict.score == pytest.approx(truth, rel=0.1)
    assert study.verdict.contenders[0].score > 1.15 * truth


def test_blending_and_tuning_each_get_their_own_credit():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(1300, 10))).add_prefix("x")
    table["y"] = table.iloc[:, 1:].sum(axis=1) + 4 * (table.x0.abs() > 0.7) + rng.normal(0, 0.2, 1300)
    own = [Estimator(Ridge(), name="line"), Estimator(ExtraTreesRegressor(20), name="forest")]
    verdict = tune(Table(table, "y", models=own), 2).verdict
    assert (verdict.contenders[0].gain, verdict.blending_gain_interval[0] > 0) == (0, True)
    assert "tuning gained nothing measurable over the defaults; blending gained" in verdict.sentence


@pytest.mark.parametrize("how", ["space", "estimator"])
def test_the_default_is_the_untuned_model_even_outside_the_space(make_table, how):
    def default_score(name, ranges=None, **options):
        model = "ridge" if how == "space" else Estimator(Ridge(), ranges, name="own")
        study = tune(Table(make_table("regression"), "y", models=[model]), 2, name=name, **options)
        return study.verdict.contenders[0].default_score

    narrow = {"space": {"ridge": {"alpha": {"low": 5.0, "high": 9.0}}}} if how == "space" else {}
    assert default_score("narrow", {"alpha": Float(500, 900)}, **narrow) == default_score("plain")


@pytest.mark.slow
def test_a_rerun_without_the_ensemble_ships_the_family_that_it_names(make_table):
    def winner(*models):
        return tune(Table(make_table("regression"), "y", models=models, ensemble=False), 3).verdict.winner

    assert [winner("ridge", "extra_trees"), winner("extra_trees"), winner("ridge")] == [
        "ridge",
        "extra_trees",
        "ridge",
    ]


@pytest.mark.parametrize(
    ("model", "labels"),
    [(SVC, [False, True]), (LogisticRegression, [1, 2]), (LogisticRegression, ["b", "a"])],
)
def test_an_estimators_class_weights_decide_as_they_do_alone(make_table, model, labels):
    table = make_table(rows=400).assign(y=lambda rows: rows.x + 1.5 * rows.noise.fillna(0) > 1.5)[["x", "y"]]
    table["y"] = np.where(table.y, labels[1], labels[0])
    weighted = model(class_weight={labels[0]: 1, labels[1]: 8})
    study = tune(Table(table, "y", models=[Estimator(weighted, encode=False)], metric="roc_auc"), 1)
    assert (study.model.predict(table) == weighted.fit(table[["x"]], table.y).predict(table[["x"]])).all()


class Sluggish(KNeighborsRegressor):
    def predict(self, X):
        time.sleep(0.25)
        return super().predict(X)


@pytest.mark.slow
def test_a_latency_limit_keeps_a_slow_leader_from_shipping():
    table = pd.DataFrame({"x": np.linspace(-1, 1, 300)}).assign(y=lambda rows: rows.x + np.sin(30 * rows.x))

    def verdict(**options):
        problem = Table(table, "y", models=[Estimator(Sluggish(), name="slow"), "ridge"], cv=2, **options)
        return tune(problem, 2).verdict

    assert "slow" in [(free := verdict()).winner, *(label.split()[0] for label in free.contenders[0].params)]
    assert verdict(max_latency="200ms").winner == "ridge"
    with pytest.raises(InputError, match="No contender's best trials predict a row within"):
        verdict(max_latency="1us")
    with pytest.raises(InputError, match="such as 500us or 2ms"):
        verdict(max_latency="2")


def sentence_on(rows, table):
    aim = {"metric": "loss", "metric_label": "loss", "direction": "minimize", "directions": ["minimize"]}
    aim |= {"score": rows[0].score, "tied": [row.name for row in rows if row.standing == "tied"]}
    return sentence(Table(table, "y"), Verdict(sentence="", contenders=rows, baseline="baseline", **aim))


@pytest.mark.parametrize(
    ("most_lost", "opening", "advice"),
    [
        (0.03, "svm and ridge are tied;", "ridge is much cheaper to run and loses 0.030 at most"),
        (0.9, "svm leads, and whether ridge is as good is undecided;", None),
    ],
)
def test_a_cheaper_contender_is_advised_only_if_it_loses_little(make_table, most_lost, opening, advice):
    score = {"score": 1.0, "interval": (0.9, 1.1)}
    gap = {"difference": 0.01, "difference_interval": (-0.01, most_lost)}
    rows = [
        Standing(name="svm", trials=1, standing="winner", predict_seconds=1.0, **score),
        Standing(name="ridge", trials=1, standing="tied", predict_seconds=0.01, **gap),
        Standing(name="baseline", trials=1, standing="worse", difference=2.0),
    ]
    said = sentence_on(rows, make_table())
    assert said.startswith(opening)
    assert advice in said if advice else "cheaper" not in said


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_on_noise_nothing_beats_the_baseline(make_table, seed):
    table = make_table().assign(y=np.random.default_rng(seed + 5).integers(2, size=200))
    assert tune(Table(table, "y", models=["lightgbm", "svm"])).verdict.sentence.startswith(
        "nothing beat the baseline"
    )


@pytest.mark.slow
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
        Standing(
            name="baseline", trials=1, standing="tied", difference=-0.1, difference_interval=(-0.3, 0.1)
        ),
    ]
    assert sentence_on(rows, make_table()).startswith(opening)


def test_a_search_score_is_not_passed_off_as_the_score(make_table):
    table = make_table()
    verdict = tune(Table(table[1:], "y", models=["ridge"], test=table[:1]), 1).verdict
    assert verdict.sentence.startswith(
        "not enough evidence: only 1 row could be sealed; ridge led the search"
    )


def test_like_contenders_are_tied(make_table):
    verdict = tune(Table(make_table("regression"), "y", models=["ridge", "lasso"], ensemble=False), 3).verdict
    assert {verdict.winner, *verdict.tied} == {"ridge", "lasso"}
    assert "; tuning gained nothing measurable over the defaults" in verdict.sentence


def test_thin_evidence_is_called_thin(make_table):
    verdict = tune(Table(make_table(rows=30), "y", models=["ridge"]), 2).verdict
    assert verdict.sentence.startswith("not enough evidence: only 6 rows could be sealed")


@pytest.mark.slow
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


@pytest.mark.slow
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


def test_a_command_that_joins_with_another_contender_shares_budget_and_verdict(make_table, wait_for):
    def until_joined(study, trial):
        if trial.number == 0 and study.study_name.endswith("ridge"):
            joined.append(pool.submit(tune, Table(make_table("regression"), "y", models=["lasso"]), 8))
            wait_for(lambda: "lasso" in set(studies.load("y").trials.contender))

    joined = []
    with ThreadPoolExecutor() as pool:
        tune(Table(make_table("regression"), "y", models=["ridge"]), 8, callbacks=[until_joined])
    study = joined[0].result()
    assert (len(study.trials), len(study.verdicts)) == (8, 1)
    assert {row.name for row in study.verdict.contenders if row.standing} >= {"ridge", "lasso"}


def test_failures_that_filled_the_budget_are_tried_again():
    def objective(trial):
        return trial.suggest_categorical("x", [1, 2, 3]) + int(Path("offset").read_text())

    with pytest.raises(InputError, match="3 failed"):
        tune(Function(objective), 3)
    Path("offset").write_text("10")
    assert sorted(tune(Function(objective), 3).trials.value) == [11, 12, 13]


def test_a_contender_can_join_later(make_table):
    tune(Table(make_table(), "y", models=["ridge"]), 3)
    study = tune(Table(make_table(), "y", models=["svm"]), 5)
    assert {row.name: row.trials for row in study.verdict.contenders}.items() >= {
        "ridge": 2,
        "svm": 2,
    }.items()
