"""What a user can say about a bandit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from ...decisions.columns import ExperimentOptions
from ...read_options import ReadOptions
from ...settings import Option, Settings


@dataclass(frozen=True, kw_only=True)
class BanditSettings(Settings):
    """Find the bandit policy with the least regret, by simulation. With no budget it runs 150 trials."""

    arms: Annotated[Any, Option("Each arm's mean reward.", "0.1,0.2|A=0.1,B=0.2")] = field(
        default=None, kw_only=False
    )
    random_arms: Annotated[int | None, Option("Draw this many arms for each episode.", "N")] = None
    prior: Annotated[Any, Option("Beta's shapes, 1,1; or a normal's mean and deviation, 0,1.", "A,B")] = None
    steps: Annotated[int | None, Option("Decisions in an episode; 1,000, or the data's rows.", "N")] = None
    episodes: Annotated[int | None, Option("Episodes in a trial; up to 4,096, by their cost.", "N")] = None
    policies: Annotated[
        Sequence[Any] | None, Option("The contenders, beside ab_test.", "A,B", role="contenders")
    ] = None
    min_probability: Annotated[float, Option("Keep every arm's chance at this or more.", "P")] = 0.0
    rewards: Annotated[str | None, Option("Bernoulli at first.", "bernoulli|gaussian")] = None
    noise: Annotated[float | None, Option("A Gaussian reward's standard deviation; 1.", "SD")] = None
    features: Annotated[int, Option("Make drawn arms linear in a context this long.", "N")] = 0
    delay: Annotated[int, Option("Steps before a reward is known.", "N")] = 0
    batch: Annotated[int, Option("Steps between the policy's updates.", "N")] = 1
    drift: Annotated[float, Option("The deviation of each mean's random step.", "SD")] = 0.0
    turnover: Annotated[float, Option("The chance at each step that an arm is replaced.", "P")] = 0.0
    seed: Annotated[int, Option("The seed of all episodes.", "N", flag="--episode-seed")] = 0

    source: Annotated[
        Any, Option("A log, labelled table or A/B test.", "FILE", role="input", flag="--log --table --ab")
    ] = None
    target: Annotated[str | None, Option("With a table: its classes are the arms.", "COL")] = None
    drop: Annotated[Sequence[str], Option("With a table: columns to leave out.", "A,B")] = ()
    action: Annotated[str | None, Option("With a log: the arm that was played.", "COL")] = None
    reward: Annotated[str | None, Option("With a log: what it earned.", "COL")] = None
    propensity: Annotated[str | None, Option("With a log: its probability of being played.", "COL")] = None
    context: Annotated[Sequence[str], Option("With a log: what policies may look at.", "A,B")] = ()
    arm: Annotated[str | None, Option("With an A/B test: which variant the row saw.", "COL")] = None
    outcome: Annotated[str | None, Option("With an A/B test: the reward.", "COL")] = None
    experiment: Annotated[ExperimentOptions | None, Option("How to read an A/B test.")] = None
    ab: Annotated[str | None, Option("The file that gave the means.", role="run", in_command=False)] = None
    options: Annotated[ReadOptions | None, Option("How to read an ambiguous file.", role="run")] = None
