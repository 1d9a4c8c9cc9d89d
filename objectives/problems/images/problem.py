"""Labelled images: a folder with one subfolder for each class, an .npz file, or arrays."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ....algorithms.learning.blending import Blend
from ...contender import Run
from ...errors import InputError
from ...families.cnn import CNN
from ...findings import Finding
from ...media.families import with_network
from ...media.folders import MAX_FILES, find_classes, read_each
from ...media.problem import Labelled, Media, array_digests, file_digests, target_of
from ...problem import Costs
from ...settings import takes
from ...space import Choice, Params, Space
from ...supervised.family import Family
from ...supervised.member import Member
from ...supervised.model import SupervisedModel
from . import arrays
from .depth import Depth, depth_of
from .files import IMAGES, check_total, depth_of_files, read_header, read_image, working_size
from .findings import mistaken_images, saliency_maps
from .model import ImageModel
from .pixels import as_picture, flattened, grey_if_all_are, shrunk_size, stacked
from .settings import ImagesSettings

DEFAULT_MODELS = ("cnn", "mlp", "svm")
_MAX_FEATURES, _MAX_CELLS = 1024, 40_000_000
_VALUES_A_MINUTE = 20_000_000


class Images(Media):
    """Labelled images: a folder, an .npz with `images` and `labels`, or a pair of such arrays.

    Example:
        >>> from sklearn.datasets import load_digits
        >>> digits = load_digits()
        >>> Images((digits.images, digits.target), models=["svm"]).metric
        'accuracy'
    """

    kind = "images"
    row_word = IMAGES.word

    @takes(ImagesSettings)
    def __init__(self, settings: ImagesSettings) -> None:
        data, size = settings.data, settings.size
        super().__init__(data, settings, usual=DEFAULT_MODELS)
        is_folder = self._path is not None and not arrays.is_npz(data)
        labelled = self._read_folder(data, size) if is_folder else self._read_arrays(data, size)
        _, channels, height, width = self.pixels.shape
        self._sides = self._flat_sides()
        self._set_up(
            labelled,
            with_network(CNN(min(height, width), device=settings.device)),
            features=self._flat_width(self._sides[-1]),
            about=f"seen in {'colour' if channels == 3 else 'grey'} at {width} × {height} pixels",
        )

    @property
    def costs(self) -> Costs:
        return replace(
            super().costs,
            default_budget=60.0 * math.ceil(self.pixels.size / _VALUES_A_MINUTE),
            threads_scale=self.pixels.size > _VALUES_A_MINUTE or self.settings.device.startswith("cuda"),
        )

    def front_end(self, family: Family) -> tuple[Space, Params]:
        if family.name in (self.baseline, CNN.name):
            return super().front_end(family)
        return Space({"side": Choice(self._sides)}), {"side": self._sides[len(self._sides) // 2]}

    def view(self, family: Family, params: Params) -> tuple[Any, Callable[[Run], np.ndarray]]:
        side = params.get("side")
        return side, lambda run: flattened(self.pixels, side) if side else self.pixels

    def model(self, members: list[Member], blend: Blend) -> SupervisedModel:
        _, channels, height, width = self.pixels.shape
        return ImageModel(members, blend, self.target.classes, (height, width), channels, self._depth)

    def findings(self, sealed_outputs: np.ndarray, model: SupervisedModel) -> Sequence[Finding]:
        sealed, listing = self.splits.sealed, self.mistakes(sealed_outputs)
        worst = self.pixels[sealed[self.worst_mistakes(sealed_outputs)]]
        return [listing, *mistaken_images(listing, worst), *saliency_maps(model, self.pixels, self.target)]

    def fingerprints(self) -> dict[str, Any]:
        return super().fingerprints() | {"size": f"{self.pixels.shape[3]} × {self.pixels.shape[2]}"}

    def _read_folder(self, folder: Any, asked: int | None) -> Labelled:
        found = find_classes(folder, IMAGES)
        target, count = target_of(self.name, found.labels), len(found.paths)
        headers = list(read_each(found, read_header))
        size = working_size([header.size for header in headers], asked)
        check_total(count, size, 3)
        self._depth = depth = depth_of_files(headers) if self.settings.rules > 1 else Depth()
        pictures = read_each(found, lambda path: read_image(path, size, depth))
        self.pixels = grey_if_all_are(stacked(pictures, count, size, 3, depth.dtype))
        return Labelled(found.names, target, self.pixels, file_digests(found), found.notes, found.test_files)

    def _read_arrays(self, data: Any, asked: int | None) -> Labelled:
        if self.settings.group is not None:
            raise InputError("--group looks at the names of files, which arrays lack. Use a folder.")
        if self._path:
            data = arrays.read_npz(data, "images"), arrays.read_npz(data, "labels")
        elif not (isinstance(data, tuple | list) and len(data) == 2):
            raise InputError("Give a folder, an .npz file, or arrays as one pair: Images((images, labels)).")
        images = arrays.as_images(data[0])
        count, channels = len(images), min(images.shape[3], 3)
        if count > MAX_FILES:
            raise InputError(f"There are {count:,} images, past the limit of {MAX_FILES:,}. Use fewer.")
        target = target_of(self.name, arrays.as_labels(data[1], count))
        size, depth = working_size([images.shape[1:3]], asked), depth_of(images)
        self._depth = depth = depth if self.settings.rules > 1 else Depth(depth.span)
        check_total(count, size, channels)
        pictures = (as_picture(image, depth.span, size, depth) for image in images)
        self.pixels = grey_if_all_are(stacked(pictures, count, size, channels, depth.dtype))
        names = [f"{Path(self._path or 'images').name}[{at}]" for at in range(count)]
        return Labelled(names, target, self.pixels, array_digests(images), ())

    def _flat_width(self, side: int) -> int:
        return self.pixels.shape[1] * math.prod(shrunk_size(self.pixels.shape[2:], side))

    def _flat_sides(self) -> list[int]:
        """Up to three grids for the flattened pixels, the finest as large as time and memory allow."""
        most = min(_MAX_FEATURES, _MAX_CELLS // len(self.pixels))
        finest = next(
            side for side in range(max(self.pixels.shape[2:]), 0, -1) if self._flat_width(side) <= most
        )
        return sorted({max(finest // 3, 4), max(finest // 2, 4), finest})
