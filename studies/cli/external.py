"""Verbs for an objective that runs elsewhere: ask and tell."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ... import studies
from ...objectives.errors import InputError
from ..runs.run_options import RunOptions
from .options import AsJson, Storage, StudyName, comma_list, with_options


@with_options("run", RunOptions, only=("sampler", "pruner", "seed"))
def ask(
    name: StudyName,
    run: dict[str, Any],
    space: Annotated[
        Path | None,
        Option(metavar="FILE", help="A range or choices for each parameter; needed at first."),
    ] = None,
    direction: Annotated[
        list[str] | None, Option(metavar="minimize|maximize", help="Once for each value told; minimize.")
    ] = None,
    storage: Storage = None,
    as_json: AsJson = True,
) -> None:
    """Open a trial to run elsewhere, and print its number and settings as JSON."""
    from .output import print_json

    trial = studies.ask(name, space=space, direction=comma_list(direction), storage=storage, **run)
    print_json(trial._asdict())


def tell(
    name: StudyName,
    number: Annotated[int, Argument(metavar="NUMBER", help="The trial's number, as ask printed it.")],
    values: Annotated[
        list[float] | None, Argument(metavar="VALUE...", help="One for each direction.")
    ] = None,
    step: Annotated[
        int | None, Option(metavar="N", help="The value is that at this step; answers whether to stop.")
    ] = None,
    failed: Annotated[bool, Option("--failed", help="The trial gave no result.")] = False,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Record the result of a trial that ask opened, or its value at a step. Telling it twice is harmless."""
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
