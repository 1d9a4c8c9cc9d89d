"""Try a pretrained encoder on a sample, before much of the budget goes into it."""

from collections.abc import Callable

import numpy as np

from ...algorithms.statistics.splitting import deal
from ..preparation import Preparation
from ..pretrained.corpus import Corpus
from ..pretrained.embedder import Embedder, joined
from ..supervised.data.rows import Rows

_ROWS = 300
_ROWS_A_CLASS = 8
_FOLDS = 4
_CLEAR_GAIN = 0.75
"""The encoder's errors on the sample, as a part of those of the plain features."""


def beats_plain_features(
    embedder: Embedder,
    corpus: Corpus,
    search: Rows,
    plain_features: Callable[[np.ndarray], np.ndarray],
    preparation: Preparation,
) -> bool:
    """Whether a kernel machine errs clearly less on the embedder's vectors than on the plain features.

    `plain_features` gives the plain features of some rows.
    """
    sample = search.at_most(max(_ROWS, _ROWS_A_CLASS * search.shape.classes))
    units = np.asarray(search.features.units)[sample.indices]
    parts = deal(units, sample.y, _FOLDS, np.random.default_rng(0))
    vectors = corpus.part(sample.indices).vectors(embedder, preparation)
    least = min(_errors(joined(vectors, layer, "mean"), sample.y, parts) for layer in ("last", "middle"))
    return least < _CLEAR_GAIN * _errors(plain_features(sample.indices), sample.y, parts)


def _errors(values: np.ndarray, y: np.ndarray, parts: np.ndarray) -> int:
    """The number of misclassified rows, with each of the parts held out in turn."""
    from sklearn.svm import SVC

    deviation = values.std(axis=0)
    values = (values - values.mean(axis=0)) / (deviation + deviation.mean() + 1e-9)
    count = 0
    for part in np.unique(parts):
        is_known = parts != part
        if len(np.unique(y[is_known])) > 1:
            machine = SVC(C=10).fit(values[is_known], y[is_known])
            count += int(np.sum(machine.predict(values[~is_known]) != y[~is_known]))
    return count
