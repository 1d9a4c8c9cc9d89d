"""What a user can say about a bandit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

from ...decisions.columns import ExperimentOptions
from ...read_options import HowToRead
from ...settings import Option, Settings


@dataclass(frozen=True, kw_only=True)
class BanditSettings(Settings):
    """Find the best bandit policy by simulation.

    A bandit policy learns which of several options, called arms, pays best while it plays them. Policies
    race on simulated episodes for the least regret: the reward that is lost by not always playing the best
    arm. Without --time or --trials it runs 150 trials.

    Example:
        bakeoff tune bandit --arms old=10%,new=12% --steps 5000
        bakeoff tune bandit --ab experiment.csv --arm page --outcome bought
    """

    arms: Annotated[
        Any,
        Option(
            "Each arm's true mean reward, with or without names, such as 0.1,0.2 or old=10%,new=12%. Give "
            "exactly one of --arms, --random-arms, --log, --table and --ab.",
            "0.1,0.2|A=0.1,B=0.2",
            python_help="Each arm's true mean reward, as a list or as a dict by name; or a number of arms "
            "to draw from `prior`. Give exactly one of `arms`, `random_arms` and `source`.",
            type_name="list, dict or int",
        ),
    ] = field(default=None, kw_only=False)
    random_arms: Annotated[
        int | None,
        Option(
            "Simulate this many arms, whose means are drawn anew from --prior for each episode. Use it "
            "when the real means are not yet known.",
            "N",
        ),
    ] = None
    prior: Annotated[
        Any,
        Option(
            "The distribution from which random arms draw their means. For Bernoulli rewards, give the two "
            "shapes of a Beta distribution, by default 1 and 1. For Gaussian rewards, give a mean and a "
            "standard deviation, by default 0 and 1.",
            "A,B",
            type_name="pair of floats",
        ),
    ] = None
    steps: Annotated[
        int | None,
        Option(
            "The number of decisions in an episode, which is one simulated run of a policy. The best "
            "settings depend on it, so give your real horizon. By default 1,000, or as many as the data "
            "has rows, up to a limit.",
            "N",
        ),
    ] = None
    episodes: Annotated[
        int | None,
        Option(
            "The number of episodes over which each trial is averaged. By default from 128 to 4,096, "
            "depending on how long one takes.",
            "N",
        ),
    ] = None
    policies: Annotated[
        Sequence[Any] | None,
        Option(
            "The policies to race. By default thompson, ucb, epsilon_greedy, softmax and epsilon_softmax; "
            "or where there is a context, linucb, linear_thompson and thompson. The baseline ab_test, an "
            "even split, always runs too.",
            "A,B",
            role="contenders",
            python_help="The policies to race, as names or as your own classes with `choose` and `update`. "
            'By default "thompson", "ucb", "epsilon_greedy", "softmax" and "epsilon_softmax"; '
            'or where there is a context, "linucb", "linear_thompson" and "thompson". The '
            'baseline "ab_test", an even split, always runs too.',
            type_name="list of str or type",
        ),
    ] = None
    min_probability: Annotated[
        float,
        Option(
            "The least chance that every arm keeps of being played, from 0 to 1 divided by the number of "
            "arms. A value above 0 lets you evaluate other policies on this one's log later.",
            "P",
        ),
    ] = 0.0
    rewards: Annotated[
        str | None,
        Option(
            "The kind of reward: bernoulli is 0 or 1, such as a click, and gaussian is any number. By "
            "default bernoulli, unless --features or the data call for gaussian.",
            "bernoulli|gaussian",
            python_help='The kind of reward: "bernoulli" is 0 or 1, such as a click, and "gaussian" is any '
            'number. By default "bernoulli", unless `features` or the data call for "gaussian".',
        ),
    ] = None
    noise: Annotated[
        float | None,
        Option("The standard deviation of a Gaussian reward around its arm's mean. By default 1.", "SD"),
    ] = None
    features: Annotated[
        int,
        Option(
            "Give each decision a context of this many random numbers, up to 32, on which the arms' means "
            "depend linearly. It needs --random-arms. With 0 there is no context.",
            "N",
        ),
    ] = 0
    delay: Annotated[
        int, Option("The number of further decisions that are made before a reward becomes known.", "N")
    ] = 0
    batch: Annotated[
        int, Option("Let the policy learn from new rewards only once in this many decisions.", "N")
    ] = 1
    drift: Annotated[
        float,
        Option(
            "Let every arm's mean take a random step of this standard deviation at each decision. With 0 "
            "the means stay fixed.",
            "SD",
        ),
    ] = 0.0
    turnover: Annotated[
        float,
        Option(
            "The chance, from 0 to 1, that a newly drawn arm replaces an old one at each decision. It "
            "needs --random-arms.",
            "P",
        ),
    ] = 0.0
    seed: Annotated[
        int,
        Option(
            "The random seed of the simulated episodes. All policies meet the same ones.",
            "N",
            flag="--episode-seed",
        ),
    ] = 0

    source: Annotated[
        Any,
        Option(
            "Take the arms from data. A --log of past decisions needs --action, --reward and --propensity, "
            "and a labelled --table needs --target. The results of an A/B test, --ab, need --arm and "
            "--outcome.",
            "FILE",
            role="input",
            flag="--log --table --ab",
            python_help="Data to take the arms from: a log of past decisions, a labelled table or the "
            "results of an A/B test. `from_log`, `from_table` and `from_ab` set it, together "
            "with the columns that each needs.",
            type_name="DataFrame or path",
        ),
    ] = None
    target: Annotated[
        str | None,
        Option(
            "For a labelled table, the column of classes. Each class is an arm, each decision shows a "
            "random row, and only that row's own class is rewarded.",
            "COL",
        ),
    ] = None
    drop: Annotated[
        Sequence[str],
        Option(
            "For a labelled table, the columns that policies must not see. By default they see all but the "
            "target.",
            "A,B",
        ),
    ] = ()
    action: Annotated[
        str | None, Option("For a log, the column that holds the arm that was played.", "COL")
    ] = None
    reward: Annotated[
        str | None, Option("For a log, the column that holds what the played arm earned.", "COL")
    ] = None
    propensity: Annotated[
        str | None,
        Option(
            "For a log, the column that holds the probability with which the played arm was chosen.", "COL"
        ),
    ] = None
    context: Annotated[
        Sequence[str],
        Option(
            "For a log, the columns that were known before each decision, and that policies may therefore "
            "use. By default none.",
            "A,B",
        ),
    ] = ()
    arm: Annotated[
        str | None,
        Option("For an A/B test, the column that holds the variant that each row was given.", "COL"),
    ] = None
    outcome: Annotated[
        str | None,
        Option(
            "For an A/B test, the column that holds the result. Each variant's observed mean becomes an "
            "arm's mean reward.",
            "COL",
        ),
    ] = None
    experiment: Annotated[
        ExperimentOptions | None,
        Option(
            "For an A/B test, how to read its outcome. `from_ab` sets it from its keywords `success`, "
            "`out_of`, `per_row` and `blank`, which mean what they do in `ab_test`."
        ),
    ] = None
    ab: Annotated[
        str | None,
        Option(
            "The file of the A/B test that gave the means.", role="run", in_command=False, is_internal=True
        ),
    ] = None
    options: HowToRead = None
