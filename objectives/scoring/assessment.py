"""Score models on the same labelled rows, and test what their studies claim."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...algorithms.statistics.comparison import simultaneous_differences
from ...algorithms.statistics.jackknife import jackknife_scores
from ...algorithms.statistics.metrics import METRICS, Metric
from ..errors import InputError
from ..features.labels import LabelIndex
from ..formatting import counted, span, with_interval
from ..read_options import ReadOptions
from ..supervised.fitted.claim import Claim
from ..supervised.fitted.outcomes import Labelled, Outcomes
from .deciding import Decision
from .result import Score
from .segments import scores_by

_STANDINGS = {-1: "better", 0: "tied", 1: "worse"}
_OF_ONE_CLASS = ("average_precision", "precision", "recall", "f1")


def assess(
    models: Mapping[str, Any], source: Any, by: Sequence[str], decision: Decision, options: ReadOptions | None
) -> Score:
    """The first model's metric, positive class and segments are those of the result."""
    for name, model in models.items():
        if not hasattr(model, "labelled"):
            raise InputError(f"{name} is a policy, which labels cannot score. Use bakeoff evaluate.")
    (name, first), *others = models.items()
    read = {name: first.labelled(source, by, options)}
    read |= {other: model.labelled(source, (), options) for other, model in others}
    outcomes = {each: _decided(model, read[each].outcomes, decision) for each, model in models.items()}
    outcomes |= {
        other: _like_the_first(other, model, outcomes[other], first, outcomes[name])
        for other, model in others
    }
    is_new, notes = _new_rows(models, read)
    weights = outcomes[name].weights
    if not len(rows := np.flatnonzero(is_new if weights is None else is_new & (weights > 0))):
        raise InputError("Every new row has a weight of 0, so there is nothing to score.")
    outcomes = {each: its.take(rows) if len(rows) < len(its) else its for each, its in outcomes.items()}

    claimed, place = first.claim.rule(first.classes), decision.place_of_class(first)
    rule = replace(claimed, positive=place) if len(first.classes) == 2 else claimed
    metrics = {each: its.usual_scores(rule) for each, its in outcomes.items()}
    is_of_the_class = rule == claimed or rule.name not in _OF_ONE_CLASS
    is_as_claimed = is_of_the_class and not (decision and rule.takes == "labels")
    claims = {
        each: _tested(model.claim, metrics[each].get(rule.name), rule) if is_as_claimed else None
        for each, model in models.items()
    }
    rivals = [
        {"model": other, "metrics": metrics[other], "claim": claims[other], **difference}
        for (other, _), difference in zip(others, _differences(list(outcomes.values()), rule), strict=True)
    ]
    columns = read[name].columns.items()
    score = Score(
        sentence="",
        model=name,
        rows=len(rows),
        left_out=int(np.sum(~is_new)),
        metric=rule.name,
        **metrics[name].get(rule.name, {"score": None, "interval": None}),
        metrics=metrics[name],
        positive=first.classes[rule.positive] if len(first.classes) == 2 else None,
        claim=claims[name],
        segments=[
            each for by, column in columns for each in scores_by(by, column.iloc[rows], outcomes[name], rule)
        ],
        rivals=rivals,
        notes=[*read[name].notes, *notes, *_on_the_claim(first.claim)],
    )
    return replace(score, sentence=_sentence(score, rule))


def _decided(model: Any, outcomes: Outcomes, decision: Decision) -> Outcomes:
    return replace(outcomes, decided=decision.decide(model, outcomes.outputs)) if decision else outcomes


def _like_the_first(name: str, model: Any, own: Outcomes, first: Any, firsts: Outcomes) -> Outcomes:
    """With the classes in the first model's order."""
    places = LabelIndex(first.classes).find_all(model.classes) if first.classes else np.empty(0, int)
    if len(model.classes) == len(first.classes) and sorted(places) == list(range(len(first.classes))):
        if first.classes:
            own = replace(
                own, y=places[own.y], outputs=own.outputs[:, np.argsort(places)], decided=places[own.decided]
            )
        if np.array_equal(own.y, firsts.y):
            return replace(own, units=firsts.units, weights=firsts.weights)
    raise InputError(f"{name} predicts another target, or other classes. Score it by itself.")


def _new_rows(models: Mapping[str, Any], read: Mapping[str, Labelled]) -> tuple[np.ndarray, list[str]]:
    """Which no model has learnt from, and notes on the others."""
    is_learnt = np.any([each.is_learnt for each in read.values()], axis=0)
    if is_learnt.all():
        raise InputError(
            f"{' or '.join(models)} has learnt from all of these rows, so their score would flatter it. "
            "Give new rows. For these, see bakeoff show NAME and bakeoff predict NAME --held-out."
        )
    notes = [
        f"Which rows {name} has learnt from is unknown, so none was left out for it. Give its study, resumed."
        for name, model in models.items()
        if model.claim.learnt is None
    ]
    return ~is_learnt, notes


def _tested(claim: Claim, found: dict[str, Any] | None, rule: Metric) -> dict[str, Any] | None:
    """It fails if the score is worse by more than the uncertainties of both allow."""
    if claim.metric != rule.name or claim.score is None or not claim.interval or not found:
        return None
    holds = None
    if found["interval"]:
        claimed_reach = max(rule.sign * (end - claim.score) for end in claim.interval)
        own_reach = max(rule.sign * (found["score"] - end) for end in found["interval"])
        holds = bool(rule.sign * (found["score"] - claim.score) <= math.hypot(claimed_reach, own_reach))
    return {"score": claim.score, "interval": claim.interval, "holds": holds}


def _on_the_claim(claim: Claim) -> list[str]:
    if claim.metric and claim.metric not in METRICS:
        return [f"The study's own metric, {claim.metric}, is not among these, so its claim is not tested."]
    return []


def _differences(outcomes: Sequence[Outcomes], rule: Metric) -> list[dict[str, Any]]:
    """Of each later model from the first, row by row."""
    first, *others = outcomes
    if not others:
        return []
    systems = [each.system(rule) for each in outcomes]
    scores = jackknife_scores(systems, first.y, first.units, np.random.default_rng(0), first.weights)
    if not scores:
        return [dict.fromkeys(["difference", "difference_interval", "standing"]) for _ in others]
    return [
        {
            "difference": gap.value,
            "difference_interval": gap.interval,
            "standing": _STANDINGS[rule.sign * gap.sign],
        }
        for gap in simultaneous_differences(scores[1:], scores[0])
    ]


def _sentence(score: Score, rule: Metric) -> str:
    rows = counted(score.rows, "new row" if score.left_out else "row")
    if score.score is None:
        clauses = [f"{rule.label} is undefined on these {rows}"]
    else:
        clauses = [f"{score.model} has {rule.label} {with_interval(score.score, score.interval)} on {rows}"]
    if score.left_out:
        clauses.append(f"{score.left_out:,} more were left out as learnt")
    if score.claim and score.claim["holds"] is not None:
        claimed = with_interval(score.claim["score"], score.claim["interval"])
        clauses.append(
            f"the verdict's claim of {claimed} {'holds' if score.claim['holds'] else 'no longer holds'}"
        )
    for rival in score.rivals:
        if rival["standing"]:
            standing = "not measurably different" if rival["standing"] == "tied" else rival["standing"]
            gap = span(rival["difference_interval"], signed=True)
            clauses.append(f"{rival['model']} is {standing} (the difference is {gap})")
    return "; ".join(clauses)
