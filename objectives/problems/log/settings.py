"""What a user can say about a log."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from ...decisions.columns import LogColumns
from ...errors import InputError
from ...read_options import ReadOptions
from ...settings import Option, Settings, SplitSeed

UNIFORM = "uniform"
_LOG = Option("The log, with a row for each action taken.", "FILE", role="input")


@dataclass(frozen=True, kw_only=True)
class _Reading(LogColumns):
    items: Annotated[Any, Option("Features of the actions, a row for each.", "FILE", role="input")] = None
    options: Annotated[ReadOptions | None, Option("How to read an ambiguous file.", role="run")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.propensity is None and not self.estimate_propensity:
            raise InputError(
                "Name the column that holds each logged action's probability with --propensity. If the log "
                "has none, --estimate-propensity estimates it from the context, which is less sure."
            )
        if self.propensity is not None and self.estimate_propensity:
            raise InputError("Logged propensities beat estimated ones. Leave out --estimate-propensity.")


@dataclass(frozen=True, kw_only=True)
class EvaluationSettings(_Reading):
    log: Annotated[Any, _LOG] = field(kw_only=False)
    policy: Annotated[
        Any, Option("A study, its exported file, or action probabilities.", "uniform|FILE|STUDY")
    ] = UNIFORM
    estimators: Annotated[
        Sequence[str] | None, Option("By default all; ips,snips needs no reward model and is quick.", "A,B")
    ] = None
    storage: Annotated[Any, Option("The database in which to look for a study.", in_command=False)] = None


@dataclass(frozen=True, kw_only=True)
class LogSettings(Settings, _Reading):
    """Find a policy that beats the one that wrote a log. With no budget it runs for 60 s."""

    source: Annotated[Any, _LOG] = field(kw_only=False)
    policies: Annotated[
        Sequence[str] | None, Option("The contenders; by default all.", "A,B", role="contenders")
    ] = None
    split_seed: SplitSeed = 0
