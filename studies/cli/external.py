"""Verbs for an objective that runs elsewhere: ask and tell."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ... import studies
from ...objectives.errors import InputError
from ..runs.run_options import RunOptions
from .options import AsJson, Storage, StudyName, comma_list, with_options

_HELPS = {
    "sampler": "How the trial's settings are proposed: guided, tpe, random, grid, cmaes, gp, nsga2 or qmc. "
    "By default guided, or what the study last used.",
    "pruner": "How tell --step decides that a trial is hopeless: curve, median, hyperband, halving or "
    "none. By default curve, or what the study last used.",
}


@with_options("run", RunOptions, only=("sampler", "pruner", "seed"), helps=_HELPS)
def ask(
    name: Annotated[
        str,
        Argument(metavar="NAME", help="The study's name. The first call with a new name creates the study."),
    ],
    run: dict[str, Any],
    space: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A TOML, YAML or JSON file with each parameter's range or choices. The first call needs "
            "it, and later calls remember it.",
        ),
    ] = None,
    direction: Annotated[
        list[str] | None,
        Option(
            metavar="minimize|maximize",
            help="Whether a lower or a higher result is better; give it once for each value that you will "
            "tell. By default minimize, or what the first call said.",
        ),
    ] = None,
    storage: Storage = None,
    as_json: Annotated[
        bool, Option("--json", show_default=False, help="This changes nothing, as ask always prints JSON.")
    ] = True,
) -> None:
    """Get settings for a trial that you run yourself.

    Use this where bakeoff cannot run the trial, as in a lab or a batch queue. It prints the trial's number
    and settings as JSON. The trial stays open until you record its result with bakeoff tell.

    Example:
        bakeoff ask bread --space oven.toml --direction maximize
    """
    from .output import print_json

    trial = studies.ask(name, space=space, direction=comma_list(direction), storage=storage, **run)
    print_json(trial._asdict())


def tell(
    name: StudyName,
    number: Annotated[int, Argument(metavar="NUMBER", help="The trial's number, as ask printed it.")],
    values: Annotated[
        list[float] | None,
        Argument(
            metavar="VALUE...",
            help="The trial's result: one number for each direction of the study. Leave it out with "
            "--failed.",
        ),
    ] = None,
    step: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Record the value as progress at this step, such as an epoch, and print stop or continue. "
            "By default the value is the trial's final result.",
        ),
    ] = None,
    failed: Annotated[
        bool, Option("--failed", help="Record that the trial failed and gave no result.")
    ] = False,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Record the result of a trial that ask opened.

    Later calls of bakeoff ask learn from it. Telling the same result twice changes nothing, and a different
    one is refused.

    Example:
        bakeoff tell bread 0 7.5
        bakeoff tell bread 1 --failed
    """
    from .output import print_result

    if bool(values) == failed:
        raise InputError("Give either the trial's value or --failed.")
    if step is not None:
        if failed:
            raise InputError("A step needs its value. To end the trial as failed, leave out --step.")
        stop = studies.tell(name, number, values, step=step, storage=storage)
        answer = "stop" if stop else "continue"
        print_result(answer, as_json=as_json, name=name, number=number, step=step, values=values, stop=stop)
        return

    values = values or None
    is_new = studies.tell(name, number, values, storage=storage)
    answer = f"Recorded trial {number} of {name}." if is_new else f"Trial {number} has this result already."
    print_result(answer, as_json=as_json, name=name, number=number, values=values, told_before=not is_new)
