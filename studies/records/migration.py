"""Brings the study of an earlier release forward. No other code in this folder knows of one.

Such a study did not store its column plan, so its model supplies that. Where its trials cannot be compared
with new ones, they are retired: they stay on show and guide the search, and the best are run again.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import sqlalchemy as sa
from optuna.trial import FrozenTrial

from ...objectives import bundle
from ...objectives.model import state_of
from ...objectives.settings import in_python
from ...storage import artifacts, catalogue
from ...storage.catalogue import Record
from ...storage.migrations.specs import VERSION
from ...storage.optuna_adapter import trials
from ..search.history import RETIRED
from ..verdict.record import MODEL

Facts = dict[str, Any]


def with_decisions(connection: sa.Connection, record: Record) -> Record:
    """With the plan that its model shows, and for a table the very features."""
    spec = record.spec
    is_wanted = spec["version"] < VERSION and spec["kind"] in ("table", "log", "bandit")
    if not (is_wanted and (packed := artifacts.get(connection, record.id, MODEL))):
        return record
    state = state_of(bundle.unpack(packed))
    if not (encoder := (state.get("contexts") or state).get("encoder")):
        return record
    decided = {"plan": encoder["plan"]} | ({"encoder": encoder} if spec["kind"] == "table" else {})
    problem = spec["problem"] | {"decisions": spec["problem"]["decisions"] | decided}
    return replace(record, spec=spec | {"problem": problem})


def stored_identity(spec: Mapping[str, Any], present: Facts, decisions: Mapping[str, Any] | None) -> Facts:
    """Its stored facts, in the form of the `present` ones wherever they mean the same."""
    stored = dict(spec["identity"])
    if spec["version"] >= VERSION:
        return stored
    if "data" in stored and decisions and "plan" in decisions:
        is_read_as_then = spec["version"] > 1 and "plan" in spec["problem"]["decisions"]
        doubtful = set() if is_read_as_then else _not_plain(decisions["plan"])
        if _may_be_the_same(stored["data"], present["data"], doubtful, spec["problem"].get("drop") or ()):
            stored["data"] = present["data"]
    for key, fact in present.items():
        name = key.removesuffix("'s data or code")
        is_callable = isinstance(fact, dict) and spec["problem"].get("objective") == in_python()
        if is_callable and (digest := stored.get(f"{name}'s code")):
            stored[key] = fact if fact[""].startswith(digest) else {"": digest}
        elif isinstance(fact, str) and fact.partition(":")[0] == stored.get(key):
            stored[key] = fact  # What the objects of libraries hold had no fingerprint.
    return stored


def _not_plain(plan: Mapping[str, Any]) -> set[str]:
    """The columns that releases have read in other ways, so that their fingerprints prove nothing."""
    from ...objectives.reading import ColumnPlan  # A function's study needs no pandas.

    formats = {name: column.format for name, column in ColumnPlan.from_state(plan).columns.items()}
    return {
        name for name, each in formats.items() if each.kind == "date" or each.as_written or each.remarks()
    }


def _may_be_the_same(then: Any, now: Any, doubtful: set[str], dropped: Iterable[str]) -> bool:
    """Each is one fingerprint, or one for each column. Dropped columns were read as text."""
    if not isinstance(then, dict):
        return bool(doubtful)
    unchecked = {name.casefold() for name in (*doubtful, *dropped)}
    return all(now.get(name) == digest for name, digest in then.items() if name.casefold() not in unchecked)


def by_the_user(spec: Mapping[str, Any], changed: Iterable[str]) -> list[str]:
    """Those of the `changed` facts that a change of release cannot explain."""
    return [key for key in changed if spec["version"] >= VERSION or key not in ("splits", "items")]


def store(connection: sa.Connection, record: Record, present: Facts, is_altered: bool) -> bool:
    """Give it the `present` facts. Returns whether any trials were retired."""
    spec = record.spec
    catalogue.lock_catalogue(connection)
    if not (latest := catalogue.find(connection, record.name)) or latest.spec["version"] >= VERSION:
        return False
    is_first = spec["version"] == 1
    data = spec["identity"].get("data")
    is_altered |= isinstance(data, str) and data != present.get("data")
    is_altered |= is_first and bool(spec["problem"].get("items"))
    retired = {}
    for name, study_id in record.optuna_ids.items():
        has_own_code = not spec["identity"].keys().isdisjoint([f"settings of {name}", f"{name}'s code"])
        is_unchecked = is_first and has_own_code and spec["kind"] != "function"
        finished = [each for _, each in trials.read(connection, [study_id]) if each.state.is_finished()]
        retired[name] = [
            each.number
            for each in finished
            if is_altered or is_unchecked or (is_first and _was_cut_short(each))
        ]
    identity = present if is_first else spec["identity"] | present
    catalogue.store(
        connection, record.name, spec | {"version": VERSION, "identity": identity, RETIRED: retired}
    )
    return any(retired.values())


def _was_cut_short(trial: FrozenTrial) -> bool:
    """Spec 1 has such trials as complete. A booster's steps then add up to less than one whole step."""
    if "fit_seconds" not in (details := trial.user_attrs):
        return False
    steps = (details.get("rounds") or math.inf) * trial.params.get("learning_rate", 1)
    return steps < 1 or "epochs_run" in details
