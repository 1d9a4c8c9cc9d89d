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
    """The content of a space file, or the mapping that was given in its place."""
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
    """A space of at least one parameter, from a file or a mapping."""
    space = space_of(read_table(given))
    if not space.ranges:
        raise InputError(
            "The space has no parameters. Write one a line, such as x = {low = 0.0, high = 1.0}."
        )
    return space


def space_of(table: Mapping[str, Any], before: Space | None = None, owner: str = "") -> Space:
    """The space that a table describes.

    With `before`, the space of the contender `owner`, the table holds only changes to that space.
    """
    distributions: dict[str, BaseDistribution] = {}
    conditions: dict[str, Any] = {}
    objects: dict[str, Any] = {}
    for name, written in _parameters(table):
        label = f"{owner}.{name}" if owner else name
        if name in distributions or len(distributions) >= _MAX_PARAMETERS:
            raise InputError(f"The space names {label} twice, or has over {_MAX_PARAMETERS:,} parameters.")
        replaced = None
        if before:
            require_known(f"parameter of {owner} named", name, before.ranges)
            replaced = before.ranges[name]
        if isinstance(written, Mapping) and _CONDITION in written:
            conditions[name] = written[_CONDITION]
        try:
            plain = _plain_range(written)
            distributions[name] = ranges.range_of(plain, replaced)
            objects |= _objects_among(plain)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"In the space, {label} = {written!r:.200} is wrong: {error}") from error
    known = {**before.ranges, **distributions} if before else distributions
    only_if = {name: _condition(name, written, known) for name, written in conditions.items()}
    space = Space(distributions, only_if, objects=objects)
    whole = before | space if before else space
    whole.in_order()  # It refuses conditions that go round in a circle.
    return space


def _plain_range(written: Any) -> Any:
    """A parameter without its condition, and in our words if it was written in those of a sweep."""
    if not isinstance(written, Mapping):
        return written
    plain = {key: value for key, value in written.items() if key != _CONDITION}
    if sweeps.KEYS & plain.keys():
        return sweeps.translated(plain)
    return plain


def as_table(space: Space) -> dict[str, Any]:
    """What `space_of` reads as `space`, in JSON's types."""
    table = {name: ranges.as_written(values) for name, values in space.ranges.items()}
    for name, written in table.items():
        if "choices" in written:
            written["choices"] = [space.objects.get(choice, choice) for choice in written["choices"]]
        if name in space.only_if:
            parent, values = space.only_if[name]
            written[_CONDITION] = {parent: list(values)}
    return table


def _parameters(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each parameter's name and how it is written. In a group, names begin with the group's and a dot."""
    if sweeps.is_sweep(table):
        table = table["parameters"]
    for key, written in table.items():
        if _is_group(written) and len(prefix) < _MAX_PARAMETERS:
            yield from _parameters(written, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", written


def _is_group(written: Any) -> bool:
    """Whether an entry holds further parameters, rather than being a parameter itself."""
    if not (isinstance(written, Mapping) and written) or _CONDITION in written:
        return False
    # A group may hold a parameter that is named like one of a range's keys, such as scheduler.step.
    under_range_keys = [written[key] for key in written.keys() & (ranges.KEYS | sweeps.KEYS)]
    are_parameters = all(isinstance(value, Mapping | BaseDistribution) for value in under_range_keys)
    if "value" in written or not are_parameters:
        return False
    # Numbers alone are likelier a range with misspelt keys than a group of fixed values.
    return any(isinstance(value, Mapping | BaseDistribution | list | tuple) for value in written.values())


def _objects_among(written: Any) -> dict[str, Any]:
    """The lists and tables among a parameter's choices, by the text that is stored for each."""
    choices = written.get("choices") if isinstance(written, Mapping) else written
    if not isinstance(choices, list | tuple):
        return {}
    objects = {}
    for choice in choices:
        stored = ranges.stored_choice(choice)
        if stored is not choice:
            objects[stored] = choice
    return objects


def _condition(name: str, written: Any, known: Mapping[str, BaseDistribution]) -> tuple[str, list[Any]]:
    """The parameter that `name` depends on, and the values of it under which `name` applies."""
    if not (isinstance(written, Mapping) and len(written) == 1):
        raise InputError(
            f"In the space, only_if of {name} must name one other parameter, with its value or values."
        )
    ((parent, wanted),) = written.items()
    require_known(f"parameter for {name} to depend on named", parent, known)
    choices = wanted if isinstance(wanted, list | tuple) else [wanted]
    values = [ranges.stored_choice(choice) for choice in choices]
    if not isinstance(known[parent], Choice | Int):
        raise InputError(
            f"In the space, {name} cannot depend on {parent}: that takes choices or whole numbers."
        )
    if not values or not all(contains(known[parent], value) for value in values):
        raise InputError(
            f"In the space, {name} applies only if {parent} is {wanted!r}, "
            f"but {parent} is {ranges.describe(known[parent])}."
        )
    return parent, values
