"""Verbs that look after stored studies: list, show, trials, logs, copy and delete."""

import shutil
import sys
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ... import studies
from ...objectives.errors import InputError
from ...objectives.formatting import with_interval
from ...objectives.trial_folder import LOG
from .options import AsJson, Output, Storage, StudyName

_LISTED = (
    "name",
    "kind",
    "state",
    "metric",
    "direction",
    "trials",
    "winner",
    "search_score",
    "score",
    "interval",
)


def list_studies(storage: Storage = None, as_json: AsJson = False) -> None:
    """List the studies in the database.

    Each line gives a study's name, its kind, its number of trials, its winner and the winner's score.

    Example:
        bakeoff list
        bakeoff list --storage archive.db --json
    """
    from ..records import stored
    from .output import print_json, print_line, print_table

    summaries = stored.summaries(storage)
    if as_json:
        print_json([{key: summary[key] for key in _LISTED} for summary in summaries])
    elif not summaries:
        print_line("There are no studies yet. Start one with bakeoff tune, or try bakeoff demo.")
    else:
        rows = [_listed_row(summary) for summary in summaries]
        print_table(["name", "kind", "trials", "winner", "metric", "score", ""], rows)


def _listed_row(summary: dict[str, Any]) -> list[Any]:
    trial_count = sum(summary["trials"].values())
    score = summary["score"] if summary["interval"] else summary["search_score"]
    state = "" if summary["state"] == "finished" else summary["state"]
    return [
        summary["name"],
        summary["kind"],
        f"{trial_count:,}",
        summary["winner"],
        summary["metric_label"],
        with_interval(score, summary["interval"]),
        state,
    ]


def show(
    name: StudyName,
    where: Annotated[
        list[str] | None,
        Option(
            metavar="CONDITION",
            help="For a study with several aims, keep only those best trade-offs that meet this condition, "
            "and pick one of them. It compares an aim or a parameter by <, <=, >, >=, = or !=, as in "
            "'size<=100'. Repeat the option for several conditions.",
        ),
    ] = None,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Print a study's leaderboard and verdict.

    The leaderboard ranks the contenders. The verdict says who won, which rivals are tied with the winner,
    and what score to expect. This needs only the database.

    Example:
        bakeoff show loans
        bakeoff show front --where 'value_0>=0.5'
    """
    from ..records.stored import StoredStudy
    from .output import print_study

    print_study(StoredStudy(name, storage), as_json=as_json, where=where or ())


def trials(name: StudyName, output: Output = None, storage: Storage = None, as_json: AsJson = False) -> None:
    """Write all of a study's trials as a table.

    Each trial has a row, with its contender, state, score and settings, and the reason if it failed.

    Example:
        bakeoff trials loans -o trials.csv
    """
    from ...objectives.reading import write_table
    from .output import print_json, print_written

    study = studies.load(name, storage=storage)
    table = study.trials
    if output:
        write_table(table, output)
        print_written(output, as_json=as_json, rows=len(table))
    elif as_json:
        with_nulls = table.astype(object).where(table.notna(), None)
        print_json(with_nulls.to_dict("records"))
    else:
        write_table(table, sys.stdout)


def logs(
    name: StudyName,
    number: Annotated[
        int | None,
        Argument(
            metavar="NUMBER",
            help="The trial's number, as bakeoff trials shows it. By default the winning trial.",
        ),
    ] = None,
    contender: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The function whose trial to show, where the study races several. By default the winner.",
        ),
    ] = None,
    storage: Storage = None,
) -> None:
    """Print the output of one trial of your program or function.

    This shows what the trial has printed so far, also while it runs. Every trial of a program has such a
    log. A function's trial has one only if it asks for its own folder.

    Example:
        bakeoff logs train
        bakeoff logs train 12
    """
    from ..records.stored import StoredStudy

    folder = StoredStudy(name, storage).trial_dir(number, contender)
    with (folder / LOG).open("rb") as log:
        shutil.copyfileobj(log, sys.stdout.buffer)
    sys.stdout.buffer.flush()


def copy(
    name: StudyName,
    to: Annotated[
        str,
        Option(
            metavar="URL|PATH",
            help="The database to copy the study to: an SQLite file, or a postgresql:// or mysql:// URL.",
        ),
    ],
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Copy a study to another database.

    The copy has all trials, verdicts and the model, and arrives whole or not at all. The study must not be
    running. Its trials' folders stay where they are.

    Example:
        bakeoff copy loans --to archive.db
    """
    from .output import print_result

    copied = studies.load(name, storage=storage).copy_to(to)
    facts = {"name": name, "storage": str(copied.stored.address), "trials": copied.summary()["trials"]}
    print_result(f"Copied {name} to {copied.stored.address}", as_json=as_json, **facts)


def delete(
    name: StudyName,
    yes: Annotated[bool, Option("--yes", "-y", help="Delete without asking for confirmation.")] = False,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Delete a study with its trials, verdicts and model.

    This cannot be undone, so it asks first. Your data, exported models and the trials' folders are left as
    they are.

    Example:
        bakeoff delete loans
    """
    from ..search.folders import TrialFolders
    from .output import print_result

    study = studies.load(name, storage=storage)
    count = sum(study.summary()["trials"].values())
    try:
        agreed = yes or typer.confirm(f"Delete {name} and its {count:,} trials for good?", err=True)
    except typer.Abort:
        raise InputError(
            "Nothing was deleted: there was no answer. Add --yes to delete without asking."
        ) from None
    folders = TrialFolders.of(study.stored.address, study.stored.record)
    if agreed:
        study.delete()
        sentence = f"Deleted {name}"
        own_folder = folders.base / folders.own
        if own_folder.is_dir():
            sentence += f". Its trials' folders stay in {own_folder}"
    else:
        sentence = "Nothing was deleted."
    print_result(sentence, as_json=as_json, name=name, deleted=agreed)
