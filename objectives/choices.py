"""Choices that Optuna cannot store, such as tuples and classes, are stored as text that stands for them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np


def label(value: Any) -> Any:
    """What is stored for a choice, the same in every process. Numbers, text and None stand for themselves."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int | float | None):
        return value
    return getattr(value, "__qualname__", None) or re.sub(r" at 0x\w+", "", repr(value))


def labels(values: Iterable[Any]) -> list[Any]:
    """A label for each choice. Objects that look alike, such as two lambdas, are told apart by their place.

    Optuna takes 1, 1.0 and True for one choice, so all but the first of those become text.
    """
    values = list(values)
    words = {value for value in values if isinstance(value, str)}
    stored: list[Any] = []
    for place, value in enumerate(values, 1):
        text = label(value)
        if _equals_another_type(text, stored):
            text = repr(text)
        stands_for_an_object = isinstance(text, str) and not isinstance(value, str)
        if stands_for_an_object and (text in stored or text in words):
            text = f"{text} #{place}"
        stored.append(text)
    return stored


def label_among(value: Any, stored: Sequence[Any]) -> Any:
    """Which of the `stored` labels stands for a value that a user enqueued or a sampler gave."""
    text = label(value)
    if _equals_another_type(text, stored) and repr(text) in stored:
        return repr(text)
    return text


def _equals_another_type(text: Any, stored: Sequence[Any]) -> bool:
    """Whether the first stored label that equals `text` has another type, as with 1.0 and 1."""
    return text in stored and type(stored[stored.index(text)]) is not type(text)
