"""The verb that runs a user's whole script."""

import sys
import traceback
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ...objectives.errors import InputError
from ...storage.address import locate
from ...storage.errors import StorageError
from ..runs.run_options import RunOptions, checked
from .options import Storage, with_options

_OPTIONS = "workers", "seed", "sampler", "pruner", "trial_timeout", "same_objective"


@with_options("options", RunOptions, only=_OPTIONS)
def run(
    words: Annotated[list[str], Argument(metavar="SCRIPT.py [ARGS]...", help="As you give them to python.")],
    options: dict[str, Any],
    name: Annotated[str | None, Option(help="The study's name; the script's study's, or the file's.")] = None,
    repeats: Annotated[int, Option(metavar="N", help="Extra runs for the verdict on a noisy objective.")] = 0,
    storage: Storage = None,
) -> None:
    """Run an Optuna script to its end, and store each of its searches. Options go before the script."""
    from ..records.stored import StoredStudy, names
    from ..runs.whole_script import WholeScript
    from .output import print_study

    checked(options)
    address = locate(storage)
    script = WholeScript(words, address, name=name, repeats=repeats, options=options)
    try:
        script.run()
        status = 0
    except (InputError, StorageError):
        raise
    except SystemExit as leaving:
        status = leaving.code
    except Exception as error:
        _print_as_python_would(error)
        status = 1

    with redirect_stdout(sys.stderr):  # Standard output is the script's.
        stored_names = [used for used in script.studies if used in names(storage=address)]
        stored = [StoredStudy(used, address) for used in stored_names]
        for study in stored:
            if study.verdicts:
                print(f"\n{study.name}:")
                print_study(study, as_json=False)
        if not script.studies and not status:
            print(f"{words[0]} did not call optimize, so no study was stored.")
        if not isinstance(status, int | None):  # As for Python, sys.exit("text") prints the text and fails.
            print(status)
            status = 1
    raise typer.Exit(status or 0)


def _print_as_python_would(error: Exception) -> None:
    """Print the traceback from the script's first frame on."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__") != "__main__":
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames or error.__traceback__)
