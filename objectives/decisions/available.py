"""The columns in which a served policy logs the arms that were available, shared draws and places."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from ...algorithms.offpolicy.availability import Availability
from ..errors import InputError
from ..features import LabelIndex, Labels
from ..reading import Sheet, quote_cell
from .columns import AVAILABLE, DRAW

_CELLS_TO_TELL = 100
_MAX_CELLS = 1_000_000_000
_FORMS = {AVAILABLE: re.compile(r"\[.+\]", re.DOTALL), DRAW: re.compile("[0-9a-f]{16}")}
_IN_BRACKETS = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,]+)""")


def served_columns(sheet: Sheet, dropped: Sequence[str]) -> dict[str, pd.Series]:
    """The columns that `decide` wrote, as their names and their first cells show."""
    served = {}
    for name, form in _FORMS.items():
        if name in (*sheet.plan.columns, *sheet.spare) and name not in dropped:
            column = sheet.frame_of([name]).loc[:, name]
            cells = column.dropna().head(_CELLS_TO_TELL)
            fitting = sum(bool(form.fullmatch(str(cell))) for cell in cells)
            if fitting > len(cells) / 2:
                served[name] = column
    return served


def read_available(frame: pd.DataFrame, column: str, actions: Labels) -> Availability:
    """Each row's available actions. A blank stands for all actions."""
    codes, cells = pd.factorize(frame[column])
    if len(cells) * len(actions.keys) > _MAX_CELLS:
        raise InputError(
            f"Column {column!r} has {len(cells):,} different lists for {len(actions.keys):,} actions, past "
            f"the limit of {_MAX_CELLS:,} lists × actions. Use fewer rows."
        )
    index = LabelIndex(actions.spellings)
    sets = np.zeros((len(cells) + 1, len(actions.keys)), bool)
    sets[-1] = True  # A blank has the code -1.
    never_shown = {}
    for code, cell in enumerate(cells):
        names = _names_in(str(cell), index)
        places = index.find_all(names)
        sets[code, places[places >= 0]] = True
        if (places < 0).any():
            never_shown[code] = [name for name, place in zip(names, places, strict=True) if place < 0]

    is_unlisted = ~sets[codes, actions.codes]
    if is_unlisted.any():
        row = int(is_unlisted.argmax())
        raise InputError(
            f"{quote_cell(frame, column, row)}, which lacks that row's action, "
            f'{actions.spellings[actions.codes[row]]!r}. List the available actions as in ["a", "b"] or a|b.'
        )
    return Availability(sets, codes, never_shown)


def read_draws(column: pd.Series) -> np.ndarray:
    """Codes from 0 for the rows that share a draw. A row with a blank stands alone."""
    codes, _ = pd.factorize(column, sort=True)
    is_alone = codes < 0
    return np.where(is_alone, codes.max() + np.cumsum(is_alone), codes)


def _names_in(cell: str, actions: LabelIndex) -> list[str]:
    """The names in a cell: JSON, as `decide` writes it; a list as Python, NumPy or SQL prints it; or a|b."""
    if cell in actions.exact:
        return [cell]
    if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
        return [name.strip() for name in re.split(r"[,;|]", cell)]
    with suppress(ValueError):
        return list(map(str, json.loads(cell)))
    return ["".join(spellings) for spellings in _IN_BRACKETS.findall(cell[1:-1])]
