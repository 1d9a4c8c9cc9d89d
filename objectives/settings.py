"""The settings of a problem. Its keywords, its command's options, its stored spec and its identity derive
from them, so that none can be forgotten in one place.

The command line imports every kind's settings, so those modules load nothing heavy.
"""

import dataclasses
import functools
import glob
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import MISSING, dataclass, field
from pathlib import Path
from typing import Annotated, Any, Concatenate, ParamSpec, Self, TypeVar

from .errors import InputError
from .fields import Field, Option, fields_of
from .signatures import with_fields

P = ParamSpec("P")
S = TypeVar("S", bound="Settings")
T = TypeVar("T")

_IN_PYTHON = "given in Python"
_URL = re.compile(r"[A-Za-z][\w+]+://")
_PASSWORD = re.compile(r"://.*:.*@|\?")
"""Any option of a URL may be a secret."""
_NAME_IN_FILE = re.compile(r"(?<=\.py):\w+$")
"""Code is named as FILE.py:NAME."""


SplitSeed = Annotated[
    int,
    Option(
        "The random seed that decides which rows are sealed for the final score, and how the others "
        "are cut into folds. Another whole number from 0 up gives another split.",
        "N",
    ),
]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A field that is added later needs a default, under which earlier studies mean what they meant."""

    decisions: Mapping[str, Any] | None = field(default=None, repr=False)
    """What the study chose from its data when it began, as JSON. None leaves that to the problem."""

    def spec(self) -> dict[str, Any]:
        """As JSON. Paths are absolute, data stays out, and of a user's code only a fingerprint goes in."""
        stored = {
            each.name: _stored(getattr(self, each.name), is_input=each.option.role == "input")
            for each in fields_of(self)
            if each.option.role != "contenders"
        }
        return json.loads(json.dumps(stored | {"decisions": self.decisions or {}}))

    @classmethod
    def with_defaults(cls, spec: Mapping[str, Any]) -> dict[str, Any]:
        """A stored spec, with the default of each field that it lacks."""
        defaults = {each.name: each.default for each in fields_of(cls) if each.default is not MISSING}
        return json.loads(json.dumps(defaults)) | {"decisions": {}} | dict(spec)

    @classmethod
    def identity(cls, spec: Mapping[str, Any]) -> dict[str, Any]:
        """The values in a stored spec that may not change, by their flags."""
        spec = cls.with_defaults(spec)
        return {each.flag: spec[each.name] for each in fields_of(cls) if each.option.role == "identity"}

    def verdict_options(self) -> dict[str, Any]:
        given = {
            each.name: getattr(self, each.name) for each in fields_of(self) if each.option.role == "verdict"
        }
        return {name: _stored(value) for name, value in given.items() if value is not None}

    @classmethod
    def from_spec(cls, spec: Mapping[str, Any], *, contenders: Sequence[Any], data: Any = None) -> Self:
        """`data` stands in for the first input, or as a tuple for each in turn, if moved or in memory."""
        spec = cls.with_defaults(spec)
        fields = fields_of(cls)
        inputs = [each.name for each in fields if each.option.role == "input"]
        given = (data,)
        if isinstance(data, tuple) and len(inputs) > 1:
            given = data
        values = {name: value for name, value in zip(inputs, given, strict=False) if value is not None}
        for each in fields:
            if each.option.role == "contenders":
                values[each.name] = contenders
            elif each.name in inputs and each.name not in values:
                values[each.name] = _found(each, spec[each.name], first=each.name == inputs[0], near=given[0])
            elif each.name not in values:
                values[each.name] = _restored(each, spec[each.name])
        return cls(**values, decisions=spec["decisions"])

    @classmethod
    def contenders_field(cls) -> str:
        return next(each.name for each in fields_of(cls) if each.option.role == "contenders")

    @property
    def needs_python(self) -> bool:
        """Whether data or code came from memory, so that the command line cannot resume the study."""
        return any(map(_is_from_python, self.spec().values()))


