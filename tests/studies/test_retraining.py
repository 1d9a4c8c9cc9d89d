"""`tune table new.csv --from OLD`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff import objectives, studies
from bakeoff.storage import artifacts


def tune(table, name, models=("ridge",), trials=1, settings=None, **options):
    problem = objectives.Table(table, "y", models=list(models), **(settings or {}))
    return studies.tune(problem, name=name, trials=trials, workers=0, progress=False, **options)


def rmse(model, table):
    return np.sqrt(np.mean((model.predict(table) - table.y) ** 2))


def test_the_verdict_says_how_the_new_model_stands(make_table):
    old, new = tune(make_table("regression", 1300), "old"), make_table("regression", 1300, seed=1)
    assert tune(new, "same", start_from=old).verdict.incumbent["new_model"] == "tied"

    drifted = new.assign(y=new.y + new.x)
    verdict = tune(drifted, "drifted", start_from="old").verdict
    assert "the new model is better than the incumbent from old" in verdict.sentence
    assert verdict.incumbent["score"] == pytest.approx(rmse(old.model, drifted), rel=0.15)
    assert verdict.incumbent["difference"] == pytest.approx(verdict.score - verdict.incumbent["score"])

    poorer = tune(new, "poorer", settings={"drop": ["x"]}, start_from="old")
    assert poorer.verdict.incumbent["new_model"] == "worse"


@pytest.mark.parametrize("is_from_0_1", [False, True])
@pytest.mark.slow
def test_rows_that_the_incumbent_has_learnt_do_not_count(cli, make_table, is_from_0_1):
    """The file grows, is shuffled and is stamped anew. A forest would look far too good on its own rows."""

    def export(table, file, day):
        stamps = pd.Timestamp(day) + pd.to_timedelta(np.arange(len(table)), "h")
        table.assign(exported=stamps).to_csv(file, index=False)

    first, more = make_table("regression", 700), make_table("regression", 700, seed=1)
    options = "--target", "y", "--models", "extra_trees", "--trials", 1, "--workers", 0, "--json"
    export(first, "old.csv", "2024-01-01")
    cli("tune", "table", "old.csv", *options)
    if is_from_0_1:
        old = studies.load("old")
        study_id = old.stored.record.id
        old.stored.database.write(
            lambda connection: artifacts.remove(connection, study_id, ["training rows"])
        )
    else:
        Path("old.csv").unlink()
    export(pd.concat([first, more]).sample(frac=1, random_state=0), "new.csv", "2024-02-01")
    incumbent = json.loads(cli("tune", "table", "new.csv", *options, "--from", "old").out)["incumbent"]
    assert 110 < incumbent["rows"] < 170  # Half of the 280 that are sealed.

    cli("delete", "old", "--yes")
    resumed = json.loads(cli("resume", "new", "--trials", 2, "--workers", 0, "--json").out)["incumbent"]
    assert resumed["score"] == incumbent["score"]


def test_classes_are_matched_by_label_and_a_test_file_is_used(make_table):
    old = tune(make_table("multiclass", 1300), "old")
    new, test = (make_table("multiclass", 1300, seed).query("y != 'high'") for seed in (1, 2))
    test = test.assign(y=test.y.where(np.arange(len(test)) % 10 > 0))
    verdict = tune(new, "new", settings={"test": test, "metric": "accuracy"}, start_from=old).verdict
    labelled = test.dropna(subset="y")
    chances = old.predict(labelled)
    expected = np.mean((chances.probability_low > chances.probability_middle) == (labelled.y == "low"))
    assert (verdict.incumbent["rows"], verdict.incumbent["score"]) == (len(labelled), pytest.approx(expected))


def test_a_comparison_that_cannot_be_made_is_named(make_table):
    old, new = tune(table := make_table(), "old"), make_table(seed=1)
    for name, rows, cause in (("same", table, "every sealed row"), ("narrow", new.drop(columns="x"), "'x'")):
        verdict = tune(rows, name, start_from=old).verdict
        assert verdict.incumbent is None and cause in " ".join(verdict.warnings)


def no_comparison(verdict):
    assert verdict.incumbent is None
    return next(each for each in verdict.warnings if "no comparison" in each)


def test_a_model_of_another_target_is_no_incumbent(make_table):
    table = make_table("regression", 400)
    other = objectives.Table(table.rename(columns={"y": "weight"}), "weight", models="ridge")
    studies.tune(other, name="weight", trials=1, workers=0, progress=False)
    new = make_table("regression", 400, seed=1)
    assert "it predicts weight" in no_comparison(tune(new, "new", start_from="weight").verdict)

    tune(table, "old")
    assert "another scale" in no_comparison(
        tune(new.assign(y=100 * new.y), "cents", start_from="old").verdict
    )
    opposite = pd.concat([table, new]).assign(y=lambda rows: -rows.y)
    assert "other values of the target" in no_comparison(tune(opposite, "opposite", start_from="old").verdict)


@pytest.mark.slow
def test_rows_that_were_edited_beyond_recognition_show_by_the_incumbents_score():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 4)), columns=[*"abc", "y"])
    rows.y += 2 * rows.a
    tune(rows, "old", models=["extra_trees"])
    rows[["a", "b", "c"]] += 0.04
    assert "may have learnt these" in no_comparison(tune(rows, "new", start_from="old").verdict)


@pytest.mark.parametrize("old_settings", [{"group": "who"}, {"drop": ["who"], "shuffle": True}])
def test_new_rows_of_groups_that_it_may_have_learnt_do_not_count(make_table, old_settings):
    old = make_table("regression", 600).assign(who=np.arange(600) // 3)
    new = make_table("regression", 1200, seed=1).assign(who=np.arange(1200) // 3)
    tune(old, "old", settings=old_settings)
    study = tune(new, "new", settings={"group": "who"}, start_from="old")
    if "group" in old_settings:
        assert study.verdict.incumbent["rows"] == np.sum(study.problem().splits.sealed >= 600)
    else:
        assert "not split by who" in no_comparison(study.verdict)


def test_rows_from_before_its_latest_do_not_count(make_table):
    def dated(first, seed):
        return make_table("regression", 500, seed).assign(day=pd.date_range(first, periods=500))

    tune(dated("2020-01-01", 0), "old")
    study = tune(dated("2020-03-01", 1), "new", settings={"order_by": "day"}, start_from="old")
    assert study.verdict.incumbent["rows"] == 61


def test_edited_rows_are_not_taken_for_new_ones():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 7)), columns=[*"abcdef", "y"])
    tune(rows[:600], "old")
    study = tune(rows.assign(b=rows.b + 1), "edited", start_from="old")
    assert study.verdict.incumbent["rows"] == np.sum(study.problem().splits.sealed >= 600)
    assert "other rounding" in no_comparison(tune(rows.round(3), "rounded", start_from="old").verdict)
