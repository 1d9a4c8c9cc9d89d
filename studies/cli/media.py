"""Verbs for class folders: tune audio and tune images."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .options import comma_list, tune_verb, with_group


def _shared_options(
    models: Annotated[str | None, Option(metavar="A,B", help="The contenders, or all.")] = None,
    metric: Annotated[str | None, Option(help="By default accuracy.")] = None,
    group: Annotated[
        str | None,
        Option(
            metavar="REGEX", help="Keep files together whose names share its first group: a speaker, say."
        ),
    ] = None,
    split_seed: Annotated[int, Option(help="The seed of the sealed files and the folds.")] = 0,
    ensemble: Annotated[bool, Option(help="Combine the best trials after the search.")] = True,
    device: Annotated[
        str, Option(metavar="auto|cpu|cuda", help="Where cnn trains; auto takes a GPU if there is one.")
    ] = "auto",
) -> dict[str, Any]:
    return dict(locals()) | {"models": comma_list(models)}


@tune_verb
@with_group("settings", _shared_options)
def audio(
    folder: Annotated[Path, Argument(metavar="DIR", help="A subfolder of WAV, FLAC or MP3 for each class.")],
    settings: dict[str, Any],
    sample_rate: Annotated[
        int | None, Option(metavar="HZ", help="Resample to this; by default the clips' own, to 22,050.")
    ] = None,
) -> Any:
    """Find the best classifier for sounds. With no budget it runs for 60 s, or more on much data."""
    from ...objectives.problems.audio.problem import Audio

    return Audio(folder, sample_rate=sample_rate, **settings)


@tune_verb
@with_group("settings", _shared_options)
def images(
    data: Annotated[
        Path,
        Argument(metavar="DIR|FILE.npz", help="A subfolder for each class, or arrays images and labels."),
    ],
    settings: dict[str, Any],
    size: Annotated[
        int | None, Option(metavar="PIXELS", help="Scale the longer side to this; by default at most 64.")
    ] = None,
) -> Any:
    """Find the best classifier for images. With no budget it runs for 60 s, or more on much data."""
    from ...objectives.problems.images.problem import Images

    return Images(data, size=size, **settings)
