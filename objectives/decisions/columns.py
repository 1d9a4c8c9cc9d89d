"""Which column of a log plays which part. The command line imports this, so it loads nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from ..settings import Option

PARTS = ("action", "reward", "propensity", "position", "group")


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
    estimate_propensity: Annotated[bool, Option("Estimate the propensities, where none were logged.")] = False

    def __post_init__(self) -> None:
        for part in ("context", "drop"):
            if (names := getattr(self, part)) is not None:
                object.__setattr__(self, part, [names] if isinstance(names, str) else list(names))

    @property
    def parts(self) -> dict[str, str]:
        return {part: name for part in PARTS if (name := getattr(self, part)) is not None}
