"""Writing a study's spec: what it solves, who races, and over which spaces."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

import sqlalchemy as sa

from ...objectives.contender import Contender
from ...objectives.problem import Problem
from ...objectives.space import Space
from ...storage import catalogue, leases
from ...storage.catalogue import Record
from ...storage.database import Database
from ...storage.migrations.specs import OF_CODE
from ...storage.optuna_adapter.studies import trial_counts
from ..records import migration
from ..records.listing import SPEC_VERSION
from ..search import spaces
from ..search.outlook import STALE_TRIALS
from .identity import changes_of_identity, identity_of, refusal

_BOOSTERS = ("lightgbm", "xgboost", "xgboost-cpu", "catboost")
_LIBRARIES = ("bakeoff", "optuna", "numpy", "pandas", "scikit-learn", *_BOOSTERS)


@dataclass(frozen=True)
class _Past:
    """What a run finds of its study."""

    spec: dict[str, Any]
    begun: set[str] = field(default_factory=set)
    """The contenders that have trials."""
    started_trials: int = 0


def first_spec() -> dict[str, Any]:
    """What the spec of any new study begins with."""
    created = datetime.now(UTC).isoformat()
    return {"version": SPEC_VERSION, "created": created, "seed": 0, "libraries": _versions()}


def create_or_resume(
    database: Database,
    name: str,
    problem: Problem,
    changes: Mapping[str, Space],
    settings: Mapping[str, Any],
    *,
    same_objective: bool,
) -> Record:
    """Store the spec of a new study, or update that of the stored one if the problem is still the same.

    Args:
        database: Where the study is.
        name: The study's.
        problem: As `identity.as_stored` gives it.
        changes: To the contenders' spaces.
        settings: Such as the sampler and the budget. They replace the stored ones.
        same_objective: Whether the user vouches for code that has changed.
    """
    first = first_spec()
    identity = identity_of(problem)
    described = {
        "version": SPEC_VERSION,
        "libraries": first["libraries"],
        "kind": problem.kind,
        "metric": problem.metric,
        "metric_label": problem.metric_label,
        "metric_names": list(problem.metric_names),
        "directions": list(problem.directions),
        "baseline": problem.baseline,
        "notes": list(problem.notes),
        "problem": problem.settings.spec(),
        "racing": list(problem.contenders),
    }

    def store(connection: sa.Connection) -> Record:
        catalogue.lock_catalogue(connection)
        past = _past_to_resume(connection, name, problem, same_objective) or _Past(first)
        contenders = dict(past.spec.get("contenders", {}))
        for contender_name, contender in problem.contenders.items():
            own_changes = changes.get(contender_name, Space())
            has_begun = contender_name in past.begun
            contenders[contender_name] = _contender_spec(past.spec, contender, own_changes, has_begun)
        # The code of a contender that sits this run out is still part of the study.
        merged: dict[str, Any] = {
            "identity": past.spec.get("identity", {}) | identity,
            "contenders": contenders,
        }
        of_code = sorted({*past.spec.get(OF_CODE, ()), *problem.code_fingerprints()})
        if past.begun and any(merged[key] != past.spec[key] for key in merged):
            merged[STALE_TRIALS] = past.started_trials
        return catalogue.store(
            connection, name, {**past.spec, **described, **settings, **merged, OF_CODE: of_code}
        )

    return database.write(store)


def discard_if_empty(database: Database, record: Record) -> None:
    """A run that fails before any trial leaves no study behind, unless another command is using it."""

    def discard(connection: sa.Connection) -> None:
        catalogue.lock(connection, record.id)
        if trial_counts(connection, record.optuna_ids.values()) or leases.phases(connection, record.id):
            return
        catalogue.delete(connection, record)

    database.write(discard)


def with_stored_spaces(problem: Problem, record: Record) -> dict[str, Contender]:
    """Copies of the problem's contenders, with the spaces that the study has for them."""
    contenders = {name: copy.copy(contender) for name, contender in problem.contenders.items()}
    for name, contender in contenders.items():
        stored = spaces.stored_space(record.spec, name)
        contender.space = replace(contender.space | stored, ranges=stored.ranges).in_order()
    return contenders


def _past_to_resume(
    connection: sa.Connection, name: str, problem: Problem, same_objective: bool
) -> _Past | None:
    """None where the study begins afresh. A study of another problem is refused."""
    before = catalogue.find(connection, name)
    if before is None:
        return None
    before = migration.with_decisions(connection, before)
    catalogue.lock(connection, before.id)
    leases.release_dead(connection, before.id)
    counts = trial_counts(connection, before.optuna_ids.values())

    changed = changes_of_identity(problem, before, same_objective=same_objective)
    if not changed:
        with_trials = {study_id for study_id, _ in counts}
        begun = {contender for contender, study_id in before.optuna_ids.items() if study_id in with_trials}
        started = sum(count for (_, state), count in counts.items() if state != "WAITING")
        return _Past(before.spec, begun, started)

    has_results = any(state not in ("FAIL", "WAITING") for _, state in counts)
    if has_results or leases.phases(connection, before.id):
        besides_code = changes_of_identity(problem, before, same_objective=True)
        raise refusal(name, changed, may_be_the_same=not besides_code)
    catalogue.delete(connection, before)  # It has only failures, and the user has mended their cause.
    return None


def _contender_spec(
    spec: Mapping[str, Any], contender: Contender, changes: Space, has_begun: bool
) -> dict[str, Any]:
    stored = spaces.stored_space(spec, contender.name)
    declared = contender.space.ranges if contender.has_users_space else {}
    changes = Space(spaces.edited(spec, contender.name, declared)) | changes
    if has_begun:
        spaces.require_widened(contender.name, stored.ranges, changes.ranges)
        spaces.require_same_conditions(contender.name, contender.space | stored, changes)

    ranges = (contender.space | stored | changes).ranges
    has_default = bool(contender.starts) or (contender.declares_space and not ranges)
    contender_spec = {"space": spaces.to_spec(ranges), "has_default": has_default}
    conditions = (stored | changes).only_if
    if conditions:
        contender_spec["only_if"] = {name: list(condition) for name, condition in conditions.items()}
    if declared:
        contender_spec["declared"] = spaces.to_spec(declared)
    return contender_spec


def _versions() -> dict[str, str]:
    """Of the libraries that are installed."""
    versions = {}
    for name in _LIBRARIES:
        installed = next(iter(metadata.distributions(name=name)), None)
        if installed:
            versions[name] = installed.version
    return versions
