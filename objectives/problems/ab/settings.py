"""What a user can say about an A/B test."""

from dataclasses import dataclass, field
from typing import Annotated, Any

from ...decisions.columns import ExperimentOptions
from ...read_options import ReadOptions
from ...settings import Option


@dataclass(frozen=True, kw_only=True)
class ABSettings(ExperimentOptions):
    source: Annotated[Any, Option("A row for each participant, or see --out-of.", "FILE", role="input")] = (
        field(kw_only=False)
    )
    arm: Annotated[str, Option("Which variant the row saw.", "COL")]
    outcome: Annotated[str, Option("Binary (0 and 1, yes and no) or any number.", "COL")]
    control: Annotated[str | None, Option("The arm that the others are compared with.", "ARM")] = None
    split: Annotated[Any, Option("The planned share of each arm; by default equal.", "A=90,B=10")] = None
    prior: Annotated[Any, Option("The two shapes of a rate's Beta prior; by default 1,1.", "A,B")] = None
    direction: Annotated[str, Option("Which way is better.", "maximize|minimize")] = "maximize"
    options: Annotated[ReadOptions | None, Option("How to read an ambiguous file.")] = None
