"""The words of a command, and how a trial's values take their places in them."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from ...errors import InputError
from ...space import Choice, Space

ARGS = "args"
CONFIG = "config"
SEED = "seed"
TRIAL_DIR = "trial_dir"
_PLACE = re.compile(r"(?<!\$)\{([^{}]+)\}")
"""${HOME} is a shell's. Braces around any other unknown word stay too, as awk and JSON need."""


def names_in(words: Sequence[str]) -> set[str]:
    return {name for word in words for name in _PLACE.findall(word)}


def options_values(words: Sequence[str]) -> list[str]:
    """The names in --option {name} and in key={name}, which can hardly be meant as they stand."""
    names = []
    for before, word in zip(["", *words], words, strict=False):
        match = re.fullmatch(r"([\w.+-]+=)?\{([A-Za-z_][\w.]*)\}", word)
        if not match:
            continue
        key, name = match.groups()
        if key or before.startswith("--"):
            names.append(name)
    return names


def spelt(value: Any) -> str:
    """A value as text. A number has no exponent: argparse would take -1e-05 for an option."""
    if isinstance(value, float):
        return format(Decimal(repr(value)), "f")
    return str(value)


def filled_word(word: str, values: Mapping[str, Any]) -> str:
    def fill(place: re.Match[str]) -> str:
        name = place[1]
        return spelt(values[name]) if name in values else place[0]

    return _PLACE.sub(fill, word)


def filled(
    words: Sequence[str], space: Space, params: Mapping[str, Any], own: Mapping[str, Any]
) -> list[str]:
    """The command for one trial. A parameter without a value loses its option.

    `own` has the trial's folder, config file and seed.
    """
    given = {name: value for name, value in params.items() if value is not None}
    absent = space.ranges.keys() - given.keys()
    done: list[str] = []
    for place, word in enumerate(words):
        if word == f"{{{ARGS}}}":
            done += [f"--{name}={spelt(value)}" for name, value in given.items()]
        elif not names_in([word]) & absent:
            done.append(filled_word(word, {**own, **given}))
        elif _stands_alone(word, space):
            continue
        elif place and _is_option(words[place - 1]):
            done.pop()
        elif words[place + 1 :]:
            done.append("")  # The later arguments keep their places.
    return done


def require_separable(words: Sequence[str], space: Space) -> None:
    """Leaving a parameter out must neither take another value along nor strand an option."""
    known = {*space.ranges, CONFIG, SEED, TRIAL_DIR}
    for before, word in zip(["", *words], words, strict=False):
        cases = {name: _when_absent(name, space) for name in sorted(names_in([word]) & known)}
        optional = next((name for name, case in cases.items() if case), None)
        if optional is None:
            continue
        if any(case != cases[optional] for case in cases.values()):
            raise InputError(
                f"Some trials have no {optional}, and would lose all of {word}. Give it a word of its own."
            )
        if _is_option(before) and _is_assignment(word):
            raise InputError(
                f"Some trials have no {optional}. If {word} belongs to {before}, join them in one word, "
                f"as in {before}={word}. If not, move one of them."
            )


def _when_absent(name: str, space: Space) -> Any:
    """Equal for parameters that are absent together, and None for one that never is."""
    if None in _choices_of(name, space):
        return name
    return space.only_if.get(name)


def _choices_of(name: str, space: Space) -> Sequence[Any]:
    values = space.ranges.get(name)
    return values.choices if isinstance(values, Choice) else ()


def _stands_alone(word: str, space: Space) -> bool:
    """Whether a word needs no option before it: --name={value}, Hydra's name={value}, a choice like --amp."""
    choices = map(str, _choices_of(word[1:-1], space))
    is_switch = any(_is_option(choice.partition("=")[0]) or _is_assignment(choice) for choice in choices)
    return is_switch or word.startswith("-") or _is_assignment(word)


def _is_assignment(word: str) -> bool:
    return bool(re.match(r"[\w+~][\w.+/@-]*=", word))


def _is_option(word: str) -> bool:
    return bool(re.fullmatch(r"--?[A-Za-z][\w.-]*", word))
