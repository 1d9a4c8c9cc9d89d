"""The difference between two studies' scores: part by part where they share their sealed evidence."""

import math
from typing import NamedTuple

from ...algorithms.statistics.intervals import student_quantile
from .study_data import StudyData


class Difference(NamedTuple):
    value: float
    interval: tuple[float, float]
    is_paired: bool


def shared_evidence(one: StudyData, other: StudyData) -> str | None:
    """The digest of sealed evidence that both studies were scored on, if there is any."""
    return next((digest for digest in one.pseudo_values if digest in other.pseudo_values), None)


def difference(rival: StudyData, best: StudyData) -> Difference:
    """The score in the rival's verdict less that in the best's, with a 95% interval."""
    value = rival.summary["score"] - best.summary["score"]
    if digest := shared_evidence(rival, best):
        gaps = rival.pseudo_values[digest] - best.pseudo_values[digest]
        margin = student_quantile(len(gaps)) * float(gaps.std(ddof=1)) / math.sqrt(len(gaps))
        return Difference(value, (value - margin, value + margin), is_paired=True)
    # Independent margins add in squares. Either interval may be lopsided.
    rival_below, rival_above = _margins(rival)
    best_below, best_above = _margins(best)
    low = value - math.hypot(rival_below, best_above)
    high = value + math.hypot(rival_above, best_below)
    return Difference(value, (low, high), is_paired=False)


def _margins(study: StudyData) -> tuple[float, float]:
    low, high = study.summary["interval"]
    return study.summary["score"] - low, high - study.summary["score"]
