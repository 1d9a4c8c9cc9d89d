"""Columns with which the prediction may only rise, or only fall."""

from typing import Any

import pandas as pd

from ...errors import InputError
from ...features import Schema
from ...reading import require_columns
from ...supervised.costs import pairs_in

_SIGNS = {"+": 1, "+1": 1, "1": 1, "-": -1, "-1": -1}


def read_signs(given: Any, frame: pd.DataFrame, schema: Schema) -> dict[str, int]:
    """`frame` has the columns that may be features."""
    pairs = pairs_in(given, "--monotone")
    kinds = {encoder.column: encoder.kind for encoder in schema.encoders}
    signs = {}
    for name, sign in zip(require_columns(frame, list(pairs)), pairs.values(), strict=True):
        if str(sign) not in _SIGNS:
            raise InputError(f"In --monotone, {name!r} takes + or -, not {sign!r}.")
        # One that is left out, such as a constant, cannot move the prediction at all.
        if kinds.get(name, "number") != "number":
            raise InputError(f"--monotone needs numbers, and {name!r} was read as a {kinds[name]} column.")
        signs[name] = _SIGNS[str(sign)]
    return dict(sorted(signs.items()))
