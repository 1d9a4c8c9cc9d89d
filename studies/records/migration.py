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
    """An earlier release's record with the column plan of its model, and for a table the very features."""
    spec = record.spec
    if spec["version"] >= VERSION or spec["kind"] not in ("table", "log", "bandit"):
        return record
    packed = artifacts.get(connection, record.id, MODEL)
    if not packed:
        return record
    state = state_of(bundle.unpack(packed))
    encoder = (state.get("contexts") or state).get("encoder")
    if not encoder:
        return record

    decided = {"plan": encoder["plan"]}
    if spec["kind"] == "table":
        decided["encoder"] = encoder
    problem = spec["problem"] | {"decisions": spec["problem"]["decisions"] | decided}
    return replace(record, spec=spec | {"problem": problem})


def stored_identity(spec: Mapping[str, Any], present: Facts, decisions: Mapping[str, Any] | None) -> Facts:
    """A study's stored facts, each in the form of the `present` fact wherever the two mean the same."""
    stored = dict(spec["identity"])
    if spec["version"] >= VERSION:
        return stored

    if "data" in stored and decisions and "plan" in decisions:
        is_read_as_then = spec["version"] > 1 and "plan" in spec["problem"]["decisions"]
        doubtful = set() if is_read_as_then else _doubtful_columns(decisions["plan"])
        dropped = spec["problem"].get("drop") or ()
        if _may_be_the_same(stored["data"], present["data"], doubtful, dropped):
            stored["data"] = present["data"]

    for key, fact in present.items():
        name = key.removesuffix("'s data or code")
        is_callable = isinstance(fact, dict) and spec["problem"].get("objective") == in_python()
        code_digest = stored.get(f"{name}'s code")
        if is_callable and code_digest:
            is_same_code = fact[""].startswith(code_digest)
            stored[key] = fact if is_same_code else {"": code_digest}
        elif isinstance(fact, str) and fact.partition(":")[0] == stored.get(key):
            stored[key] = fact  # What the objects of libraries hold had no fingerprint.
    return stored


def _doubtful_columns(plan: Mapping[str, Any]) -> set[str]:
    """The columns that releases have read in other ways, so that their fingerprints prove nothing."""
    from ...objectives.reading import ColumnPlan  # A function's study needs no pandas.

    doubtful = set()
    for name, column in ColumnPlan.from_state(plan).columns.items():
        if column.format.kind == "date" or column.format.as_written or column.format.remarks():
            doubtful.add(name)
    return doubtful


def _may_be_the_same(then: Any, now: Any, doubtful: set[str], dropped: Iterable[str]) -> bool:
    """Whether the data may be unchanged. `then` and `now` are each one fingerprint, or one for each column.

    Dropped columns were read as text, so they are not compared.
    """
    if not isinstance(then, dict):
        return bool(doubtful)
    unchecked = {name.casefold() for name in (*doubtful, *dropped)}
    return all(now.get(name) == digest for name, digest in then.items() if name.casefold() not in unchecked)


def by_the_user(spec: Mapping[str, Any], changed: Iterable[str]) -> list[str]:
    """The `changed` facts that a change of release cannot explain."""
    if spec["version"] >= VERSION:
        return list(changed)
    return [key for key in changed if key not in ("splits", "items")]


def store(connection: sa.Connection, record: Record, present: Facts, is_altered: bool) -> bool:
    """Store the study in this release's form, with the `present` facts. True if trials were retired."""
    spec = record.spec
    catalogue.lock_catalogue(connection)
    latest = catalogue.find(connection, record.name)
    if not latest or latest.spec["version"] >= VERSION:
        return False

    is_version_1 = spec["version"] == 1
    stored_data = spec["identity"].get("data")
    if isinstance(stored_data, str) and stored_data != present.get("data"):
        is_altered = True
    if is_version_1 and spec["problem"].get("items"):
        is_altered = True

    retired = {}
    for name, study_id in record.optuna_ids.items():
        has_own_code = f"settings of {name}" in spec["identity"] or f"{name}'s code" in spec["identity"]
        is_unchecked = is_version_1 and has_own_code and spec["kind"] != "function"
        finished = [trial for _, trial in trials.read(connection, [study_id]) if trial.state.is_finished()]
        if is_altered or is_unchecked:
            retired[name] = [trial.number for trial in finished]
        elif is_version_1:
            retired[name] = [trial.number for trial in finished if _was_cut_short(trial)]
        else:
            retired[name] = []

    identity = present if is_version_1 else spec["identity"] | present
    migrated = spec | {"version": VERSION, "identity": identity, RETIRED: retired}
    catalogue.store(connection, record.name, migrated)
    return any(retired.values())


def _was_cut_short(trial: FrozenTrial) -> bool:
    """Whether a trial's training was cut short, which version 1 of the spec stored as complete.

    A booster's steps then add up to less than one whole step.
    """
    details = trial.user_attrs
    if "fit_seconds" not in details:
        return False
    rounds = details.get("rounds") or math.inf
    steps = rounds * trial.params.get("learning_rate", 1)
    return steps < 1 or "epochs_run" in details
