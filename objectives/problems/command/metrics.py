"""Finding a trial's values in what its program prints, or in the file that it writes."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...contender import TrialFailed
from ...errors import InputError

_NUMBER = r"(?>[-+]?(?:\d(?:[\d.,]*\d)?|\.\d+)(?:[eE][-+]?\d+)?|[-+]?(?i:nan|inf(?:inity)?)\b)"
_ANY_NUMBER = re.compile(rf"(?<![\w.]){_NUMBER}(?!\w)", re.ASCII)
_WRAPPED_NUMBER = re.compile(rf"(?:[\w.]*\(|[\[\s'\"])*({_NUMBER})s?[.,;:%)\]}}'\"|\s]*", re.ASCII)
_NAME = re.compile(r"\w[\w./@ -]*")
_MAX_RESULT_BYTES = 2**24
_MAX_DETAILS = 50
_MAX_KEYS_SHOWN = 12


@dataclass(frozen=True)
class Metric:
    given: str
    name: str
    pattern: re.Pattern[str]

    @classmethod
    def of(cls, given: str) -> "Metric":
        """From a name, which any number may follow, or from a regular expression."""
        if _NAME.fullmatch(given):
            whole_name = rf"(?<![\w/])(?<!\w[.-]){re.escape(given)}"
            between = r"['\"]?[\s:=|│]+(?:[\w.]*\(|['\"])?"
            # With its tail, so that 950ms or 1:23 is refused rather than misread.
            value = rf"({_NUMBER}(?:\w|:\d)*)"
            return cls(given, given, re.compile(whole_name + between + value))
        try:
            pattern = re.compile(given)
        except re.error as error:
            raise InputError(f"The metric {given} is no regular expression: {error}.") from None
        if pattern.groups != 1:
            raise InputError(
                f"The metric {given} needs exactly one group in brackets, around the number, as in "
                r"'val_loss=(\S+)'. Write any other group as (?:...)."
            )
        return cls(given, _name_in(pattern), pattern)

    def found_in(self, text: str) -> list[str]:
        """Each match. A line that was redrawn, as a progress bar is, gives only its last."""
        matches: list[str] = []
        for line in text.split("\n"):
            if "\r" not in line:
                matches += self.pattern.findall(line)
                continue
            for drawing in reversed(line.split("\r")):
                drawn = self.pattern.findall(drawing)
                if drawn:
                    matches.append(drawn[-1])
                    break
        return matches


def _name_in(pattern: re.Pattern[str]) -> str:
    """The name of the pattern's group, or else the last words before that group."""
    if pattern.groupindex:
        return next(iter(pattern.groupindex))
    before_group = pattern.pattern.rpartition("(")[0]
    without_classes = re.sub(r"\\\w|\[.*?\]", "|", before_group)
    phrases = re.findall(r"[A-Za-z][\w/@-]*(?: [A-Za-z]\w*)*", without_classes)
    return phrases[-1] if phrases else "value"


def last_number(text: str) -> str | None:
    for line in reversed(text.splitlines()):
        numbers = _ANY_NUMBER.findall(line)
        if numbers:
            return numbers[-1]
    return None


def number_in(text: str) -> float | None:
    r"""The number in a match, without the punctuation that \S+ takes along.

    A comma among digits has two meanings, so such a match gives None.
    """
    match = _WRAPPED_NUMBER.fullmatch(text)
    if not match:
        return None
    try:
        return float(match[1])
    except ValueError:
        return None


def read_result(file: Path, keys: Sequence[str]) -> tuple[list[float], dict[str, Any]]:
    """The values under `keys`, or else the only number; and the file's other numbers."""
    if file.stat().st_size > _MAX_RESULT_BYTES:
        raise TrialFailed(f"{file.name} has over {_MAX_RESULT_BYTES:,} bytes")
    try:
        numbers = _numbers(json.loads(file.read_bytes()))
    except (ValueError, RecursionError, OverflowError) as error:
        raise TrialFailed(f"{file.name} is not JSON: {error}") from None
    if not keys and len(numbers) == 1:
        keys = list(numbers)
    if not keys or not numbers.keys() >= set(keys):
        has = ", ".join(list(numbers)[:_MAX_KEYS_SHOWN]) or "no key"
        raise TrialFailed(f"{file.name} has numbers under {has}; --metric must name the one to tune")
    others = [(key, value) for key, value in numbers.items() if key not in keys and math.isfinite(value)]
    return [numbers[key] for key in keys], dict(others[:_MAX_DETAILS])


def _numbers(content: Any, name: str = "") -> dict[str, float]:
    """The numbers in JSON by their dotted keys. A list is a history, in which a key's last value counts."""
    numbers = {}
    if isinstance(content, list):
        earlier_records = [item for item in content[:-1] if isinstance(item, dict)]
        for record in earlier_records + content[-1:]:
            numbers |= _numbers(record, name)
    elif isinstance(content, dict):
        for key, child in content.items():
            dotted_key = f"{name}.{key}" if name else key
            numbers |= _numbers(child, dotted_key)
    elif type(content) in (int, float):
        numbers[name] = float(content)
    return numbers
