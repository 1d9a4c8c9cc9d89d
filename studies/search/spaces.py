"""A user's changes to the search spaces, how a study stores them, and whether earlier trials still fit."""

import json
from collections.abc import Mapping
from typing import Any

from optuna.distributions import BaseDistribution, distribution_to_json, json_to_distribution

from ...objectives.errors import InputError, require_known
from ...objectives.kinds import traits_of
from ...objectives.problem import Problem
from ...objectives.space import Float, Int, Space
from ...objectives.space_files import sweeps
from ...objectives.space_files.ranges import describe
from ...objectives.space_files.reading import WrittenSpace, read_table, space_of

Ranges = Mapping[str, BaseDistribution]


def read_changes(changes: WrittenSpace, problem: Problem) -> dict[str, Space]:
    """Read the changes: one table for each contender. A sweep or a command has just its parameters."""
    tables = read_table(changes)
    rivals = [name for name in problem.contenders if name != problem.baseline]
    if len(rivals) == 1 and (traits_of(problem.kind).names_no_contender or sweeps.is_sweep(tables)):
        tables = {rivals[0]: tables}
    spaces: dict[str, Space] = {}
    for name, table in tables.items():
        require_known("contender in this run named", name, problem.contenders)
        if not problem.contenders[name].declares_space:
            raise InputError(
                "A function sets its own ranges. Change them in its code rather than with --space."
            )
        if not isinstance(table, Mapping):
            raise InputError(
                f"In the space, {name} must be a table: write [{name}], then one line a parameter."
            )
        spaces[name] = space_of(table, problem.contenders[name].space, name)
    return spaces


def to_spec(ranges: Ranges) -> dict[str, Any]:
    return {name: json.loads(distribution_to_json(values)) for name, values in ranges.items()}


def from_spec(spec: Mapping[str, Any], contender: str, key: str = "space") -> Ranges:
    """The ranges that a study's spec holds for a contender; none if it is new."""
    stored = spec.get("contenders", {}).get(contender, {}).get(key, {})
    return {name: json_to_distribution(json.dumps(values)) for name, values in stored.items()}


def stored_space(spec: Mapping[str, Any], contender: str) -> Space:
    """A contender's ranges, with the conditions and the written choices that a space file has added."""
    stored = spec.get("contenders", {}).get(contender, {})
    conditions = {name: tuple(condition) for name, condition in stored.get("only_if", {}).items()}
    return Space(from_spec(spec, contender), conditions, objects=stored.get("objects", {}))


def require_same_conditions(contender: str, stored: Space, changes: Space) -> None:
    for name, (parent, values) in changes.only_if.items():
        if stored.only_if.get(name) != (parent, values):
            raise InputError(
                f"The condition of {contender}.{name} is new, and earlier trials do not fit it. "
                "Start a new study with --name."
            )


def edited(spec: Mapping[str, Any], contender: str, declared: Mapping[str, BaseDistribution]) -> Ranges:
    """The ranges of a user's own contender that are not as the user declared them last time."""
    earlier = from_spec(spec, contender, "declared") or from_spec(spec, contender)
    return {name: values for name, values in declared.items() if earlier.get(name, values) != values}


def require_widened(contender: str, stored: Ranges, changes: Ranges) -> None:
    for name, values in changes.items():
        if name in stored and not _covers(values, stored[name]):
            raise InputError(
                f"The space of {contender}.{name} changed from {describe(stored[name])} to "
                f"{describe(values)}, which its earlier trials do not fit. A range may only widen; "
                "for anything else, start a new study with --name."
            )


def _covers(new: BaseDistribution, old: BaseDistribution) -> bool:
    """Whether every trial from `old` is a trial of `new`, and Optuna can hold both in one study."""
    if isinstance(new, Float | Int) and isinstance(old, Float | Int):
        alike = type(new) is type(old) and new.log == old.log and new.step == old.step
        return alike and new.low <= old.low and new.high >= old.high
    return new == old
