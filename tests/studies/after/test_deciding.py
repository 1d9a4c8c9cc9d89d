import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff import objectives
from bakeoff.algorithms.explaining.importance import smallest_set
from bakeoff.objectives import InputError

QUIET = {"workers": 0, "progress": False}


def test_a_threshold_or_the_top_rows_need_no_search(tuned_on, rows_of, printed):
    study, new = tuned_on(), rows_of("binary", seed=1)
    new.to_csv("new.csv", index=False)
    study.export("model.bakeoff")
    low = printed("predict", "model.bakeoff", "new.csv", "--threshold", 0.2)
    assert (low["prediction"] == "yes").equals(low["probability_yes"] > 0.2)
    for top in "5%", 0.05, 20:
        flagged = study.predict(new, top=top, label="no").query("prediction == 'no'")
        assert set(flagged.index) == set(low["probability_no"].nlargest(20).index)
    assert study.score(new, threshold=0.2).metrics["accuracy"]["score"] == np.mean(
        low["prediction"] == new["y"]
    )
    assert (study.predict(held_out=True, top=7)["prediction"] == "yes").sum() == 7
    with pytest.raises(InputError, match="--threshold or --top looks for"):
        study.predict(held_out=True, label="no")


def test_other_tasks_decide_too(tuned_on, rows_of):
    new, several = rows_of("multiclass", seed=1), tuned_on("multiclass")
    with pytest.raises(InputError, match="Say which to look for"):
        several.predict(new, threshold=0.1)
    found = several.predict(new, threshold=0.1, label="high")
    assert (found["prediction"] == "high").equals(found["probability_high"] > 0.1)
    numbers = tuned_on("regression", name="numbers")
    found = numbers.predict(new, top=3)
    assert set(found.query("flagged").index) == set(found["prediction"].nlargest(3).index)
    for options in {"threshold": 0.5}, {"top": "0%"}, {"top": 2.5}, {"top": 3, "threshold": 0.5}:
        with pytest.raises(InputError):
            numbers.predict(new, **options)


@pytest.mark.slow
@pytest.mark.parametrize("metric", [None, "accuracy"])
def test_a_finished_study_takes_costs_without_a_new_trial(metric, tuned_on, rows_of, cli):
    study, new = tuned_on(metric=metric), rows_of("binary", seed=1)
    before = study.predict(new)
    shown = json.loads(cli("resume", "study", "--costs", "fp=1,fn=19", "--json", "--workers", 0).out)
    assert len(study.trials) == 1 and shown["metric"] == (metric or "log_loss")
    assert shown["threshold"] < 0.25 and shown["costs"] == [[0, 1], [19, 0]]
    after = study.predict(new)
    assert after["probability_yes"].equals(before["probability_yes"])
    assert (after["prediction"] == "yes").equals(after["probability_yes"] > shown["threshold"])
    sealed = study.held_out.query("held_out == 'sealed'")["prediction"]
    truth = rows_of("binary")["y"][sealed.index]
    assert shown["metrics"]["accuracy"]["score"] == pytest.approx(np.mean(sealed == truth))
    assert shown["metrics"]["cost"]["score"] == pytest.approx(
        np.mean((sealed != truth) * np.where(truth == "yes", 19, 1))
    )
    assert study.resume(trials=2, **QUIET).verdict.costs == shown["costs"]


@pytest.mark.parametrize(("later", "miss"), [({"costs": "fp=1,fn=50"}, 50), ({"min_precision": 0.8}, 2)])
def test_a_study_of_costs_claims_the_cost_that_is_now_paid(later, miss, tuned_on, rows_of):
    study = tuned_on(costs="fp=1,fn=2").resume(**later, **QUIET)
    sealed = study.held_out.query("held_out == 'sealed'")["prediction"]
    truth = rows_of("binary")["y"][sealed.index]
    paid = np.mean((sealed != truth) * np.where(truth == "yes", miss, 1))
    assert study.verdict.score == pytest.approx(paid) and study.verdict.costs == [[0, 1], [miss, 0]]
    assert study.score(rows_of("binary", seed=1)).claim["score"] == pytest.approx(paid)


