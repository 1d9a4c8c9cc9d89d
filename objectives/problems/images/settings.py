"""What a user can say about labelled images."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from ...media.settings import MediaSettings
from ...settings import Option


@dataclass(frozen=True, kw_only=True)
class ImagesSettings(MediaSettings):
    """Find the best classifier for images. With no budget it runs for 60 s, or more on much data."""

    data: Annotated[
        Any, Option("A subfolder for each class, or arrays images and labels.", "DIR|FILE.npz", role="input")
    ] = field(kw_only=False)
    # The size that results is among the fingerprints, and 64 may be asked for or come by default.
    size: Annotated[
        int | None, Option("Scale the longer side to this; by default at most 64.", "PIXELS", role="run")
    ] = None
