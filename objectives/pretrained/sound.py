"""Clips of sound as vectors."""

import math
from collections.abc import Iterator, Sequence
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
"""The seconds of work for a second of sound, on one core."""
_WORK_A_MEGABYTE = 0.00022
"""Of any other backbone's weights."""
_WINDOWS = (10, 5, 2)
"""In seconds."""
_SHARE_OF_WHOLE_CLIPS = 0.9
"""The share of the clips that the shortest window should hold whole."""
_WHISPER_FRAMES_A_SECOND = 50
_SECONDS_AT_ONCE = 40


@dataclass(frozen=True, eq=False)
class SoundEmbedder(TorchEmbedder):
    """An item is a path or a `Clip`. It is heard in windows, and pooled over all but their padding."""

    kind = "sound"
    libraries = (*TorchEmbedder.libraries, "soundfile", "soxr")
    extra = "audio,images"
    rate: int = 16_000
    """The sample rate of the clips, which may be below the backbone's."""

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
        rate = extractor.sampling_rate
        length = self.size * rate
        windows_at_once = max(_SECONDS_AT_ONCE // self.size, 1)

        def frames_of(windows: Sequence[np.ndarray]) -> list[dict[str, Any]]:
            """For each window and layer, the frames that hold sound."""
            padded = [np.pad(window, (0, length - len(window))) for window in windows]
            features = extractor(padded, sampling_rate=rate, max_length=length, return_tensors="pt")
            inputs = features[network.main_input_name].to(device, dtype)
            layers = tokens_by_layer(network(inputs, output_hidden_states=True).hidden_states)
            # A network that sees a spectrogram in patches has no frames, and is pooled over all of them.
            has_frames = network.config.model_type != "audio-spectrogram-transformer"
            frames = []
            for index, window in enumerate(windows):
                share = len(window) / length if has_frames else 1
                frames.append({layer: _leading(tokens[index], share) for layer, tokens in layers.items()})
            return frames

        def heard(windows: Sequence[np.ndarray]) -> Iterator[dict[str, Any]]:
            for first in range(0, len(windows), windows_at_once):
                yield from frames_of(windows[first : first + windows_at_once])

        @torch.inference_mode()
        def encode(signals: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
            windows_by_clip = [np.split(signal, range(length, len(signal), length)) for signal in signals]
            all_heard = heard([window for windows in windows_by_clip for window in windows])
            vectors: dict[str, list[Any]] = {}
            for windows in windows_by_clip:
                clip_heard = [next(all_heard) for _ in windows]
                for layer in clip_heard[0]:
                    frames = torch.cat([by_layer[layer] for by_layer in clip_heard])
                    vectors.setdefault(f"{layer}_mean", []).append(frames.mean(dim=0))
                    vectors.setdefault(f"{layer}_max", []).append(frames.amax(dim=0))
            return {field: torch.stack(rows).cpu().numpy() for field, rows in vectors.items()}

        encode([np.zeros(1, np.float32)])  # A backbone that cannot do it fails here.
        return lambda items: encode([self._signal(item, rate) for item in items])

    def _network(self, dtype: Any) -> Any:
        from . import networks

        config = networks.config_of(self.backbone)
        weights = networks.weights_in(self.backbone.files[WEIGHTS])
        if config.model_type != "whisper":
            return networks.build(config, weights, dtype)
        from transformers.models.whisper.modeling_whisper import WhisperEncoder

        # Whisper pads every clip to 30 s. With only the positions of one window, it is many times quicker.
        weights = {name.partition("encoder.")[2]: weight for name, weight in weights.items()}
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
    """One row of alternatives, the best first, as in `image_embedders`.

    The shortest window holds most clips whole. Whisper is used to silence after the sound, so longer
    windows are better, where there is time for them.
    """
    lengths = [_seconds(item, rate) for item in sample]
    usual = float(np.quantile(lengths, _SHARE_OF_WHOLE_CLIPS))
    shortest = int(np.clip(math.ceil(usual + 1), _WINDOWS[-1], _WINDOWS[0]))
    is_whisper = not named or named.read_config().get("model_type") == "whisper"
    windows = []
    if is_whisper:
        windows = [window for window in _WINDOWS if window > shortest]
    windows.append(shortest)
    backbone = named or Backbone.pinned("openai/whisper-base")
    alternatives = [SoundEmbedder(backbone, window, rate) for window in windows]
    if not named:
        alternatives.append(SoundEmbedder(Backbone.pinned("openai/whisper-tiny"), shortest, rate))
    return [alternatives]


def _leading(frames: Any, share: float) -> Any:
    return frames[: math.ceil(share * len(frames))]


def _seconds(item: Path | Clip, rate: int) -> float:
    if isinstance(item, Clip):
        return len(item.samples) / rate
    with naming(item):
        return seconds_of(item)
