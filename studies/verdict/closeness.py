"""Which ties are close, and which only show that the evidence is too little. It takes a verdict as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

_SHARE_OF_THE_LOSS = 0.05
_SHARE_OF_THE_LEAD = 0.25

Plain = Mapping[str, Any]


def most_lost(direction: str, difference_interval: Sequence[float]) -> float:
    """How much worse a rival may be, given the interval of its score less the other's."""
    low, high = difference_interval
    worst = high if direction == "minimize" else -low
    return max(worst, 0.0)


def is_close(verdict: Plain, difference_interval: Sequence[float]) -> bool:
    """Whether a rival with this interval of its score less the winner's can be only slightly worse."""
    if verdict["too_thin"]:
        return False
    return most_lost(verdict["direction"], difference_interval) <= _margin(verdict)


def undecided(verdict: Plain) -> list[str]:
    """The tied rivals that may lose much."""
    tied = (row for row in verdict["contenders"] if row["standing"] == "tied")
    return [row["name"] for row in tied if not is_close(verdict, row["difference_interval"])]


def _margin(verdict: Plain) -> float:
    """A twentieth of the winner's loss, and at most a quarter of its lead over the baseline.

    Nothing is known of the scale of a user's function, which has no baseline, so no loss counts as small.
    """
    score = verdict["score"]
    if score is None or not verdict["baseline"]:
        return 0.0
    may_end_at_one = verdict["direction"] == "maximize" and score <= 1
    loss = abs(score)
    if may_end_at_one:
        loss = min(loss, 1 - score)
    margin = _SHARE_OF_THE_LOSS * loss
    for row in verdict["contenders"]:
        if row["name"] == verdict["baseline"] and row["standing"] == "worse":
            margin = min(margin, _SHARE_OF_THE_LEAD * abs(row["difference"]))
    return margin
