"""Images as vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..media_files.folders import naming
from ..media_files.images import read_image
from ..media_files.pixels import BYTES, PixelFormat, Span, to_grey
from .backbone import Backbone
from .embedder import Run
from .torch_embedder import TorchEmbedder

_USUAL_SIZE = 224
_SIZES = (_USUAL_SIZE, 168, 112)
_SMALL_RESNET_SIZE = 128
_WORK = {"facebook/dinov2-small": 0.048, "microsoft/resnet-50": 0.028, "microsoft/resnet-18": 0.010}
"""The seconds for one image of the usual size, on one core."""
_WORK_A_MEGABYTE = 0.0011
"""Of any other backbone's weights, as for a vision transformer. A convolutional network needs less."""
_WORK_OF_DECODING = 0.001


class ImageArray(NamedTuple):
    values: np.ndarray
    """Height by width by channels."""
    span: Span


@dataclass(frozen=True)
class ImageArrays(Sequence[ImageArray]):
    """A sequence of images that stays one array, which workers can share."""

    values: np.ndarray
    span: Span

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return ImageArrays(self.values[index], self.span)
        return ImageArray(self.values[index], self.span)


@dataclass(frozen=True, eq=False)
class ImageEmbedder(TorchEmbedder):
    """An item is a path or an `ImageArray`. It is stretched to a square."""

    kind = "image"
    libraries = (*TorchEmbedder.libraries, "PIL")
    span: Span = BYTES
    bits: int = 8
    """`span` and `bits` are as in `PixelFormat`."""
    is_grey: bool = False
    levels: Span = BYTES
    """The values that are shown as black and as white. Deep images seldom use all of their range."""

    def work(self, item: Any) -> float:
        at_usual_size = _WORK.get(self.backbone.name, _WORK_A_MEGABYTE * self.backbone.megabytes)
        return _WORK_OF_DECODING + at_usual_size * (self.size / _USUAL_SIZE) ** 2

    def pictures(self, items: Sequence[Any]) -> np.ndarray:
        """Items by red, green and blue by height by width, as bytes."""
        pictures = np.empty((len(items), self.size, self.size, 3), np.uint8)
        black, white = self.levels
        levels = (black, max(white, black + 1))
        as_bytes = PixelFormat((self.size, self.size))
        for index, item in enumerate(items):
            picture = self._read(item)
            if self.is_grey:
                picture = to_grey(picture)[..., None]
            pictures[index] = as_bytes.scaled(picture, levels)
        return pictures.transpose(0, 3, 1, 2)

    def _read(self, item: Path | ImageArray) -> np.ndarray:
        form = PixelFormat((self.size, self.size), self.span, self.bits)
        if isinstance(item, ImageArray):
            return form.of_array(*item)
        with naming(item):
            return read_image(item, form, oversampling=1)

    def _start(self, device: str) -> Run:
        import torch

        from .image_network import ImageNetwork
        from .networks import precision_on

        network = ImageNetwork(self.backbone, device, precision_on(device))

        @torch.inference_mode()
        def encode(pictures: np.ndarray) -> dict[str, np.ndarray]:
            pooled = network.pooled(torch.from_numpy(pictures))
            return {name: vectors.cpu().numpy() for name, vectors in pooled.items()}

        encode(np.zeros((1, 3, self.size, self.size), np.uint8))  # A backbone that cannot do it fails here.
        return lambda items: encode(self.pictures(items))


def image_embedders(named: Backbone | None, **form: Any) -> list[list[ImageEmbedder]]:
    """Rows of alternatives, the best first. The first row matters most, and the others add variety.

    `form` holds the fields that describe the images.
    """
    if named:
        timm = named.read_config().get("pretrained_cfg", {})
        if timm.get("fixed_input_size"):
            return [[ImageEmbedder(named, timm["input_size"][-1], **form)]]
    backbone = named or Backbone.pinned("facebook/dinov2-small")
    by_size = [ImageEmbedder(backbone, size, **form) for size in _SIZES]
    smallest = by_size[-1]
    if named:
        return [by_size, [smallest]]
    resnet_50 = Backbone.pinned("microsoft/resnet-50")
    resnet_18 = Backbone.pinned("microsoft/resnet-18")
    return [
        [*by_size, ImageEmbedder(resnet_18, _SMALL_RESNET_SIZE, **form)],
        [ImageEmbedder(resnet_50, size, **form) for size in (_USUAL_SIZE, _SMALL_RESNET_SIZE)],
        [smallest],
    ]
