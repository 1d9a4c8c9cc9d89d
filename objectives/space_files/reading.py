"""A whole space: its parameters by their dotted names, and the conditions under which they apply."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from optuna.distributions import BaseDistribution

from .. import documents
from ..errors import InputError, require_known
from ..space import Choice, Int, Space, contains
from . import ranges, sweeps

WrittenSpace = str | Path | Mapping[str, Any]

_CONDITION = "only_if"
_MAX_PARAMETERS = 1000


def read_table(given: WrittenSpace) -> Mapping[str, Any]:
    if isinstance(given, Mapping):
        return given
    file = Path(given).expanduser()
    format = documents.FORMATS.get(file.suffix.lower(), "TOML")
    with documents.opened(file, format, "space file") as text:
        table = documents.parsed(text, format) or {}
    if not isinstance(table, Mapping):
        raise InputError(f"The space file {file} must give each parameter's name, and then its range.")
    return table


def read_space(given: WrittenSpace) -> Space:
    space = space_of(read_table(given))
    if not space.ranges:
        raise InputError(
            "The space has no parameters. Write one a line, such as x = {low = 0.0, high = 1.0}."
        )
    return space


def space_of(table: Mapping[str, Any], before: Space | None = None, owner: str = "") -> Space:
    """With `before`, the space of the contender `owner`, the table holds only changes to that."""
    found: dict[str, BaseDistribution] = {}
    conditions: dict[str, Any] = {}
    objects: dict[str, Any] = {}
    for name, written in _parameters(table):
        label = f"{owner}.{name}" if owner else name
        if name in found or len(found) >= _MAX_PARAMETERS:
            raise InputError(f"The space names {label} twice, or has over {_MAX_PARAMETERS:,} parameters.")
        if before:
            require_known(f"parameter of {owner} named", name, before.ranges)
        try:
            plain = written
            if isinstance(written, Mapping):
                plain = {key: value for key, value in written.items() if key != _CONDITION}
                plain = sweeps.translated(plain) if sweeps.KEYS & plain.keys() else plain
                conditions |= {name: written[_CONDITION]} if _CONDITION in written else {}
            found[name] = ranges.range_of(plain, before.ranges[name] if before else None)
            objects |= _objects_among(plain)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"In the space, {label} = {written!r:.200} is wrong: {error}") from error
    known = {**before.ranges, **found} if before else found
    only_if = {name: _condition(name, written, known) for name, written in conditions.items()}
    space = Space(found, only_if, objects=objects)
    (before | space if before else space).in_order()  # It refuses conditions that go round in a circle.
    return space


def as_table(space: Space) -> dict[str, Any]:
    """What `space_of` reads as `space`, in JSON's types."""
    table = {name: ranges.as_written(values) for name, values in space.ranges.items()}
    for name, written in table.items():
        if "choices" in written:
            written["choices"] = [space.objects.get(each, each) for each in written["choices"]]
        if name in space.only_if:
            parent, values = space.only_if[name]
            written[_CONDITION] = {parent: list(values)}
    return table


def _parameters(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A table that is no parameter holds some, whose names begin with its own and a dot."""
    for key, written in (table["parameters"] if sweeps.is_sweep(table) else table).items():
        if _is_group(written) and len(prefix) < _MAX_PARAMETERS:
            yield from _parameters(written, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", written


def _is_group(written: Any) -> bool:
    if not (isinstance(written, Mapping) and written) or _CONDITION in written:
        return False
    # A group may hold a parameter that is named like one of a range's keys, such as scheduler.step.
    own = [written[key] for key in written.keys() & (ranges.KEYS | sweeps.KEYS)]
    if "value" in written or not all(isinstance(each, Mapping | BaseDistribution) for each in own):
        return False
    # Numbers alone are likelier a range with misspelt keys than a group of fixed values.
    return any(isinstance(each, Mapping | BaseDistribution | list | tuple) for each in written.values())


def _objects_among(written: Any) -> dict[str, Any]:
    choices = written.get("choices") if isinstance(written, Mapping) else written
    if not isinstance(choices, list | tuple):
        return {}
    return {stored: each for each in choices if (stored := ranges.stored_choice(each)) is not each}


def _condition(name: str, written: Any, known: Mapping[str, BaseDistribution]) -> tuple[str, list[Any]]:
    if not (isinstance(written, Mapping) and len(written) == 1):
        raise InputError(
            f"In the space, only_if of {name} must name one other parameter, with its value or values."
        )
    ((parent, wanted),) = written.items()
    require_known(f"parameter for {name} to depend on named", parent, known)
    values = [
        ranges.stored_choice(each) for each in (wanted if isinstance(wanted, list | tuple) else [wanted])
    ]
    if not isinstance(known[parent], Choice | Int):
        raise InputError(
            f"In the space, {name} cannot depend on {parent}: that takes choices or whole numbers."
        )
    if not values or not all(contains(known[parent], each) for each in values):
        raise InputError(
            f"In the space, {name} applies only if {parent} is {wanted!r}, "
            f"but {parent} is {ranges.describe(known[parent])}."
        )
    return parent, values
