"""Predictions with the options that the command and Python share."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...objectives.errors import InputError
from ...objectives.model import Predictions
from ...objectives.read_options import ReadOptions
from ...objectives.scoring.deciding import Decision


def predicted_parts(
    model: Any,
    rows: Any,
    decision: Decision,
    *,
    keep: Sequence[str],
    interval: float | None,
    explain: int | None,
    options: ReadOptions | None,
) -> Iterator[Predictions]:
    """Predict for `rows` a part at a time, with any intervals, reasons and decision that are asked for."""
    if interval is not None:
        model = model.with_interval(interval)
    if explain is not None:
        class_place = decision.place_of_class(model) if hasattr(model, "claim") else None
        model = model.with_reasons(explain, class_place)
    return decision.applied(model, model.stream(rows, keep=keep, options=options))


def require_consistent(
    rows: Any, decision: Decision, *, held_out: bool, interval: float | None, explain: int | None, data: Any
) -> None:
    """Require either new `rows` or `held_out`, and refuse an option that would have no effect."""
    if decision.label is not None and not (decision or explain):
        purposes = "--threshold or --top" if held_out else "--threshold, --top or --explain"
        raise InputError(f"--class says what {purposes} looks for. Give one of those.")
    if held_out and any(option is not None for option in (rows, interval, explain)):
        raise InputError(
            "--held-out gives the study's own rows, and takes no others, --interval or --explain."
        )
    if rows is None and not held_out:
        raise InputError("Name the rows to predict, or give --held-out for the study's own.")
    if data is not None and not held_out:
        raise InputError("--data says where the study's own rows are, for --held-out. New rows need none.")
