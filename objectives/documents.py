"""Files of settings in TOML, YAML or JSON, told apart by their names."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import yaml

from .errors import InputError

Format = Literal["TOML", "YAML", "JSON"]
FORMATS: dict[str, Format] = {".toml": "TOML", ".yaml": "YAML", ".yml": "YAML", ".json": "JSON"}


class YamlLoader(yaml.SafeLoader):
    """Reads 1e-4 as a number, as YAML 1.2, Hydra and W&B do. To PyYAML it is text."""


_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
YamlLoader.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+.0123456789"))


@contextmanager
def opened(file: Path, format: Format, what: str) -> Iterator[str]:
    """The file's text. An error in parsing it becomes one message, which calls it the `what`."""
    try:
        yield file.read_text(encoding="utf-8-sig")
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"Cannot read the {what} {file} as UTF-8 {format}: {cause}") from error


def parsed(text: str, format: Format) -> Any:
    if format == "YAML":
        return yaml.load(text, YamlLoader)
    if format == "JSON":
        return json.loads(text)
    return tomllib.loads(text)
