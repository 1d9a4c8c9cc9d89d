import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bakeoff import objectives, studies
from bakeoff.objectives import InputError
from bakeoff.objectives.preparation import Preparation
from bakeoff.objectives.pretrained import cache
from bakeoff.objectives.pretrained.backbone import Backbone


def quickly(problem, **options):
    return studies.tune(problem, **{"trials": 2, "workers": 0, "progress": False} | options)


def accuracy(predicted):
    return np.mean(predicted["file"].str.partition("/")[0] == predicted["prediction"])


@pytest.fixture
def as_default(backbone, monkeypatch):
    """The small ResNet stands in for every backbone that would be downloaded."""
    small = Backbone.named(str(backbone("resnet")), None)
    monkeypatch.setattr(Backbone, "pinned", lambda name: Backbone(small.name, small.revision))


def test_an_exported_model_needs_neither_the_backbone_nor_the_cache(photos, backbone, encoded):
    shutil.copytree(backbone("vit"), "mine")
    study = quickly(objectives.Images(photos, backbone="mine", models="ridge"))
    assert study.verdict.winner == "pretrained_ridge" and study.best_params["encoder"] == "mine@224"
    studies.load("photos").resume(trials=4, workers=0, progress=False)
    assert encoded == [60, 60]  # At two sizes, and nothing for the resume.

    study = studies.load("photos")
    expected, file = study.predict(photos), study.export("model.bakeoff")
    shutil.rmtree("mine")
    shutil.rmtree(cache.folder())
    pd.testing.assert_frame_equal(objectives.load_model(file).predictions(photos).table, expected)
    assert accuracy(expected) == 1
    assert str(Path.cwd()) not in zipfile.ZipFile(file).read("index.json").decode()
    with pytest.raises(InputError, match="has changed or is gone"):
        studies.load("photos").resume(trials=5, workers=0, progress=False)


def test_a_study_keeps_its_backbone(photos, backbone):
    quickly(objectives.Images(photos, backbone=backbone("resnet"), models="ridge"), trials=1)
    with pytest.raises(InputError, match=r"began with the backbone .*resnet"):
        quickly(objectives.Images(photos, backbone=backbone("vit"), models="ridge"))
    study = quickly(objectives.Images(photos, backbone="none", models="svm"), trials=3)
    assert {"pretrained_ridge", "svm"} <= {each.name for each in study.verdict.contenders}


def test_an_encoder_races_by_default_and_comes_first(photos, as_default):
    study = quickly(objectives.Images(photos), trials=1)
    assert study.stored.record.spec["racing"][:4] == ["pretrained_ridge", "pretrained_svm", "finetune", "cnn"]
    assert study.verdict.winner == "pretrained_ridge"
    assert list(objectives.Images(photos, backbone="none").contenders) == ["cnn", "mlp", "svm", "baseline"]


def test_with_no_network_the_run_says_so_and_races_the_rest(tones, capsys):
    pytest.importorskip("transformers")
    study = quickly(objectives.Audio(tones), trials=1, progress=True)
    assert "left out. openai/whisper-base could not be downloaded" in capsys.readouterr().err
    assert study.verdict.winner == "svm"
    with pytest.raises(InputError, match="could not be downloaded"):
        quickly(objectives.Audio(tones, models="pretrained_ridge"), name="insisting")


def test_a_dear_encoder_that_gains_nothing_on_a_sample_is_left_out(photos, as_default, monkeypatch):
    monkeypatch.setattr("bakeoff.objectives.media.encoders._TRIFLING_SHARE", 0)
    problem = objectives.Images(photos)
    problem.prepare(Preparation())
    assert "cnn" in problem.contenders and "pretrained_ridge" not in problem.contenders
    assert "gained too little" in problem.notes[-1]


@pytest.mark.slow
def test_a_contender_encodes_for_itself_in_a_plain_optuna_study(photos, backbone):
    problem = objectives.Images(photos, backbone=backbone("resnet"), models="pretrained_lightgbm")
    assert problem.contenders["pretrained_lightgbm"].evaluate({"layer": "middle"}).value > 0.9


