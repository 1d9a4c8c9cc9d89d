"""Labelled images: a folder with one subfolder for each class, an .npz file, or arrays."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import InputError
from ...families.cnn import CNN
from ...families.finetune import FineTune
from ...findings import Finding
from ...media.encoders import Options
from ...media.problem import Decoded, Media
from ...media_files.folders import Found, read_each
from ...media_files.images import IMAGES, depth_of_files, read_header
from ...media_files.pixels import BYTES, Size, depth_of, has_colour
from ...pretrained.backbone import Backbone
from ...pretrained.images import ImageEmbedder, image_embedders
from ...problem import Costs
from ...settings import takes
from ...space import Choice, Params, Space
from ...supervised.data.target import Target
from ...supervised.family import Family
from ...supervised.fitted.model import SupervisedModel
from ...timing import PIXELS_A_MINUTE
from .findings import mistaken_images, saliency_maps
from .flattening import shrunk_size
from .model import ImageEncoder, ImageModel, find_labelled
from .settings import ImagesSettings

MAX_VALUES = 400_000_000
MIN_SIDE = 8
USUAL_SIDE = 64
MAX_SIDE = 128

# Bounds on the flattened pixels: for each image, and for all images.
_MAX_FEATURES = 1024
_MAX_CELLS = 40_000_000
_MIN_GRID_SIDE = 4


class Images(Media):
    """The problem of finding the best classifier for images. Give it to `studies.tune`.

    Some images are sealed: the search never sees them, and the winner's score is measured on them.

    Example:
        >>> from sklearn.datasets import load_digits
        >>> digits = load_digits()
        >>> Images((digits.images, digits.target), models=["svm"]).metric
        'accuracy'
    """

    _in_help = ("folds", "shape", "splits", "target")
    kind = "images"
    row_word = IMAGES.word
    model_class = ImageModel
    unseen = "new images"
    embedder_class = ImageEmbedder

    @takes(ImagesSettings)
    def __init__(self, settings: ImagesSettings) -> None:
        super().__init__(settings.data, settings, usual=["cnn", "mlp", "svm"])

    def find(self) -> Found:
        found = find_labelled(self.settings.data)
        if found.arrays is not None and self.settings.group is not None:
            raise InputError("--group looks at the names of files, which arrays lack. Use a folder.")
        return found

    def decode(self, found: Found) -> Decoded:
        encoder = self._encoder(found)
        count = len(found.names)
        height, width = encoder.size
        most = MAX_VALUES // (height * width * encoder.channels)
        if count > most:
            raise InputError(
                f"There are {count:,} images, and at {width} × {height} pixels the limit is {most:,}. "
                "Use fewer, or a smaller --size."
            )
        self.pixels = encoder.stacked(encoder.pictures(found), count)
        pictures = self.pixels.transpose(0, 2, 3, 1)
        if encoder.channels == 3 and not any(map(has_colour, pictures)):
            encoder = replace(encoder, channels=1)
            self.pixels = encoder.stacked(pictures, count)
        self._sides = self._flat_sides()
        colours = "colour" if encoder.channels == 3 else "grey"
        return Decoded(
            encoder,
            inputs=self.pixels,
            contents=self.pixels,
            network=CNN(min(height, width), device=self.settings.device),
            features=self._flat_width(self._sides[-1]),
            about=f"seen in {colours} at {width} × {height} pixels",
        )

    @property
    def costs(self) -> Costs:
        is_heavy = self.pixels.size > PIXELS_A_MINUTE or self.settings.device.startswith("cuda")
        max_workers = 1 if is_heavy else None
        return replace(
            super().costs,
            default_budget=60.0 * math.ceil(self.pixels.size / PIXELS_A_MINUTE),
            max_workers=max_workers,
        )

    def plain_front_end(self, family: str) -> tuple[Space, Params]:
        if family == CNN.name:
            return Space(), {}
        return Space({"side": Choice(self._sides)}), {"side": self._sides[len(self._sides) // 2]}

    def items(self, found: Found) -> Sequence[Any]:
        return self.decoded.encoder.items(found)

    def embedders(self, named: Backbone | None) -> Options:
        form: Any = self.decoded.encoder
        levels = BYTES if form.bits == 8 else (float(self.pixels.min()), float(self.pixels.max()))
        return image_embedders(
            named, span=form.span, bits=form.bits, is_grey=form.channels == 1, levels=levels
        )

    def _families(self) -> dict[str, Family]:
        families = super()._families()
        families[FineTune.name] = FineTune(self.encoders.to_fine_tune, self.settings.device)
        return families

    def _findings(
        self, target: Target, sealed_outputs: np.ndarray, model: SupervisedModel
    ) -> Sequence[Finding]:
        listing = self.mistakes(target, sealed_outputs)
        worst = self.splits.sealed[self.worst_mistakes(target, sealed_outputs)]
        pictures = mistaken_images(listing, self.pixels[worst])
        return [listing, *pictures, *saliency_maps(model, self.pixels, target)]

    def fingerprints(self) -> dict[str, Any]:
        return super().fingerprints() | {"size": f"{self.pixels.shape[3]} × {self.pixels.shape[2]}"}

    def _encoder(self, found: Found) -> ImageEncoder:
        if found.arrays is None:
            headers = list(read_each(found, read_header))
            sizes = [header.size for header in headers]
            channels = 3
            span, bits = depth_of_files(headers)
        else:
            _, height, width, channels = found.arrays.shape
            sizes = [(height, width)]
            span, bits = depth_of(found.arrays)
        channels = min(channels, 3)
        size = _working_size(sizes, self.settings.size, MAX_VALUES // (len(found.names) * channels))
        return ImageEncoder(size, span, bits, channels)

    def _flat_width(self, side: int) -> int:
        return self.pixels.shape[1] * math.prod(shrunk_size(self.pixels.shape[2:], side))

    def _flat_sides(self) -> list[int]:
        """Up to three grids for the flattened pixels, the finest as large as time and memory allow."""
        most = min(_MAX_FEATURES, _MAX_CELLS // len(self.pixels))
        finest = max(side for side in range(max(self.pixels.shape[2:]) + 1) if self._flat_width(side) <= most)
        return sorted({max(finest // 3, _MIN_GRID_SIDE), max(finest // 2, _MIN_GRID_SIDE), finest})


def _working_size(sizes: Sequence[Size], asked: int | None, most_pixels: int) -> Size:
    """The median size, its longer side made `asked`, or else at most 64 and as the memory allows."""
    if asked is not None and not MIN_SIDE <= asked <= MAX_SIDE:
        raise InputError(f"The size must be from {MIN_SIDE} to {MAX_SIDE} pixels, not {asked!r}.")
    median = np.median(sizes, axis=0)

    def with_longer_side(side: float) -> Size:
        height, width = np.maximum(np.rint(median * side / median.max()), MIN_SIDE).astype(int).tolist()
        return height, width

    if asked:
        return with_longer_side(asked)
    side = min(median.max(), USUAL_SIDE)
    while side > MIN_SIDE and math.prod(with_longer_side(side)) > most_pixels:
        side -= 1
    return with_longer_side(side)
