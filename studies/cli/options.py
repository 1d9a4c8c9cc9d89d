"""Options that several verbs share, each group declared once."""

import functools
import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import MISSING, replace
from pathlib import Path
from typing import Annotated, Any, get_origin

from typer import Argument, Option

from ...objectives.settings import Field, fields_of

Verb = Callable[..., Any]

StudyName = Annotated[str, Argument(metavar="NAME", help="The study's name, as bakeoff list shows it.")]
Storage = Annotated[
    str | None,
    Option(
        metavar="URL|PATH",
        help="The database of studies: an SQLite file, or a postgresql:// or mysql:// URL. By default "
        "the one in the environment variable BAKEOFF_STORAGE, or else bakeoff.db in the current "
        "folder.",
    ),
]
AsJson = Annotated[
    bool, Option("--json", help="Print the result as one JSON value, for other programs to read.")
]
Output = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write the table to this file, as CSV or, by its ending, as .tsv, .gz or .parquet. By "
        "default CSV goes to standard output.",
    ),
]
Data = Annotated[
    str | None,
    Option(
        metavar="PATH",
        help="Where the study's data or code is now, if it has moved since tuning. By default it is "
        "read from where it was.",
    ),
]
By = Annotated[
    list[str] | None,
    Option(
        metavar="A,B",
        help="Also give the score for each segment of these columns, such as each region. Columns of "
        "many numbers or dates are cut into fifths.",
    ),
]
Trust = Annotated[
    list[str] | None,
    Option(
        metavar="CLASS",
        help="Allow the model to load this class or function of your own, such as my_module.MyClass; "
        "repeat the option for several. By default a model that holds such code is refused.",
    ),
]


def comma_list(given: str | list[str] | None) -> list[str] | None:
    """The words of an option that holds a list, and that may have been given more than once."""
    if given is None:
        return None
    text = ",".join(given) if isinstance(given, list) else given
    return [word.strip() for word in text.split(",") if word.strip()]


def with_options(
    name: str,
    settings: Any,
    *,
    only: Collection[str] = (),
    without: Collection[str] = (),
    helps: Mapping[str, str] | None = None,
) -> Callable[[Verb], Verb]:
    """Replace a verb's parameter `name` by an option for each field of `settings`. It gets them as a dict.

    `helps` has another text for each field that behaves otherwise in this verb.
    """
    fields = [field for field in fields_of(settings) if field.option.in_command and field.name not in without]
    if only:
        fields = [field for field in fields if field.name in only]
    leaves = [_reworded(leaf, helps or {}) for leaf in _leaves(fields)]

    def decorate(verb: Verb) -> Verb:
        @functools.wraps(verb)
        def call(**given: Any) -> Any:
            keywords = _pop_keywords(given, fields)
            return verb(**given, **{name: keywords})

        parameters = []
        for parameter in inspect.signature(verb).parameters.values():
            if parameter.name == name:
                parameters.extend(_parameter(leaf) for leaf in leaves)
            else:
                parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
        vars(call)["__signature__"] = inspect.Signature(parameters)
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return call

    return decorate


def _leaves(fields: list[Field]) -> list[Field]:
    """The fields with each group replaced by its members. Required fields come first, for --help."""
    leaves = [field for field in fields if not field.group]
    for field in fields:
        if field.group:
            leaves += fields_of(field.group)
    return sorted(leaves, key=lambda leaf: leaf.default is not MISSING)


def _reworded(field: Field, helps: Mapping[str, str]) -> Field:
    if field.name not in helps:
        return field
    return replace(field, option=replace(field.option, help=helps[field.name]))


def _pop_keywords(given: dict[str, Any], fields: list[Field]) -> dict[str, Any]:
    """Take the options of `fields` out of `given`, and return those that have a value by field name."""
    keywords = {}
    for field in fields:
        if field.group:
            members = _pop_keywords(given, fields_of(field.group))
            value = field.group(**members)
        else:
            value = given.pop(_parameter_name(field))
            if isinstance(value, list) and not (field.is_positional or field.option.has_commas):
                value = comma_list(value)
        if value is not None:
            keywords[field.name] = value
    return keywords


def _parameter_name(field: Field) -> str:
    """A name unlike a verb's own parameters, made from the flag since groups may share a field name."""
    return re.sub(r"\W", "_", f"option{field.flag}")


def _parameter(field: Field) -> inspect.Parameter:
    """The parameter from which Typer makes a field's option or argument."""
    about: dict[str, Any] = {"help": field.option.help, "metavar": field.option.metavar}
    if field.is_positional and field.option.role == "input":
        marker = Argument(**about)
    else:
        flags = field.flag
        if field.default is True:
            flags += f"/--no-{field.flag[2:]}"
        marker = Option(*flags.split(), **about)

    if field.default is MISSING:
        default = inspect.Parameter.empty
    elif isinstance(field.default, str | int | float):
        default = field.default
    else:
        default = None

    kind = _command_line_type(field)
    return inspect.Parameter(
        _parameter_name(field),
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[kind | None, marker],
    )


def _command_line_type(field: Field) -> Any:
    """The one type, of those that a field takes, as which Typer reads the field's words."""
    if any(get_origin(kind) is Sequence for kind in field.types):
        return list[str]
    for kind in (list[str], str, bool, float, int):
        if kind in field.types:
            return kind
    return str