@pytest.mark.parametrize("kind", ["resnet", "vit"])
@pytest.mark.slow
def test_a_fine_tuned_network_ships_its_own_weights(photos, backbone, kind):
    from bakeoff.objectives.pretrained.networks import weights_in

    images = np.random.default_rng(0).integers(0, 100, (40, 16, 16), np.uint8)
    images[::2] += 150
    problem = objectives.Images((images, np.arange(40) % 2), backbone=backbone(kind), models="finetune")
    problem.splits.folds[1:] = []
    study = quickly(problem, trials=1, space={"finetune": {"epochs": 2, "learning_rate": 1e-3}})
    model = objectives.load_model(study.export("model.bakeoff"))
    assert model.predictions(images).table["prediction"].tolist() == [0, 1] * 20
    before = weights_in(problem.encoders.to_fine_tune.backbone.files["model.safetensors"])
    after = weights_in(model.members[0].predictors[0].files["model.safetensors"])
    are_kept = [each.equal(before[f"{kind}.{name}"]) for name, each in after.items()]
    assert 0.5 < np.mean(are_kept) < 1


@pytest.mark.parametrize(("device", "is_available"), [("cuda:1", True), ("cuda", False)])
def test_a_gpu_that_cannot_be_used_is_refused_and_the_backbone_is_not_blamed(
    photos, backbone, monkeypatch, encoded, device, is_available
):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 1)
    monkeypatch.setattr("torch.cuda.is_available", lambda: is_available)
    models = ["cnn", "finetune"]
    problem = objectives.Images(photos, backbone=backbone("resnet"), models=models, device=device)
    with pytest.raises(InputError, match=f"usable by cnn, finetune and the .* for --device {device}"):
        quickly(problem)
    assert encoded == []


def test_a_study_that_goes_on_is_refused_a_missing_gpu_before_it_encodes(
    photos, backbone, monkeypatch, encoded
):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    quickly(objectives.Images(photos, backbone=backbone("resnet"), models="ridge"), trials=1)
    shutil.rmtree(cache.folder())
    encoded.clear()
    with pytest.raises(InputError, match="No GPU is usable"):
        quickly(objectives.Images(photos, backbone=backbone("resnet"), models="ridge", device="cuda"))
    assert encoded == []


def test_a_gpu_may_be_asked_for_the_encoders_alone(photos, backbone, monkeypatch):
    problem = objectives.Images(photos, backbone=backbone("resnet"), models="ridge", device="cuda")
    monkeypatch.setattr("bakeoff.objectives.pretrained.networks.has_gpu", lambda device: False)
    with pytest.raises(InputError, match="No GPU is usable by the pretrained encoders"):
        quickly(problem)
    monkeypatch.setattr("bakeoff.objectives.pretrained.networks.has_gpu", lambda device: True)
    monkeypatch.setattr("bakeoff.objectives.pretrained.networks.device_for", lambda asked: "cpu")
    assert quickly(problem).verdict.winner == "pretrained_ridge"


def test_clips_are_heard_by_a_speech_encoder(tones, backbone):
    study = quickly(objectives.Audio(tones, backbone=backbone("whisper"), models="svm"))
    assert study.best_params["encoder"] == "whisper@10"
    assert accuracy(studies.load("tones").predict(tones)) == 1


def test_within_luck_a_blend_and_a_pretrained_encoder_are_preferred(photos):
    head_start = objectives.Images(photos, models="svm").validation.head_start
    blend, pretrained = head_start([("svm", 0.5), ("cnn", 0.5)]), head_start([("pretrained_svm", 1)])
    assert head_start([("svm", 1)]) == 0 < blend < pretrained
    assert (
        objectives.Images(photos, models="svm", metric="log_loss").validation.head_start([("finetune", 1)])
        == 0
    )


@pytest.mark.slow
def test_forty_photographs_of_each_class_are_enough(real_data, hub, spawn):
    pytest.importorskip("transformers")
    source = real_data / "images/ants_and_bees"
    for label in ("ants", "bees"):
        Path("insects", label).mkdir(parents=True)
        for file in sorted((source / "train" / label).iterdir())[:40]:
            Path("insects", label, file.name).symlink_to(file)
    assert "dinov2-small@224" in spawn("tune", "images", "insects", "--trials", 16).finish().err
    assert accuracy(studies.load("insects").predict(source / "test")) > 0.9
