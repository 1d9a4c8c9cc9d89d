"""Pictures shrunk and flattened, for the families that take rows of numbers."""

import numpy as np

from ....algorithms.learning.spectra import segment_means
from ...media_files.pixels import Size

_ROWS_A_BATCH = 256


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
