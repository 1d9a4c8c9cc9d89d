"""A function or a class whose parameters, and their help, are the fields of a settings class."""

import functools
import inspect
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING
from typing import Any, TypeVar

from .fields import Field, Option, fields_of
from .keywords import in_python_terms
from .suggesting import did_you_mean

C = TypeVar("C", bound=type)

_WIDTH = 100
_CHOICES = re.compile(r"[a-z]+(\|[a-z]+)+")
_MODULE = re.compile(r"(\w+\.)+")
_BARE_KEYWORD = re.compile(r"(\w+)=(?=[\s,.;:]|$)")
"""What `in_python_terms` makes of a flag without a value."""
_AFTER_ARGS = re.compile(r"^(?=Returns:|Example:)", re.MULTILINE)


def with_fields(settings: Any, fields: Sequence[Field], function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with the fields of `settings` in place of its last parameter."""
    of_function = inspect.signature(function)
    *kept, _ = of_function.parameters.values()
    of_settings = inspect.signature(settings)
    shown = [field for field in fields if not field.option.is_internal]
    shown.sort(key=lambda field: (not field.is_positional, field.default is not MISSING))
    name = function.__qualname__.removesuffix(".__init__")

    @functools.wraps(function)
    def call(*positional: Any, **keywords: Any) -> Any:
        own, for_settings = positional[: len(kept)], positional[len(kept) :]
        _require_fitting(name, of_settings, shown, for_settings, keywords)
        return function(*own, settings(*for_settings, **keywords))

    parameters = [of_settings.parameters[field.name].replace(annotation=field.type) for field in shown]
    signature = inspect.Signature([*kept, *parameters])
    if of_function.return_annotation is not None:  # A class's help would show its __init__'s None.
        signature = signature.replace(return_annotation=of_function.return_annotation)
    arguments = _arguments_section(shown)
    vars(call).update(__signature__=signature, settings=settings, arguments=arguments)
    call.__doc__ = with_arguments(inspect.getdoc(function) or "", arguments)
    return call


def documented(settings: C) -> C:
    """For a dataclass that users make themselves: describe its fields, and explain a call that misfits."""
    fields = fields_of(settings)
    parameters = inspect.signature(settings).parameters
    signature = inspect.Signature([parameters[field.name].replace(annotation=field.type) for field in fields])
    init: Any = settings.__init__

    @functools.wraps(init)
    def checked_init(self: Any, *positional: Any, **keywords: Any) -> None:
        try:
            init(self, *positional, **keywords)
        except TypeError:
            _require_fitting(settings.__name__, signature, fields, positional, keywords)
            raise

    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    vars(checked_init)["__signature__"] = inspect.Signature([own, *signature.parameters.values()])
    settings.__init__ = checked_init
    settings.__doc__ = with_arguments(inspect.cleandoc(settings.__doc__ or ""), _arguments_section(fields))
    return settings


def with_arguments(docstring: str, arguments: str) -> str:
    """The docstring with a section on the arguments, before any on the result or an example."""
    summary, *rest = _AFTER_ARGS.split(docstring, maxsplit=1)
    sections = [summary.strip(), arguments, *rest]
    return "\n\n".join(filter(None, sections))


def _require_fitting(
    name: str,
    signature: inspect.Signature,
    fields: Sequence[Field],
    positional: Sequence[Any],
    keywords: Mapping[str, Any],
) -> None:
    """Python's own error would name the settings class, which the user has never seen."""
    for keyword in keywords:
        if keyword not in signature.parameters:
            raise TypeError(f"{name}() has no option {keyword!r}.{_hint(keyword, fields)} See help({name}).")
    try:
        signature.bind(*positional, **keywords)
    except TypeError as error:
        raise TypeError(f"{name}(): {error}. See help({name}).") from None


def _hint(keyword: str, fields: Sequence[Field]) -> str:
    """Where the keyword belongs, if a group of options has it, and otherwise the nearest keyword."""
    for field in fields:
        if field.group and any(member.name == keyword for member in fields_of(field.group)):
            return f" Give it as {field.name}={field.group.__name__}({keyword}=...)."
    return did_you_mean(keyword, [field.name for field in fields])


def _arguments_section(fields: Sequence[Field]) -> str:
    return "\n".join(["Args:", *map(_described, fields)])


def _described(field: Field) -> str:
    """As in `steps (int): Text. Default: 1.`, or `costs (dict or str, optional): Text.`"""
    kind = _type_name(field)
    text = _python_help(field.option)
    if field.default is MISSING:
        text += " Required."
    elif field.default in (None, ()):
        kind += ", optional"
    elif isinstance(field.default, str):
        text += f' Default: "{field.default}".'
    else:
        text += f" Default: {field.default}."
    entry = f"    {field.name} ({kind}): {text}"
    return textwrap.fill(entry, _WIDTH, subsequent_indent=" " * 8, break_on_hyphens=False)


def _python_help(option: Option) -> str:
    if option.python_help:
        return option.python_help
    return _BARE_KEYWORD.sub(r"`\1`", in_python_terms(option.help))


def _type_name(field: Field) -> str:
    """The option's own words for its type, or else its choices, or else its annotation without None."""
    option = field.option
    if option.type_name:
        return option.type_name
    if option.metavar and _CHOICES.fullmatch(option.metavar):
        return " or ".join(f'"{choice}"' for choice in option.metavar.split("|"))
    written = field.type.__name__ if isinstance(field.type, type) else str(field.type)
    written = _MODULE.sub("", written).replace("Sequence", "list")
    return written.removesuffix(" | None").replace(" | ", " or ")
