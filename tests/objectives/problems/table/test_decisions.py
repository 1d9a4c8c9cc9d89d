"""Weights, metrics, costs and monotony, from the table to the shipped model."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.neighbors import KNeighborsRegressor

from bakeoff import studies
from bakeoff.objectives import Estimator, InputError, Table, families


def tune(*arguments, trials=1, **settings):
    problem = Table(*arguments, **{"models": ["ridge"], "cv": 2} | settings)
    return studies.tune(problem, name="study", trials=trials, workers=0, progress=False)


def payments(rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows)})
    is_fraud = rng.random(rows) < 1 / (1 + np.exp(4 - 3 * table.a))
    return table.assign(y=np.where(is_fraud, "fraud", "ok"))


def prices(rows=800, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.normal(size=rows)})
    return table.assign(y=np.exp(2 + table.a + 0.7 * rng.normal(size=rows)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "family",
    [*families.DEFAULT, "baseline", Estimator(KNeighborsRegressor(30))],
    ids=lambda each: getattr(each, "name", each),
)
def test_every_family_heeds_the_weights(family):
    if isinstance(family, str) and not families.built_in()[family].is_installed:
        pytest.skip("not installed")
    rng = np.random.default_rng(0)
    is_heavy = rng.random(400) < 0.5
    table = pd.DataFrame({"x": rng.normal(size=400), "y": is_heavy + rng.normal(0, 0.1, 400)})
    problem = Table(table.assign(w=np.where(is_heavy, 9, 1)), "y", weight="w", models=[family], cv=2)
    params = {"min_samples_leaf": 20} if family == "extra_trees" else {}  # A leaf of one row weighs nothing.
    outputs = next(iter(problem.contenders.values())).evaluate(params).arrays["sealed"]
    assert problem.encoder.columns == ["x"]
    assert outputs.mean() == pytest.approx(0.9, abs=0.12)


def test_the_score_on_a_test_file_is_the_weighted_one_of_the_shipped_decisions():
    train, test = (each.assign(w=1 + 4 * (each.b > 0)) for each in (payments(), payments(seed=1)))
    study = tune(train, "y", weight="w", test=test, metric="f1")
    decided = study.predict(test)["prediction"]
    assert study.verdict.positive == "fraud"
    assert study.verdict.score == pytest.approx(
        sk.f1_score(test.y, decided, pos_label="fraud", sample_weight=test.w)
    )


def test_costs_set_the_threshold_that_ships(cli):
    payments().to_csv("pay.csv", index=False)
    words = ["tune", "table", "pay.csv", "--target", "y", "--models", "ridge", "--trials", 1, "--workers", 0]
    shown = json.loads(cli(*words, "--costs", "fp=1,fn=19", "--json").out)
    predicted = pd.DataFrame(json.loads(cli("predict", "pay", "pay.csv", "--json").out))
    assert (shown["metric"], shown["costs"]) == ("cost", [[0, 19], [1, 0]])
    assert 0.02 < shown["threshold"] < 0.1
    assert "predicts fraud above a threshold" in shown["sentence"]
    assert ((predicted.prediction == "fraud") == (predicted.probability_fraud > shown["threshold"])).all()
    Path("costs.csv").write_text("actual,ok,fraud\nok,0,1\nfraud,19,0\n", encoding="utf-8")
    cli(*words, "--costs", "costs.csv")
    later = json.loads(cli(*words, "--costs", "fp=1,fn=5", "--json").out)
    assert later["costs"] == [[0, 5], [1, 0]] and later["threshold"] > shown["threshold"]


def test_among_three_classes_a_dear_miss_is_avoided(make_table):
    table = make_table("multiclass")
    pairs = [(a, b, 50 if a == "high" else 1) for a in table.y.unique() for b in table.y.unique() if a != b]
    pd.DataFrame(pairs, columns=["actual", "predicted", "cost"]).to_csv("costs.csv", index=False)
    predicted = tune(table, "y", costs="costs.csv").predict(table)
    assert (predicted.prediction[predicted.probability_high > 0.1] == "high").all()


def test_the_least_precision_holds_on_new_rows():
    new = payments(20_000, seed=1)
    flagged = tune(payments(4000), "y", metric="recall", min_precision=0.9).predict(new).prediction == "fraud"
    assert (new.y[flagged] == "fraud").mean() > 0.88
    assert flagged[new.y == "fraud"].mean() > 0.2


@pytest.mark.parametrize(("positive", "flagged"), [(None, "fraud"), ("OK", "ok")])
def test_the_positive_class_is_the_rarer_unless_named(positive, flagged):
    problem = Table(payments(), "y", metric="average_precision", positive=positive)
    assert problem.target.classes[problem.validation.scorer.positive] == flagged


@pytest.mark.slow
@pytest.mark.parametrize("family", ["ridge", "lightgbm"])
@pytest.mark.parametrize(
    ("metric", "best"),
    [("rmsle", 0.03), ("mape", -0.49), ("pinball", 0.7 * 1.28)],
    ids=lambda each: str(each)[:7],
)
def test_a_fit_aims_at_what_the_metric_rewards(family, metric, best):
    """`best` is the best prediction's logarithm, less the median's."""
    quantile = 0.9 if metric == "pinball" else None
    study, new = (
        tune(prices(), "y", metric=metric, quantile=quantile, models=[family], trials=3),
        prices(5000, 1),
    )
    scorer, y = study.problem().validation.scorer, new.y.to_numpy()
    ideal = scorer(y, np.exp(2 + new[["a"]].to_numpy() + best))
    assert scorer(y, study.model.predict(new)[:, None]) < 1.3 * ideal


@pytest.mark.slow
def test_a_metric_in_a_file_is_found_aimed_at_and_guarded(cli):
    prices().to_csv("prices.csv", index=False)
    code = "def short(y, guess):\n    return (abs(y - guess) * {} ** (y > guess)).mean()"
    Path("own.py").write_text(code.format(9), encoding="utf-8")
    words = [
        "tune",
        "table",
        "prices.csv",
        "--target",
        "y",
        "--metric",
        "own.py:short",
        "--models",
        "lightgbm",
        "--trials",
        "1",
        "--workers",
        "0",
    ]
    shown = json.loads(cli(*words, "--json").out)
    assert (shown["metric"], shown["direction"]) == ("short", "minimize")
    assert (studies.load("prices").model.predict(prices(seed=1)) > prices(seed=1).y).mean() > 0.8
    cli("export", "prices", "-o", "own.py", status=2)
    cli("resume", "prices", "--trials", 2, "--workers", 0)
    Path("own.py").write_text(code.format(3), encoding="utf-8")
    assert "metric's code" in cli(*words, status=2).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("own", "built_in", "sign"),
    [
        (sk.make_scorer(sk.f1_score, pos_label="fraud"), "f1", 1),
        (sk.matthews_corrcoef, "mcc", 1),
        ("neg_log_loss", "log_loss", -1),
        (lambda y_true, y_score: sk.roc_auc_score(y_true, y_score), "roc_auc", 1),
    ],
)
def test_a_users_metric_scores_as_the_built_in_one(own, built_in, sign):
    theirs, ours = (
        Table(payments(400), "y", metric=each, models=["ridge"], cv=2) for each in (own, built_in)
    )
    values = [each.contenders["ridge"].evaluate({}).value for each in (theirs, ours)]
    assert (theirs.direction, theirs.validation.scorer.takes) == ("maximize", ours.validation.scorer.takes)
    assert sign * values[0] == pytest.approx(
        values[1], abs=0.04 if ours.validation.scorer.takes == "labels" else 1e-6
    )


@pytest.mark.slow
@pytest.mark.parametrize("task", ["binary", "skewed"])
def test_monotony_holds_on_random_rows_although_the_data_breaks_it(make_table, task):
    table = make_table(task, rows=500).assign(x=lambda rows: rows.x + np.sin(4 * rows.x))
    metric = "pinball" if task == "skewed" else None
    study = tune(table, "y", monotone="x=+,noise=-", models=None, metric=metric, trials=5)
    assert "Left out, as they cannot obey --monotone: ridge" in " ".join(study.summary()["notes"])
    rng, rows = np.random.default_rng(1), make_table(rows=3000, seed=1)
    refitted = studies.load("study").model.fit(table, table.y)
    for model in study.model, refitted:
        output = (
            model.predict if task == "skewed" else lambda new, model=model: model.predict_proba(new)[:, 1]
        )
        for column, sign in ("x", 1), ("noise", -1):
            moved = rows.assign(**{column: rows[column] + rng.exponential(size=len(rows))})
            assert (sign * (output(moved) - output(rows))).min() >= -1e-12
        assert output(rows).std() > 0.1


def test_risk_is_that_of_the_rarer_class_wherever_the_alphabet_puts_it():
    study = tune(payments(), "y", monotone={"a": 1}, models=["lightgbm"])
    low, high = study.predict(pd.DataFrame({"a": [-1, 2], "b": 0})).probability_fraud
    assert high > 0.5 > low


def broken(y_true, y_pred):
    raise KeyError("amount")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"weight": "b"}, "weight of 0 or more"),
        ({"weight": np.append(np.ones(199), np.nan)}, "weight of 0 or more"),
        ({"weight": np.zeros(200)}, "Every weight"),
        ({"weight": "y"}, "cannot also be"),
        ({"target": "a", "metric": "rmsle"}, "negative values"),
        ({"target": "zeros", "metric": "mape"}, "is 0 in some rows"),
        ({"target": "a", "metric": "pinball", "quantile": 90}, "between 0 and 1"),
        ({"target": "a", "metric": "mae", "quantile": 0.9}, "goes with --metric pinball"),
        ({"target": "a", "costs": "fp=1,fn=5"}, "does not suit a regression"),
        ({"costs": {("fraud", "ok"): 5, ("ok", "scam"): 1}}, "no class of 'y' named 'scam'"),
        ({"costs": "fn=5"}, "lacks that of taking 'ok' for 'fraud'"),
        ({"costs": "fp=1,fn=lots"}, "no number"),
        ({"costs": "fp=1,fn=-5"}, "must cost more"),
        ({"costs": "fp=1,fn=5", "metric": "f1"}, "goes with --metric cost"),
        ({"metric": "f1", "min_precision": 0.9}, "goes with --metric recall"),
        ({"metric": "f1", "direction": "minimize"}, "Leave out --direction"),
        ({"positive": "frawd"}, "Did you mean 'fraud'"),
        ({"metric": broken}, "broken failed: KeyError"),
        ({"metric": lambda y_true, y_pred: np.nan}, "gives nan"),
        ({"metric": lambda y_true, y_pred: 1.0, "weight": np.ones(200)}, "must take sample_weight"),
        ({"metric": "nowhere.py:cost"}, "no file"),
        ({"monotone": "a=up"}, "takes \\+ or -"),
        ({"monotone": "c=+"}, "no column 'c'"),
        ({"target": "a", "monotone": "y=+"}, "needs numbers"),
        ({"monotone": "a=+", "models": ["svm"]}, "cannot obey --monotone: svm. Choose from: lightgbm"),
    ],
)
def test_bad_input_is_refused_before_any_trial(settings, message):
    table = payments(200).assign(zeros=lambda rows: rows.a.clip(lower=0))
    with pytest.raises(InputError, match=message):
        Table(table, **{"target": "y"} | settings)


@pytest.mark.parametrize(
    "change",
    [{"weight": "w"}, {"positive": "ok"}, {"monotone": "a=+"}, {"cv": 3}],
    ids=str,
)
def test_each_setting_is_part_of_the_studys_identity(change):
    table, usual = (
        payments(200).assign(w=np.arange(200) % 3 + 1),
        {"metric": "recall", "models": ["lightgbm"]},
    )
    tune(table, "y", **usual)
    with pytest.raises(InputError, match=next(iter(change)).replace("_", "-")):
        tune(table, "y", **usual | change)


@pytest.mark.parametrize(
    "text",
    [
        "actual,0,1\n0,0,1.5\n1,9,0\n",
        ",1,0\n0,1.5,\n1,,9\n",
        "true;decided;cost\n0;1;1,5\n1;0;9\n",
        "Cost,Predicted,Actual\n1.5,1,0\n9,0,1\n",
    ],
)
def test_a_file_of_costs_is_read_as_people_save_it(text):
    Path("costs.csv").write_text(text, encoding="utf-8")
    table = payments(200).assign(y=lambda rows: 1 * (rows.y == "fraud"))
    assert Table(table, "y", costs="costs.csv").validation.scorer.costs == [[0, 1.5], [9, 0]]


def test_test_rows_whose_groups_are_in_the_training_file_do_not_flatter_the_score():
    rng, patient = np.random.default_rng(0), np.arange(400) // 4
    table = pd.DataFrame({"patient": patient, "y": rng.normal(size=100)[patient]})
    table[["a", "b"]] = rng.normal(size=(100, 2))[patient] + rng.normal(0, 0.001, (400, 2))
    is_test = (patient < 40) & (table.index % 4 == 0)
    nearest = [KNeighborsRegressor(1)]
    study = tune(table[~is_test], "y", group="patient", test=table[is_test], models=nearest)
    assert study.scored_model("KNeighborsRegressor").score > 0.8


def test_the_rarer_class_is_that_of_less_weight():
    table = payments().assign(w=lambda rows: np.where(rows.y == "fraud", 100, 1))
    problem = Table(table, "y", metric="f1", weight="w")
    assert problem.target.classes[problem.validation.scorer.positive] == "ok"


@pytest.mark.parametrize(
    ("factor", "weights", "message"), [(-1, None, "logarithm"), (1, [1, 2], "sample_weight")]
)
def test_a_refused_fit_leaves_the_model_as_it_was(factor, weights, message):
    table = prices(200).assign(kind=lambda rows: np.where(rows.y > 7, "dear", "cheap"))
    model = tune(table, "y", metric="rmsle").model
    before = model.predict(table)
    with pytest.raises(InputError, match=message):
        model.fit(table.assign(kind="cheap"), factor * table.y, weights)
    assert model.predict(table) == pytest.approx(before)


@pytest.mark.parametrize("labels", [["ok", "fraud"], ["ok", "fraud", "late"]])
def test_a_class_that_is_never_flagged_gets_a_threshold_that_finds_it(labels):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 2))
    y = np.where(
        x[:, 0] + rng.logistic(size=6000) > 4.8, 1, (len(labels) - 1) * (x[:, 1] > 0) * (len(labels) > 2)
    )
    rows = pd.DataFrame(x, columns=["a", "b"]).assign(y=np.array(labels)[y])
    study = studies.tune(
        Table(rows[:4000], "y", test=rows[4000:], models="ridge"), trials=1, progress=False, workers=0
    )
    (warning,) = study.verdict.warnings
    said = re.search(
        r"no sealed row as fraud.* threshold of (\S+) on .* flags (\d+) rows and finds (\d+)", warning
    )
    is_flagged = study.predict(rows[4000:])["probability_fraud"] > float(said[1])
    assert (is_flagged.sum(), np.sum(rows[4000:].y[is_flagged] == "fraud")) == (int(said[2]), int(said[3]))
    assert int(said[3]) > 0


@pytest.mark.parametrize(
    "square",
    [
        "cost,model,truth\n50,no,yes\n1,yes,no",
        "predicted,no,yes\nno,0,50\nyes,1,0",
        "actual,no,yes\nno,0,1\nyes,50,0",
    ],
)
def test_a_square_of_costs_is_read_as_it_is_headed(make_table, square):
    Path("costs.csv").write_text(square)
    assert Table(make_table(), "y", costs="costs.csv").validation.scorer.costs == [[0, 1], [50, 0]]


@pytest.mark.parametrize("positive", ["no", None])
def test_an_own_metric_gets_the_probability_that_it_asks_for(make_table, positive):
    def finds_no(y_true, y_proba):
        return sk.average_precision_score(y_true == "no", y_proba)

    problem = Table(make_table(), "y", metric=finds_no, positive=positive, models="ridge")
    assert problem.direction == "maximize" and problem.contenders["ridge"].evaluate({}).value > 0.9


def auc(y_true, y_score):
    return sk.roc_auc_score(y_true, y_score)


def lift(y_true, y_proba):
    return np.mean(y_true[np.argsort(-y_proba)[: len(y_true) // 10 + 1]] == "no") / np.mean(y_true == "no")


def log_loss_of_no(y_true, y_proba):
    return sk.log_loss(y_true == "no", y_proba, labels=[False, True])


@pytest.mark.parametrize(
    ("metric", "direction", "label"),
    [
        (auc, "maximize", "yes"),
        (lift, "maximize", "no"),
        (log_loss_of_no, "minimize", "no"),
        (sk.log_loss, "minimize", "yes"),
    ],
)
def test_a_metric_is_given_the_class_that_it_is_written_for(make_table, metric, direction, label):
    problem = Table(make_table(), "y", metric=metric, positive="no", models="ridge")
    assert f"to {direction}, of the predicted probabilities of {label}" in " ".join(problem.notes)


def test_test_rows_that_weigh_nothing_are_set_aside(make_table):
    test = make_table(rows=90, seed=1).assign(w=np.arange(90) % 3)
    assert len(Table(make_table().assign(w=1), "y", weight="w", test=test).splits.sealed) == 60
