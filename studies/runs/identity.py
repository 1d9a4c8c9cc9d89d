"""Create a study, or check that a run may continue the stored one."""

import copy
import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

import sqlalchemy as sa

from ...objectives.contender import Contender
from ...objectives.errors import InputError
from ...objectives.preparation import Preparation
from ...objectives.problem import Problem
from ...objectives.space import Space
from ...storage import catalogue, leases
from ...storage.catalogue import Record
from ...storage.database import Database
from ...storage.optuna_adapter.studies import trial_counts
from ..records import migration
from ..records.listing import SPEC_VERSION, require_readable
from ..search import spaces
from ..search.outlook import STALE_TRIALS

_BOOSTERS = ("lightgbm", "xgboost", "xgboost-cpu", "catboost")
_LIBRARIES = ("bakeoff", "optuna", "numpy", "pandas", "scikit-learn", *_BOOSTERS)


def first_spec() -> dict[str, Any]:
    """What the spec of any new study begins with."""
    created = datetime.now(UTC).isoformat()
    return {
        "version": SPEC_VERSION,
        "created": created,
        "seed": 0,
        "libraries": _versions(),
    }


def as_stored(problem: Problem, record: Record | None, preparation: Preparation) -> tuple[Problem, Problem]:
    """The problem as its study began, and prepared: for the search, and for the verdict.

    A run may search only some of a study's contenders, but its verdict covers them all.
    """
    if record:
        require_readable(record)
    if record and record.spec["kind"] == problem.kind:
        begun = problem.as_begun(record.spec)
        is_changed = migration.by_the_user(record.spec, _changed(begun, record))
        problem = problem if is_changed or _reads_otherwise(problem, begun, record) else begun
    if record and migration.by_the_user(record.spec, _changed(problem, record)):
        return problem, problem  # It is refused, unless the study has only failures.
    preparation.decided = record.spec["problem"]["decisions"] if record else None
    problem.prepare(preparation)
    if not record or record.optuna_ids.keys() <= problem.contenders.keys():
        return problem, problem
    return problem, problem.including(list({**record.optuna_ids, **problem.contenders}))


def _reads_otherwise(problem: Problem, begun: Problem, record: Record) -> bool:
    """Whether new options, such as --day-first, give the cells other values than the stored plan does."""
    stored = record.spec["problem"].get("options") or {}
    given = problem.settings.spec().get("options") or {}
    has_new_options = any(value not in (None, stored.get(name)) for name, value in given.items())
    return has_new_options and problem.fingerprints().get("data") != begun.fingerprints().get("data")


def create_or_resume(
    database: Database,
    name: str,
    problem: Problem,
    changes: Mapping[str, Space],
    settings: Mapping[str, Any],
    *,
    same_objective: bool,
) -> Record:
    """`changes` are to the spaces. `settings`, such as the sampler and budget, replace the stored ones."""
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
        spec, begun, counts = first, set(), {}
        if before := catalogue.find(connection, name):
            before = migration.with_decisions(connection, before)
            catalogue.lock(connection, before.id)
            leases.release_dead(connection, before.id)
            counts = trial_counts(connection, before.optuna_ids.values())
            if not (changed := changes_of_identity(problem, before, same_objective=same_objective)):
                with_trials = {study_id for study_id, _ in counts}
                begun = {each for each, id_ in before.optuna_ids.items() if id_ in with_trials}
                spec = before.spec
            elif {state for _, state in counts} - {"FAIL", "WAITING"} or leases.phases(connection, before.id):
                others = changes_of_identity(problem, before, same_objective=True)
                raise refusal(name, changed, may_be_the_same=not others)
            else:
                catalogue.delete(connection, before)  # Only failures: the user has mended their cause.
        contenders = dict(spec.get("contenders", {}))
        for each, contender in problem.contenders.items():
            contenders[each] = _contender_spec(spec, contender, changes.get(each, Space()), each in begun)
        # The code of a contender that sits this run out is still part of the study.
        kept = spec.get("identity", {})
        merged: dict[str, Any] = {"identity": kept | identity, "contenders": contenders}
        if begun and any(merged[key] != spec[key] for key in merged):
            merged[STALE_TRIALS] = sum(count for (_, state), count in counts.items() if state != "WAITING")
        return catalogue.store(connection, name, {**spec, **described, **settings, **merged})

    return database.write(store)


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
    found = {"space": spaces.to_spec(ranges), "has_default": has_default}
    if conditions := (stored | changes).only_if:
        found["only_if"] = {name: list(each) for name, each in conditions.items()}
    return found | ({"declared": spaces.to_spec(declared)} if declared else {})


