"""How to read a log or an experiment. The command line imports this, so it loads nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from ..errors import InputError
from ..settings import Option

PARTS = ("action", "reward", "propensity", "position", "group", "available")
AVAILABLE = "available_arms"
DRAW = "draw_id"
POSITION = "position"
"""The columns in which a policy logs the arms that it chose from, rows that share a draw, and their ranks."""


@dataclass(frozen=True, kw_only=True)
class LogColumns:
    action: Annotated[str, Option("The action that was taken.", "COL")]
    reward: Annotated[str, Option("What it earned: a click or any number.", "COL")]
    propensity: Annotated[str | None, Option("The probability with which it was taken.", "COL")] = None
    position: Annotated[str | None, Option("The slot in which it was shown.", "COL")] = None
    context: Annotated[
        Sequence[str] | None, Option("What was known before the action; by default, the rest.", "A,B")
    ] = None
    drop: Annotated[Sequence[str] | None, Option("Columns to leave out of the context.", "A,B")] = None
    group: Annotated[str | None, Option("The user or session, if rows share one.", "COL")] = None
    available: Annotated[
        str | None, Option(f"The actions that could be taken; by default any column {AVAILABLE}.", "COL")
    ] = None
    estimate_propensity: Annotated[bool, Option("Estimate the propensities, where none were logged.")] = False

    def __post_init__(self) -> None:
        for part in ("context", "drop"):
            names = getattr(self, part)
            if isinstance(names, str):
                names = [names]
            if names is not None:
                object.__setattr__(self, part, list(names))

    @property
    def parts(self) -> dict[str, str]:
        """The column of each part that has been named."""
        columns = {part: getattr(self, part) for part in PARTS}
        return {part: name for part, name in columns.items() if name is not None}


@dataclass(frozen=True, kw_only=True)
class ExperimentOptions:
    success: Annotated[str | None, Option("The outcome that counts as a success.", "VALUE")] = None
    out_of: Annotated[
        str | None, Option("Where a row sums up many participants, the column that counts them.", "COL")
    ] = None
    per_row: Annotated[bool, Option("Take each row as one participant.")] = False
    blank: Annotated[str | None, Option("What a blank outcome means.", "zero|missing")] = None


def numbers_in(text: Any, option: str) -> Any:
    """A list from "0.1,20%", or a dict from "a=0.1,b=20%". What is not text is returned as it is."""
    if not isinstance(text, str):
        return text
    entries = [entry.strip().rpartition("=") for entry in text.split(",") if entry.strip()]
    try:
        values = [_number(written) for _, _, written in entries]
    except ValueError:
        raise InputError(f"{option} takes numbers between commas, such as 0.1,0.2; not {text!r}.") from None
    names = [name.strip() for name, _, _ in entries]
    if not any(names):
        return values
    if not all(names) or len(set(names)) < len(names):
        raise InputError(f"In {option}, give every number a name of its own, or none; not {text!r}.")
    return dict(zip(names, values, strict=True))


def _number(written: str) -> float:
    if written.endswith("%"):
        return float(written.removesuffix("%")) / 100
    return float(written)
