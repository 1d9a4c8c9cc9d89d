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
"""The metrics that change with the choice of the positive class."""


def assess(
    models: Mapping[str, Any], source: Any, by: Sequence[str], decision: Decision, options: ReadOptions | None
) -> Score:
    """Score `models`, by name, on the labelled rows of `source` that none of them has learnt from.

    The result has the first model's metric and positive class, and its scores on the segments of the
    columns in `by`. The other models are its rivals.
    """
    for name, model in models.items():
        if not hasattr(model, "labelled"):
            raise InputError(f"{name} is a policy, which labels cannot score. Use bakeoff evaluate.")
    first_name, *rival_names = models
    first = models[first_name]
    read = {first_name: first.labelled(source, by, options)}
    for name in rival_names:
        read[name] = models[name].labelled(source, (), options)

    outcomes = {name: _decided(model, read[name].outcomes, decision) for name, model in models.items()}
    for name in rival_names:
        outcomes[name] = _like_the_first(name, models[name], outcomes[name], first, outcomes[first_name])
    is_new, notes = _new_rows(models, read)
    rows = _rows_to_score(is_new, outcomes[first_name].weights)
    for name in models:
        if len(rows) < len(outcomes[name]):
            outcomes[name] = outcomes[name].take(rows)

    rule, is_as_claimed = _rule_of(first, decision)
    metrics = {name: outcomes[name].usual_scores(rule) for name in models}
    claims: dict[str, dict[str, Any] | None] = dict.fromkeys(models)
    if is_as_claimed:
        for name, model in models.items():
            claims[name] = _tested(model.claim, metrics[name].get(rule.name), rule)
    differences = _differences(list(outcomes.values()), rule)
    rivals = [
        {"model": name, "metrics": metrics[name], "claim": claims[name], **difference}
        for name, difference in zip(rival_names, differences, strict=True)
    ]
    segments = []
    for column_name, column in read[first_name].columns.items():
        segments += scores_by(column_name, column.iloc[rows], outcomes[first_name], rule)

    headline = metrics[first_name].get(rule.name, {"score": None, "interval": None})
    positive = first.classes[rule.positive] if len(first.classes) == 2 else None
    score = Score(
        sentence="",
        model=first_name,
        rows=len(rows),
        left_out=int(np.sum(~is_new)),
        metric=rule.name,
        **headline,
        metrics=metrics[first_name],
        positive=positive,
        claim=claims[first_name],
        segments=segments,
        rivals=rivals,
        notes=[*read[first_name].notes, *notes, *_on_the_claim(first.claim)],
    )
    return replace(score, sentence=_sentence(score, rule))


def _decided(model: Any, outcomes: Outcomes, decision: Decision) -> Outcomes:
    if not decision:
        return outcomes
    return replace(outcomes, decided=decision.decide(model, outcomes.outputs))


def _like_the_first(
    name: str, rival: Any, outcomes: Outcomes, first: Any, first_outcomes: Outcomes
) -> Outcomes:
    """A rival's outcomes with the first model's order of classes, units and weights."""
    places = np.empty(0, int)
    if first.classes:
        places = LabelIndex(first.classes).find_all(rival.classes)
    count = len(first.classes)
    has_same_classes = len(rival.classes) == count and sorted(places) == list(range(count))
    if has_same_classes and first.classes:
        outcomes = replace(
            outcomes,
            y=places[outcomes.y],
            outputs=outcomes.outputs[:, np.argsort(places)],
            decided=places[outcomes.decided],
        )
    if not (has_same_classes and np.array_equal(outcomes.y, first_outcomes.y)):
        raise InputError(f"{name} predicts another target, or other classes. Score it by itself.")
    return replace(outcomes, units=first_outcomes.units, weights=first_outcomes.weights)


def _new_rows(models: Mapping[str, Any], read: Mapping[str, Labelled]) -> tuple[np.ndarray, list[str]]:
    """Which rows no model has learnt from, and a note on each model for which that is unknown."""
    is_learnt = np.any([labelled.is_learnt for labelled in read.values()], axis=0)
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


def _rows_to_score(is_new: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    is_scored = is_new
    if weights is not None:
        is_scored = is_new & (weights > 0)
    rows = np.flatnonzero(is_scored)
    if not len(rows):
        raise InputError("Every new row has a weight of 0, so there is nothing to score.")
    return rows


def _rule_of(model: Any, decision: Decision) -> tuple[Metric, bool]:
    """The metric to score by, and whether it still measures what the model's study claimed."""
    claimed = model.claim.rule(model.classes)
    place = decision.place_of_class(model)
    rule = claimed
    if len(model.classes) == 2:
        rule = replace(claimed, positive=place)
    is_of_other_class = rule != claimed and rule.name in _OF_ONE_CLASS
    is_of_other_decisions = bool(decision) and rule.takes == "labels"
    return rule, not (is_of_other_class or is_of_other_decisions)


def _tested(claim: Claim, measured: dict[str, Any] | None, rule: Metric) -> dict[str, Any] | None:
    """The claim and whether it holds. It fails if the score is worse than both uncertainties allow."""
    if claim.metric != rule.name or claim.score is None or not claim.interval or not measured:
        return None
    holds = None
    if measured["interval"]:
        claimed_reach = max(rule.sign * (end - claim.score) for end in claim.interval)
        measured_reach = max(rule.sign * (measured["score"] - end) for end in measured["interval"])
        shortfall = rule.sign * (measured["score"] - claim.score)
        holds = bool(shortfall <= math.hypot(claimed_reach, measured_reach))
    return {"score": claim.score, "interval": claim.interval, "holds": holds}


def _on_the_claim(claim: Claim) -> list[str]:
    if claim.metric and claim.metric not in METRICS:
        return [f"The study's own metric, {claim.metric}, is not among these, so its claim is not tested."]
    return []


def _differences(outcomes: Sequence[Outcomes], rule: Metric) -> list[dict[str, Any]]:
    """How each later model differs from the first, compared row by row."""
    first, *others = outcomes
    if not others:
        return []
    systems = [of_model.system(rule) for of_model in outcomes]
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
    noun = "new row" if score.left_out else "row"
    rows = counted(score.rows, noun)
    if score.score is None:
        clauses = [f"{rule.label} is undefined on these {rows}"]
    else:
        clauses = [f"{score.model} has {rule.label} {with_interval(score.score, score.interval)} on {rows}"]
    if score.left_out:
        clauses.append(f"{score.left_out:,} more have the features of training rows, and were left out")
    if score.claim and score.claim["holds"] is not None:
        claimed = with_interval(score.claim["score"], score.claim["interval"])
        outcome = "holds" if score.claim["holds"] else "no longer holds"
        clauses.append(f"the verdict's claim of {claimed} {outcome}")
    for rival in score.rivals:
        if rival["standing"]:
            standing = "not measurably different" if rival["standing"] == "tied" else rival["standing"]
            gap = span(rival["difference_interval"], signed=True)
            clauses.append(f"{rival['model']} is {standing} (the difference is {gap})")
    return "; ".join(clauses)
