"""The scripts that people write: a frozen encoder by its library's defaults, and an untuned linear model."""

import functools
import importlib.util

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

BATCH = 32


def in_batches(encode, items):
    import torch

    with torch.inference_mode():
        return np.vstack([encode(items[at : at + BATCH]) for at in range(0, len(items), BATCH)])


def classified(encode, train, test):
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    return model.fit(encode(train), [file.parent.name for file in train]).predict(encode(test))


def image_encoder(name):
    import transformers
    from PIL import Image

    network = transformers.AutoModel.from_pretrained(name)
    processor = transformers.AutoImageProcessor.from_pretrained(name)

    def encode(files):
        inputs = processor([Image.open(file).convert("RGB") for file in files], return_tensors="pt")
        return network(**inputs).pooler_output.flatten(1)

    return functools.partial(in_batches, encode)


def for_images():
    def frozen(name):
        return lambda train, test: classified(image_encoder(name), train, test)

    scripts = {
        "frozen DINOv2": frozen("facebook/dinov2-small"),
        "frozen ResNet-18": frozen("microsoft/resnet-18"),
    }
    return scripts | ({"timm fine-tuning": fine_tuned} if importlib.util.find_spec("timm") else {})


def fine_tuned(train, test, epochs=10):
    """All of a ResNet-18, by AdamW on crops and flips."""
    import timm
    import torch
    from PIL import Image

    torch.manual_seed(0)
    classes, y = np.unique([file.parent.name for file in train], return_inverse=True)
    network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=len(classes))
    config = timm.data.resolve_model_data_config(network)
    augmented = timm.data.create_transform(**config, is_training=True, scale=(0.6, 1.0))
    optimiser = torch.optim.AdamW(network.parameters(), 1e-3)
    batches = [batch for _ in range(epochs) for batch in torch.randperm(len(train)).split(16)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, len(batches))

    def pixels(files, transform):
        return torch.stack([transform(Image.open(file).convert("RGB")) for file in files])

    for batch in batches:
        scores = network(pixels([train[at] for at in batch], augmented))
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(scores, torch.tensor(y)[batch]).backward()
        optimiser.step()
        schedule.step()
    plain = timm.data.create_transform(**config)
    return classes[in_batches(lambda files: network.eval()(pixels(files, plain)), test).argmax(axis=1)]


def whisper(train, test):
    vectors = whisper_vectors(tuple(sorted([*train, *test])))
    return classified(lambda files: np.array([vectors[file] for file in files]), train, test)


@functools.cache
def whisper_vectors(files):
    """The mean of the last layer over the frames that hold sound."""
    import librosa
    import transformers

    network = transformers.AutoModel.from_pretrained("openai/whisper-base").encoder
    extractor = transformers.AutoFeatureExtractor.from_pretrained("openai/whisper-base")

    def encode(files):
        signals = [librosa.load(file, sr=16_000)[0] for file in files]
        states = network(extractor(signals, sampling_rate=16_000, return_tensors="pt").input_features)[0]
        return [
            each[: len(signal) // 320 + 1].mean(dim=0) for each, signal in zip(states, signals, strict=True)
        ]

    return dict(zip(files, in_batches(encode, files), strict=True))


def text(train, test, columns, target, is_number):
    """Numbers, or the probabilities of the second class, from the text columns joined."""
    import transformers
    from sklearn.linear_model import LogisticRegressionCV

    network = transformers.AutoModel.from_pretrained("intfloat/e5-small-v2")
    tokenizer = transformers.AutoTokenizer.from_pretrained("intfloat/e5-small-v2")

    def encode(texts):
        inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        mask = inputs.attention_mask[..., None]
        return (network(**inputs).last_hidden_state * mask).sum(dim=1) / mask.sum(dim=1)

    def vectors(rows):
        return in_batches(
            encode, ["query: " + ". ".join(each) for each in rows[columns].fillna("").to_numpy()]
        )

    linear = RidgeCV(np.logspace(0, 4, 9)) if is_number else LogisticRegressionCV(scoring="neg_log_loss")
    model = make_pipeline(StandardScaler(), linear).fit(vectors(train), train[target])
    return model.predict(vectors(test)) if is_number else model.predict_proba(vectors(test))[:, 1]
