"""Segments of rows on which a model does worse than chance explains."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .intervals import standard_gamma_quantile

MIN_ROWS = 30
_FALSE_ALARMS = 0.04
"""The chance that any segment is named where none is worse."""
_MIN_RATIO = 1.25
"""A weak segment's loss, relative to what is expected, is over this many times that of the other rows."""
_CAP = 0.99
"""Losses are capped at this quantile, so that a few wild rows make no segment weak."""
_PREDICTION_BINS = 20
_DRIVING_SHARE = 0.03
"""A column drives the predictions if it explains more than this share of their variance."""


class WeakSegment(NamedTuple):
    column: int
    segment: int
    evidence: float
    """In standard errors."""
    difficulty: float
    """The loss to expect of its rows, given their predictions, over that to expect of the other rows."""


def weak_segments(
    codings: Sequence[np.ndarray], losses: np.ndarray, predictions: np.ndarray, units: np.ndarray
) -> list[WeakSegment]:
    """The weak segments, clearest first. Each of `codings` gives every row's segment by one column, from 0.

    A column that drives the predictions always has segments of harder rows, such as those near the boundary
    between two classes. So its segments are compared with rows that got similar predictions. Other columns'
    segments are compared with the rest of the rows. Bonferroni's rule covers all segments of all columns.
    """
    losses = np.minimum(losses, np.quantile(losses, _CAP))
    edges = np.quantile(predictions, np.arange(1, _PREDICTION_BINS) / _PREDICTION_BINS)
    bins = np.searchsorted(edges, predictions)
    mean_loss_by_bin = np.bincount(bins, losses) / np.maximum(np.bincount(bins), 1)
    over_all_rows = _Excess(losses, np.full(len(losses), losses.mean()))
    over_similar_rows = _Excess(losses, mean_loss_by_bin[bins])
    _, unit = np.unique(units, return_inverse=True)

    candidates = [
        (column, int(segment)) for column, codes in enumerate(codings) for segment in _large_enough(codes)
    ]
    drives = [_drives_elsewhere(codes, predictions) for codes in codings]
    weak = []
    for column, segment in candidates:
        excess = over_similar_rows if drives[column][segment] else over_all_rows
        is_in = codings[column] == segment
        evidence = excess.evidence(is_in, unit, _FALSE_ALARMS / len(candidates))
        if evidence:
            weak.append(WeakSegment(column, segment, evidence, excess.difficulty(is_in)))
    return sorted(weak, key=lambda segment: -segment.evidence)


def _large_enough(codes: np.ndarray) -> np.ndarray:
    counts = np.bincount(codes)
    return np.flatnonzero((counts >= MIN_ROWS) & (len(codes) - counts >= MIN_ROWS))


def _drives_elsewhere(codes: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """For each segment, whether the predictions differ among the column's other segments.

    Of two segments, neither has others to tell by, so it is whether they differ from each other.
    """
    centred = predictions - predictions.mean()
    counts = np.bincount(codes)
    sums = np.bincount(codes, centred)
    explained = sums**2 / np.maximum(counts, 1)  # Each segment's part of the sum of squares between them.
    if np.count_nonzero(counts) == 2:
        among_others = np.full(len(counts), explained.sum())
    else:
        # The others' common distance from the overall mean is no difference among them.
        common_shift = sums**2 / np.maximum(len(codes) - counts, 1)
        among_others = explained.sum() - explained - common_shift
    return among_others > _DRIVING_SHARE * np.sum(centred**2)


class _Excess:
    """Each row's loss minus what is expected of it."""

    def __init__(self, losses: np.ndarray, expected: np.ndarray) -> None:
        self._losses = losses
        self._expected = expected
        self._excess = losses - expected
        self._variance = float(np.mean(self._excess**2))
        self._skew = float(np.mean(self._excess**3)) / (self._variance**1.5 or 1)

    def difficulty(self, is_in: np.ndarray) -> float:
        return float(self._expected[is_in].mean() / self._expected[~is_in].mean())

    def evidence(self, is_in: np.ndarray, unit: np.ndarray, level: float) -> float:
        """The segment's excess in standard errors; 0 unless it passes `_MIN_RATIO` and a test at `level`."""
        loss = self._losses @ is_in
        expected = self._expected @ is_in
        other_loss = self._losses.sum() - loss
        other_expected = self._expected.sum() - expected
        if loss * other_expected <= _MIN_RATIO * other_loss * expected:
            return 0.0
        share = is_in.mean()
        size = len(is_in) * share * (1 - share)
        terms = self._excess * (is_in - share)
        # Rows of one unit err together, and a segment's own errors may vary more than the others'.
        variance = max(size * self._variance, float(np.sum(np.bincount(unit, terms) ** 2)))
        evidence = float(terms.sum() / np.sqrt(variance or 1))
        skew = max(self._skew * (1 - 2 * share) / np.sqrt(size), 0)
        if evidence > standard_gamma_quantile(1 - level, skew):
            return evidence
        return 0.0
