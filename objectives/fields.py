"""The fields of a settings class, each with the `Option` that describes it."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, get_args


@dataclass(frozen=True)
class Option:
    """Describes one field: `task: Annotated[str | None, Option("What to predict.")] = None`."""

    help: str
    """One to three sentences for the command's help: what it does, the allowed values, and what happens
    without it. A default other than None is added by itself. Python shows it too, with keywords for flags."""
    metavar: str | None = None
    role: Literal["identity", "input", "contenders", "verdict", "run"] = "identity"
    """`identity` may not change within a study. An `input` is a path or data in memory: it may move, as the
    problem's fingerprints guard its content. A change of `verdict` calls for a new verdict on the same
    trials, and one of `run` for nothing."""
    flag: str | None = None
    """Where the command's option is not the field's name with hyphens. Several are split by spaces."""
    in_command: bool = True
    is_internal: bool = False
    """Whether only bakeoff sets it, so that no help shows it."""
    has_commas: bool = False
    """For a list: whether a comma is part of a value, so that the option must be repeated instead."""
    python_help: str | None = None
    """What Python shows in place of `help`, where a keyword takes other values than the command's option."""
    type_name: str | None = None
    """The type in words, such as "dict or str", where the annotation is `Any` or says too little."""


@dataclass(frozen=True)
class Field:
    name: str
    type: Any
    default: Any
    """`MISSING` where the field is required."""
    is_positional: bool
    option: Option

    @property
    def flag(self) -> str:
        return self.option.flag or "--" + self.name.replace("_", "-")

    @property
    def types(self) -> tuple[Any, ...]:
        """The members of its union."""
        return get_args(self.type | None)

    @property
    def group(self) -> Any:
        """The dataclass of further options that it holds, if any."""
        return next(filter(dataclasses.is_dataclass, self.types), None)


def fields_of(settings: Any) -> list[Field]:
    """The fields with an `Option`, of a dataclass or a `TypedDict`. The positional ones come first."""
    if dataclasses.is_dataclass(settings):
        declared = [
            (each.name, each.type, each.default, not each.kw_only) for each in dataclasses.fields(settings)
        ]
    else:
        declared = [(name, hint, None, False) for name, hint in settings.__annotations__.items()]
    found = []
    for name, hint, default, is_positional in declared:
        match get_args(hint):
            case (kind, Option() as option):
                found.append(Field(name, kind, default, is_positional, option))
    return sorted(found, key=lambda each: not each.is_positional)
