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
    action: Annotated[
        str,
        Option("The column that holds the action that was taken, such as the banner that was shown.", "COL"),
    ]
    reward: Annotated[
        str,
        Option(
            "The column that holds what the action earned: clicks as 0 and 1 or yes and no, or any "
            "numbers. More is better.",
            "COL",
        ),
    ]
    propensity: Annotated[
        str | None,
        Option(
            "The column that holds the probability with which the logged action was chosen, above 0 and at "
            "most 1. It is needed unless you give --estimate-propensity.",
            "COL",
        ),
    ] = None
    position: Annotated[
        str | None,
        Option(
            "The column that holds the slot in which the action was shown, if there are several. Each slot "
            "is then a decision of its own.",
            "COL",
        ),
    ] = None
    context: Annotated[
        Sequence[str] | None,
        Option(
            "The columns that were known before the action, and that a policy may therefore use. By "
            "default all other columns, except identifiers and those that give the action or the reward "
            "away.",
            "A,B",
        ),
    ] = None
    drop: Annotated[
        Sequence[str] | None,
        Option(
            "Columns to leave out of the context, such as any that were recorded after the action.", "A,B"
        ),
    ] = None
    group: Annotated[
        str | None,
        Option(
            "The column that names the user or session, if several rows share one. Such rows stay on one "
            "side of every split, and count as one in the intervals. "
            f"By default the column {DRAW}, if there is one.",
            "COL",
        ),
    ] = None
    available: Annotated[
        str | None,
        Option(
            'The column that lists the actions that could be taken in each row, as a|b or ["a", "b"]; '
            f"a blank means all. By default the column {AVAILABLE}, if there is one.",
            "COL",
        ),
    ] = None
    estimate_propensity: Annotated[
        bool,
        Option(
            "Estimate each action's probability from the context, for a log that did not record it. The "
            "result holds only if the context has everything that the logging policy looked at."
        ),
    ] = False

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
    success: Annotated[
        str | None,
        Option(
            "The value of the outcome that counts as a success; every other value is then a failure. By "
            "default 1, yes and true are successes.",
            "VALUE",
        ),
    ] = None
    out_of: Annotated[
        str | None,
        Option(
            "The column that counts the participants, where each row sums up many, such as a day's "
            "visitors. By default a column that plainly counts them is used, with a note.",
            "COL",
        ),
    ] = None
    per_row: Annotated[
        bool,
        Option(
            "Take each row as one participant, even if a column looks like a person's id or a count of "
            "people."
        ),
    ] = False
    blank: Annotated[
        str | None,
        Option(
            "What a blank outcome means: zero counts it as 0, and missing leaves its row out. By default "
            "that is inferred, and a table that leaves doubt is refused.",
            "zero|missing",
            python_help='What a blank outcome means: "zero" counts it as 0, and "missing" leaves its row '
            "out. By default that is inferred, and a table that leaves doubt is refused.",
        ),
    ] = None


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
