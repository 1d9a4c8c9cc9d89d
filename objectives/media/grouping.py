"""Files that belong together by a part of their names, such as a speaker's or a patient's."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError
from ..supervised.data.rows import Features
from ..supervised.data.split_check import MIN_ROWS, Tie, clearest_gap, in_words, may_be_groups
from ..supervised.data.splits import MIN_GROUPS
from ..supervised.data.target import Target

_MAX_WORDS = 6
"""So many words at the start of a name are tried as its group."""
_MAX_MEASURED = 2
"""So many of those words are tested on the files' features."""
_MAX_FILES = 600
_MANY_GROUPS = _MAX_FILES / 10
"""With more groups than this, a sample holds some whole groups, and otherwise some files of each."""


def groups_of(pattern: str, names: Sequence[str]) -> np.ndarray:
    """A code for each file's group: the pattern's first group in its name, or else the whole match."""
    compiled = re.compile(pattern)
    group_number = min(compiled.groups, 1)
    groups = []
    for name in names:
        match = compiled.search(_file_name(name))
        group = match[group_number] if match else None
        if not group:
            raise InputError(
                f"--group '{pattern}' finds no group in the name of {name!r}. "
                "For names such as 7_voice3_12.wav, '_(voice[0-9])_' finds voice3."
            )
        groups.append(group)
    codes, distinct = pd.factorize(np.array(groups, object))
    if len(distinct) < MIN_GROUPS:
        raise InputError(
            f"--group '{pattern}' finds only {', '.join(map(repr, distinct))}. "
            f"An honest score takes {MIN_GROUPS} groups."
        )
    return codes


def choose_group(
    names: Sequence[str], target: Target, copies: np.ndarray, encode: Callable[[np.ndarray], np.ndarray]
) -> dict[str, str] | None:
    """The `pattern` whose new groups are clearly harder than random files, with a `note` that says so.

    `encode` gives some files' features.
    """
    _, originals = np.unique(copies, return_index=True)
    if len(originals) < MIN_ROWS:
        return None
    gaps = []
    for pattern, groups in list(_words_that_repeat(names))[:_MAX_MEASURED]:
        rows = _sample(originals, groups)
        if not np.ptp(target.y[rows]):
            continue
        values = encode(rows)
        features = Features(values, [0] * values.shape[1])
        sample = replace(target, y=target.y[rows])
        tie = Tie("group", groups[rows], [pattern])
        gaps.append(clearest_gap([tie], features, sample, np.arange(len(rows))))
    gap = max(filter(None, gaps), key=lambda gap: gap.excess, default=None)
    if not gap:
        return None
    (pattern,) = gap.tie.columns
    first = _file_name(names[0])
    part = re.findall(pattern, first)[0]
    note = (
        f"Files that share a part of their names, such as the {part} of {first}, are sealed together: "
        f"{in_words(gap, target, 'new groups')}. For a random split, give --shuffle."
    )
    return {"pattern": pattern, "note": note}


def _file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _sample(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """At most `_MAX_FILES` of `rows`, in order."""
    # Whole groups, one after another.
    places = np.random.default_rng(0).permutation(groups.max() + 1)[groups[rows]]
    rows = rows[np.argsort(places, kind="stable")]
    if groups.max() > _MANY_GROUPS:
        return np.sort(rows[:_MAX_FILES])
    return np.sort(rows[:: len(rows) // _MAX_FILES + 1])


def _words_that_repeat(names: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    """For each word of the names that may stand for a group, its pattern and the files' groups."""
    for place in range(_MAX_WORDS):
        pattern = rf"^[\W_]*(?:[^\W_]+[\W_]+){{{place}}}([^\W_]+)"
        with suppress(InputError):
            groups = groups_of(pattern, names)
            if may_be_groups(groups):
                yield pattern, groups
