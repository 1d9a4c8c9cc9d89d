"""What the search has learnt, added to its verdict: the winning trial, tight ranges, and whether to go on."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from optuna.trial import FrozenTrial

from ...objectives.formatting import cell, listed
from ...storage.catalogue import FOREIGN
from ..search.outlook import Outlook, outlook
from ..search.plan import as_complete, plan_of
from ..search.results import is_scored, signs_of
from ..search.warm_start import is_copied
from .parameters import Parameters
from .record import Standing, Verdict

_OWN_RANGES = ("function", "command", "search", "external", FOREIGN)
"""The kinds of study whose ranges are the user's."""
_GAIN_THAT_MATTERS = 0.1
"""As a share of the interval's width."""


def with_lessons(
    verdict: Verdict,
    spec: Mapping[str, Any],
    finished: Mapping[str, Sequence[FrozenTrial]],
    *,
    spent: Collection[str] = (),
) -> Verdict:
    """`finished` has each contender's trials. `spent` are those that have no point left to try."""
    # In time, the score's interval is mostly about the periods, which no trial changes.
    is_in_time = (verdict.split or {}).get("by") == "time"
    interval = verdict.contenders[0].interval if is_in_time else verdict.interval
    on_all_folds = {
        name: [as_complete(each) if plan_of(each).rung else each for each in trials]
        for name, trials in finished.items()
    }
    ahead = outlook(on_all_folds, spec, interval=interval, untried=verdict.untried, spent=spent)
    if verdict.is_hurried and ahead.answer != "likely":
        ahead = Outlook("likely", "The time was too short for the best model.")
    signs = signs_of(verdict.directions)
    if verdict.pareto:
        # A front's ends lie at the ends of the ranges as a rule, so none is named.
        name = Counter(row["contender"] for row in verdict.pareto).most_common(1)[0][0]
        verdict = replace(
            verdict, parameter_importances=_importances(Parameters(finished[name], signs), name)
        )
    judged = ((row.name, _judged_trial(row, finished.get(row.name, ()))) for row in verdict.contenders)
    # Where a blend won, this is the single contender that led the search.
    if leading := next(((name, trial) for name, trial in judged if trial), None):
        name, best = leading
        parameters = Parameters(finished[name], signs)
        width = interval[1] - interval[0] if interval else 0.0
        is_built_in = spec["kind"] not in _OWN_RANGES
        limits = parameters.at_limits(best, least_gain=_GAIN_THAT_MATTERS * width, is_built_in=is_built_in)
        verdict = replace(
            verdict,
            best_trial={"contender": name, "number": best.number},
            at_limits=limits,
            parameter_importances=_importances(parameters, name),
            warnings=[*verdict.warnings, *(_advice(each, name, spec) for each in limits if each["wider"])],
        )
        if tight := [each["parameter"] for each in limits if each["wider"]]:
            ahead = Outlook("wider range", f"The best trial is at the limit of {listed(tight)}.")
    return replace(verdict, outlook={"answer": ahead.answer, "sentence": str(ahead)})


def _importances(parameters: Parameters, contender: str) -> dict[str, Any]:
    return {"contender": contender, **parameters.importances()._asdict()}


def _judged_trial(row: Standing, trials: Sequence[FrozenTrial]) -> FrozenTrial | None:
    """None for a blend. It need not have the best search score, as it may have been checked for luck."""
    alike = [each for each in trials if each.params == row.params and not is_copied(each)]
    alike = list(filter(is_scored, alike)) or [each for each in alike if is_scored(as_complete(each))]
    return min(alike, key=lambda each: abs(each.values[0] - (row.search_score or 0)), default=None)


def _advice(limit: dict[str, Any], contender: str, spec: Mapping[str, Any]) -> str:
    name = limit["parameter"] if len(spec["contenders"]) == 1 else f"{contender}'s {limit['parameter']}"
    now, wider = (" to ".join(cell(end, 12) for end in limit[key]) for key in ("range", "wider"))
    how = {"function": ", with --same-objective", "search": "", FOREIGN: ""}.get(
        spec["kind"], ", with --space"
    )
    return f"The best value of {name} is at the {limit['end']} end of its range, {now}. Try {wider}{how}."
