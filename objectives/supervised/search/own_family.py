"""Check before any trial that what a user's own family fits can be stored and opened again."""

from contextlib import suppress

import numpy as np

from ... import bundle
from ...contender import Run
from ...errors import InputError
from ..fitted.member import Member
from .contender import CrossValidated
from .cross_validation import CrossValidation

_PROBE_ROWS = 200


def require_storable(contender: CrossValidated, data: CrossValidation) -> None:
    """Raise `InputError` unless a small fit predicts the same after it is stored and opened."""
    member = None
    with suppress(Exception):  # Its trials will say why it cannot be fitted.
        member = contender.fit_on_a_sample(_PROBE_ROWS)
    if member is None:
        return
    rows = data.splits.search[:_PROBE_ROWS]
    predictor = type(member.predictors[0].bare).__name__
    try:
        opened = Member.from_state(bundle.unpack(bundle.pack(member.state())))
        same = np.allclose(contender.predict(member, rows, Run()), contender.predict(opened, rows, Run()))
        cause = None if same else "it then predicts otherwise"
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
    if cause:
        raise InputError(
            f"The {predictor} that {contender.name} fits cannot be stored and opened again ({cause}). "
            "Make it a dataclass and a Predictor, with fields of numbers, text, bytes and arrays."
        )
