import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge

from bakeoff import objectives, studies
from bakeoff.algorithms.learning.vector_scores import VectorScores, ridge_weights
from bakeoff.objectives import InputError, ReadOptions
from bakeoff.objectives.pretrained.backbone import Backbone


def quickly(data, target="y", *, name="study", trials=1, **settings):
    problem = objectives.Table(data, target, **{"models": "ridge"} | settings)
    return studies.tune(problem, name=name, trials=trials, workers=0, progress=False)


@pytest.fixture
def listing(photos):
    """The price rests on the photograph's colour and on the size."""
    files = sorted(path.relative_to(photos).as_posix() for path in photos.rglob("*.png"))
    size = np.random.default_rng(0).normal(size=len(files))
    table = pd.DataFrame({"photo": files, "size": size})
    table["y"] = size + 5 * table["photo"].str.startswith("red")
    table.to_csv(photos / "listing.csv", index=False)
    return table


@pytest.fixture
def reviews():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefgh"), 4)) for _ in range(40)]
    y = rng.integers(0, 2, 120)
    texts = [f"{'good' if label else 'poor'} {' '.join(rng.choice(words, 3))}" for label in y]
    return pd.DataFrame({"review": texts, "y": y})


@pytest.mark.parametrize("shape", [(30, 50), (50, 10)])
def test_the_ridge_is_scikit_learn_s(shape):
    rng = np.random.default_rng(0)
    design, targets = rng.normal(1, size=shape), rng.normal(size=(shape[0], 2))
    (weights,) = ridge_weights(design, targets, np.array([3.0]))
    np.testing.assert_allclose(weights.T, Ridge(3.0).fit(design, targets).coef_, atol=1e-5)


def test_a_row_s_own_label_has_no_say_in_its_score():
    rng, rows = np.random.default_rng(0), np.arange(200)
    vectors, noise = rng.normal(size=(200, 300)), rng.normal(size=(200, 1))
    vectors[7] = np.nan
    folds = [(rows[rows % 4 != part], rows[rows % 4 == part]) for part in range(4)]
    scores, own = VectorScores.fit(vectors, [0, 300], noise, folds)
    assert np.flatnonzero(np.isnan(own)).tolist() == np.flatnonzero(np.isnan(scores(vectors))).tolist() == [7]
    assert abs(np.corrcoef(own[8:, 0], noise[8:, 0])[0, 1]) < 0.25


@pytest.mark.slow
def test_a_number_is_learnt_from_photographs_and_other_columns(listing, backbone, cli):
    study = quickly("photos/listing.csv", backbone=backbone("resnet"))
    assert study.verdict.score < 0.5
    expected = study.predict("photos/listing.csv")["prediction"]

    model = objectives.load_model(study.export("model.bakeoff"))
    shutil.move("photos", "elsewhere")
    np.testing.assert_array_equal(model.predict("elsewhere/listing.csv"), expected)
    on_windows = listing.assign(photo="elsewhere\\" + listing["photo"].str.replace("/", "\\"))
    np.testing.assert_allclose(model.predict(on_windows), expected, atol=1e-3)
    assert np.isfinite(model.predict({"photo": None, "size": 0.0})).all()
    listing.to_csv("new.csv", index=False)
    assert (
        "on line 2 of new.csv, and there is no such file" in cli("predict", "study", "new.csv", status=2).err
    )
    assert len(cli("predict", "study", "new.csv", "--files", "elsewhere").out.splitlines()) == 61

    importances = studies.load("study").explain(data="elsewhere/listing.csv", progress=False).importances
    assert [each["feature"] for each in importances] == ["photo", "size"]
    refitted = clone(model).fit(on_windows, -listing["y"])
    assert np.corrcoef(refitted.predict(on_windows), expected)[0, 1] < -0.95


def test_a_path_gives_no_label_away_and_a_shared_file_stays_on_one_side(listing, backbone):
    twice = pd.concat([listing, listing.assign(size=listing["size"] + 1)], ignore_index=True)
    problem = objectives.Table(twice, "y", options=ReadOptions(files="photos"), backbone=backbone("resnet"))
    assert problem.column_plan.columns["photo"].type == "image"
    assert {each.part_of for each in problem.encoder.features if each.column == "photo"} == {"content"}
    for one, other in [(problem.splits.search, problem.splits.sealed), *problem.splits.folds]:
        assert not set(one % 60) & set(other % 60)


