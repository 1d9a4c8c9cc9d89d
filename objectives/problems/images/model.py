"""The winner on images, with the size, colours and scale that it was trained on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from ....algorithms.learning.blending import Blend
from ...media.folders import find_files, read_each
from ...media.model import MediaModel
from ...supervised.member import Member
from . import arrays
from .depth import Depth
from .files import IMAGES, read_image
from .pixels import Size, as_picture, flattened, has_colour, stacked

_IMAGES_A_BATCH = 1000


class ImageModel(MediaModel):
    kind = "images"

    def __init__(
        self,
        members: list[Member],
        blend: Blend,
        classes: list[Any],
        size: Size,
        channels: int,
        depth: Depth,
    ) -> None:
        super().__init__(members, blend, classes)
        self.size, self.channels, self.depth = size, channels, depth

    def read(self, source: Any) -> tuple[Sequence[str], Iterable[Any], Sequence[str]]:
        is_npz = arrays.is_npz(source)
        if is_npz or arrays.is_in_memory(source):
            images = arrays.as_images(arrays.read_npz(source, "images") if is_npz else source)
            names = [f"{Path(source).name if is_npz else 'images'}[{at}]" for at in range(len(images))]
            notes: list[str] = []
            span = self.depth.span_for(images)
            pictures = (as_picture(image, span, self.size, self.depth) for image in images)
        else:
            found = find_files(source, IMAGES)
            names, notes = found.names, found.notes
            pictures = read_each(found, lambda path: read_image(path, self.size, self.depth))
        return names, self._batches(pictures, notes), notes

    def values_for(self, member: Member, inputs: np.ndarray) -> np.ndarray:
        return flattened(inputs, member.params["side"]) if "side" in member.params else inputs

    def state(self) -> dict[str, Any]:
        return super().state() | {"size": self.size, "channels": self.channels, **asdict(self.depth)}

    @classmethod
    def from_state(cls, state: dict[str, Any], *, trust: Sequence[str] = ()) -> Self:
        own = tuple(state["size"]), state["channels"], Depth(tuple(state["span"]), state.get("bits", 8))
        return cls(*cls.core_from_state(state, trust), *own)

    def _batches(self, pictures: Iterator[np.ndarray], notes: list[str]) -> Iterator[np.ndarray]:
        coloured = 0
        while batch := list(islice(pictures, _IMAGES_A_BATCH)):
            coloured += sum(map(has_colour, batch)) if self.channels == 1 else 0
            yield stacked(batch, len(batch), self.size, self.channels, self.depth.dtype)
        if coloured:
            notes.append(
                f"Colour images were made grey, like those that the model learnt from: {coloured:,}."
            )
