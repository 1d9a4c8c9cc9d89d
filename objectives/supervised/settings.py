"""The settings that all problems with labelled rows share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from ..errors import require_known
from ..settings import Option, Settings, SplitSeed, path_of, require_seed


@dataclass(frozen=True, kw_only=True)
class SupervisedSettings(Settings):
    metric: Annotated[Any, Option("What to tune for.")] = None
    direction: Annotated[
        str | None, Option("Of your own metric; by default towards perfect predictions.", "minimize|maximize")
    ] = None
    positive: Annotated[
        Any, Option("Of two classes, the one to look for; by default the rarer.", "LABEL")
    ] = None
    costs: Annotated[
        Any,
        Option("Tune for the mean cost of the decisions. A file gives one for each pair.", "fp=1,fn=50|FILE"),
    ] = None
    costs_file: Annotated[
        str | None,
        Option("Where `costs` came from, which no output may replace.", role="run", in_command=False),
    ] = None
    min_precision: Annotated[float | None, Option("Find the most recall at this precision.", "SHARE")] = None
    quantile: Annotated[float | None, Option("What pinball aims at; 0.5.", "SHARE", in_command=False)] = None
    calibrate: Annotated[
        bool, Option("Suit the models' targets, probabilities and thresholds to the metric.")
    ] = True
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


def metric_file(metric: Any) -> tuple[Path, str] | None:
    """The two parts of FILE.py:NAME."""
    file, _, name = metric.rpartition(":") if isinstance(metric, str) else ("", "", "")
    return (path, name) if file.endswith(".py") and (path := path_of(file)) else None


@dataclass(frozen=True)
class GivenFolds:
    """Pairs of training and held-out rows, as a splitter."""

    folds: list[Any]

    def split(self) -> list[Any]:
        return self.folds
