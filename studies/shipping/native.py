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
from ...objectives.kinds import traits_of

SUFFIXES = {"lightgbm": ".txt", "xgboost": ".ubj", "catboost": ".cbm"}
_WITHOUT_GROUPS = (
    "It predicts every row as one of a new group. The .bakeoff file adds the known groups' effects."
)
_LINKS = {None: "{}", "log": "np.exp({})", "log1p": "np.expm1(np.maximum({}, 0))"}
_INVERSES = {"sqrt": "np.maximum({}, 0) ** 2", "log": "np.maximum(np.exp({}) - {}, 0)"}


def library_of(model: Any) -> str:
    """The library of the model's single booster. Raises for any other model, which has no native format."""
    members = getattr(model, "members", ())
    libraries = [predictor.bare.kind for member in members for predictor in member.predictors]
    if len(members) == 1 and len(libraries) > 1 and libraries[0] in SUFFIXES:
        raise InputError(
            "This model averages several fits, which no native format can hold. Resume with more trials."
        )
    if not traits_of(model.kind).has_columns or len(libraries) != 1 or libraries[0] not in SUFFIXES:
        raise InputError(
            "Only a single booster for a table has a native format. Name one with --contender: "
            f"{', '.join(SUFFIXES)}."
        )
    return libraries[0]


def native(model: Any, suffix: str) -> tuple[bytes, list[str]]:
    """The file's content, and notes on how to read the booster's output."""
    writers = {"lightgbm": _lightgbm, "xgboost": _xgboost, "catboost": _catboost}
    write = writers[library_of(model)]
    member = model.members[0]
    trees = member.predictors[0].bare
    notes = []
    if member.group_effects:
        notes.append(_WITHOUT_GROUPS)

    if labels := [repr(label) for label in model.classes]:
        notes.append(f"Its classes, from 0, are {listed(labels, limit=len(labels))}.")
        notes += _decision_rule(model.blend, labels)
        return write(trees, suffix), notes

    trees, formula = _with_calibration(trees, member.calibration)
    lowest = (member.calibration or {}).get("lowest", model.blend.lowest)
    if lowest or (lowest == 0 and not getattr(trees, "has_log_link", False)):
        formula = f"np.maximum({formula}, {lowest:g})"
    if exposure := model.exposure:
        formula = f"({formula}) * rows[{exposure.column!r}] / {exposure.mean}"
    if formula != "y":
        notes.append(f"Its file cannot hold every step to a prediction. For its output y, predict {formula}.")
    return write(trees, suffix), notes


def _decision_rule(blend: Any, labels: list[str]) -> list[str]:
    """A note on how to decide, where the model does not simply name the likeliest class."""
    factors = blend.class_factors
    if factors and len(labels) == 2:
        threshold = factors[0] / sum(factors)
        return [f"Predict {labels[1]} where its probability is above the threshold {threshold!r}."]
    if not (factors or blend.costs):
        return []
    weighted = f"p * {list(factors)}" if factors else "p"
    if blend.costs:
        rule = f"np.argmin(({weighted}) @ np.array({blend.costs}), 1)"
    else:
        rule = f"np.argmax({weighted}, 1)"
    return [f"In place of a threshold on its probabilities p, predict the class {rule}."]


def _with_calibration(trees: Any, calibration: dict[str, Any] | None) -> tuple[Any, str]:
    """The trees with as much of the way to a prediction as their leaves can hold, and the rest in NumPy."""
    calibration = calibration or {"scale": 1, "offsets": [0], "link": None}
    factor = calibration["scale"]
    (shift,) = calibration["offsets"]
    formula = "y"
    if trees.kind == "catboost":
        scale = trees.scale
        is_linear = scale.kind == "plain"
        if is_linear:
            scale = replace(scale, spread=scale.spread * factor, mean=scale.mean * factor + shift)
            trees = replace(trees, scale=scale)
        else:
            formula = _INVERSES[scale.kind].format(f"np.minimum(y, {scale.highest})", scale.shift)
    else:
        is_linear = not trees.has_log_link
        if is_linear:
            trees = replace(trees, unit=trees.unit * factor, origin=trees.origin * factor + shift)

    # The leaves can hold the calibration's line only where the trees' output is linear in the target.
    if not is_linear and (factor != 1 or shift != 0):
        formula = f"{formula} * {factor} + {shift}"
    return trees, _LINKS[calibration["link"]].format(formula)


def _lightgbm(trees: Any, _suffix: str) -> bytes:
    if trees.origin == 0 and trees.unit == 1:
        return trees.text
    if trees.has_log_link:
        factor = 1
        shift = math.log(trees.unit)
    else:
        factor = trees.unit
        shift = trees.origin
    shifts = iter([shift])  # The trees are summed, so only the first is shifted.

    def rescaled(leaves: re.Match[str]) -> str:
        added = next(shifts, 0)
        return " ".join(repr(float(value) * factor + added) for value in leaves[0].split())

    # The sizes of the trees' texts change with their leaves.
    text = re.sub(r"\ntree_sizes=.*", "", trees.text.decode())
    return re.sub(r"(?<=\nleaf_value=).*", rescaled, text).encode()


def _xgboost(trees: Any, suffix: str) -> bytes:
    import xgboost

    stored = json.loads(trees.booster.save_raw("json"))
    learner = stored["learner"]
    if not trees.classes:
        params = learner["learner_model_param"]
        base_score = float(params["base_score"].strip("[]")) * trees.unit + trees.origin
        # Nine digits hold a float32. Given more, XGBoost 3.0 takes 0.5 without a word.
        params["base_score"] = f"{base_score:.8E}"
        factor = 1 if trees.has_log_link else trees.unit
        for tree in learner["gradient_booster"]["model"]["trees"]:
            for node, left_child in enumerate(tree["left_children"]):
                if left_child < 0:  # A leaf has no child, and keeps its value in the place of a condition.
                    tree["split_conditions"][node] *= factor
    booster = xgboost.Booster(model_file=bytearray(json.dumps(stored).encode()))
    raw_format = "json" if suffix == ".json" else "ubj"
    return bytes(booster.save_raw(raw_format))


def _catboost(trees: Any, _suffix: str) -> bytes:
    booster = trees.booster.copy()
    if not trees.classes:
        factor, bias = booster.get_scale_and_bias()
        booster.set_scale_and_bias(factor * trees.scale.spread, bias * trees.scale.spread + trees.scale.mean)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.cbm")
        booster.save_model(str(file))
        return file.read_bytes()
