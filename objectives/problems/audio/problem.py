"""A folder of clips, with one subfolder for each class."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....algorithms.learning.blending import Blend
from ...contender import Run
from ...errors import require_extra
from ...families.cnn import CNN
from ...findings import Finding
from ...media.families import with_network
from ...media.folders import find_classes, read_each
from ...media.problem import Labelled, Media, Models, file_digests, has_torch, target_of
from ...space import Params, Space
from ...supervised.family import Family
from ...supervised.member import Member
from ...supervised.model import SupervisedModel
from .clips import CLIPS, MAX_SAMPLES, read_clip, working_rate
from .findings import portraits
from .front_end import MIN_BANDS, FrontEnd, search_space
from .model import AudioModel

_POOLED_MODELS = ("svm", "ridge", "lightgbm")
_USUAL_FEATURES = 80
_SAMPLES_A_MINUTE = 50_000_000


class Audio(Media):
    """`group` is a regular expression whose first group, in a file's name, is such as its speaker."""

    kind = "audio"
    row_word = CLIPS.word

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        models: Models = None,
        metric: str | None = None,
        group: str | None = None,
        sample_rate: int | None = None,
        split_seed: int = 0,
        ensemble: bool = True,
        device: str = "auto",
    ) -> None:
        require_extra("librosa", "audio")
        usual = [*_POOLED_MODELS, *([CNN.name] if has_torch() else [])]
        super().__init__(
            folder,
            models=usual if models is None else models,
            metric=metric,
            group=group,
            split_seed=split_seed,
            ensemble=ensemble,
            device=device,
        )
        found = find_classes(folder, CLIPS)
        target = target_of(self.name, found.labels)
        self.rate = self._settings["sample_rate"] = working_rate(found, sample_rate)
        self.clips = list(read_each(found, lambda path: read_clip(path, self.rate)))
        seconds = np.array([len(clip.samples) for clip in self.clips]) / self.rate
        self._frames = 32 if np.median(seconds) < 1.5 else 64
        if silent := [name for name, clip in zip(found.names, self.clips, strict=True) if not clip.peak]:
            found.notes.append(f"Silent clips, such as {silent[0]!r}: {len(silent):,}.")
        if models is None and CNN.name not in usual:
            found.notes.append('cnn is left out for want of PyTorch. To add it, run: pip install ".[images]"')
        self._set_up(
            Labelled(
                found.names, target, [clip.samples for clip in self.clips], file_digests(found), found.notes
            ),
            with_network(CNN(MIN_BANDS, is_spectrogram=True, device=device)),
            features=_USUAL_FEATURES,
            about=f"{seconds.min():.2f} to {seconds.max():.2f} s long, heard at {self.rate:,} Hz",
        )
        # Each worker holds a copy of the clips.
        self.threads_scale = bool(seconds.sum() * self.rate > MAX_SAMPLES / 4)
        self.default_budget = 60.0 * np.ceil(seconds.sum() * self.rate / _SAMPLES_A_MINUTE).item()

    def front_end(self, family: Family) -> tuple[Space, Params]:
        if family.name == self.baseline:
            return super().front_end(family)
        return search_space(pooled=family.name != CNN.name)

    def view(self, family: Family, params: Params) -> tuple[Any, Callable[[Run], np.ndarray]]:
        front_end = FrontEnd.of(params, rate=self.rate, frames=self._frames, pooled=family.name != CNN.name)
        _ = front_end.mel_filters  # Importing librosa is no part of what the features cost.
        return front_end, lambda run: front_end(self.clips, run)

    def model(self, members: list[Member], blend: Blend) -> SupervisedModel:
        return AudioModel(members, blend, self.target.classes, self.rate, self._frames)

    def findings(self, sealed_outputs: np.ndarray, model: SupervisedModel) -> Sequence[Finding]:
        return [self.mistakes(sealed_outputs), *portraits(self.clips, self.target, self.rate)]

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"sample rate": self.rate}
