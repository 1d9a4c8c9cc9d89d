"""Pictures as the families see them: rows by channels by height by width, or shrunk and flattened."""

from collections.abc import Iterable

import numpy as np

from ....algorithms.learning.spectra import segment_means
from .files import Size

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_MIN_TINT = 8
_ROWS_A_BATCH = 256


def has_colour(picture: np.ndarray) -> bool:
    """A faint tint is what compression leaves in a grey image."""
    return bool(np.ptp(picture, axis=2).max() > _MIN_TINT)


def to_grey(picture: np.ndarray) -> np.ndarray:
    return np.rint(picture @ _LUMA).astype(np.uint8)


def stacked(pictures: Iterable[np.ndarray], count: int, size: Size, channels: int) -> np.ndarray:
    pixels = np.empty((count, channels, *size), np.uint8)
    for at, picture in enumerate(pictures):
        pixels[at] = to_grey(picture) if channels == 1 else picture.transpose(2, 0, 1)
    return pixels


def grey_if_all_are(pixels: np.ndarray) -> np.ndarray:
    pictures = pixels.transpose(0, 2, 3, 1)
    if pixels.shape[1] == 1 or any(map(has_colour, pictures)):
        return pixels
    return stacked(pictures, len(pixels), pixels.shape[2:], 1)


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
