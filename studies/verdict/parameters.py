"""Which of a contender's parameters matter, and which are best at the end of their range."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from ...algorithms.search import sensitivity
from ...algorithms.search.evidence import Evidence
from ...objectives.formatting import counted
from ...objectives.space import Float, Int
from ..search.encoding import Encoding
from ..search.history import PRUNE_REASON
from ..search.plan import as_complete, plan_of
from ..search.results import Results

_MIN_TRIALS, _TRIALS_A_PARAMETER = 8, 2
_MIN_TRIALS_FOR_ENDS = 8
_ROUGH_BELOW = 8
"""Trials for each parameter."""


class Importances(NamedTuple):
    shares: dict[str, float]
    """Largest first; empty if the trials cannot tell."""
    note: str
    """What they rest on, or why there are none."""


class Parameters:
    """From the contender's screens if it has more of those than of full trials, as the two do not compare."""

    def __init__(self, finished: Sequence[FrozenTrial], signs: Sequence[int]) -> None:
        screens = [as_complete(each) for each in finished if plan_of(each).height == 0 and each.params]
        full = [each for each in finished if not plan_of(each).is_screen and each.params]
        self._is_screened = _count(screens, TrialState.COMPLETE) > _count(full, TrialState.COMPLETE)
        results = Results(signs)
        comparable = screens if self._is_screened else full
        self._trials = results.telling(comparable)
        self._is_sample = len(self._trials) < len(comparable)
        self._encoding = Encoding(self._trials)
        self._evidence = _with_rejected(results.evidence(self._trials, self._encoding), self._trials)

    def importances(self, aim: int = 0) -> Importances:
        names = list(self._encoding.ranges)
        needed = _MIN_TRIALS + _TRIALS_A_PARAMETER * len(names)
        if len(names) < 2:
            return Importances({}, "There are no two parameters to compare.")
        if self._scored < needed:
            scores = f"{counted(self._scored, 'trial')} gave a score"
            return Importances(
                {}, f"Too few trials to tell: {scores}, and {len(names)} parameters take {needed}."
            )
        shares = sensitivity.importances(self._evidence, aim)
        if shares is None:
            return Importances({}, f"No effect of a parameter stands out from chance in {self._basis()}.")
        ranked = sorted(zip(names, shares.round(4).tolist(), strict=True), key=lambda each: -each[1])
        rough = " With so few, they are rough." if self._scored < _ROUGH_BELOW * len(names) else ""
        return Importances(dict(ranked), f"From {self._basis()}.{rough}")

    def at_limits(self, best: FrozenTrial, *, least_gain: float, is_built_in: bool) -> list[dict[str, Any]]:
        """The entries of `Verdict.at_limits`, but for the contender's name."""
        ranges = self._encoding.ranges
        if self._scored < _MIN_TRIALS_FOR_ENDS or not ranges or not self._encoding.fits(best):
            return []
        (point,) = self._encoding.points([best.params])
        found = []
        for place, side in sorted(sensitivity.binding_ends(self._evidence, point, least_gain).items()):
            name, values = list(ranges.items())[place]
            if not isinstance(values, Float | Int):
                continue
            ends = [values.low, values.high]
            beyond = _higher(values, is_built_in) if side else _lower(values, is_built_in)
            wider = [values.low, beyond] if side else [beyond, values.high]
            found.append(
                {
                    "parameter": name,
                    "value": best.params[name],
                    "end": "high" if side else "low",
                    "range": ends,
                    "wider": None if wider == ends else wider,
                }
            )
        return found

    @cached_property
    def _scored(self) -> int:
        return int(self._evidence.is_scored.sum())

    def _basis(self) -> str:
        complete = _count(self._trials, TrialState.COMPLETE)
        words = counted(complete, "cheap trial" if self._is_screened else "completed trial")
        if self._is_sample:
            words = f"a sample of {words}"
        pruned = self._scored - complete
        return f"{words} and {pruned:,} pruned" if pruned > 0 else words


def _with_rejected(evidence: Evidence, trials: Sequence[FrozenTrial]) -> Evidence:
    """A trial that its objective pruned without a curve to go by counts as the worst. The clock's do not."""
    is_pruned = [each.state == TrialState.PRUNED and PRUNE_REASON not in each.system_attrs for each in trials]
    if not evidence.is_scored.any():
        return evidence
    losses = evidence.losses.copy()
    losses[np.array(is_pruned) & ~evidence.is_scored] = losses[evidence.is_scored].max(axis=0)
    return replace(evidence, losses=losses)


def _count(trials: Sequence[FrozenTrial], state: TrialState) -> int:
    return sum(trial.state == state for trial in trials)


def _higher(values: Float | Int, is_built_in: bool) -> float:
    """A high end to try. What may be a share stays below 1, and what is negative stays so."""
    low, high = values.low, values.high
    wanted = high * min(max(high / low, 2), 10) if values.log else 2 * high - low
    if isinstance(values, Int) and values.log:
        wanted = min(wanted, 4 * high)  # These are mostly sizes, which cost time.
    may_be_a_share = isinstance(values, Float) and low >= 0 and high <= 1
    if may_be_a_share and (high < 1 or is_built_in or not values.log) and wanted >= 1:
        wanted = (high + 1) / 2
    if high <= 0 <= wanted:
        wanted = high / 2
    return _on_a_step(values, high, wanted)


def _lower(values: Float | Int, is_built_in: bool) -> float:
    """A low end to try. What is positive stays so."""
    low, high = values.low, values.high
    wanted = low / min(max(high / low, 2), 10) if values.log else 2 * low - high
    if isinstance(values, Int) and low >= 0:
        least = 2 if is_built_in else 1  # Libraries refuse one leaf, or a split of one row.
        wanted = max(wanted, min(low, least))
    elif wanted <= 0 <= low:
        wanted = low / 10
    return _on_a_step(values, low, wanted)


def _on_a_step(values: Float | Int, end: float, wanted: float) -> float:
    """Whole steps from `end` towards `wanted`, so that the earlier trials still fit the range."""
    if values.step:
        wanted = end + values.step * math.trunc(round((wanted - end) / values.step, 6))
    if wanted == end:
        return end
    if isinstance(values, Int):
        return round(wanted)
    move = float(f"{wanted - end:.6g}")
    return float(f"{end + move:.12g}")
