import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from bakeoff import objectives, studies
from bakeoff.algorithms.statistics import jackknife
from bakeoff.algorithms.statistics.metrics import METRICS
from bakeoff.objectives import InputError


def by_scikit_learn(task, y, predicted, weights=None):
    options, labels = {"sample_weight": weights}, predicted["prediction"]
    if task == "regression":
        functions = {"rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error}
        return {
            name: each(y, labels, **options) for name, each in (functions | {"r2": metrics.r2_score}).items()
        }
    chances = predicted.filter(like="probability_").sort_index(axis="columns").to_numpy()
    average = {"pos_label": "yes"} if task == "binary" else {"average": "macro"}
    ranked = (y == "yes", chances[:, 1]) if task == "binary" else (pd.get_dummies(y), chances)
    return {
        "log_loss": metrics.log_loss(y, chances, **options),
        "roc_auc": metrics.roc_auc_score(*ranked, **options),
        "average_precision": metrics.average_precision_score(*ranked, **options),
        "brier": metrics.brier_score_loss(y, chances, **options),
        "accuracy": metrics.accuracy_score(y, labels, **options),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, labels, **options),
        "precision": metrics.precision_score(y, labels, **average, **options),
        "recall": metrics.recall_score(y, labels, **average, **options),
        "f1": metrics.f1_score(y, labels, **average, **options),
        "mcc": metrics.matthews_corrcoef(y, labels, **options),
    }


def scores_in(found):
    return {name: each["score"] for name, each in found.items()}


@pytest.mark.slow
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_new_rows_and_sealed_ones_are_scored_as_by_scikit_learn(task, tuned_on, rows_of):
    study, new = tuned_on(task), rows_of(task, seed=1)
    found = study.score(new)
    assert scores_in(found.metrics) == pytest.approx(by_scikit_learn(task, new["y"], study.predict(new)))
    assert all(each["interval"][0] < each["score"] < each["interval"][1] for each in found.metrics.values())
    assert (found.rows, found.left_out, found.claim["holds"]) == (400, 0, True)

    sealed = study.held_out.query("held_out == 'sealed'")
    expected = by_scikit_learn(task, rows_of(task)["y"][sealed.index], sealed)
    assert scores_in(study.verdict.metrics) == pytest.approx(expected)


def test_weights_count_where_the_rows_have_them(tuned_on, rows_of):
    weights = np.random.default_rng(0).integers(1, 9, 400)
    study, new = tuned_on(table=rows_of("binary").assign(w=weights), weight="w"), rows_of("binary", seed=1)
    for rows, given in (new.assign(w=weights), weights), (new, None):
        expected = by_scikit_learn("binary", new["y"], study.predict(new), given)
        assert scores_in(study.score(rows).metrics) == pytest.approx(expected)


def test_an_exported_model_leaves_out_the_rows_that_it_has_learnt(tuned_on, rows_of, cli):
    study, new = tuned_on(), rows_of("binary", 100, seed=1)
    study.export("model.bakeoff")
    pd.concat([rows_of("binary"), new, new[:3].assign(y=None)]).to_csv("all.csv", index=False)
    expected = study.score(new).metrics
    study.delete()
    shown = json.loads(cli("score", "model.bakeoff", "all.csv", "--json").out)
    assert (shown["rows"], shown["left_out"]) == (100, 400)
    assert scores_in(shown["metrics"]) == pytest.approx(scores_in(expected))
    assert "--held-out" in cli("score", "model.bakeoff", "study.csv", status=2).err


def test_the_claim_fails_once_the_world_has_changed(tuned_on, rows_of, cli):
    tuned_on()
    new = rows_of("binary", seed=1)
    new.assign(x=np.random.default_rng(0).permutation(new["x"])).to_csv("later.csv", index=False)
    assert "no longer holds" in cli("score", "study", "later.csv").out


def test_models_are_compared_row_by_row(tuned_on, rows_of):
    good, new = tuned_on(), rows_of("binary", seed=1)
    tuned_on(name="poor", drop=["id", "x"])
    found = good.score(new, against=["poor", tuned_on(name="same")])
    worse, tied = found.rivals
    assert (worse["standing"], tied["standing"], tied["difference"]) == ("worse", "tied", 0)
    assert worse["difference"] == pytest.approx(worse["metrics"]["log_loss"]["score"] - found.score)
    with pytest.raises(InputError, match="another target"):
        good.score(
            new,
            against=tuned_on(
                name="other",
                table=new.assign(y=new["region"] == "east").assign(
                    y=lambda rows: np.where(rows["y"], "maybe", new["y"])
                ),
            ),
        )


