"""Create a study, or check that a run may continue the stored one."""

import copy
import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from importlib import metadata
from typing import Any

import sqlalchemy as sa

from ..objectives.contender import Contender
from ..objectives.errors import InputError
from ..objectives.problem import Former, Problem, rebuilt
from ..storage import catalogue, leases
from ..storage.catalogue import Record
from ..storage.database import Database
from ..storage.optuna_adapter.studies import trial_counts
from .listing import SPEC_VERSION
from .search import spaces

LONGEST_NAME = 100
_BOOSTERS = ("lightgbm", "xgboost", "xgboost-cpu", "catboost")
_LIBRARIES = ("bakeoff", "optuna", "numpy", "pandas", "scikit-learn", *_BOOSTERS)
_FIRST_SETTINGS = {"sampler": "tpe", "seed": 0}


def check_name(name: str) -> None:
    if not 0 < len(name) <= LONGEST_NAME or "/" in name or not name.isprintable() or name != name.strip():
        raise InputError(
            f"A study's name has 1 to {LONGEST_NAME} printable characters, no '/' and no space at either "
            f"end; {name!r} will not do. Give another with --name."
        )


def create_or_resume(
    database: Database,
    name: str,
    problem: Problem,
    *,
    changes: Mapping[str, spaces.Ranges],
    settings: Mapping[str, Any],
    code_is_equivalent: bool = False,
) -> Record:
    """`settings` (sampler, seed, budget...) replace the stored ones."""
    identity, former = _identity(problem)
    fresh = {
        "version": SPEC_VERSION,
        "kind": problem.kind,
        "metric": problem.metric,
        "metric_label": problem.metric_label,
        "metric_names": list(problem.metric_names),
        "directions": list(problem.directions),
        "baseline": problem.baseline,
        "notes": list(problem.notes),
        "problem": problem.settings.spec(),
        "libraries": library_versions(),
    }
    fresh = json.loads(json.dumps(fresh))

    def store(connection: sa.Connection) -> Record:
        catalogue.lock_catalogue(connection)
        before, begun = catalogue.find(connection, name), set()
        if before:
            catalogue.lock(connection, before.id)
            leases.release_dead(connection, before.id)
            counts = trial_counts(connection, before.optuna_ids.values())
            begun = {each for each, id_ in before.optuna_ids.items() if any(key[0] == id_ for key in counts)}
            if changed := changes_of_identity(problem, before, code_is_equivalent=code_is_equivalent):
                has_results = any(state in ("COMPLETE", "PRUNED", "RUNNING") for _, state in counts)
                if has_results or leases.phases(connection, before.id):
                    raise _refusal(name, changed)
                catalogue.delete(connection, before)  # Only failures: the user has mended their cause.
                before, begun = None, set()
        spec = before.spec if before else {"created": datetime.now(UTC).isoformat(), **_FIRST_SETTINGS}
        contenders = dict(spec.get("contenders", {}))
        for each, contender in problem.contenders.items():
            stored = spaces.from_spec(contenders[each]["space"]) if each in contenders else {}
            ranges = {
                **contender.space.ranges,
                **widened(each, stored, changes.get(each, {}), has_trials=each in begun),
            }
            has_default = bool(contender.starts) or (contender.declares_space and not ranges)
            contenders[each] = {"space": spaces.to_spec(ranges), "has_default": has_default}
        racing = {"contenders": contenders, "racing": list(problem.contenders)}
        # The code of a contender that sits this run out is still part of the study.
        kept = {key: fact for key, fact in spec.get("identity", {}).items() if key not in former}
        return catalogue.store(
            connection, name, {**spec, **fresh, "identity": kept | identity, **settings, **racing}
        )

    return database.write(store)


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
        contender.space = replace(
            contender.space, ranges=spaces.from_spec(record.spec["contenders"][name]["space"])
        )
    return contenders


def under_its_rules(problem: Problem, record: Record) -> Problem:
    """The problem as the release that began the study would have set it up."""
    rules = record.spec["problem"].get("rules", 1)
    is_other = record.spec["kind"] == problem.kind and problem.settings.rules != rules
    return rebuilt(problem, rules=rules) if is_other else problem


def changes_of_identity(problem: Problem, record: Record, *, code_is_equivalent: bool = False) -> list[str]:
    """How `problem` differs from the one that the study was tuned on, in words."""
    stored = record.spec
    if stored["kind"] != problem.kind:
        return [f"the kind of problem (was {stored['kind']}, now {problem.kind})"]
    old = stored["identity"] | problem.settings.identity(stored["problem"])
    old |= {"metric": stored["metric"], "direction": ", ".join(stored["directions"])}
    identity, former = _identity(problem)
    new = identity | former
    new |= {"metric": problem.metric, "direction": ", ".join(problem.directions)}
    # A contender may bring facts of its own, such as its code, so only those that both have are compared.
    keys = [key for key in old if key in new and old[key] != new[key]]
    keys = [key for key in keys if not (key.startswith("--") and key[2:] in keys)]  # "metric" says it once.
    return [
        _change(key, old[key], new[key]) for key in keys if not (code_is_equivalent and key.endswith("code"))
    ]


def _identity(problem: Problem) -> tuple[dict[str, Any], dict[str, Any]]:
    """What may not change within a study, as JSON; and the same as 0.1.0 stored it."""
    facts = problem.settings.identity(problem.settings.spec()) | problem.fingerprints()
    former = {key: fact.value for key, fact in facts.items() if isinstance(fact, Former)}
    return json.loads(json.dumps({key: fact for key, fact in facts.items() if key not in former})), former


def widened(
    name: str, stored: spaces.Ranges, changes: spaces.Ranges, *, has_trials: bool = True
) -> spaces.Ranges:
    """The stored ranges with the changes, which the earlier trials must fit."""
    for parameter, values in changes.items():
        if has_trials and parameter in stored and not spaces.covers(values, stored[parameter]):
            raise InputError(
                f"The space of {name}.{parameter} changed from {spaces.describe(stored[parameter])} to "
                f"{spaces.describe(values)}, which its earlier trials do not fit. A range may only widen; "
                "for anything else, start a new study with --name."
            )
    return stored | changes


def _change(key: str, old: Any, new: Any) -> str:
    if isinstance(old, dict) and isinstance(new, dict):
        names = [name for name in old | new if old.get(name) != new.get(name)]
        return f"the {key} ({', '.join(names[:5])}{', ...' if len(names) > 5 else ''})"
    is_readable = max(len(str(old)), len(str(new))) < 32
    return f"the {key}" + (f" (was {old}, now {new})" if is_readable else "")


def _refusal(name: str, changed: list[str]) -> InputError:
    only_code = all(change.endswith("code") for change in changed)
    way_on = " If it still computes the same values, add --same-objective." if only_code else ""
    return InputError(
        f"The study {name!r} cannot go on, because this changed: {'; '.join(changed)}. "
        f"Start a new study with --name, or delete the old one.{way_on}"
    )


def library_versions() -> dict[str, str]:
    found = (next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES)
    return {each.name: each.version for each in found if each}
