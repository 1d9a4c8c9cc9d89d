"""Whether a problem is still the one that a stored study was tuned on, so that a run may resume it."""

import json
from dataclasses import dataclass
from typing import Any

from ...objectives.errors import InputError
from ...objectives.preparation import Preparation
from ...objectives.problem import Problem
from ...storage.catalogue import Record
from ...storage.database import Database
from ..records import migration
from ..records.listing import SPEC_VERSION, require_readable

_NAMES_SHOWN = 5
_LONGEST_VALUE_SHOWN = 31


@dataclass(frozen=True)
class _Change:
    """One fact of a study's identity, as it was and as it is."""

    old: Any
    new: Any

    def in_words(self, fact: str) -> str:
        if isinstance(self.old, dict) and isinstance(self.new, dict):
            parts = [
                name for name in self.old | self.new if name and self.old.get(name) != self.new.get(name)
            ]
            if not parts:
                return f"the {fact}"
            shown = ", ".join(parts[:_NAMES_SHOWN])
            if len(parts) > _NAMES_SHOWN:
                shown += ", ..."
            return f"the {fact} ({shown})"
        if max(len(str(self.old)), len(str(self.new))) > _LONGEST_VALUE_SHOWN:
            return f"the {fact}"
        return f"the {fact} (was {self.old}, now {self.new})"


def identity_of(problem: Problem) -> dict[str, Any]:
    """The facts that may not change within a study, as JSON: settings, and fingerprints of data and code."""
    settings = problem.settings.identity(problem.settings.spec())
    return json.loads(json.dumps(settings | problem.fingerprints()))


def changes_of_identity(problem: Problem, record: Record, *, same_objective: bool = False) -> list[str]:
    """How `problem` differs from the one that the study was tuned on, in words.

    With `same_objective`, the user vouches for their code, and changes to it do not count.
    """
    vouched_for = problem.code_fingerprints() if same_objective else {}
    changes = _changes(problem, record)
    return [change.in_words(fact) for fact, change in changes.items() if fact not in vouched_for]


def refusal(name: str, changed: list[str], *, may_be_the_same: bool) -> InputError:
    """The error for a study that cannot go on. `may_be_the_same` says that only code has changed."""
    message = (
        f"The study {name!r} cannot go on, because this changed: {'; '.join(changed)}. "
        "Start a new study with --name, or delete the old one."
    )
    if may_be_the_same:
        message += " If it still computes the same values, add --same-objective."
    return InputError(message)


def as_stored(problem: Problem, record: Record | None, preparation: Preparation) -> tuple[Problem, Problem]:
    """The problem with what its study decided when it began, and prepared: to search, and to judge.

    The two differ where a run searches only some of a study's contenders, since its verdict covers them all.
    """
    if record is None:
        preparation.decided = None
        problem.prepare(preparation)
        return problem, problem

    require_readable(record)
    if record.spec["kind"] == problem.kind:
        begun = problem.as_begun(record.spec)
        if not (_is_changed_by_the_user(begun, record) or _reads_otherwise(problem, begun, record)):
            problem = begun
    if _is_changed_by_the_user(problem, record):
        return problem, problem  # It is refused later, unless the study has only failures.

    preparation.decided = record.spec["problem"]["decisions"]
    problem.prepare(preparation)
    if record.optuna_ids.keys() <= problem.contenders.keys():
        return problem, problem
    all_contenders = list({**record.optuna_ids, **problem.contenders})
    return problem, problem.including(all_contenders)


def bring_forward(database: Database, record: Record, problem: Problem) -> bool:
    """Migrate the study of an earlier release. Returns whether its trials were retired."""
    if record.spec["version"] == SPEC_VERSION:
        return False
    changes = _changes(problem, record)
    if migration.by_the_user(record.spec, changes):
        return False
    has_a_plan = "plan" in (problem.settings.decisions or {})
    had_a_plan = "plan" in record.spec["problem"]["decisions"]
    is_altered = bool(changes) or (has_a_plan and not had_a_plan)
    return database.write(migration.store, record, identity_of(problem), is_altered)


def _is_changed_by_the_user(problem: Problem, record: Record) -> bool:
    """Rather than by a change of release."""
    return bool(migration.by_the_user(record.spec, _changes(problem, record)))


def _reads_otherwise(problem: Problem, begun: Problem, record: Record) -> bool:
    """Whether new options, such as --day-first, give the cells other values than the stored plan does."""
    stored = record.spec["problem"].get("options") or {}
    given = problem.settings.spec().get("options") or {}
    has_new_options = any(value not in (None, stored.get(name)) for name, value in given.items())
    return has_new_options and problem.fingerprints().get("data") != begun.fingerprints().get("data")


def _changes(problem: Problem, record: Record) -> dict[str, _Change]:
    """The facts that differ, by their names."""
    stored = record.spec
    if stored["kind"] != problem.kind:
        return {"kind of problem": _Change(stored["kind"], problem.kind)}
    new = identity_of(problem)
    old = migration.stored_identity(stored, new, problem.settings.decisions)
    old |= problem.settings.identity(stored["problem"])
    old |= {"metric": stored["metric"], "direction": ", ".join(stored["directions"])}
    new |= {"metric": problem.metric, "direction": ", ".join(problem.directions)}

    # A contender may bring facts of its own, such as its code, so only those that both have are compared.
    facts = [fact for fact in old if fact in new and old[fact] != new[fact]]
    # A change of "metric" says what one of "--metric" would.
    repeated = {f"--{fact}" for fact in facts}
    return {fact: _Change(old[fact], new[fact]) for fact in facts if fact not in repeated}
