"""A folder of clips, with one subfolder for each class."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ....algorithms.learning.blending import Blend
from ...contender import Run
from ...errors import require_extra
from ...families.cnn import CNN
from ...findings import Finding
from ...media.families import with_network
from ...media.folders import find_classes, read_each
from ...media.problem import Labelled, Media, file_digests, has_torch, target_of
from ...problem import Costs
from ...settings import takes
from ...space import Params, Space
from ...supervised.family import Family
from ...supervised.member import Member
from ...supervised.model import SupervisedModel
from .clips import CLIPS, MAX_SAMPLES, read_clip, working_rate
from .findings import portraits
from .front_end import MIN_BANDS, FrontEnd
from .model import AudioModel
from .settings import AudioSettings
from .spaces import search_space

_POOLED_MODELS = ("svm", "ridge", "lightgbm")
_USUAL_FEATURES = 80
_SAMPLES_A_MINUTE = 50_000_000


class Audio(Media):
    """Clips in a folder, with one subfolder for each class.

    Example:
        >>> Audio("clips", group="_(voice[0-9])_")  # doctest: +SKIP
    """

    kind = "audio"
    row_word = CLIPS.word

    @takes(AudioSettings)
    def __init__(self, settings: AudioSettings) -> None:
        require_extra("librosa", "audio")
        usual = [*_POOLED_MODELS, *([CNN.name] if has_torch() else [])]
        super().__init__(settings.folder, settings, usual=usual)
        found = find_classes(settings.folder, CLIPS)
        target = target_of(self.name, found.labels)
        self.rate = working_rate(found, settings.sample_rate)
        self.settings = replace(self.settings, sample_rate=self.rate)
        self.clips = list(read_each(found, lambda path: read_clip(path, self.rate)))
        seconds = np.array([len(clip.samples) for clip in self.clips]) / self.rate
        self._frames = 32 if np.median(seconds) < 1.5 else 64
        if silent := [name for name, clip in zip(found.names, self.clips, strict=True) if not clip.peak]:
            found.notes.append(f"Silent clips, such as {silent[0]!r}: {len(silent):,}.")
        if settings.models is None and CNN.name not in usual:
            found.notes.append('cnn is left out for want of PyTorch. To add it, run: pip install ".[images]"')
        self._set_up(
            Labelled(
                found.names,
                target,
                [clip.samples for clip in self.clips],
                file_digests(found),
                found.notes,
                found.test_files,
            ),
            with_network(CNN(MIN_BANDS, is_spectrogram=True, device=settings.device)),
            features=_USUAL_FEATURES,
            about=f"{seconds.min():.2f} to {seconds.max():.2f} s long, heard at {self.rate:,} Hz",
        )

    @property
    def costs(self) -> Costs:
        samples = sum(len(clip.samples) for clip in self.clips)
        return replace(
            super().costs,
            default_budget=60.0 * math.ceil(samples / _SAMPLES_A_MINUTE),
            threads_scale=samples > MAX_SAMPLES / 4,  # Each worker holds a copy of the clips.
        )

    def front_end(self, family: Family) -> tuple[Space, Params]:
        if family.name == self.baseline:
            return super().front_end(family)
        return search_space(pooled=family.name != CNN.name)

    def view(self, family: Family, params: Params) -> tuple[Any, Callable[[Run], np.ndarray]]:
        front_end = FrontEnd.of(params, rate=self.rate, frames=self._frames, pooled=family.name != CNN.name)
        _ = front_end.mel_filters  # Importing librosa is no part of what the features cost.
        return front_end, lambda run: front_end(self.clips, run.check_time)

    def model(self, members: list[Member], blend: Blend) -> SupervisedModel:
        return AudioModel(members, blend, self.target.classes, self.rate, self._frames)

    def findings(self, sealed_outputs: np.ndarray, model: SupervisedModel) -> Sequence[Finding]:
        return [self.mistakes(sealed_outputs), *portraits(self.clips, self.target, self.rate)]
