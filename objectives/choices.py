"""Choices that Optuna cannot store, such as tuples and classes, are stored as text that stands for them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np


def label(value: Any) -> Any:
    """Numbers, text and None stand for themselves. The label is the same in every process."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str | int | float | None):
        return value
    return getattr(value, "__qualname__", None) or re.sub(r" at 0x\w+", "", repr(value))


def labels(values: Iterable[Any]) -> list[Any]:
    """Objects that look alike, such as two lambdas, are told apart by their place.

    Optuna takes 1, 1.0 and True for one choice, so all but the first of those become text.
    """
    values = list(values)
    words = {value for value in values if isinstance(value, str)}
    found: list[Any] = []
    for place, value in enumerate(values):
        text = label(value)
        if text in found and type(found[found.index(text)]) is not type(text):
            text = repr(text)
        is_taken = isinstance(text, str) and not isinstance(value, str) and (text in found or text in words)
        found.append(f"{text} #{place + 1}" if is_taken else text)
    return found


def label_among(value: Any, stored: Sequence[Any]) -> Any:
    """Which of the `stored` labels stands for a value that a user enqueued or a sampler gave."""
    text = label(value)
    is_retyped = text in stored and type(stored[stored.index(text)]) is not type(text)
    return repr(text) if is_retyped and repr(text) in stored else text
