"""A folder of clips, with one subfolder for each class."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...errors import require_extra
from ...families.cnn import CNN
from ...findings import Finding
from ...media.encoders import Options
from ...media.lineup import has_torch
from ...media.problem import Decoded, Media
from ...media_files.clips import CLIPS, MAX_SAMPLES, Clip, read_clip, working_rate
from ...media_files.folders import Found, find_classes, read_each
from ...pretrained.backbone import Backbone
from ...pretrained.sound import SoundEmbedder, sound_embedders
from ...problem import Costs
from ...settings import takes
from ...space import Choice, Params, Space
from ...supervised.data.target import Target
from ...supervised.fitted.model import SupervisedModel
from ...timing import SAMPLES_A_MINUTE
from .findings import class_charts
from .model import AudioModel, ClipEncoder
from .settings import AudioSettings

_SHORT_SECONDS = 1.5
"""Clips whose median length is below this get the narrower spectrogram for the network."""
_SHORT_FRAMES = 32
_LONG_FRAMES = 64
_USUAL_FEATURES = 80

# Each parameter's default, and its choices. They are few, so that trials meet in the cache.
SPECTROGRAM = {
    "window_ms": (32, [16, 32, 64]),
    "hop": (0.5, [0.5, 0.25]),
    "spectrogram": ("power", ["power", "amplitude"]),
    "mel_bands": (32, [24, 32, 48, 64]),
    "range_db": (60, [40, 60, 80]),
    "trim_db": (30, [20, 30, 45, 200]),
}
POOLING = {
    "mfccs": (13, [0, 8, 13, 20]),
    "segments": (4, [1, 2, 4, 6, 10]),
    "pooling": ("mean_spread", ["mean", "mean_spread", "mean_spread_max"]),
}


class Audio(Media):
    """The problem of finding the best classifier for sound clips. Give it to `studies.tune`.

    Some clips are sealed: the search never sees them, and the winner's score is measured on them.

    Example:
        >>> Audio("clips", group="_(voice[0-9])_")  # doctest: +SKIP
    """

    _in_help = ("folds", "shape", "splits", "target")
    kind = "audio"
    row_word = CLIPS.word
    model_class = AudioModel
    embedder_class = SoundEmbedder
    unseen = "new clips from the same speakers or sources"

    @takes(AudioSettings)
    def __init__(self, settings: AudioSettings) -> None:
        require_extra("librosa", "audio")
        usual = ["svm", "ridge", "lightgbm"]
        if has_torch():
            usual.append(CNN.name)
        super().__init__(settings.folder, settings, usual=usual)

    def find(self) -> Found:
        return find_classes(self.settings.folder, CLIPS)

    def decode(self, found: Found) -> Decoded:
        rate = working_rate(found, self.settings.sample_rate)
        self.rate = rate
        self.settings = replace(self.settings, sample_rate=rate)
        self.clips = list(read_each(found, lambda path: read_clip(path, rate)))
        seconds = np.array([len(clip.samples) for clip in self.clips]) / rate
        silent = [name for name, clip in zip(found.names, self.clips, strict=True) if not clip.peak]
        if silent:
            found.notes.append(f"Silent clips, such as {silent[0]!r}: {len(silent):,}.")
        if self.settings.models is None and not has_torch():
            found.notes.append('cnn is left out for want of PyTorch. To add it, run: pip install ".[images]"')
        frames = _SHORT_FRAMES if np.median(seconds) < _SHORT_SECONDS else _LONG_FRAMES
        _, band_choices = SPECTROGRAM["mel_bands"]
        return Decoded(
            ClipEncoder(rate, frames=frames),
            inputs=self.clips,
            contents=[clip.samples for clip in self.clips],
            network=CNN(min(band_choices), is_spectrogram=True, device=self.settings.device),
            features=_USUAL_FEATURES,
            about=f"{seconds.min():.2f} to {seconds.max():.2f} s long, heard at {rate:,} Hz",
        )

    @property
    def costs(self) -> Costs:
        samples = sum(len(clip.samples) for clip in self.clips)
        max_workers = 1 if samples > MAX_SAMPLES / 4 else None  # Each holds its own spectrograms.
        return replace(
            super().costs,
            default_budget=60.0 * math.ceil(samples / SAMPLES_A_MINUTE),
            max_workers=max_workers,
        )

    def items(self, found: Found) -> Sequence[Clip]:
        return self.clips

    def embedders(self, named: Backbone | None) -> Options:
        return sound_embedders(self.clips, named, self.rate)

    def plain_front_end(self, family: str) -> tuple[Space, Params]:
        searched = SPECTROGRAM if family == CNN.name else SPECTROGRAM | POOLING
        space = Space({name: Choice(choices) for name, (_, choices) in searched.items()})
        return space, {name: default for name, (default, _) in searched.items()}

    def import_libraries(self) -> None:
        require_extra("librosa.filters", "audio")

    def _findings(
        self, target: Target, sealed_outputs: np.ndarray, model: SupervisedModel
    ) -> Sequence[Finding]:
        return [self.mistakes(target, sealed_outputs), *class_charts(self.clips, target, self.rate)]
