"""A function or a class whose parameters, and their help, are the fields of a settings class."""

import difflib
import functools
import inspect
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING
from typing import Any

from .fields import Field
from .keywords import in_python_terms

_WIDTH = 100
_CHOICES = re.compile(r"[a-z]+(\|[a-z]+)+")
_MODULE = re.compile(r"(\w+\.)+")
_AFTER_ARGS = re.compile(r"^(?=Returns:|Example:)", re.MULTILINE)


def with_fields(settings: Any, fields: Sequence[Field], function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with the fields of `settings` in place of its last parameter."""
    *kept, _ = inspect.signature(function).parameters.values()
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
    arguments = "\n".join(["Args:", *map(_described, shown)])
    vars(call).update(
        __signature__=inspect.Signature([*kept, *parameters]), settings=settings, arguments=arguments
    )
    call.__doc__ = with_arguments(inspect.getdoc(function) or "", arguments)
    return call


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
            nearest = difflib.get_close_matches(keyword, [field.name for field in fields], n=1)
            hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
            raise TypeError(f"{name}() has no option {keyword!r}.{hint} See help({name}).")
    try:
        signature.bind(*positional, **keywords)
    except TypeError as error:
        raise TypeError(f"{name}(): {error}. See help({name}).") from None


def _described(field: Field) -> str:
    """As in `direction ("minimize" or "maximize", default None): ...`."""
    facts = []
    if _CHOICES.fullmatch(field.option.metavar or ""):
        facts.append(" or ".join(f'"{choice}"' for choice in str(field.option.metavar).split("|")))
    elif kind := _type_name(field.type):
        facts.append(kind)
    if field.default is MISSING:
        facts.append("required")
    else:
        facts.append(f"default {field.default!r}")
    line = f"    {field.name} ({', '.join(facts)}): {in_python_terms(field.option.help)}"
    return textwrap.fill(line, _WIDTH, subsequent_indent=" " * 8)


def _type_name(kind: Any) -> str:
    """Empty where the field takes many types, which its help then names."""
    if kind is Any:
        return ""
    written = kind.__name__ if isinstance(kind, type) else str(kind)
    written = _MODULE.sub("", written).replace("Sequence", "list").replace("[Any]", "")
    return written.removesuffix(" | None").replace(" | ", " or ")
