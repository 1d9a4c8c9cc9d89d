"""How a picture's values are scaled: what is black, what is white, and how many bits are kept."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...errors import InputError

Span = tuple[float, float]
"""The values of black and of white."""
UNIT, BYTES, WORDS = (0.0, 1.0), (0.0, 255.0), (0.0, 65535.0)


@dataclass(frozen=True)
class Depth:
    """Decided at tuning, and stored with the model."""

    span: Span = BYTES
    """Of the values that state no range of their own: arrays, and files of floats or of 32-bit integers."""
    bits: Literal[8, 16] = 8

    @property
    def dtype(self) -> type[np.uint8 | np.uint16]:
        return np.uint8 if self.bits == 8 else np.uint16

    @property
    def white(self) -> int:
        return 2**self.bits - 1

    def scaled(self, values: np.ndarray, span: Span) -> np.ndarray:
        if (span, values.dtype) == ((0, self.white), self.dtype):
            return values
        scaled = (values.astype(np.float64) - span[0]) * (self.white / (span[1] - span[0]))
        return np.rint(scaled).clip(0, self.white).astype(self.dtype)

    def span_for(self, values: np.ndarray) -> Span:
        """The span of new values. The usual ones stand in for each other; any other must be the model's."""
        low, high, span = float(values.min()), float(values.max()), self.span
        if span in (BYTES, WORDS) and high <= 1 and values.dtype.kind in "bf":
            span = UNIT
        elif (span == UNIT and high > 2) or (span == WORDS and values.dtype == np.uint8):
            span = BYTES
        slack = (span[1] - span[0]) * (0.1 if span in (UNIT, BYTES, WORDS) else 1)
        if low < span[0] - slack or high > span[1] + slack:
            raise InputError(
                f"These pixels run from {low:g} to {high:g}, and the model takes {span[0]:g} to "
                f"{span[1]:g}. Scale them as its training images were."
            )
        return span


def depth_of(values: np.ndarray) -> Depth:
    """0 to 1 or 0 to 255 where the pixels look like that; else, as for standardised ones, their range."""
    low, high, is_float = float(values.min()), float(values.max()), values.dtype.kind == "f"
    if low >= 0 and high <= 1:
        return Depth(UNIT, 16 if is_float else 8)
    if low >= 0 and high <= 255 and (not is_float or high > 8):
        return Depth(BYTES, 16 if is_float else 8)
    return Depth((low, max(high, low + 1e-9)), 16)
