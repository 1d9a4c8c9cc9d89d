"""The settings that sound and images share."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from ..errors import InputError
from ..settings import Option
from ..supervised.settings import SupervisedSettings


@dataclass(frozen=True, kw_only=True)
class MediaSettings(SupervisedSettings):
    metric: Annotated[
        Any,
        Option(
            "The score to tune for: accuracy, balanced_accuracy, log_loss, roc_auc, f1, average_precision, "
            "brier, recall, precision, mcc or cost. You may also name a scikit-learn scorer, or your own "
            "function of (y_true, y_pred) as FILE.py:NAME. By default accuracy.",
            "NAME",
            python_help='The score to tune for: "accuracy", "balanced_accuracy", "log_loss", "roc_auc", '
            '"f1", "average_precision", "brier", "recall", "precision", "mcc" or "cost". You '
            "may also give a scikit-learn scorer or its name, or your own function of `(y_true, "
            'y_pred)`. By default "accuracy".',
            type_name="str or callable",
        ),
    ] = None
    group: Annotated[
        str | None,
        Option(
            "A regular expression whose first group finds the speaker or other source in a file's name, "
            "such as '_(voice[0-9])_'. Each source's files then stay on one side of every split, so that "
            "the score holds for new sources. By default bakeoff looks for such groups in the names "
            "itself.",
            "REGEX",
        ),
    ] = None
    device: Annotated[
        str,
        Option(
            "Where the neural networks run: cpu, cuda for a GPU, or cuda:N for the GPU of that number. "
            "With auto, a GPU is used if there is one.",
            "auto|cpu|cuda",
            role="run",
            python_help='Where the neural networks run: "cpu", "cuda" for a GPU, or "cuda:N" for the GPU of '
            'that number. With "auto", a GPU is used if there is one.',
            type_name="str",
        ),
    ] = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            re.compile(self.group or "")
        except re.error as error:
            raise InputError(f"--group {self.group!r} is no regular expression: {error}.") from error
