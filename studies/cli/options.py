"""Options that several verbs share, each group declared once."""

import functools
import inspect
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import MISSING
from pathlib import Path
from typing import Annotated, Any, get_origin

from typer import Argument, Option

from ...objectives.settings import Field, fields_of

Verb = Callable[..., Any]

StudyName = Annotated[str, Argument(metavar="NAME", help="The study.")]
Storage = Annotated[
    str | None,
    Option(metavar="URL|PATH", help="The database. By default BAKEOFF_STORAGE, or else bakeoff.db here."),
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value.")]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help="The file to write.")]
Data = Annotated[str | None, Option(metavar="PATH", help="Where the study's data is now, if it has moved.")]
By = Annotated[list[str] | None, Option(metavar="A,B", help="Break the score down by these columns.")]
Trust = Annotated[
    list[str] | None, Option(metavar="CLASS", help="A class of your own that the model may load; repeatable.")
]


def comma_list(given: str | list[str] | None) -> list[str] | None:
    """The words of an option that holds a list, and that may have been given more than once."""
    text = ",".join(given) if isinstance(given, list) else given
    return None if text is None else [word.strip() for word in text.split(",") if word.strip()]


def with_options(
    name: str, settings: Any, *, only: Collection[str] = (), without: Collection[str] = ()
) -> Callable[[Verb], Verb]:
    """Replace a verb's parameter `name` by an option for each field of `settings`. It gets them as a dict."""
    fields = [each for each in fields_of(settings) if each.option.in_command and each.name not in without]
    fields = [each for each in fields if each.name in only] if only else fields
    leaves = [each for each in fields if not each.group]
    leaves += [leaf for each in fields if each.group for leaf in fields_of(each.group)]
    leaves.sort(key=lambda each: each.default is not MISSING)  # Required ones come first in --help.

    def decorate(verb: Verb) -> Verb:
        @functools.wraps(verb)
        def call(**given: Any) -> Any:
            keywords = _pop_keywords(given, fields)
            return verb(**given, **{name: keywords})

        parameters = []
        for each in inspect.signature(verb).parameters.values():
            own = each.replace(kind=each.KEYWORD_ONLY)
            parameters += map(_parameter, leaves) if each.name == name else [own]
        vars(call)["__signature__"] = inspect.Signature(parameters)
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call

    return decorate


def _pop_keywords(given: dict[str, Any], fields: list[Field]) -> dict[str, Any]:
    keywords = {}
    for each in fields:
        if each.group:
            value = each.group(**_pop_keywords(given, fields_of(each.group)))
        elif isinstance(value := given.pop(_parameter_name(each)), list):
            value = value if each.is_positional or each.option.has_commas else comma_list(value)
        if value is not None:
            keywords[each.name] = value
    return keywords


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
