"""The winner on sound: each member with its own front end."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from ....algorithms.learning.blending import Blend
from ...media.folders import Found, find_files, read_each
from ...media.model import MediaModel
from ...supervised.member import Member
from .clips import CLIPS, Clip, read_clip
from .front_end import FrontEnd

_SAMPLES_A_BATCH = 20_000_000
_CLIPS_A_BATCH = 2000


class AudioModel(MediaModel):
    kind = "audio"

    def __init__(
        self, members: list[Member], blend: Blend, classes: list[Any], rate: int, frames: int
    ) -> None:
        super().__init__(members, blend, classes)
        self.rate, self.frames = rate, frames

    def read(self, source: Any) -> tuple[Sequence[str], Iterable[Any], Sequence[str]]:
        found = find_files(source, CLIPS)
        return found.names, self._batches(found), found.notes

    def values_for(self, member: Member, inputs: Sequence[Clip]) -> np.ndarray:
        if member.family == "baseline":
            return np.zeros((len(inputs), 1))
        pooled = member.family != "cnn"
        return FrontEnd.of(member.params, rate=self.rate, frames=self.frames, pooled=pooled)(inputs)

    def state(self) -> dict[str, Any]:
        return super().state() | {"rate": self.rate, "frames": self.frames}

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        return cls(*cls.core_from_state(state, trust), state["rate"], state["frames"])

    def _batches(self, found: Found) -> Iterator[list[Clip]]:
        """Once they are all read, `found` has notes on those that the model may misjudge."""
        batch, samples, narrow, silent = [], 0, 0, 0
        for clip in read_each(found, lambda path: read_clip(path, self.rate)):
            if samples > _SAMPLES_A_BATCH or len(batch) == _CLIPS_A_BATCH:
                yield batch
                batch, samples = [], 0
            batch.append(clip)
            samples += len(clip.samples)
            narrow += clip.recorded_rate < self.rate
            silent += not clip.peak
        if narrow:
            found.notes.append(
                f"Clips recorded below the model's {self.rate:,} Hz lack sounds that it may need: {narrow:,}."
            )
        if silent:
            found.notes.append(f"Silent clips, whose predictions mean little: {silent:,}.")
        yield batch
