"""The settings that all problems with labelled rows share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from ..errors import require_known
from ..settings import Option, Settings, SplitSeed, require_seed


@dataclass(frozen=True, kw_only=True)
class SupervisedSettings(Settings):
    models: Annotated[
        Sequence[Any] | str | None,
        Option("The contenders, or all. In Python, your own estimators too.", "A,B", role="contenders"),
    ] = None
    split_seed: SplitSeed = 0
    ensemble: Annotated[bool, Option("Combine the best trials after the search.", role="verdict")] = True
    device: Annotated[str, Option("Where the models that can use a GPU train.", "cpu|cuda", role="run")] = (
        "cpu"
    )

    def __post_init__(self) -> None:
        require_seed("split seed", self.split_seed)
        if not re.fullmatch(r"cuda:\d+", self.device):
            require_known("device", self.device, dict.fromkeys([type(self).device, "cpu", "cuda"]))
