"""Pictures as the families see them: rows by channels by height by width, or shrunk and flattened."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ....algorithms.learning.spectra import segment_means
from ...errors import require_extra
from .depth import Depth, Span

Size = tuple[int, int]
"""Height and width."""

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_MIN_TINT = 8
_ROWS_A_BATCH = 256


def as_picture(values: np.ndarray, span: Span, size: Size, depth: Depth) -> np.ndarray:
    """Height by width by 1, 3 or 4 channels as red, green and blue at `size`."""
    values = depth.scaled(values, span)
    if values.shape[:2] == size and values.shape[2] < 4:
        return np.broadcast_to(values, (*size, 3))
    pillow = require_extra("PIL.Image", "images")
    if depth.bits == 8:
        return fitted(pillow.fromarray(values[..., 0] if values.shape[2] == 1 else values), size)
    # Pillow has no deep mode in colour, so each channel is resized by itself.
    layers = np.moveaxis(values, 2, 0).astype(np.float32)
    if len(layers) == 4:
        layers = depth.white - (depth.white - layers[:3]) * (layers[3] / depth.white)
    resized = np.dstack([pillow.fromarray(each).resize(size[::-1], pillow.BICUBIC) for each in layers])
    return np.broadcast_to(depth.scaled(resized, (0, depth.white)), (*size, 3))


def fitted(image: Any, size: Size) -> np.ndarray:
    """Stretched to `size`, and laid on white where it is transparent."""
    from PIL import Image

    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    image = image if image.mode == mode else image.convert(mode)
    image = image.resize(size[::-1], Image.Resampling.BICUBIC)
    if mode == "RGBA":
        image = Image.alpha_composite(Image.new(mode, image.size, "white"), image)
    return np.asarray(image.convert("RGB"))


def has_colour(picture: np.ndarray) -> bool:
    """A faint tint is what compression leaves in a grey image. A deep one may use little of its range."""
    level = 1 if picture.dtype == np.uint8 else picture.max() / 255
    return bool(np.ptp(picture, axis=2).max() > _MIN_TINT * level)


def to_grey(picture: np.ndarray) -> np.ndarray:
    return np.rint(picture @ _LUMA).astype(picture.dtype)


def stacked(pictures: Iterable[np.ndarray], count: int, size: Size, channels: int, dtype: Any) -> np.ndarray:
    pixels = np.empty((count, channels, *size), dtype)
    for at, picture in enumerate(pictures):
        pixels[at] = to_grey(picture) if channels == 1 else picture.transpose(2, 0, 1)
    return pixels


def grey_if_all_are(pixels: np.ndarray) -> np.ndarray:
    pictures = pixels.transpose(0, 2, 3, 1)
    if pixels.shape[1] == 1 or any(map(has_colour, pictures)):
        return pixels
    return stacked(pictures, len(pixels), pixels.shape[2:], 1, pixels.dtype)


def shrunk_size(size: Size, side: int) -> Size:
    """With its longer side at most `side`."""
    height, width = (max(round(each * min(side / max(size), 1)), 1) for each in size)
    return height, width


def flattened(pixels: np.ndarray, side: int) -> np.ndarray:
    """Each feature is the mean of one cell of a grid whose longer side is `side`."""
    size = pixels.shape[2:]
    down, across = (
        segment_means(np.eye(old, dtype=np.float32), new)
        for old, new in zip(size, shrunk_size(size, side), strict=True)
    )
    flat = np.empty((len(pixels), pixels.shape[1] * len(down) * len(across)), np.float32)
    for at in range(0, len(pixels), _ROWS_A_BATCH):
        batch = pixels[at : at + _ROWS_A_BATCH].astype(np.float32)
        flat[at : at + _ROWS_A_BATCH] = (down @ batch @ across.T).reshape(len(batch), -1)
    return flat
