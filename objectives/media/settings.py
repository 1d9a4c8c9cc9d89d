"""The settings that sound and images share."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from ..errors import InputError
from ..settings import Option
from ..supervised.settings import SupervisedSettings


@dataclass(frozen=True, kw_only=True)
class MediaSettings(SupervisedSettings):
    metric: Annotated[Any, Option("By default accuracy; or your own, as FILE.py:NAME.")] = None
    group: Annotated[
        str | None, Option("Keep files together whose names share its first group: a speaker, say.", "REGEX")
    ] = None
    device: Annotated[
        str, Option("Where cnn trains; auto takes a GPU if there is one.", "auto|cpu|cuda", role="run")
    ] = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            re.compile(self.group or "")
        except re.error as error:
            raise InputError(f"--group {self.group!r} is no regular expression: {error}.") from error
