"""Gives an older study's spec today's fields, whenever it is read. Only a resume stores them."""

from typing import Any

VERSION = 4
OF_CODE = "of_code"
"""In a spec: the names of those facts of its identity that are fingerprints of the user's code."""
Spec = dict[str, Any]
_IN_PYTHON = {"given in Python": None}


def upgraded(spec: Spec) -> Spec:
    """The spec with today's fields. It keeps its version, since the rest of its migration needs its data."""
    if spec.get("version", VERSION) >= VERSION or not spec["problem"]:
        return spec
    is_first_version = spec["version"] == 1
    problem = spec["problem"]
    if is_first_version:
        problem = _problem_of_spec_1(spec["kind"], problem)
    for name in "drop", "context":
        if problem.get(name) and spec["kind"] in ("table", "log"):
            problem[name] = sorted(problem[name])
    problem.pop("rules", None)

    chosen = {}
    if spec.get("sampler", "tpe") != "tpe":  # Spec 1 does not say whether TPE was asked for.
        chosen["sampler"] = spec["sampler"]
    absent: Spec = {"chosen": chosen, "defaults": {"sampler": "tpe", "pruner": "median"}}
    facts = spec.get("identity", {})
    absent[OF_CODE] = [name for name in facts if name.endswith("code") or name.startswith("settings of")]
    decisions = {}
    if is_first_version and spec["kind"] in ("table", "audio", "images"):
        decisions["positive"] = 1  # Under spec 1, a metric such as F1 was always of the second class.
    return absent | spec | {"problem": {"decisions": decisions} | problem}


def _problem_of_spec_1(kind: str, old: Spec) -> Spec:
    if kind == "table" and "path" in old:
        test = _IN_PYTHON if old["test_in_memory"] else old["test"]
        return old | {"data": old["path"] or _IN_PYTHON, "test": test}
    if kind in ("audio", "images") and "path" in old:
        source = "folder" if kind == "audio" else "data"
        return old | {source: old["path"] or _IN_PYTHON, "metric": old["metric"] or "accuracy"}
    if kind == "log" and "columns" in old:
        items = None
        if old["has_items"]:
            items = old["items"] or _IN_PYTHON
        return old | old["columns"] | {"source": old["data"] or _IN_PYTHON, "items": items}
    if kind == "function" and "directions" in old:
        objective = _IN_PYTHON
        if old["file"]:
            objective = {old["name"]: [old["file"], old["name"]]}
        return {"objective": objective, "direction": old["directions"]}
    if kind == "bandit" and "table" in old:
        table = old["table"]
        if not table:
            return old["options"]
        return old["options"] | table | {"source": table["path"] or _IN_PYTHON, "arms": None, "features": 0}
    return old
