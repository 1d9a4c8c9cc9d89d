"""Many small requests to a model as few large ones, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

Predict = Callable[[np.ndarray], np.ndarray]
"""Rows by columns to rows by outputs."""

_ROWS = 8192
_CELLS = 2_000_000
"""A request goes out once it has this many cells, or `_ROWS` rows."""


def predict_each(predict: Predict, matrices: Iterable[np.ndarray], width: int) -> Iterator[np.ndarray]:
    """The outputs, `width` wide, for each matrix in turn. A matrix may have no rows."""
    waiting: list[np.ndarray] = []

    def flush() -> list[np.ndarray]:
        rows = np.concatenate(waiting)
        ends = np.cumsum([len(matrix) for matrix in waiting])[:-1]
        waiting.clear()
        outputs = predict(rows) if len(rows) else np.empty((0, width))
        return np.split(outputs, ends)

    count = 0
    for matrix in matrices:
        waiting.append(matrix)
        count += len(matrix)
        if count >= _ROWS or count * matrix.shape[1] >= _CELLS:
            count = 0
            yield from flush()
    if waiting:
        yield from flush()


def with_column(rows: np.ndarray, column: int, values: np.ndarray) -> np.ndarray:
    changed = rows.copy()
    changed[:, column] = values
    return changed
