"""What a user can say about a folder of clips."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from ...media.settings import MediaSettings
from ...settings import Option


@dataclass(frozen=True, kw_only=True)
class AudioSettings(MediaSettings):
    """Find the best classifier for sound clips.

    Families of models race on a folder of labelled clips. Some clips are sealed beforehand: the search
    never sees them, and the winner's score is measured on them. Without --time or --trials it runs for a
    minute, or longer on much data.

    Example:
        bakeoff tune audio clips --time 5m
        bakeoff tune audio clips --group '_(voice[0-9])_' --backbone none
    """

    folder: Annotated[
        Any,
        Option(
            "A folder with one subfolder of clips for each class, named after the class. WAV, FLAC, MP3, "
            "Ogg and AIFF files may be mixed.",
            "DIR",
            role="input",
            type_name="str or Path",
        ),
    ] = field(kw_only=False)
    models: Annotated[
        Sequence[Any] | str | None,
        Option(
            "The families of models to race, or all. By default svm, ridge and lightgbm, and where their "
            "libraries are installed cnn and families on a pretrained network, such as pretrained_ridge. "
            "Any other family of tune table may be named too.",
            "A,B",
            role="contenders",
            python_help='The families of models to race, or "all". By default "svm", "ridge" and '
            '"lightgbm", and where their libraries are installed "cnn" and families on a '
            'pretrained network, such as "pretrained_ridge". Any other family of `Table` may be '
            "named too.",
            type_name="list or str",
        ),
    ] = None
    sample_rate: Annotated[
        int | None,
        Option(
            "Resample every clip to this rate in hertz. By default the highest rate that nine clips in ten "
            "reach, and at most 22,050.",
            "HZ",
        ),
    ] = None
