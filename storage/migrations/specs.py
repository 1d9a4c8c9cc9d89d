"""Gives an older study's spec today's fields, whenever it is read. Only a resume stores them."""

from typing import Any

VERSION = 4
Spec = dict[str, Any]
_IN_PYTHON = {"given in Python": None}


def upgraded(spec: Spec) -> Spec:
    """It keeps its version, since the rest of its migration needs its data."""
    if spec.get("version", VERSION) >= VERSION or not spec["problem"]:
        return spec
    problem = _problem_of_spec_1(spec["kind"], spec["problem"]) if spec["version"] == 1 else spec["problem"]
    for name in "drop", "context":
        if problem.get(name) and spec["kind"] in ("table", "log"):
            problem[name] = sorted(problem[name])
    problem.pop("rules", None)
    # Spec 1 does not say whether TPE was asked for.
    chosen = {} if spec.get("sampler", "tpe") == "tpe" else {"sampler": spec["sampler"]}
    absent = {"chosen": chosen, "defaults": {"sampler": "tpe", "pruner": "median"}}
    # Under spec 1, a metric such as F1 was always of the second class.
    decisions = (
        {"positive": 1} if spec["version"] == 1 and spec["kind"] in ("table", "audio", "images") else {}
    )
    return absent | spec | {"problem": {"decisions": decisions} | problem}


def _problem_of_spec_1(kind: str, old: Spec) -> Spec:
    if kind == "table" and "path" in old:
        test = _IN_PYTHON if old["test_in_memory"] else old["test"]
        return old | {"data": old["path"] or _IN_PYTHON, "test": test}
    if kind in ("audio", "images") and "path" in old:
        source = "folder" if kind == "audio" else "data"
        return old | {source: old["path"] or _IN_PYTHON, "metric": old["metric"] or "accuracy"}
    if kind == "log" and "columns" in old:
        items = (old["items"] or _IN_PYTHON) if old["has_items"] else None
        return old | old["columns"] | {"source": old["data"] or _IN_PYTHON, "items": items}
    if kind == "function" and "directions" in old:
        objective = {old["name"]: [old["file"], old["name"]]} if old["file"] else _IN_PYTHON
        return {"objective": objective, "direction": old["directions"]}
    if kind == "bandit" and "table" in old:
        if table := old["table"]:
            return (
                old["options"] | table | {"source": table["path"] or _IN_PYTHON, "arms": None, "features": 0}
            )
        return old["options"]
    return old
