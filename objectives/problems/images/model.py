"""From images to what a family learns on, at the size, colours and scale of the study."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from ...errors import InputError
from ...media.model import Encoder, MediaModel
from ...media_files.folders import MAX_FILES, Found, find_classes, find_files, read_each
from ...media_files.images import IMAGES, read_image
from ...media_files.pixels import PixelFormat, has_colour, to_grey
from ...pretrained.images import ImageArrays
from ...settings import path_of
from . import arrays
from .flattening import flattened

_IMAGES_A_BATCH = 500


def find_labelled(data: Any) -> Found:
    """The images and their labels in a folder of classes, an .npz file, or a pair of arrays."""
    is_npz = arrays.is_npz(data)
    if path_of(data) and not is_npz:
        return find_classes(data, IMAGES)
    if not (is_npz or (isinstance(data, tuple | list) and len(data) == 2)):
        raise InputError("Give a folder, an .npz file, or arrays as one pair: Images((images, labels)).")
    images = data if is_npz else data[0]
    found = arrays.find_images(images)
    count = len(found.names)
    if count > MAX_FILES:
        raise InputError(f"There are {count:,} images, past the limit of {MAX_FILES:,}. Use fewer.")
    labels = arrays.read_npz(str(data), "labels") if is_npz else data[1]
    return replace(found, labels=arrays.as_labels(labels, count))


@dataclass(frozen=True)
class ImageEncoder(PixelFormat, Encoder):
    channels: int = 3

    def find(self, source: Any) -> Found:
        if arrays.is_npz(source) or arrays.is_in_memory(source):
            return arrays.find_images(source)
        return find_files(source, IMAGES)

    def find_labelled(self, source: Any) -> Found:
        return find_labelled(source)

    def pictures(self, found: Found) -> Iterator[np.ndarray]:
        if found.arrays is None:
            return read_each(found, lambda path: read_image(path, self))
        span = self.span_for(found.arrays)
        return (self.of_array(image, span) for image in found.arrays)

    def stacked(self, pictures: Iterable[np.ndarray], count: int) -> np.ndarray:
        pixels = np.empty((count, self.channels, *self.size), self.dtype)
        for index, picture in enumerate(pictures):
            pixels[index] = to_grey(picture) if self.channels == 1 else picture.transpose(2, 0, 1)
        return pixels

    def batches(self, found: Found) -> Iterator[np.ndarray]:
        pictures = self.pictures(found)
        coloured = 0
        while batch := list(islice(pictures, _IMAGES_A_BATCH)):
            if self.channels == 1:
                coloured += sum(map(has_colour, batch))
            yield self.stacked(batch, len(batch))
        if coloured:
            found.notes.append(f"Colour images were made grey, like the model's own: {coloured:,}.")

    def items(self, found: Found) -> Sequence[Any]:
        if found.arrays is None:
            return found.paths
        return ImageArrays(found.arrays, self.span_for(found.arrays))

    def encode(self, batch: Any, family: str, params: dict[str, Any], check_time: Callable[[], None]) -> Any:
        return flattened(batch, params["side"]) if "side" in params else batch


class ImageModel(MediaModel):
    """The winner of a study of `objectives.Images`. Get it from `Study.model` or `load_model`.

    It gives new images the size and the colours of the study's, and runs on the CPU.

    Attributes:
        classes (list): The classes that it tells apart.
    """

    _in_help = ("predictions", "stream")
    kind = "images"
    encoder_class = ImageEncoder
