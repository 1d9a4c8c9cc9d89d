"""Hashed words as a few numbers: the predictions of ridge regressions on their TF-IDF weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from ..statistics.splitting import Fold
from .crosses import places

if TYPE_CHECKING:
    from scipy.sparse import csr_array

HASH_BITS = 24
"""A float32 holds whole numbers of this many bits exactly."""
_MAX_WEIGHTS = 500_000
_MAX_STEPS = 50
_TOLERANCE = 0.02
"""Conjugate gradients stop once every residual has shrunk to this share."""
_PENALTIES_FOR_ONE_TARGET = (0.4, 2.0)
_PENALTIES_FOR_SEVERAL = (0.6,)
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class TextScores:
    """A term is a word or two neighbours, in one span of columns."""

    spans: list[list[int]]
    """The first column and the end of each run of hashes, which is padded with NaN."""
    terms: np.ndarray
    rarity: np.ndarray
    weights: np.ndarray
    """Terms by scores: one for each target, or for a single target a lightly and a strongly penalised one."""

    @classmethod
    def fit(
        cls, matrix: np.ndarray, spans: list[list[int]], targets: np.ndarray, folds: Sequence[Fold]
    ) -> tuple[Self, np.ndarray]:
        """Also gives these rows' own scores, each from the fold that holds the row out."""
        rows, terms, counts = _terms(matrix, spans)
        terms, place, frequency = np.unique(terms, return_inverse=True, return_counts=True)
        too_rare = np.sort(frequency)[: -_MAX_WEIGHTS // (targets.shape[1] + 4)].max(initial=1)
        is_kept = frequency > too_rare
        rarity = (1 + np.log(len(matrix) / frequency[is_kept])).astype(np.float32)
        unweighted = cls(spans, terms[is_kept], rarity, np.empty(0))
        kept = is_kept[place]
        place = (np.cumsum(is_kept) - 1)[place]
        design = unweighted._tf_idf(len(matrix), rows[kept], place[kept], counts[kept])

        parts = [known for known, _ in folds]
        parts.append(np.arange(len(matrix)))
        penalties = _PENALTIES_FOR_ONE_TARGET if targets.shape[1] == 1 else _PENALTIES_FOR_SEVERAL
        weights = ridge_by_fold(design, targets, parts, penalties)
        out_of_fold = np.zeros((len(matrix), weights.shape[2]), np.float32)
        for fold, (_, held_out) in enumerate(folds):
            out_of_fold[held_out] = design[held_out] @ weights[:, fold]
        return cls(spans, unweighted.terms, rarity, weights[:, -1].copy()), out_of_fold

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        parts = np.array_split(matrix, len(matrix) // _ROWS_AT_ONCE + 1)
        return np.vstack([self._scores(part) for part in parts])

    def word_weights(self, span: int, hashes: np.ndarray) -> np.ndarray:
        """Words by scores: how far each moves them."""
        weights = np.vstack([self.weights * self.rarity[:, None], np.zeros(self.weights.shape[1])])
        return weights[places(self.terms, hashes | span << HASH_BITS)]

    def _scores(self, matrix: np.ndarray) -> np.ndarray:
        rows, terms, counts = _terms(matrix, self.spans)
        place = places(self.terms, terms)
        kept = place >= 0
        return self._tf_idf(len(matrix), rows[kept], place[kept], counts[kept]) @ self.weights

    def _tf_idf(self, height: int, rows: np.ndarray, place: np.ndarray, counts: np.ndarray) -> "csr_array":
        """Each span of a row has the same length, so that a long text does not drown a title."""
        from scipy.sparse import csr_array

        values = (1 + np.log(counts)) * self.rarity[place]
        texts = rows * len(self.spans) + (self.terms[place] >> HASH_BITS)
        values /= np.sqrt(np.bincount(texts, values**2)[texts] * len(self.spans))
        return csr_array((values.astype(np.float32), (rows, place)), shape=(height, len(self.terms)))


def _terms(matrix: np.ndarray, spans: list[list[int]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, code and count of each term that a row has. Models store the codes: never change them."""
    all_rows = []
    all_terms = []
    for span, (first, end) in enumerate(spans):
        rows, columns = np.nonzero(~np.isnan(matrix[:, first:end]))
        words = matrix[rows, first + columns].astype(np.int64)
        follows = rows[1:] == rows[:-1]
        neighbours = (words[:-1] * 1_000_003 + words[1:])[follows] % (1 << HASH_BITS)
        all_rows += [rows, rows[1:][follows]]
        all_terms += [hashes | span << HASH_BITS for hashes in (words, neighbours)]
    cells = np.concatenate(all_terms) * len(matrix) + np.concatenate(all_rows)
    cells, counts = np.unique(cells, return_counts=True)
    return cells % len(matrix), cells // len(matrix), counts


def ridge_by_fold(
    design: "csr_array", targets: np.ndarray, parts: Sequence[np.ndarray], penalties: Sequence[float]
) -> np.ndarray:
    """Columns by parts by (penalty, target): ridge weights, each fitted on one part of the rows.

    Conjugate gradients on the dual, (X Xᵀ + penalty) a = y. A step passes over X once for all of them,
    where scikit-learn's `Ridge` would solve each on its own.
    """
    shape = (len(targets), len(parts), len(penalties), targets.shape[1])
    mask = np.zeros(shape, np.float32)
    residual = np.zeros(shape, np.float32)
    for part, rows in enumerate(parts):
        mask[rows, part] = 1
        residual[rows, part] = (targets[rows] - targets[rows].mean(axis=0))[:, None]
    penalty = np.broadcast_to(np.array(penalties, np.float32)[:, None], shape[1:]).ravel()
    mask = mask.reshape(len(targets), -1)
    residual = residual.reshape(len(targets), -1)

    duals = np.zeros_like(residual)
    direction = residual.copy()
    size = (residual**2).sum(axis=0) + 1e-12
    enough = _TOLERANCE**2 * size + 1e-9
    for _ in range(_MAX_STEPS):
        if (size < enough).all():
            break
        image = mask * (design @ (design.T @ direction)) + penalty * direction
        step = size / ((direction * image).sum(axis=0) + 1e-12)
        duals += step * direction
        residual -= step * image
        previous_size = size
        size = (residual**2).sum(axis=0) + 1e-12
        direction = residual + size / previous_size * direction
    return (design.T @ duals).reshape(-1, len(parts), len(penalties) * targets.shape[1])