def discard_if_empty(database: Database, record: Record) -> None:
    """A run that fails before any trial leaves no study behind, unless another command is using it."""

    def discard(connection: sa.Connection) -> None:
        catalogue.lock(connection, record.id)
        if not (trial_counts(connection, record.optuna_ids.values()) or leases.phases(connection, record.id)):
            catalogue.delete(connection, record)

    database.write(discard)


def with_stored_spaces(problem: Problem, record: Record) -> dict[str, Contender]:
    contenders = {name: copy.copy(contender) for name, contender in problem.contenders.items()}
    for name, contender in contenders.items():
        stored = spaces.stored_space(record.spec, name)
        contender.space = replace(contender.space | stored, ranges=stored.ranges).in_order()
    return contenders


def changes_of_identity(problem: Problem, record: Record, *, same_objective: bool = False) -> list[str]:
    """How `problem` differs from the one that the study was tuned on, in words."""
    changed = _changed(problem, record)
    return [_change(key, *changed[key]) for key in changed if not (same_objective and key.endswith("code"))]


def _changed(problem: Problem, record: Record) -> dict[str, tuple[Any, Any]]:
    """Each fact that differs, as it was and as it is."""
    stored = record.spec
    if stored["kind"] != problem.kind:
        return {"kind of problem": (stored["kind"], problem.kind)}
    new = identity_of(problem)
    old = migration.stored_identity(stored, new, problem.settings.decisions) | problem.settings.identity(
        stored["problem"]
    )
    old |= {"metric": stored["metric"], "direction": ", ".join(stored["directions"])}
    new |= {"metric": problem.metric, "direction": ", ".join(problem.directions)}
    # A contender may bring facts of its own, such as its code, so only those that both have are compared.
    keys = [key for key in old if key in new and old[key] != new[key]]
    # "metric" says what --metric would.
    return {key: (old[key], new[key]) for key in keys if not (key.startswith("--") and key[2:] in keys)}


def identity_of(problem: Problem) -> dict[str, Any]:
    """What may not change within a study, as JSON."""
    return json.loads(json.dumps(problem.settings.identity(problem.settings.spec()) | problem.fingerprints()))


def bring_forward(database: Database, record: Record, problem: Problem) -> bool:
    """For the study of an earlier release. Returns whether its trials were retired."""
    if record.spec["version"] == SPEC_VERSION or migration.by_the_user(
        record.spec, changed := _changed(problem, record)
    ):
        return False
    is_altered = bool(changed) or ("plan" in (problem.settings.decisions or {})) > (
        "plan" in record.spec["problem"]["decisions"]
    )
    return database.write(migration.store, record, identity_of(problem), is_altered)


def _change(key: str, old: Any, new: Any) -> str:
    if isinstance(old, dict) and isinstance(new, dict):
        names = [name for name in old | new if name and old.get(name) != new.get(name)]
        shown = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
        return f"the {key} ({shown})" if names else f"the {key}"
    is_readable = max(len(str(old)), len(str(new))) < 32
    return f"the {key}" + (f" (was {old}, now {new})" if is_readable else "")


def refusal(name: str, changed: list[str], *, may_be_the_same: bool) -> InputError:
    way_on = " If it still computes the same values, add --same-objective." if may_be_the_same else ""
    return InputError(
        f"The study {name!r} cannot go on, because this changed: {'; '.join(changed)}. "
        f"Start a new study with --name, or delete the old one.{way_on}"
    )


def _versions() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES}
    return {name: each.version for name, each in found.items() if each}
