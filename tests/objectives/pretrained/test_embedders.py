import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from bakeoff.objectives import InputError
from bakeoff.objectives.media_files.clips import Clip
from bakeoff.objectives.preparation import Preparation
from bakeoff.objectives.pretrained.backbone import Backbone, Unreachable
from bakeoff.objectives.pretrained.images import ImageArray, ImageEmbedder
from bakeoff.objectives.pretrained.sound import SoundEmbedder
from bakeoff.objectives.pretrained.text import TextEmbedder, english_share


def loaded(kind, folder, size, **fields):
    embedder = kind(Backbone.named(str(Path(folder).absolute()), Preparation()), size, **fields)
    embedder.load(Preparation())
    embedder.start()
    return embedder


def relative_error(ours, theirs):
    theirs = np.asarray(theirs)
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


@pytest.mark.slow
def test_a_text_s_vector_is_that_of_transformers(backbone):
    import transformers

    folder, texts = backbone("bert"), ["good", "a poor film, and far too long", "x " * 400]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    network = transformers.AutoModel.from_pretrained(folder).requires_grad_(False)
    embedder = loaded(TextEmbedder, folder, 256)
    ours = embedder.vectors(texts)["last_mean"]
    for text, vector in zip(texts, ours, strict=True):
        tokens = tokenizer(text, truncation=True, max_length=256, return_tensors="pt")
        assert relative_error(vector, network(**tokens).last_hidden_state[0].mean(dim=0)) < 0.05
    np.testing.assert_array_equal(embedder.vectors(texts[1:2])["last_mean"], ours[1:2])


def test_an_image_s_vector_is_that_of_transformers(backbone):
    import torch
    import transformers

    picture = np.random.default_rng(0).integers(0, 255, (56, 56, 3), np.uint8)
    pixels = (picture / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    network = transformers.AutoModel.from_pretrained(backbone("resnet")).requires_grad_(False)
    theirs = network(torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]).pooler_output.flatten()
    ours = loaded(ImageEmbedder, backbone("resnet"), 56).vectors([ImageArray(picture, (0, 255))])
    assert relative_error(ours["last_mean"][0], theirs) < 0.02


def test_a_faint_deep_image_is_shown_in_full_contrast(backbone):
    embedder = loaded(ImageEmbedder, backbone("resnet"), 8, span=(0, 65535), bits=16, levels=(1000, 1063))
    faint = (1000 + np.arange(64, dtype=np.uint16)).reshape(8, 8, 1)
    pictures = embedder.pictures([ImageArray(faint, (0, 65535))])
    assert (pictures.min(), pictures.max()) == (0, 255)


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2"])
def test_a_clip_s_vector_covers_all_its_windows_and_no_other_clip(backbone, kind):
    noise = np.random.default_rng(0).integers(-30_000, 30_000, 5 * 16_000).astype(np.int16)
    other_end = np.append(noise[:-8000], np.zeros(8000, np.int16))
    clips = [Clip(each, 1.0, 16_000) for each in (noise, other_end, noise[:3])]
    embedder = loaded(SoundEmbedder, backbone(kind), 2)
    vectors = embedder.vectors(clips)["last_mean"]
    assert np.isfinite(vectors).all() and not np.array_equal(vectors[0], vectors[1])
    assert relative_error(embedder.vectors(clips[1:2])["last_mean"][0], vectors[1]) < 0.01


@pytest.mark.parametrize(
    ("embedder", "kind"), [(ImageEmbedder, "bert"), (SoundEmbedder, "vit"), (TextEmbedder, "resnet")]
)
def test_a_backbone_for_another_medium_is_refused(backbone, embedder, kind):
    with pytest.raises(InputError, match=rf"backbone .*{kind} (cannot encode|has no tokenizer)"):
        loaded(embedder, backbone(kind), 8)


def test_neither_pickles_nor_a_backbone_s_own_code_are_run(backbone):
    folder = Path(shutil.copytree(backbone("vit"), "own"))
    (folder / "own.py").write_text("open('ran', 'w')")
    config = json.loads((folder / "config.json").read_text())
    config |= {"auto_map": {"AutoModel": "own.Model"}, "_attn_implementation": "someone/kernel"}
    (folder / "config.json").write_text(json.dumps(config))
    loaded(ImageEmbedder, folder, 56)
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(InputError, match="its own code is not run"):
        loaded(ImageEmbedder, folder, 56)
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        loaded(ImageEmbedder, folder, 56)
    assert not Path("ran").exists()


def test_weights_that_do_not_fit_are_not_made_up(backbone):
    folder = Path(shutil.copytree(backbone("vit"), "deeper"))
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 3}))
    with pytest.raises(InputError, match="its weights lack"):
        loaded(ImageEmbedder, folder, 56)


def test_a_name_that_is_no_backbone_is_explained():
    pytest.importorskip("huggingface_hub")
    with pytest.raises(InputError, match="is no folder, nor a name"):
        Backbone.named("./models/gone", Preparation())
    with pytest.raises(Unreachable, match="someone/network could not be downloaded"):
        Backbone.named("someone/network", Preparation())


def test_english_is_told_by_its_longer_words():
    vocabulary = dict.fromkeys(["this", "dress", "lovely", "die", "das", "ist", "is", "好"], 0)
    assert english_share(["This dress is lovely!"], vocabulary) == 1
    assert english_share(["Das Kleid ist schön", "好"], vocabulary) == 0
