"""Read image files of any size and mode as pictures of one size: height by width by red, green and blue."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError, require_extra
from ...media.folders import Medium, Unreadable

IMAGES = Medium(
    "images",
    (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".pgm", ".ppm", ".avif"),
    (".heic", ".heif", ".dcm", ".dng", ".cr2", ".nef"),
    "PNG, JPEG, WebP, BMP, GIF or TIFF",
)
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "TIFF", "PPM", "AVIF")
MAX_PIXELS = 64_000_000
MAX_VALUES = 400_000_000
SHORTEST_SIDE, USUAL_SIDE, LONGEST_SIDE = 8, 64, 128
_ORIENTATION, _FIRST_ON_ITS_SIDE = 0x0112, 5

Size = tuple[int, int]
"""Height and width."""


def working_size(sizes: Sequence[Size], asked: int | None) -> Size:
    """The median size, its longer side made `asked` or else at most 64."""
    if asked is not None and not SHORTEST_SIDE <= asked <= LONGEST_SIDE:
        raise InputError(f"The size must be from {SHORTEST_SIDE} to {LONGEST_SIDE} pixels, not {asked!r}.")
    median = np.median(sizes, axis=0)
    scaled = np.rint(median * (asked or min(median.max(), USUAL_SIDE)) / median.max())
    height, width = np.maximum(scaled, SHORTEST_SIDE).astype(int).tolist()
    return height, width


def check_total(count: int, size: Size, channels: int) -> None:
    if count > (most := MAX_VALUES // (size[0] * size[1] * channels)):
        raise InputError(
            f"There are {count:,} images, and at {size[1]} × {size[0]} pixels the limit is {most:,}. "
            "Use fewer, or a smaller --size."
        )


def upright_size(path: Path) -> Size:
    with _opened(path) as image:
        # Looking for a PNG's EXIF would decode it all.
        is_turned = image.format != "PNG" and image.getexif().get(_ORIENTATION, 1) >= _FIRST_ON_ITS_SIDE
        return (image.width, image.height) if is_turned else (image.height, image.width)


def read_image(path: Path, size: Size) -> np.ndarray:
    with _opened(path) as image:
        from PIL import Image, ImageOps

        image.draft(None, (2 * max(size),) * 2)  # A large JPEG is decoded at a fraction of its size.
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "F":
            raise Unreadable("holds floating-point pixels of no stated range, which only an .npz may")
        if image.mode.startswith("I"):  # Sixteen bits, which `convert` would clip rather than scale.
            image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
        return fitted(image, size)


def fitted(image: Any, size: Size) -> np.ndarray:
    """Stretched to `size`, and laid on white where it is transparent."""
    from PIL import Image

    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    image = image if image.mode == mode else image.convert(mode)
    image = image.resize(size[::-1], Image.Resampling.BICUBIC)
    if mode == "RGBA":
        image = Image.alpha_composite(Image.new(mode, image.size, "white"), image)
    return np.asarray(image.convert("RGB"))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    require_extra("PIL", "images")
    from PIL import Image

    too_large = f"past the limit of {MAX_PIXELS:,} pixels for an image"
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About sizes, which have a limit here, and about odd metadata.
        try:
            image = Image.open(file, formats=_FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise Unreadable(f"is {image.width:,} × {image.height:,}, {too_large}")
            yield image
        except Image.DecompressionBombError as error:
            raise Unreadable(f"is {too_large}") from error
        except Image.UnidentifiedImageError as error:
            raise Unreadable("is damaged or no image") from error
        except (OSError, SyntaxError, ValueError, EOFError) as error:
            raise Unreadable(f"is damaged ({error})") from error
