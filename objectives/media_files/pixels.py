"""Pictures at one size and depth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError, require_extra

Size = tuple[int, int]
"""Height and width."""
Span = tuple[float, float]
"""The values of black and of white."""
UNIT = (0.0, 1.0)
BYTES = (0.0, 255.0)
WORDS = (0.0, 65535.0)
USUAL_SPANS = (UNIT, BYTES, WORDS)

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_MIN_TINT = 8
"""Of 255: channels that differ by no more than this are grey."""
_MAX_OF_UNIT = 2
"""New values above this are taken for bytes by a model that was trained on 0 to 1."""
_MIN_OF_FLOAT_BYTES = 8
"""Floats must reach above this to be taken for 0 to 255."""
_SLACK_OF_USUAL_SPAN = 0.1
"""How far new values may lie outside a usual span, as a share of its width. Other spans allow a width."""
_LEAST_WIDTH = 1e-9


@dataclass(frozen=True)
class PixelFormat:
    size: Size
    span: Span = BYTES
    """Of the values that state no range of their own: arrays, and files of floats or of 32-bit integers."""
    bits: int = 8
    """8 or 16."""

    @property
    def dtype(self) -> type[np.uint8 | np.uint16]:
        return np.uint8 if self.bits == 8 else np.uint16

    @property
    def white(self) -> int:
        return 2**self.bits - 1

    def scaled(self, values: np.ndarray, span: Span) -> np.ndarray:
        """Values that run over `span`, as whole numbers from 0 to this format's white."""
        if span == (0, self.white) and values.dtype == self.dtype:
            return values
        scaled = (values.astype(np.float64) - span[0]) * (self.white / (span[1] - span[0]))
        return np.rint(scaled).clip(0, self.white).astype(self.dtype)

    def span_for(self, values: np.ndarray) -> Span:
        """The span of new values. The usual ones stand in for each other; any other must be the model's."""
        low = float(values.min())
        high = float(values.max())
        span = self.span
        if span in (BYTES, WORDS) and high <= 1 and values.dtype.kind in "bf":
            span = UNIT
        elif (span == UNIT and high > _MAX_OF_UNIT) or (span == WORDS and values.dtype == np.uint8):
            span = BYTES
        slack = span[1] - span[0]
        if span in USUAL_SPANS:
            slack *= _SLACK_OF_USUAL_SPAN
        if low < span[0] - slack or high > span[1] + slack:
            raise InputError(
                f"These pixels run from {low:g} to {high:g}, and the model takes {span[0]:g} to "
                f"{span[1]:g}. Scale them as its training images were."
            )
        return span

    def of_array(self, values: np.ndarray, span: Span) -> np.ndarray:
        """Height by width by 1, 3 or 4 channels, as red, green and blue."""
        values = self.scaled(values, span)
        if values.shape[:2] == self.size and values.shape[2] < 4:
            return np.broadcast_to(values, (*self.size, 3))
        pillow = require_extra("PIL.Image", "images")
        if self.bits == 8:
            if values.shape[2] == 1:
                values = values[..., 0]
            return self.of_image(pillow.fromarray(values))
        # Pillow has no deep mode in colour, so each channel is resized by itself.
        layers = np.moveaxis(values, 2, 0).astype(np.float32)
        if len(layers) == 4:  # Laid on white where it is transparent.
            layers = self.white - (self.white - layers[:3]) * (layers[3] / self.white)
        resized = [pillow.fromarray(layer).resize(self.size[::-1], pillow.BICUBIC) for layer in layers]
        picture = self.scaled(np.dstack(resized), (0, self.white))
        return np.broadcast_to(picture, (*self.size, 3))

    def of_image(self, image: Any) -> np.ndarray:
        """A Pillow image of 8 bits a value, stretched to size and laid on white where it is transparent."""
        from PIL import Image

        if image.has_transparency_data:
            mode = "RGBA"
        elif image.mode in ("1", "L"):
            mode = "L"
        else:
            mode = "RGB"
        if image.mode != mode:
            image = image.convert(mode)
        image = image.resize(self.size[::-1], Image.Resampling.BICUBIC)
        if mode == "RGBA":
            image = Image.alpha_composite(Image.new(mode, image.size, "white"), image)
        return self.scaled(np.asarray(image.convert("RGB")), BYTES)


def depth_of(values: np.ndarray) -> tuple[Span, int]:
    """The span and the bits. Pixels that look like neither 0 to 1 nor 0 to 255 span their own range."""
    low = float(values.min())
    high = float(values.max())
    is_float = values.dtype.kind == "f"
    bits = 16 if is_float else 8
    if low >= 0 and high <= 1:
        return UNIT, bits
    if low >= 0 and high <= 255 and (not is_float or high > _MIN_OF_FLOAT_BYTES):
        return BYTES, bits
    return (low, max(high, low + _LEAST_WIDTH)), 16


def has_colour(picture: np.ndarray) -> bool:
    """A faint tint is what compression leaves in a grey image. A deep one may use little of its range."""
    level = 1 if picture.dtype == np.uint8 else picture.max() / 255
    return bool(np.ptp(picture, axis=2).max() > _MIN_TINT * level)


def to_grey(picture: np.ndarray) -> np.ndarray:
    return np.rint(picture @ _LUMA).astype(picture.dtype)
