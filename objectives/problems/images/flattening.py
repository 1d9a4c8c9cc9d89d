"""Pictures shrunk and flattened, for the families that take rows of numbers."""

import numpy as np

from ....algorithms.learning.spectra import segment_means
from ...media_files.pixels import Size

_ROWS_A_BATCH = 256


def shrunk_size(size: Size, side: int) -> Size:
    """`size`, scaled so that its longer side is at most `side`."""
    scale = min(side / max(size), 1)
    height, width = (max(round(length * scale), 1) for length in size)
    return height, width


def flattened(pixels: np.ndarray, side: int) -> np.ndarray:
    """Each feature is the mean of one cell of a grid whose longer side is `side`."""
    size = pixels.shape[2:]
    height, width = size
    new_height, new_width = shrunk_size(size, side)
    # Multiplying by these matrices takes the mean of each cell.
    down = segment_means(np.eye(height, dtype=np.float32), new_height)
    across = segment_means(np.eye(width, dtype=np.float32), new_width)
    flat = np.empty((len(pixels), pixels.shape[1] * len(down) * len(across)), np.float32)
    for start in range(0, len(pixels), _ROWS_A_BATCH):
        rows = slice(start, start + _ROWS_A_BATCH)
        batch = pixels[rows].astype(np.float32)
        flat[rows] = (down @ batch @ across.T).reshape(len(batch), -1)
    return flat