def test_the_first_command_again_keeps_a_later_rule(tuned_on):
    threshold = tuned_on().resume(costs="fp=1,fn=19", **QUIET).verdict.threshold
    assert tuned_on().verdict.threshold == threshold < 0.25


def test_the_same_tune_takes_a_least_precision(tuned_on):
    tuned_on()
    verdict = tuned_on(min_precision=0.97).verdict
    assert verdict.metric == "log_loss" and verdict.threshold > 0.6 and "sealed precision" in verdict.sentence
    with pytest.raises(InputError, match="for a study of classes"):
        tuned_on("regression", name="numbers").resume(costs="fp=1,fn=2", **QUIET)


def test_a_booster_s_reasons_are_its_shap_values(tuned_on, rows_of, printed):
    study, new = tuned_on(models="lightgbm"), rows_of("binary", 50, seed=1)
    new.to_csv("new.csv", index=False)
    found = printed("predict", "study", "new.csv", "--explain", 2, "--keep", "id")
    assert list(found)[:2] + list(found)[-4:] == [
        "id",
        "prediction",
        "reason_1",
        "effect_1",
        "reason_2",
        "effect_2",
    ]
    model = study.model
    own = model.members[0].predictors[0].booster.predict(model.transform(new), pred_contrib=True)[:, :-1]
    largest = np.abs(own).argmax(axis=1)
    assert found["reason_1"].tolist() == [model.encoder.columns[at] for at in largest]
    assert (np.sign(found["effect_1"]) == np.sign(own[np.arange(50), largest])).all()
    every = study.predict(new, explain=9)
    assert np.ptp(every["probability_yes"] - every.filter(like="effect_").sum(axis=1)) < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize(("task", "models"), [("regression", "svm"), ("multiclass", "ridge,mlp")])
def test_any_model_has_reasons_that_do_not_rest_on_the_other_rows(task, models, tuned_on, rows_of):
    study = tuned_on(task, models=models, trials=2)
    new = rows_of(task, 20, seed=1).assign(x=2.5).set_axis(range(100, 120))
    found = study.predict(new, explain=1)
    assert set(found["reason_1"]) == {"x"} and (found["effect_1"] > 0).all()
    pd.testing.assert_frame_equal(study.predict(new[:1], explain=1), found[:1], atol=1e-4)


def test_a_generated_feature_s_credit_goes_to_the_user_s_columns(tuned_on):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(size=(500, 3)), columns=["a", "b", "c"]).assign(id=range(500))
    table["y"] = np.log(table["a"] / table["b"])
    table.to_csv("ratio.csv", index=False)
    problem = objectives.Table("ratio.csv", "y", models="lightgbm", drop="id")
    from bakeoff import studies

    study = studies.tune(problem, trials=1, space={"lightgbm": {"pairs": True}}, **QUIET)
    found = study.predict(table[np.abs(table["y"]) > 1], explain=2)
    assert {*found["reason_1"], *found["reason_2"]} == {"a", "b"}


def test_the_fewest_columns_can_be_kept(tuned_on, cli):
    tuned_on("regression")
    fewest = json.loads(cli("explain", "study", "--fewest", "--json").out)["fewest"]
    assert (fewest["columns"], fewest["of"]) == (["x", "kind"], 4)
    assert "--features 'x,kind'" in cli("explain", "study").out
    small = tuned_on("regression", name="small", features="x,kind").resume(trials=2, **QUIET)
    assert small.model.needed_columns == ["x", "kind"]
    with pytest.raises(InputError, match="also the target or dropped"):
        tuned_on(name="clash", features=["x", "id"])


@given(st.permutations(range(9)), st.sets(st.integers(0, 8), min_size=1))
def test_the_smallest_set_is_found_in_any_order(order, needed):
    kept, is_done = smallest_set(order, needed.issubset)
    assert is_done and set(kept) == needed
