"""The words of a command, and how a trial's values take their places in them."""

import re
from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any

from ...space import Choice, Space

ARGS, CONFIG, SEED, TRIAL_DIR = "args", "config", "seed", "trial_dir"
_PLACE = re.compile(r"(?<!\$)\{([^{}]+)\}")
"""${HOME} is a shell's. Braces around any other unknown word stay too, as awk and JSON need."""


def names_in(words: Sequence[str]) -> set[str]:
    return {name for word in words for name in _PLACE.findall(word)}


def options_values(words: Sequence[str]) -> list[str]:
    """The names in --option {name} and in key={name}, which can hardly be meant as they stand."""
    names = []
    for before, word in zip(["", *words], words, strict=False):
        if (found := re.fullmatch(r"([\w.+-]+=)?\{([A-Za-z_][\w.]*)\}", word)) and (
            found[1] or before[:2] == "--"
        ):
            names.append(found[2])
    return names


def spelt(value: Any) -> str:
    """A number has no exponent: argparse would take -1e-05 for an option."""
    return format(Decimal(repr(value)), "f") if isinstance(value, float) else str(value)


def filled_word(word: str, values: Mapping[str, Any]) -> str:
    return _PLACE.sub(lambda place: spelt(values[place[1]]) if place[1] in values else place[0], word)


def filled(
    words: Sequence[str], space: Space, params: Mapping[str, Any], own: Mapping[str, Any]
) -> list[str]:
    """`own` has the folder, the config file and the seed. A parameter without a value loses its option."""
    given = {name: value for name, value in params.items() if value is not None}
    absent = space.ranges.keys() - given.keys()
    done: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        if word == f"{{{ARGS}}}":
            done += [f"--{name}={spelt(value)}" for name, value in given.items()]
        elif not names_in([word]) & absent:
            done.append(filled_word(word, {**own, **given}))
        elif _is_option(before) and not word.startswith("-") and not _is_switch(word, space):
            done.pop()
    return done


def _switches(space: Space) -> Collection[str]:
    """The parameters whose choices are options themselves, such as --amp."""
    return [
        name
        for name, values in space.ranges.items()
        if isinstance(values, Choice) and any(_is_option(str(each)) for each in values.choices)
    ]


def _is_switch(word: str, space: Space) -> bool:
    """Whether it stands by itself, as Hydra's name={value} does too."""
    return word[1:-1] in _switches(space) or "=" in word


def _is_option(word: str) -> bool:
    return bool(re.fullmatch(r"--?[A-Za-z][\w.-]*", word))
