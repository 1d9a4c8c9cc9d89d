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
_HELPS = {
    "workers": "Run the trials in this many other processes, up to 256, where an error fails only its "
    "trial. By default they run in the script's own process, as under Optuna.",
    "same_objective": "Continue the stored study although the script was edited, because the edit does "
    "not change its results. Otherwise changed code starts another study.",
}


@with_options("options", RunOptions, only=_OPTIONS, helps=_HELPS)
def run(
    words: Annotated[
        list[str],
        Argument(metavar="SCRIPT.py [ARGS]...", help="The script to run, followed by its own arguments."),
    ],
    options: dict[str, Any],
    name: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The name under which to store the search; further searches get NAME-2 and so on. By "
            "default the name of the script's own study, or else of its file.",
        ),
    ] = None,
    repeats: Annotated[
        int,
        Option(
            metavar="N",
            help="How many extra runs of the objective to make after the search, to measure the winner "
            "fairly if its score is noisy.",
        ),
    ] = 0,
    storage: Storage = None,
) -> None:
    """Run an unchanged Optuna script, and store its searches.

    The script runs to its end, and each of its calls of optimize becomes a study. Run again, it goes on
    from the stored trials. Put bakeoff's options before the script, since all that follows is the script's
    own.

    Example:
        bakeoff run train.py
        bakeoff run --workers 4 --name wide train.py --epochs 10
    """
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
