"""Backbones with random weights, small enough to build for each run."""

import json
import string
from pathlib import Path

import numpy as np
import pytest

LETTERS = list(string.ascii_lowercase)
VOCABULARY = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "good",
    "poor",
    *LETTERS,
    *(f"##{each}" for each in LETTERS),
]


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """`backbone("vit")` is the folder of such a network."""
    transformers = pytest.importorskip("transformers", reason="needs the extra: images")
    import torch

    small = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    whisper = {"d_model": 16, "encoder_layers": 2, "decoder_layers": 1, "encoder_ffn_dim": 32}
    whisper |= {"decoder_ffn_dim": 8, "encoder_attention_heads": 2, "decoder_attention_heads": 2}
    convolutions = {"conv_dim": [8] * 7, "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
    recipes = {
        "resnet": (
            "ResNetForImageClassification",
            {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]},
        ),
        "vit": ("ViTForImageClassification", small | {"patch_size": 28, "initializer_range": 0.2}),
        "whisper": ("WhisperForConditionalGeneration", whisper),
        "wav2vec2": ("Wav2Vec2ForCTC", small | convolutions),
        "bert": ("BertForMaskedLM", small | {"vocab_size": len(VOCABULARY), "initializer_range": 0.2}),
    }
    root = tmp_path_factory.mktemp("backbones")

    def make(kind):
        if not (folder := root / kind).exists():
            torch.manual_seed(0)
            network = getattr(transformers, recipes[kind][0])
            network(network.config_class(**recipes[kind][1])).save_pretrained(folder)
            if extractor := {"whisper": "Whisper", "wav2vec2": "Wav2Vec2"}.get(kind):
                settings = {"feature_extractor_type": f"{extractor}FeatureExtractor"}
                (folder / "preprocessor_config.json").write_text(json.dumps(settings))
            if kind == "bert":
                pytest.importorskip("onnxruntime", reason="needs the extra: text")
                vocabulary = {word: at for at, word in enumerate(VOCABULARY)}
                transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
        return folder

    return make


@pytest.fixture
def photos():
    """Thirty reddish pictures and thirty bluish ones, in a folder for each."""
    image = pytest.importorskip("PIL.Image", reason="needs the extra: images")
    rng = np.random.default_rng(0)
    for at in range(60):
        pixels = rng.integers(0, 100, (20, 24, 3), np.uint8)
        pixels[..., 2 * (at % 2)] += 120
        path = Path("photos", "blue" if at % 2 else "red", f"{at}.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        image.fromarray(pixels).save(path)
    return Path("photos")


@pytest.fixture
def tones():
    soundfile = pytest.importorskip("soundfile", reason="needs the extra: audio")
    rng = np.random.default_rng(0)
    for at in range(30):
        times = np.arange(rng.integers(2000, 4000)) / 8000
        path = Path("tones", "high" if at % 2 else "low", f"{at}.wav")
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, 0.5 * np.sin(2 * np.pi * (300 + 1500 * (at % 2) + at) * times), 8000)
    return Path("tones")


@pytest.fixture
def encoded(monkeypatch):
    """How many items each call has put through a network."""
    from bakeoff.objectives.pretrained.embedder import Embedder

    counts, batches = [], Embedder.batches

    def counting(self, items, *others):
        counts.append(len(items))
        return batches(self, items, *others)

    monkeypatch.setattr(Embedder, "batches", counting)
    return counts
