"""bakeoff tune bandit."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ...objectives.decisions.columns import ExperimentOptions, numbers_in
from ...objectives.errors import InputError
from ...objectives.problems.bandit.settings import BanditSettings
from .options import options_of, tune_verb, with_group


@tune_verb
@with_group("experiment", options_of(ExperimentOptions))
@with_group("settings", options_of(BanditSettings))
def bandit(
    settings: dict[str, Any],
    experiment: dict[str, Any],
    arms: Annotated[str | None, Option(metavar="0.1,0.2|A=0.1,B=0.2", help="Each arm's mean reward.")] = None,
    random_arms: Annotated[
        int | None, Option(metavar="N", help="Draw this many arms from --prior for each episode.")
    ] = None,
    prior: Annotated[
        str | None, Option(metavar="A,B", help="Beta's shapes (1,1), or a normal's mean and deviation (0,1).")
    ] = None,
    log: Annotated[Path | None, Option(metavar="FILE", help="Take the arms from a log of decisions.")] = None,
    table: Annotated[Path | None, Option(metavar="FILE", help="Take contexts from a labelled table.")] = None,
    ab: Annotated[Path | None, Option(metavar="FILE", help="Take the arms from an A/B test's table.")] = None,
    arm: Annotated[str | None, Option(metavar="COL", help="With --ab: which variant the row saw.")] = None,
    outcome: Annotated[str | None, Option(metavar="COL", help="With --ab: the reward.")] = None,
) -> Any:
    """Find the bandit policy with the least regret, by simulation. With no budget it runs 150 trials."""
    if [arms, random_arms, log, table, ab].count(None) != 4:
        raise InputError("Give one of --arms 0.1,0.2,0.5, --random-arms N, --log, --table and --ab FILE.")
    if not (ab and arm and outcome) and any([ab, arm, outcome, *experiment.values()]):
        raise InputError(
            "--ab FILE, --arm COL and --outcome COL go together; --out-of and the like need them."
        )

    from ...objectives.problems.bandit.problem import Bandit

    settings["prior"] = numbers_in(prior, "--prior")
    if ab and arm and outcome:
        return Bandit.from_ab(ab, arm=arm, outcome=outcome, **experiment, **settings)
    means = numbers_in(arms, "--arms") if random_arms is None else random_arms
    return Bandit(means, source=log or table, **settings)
