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

    metric: Annotated[
        Any,
        Option(
            "The score to tune for: the name of a built-in metric or of a scikit-learn scorer.",
            "NAME",
            type_name="str or callable",
        ),
    ] = None
    direction: Annotated[
        str | None,
        Option(
            "Whether lower or higher values of your own metric are better. By default bakeoff finds out by "
            "scoring perfect predictions. Built-in metrics need no direction.",
            "minimize|maximize",
        ),
    ] = None
    positive: Annotated[
        Any,
        Option(
            "The class to look for, where there are two: precision, recall, costs and thresholds refer to "
            "it. By default 1, true or yes where the labels are such, and otherwise the rarer class. The "
            "metrics f1, precision, recall and average_precision take the rarer class whatever the labels.",
            "LABEL",
            type_name="str, int or bool",
        ),
    ] = None
    costs: Annotated[
        Any,
        Option(
            "What each mistake costs; the search then minimizes the mean cost of a row. For two classes, "
            "give fp for a false alarm and fn for a miss, as in fp=1,fn=50. For any number of classes, "
            "name a table with the columns actual, predicted and cost.",
            "fp=1,fn=50|FILE",
            python_help="What each mistake costs; the search then minimizes the mean cost of a row. For two "
            'classes, give the costs of a false alarm and of a miss, as in `{"fp": 1, "fn": '
            "50}`. For any number of classes, give a dict by (actual, predicted), or a square "
            "DataFrame, array or file with a row for each actual class.",
            type_name="dict, DataFrame, array or path",
        ),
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
    min_precision: Annotated[
        float | None,
        Option(
            "Tune for the highest recall at a precision of at least this, a number between 0 and 1 such as "
            "0.9. It is for two classes, and makes recall the metric.",
            "SHARE",
        ),
    ] = None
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
    quantile: Annotated[
        float | None,
        Option(
            "The quantile that the metric pinball aims at, between 0 and 1. It has no use where the target "
            "is a class.",
            "SHARE",
            in_command=False,
        ),
    ] = None
    calibrate: Annotated[
        bool,
        Option(
            "Adapt each model to the metric: calibrate its probabilities, tune its decision threshold, or "
            "transform a numeric target. With --no-calibrate models stay as they were trained, and give no "
            "prediction intervals.",
            python_help="Whether to adapt each model to the metric: calibrate its probabilities, tune its "
            "decision threshold, or transform a numeric target. With False, models stay as they "
            "were trained, and give no prediction intervals.",
        ),
    ] = True
    models: Annotated[
        Sequence[Any] | str | None,
        Option(
            "The families of models to race, or all for every one that is installed. By default those that "
            "usually do best.",
            "A,B",
            role="contenders",
            type_name="list or str",
        ),
    ] = None
    backbone: Annotated[
        Any,
        Option(
            "The pretrained network that turns images, sound or free text into features: a model's name on "
            "the Hugging Face hub, a folder that holds one, or none to use and download none. By default "
            "one is chosen to suit the data and the budget, if its libraries are installed.",
            "NAME|DIR|none",
            role="run",
            python_help="The pretrained network that turns images, sound or free text into features: a "
            'model\'s name on the Hugging Face hub, a folder that holds one, or "none" to use '
            "and download none. By default one is chosen to suit the data and the budget, if "
            "its libraries are installed.",
            type_name="str or Path",
        ),
    ] = None
    shuffle: Annotated[
        bool,
        Option(
            "Seal a random share of the rows for the final score. Otherwise bakeoff checks whether later "
            "rows or new groups are harder to predict, and if so seals those.",
            role="run",
        ),
    ] = False
    split_seed: SplitSeed = 0
    ensemble: Annotated[
        bool,
        Option(
            "After the search, also blend the best models, and ship the blend if it wins. With "
            "--no-ensemble a single model ships.",
            role="verdict",
            python_help="Whether to blend the best models after the search, and ship the blend if it wins. "
            "With False a single model ships.",
        ),
    ] = True
    device: Annotated[
        str,
        Option(
            "Where XGBoost and CatBoost train: cpu, cuda for a GPU, or cuda:N for the GPU of that number.",
            "cpu|cuda",
            role="run",
            python_help='Where XGBoost and CatBoost train: "cpu", "cuda" for a GPU, or "cuda:N" for the GPU '
            "of that number.",
            type_name="str",
        ),
    ] = "cpu"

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
