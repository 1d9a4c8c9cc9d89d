"""bakeoff tune bandit."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from .ab import OutOf, Success, numbers_in
from .options import comma_list, reads_files, tune_verb


@tune_verb
@reads_files
def bandit(
    options: Any,
    arms: Annotated[str | None, Option(metavar="0.1,0.2|A=0.1,B=0.2", help="Each arm's mean reward.")] = None,
    random_arms: Annotated[
        int | None, Option(metavar="N", help="Draw this many arms from --prior for each episode.")
    ] = None,
    ab: Annotated[Path | None, Option(metavar="FILE", help="Take the arms from an A/B test's table.")] = None,
    table: Annotated[Path | None, Option(metavar="FILE", help="Take contexts from a labelled table.")] = None,
    steps: Annotated[
        int | None, Option(help="Decisions in an episode; 1,000, or the A/B test's size.")
    ] = None,
    episodes: Annotated[int | None, Option(help="Episodes in a trial; up to 4,096, by their cost.")] = None,
    policies: Annotated[str | None, Option(metavar="A,B", help="The contenders, beside ab_test.")] = None,
    rewards: Annotated[str | None, Option(metavar="bernoulli|gaussian", help="Bernoulli at first.")] = None,
    noise: Annotated[float | None, Option(help="A Gaussian reward's standard deviation; 1.")] = None,
    prior: Annotated[
        str | None, Option(metavar="A,B", help="Beta's shapes (1,1), or a normal's mean and deviation (0,1).")
    ] = None,
    features: Annotated[int | None, Option(help="Make random arms linear in a context this long.")] = None,
    delay: Annotated[int | None, Option(help="Steps before a reward is known.")] = None,
    batch: Annotated[int | None, Option(help="Steps between the policy's updates.")] = None,
    drift: Annotated[float | None, Option(help="The deviation of each mean's random step.")] = None,
    turnover: Annotated[float | None, Option(help="The chance at each step that an arm is replaced.")] = None,
    episode_seed: Annotated[int, Option(help="The seed of the search's and the sealed episodes.")] = 0,
    arm: Annotated[str | None, Option(metavar="COL", help="With --ab: which variant the row saw.")] = None,
    outcome: Annotated[str | None, Option(metavar="COL", help="With --ab: the reward.")] = None,
    success: Success = None,
    out_of: OutOf = None,
    target: Annotated[
        str | None, Option(metavar="COL", help="With --table: its classes are the arms.")
    ] = None,
    drop: Annotated[str | None, Option(metavar="A,B", help="With --table: columns to leave out.")] = None,
) -> Any:
    """Find the bandit policy with the least regret, by simulation. With no budget it runs 150 trials."""
    from ...objectives.errors import InputError

    if [arms, random_arms, ab, table].count(None) != 3:
        raise InputError("Give one of --arms 0.1,0.2,0.5, --random-arms N, --ab FILE and --table FILE.")
    if not (ab and arm and outcome) and any([ab, arm, outcome, success, out_of]):
        raise InputError(
            "--ab FILE, --arm COL and --outcome COL go together; --success and --out-of need them."
        )
    if not (table and target) and any([table, target, drop]):
        raise InputError("--table FILE and --target COL go together, and --drop needs them.")

    from ...objectives.problems.bandit.problem import Bandit

    shared: dict[str, Any] = {
        "policies": comma_list(policies),
        "episodes": episodes,
        "seed": episode_seed,
        "steps": steps,
        "rewards": rewards,
        "noise": noise,
        "prior": numbers_in(prior, "--prior"),
        "features": features,
        "delay": delay,
        "batch": batch,
        "drift": drift,
        "turnover": turnover,
    }
    if ab and arm and outcome:
        return Bandit.from_ab(
            ab, arm=arm, outcome=outcome, success=success, out_of=out_of, options=options, **shared
        )
    if table and target:
        return Bandit.from_table(table, target=target, drop=comma_list(drop) or (), options=options, **shared)
    return Bandit(numbers_in(arms, "--arms") if random_arms is None else random_arms, **shared)
