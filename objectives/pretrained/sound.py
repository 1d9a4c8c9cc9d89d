"""Clips of sound as vectors."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import require_extra
from ..media_files.clips import Clip, read_clip, seconds_of
from ..media_files.folders import naming
from .backbone import WEIGHTS, Backbone
from .embedder import Run
from .torch_embedder import TorchEmbedder

_WORK = {"openai/whisper-base": 0.009, "openai/whisper-tiny": 0.0045}
"""For a second of sound."""
_WORK_A_MEGABYTE = 0.00022
"""Of any other backbone's weights."""
_WINDOWS = (10, 5, 2)
_WHISPER_FRAMES_A_SECOND = 50
_SECONDS_AT_ONCE = 40


@dataclass(frozen=True, eq=False)
class SoundEmbedder(TorchEmbedder):
    """An item is a path or a `Clip`. It is heard in windows, and pooled over all but their padding."""

    kind = "sound"
    libraries = (*TorchEmbedder.libraries, "soundfile", "soxr")
    extra = "audio,images"
    rate: int = 16_000
    """That of the clips, which may be below the backbone's."""

    def work(self, item: Any) -> float:
        windows = math.ceil(_seconds(item, self.rate) / self.size)
        a_second = _WORK.get(self.backbone.name, _WORK_A_MEGABYTE * self.backbone.megabytes)
        return windows * self.size * a_second

    def _start(self, device: str) -> Run:
        import torch

        from .networks import precision_on, tokens_by_layer

        dtype = precision_on(device)
        network = self._network(dtype).to(device)
        extractor = self._extractor(network.config)
        rate, name = extractor.sampling_rate, network.main_input_name
        length, at_once = self.size * rate, max(_SECONDS_AT_ONCE // self.size, 1)

        def frames_of(windows: Sequence[np.ndarray]) -> list[dict[str, Any]]:
            """For each window and layer, the frames that hold sound."""
            padded = [np.pad(each, (0, length - len(each))) for each in windows]
            inputs = extractor(padded, sampling_rate=rate, max_length=length, return_tensors="pt")[name]
            states = network(inputs.to(device, dtype), output_hidden_states=True).hidden_states
            layers = tokens_by_layer(states)
            # A network that sees a spectrogram in patches has no frames, and is pooled over all of them.
            has_frames = network.config.model_type != "audio-spectrogram-transformer"
            shares = [len(each) / length if has_frames else 1 for each in windows]
            return [
                {layer: each[at, : math.ceil(share * each.shape[1])] for layer, each in layers.items()}
                for at, share in enumerate(shares)
            ]

        @torch.inference_mode()
        def encode(signals: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
            by_clip = [np.split(each, range(length, len(each), length)) for each in signals]
            windows = [window for its in by_clip for window in its]
            starts = range(0, len(windows), at_once)
            heard = (each for first in starts for each in frames_of(windows[first : first + at_once]))
            vectors: dict[str, list[Any]] = {}
            for its in by_clip:
                own = [next(heard) for _ in its]
                for layer in own[0]:
                    frames = torch.cat([each[layer] for each in own])
                    vectors.setdefault(f"{layer}_mean", []).append(frames.mean(dim=0))
                    vectors.setdefault(f"{layer}_max", []).append(frames.amax(dim=0))
            return {field: torch.stack(each).cpu().numpy() for field, each in vectors.items()}

        encode([np.zeros(1, np.float32)])  # A backbone that cannot do it fails here.
        return lambda items: encode([self._signal(each, rate) for each in items])

    def _network(self, dtype: Any) -> Any:
        from . import networks

        config, weights = networks.config_of(self.backbone), networks.weights_in(self.backbone.files[WEIGHTS])
        if config.model_type != "whisper":
            return networks.build(config, weights, dtype)
        from transformers.models.whisper.modeling_whisper import WhisperEncoder

        # Whisper pads every clip to 30 s. With only the positions of one window, it is many times quicker.
        weights = {name.partition("encoder.")[2]: each for name, each in weights.items()}
        config.max_source_positions = self.size * _WHISPER_FRAMES_A_SECOND
        weights["embed_positions.weight"] = weights["embed_positions.weight"][: config.max_source_positions]
        return networks.build(config, weights, dtype, WhisperEncoder)

    def _extractor(self, config: Any) -> Any:
        import transformers

        from .networks import PREPROCESSOR

        if type(config) not in transformers.FEATURE_EXTRACTOR_MAPPING:
            raise ValueError("it takes no sound")
        kind: Any = transformers.FEATURE_EXTRACTOR_MAPPING[type(config)]
        return kind.from_dict(self.backbone.settings(PREPROCESSOR))

    def _signal(self, item: Path | Clip, rate: int) -> np.ndarray:
        if isinstance(item, Path):
            with naming(item):
                item = read_clip(item, self.rate)
        signal = require_extra("soxr", "audio").resample(item.signal, self.rate, rate)
        return signal if len(signal) else np.zeros(1, np.float32)


def sound_embedders(sample: Sequence[Any], named: Backbone | None, rate: int) -> list[list[SoundEmbedder]]:
    """As `image_embedders`. A window holds most clips whole. Whisper is used to silence after the sound, so
    longer windows are better, where there is time for them.
    """
    usual = float(np.quantile([_seconds(each, rate) for each in sample], 0.9))
    shortest = int(np.clip(math.ceil(usual + 1), _WINDOWS[-1], _WINDOWS[0]))
    is_whisper = not named or named.read_config().get("model_type") == "whisper"
    windows = [*(each for each in _WINDOWS if is_whisper and each > shortest), shortest]
    first = named or Backbone.pinned("openai/whisper-base")
    last_resort = [] if named else [SoundEmbedder(Backbone.pinned("openai/whisper-tiny"), shortest, rate)]
    return [[*(SoundEmbedder(first, each, rate) for each in windows), *last_resort]]


def _seconds(item: Path | Clip, rate: int) -> float:
    if isinstance(item, Clip):
        return len(item.samples) / rate
    with naming(item):
        return seconds_of(item)
