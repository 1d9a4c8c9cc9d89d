"""What a user can say about labelled images."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from ...media.settings import MediaSettings
from ...settings import Option


@dataclass(frozen=True, kw_only=True)
class ImagesSettings(MediaSettings):
    """Find the best classifier for images.

    Families of models race on labelled images. Some images are sealed beforehand: the search never sees
    them, and the winner's score is measured on them. Without --time or --trials it runs for a minute, or
    longer on much data.

    Example:
        bakeoff tune images photos --time 10m
        bakeoff tune images digits.npz --models cnn,svm --trials 20
    """

    data: Annotated[
        Any,
        Option(
            "A folder with one subfolder of images for each class, named after the class; or an .npz file "
            "with the arrays images and labels. PNG, JPEG, WebP, BMP, GIF and TIFF files may be mixed.",
            "DIR|FILE.npz",
            role="input",
            python_help="A folder with one subfolder of images for each class, an .npz file with the arrays "
            "`images` and `labels`, or a pair of such arrays. The images' array has the shape "
            "(count, height, width), with any channels before or after the sides.",
            type_name="str, Path or tuple",
        ),
    ] = field(kw_only=False)
    models: Annotated[
        Sequence[Any] | str | None,
        Option(
            "The families of models to race, or all. By default cnn, mlp and svm, and where their "
            "libraries are installed families on a pretrained network, such as pretrained_ridge and, given "
            "time, finetune. Any other family of tune table may be named too.",
            "A,B",
            role="contenders",
            python_help='The families of models to race, or "all". By default "cnn", "mlp" and "svm", and '
            "where their libraries are installed families on a pretrained network, such as "
            '"pretrained_ridge" and, given time, "finetune". Any other family of `Table` may be '
            "named too.",
            type_name="list or str",
        ),
    ] = None
    # The size that results is among the fingerprints, and 64 may be asked for or come by default.
    size: Annotated[
        int | None,
        Option(
            "Scale the images so that the longer side has this many pixels, from 8 to 128. Pretrained "
            "networks keep their own size. By default at most 64, and less if the images would not fit in "
            "memory.",
            "PIXELS",
            role="run",
        ),
    ] = None
