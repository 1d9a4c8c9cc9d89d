"""The settings that all problems with labelled rows share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from ..errors import InputError, require_known
from ..settings import Option, Settings, SplitSeed, path_of, require_seed

NO_BACKBONE = "none"


@dataclass(frozen=True, kw_only=True)
class SupervisedSettings(Settings):
    _SPLITTING: ClassVar[Sequence[str]] = ("group",)
    """The options that say how to split."""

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
        Option(
            "Where `costs` came from, which no output may replace.",
            role="run",
            in_command=False,
            is_internal=True,
        ),
    ] = None
    min_precision: Annotated[float | None, Option("Find the most recall at this precision.", "SHARE")] = None
    later_costs: Annotated[
        Any,
        Option(
            "Decide by these costs, while the search keeps its metric.",
            role="verdict",
            in_command=False,
            is_internal=True,
        ),
    ] = None
    later_min_precision: Annotated[
        float | None,
        Option("The same for a least precision.", role="verdict", in_command=False, is_internal=True),
    ] = None
    quantile: Annotated[float | None, Option("What pinball aims at; 0.5.", "SHARE", in_command=False)] = None
    calibrate: Annotated[
        bool, Option("Suit the models' targets, probabilities and thresholds to the metric.")
    ] = True
    models: Annotated[
        Sequence[Any] | str | None,
        Option("The contenders, or all. In Python, your own estimators too.", "A,B", role="contenders"),
    ] = None
    backbone: Annotated[
        Any,
        Option(
            "The pretrained encoder: a name on the Hugging Face hub, a folder, or none. By default chosen.",
            "NAME|DIR|none",
            role="run",
        ),
    ] = None
    shuffle: Annotated[
        bool,
        Option("Seal a random share, even where later rows or new groups are harder to predict.", role="run"),
    ] = False
    split_seed: SplitSeed = 0
    ensemble: Annotated[bool, Option("Combine the best trials after the search.", role="verdict")] = True
    device: Annotated[str, Option("Where the models that can use a GPU train.", "cpu|cuda", role="run")] = (
        "cpu"
    )

    def __post_init__(self) -> None:
        require_seed("split seed", self.split_seed)
        if self.backbone not in ("", NO_BACKBONE):
            folder = path_of(self.backbone)
            if folder and (folder.is_dir() or not isinstance(self.backbone, str)):
                object.__setattr__(self, "backbone", str(folder))
        if not isinstance(self.backbone, str | None):
            raise InputError(f"The backbone is a name, a folder or 'none', not {self.backbone!r:.60}.")
        if not re.fullmatch(r"cuda:\d+", self.device):
            require_known("device", self.device, dict.fromkeys([type(self).device, "cpu", "cuda"]))
        if self.shuffle:
            self._require_no_other_split()

    def _require_no_other_split(self) -> None:
        for name in self._SPLITTING:
            if getattr(self, name) is not None:
                option = name.replace("_", "-")
                raise InputError(f"--shuffle and --{option} ask for different splits. Give one.")

    @property
    def leaves_split_open(self) -> bool:
        """Whether the data may choose how its rows are sealed."""
        return not self.shuffle and all(getattr(self, name) is None for name in self._SPLITTING)


def metric_file(metric: Any) -> tuple[Path, str] | None:
    """The path and the name in FILE.py:NAME, or None if the metric is not given in that form."""
    if not isinstance(metric, str):
        return None
    file, _, name = metric.rpartition(":")
    if not file.endswith(".py"):
        return None
    path = path_of(file)
    if not path:
        return None
    return path, name


@dataclass(frozen=True)
class GivenFolds:
    """Pairs of training and held-out rows, as a splitter."""

    folds: list[Any]

    def split(self) -> list[Any]:
        return self.folds
