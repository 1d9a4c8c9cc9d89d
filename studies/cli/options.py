"""Options that several verbs share, each group declared once."""

import functools
import inspect
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import MISSING
from pathlib import Path
from typing import Annotated, Any, get_origin

from typer import Argument, Option

from ...objectives.read_options import ReadOptions
from ...objectives.settings import Field, fields_of

Verb = Callable[..., Any]

StudyName = Annotated[str, Argument(metavar="NAME", help="The study.")]
Storage = Annotated[
    str | None,
    Option(metavar="URL|PATH", help="The database. By default BAKEOFF_STORAGE, or else bakeoff.db here."),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value.")]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="The file to write.")]
Data = Annotated[Path | None, Option(metavar="PATH", help="Where the study's data is now, if it has moved.")]
Trust = Annotated[
    list[str] | None, Option(metavar="CLASS", help="A class of your own that the model may load; repeatable.")
]


def comma_list(given: str | list[str] | None) -> list[str] | None:
    """The words of an option that holds a list, and that may have been given more than once."""
    text = ",".join(given) if isinstance(given, list) else given
    return None if text is None else [word.strip() for word in text.split(",") if word.strip()]


def options_of(settings: Any, *, only: Collection[str] | None = None) -> Callable[..., dict[str, Any]]:
    """A group with an option for each field of a settings class. It returns them as keywords."""
    fields = [
        each for each in fields_of(settings) if each.option.in_command and each.name in (only or [each.name])
    ]

    def group(**given: Any) -> dict[str, Any]:
        keywords = {}
        for each in fields:
            if each.group:
                value = each.group(**options_of(each.group)(**given))
            elif isinstance(value := given[_parameter_name(each)], list) and not each.is_positional:
                value = comma_list(value)
            if value is not None:
                keywords[each.name] = value
        return keywords

    flat = [leaf for each in fields for leaf in (fields_of(each.group) if each.group else [each])]
    vars(group)["__signature__"] = inspect.Signature([_parameter(each) for each in flat])
    return group


def _parameter_name(field: Field) -> str:
    """After its flag, as two groups may share a field's name, and unlike any of a verb's own parameters."""
    return re.sub(r"\W", "_", f"option{field.flag}")


def _parameter(field: Field) -> inspect.Parameter:
    kinds = [list[str] if get_origin(each) is Sequence else each for each in field.types]
    kind: Any = next((each for each in (list[str], str, bool, float, int) if each in kinds), str)
    about: dict[str, Any] = {"help": field.option.help, "metavar": field.option.metavar}
    flag = field.flag + (f"/--no-{field.flag[2:]}" if field.default is True else "")
    is_argument = field.is_positional and field.option.role == "input"
    marker = Argument(**about) if is_argument else Option(*flag.split(), **about)
    default = field.default if isinstance(field.default, str | int | float) else None
    return inspect.Parameter(
        _parameter_name(field),
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.default is MISSING else default,
        annotation=Annotated[kind | None, marker],
    )


def with_group(
    name: str, group: Callable[..., Any], *, make: Verb | None = None, first: bool = False
) -> Callable[[Verb], Verb]:
    """Give a verb the options of `group`; its parameter `name` receives what `group` makes of them."""
    added = [each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(group).parameters.values()]

    def decorate(verb: Verb) -> Verb:
        @functools.wraps(verb)
        def with_options(**given: Any) -> Any:
            grouped = group(**{each.name: given.pop(each.name) for each in added})
            return verb(**given, **{name: make(**grouped) if make else grouped})

        own = [each.replace(kind=each.KEYWORD_ONLY) for each in inspect.signature(verb).parameters.values()]
        own = [each for each in own if each.name != name]
        parameters = added + own if first else own + added
        vars(with_options)["__signature__"] = inspect.Signature(parameters)
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


reads_files = with_group("options", options_of(ReadOptions), make=ReadOptions)
"""The verb's parameter `options` receives a `ReadOptions`."""