def test_a_study_notices_that_a_file_was_replaced(listing, backbone):
    quickly("photos/listing.csv", backbone=backbone("resnet"))
    shutil.copy("photos/red/0.png", "photos/blue/1.png")
    with pytest.raises(InputError, match="files that the table names"):
        quickly("photos/listing.csv", backbone=backbone("resnet"), trials=2)


def test_paths_that_lead_nowhere_are_pointed_out(listing):
    notes = objectives.Table(listing, "y").notes
    assert any("photo seems to name images" in note and note.endswith("--files photos") for note in notes)
    with pytest.raises(InputError, match="Files that are missing: 60"):
        objectives.Table(listing, "y", types="photo=image")


@pytest.mark.parametrize("settings", [{}, {"options": ReadOptions(files="photos"), "backbone": "none"}])
def test_paths_that_no_encoder_reads_give_no_label_away(settings, listing):
    assert objectives.Table(listing, "y", **settings).encoder.columns == ["size"]


def test_an_encoder_beyond_the_latency_is_refused_before_the_search(listing, backbone):
    with pytest.raises(InputError, match=r"Encoding photo takes about \d+ ms a row"):
        quickly("photos/listing.csv", backbone=backbone("resnet"), max_latency="0.9ms")
    assert not studies.names()


def test_with_no_network_the_other_columns_race(listing):
    pytest.importorskip("transformers")
    assert "without an encoder for photo" in quickly("photos/listing.csv").verdict.warnings[0]
    with pytest.raises(InputError, match=r"could not be downloaded.*Only an encoder can learn from photo"):
        quickly("photos/listing.csv", drop="size", name="bare")


def test_clips_may_come_from_a_table(tones, backbone):
    files = sorted(tones.rglob("*.wav"))
    table = pd.DataFrame({"clip": map(str, files), "y": [file.parent.name for file in files]})
    study = quickly(table, backbone=backbone("whisper"))
    assert study.predict(table)["prediction"].tolist() == table["y"].tolist()


def test_a_text_s_vectors_join_its_words_and_stay_over_a_resume(reviews, backbone, encoded):
    reviews.to_csv("reviews.csv", index=False)
    study = quickly("reviews.csv", backbone=backbone("bert"))
    kinds = [type(each).__name__ for each in study.model.model_.members[0].predictors[0].generators]
    assert kinds == ["TextScores", "VectorScores"]
    study = studies.load("study").resume(trials=2, workers=0, progress=False)
    assert encoded == [120] and "bert@256 reads review" in study.stored.record.spec["notes"][-1]
    assert study.predict(reviews)["prediction"].tolist() == reviews["y"].tolist()
    with pytest.raises(InputError, match="began with the backbone"):
        quickly("reviews.csv", backbone="none")


def test_a_text_encoder_that_finds_nothing_new_is_not_shipped(reviews, backbone, monkeypatch):
    small = Backbone.named(str(backbone("bert")), None)
    monkeypatch.setattr(Backbone, "pinned", lambda name: small)
    study = quickly(reviews.assign(y=np.random.default_rng(2).permutation(reviews["y"])))
    assert "found no more in review" in study.stored.record.spec["notes"][-1]
    assert Path(study.export("model.bakeoff")).stat().st_size < 30_000


def test_a_backbone_needs_a_column_to_read(make_table):
    with pytest.raises(InputError, match="no column has those"):
        quickly(make_table(), backbone="someone/network")


@pytest.mark.slow
def test_other_languages_get_the_multilingual_encoder(hub, spawn):
    pytest.importorskip("onnxruntime")
    praise = ["wunderbar", "hervorragend", "großartig", "ausgezeichnet", "fantastisch", "erstklassig"]
    blame = ["schrecklich", "furchtbar", "miserabel", "enttäuschend", "mangelhaft", "grauenhaft"]
    things = ["Das Essen", "Das Zimmer", "Der Empfang", "Die Aussicht", "Das Frühstück"]
    rows = [(f"{thing} war wirklich {word}", word in praise) for thing in things for word in praise + blame]
    pd.DataFrame(rows, columns=["text", "y"]).to_csv("hotel.csv", index=False)
    words = ["hotel.csv", "--target", "y", "--text", "text", "--models", "ridge", "--trials", 2]
    assert "multilingual" in spawn("tune", "table", *words).finish().err
    unseen = {"text": ["Der Service war exzellent", "Der Service war katastrophal"]}
    assert studies.load("hotel").predict(unseen)["prediction"].tolist() == ["True", "False"]
