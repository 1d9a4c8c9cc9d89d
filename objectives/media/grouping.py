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

_MAX_WORDS, _MAX_MEASURED = 6, 2
_MAX_FILES = 600


def groups_of(pattern: str, names: Sequence[str]) -> np.ndarray:
    groups, compiled = [], re.compile(pattern)
    for name in names:
        match = compiled.search(name.rpartition("/")[2])
        if not match or not (group := match[min(compiled.groups, 1)]):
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
    originals, gaps = np.unique(copies, return_index=True)[1], []
    if len(originals) < MIN_ROWS:
        return None
    for pattern, groups in list(_words_that_repeat(names))[:_MAX_MEASURED]:
        # Whole groups, one after another.
        places = np.random.default_rng(0).permutation(groups.max() + 1)[groups[originals]]
        rows = originals[np.argsort(places, kind="stable")]
        rows = np.sort(
            rows[:_MAX_FILES] if groups.max() > _MAX_FILES / 10 else rows[:: len(rows) // _MAX_FILES + 1]
        )
        if np.ptp(target.y[rows]):
            values, sample = encode(rows), replace(target, y=target.y[rows])
            tie, features = Tie("group", groups[rows], [pattern]), Features(values, [0] * values.shape[1])
            gaps.append(clearest_gap([tie], features, sample, np.arange(len(rows))))
    if not (gap := max(filter(None, gaps), key=lambda each: each.excess, default=None)):
        return None
    (pattern,) = gap.tie.columns
    first = names[0].rpartition("/")[2]
    part = re.findall(pattern, first)[0]
    note = (
        f"Files that share a part of their names, such as the {part} of {first}, are sealed together: "
        f"{in_words(gap, target, 'new groups')}. For a random split, give --shuffle."
    )
    return {"pattern": pattern, "note": note}


def _words_that_repeat(names: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    for place in range(_MAX_WORDS):
        pattern = rf"^[\W_]*(?:[^\W_]+[\W_]+){{{place}}}([^\W_]+)"
        with suppress(InputError):
            if may_be_groups(groups := groups_of(pattern, names)):
                yield pattern, groups
