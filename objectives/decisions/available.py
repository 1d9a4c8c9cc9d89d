"""A log's column of the actions that were available, and its column of shared draws."""

import json
import re
from contextlib import suppress

import numpy as np
import pandas as pd

from ...algorithms.offpolicy.availability import Availability
from ..errors import InputError
from ..features import LabelIndex, Labels
from ..reading import quote_cell

_MAX_CELLS = 1_000_000_000
_IN_BRACKETS = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""")


def read_available(frame: pd.DataFrame, column: str, actions: Labels) -> Availability:
    """A blank stands for all actions. Those that the log never shows play no part."""
    codes, cells = pd.factorize(frame[column])
    if len(cells) * len(actions.keys) > _MAX_CELLS:
        raise InputError(
            f"Column {column!r} has {len(cells):,} different lists for {len(actions.keys):,} actions, past "
            f"the limit of {_MAX_CELLS:,} lists × actions. Use fewer rows."
        )
    index = LabelIndex(actions.spellings)
    sets = np.zeros((len(cells) + 1, len(actions.keys)), bool)
    sets[-1] = True  # A blank has the code -1.
    for row, cell in zip(sets, cells, strict=False):
        places = index.find_all(_names_in(str(cell), index))
        row[places[places >= 0]] = True

    if (is_unlisted := ~sets[codes, actions.codes]).any():
        row = int(is_unlisted.argmax())
        raise InputError(
            f"{quote_cell(frame, column, row)}, which lacks that row's action, "
            f'{actions.spellings[actions.codes[row]]!r}. List the available actions as in ["a", "b"] or a|b.'
        )
    return Availability(sets, codes)


def read_draws(column: pd.Series) -> np.ndarray:
    """Codes from 0 for the rows that share a draw. A row with a blank stands alone."""
    codes, _ = pd.factorize(column, sort=True)
    is_alone = codes < 0
    return np.where(is_alone, codes.max() + np.cumsum(is_alone), codes)


def _names_in(cell: str, actions: LabelIndex) -> list[str]:
    """From JSON, as `decide` writes it; from a list as Python, NumPy or SQL prints it; or from a|b."""
    if cell in actions.exact:
        return [cell]
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
        return [name.strip() for name in re.split(r"[,;|]", cell)]
    with suppress(ValueError):
        return list(map(str, json.loads(cell)))
    return ["".join(spellings) for spellings in _IN_BRACKETS.findall(cell[1:-1])]