def takes(settings: Callable[P, S]) -> Callable[[Callable[[T, S], None]], Callable[Concatenate[T, P], None]]:
    """Make `__init__(self, settings)` take the fields of `settings` as its parameters, with their help."""
    return functools.partial(with_fields, settings, fields_of(settings))


def called_with(settings: Callable[P, Any]) -> Callable[[Callable[[Any], T]], Callable[P, T]]:
    """As `takes`, for a function. The fields' help goes into its docstring, before "Returns:"."""
    return functools.partial(with_fields, settings, fields_of(settings))


def as_keywords(settings: Any) -> dict[str, Any]:
    return {each.name: getattr(settings, each.name) for each in dataclasses.fields(settings)}


def path_of(source: Any) -> Path | None:
    """The absolute path, with links left as they are; None for data in memory or on a server."""
    if isinstance(source, str):
        source = source.removeprefix("sqlite:///")
    if not isinstance(source, str | os.PathLike) or _URL.match(str(source)):
        return None
    return Path(os.path.abspath(Path(source).expanduser()))  # noqa: PTH100


def files_at(path: Path) -> list[Path]:
    """The files that a path stands for: itself, those in its folders, or those that match it as a pattern."""
    pattern = str(path)
    if path.exists():
        pattern = glob.escape(pattern)
    if path.is_dir():
        pattern += "/**"
    matches = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207
    return sorted(match for match in matches if match.is_file())


def paths_in(spec: Any) -> Iterator[Path]:
    """Every file or folder that a stored spec names."""
    if isinstance(spec, str) and Path(spec).is_absolute():
        yield Path(_NAME_IN_FILE.sub("", spec))
    elif isinstance(spec, list):
        for value in spec:
            yield from paths_in(value)
    elif isinstance(spec, dict):
        for key, value in spec.items():
            if key != "working_dir":  # A program's folder is no input: results are written there too.
                yield from paths_in(value)


def in_python(digest: str | None = None) -> dict[str, Any]:
    """What a spec holds in place of data or code from memory."""
    return {_IN_PYTHON: digest}


def require_seed(what: str, seed: Any) -> None:
    if not (hasattr(seed, "__index__") and seed >= 0):
        raise InputError(f"The {what} must be a whole number that is not negative, unlike {seed!r}.")


def _stored(value: Any, *, is_input: bool = False) -> Any:
    if is_input and value is not None:
        path = path_of(value)
        if path:
            return str(path)
        if isinstance(value, str) and not _PASSWORD.search(value):
            return value  # A database's URL.
        return in_python()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Mapping):
        return {str(key): _stored(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_stored(each) for each in value]
    if hasattr(value, "tolist"):
        return value.tolist()
    if dataclasses.is_dataclass(value) and fields_of(value):
        return _stored(as_keywords(value))
    from .sources import fingerprint

    # What a library's object holds is left to the problem's fingerprints, which can be overruled.
    return in_python(fingerprint(value).partition(":")[0])


def _is_from_python(stored: Any) -> bool:
    return isinstance(stored, dict) and _IN_PYTHON in stored


def _restored(each: Field, stored: Any) -> Any:
    if _is_from_python(stored):
        raise InputError(f"This study's {each.name} was given in Python. Call tune() with it again to go on.")
    if each.group and stored is not None:
        return each.group(**stored)
    return stored


def _found(each: Field, stored: Any, *, first: bool, near: Any) -> Any:
    """A stored input. One that is gone is looked for beside `near`: they may have moved together."""
    if first and _is_from_python(stored):
        raise InputError(
            "This study's data came from memory or needs a password. Name it with --data, or data= in Python."
        )
    if (
        _restored(each, stored) is None
        or _URL.match(stored)
        or Path(stored).exists()
        or files_at(Path(stored))
    ):
        return stored
    moved = path_of(near)
    if moved:
        beside = moved.with_name(Path(stored).name)
        if beside.exists():
            return beside
    remedy = "Name it with --data, or data= in Python" if first else "Put it beside the file named by --data"
    raise InputError(f"This study's {each.name} was {stored}, which is gone. {remedy}.")