def test_training_rows_are_recognised_after_another_rounding(tuned_on, rows_of):
    def wide(seed):
        noise = np.random.default_rng(seed).normal(size=(400, 5))
        return rows_of("binary", seed=seed).join(pd.DataFrame(noise).add_prefix("noise"))

    found = tuned_on(table=wide(0)).score(pd.concat([wide(0), wide(1)]).round(5))
    assert 395 <= found.left_out <= 405 and "other rounding" in " ".join(found.notes)


def test_a_rival_without_weights_is_compared_on_the_rows_that_weigh(tuned_on, rows_of):
    weighted = tuned_on(table=rows_of("binary").assign(w=np.arange(400) % 3 + 1), weight="w")
    new = rows_of("binary", seed=1).assign(w=np.arange(400) % 4)
    found = weighted.score(new, against=tuned_on(name="plain"))
    assert (found.rows, found.left_out, len(found.rivals)) == (300, 0, 1)


def test_each_segment_has_its_score_bias_and_flag_rate(tuned_on, rows_of):
    study, new = tuned_on(), rows_of("binary", seed=1).assign(age=np.arange(400).astype(str))
    found = study.score(new, by=["region", "age"]).segments
    north = next(each for each in found if each["segment"] == "north")
    rows = new.query("region == 'north'")
    predicted = study.predict(rows)
    assert north["score"] == pytest.approx(by_scikit_learn("binary", rows["y"], predicted)["log_loss"])
    assert north["bias"] == pytest.approx(predicted["probability_yes"].mean() - (rows["y"] == "yes").mean())
    assert north["flag_rate"] == pytest.approx((predicted["prediction"] == "yes").mean())
    assert all(north[f"{key}_interval"][0] < north[key] for key in ("bias", "flag_rate"))
    assert [each["segment"] for each in found if each["column"] == "age"][:2] == ["0 to 79", "80 to 159"]


def test_rows_that_cannot_be_scored_are_explained(tuned_on, rows_of):
    study, new = tuned_on(), rows_of("binary", seed=1)
    for rows, message in [
        (new.drop(columns="y"), "lack the column 'y'"),
        (new.assign(y=None), "nothing to score"),
        (new.assign(y="maybe"), "a class that the training rows lack"),
    ]:
        with pytest.raises(InputError, match=message):
            study.score(rows)
    assert "roc_auc" not in study.score(new.assign(y="yes")).metrics
    assert study.score(new[:1]).interval is None


def test_images_are_scored_from_their_labels():
    rng, labels = np.random.default_rng(0), np.arange(90) % 2
    images = rng.random((90, 8, 8)) / 2 + labels[:, None, None] / 8
    problem = objectives.Images((images[:60], labels[:60]), models="svm")
    study = studies.tune(problem, trials=1, workers=0, progress=False)
    found = study.score((images, labels))
    assert (found.rows, found.left_out) == (30, 60)
    assert found.score == np.mean(study.predict(images[60:])["prediction"] == labels[60:])
    assert study.held_out["file"].tolist() == [f"images[{at}]" for at in range(60)]


@pytest.mark.parametrize("name", ["roc_auc", "f1", "mcc"])
def test_the_interval_of_many_rows_is_about_the_jackknife_s(name, monkeypatch):
    rng = np.random.default_rng(0)
    chances = rng.random(6000)
    y, system = (rng.random(6000) < chances) * 1, jackknife.System(METRICS[name], np.c_[1 - chances, chances])
    ((value, usual),) = jackknife.separate_scores([system], y, np.arange(6000))
    monkeypatch.setattr(jackknife, "_MAX_ROWS_TO_LEAVE_OUT", 1000)
    ((same, by_batches),) = jackknife.separate_scores([system], y, np.arange(6000))
    assert same == value and 0.7 < np.ptp(by_batches) / np.ptp(usual) < 1.4
