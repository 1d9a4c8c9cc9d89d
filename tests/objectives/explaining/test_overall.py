import calendar
import json
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import partial_dependence

from bakeoff.algorithms.learning.blending import Blend
from bakeoff.objectives.contender import Run
from bakeoff.studies.plain import plain


def by_feature(rows, key="importance"):
    return {each["feature"]: each[key] for each in rows}


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_an_ensemble_ranks_the_signal_first_and_lists_every_column(winner, make_table, task):
    found = winner(
        make_table(task, rows=400).assign(id=[f"K{at}" for at in range(400)]), ["lightgbm", "svm"]
    ).overall()
    importances, intervals = by_feature(found.importances), by_feature(found.importances, "interval")
    assert list(importances.values()) == sorted(importances.values(), reverse=True)
    assert next(iter(importances)) == found.shap_importances[0]["feature"] == "x"
    assert set(importances) == {"x", "kind", "noise", "id"}
    assert intervals["x"][0] > 0 == importances["id"]
    assert intervals["noise"][0] <= 0
    assert found.summary.startswith("The winner relies most on x")
    assert "the winner, trained again on the 256 training rows of a fold" in found.method


@pytest.mark.slow
def test_impurity_ranks_a_random_many_valued_column_high_and_unseen_rows_do_not(winner):
    # Strobl et al. (2007), "Bias in random forest variable importance measures".
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"signal": rng.integers(0, 2, 1000), "random": rng.normal(size=1000)})
    table["y"] = table["signal"] ^ (rng.random(1000) < 0.25)
    params = {"min_samples_leaf": 1, "max_features": 1.0}
    found = winner(table, ["random_forest"], params=params, metric="accuracy").overall()
    assert list(by_feature(found.tree_importances, "inflated").items()) == [
        ("random", True),
        ("signal", False),
    ]
    intervals = by_feature(found.importances, "interval")
    assert intervals["signal"][0] > 0 > intervals["random"][0]


def test_a_twin_makes_a_column_dispensable_although_the_model_leans_on_it(winner, make_table):
    table = make_table("regression", rows=400)
    won = winner(table.assign(twin=table["x"] * 3), ["ridge"])
    shuffled, dropped = by_feature(won.overall().importances), by_feature(won.dropped().importances)
    assert shuffled["x"] > 0.5
    assert abs(dropped["x"]) < 0.02 < dropped["kind"]


def test_dependence_covers_integers_categories_gaps_and_dates(winner, make_table):
    table = make_table("regression")
    table = table.assign(count=table.index % 4, day=pd.date_range("2021-03-01", periods=200))
    table["y"] += table["count"] + 3 * table["noise"].isna()
    won = winner(table, ["ridge"])
    curves = {each["feature"]: each for each in won.overall().dependence}
    assert curves["count"]["values"] == [0, 1, 2, 3]
    assert np.diff(curves["count"]["mean"]["y"]) == pytest.approx(1, abs=0.15)
    assert curves["noise"]["values"][-1] is None
    assert curves["noise"]["mean"]["y"][-1] - curves["noise"]["mean"]["y"][5] == pytest.approx(3, abs=0.5)
    assert curves["day"]["values"] == sorted(curves["day"]["values"])
    assert curves["day"]["values"][0].startswith("2021-03-0")
    for name in ("x", "kind"):
        grid = {name: curves[name]["values"]}
        theirs = partial_dependence(
            won.model.for_users(), table.drop(columns="y"), [name], custom_values=grid
        )
        assert curves[name]["mean"]["y"] == pytest.approx(theirs["average"][0], abs=1e-5)


def test_nothing_stored_points_to_a_row(winner, make_table):
    table = make_table("regression")
    table.loc[:1, "kind"] = "Only These Two"
    table.loc[0, "x"] = 987.25
    found = winner(table, ["lightgbm"]).overall()
    assert not any(finding["raw_rows"] for finding in found.findings)
    text = json.dumps(plain(found))
    assert "Only These Two" not in text
    assert "987.25" not in text
    (swarm,) = (each for each in found.findings if each["kind"] == "swarm")
    assert all(values == sorted(values) for values in swarm["values"])
    assert {shade for shades in swarm["shades"] for shade in shades} <= {None, 0, 0.25, 0.5, 0.75, 1}


def test_the_sealed_outcomes_play_no_part(winner, make_table):
    rows, test = make_table("regression"), make_table("regression", rows=80, seed=1)
    won, scrambled = (winner(rows, ["ridge"], test=each) for each in (test, test.assign(y=-test["y"])))
    assert plain([won.overall(), won.dropped()]) == plain([scrambled.overall(), scrambled.dropped()])
    assert won.problem.sealed.looks == 0


def test_a_text_counts_as_one_column(winner, make_table):
    rng, table = np.random.default_rng(0), make_table("regression", rows=300)
    filler = [" ".join(rng.choice(list(calendar.month_name)[1:], 8)) for _ in range(300)]
    is_late = rng.random(300) < 0.5
    table["remark"] = np.char.add(np.where(is_late, "it came late ", "it came early "), filler)
    won = winner(table.assign(y=table["y"] + 20 * is_late), ["ridge"])
    found = won.overall()
    assert set(by_feature(found.importances)) == set(won.row(0).shap) == {"x", "kind", "noise", "remark"}
    assert "remark" not in by_feature(found.dependence, "values")


def test_short_of_time_members_and_rows_give_way_and_it_says_so(winner, make_table):
    won = winner(make_table(rows=2500), ["ridge", "lightgbm"], blend=Blend([0.25, 0.75]), seconds=1e6)
    found = won.overall(Run(deadline=time.monotonic()))
    assert (
        "1 of the winner's 2 members (75% of its weight), trained again on 1,000 of the 1,600" in found.method
    )
    assert "on 60 held-out rows" in found.method
    assert found.importances[0]["feature"] == "x"
    dropped = won.dropped(Run(deadline=time.monotonic()))
    assert list(by_feature(dropped.importances)) == ["x"]
    assert dropped.notes == ["There was no time to train without kind and noise; give more with --time."]


def test_the_baseline_relies_on_nothing(winner, make_table):
    found = winner(make_table(), ["baseline"]).overall()
    assert set(by_feature(found.importances).values()) == {0}
    assert found.summary.startswith("No single column")


def test_a_metric_that_one_rare_row_would_undo_gives_way_to_log_loss(winner, make_table):
    table = make_table(rows=60).assign(y=["rare"] * 5 + ["usual"] * 55)
    found = winner(table, ["ridge"], metric="roc_auc").overall()
    assert found.metric == "log_loss"
    assert all(each["interval"] for each in found.importances)


def test_the_summary_of_a_linear_model_is_exact_for_every_row(winner, make_table):
    table = make_table("regression", rows=30)
    won = winner(table, ["ridge"], params={"pieces": 1})
    found = won.overall()
    slope = won.row(0).shap["x"] / (table["x"][0] - table["x"].mean())
    (swarm,) = (each for each in found.findings if each["kind"] == "swarm")
    assert (found.shap_method, found.shap_scale, swarm["labels"][0]) == ("exact", "y", "x")
    assert swarm["values"][0] == pytest.approx(sorted(slope * (table["x"] - table["x"].mean())), abs=1e-4)
    assert swarm["shades"][0] == sorted(swarm["shades"][0])
