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

_MIN_TRIALS = 8
_TRIALS_A_PARAMETER = 2
_MIN_TRIALS_FOR_ENDS = 8
_ROUGH_BELOW = 8
"""With fewer trials than this for each parameter, importances are called rough."""
# The least and the most by which an end of a log range is moved.
_MIN_FACTOR = 2
_MAX_FACTOR = 10
_MAX_FACTOR_OF_A_SIZE = 4
"""Whole numbers on a log scale are mostly sizes, which cost time."""


class Importances(NamedTuple):
    shares: dict[str, float]
    """Largest first; empty if the trials cannot tell."""
    note: str
    """What the shares rest on, or why there are none."""


class Parameters:
    """What a contender's trials say of its parameters.

    It reads the screens if there are more of them than of full trials, as the two do not compare.
    """

    def __init__(self, finished: Sequence[FrozenTrial], signs: Sequence[int]) -> None:
        screens = [as_complete(trial) for trial in finished if plan_of(trial).height == 0 and trial.params]
        full = [trial for trial in finished if not plan_of(trial).is_screen and trial.params]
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
                {}, f"Too few trials to tell: {scores}, and {len(names)} parameters need {needed}."
            )
        shares = sensitivity.importances(self._evidence, aim)
        if shares is None:
            return Importances({}, f"No effect of a parameter stands out from chance in {self._basis()}.")
        ranked = sorted(zip(names, shares.round(4).tolist(), strict=True), key=lambda pair: -pair[1])
        note = f"From {self._basis()}."
        if self._scored < _ROUGH_BELOW * len(names):
            note += " With so few, they are rough."
        return Importances(dict(ranked), note)

    def at_limits(self, best: FrozenTrial, *, least_gain: float, is_built_in: bool) -> list[dict[str, Any]]:
        """The entries of `Verdict.at_limits`, but for the contender's name."""
        ranges = self._encoding.ranges
        if self._scored < _MIN_TRIALS_FOR_ENDS or not ranges or not self._encoding.fits(best):
            return []
        (point,) = self._encoding.points([best.params])
        binding = sensitivity.binding_ends(self._evidence, point, least_gain)
        limits = []
        for place, is_high in sorted(binding.items()):
            name, values = list(ranges.items())[place]
            if not isinstance(values, Float | Int):
                continue
            ends = [values.low, values.high]
            if is_high:
                wider = [values.low, _higher(values, is_built_in)]
            else:
                wider = [_lower(values, is_built_in), values.high]
            limits.append(
                {
                    "parameter": name,
                    "value": best.params[name],
                    "end": "high" if is_high else "low",
                    "range": ends,
                    "wider": None if wider == ends else wider,
                }
            )
        return limits

    @cached_property
    def _scored(self) -> int:
        return int(self._evidence.is_scored.sum())

    def _basis(self) -> str:
        complete = _count(self._trials, TrialState.COMPLETE)
        kind = "cheap trial" if self._is_screened else "completed trial"
        words = counted(complete, kind)
        if self._is_sample:
            words = f"a sample of {words}"
        pruned = self._scored - complete
        if pruned > 0:
            words += f" and {pruned:,} pruned"
        return words


def _with_rejected(evidence: Evidence, trials: Sequence[FrozenTrial]) -> Evidence:
    """A trial that its objective pruned without a curve to go by counts as the worst. The clock's do not."""
    if not evidence.is_scored.any():
        return evidence
    is_pruned = [
        trial.state == TrialState.PRUNED and PRUNE_REASON not in trial.system_attrs for trial in trials
    ]
    is_rejected = np.array(is_pruned) & ~evidence.is_scored
    losses = evidence.losses.copy()
    losses[is_rejected] = losses[evidence.is_scored].max(axis=0)
    return replace(evidence, losses=losses)


def _count(trials: Sequence[FrozenTrial], state: TrialState) -> int:
    return sum(trial.state == state for trial in trials)


def _widening_factor(values: Float | Int) -> float:
    return min(max(values.high / values.low, _MIN_FACTOR), _MAX_FACTOR)


def _higher(values: Float | Int, is_built_in: bool) -> float:
    """A high end to try. What may be a share stays below 1, and what is negative stays so."""
    low = values.low
    high = values.high
    wanted = high * _widening_factor(values) if values.log else 2 * high - low
    if isinstance(values, Int) and values.log:
        wanted = min(wanted, _MAX_FACTOR_OF_A_SIZE * high)
    may_be_a_share = isinstance(values, Float) and low >= 0 and high <= 1
    if may_be_a_share and (high < 1 or is_built_in or not values.log) and wanted >= 1:
        wanted = (high + 1) / 2
    if high <= 0 <= wanted:
        wanted = high / 2
    return _on_a_step(values, high, wanted)


def _lower(values: Float | Int, is_built_in: bool) -> float:
    """A low end to try. What is positive stays so."""
    low = values.low
    high = values.high
    wanted = low / _widening_factor(values) if values.log else 2 * low - high
    if isinstance(values, Int) and low >= 0:
        least = 2 if is_built_in else 1  # Libraries refuse one leaf, or a split of one row.
        wanted = max(wanted, min(low, least))
    elif wanted <= 0 <= low:
        wanted = low / 10
    return _on_a_step(values, low, wanted)


def _on_a_step(values: Float | Int, end: float, wanted: float) -> float:
    """Whole steps from `end` towards `wanted`, so that the earlier trials still fit the range."""
    if values.step:
        steps = math.trunc(round((wanted - end) / values.step, 6))
        wanted = end + values.step * steps
    if wanted == end:
        return end
    if isinstance(values, Int):
        return round(wanted)
    move = float(f"{wanted - end:.6g}")
    return float(f"{end + move:.12g}")
