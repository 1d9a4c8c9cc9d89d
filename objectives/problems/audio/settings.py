"""What a user can say about a folder of clips."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from ...media.settings import MediaSettings
from ...settings import Option


@dataclass(frozen=True, kw_only=True)
class AudioSettings(MediaSettings):
    """Find the best classifier for sounds. With no budget it runs for 60 s, or more on much data."""

    folder: Annotated[Any, Option("A subfolder of WAV, FLAC or MP3 for each class.", "DIR", role="input")] = (
        field(kw_only=False)
    )
    sample_rate: Annotated[
        int | None, Option("Resample to this; by default the clips' own, to 22,050.", "HZ")
    ] = None
