"""Finding a trial's values in what its program prints, or in the file that it writes."""

import json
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
        words = re.findall(
            r"[A-Za-z][\w/@-]*(?: [A-Za-z]\w*)*", re.sub(r"\\\w|\[.*?\]", "|", given.rpartition("(")[0])
        )
        return cls(given, next(iter(pattern.groupindex), words[-1] if words else "value"), pattern)

    def found_in(self, text: str) -> list[str]:
        """Each match. A line that was redrawn, as a progress bar is, gives only its last."""
        found: list[str] = []
        for line in text.split("\n"):
            if "\r" not in line:
                found += self.pattern.findall(line)
            elif drawn := next(filter(None, map(self.pattern.findall, reversed(line.split("\r")))), None):
                found.append(drawn[-1])
        return found


def last_number(text: str) -> str | None:
    lines = reversed(text.splitlines())
    return next((found[-1] for line in lines if (found := _ANY_NUMBER.findall(line))), None)


def number_in(text: str) -> float | None:
    r"""Without the punctuation that \S+ takes along. A comma among digits has two meanings, and gets none."""
    try:
        return float(found[1]) if (found := _WRAPPED_NUMBER.fullmatch(text)) else None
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
        has = ", ".join(list(numbers)[:12]) or "no key"
        raise TrialFailed(f"{file.name} has numbers under {has}; --metric must name the one to tune")
    others = [(key, value) for key, value in numbers.items() if key not in keys and abs(value) < float("inf")]
    return [numbers[key] for key in keys], dict(others[:_MAX_DETAILS])


def _numbers(content: Any, name: str = "") -> dict[str, float]:
    """By their dotted keys. A list is a history, in which the last of each counts."""
    if isinstance(content, list):
        records = [each for each in content[:-1] if isinstance(each, dict)] + content[-1:]
        return {key: value for each in records for key, value in _numbers(each, name).items()}
    if isinstance(content, dict):
        inner = (_numbers(each, f"{name}.{key}" if name else key) for key, each in content.items())
        return {key: value for numbers in inner for key, value in numbers.items()}
    return {name: float(content)} if type(content) in (int, float) else {}
