"""What the search has learnt, added to its verdict: the winning trial, tight ranges, and whether to go on."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from optuna.trial import FrozenTrial

from ...objectives.formatting import cell, listed
from ...objectives.kinds import traits_of
from ..search.outlook import Outlook, outlook
from ..search.plan import as_complete, plan_of
from ..search.results import is_scored, signs_of
from ..search.warm_start import is_copied
from .parameters import Parameters
from .record import Standing, Verdict

_GAIN_THAT_MATTERS = 0.1
"""As a share of the interval's width."""
_DIGITS_OF_A_RANGE = 12


def with_lessons(
    verdict: Verdict,
    spec: Mapping[str, Any],
    finished: Mapping[str, Sequence[FrozenTrial]],
    *,
    spent: Collection[str] = (),
) -> Verdict:
    """The verdict with its best trial, the parameters' importances and limits, and the outlook.

    `finished` has each contender's trials. `spent` are the contenders that have no point left to try.
    """
    # In time, the score's interval is mostly about the periods, which no trial changes.
    is_in_time = (verdict.split or {}).get("by") == "time"
    interval = verdict.contenders[0].interval if is_in_time else verdict.interval
    on_all_folds = {name: list(map(_complete_if_on_a_sample, trials)) for name, trials in finished.items()}
    ahead = outlook(on_all_folds, spec, interval=interval, untried=verdict.untried, spent=spent)
    if verdict.is_hurried and ahead.answer != "likely":
        ahead = Outlook("likely", "The time was too short for the best model.")

    signs = signs_of(verdict.directions)
    if verdict.pareto:
        # A front's ends lie at the ends of the ranges as a rule, so none is named.
        rows_by_contender = Counter(row["contender"] for row in verdict.pareto)
        name, _ = rows_by_contender.most_common(1)[0]
        importances = _importances(Parameters(finished[name], signs), name)
        verdict = replace(verdict, parameter_importances=importances)

    if leading := _leading_trial(verdict, finished):
        name, best = leading
        parameters = Parameters(finished[name], signs)
        width = interval[1] - interval[0] if interval else 0.0
        is_built_in = not traits_of(spec["kind"]).has_own_ranges
        limits = parameters.at_limits(best, least_gain=_GAIN_THAT_MATTERS * width, is_built_in=is_built_in)
        tight = [limit for limit in limits if limit["wider"]]
        verdict = replace(
            verdict,
            best_trial={"contender": name, "number": best.number},
            at_limits=limits,
            parameter_importances=_importances(parameters, name),
            warnings=[*verdict.warnings, *(_advice(limit, name, spec) for limit in tight)],
        )
        if tight:
            names = listed([limit["parameter"] for limit in tight])
            ahead = Outlook("wider range", f"The best trial is at the limit of {names}.")
    return replace(verdict, outlook={"answer": ahead.answer, "sentence": str(ahead)})


def _complete_if_on_a_sample(trial: FrozenTrial) -> FrozenTrial:
    """A screen above the lowest rung counts as a complete trial."""
    return as_complete(trial) if plan_of(trial).rung else trial


def _leading_trial(
    verdict: Verdict, finished: Mapping[str, Sequence[FrozenTrial]]
) -> tuple[str, FrozenTrial] | None:
    """The winner's name and trial; where a blend won, those of the single contender that led the search."""
    for row in verdict.contenders:
        if trial := _judged_trial(row, finished.get(row.name, ())):
            return row.name, trial
    return None


def _importances(parameters: Parameters, contender: str) -> dict[str, Any]:
    return {"contender": contender, **parameters.importances()._asdict()}


def _judged_trial(row: Standing, trials: Sequence[FrozenTrial]) -> FrozenTrial | None:
    """The trial that a row stands for; None for a blend.

    It need not have the best search score, as it may have been checked for luck.
    """
    alike = [trial for trial in trials if trial.params == row.params and not is_copied(trial)]
    scored = list(filter(is_scored, alike))
    if not scored:
        scored = [trial for trial in alike if is_scored(as_complete(trial))]
    search_score = row.search_score or 0
    return min(scored, key=lambda trial: abs(trial.values[0] - search_score), default=None)


def _advice(limit: dict[str, Any], contender: str, spec: Mapping[str, Any]) -> str:
    name = limit["parameter"]
    if len(spec["contenders"]) != 1:
        name = f"{contender}'s {name}"
    option = traits_of(spec["kind"]).widens_with
    how = f", with {option}" if option else ""
    now = _range_in_words(limit["range"])
    wider = _range_in_words(limit["wider"])
    return f"The best value of {name} is at the {limit['end']} end of its range, {now}. Try {wider}{how}."


def _range_in_words(ends: Sequence[float]) -> str:
    return " to ".join(cell(end, _DIGITS_OF_A_RANGE) for end in ends)
