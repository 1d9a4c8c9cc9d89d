"""Read image files of any size and mode as pictures of one size: height by width by red, green and blue."""

import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import require_extra
from .folders import Medium, Unreadable
from .pixels import BYTES, USUAL_SPANS, WORDS, PixelFormat, Size, Span, depth_of

IMAGES = Medium(
    "images",
    (".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".webp", ".tif", ".tiff", ".pgm", ".ppm", ".avif"),
    (".heic", ".heif", ".dcm", ".dng", ".cr2", ".nef"),
    "PNG, JPEG, WebP, BMP, GIF or TIFF",
)
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "TIFF", "PPM", "AVIF")
MAX_PIXELS = 64_000_000
_ORIENTATION = 0x0112
"""The EXIF tag that says how an image is turned."""
_FIRST_ON_ITS_SIDE = 5
"""From this orientation on, width and height are swapped."""
_COLOUR = ("RGB", "RGBA")
_DEEP_COLOUR = re.compile(r"RGB[AX]?;16[BLN]")


class Header(NamedTuple):
    size: Size
    """Height and width, once the image is upright."""
    is_deep: bool
    """Whether it has more than 8 bits a value."""
    extremes: Span | None
    """The least and the greatest value, where the format does not say what white is."""


def read_header(path: Path) -> Header:
    with _opened(path) as image:
        is_deep = _is_deep(image)
        # Looking for a PNG's EXIF would decode it all.
        is_turned = image.format != "PNG" and image.getexif().get(_ORIENTATION, 1) >= _FIRST_ON_ITS_SIDE
        size = (image.width, image.height) if is_turned else (image.height, image.width)
        extremes = None
        if not _states_its_range(image):
            extremes = _finite(image).getextrema()
        return Header(size, is_deep, extremes)


def depth_of_files(headers: Sequence[Header]) -> tuple[Span, int]:
    """The span and the bits of a `PixelFormat` that suits all these files."""
    extremes = [header.extremes for header in headers if header.extremes]
    if extremes:
        span, _ = depth_of(np.array(extremes))
        return span, 16
    if any(header.is_deep for header in headers):
        return WORDS, 16
    return BYTES, 8


def read_image(path: Path, form: PixelFormat, *, oversampling: int = 2) -> np.ndarray:
    """The picture in a file, upright and at the size and depth of `form`.

    A large JPEG is decoded at a fraction of its size, but at least `oversampling` times that of `form`.
    """
    with _opened(path) as image:
        from PIL import Image, ImageOps

        is_deep = _is_deep(image)
        has_range = _states_its_range(image)
        low_bytes = None
        if is_deep and form.bits == 16 and image.mode in _COLOUR:
            low_bytes = _low_bytes(path)
        least_side = oversampling * max(form.size)
        image.draft(None, (least_side, least_side))
        ImageOps.exif_transpose(image, in_place=True)
        if not is_deep or (form.bits == 8 and image.mode in _COLOUR):
            return form.of_image(image)
        values = np.asarray(_finite(image))
        if form.bits == 8 and image.mode != "F":  # `convert` would clip them rather than scale.
            high_bytes = (values >> 8).clip(0, 255).astype(np.uint8)
            return form.of_image(Image.fromarray(high_bytes))
    if low_bytes is None:
        values = values[..., None]  # Grey has one channel.
    else:
        values = values.astype(np.uint16) << 8
        values |= low_bytes
    if has_range and form.span in USUAL_SPANS:
        return form.of_array(values, WORDS)
    return form.of_array(values, form.span_for(values))


def _is_deep(image: Any) -> bool:
    """Whether the image has more than 8 bits a value. To be asked before the image is decoded."""
    return image.mode[0] in "IF" or any(_DEEP_COLOUR.search(str(tile.args)) for tile in image.tile)


def _states_its_range(image: Any) -> bool:
    """Whether the format says what white is. Floats do not, nor do 32-bit integers outside a PPM file."""
    if image.mode == "I":
        return image.format == "PPM"
    return image.mode != "F"


def _finite(image: Any) -> Any:
    if image.mode == "F" and not np.isfinite(image).all():
        raise Unreadable("has pixels that are NaN or infinite")
    return image


def _low_bytes(path: Path) -> np.ndarray:
    """Of 16-bit colour, Pillow keeps each value's high byte. Told the other byte order, it keeps the low."""
    from PIL import ImageOps

    def swapped(args: Any) -> Any:
        if not isinstance(args, str):
            return swapped(args[0]), *args[1:]
        is_little = args.endswith("L") or (args.endswith("N") and sys.byteorder == "little")
        other_order = "B" if is_little else "L"
        return args[:-1] + other_order

    with _opened(path) as image:
        image.tile = [tile._replace(args=swapped(tile.args)) for tile in image.tile]
        return np.asarray(ImageOps.exif_transpose(image))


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
