"""A single booster in its library's own format, predicting in the target's units."""

import json
import math
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...objectives.errors import InputError
from ...objectives.formatting import listed

SUFFIXES = {"lightgbm": ".txt", "xgboost": ".ubj", "catboost": ".cbm"}
_WITHOUT_GROUPS = (
    "It predicts every row as one of a new group. The .bakeoff file adds the known groups' effects."
)
_LINKS = {None: "{}", "log": "np.exp({})", "log1p": "np.expm1(np.maximum({}, 0))"}
_INVERSES = {"sqrt": "np.maximum({}, 0) ** 2", "log": "np.maximum(np.exp({}) - {}, 0)"}


def library_of(model: Any) -> str:
    members = getattr(model, "members", ())
    libraries = [predictor.bare.kind for member in members for predictor in member.predictors]
    if len(members) == 1 < len(libraries) and libraries[0] in SUFFIXES:
        raise InputError(
            "This model averages several fits, which no native format can hold. Resume with more trials."
        )
    if model.kind != "table" or len(libraries) != 1 or libraries[0] not in SUFFIXES:
        raise InputError(
            "Only a single booster for a table has a native format. Name one with --contender: "
            f"{', '.join(SUFFIXES)}."
        )
    return libraries[0]


def native(model: Any, suffix: str) -> tuple[bytes, list[str]]:
    """The file's content, and notes on how to read the booster's output."""
    write = {"lightgbm": _lightgbm, "xgboost": _xgboost, "catboost": _catboost}[library_of(model)]
    trees, labels = model.members[0].predictors[0].bare, [repr(label) for label in model.classes]
    notes = [_WITHOUT_GROUPS] if model.members[0].group_effects else []
    if labels:
        notes.append(f"Its classes, from 0, are {listed(labels, limit=len(labels))}.")
        return write(trees, suffix), [*notes, *_decision_rule(model.blend, labels)]
    trees, formula = _with_calibration(trees, model.members[0].calibration)
    lowest = (model.members[0].calibration or {}).get("lowest", model.blend.lowest)
    if lowest or (lowest == 0 and not getattr(trees, "has_log_link", False)):
        formula = f"np.maximum({formula}, {lowest:g})"
    if exposure := model.exposure:
        formula = f"({formula}) * rows[{exposure.column!r}] / {exposure.mean}"
    note = f"Its file cannot hold every step to a prediction. For its output y, predict {formula}."
    return write(trees, suffix), notes if formula == "y" else [*notes, note]


def _decision_rule(blend: Any, labels: list[str]) -> list[str]:
    """Where the model does not simply name the likeliest class."""
    if (factors := blend.class_factors) and len(labels) == 2:
        return [
            f"Predict {labels[1]} where its probability is above the threshold {factors[0] / sum(factors)!r}."
        ]
    if not (factors or blend.costs):
        return []
    weighted = f"p * {list(factors)}" if factors else "p"
    rule = (
        f"np.argmin(({weighted}) @ np.array({blend.costs}), 1)"
        if blend.costs
        else f"np.argmax({weighted}, 1)"
    )
    return [f"In place of a threshold on its probabilities p, predict the class {rule}."]


def _with_calibration(trees: Any, calibration: dict[str, Any] | None) -> tuple[Any, str]:
    """The trees with as much of the way to a prediction as their leaves can hold, and the rest in NumPy."""
    calibration = calibration or {"scale": 1, "offsets": [0], "link": None}
    factor, (shift,) = calibration["scale"], calibration["offsets"]
    formula = "y"
    if trees.kind == "catboost" and (scale := trees.scale).kind != "plain":
        formula = _INVERSES[scale.kind].format(f"np.minimum(y, {scale.highest})", scale.shift)
    if formula != "y" or (trees.kind != "catboost" and trees.has_log_link):
        formula = formula if (factor, shift) == (1, 0) else f"{formula} * {factor} + {shift}"
    elif trees.kind == "catboost":
        line = {"spread": trees.scale.spread * factor, "mean": trees.scale.mean * factor + shift}
        trees = replace(trees, scale=replace(trees.scale, **line))
    else:
        trees = replace(trees, unit=trees.unit * factor, origin=trees.origin * factor + shift)
    return trees, _LINKS[calibration["link"]].format(formula)


def _lightgbm(trees: Any, _suffix: str) -> bytes:
    text = trees.text.decode()
    if (trees.origin, trees.unit) == (0, 1):
        return trees.text
    factor, shift = (1, math.log(trees.unit)) if trees.has_log_link else (trees.unit, trees.origin)
    shifts = iter([shift])

    def rescaled(leaves: re.Match[str]) -> str:
        added = next(shifts, 0)
        return " ".join(repr(float(value) * factor + added) for value in leaves[0].split())

    return re.sub(r"(?<=\nleaf_value=).*", rescaled, re.sub(r"\ntree_sizes=.*", "", text)).encode()


def _xgboost(trees: Any, suffix: str) -> bytes:
    import xgboost

    stored = json.loads(trees.booster.save_raw("json"))
    learner = stored["learner"]
    if not trees.classes:
        model = learner["learner_model_param"]
        # Nine digits hold a float32. Given more, XGBoost 3.0 takes 0.5 without a word.
        model["base_score"] = f"{float(model['base_score'].strip('[]')) * trees.unit + trees.origin:.8E}"
        factor = 1 if trees.has_log_link else trees.unit
        for tree in learner["gradient_booster"]["model"]["trees"]:
            # A leaf, which has no child, keeps its value there.
            nodes = zip(tree["split_conditions"], tree["left_children"], strict=True)
            tree["split_conditions"] = [value * factor if child < 0 else value for value, child in nodes]
    booster = xgboost.Booster(model_file=bytearray(json.dumps(stored).encode()))
    return bytes(booster.save_raw("json" if suffix == ".json" else "ubj"))


def _catboost(trees: Any, _suffix: str) -> bytes:
    booster = trees.booster.copy()
    if not trees.classes:
        factor, bias = booster.get_scale_and_bias()
        booster.set_scale_and_bias(factor * trees.scale.spread, bias * trees.scale.spread + trees.scale.mean)
    with tempfile.TemporaryDirectory() as folder:
        booster.save_model(str(file := Path(folder, "model.cbm")))
        return file.read_bytes()
