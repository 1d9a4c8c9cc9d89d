"""Verbs that hand a study's results on: export and track."""

import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from ...objectives.errors import require_known
from ...objectives.formatting import counted, with_interval
from .options import AsJson, Data, Storage, StudyName, Trust


def export(
    name: StudyName,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="PATH",
            help="The file or folder to write. By default it is named after the study, such as NAME.bakeoff "
            "or NAME-mlflow.",
        ),
    ] = None,
    format: Annotated[
        str,
        Option(
            metavar="bakeoff|mlflow|native",
            help="What to write: bakeoff is a file for bakeoff predict, and mlflow is a folder that MLflow "
            "can serve. With native, a single LightGBM, XGBoost or CatBoost model is written in that "
            "library's own format.",
        ),
    ] = "bakeoff",
    contender: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Train and write this contender of the leaderboard, such as ridge, which needs the study's "
            "data. By default the winner's stored model is written.",
        ),
    ] = None,
    data: Data = None,
    trust: Trust = None,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Write a study's model to a file.

    The file predicts as the study does, without the database or the data. Give it to bakeoff predict or
    bakeoff score in place of the study's name.

    Example:
        bakeoff export loans -o loans.bakeoff
        bakeoff export loans --contender lightgbm --format native
    """
    from ...storage.address import locate
    from ..records.stored import StoredStudy
    from ..shipping import exporting
    from .output import print_line, print_notes, print_written

    require_known("format", format, exporting.FORMATS)
    if contender:
        from ..results.opened import OpenStudy

        study = OpenStudy(name, storage, trust=trust or ())
        scored = study.scored_model(contender, data)
    else:
        study = StoredStudy(name, locate(storage))
        scored = exporting.winner_of(study, trust or ())
    stem = f"{name}-{contender}" if contender else name
    path = output or exporting.default_path(scored, stem, format)
    notes = exporting.write(scored, path, format, study.own_files)
    print_notes(notes)
    facts = {"contender": scored.contender, "score": scored.score, "interval": scored.interval}
    print_written(path.expanduser(), as_json=as_json, notes=notes, **facts)
    if contender and scored.score is not None and not as_json:
        score = with_interval(scored.score, scored.interval)
        print_line(f"Of {contender}, expect {study.verdict.metric_label} {score}.")


def track(
    name: StudyName,
    to: Annotated[
        str | None,
        Option(
            metavar="URI",
            help="The MLflow tracking server or store, such as sqlite:///mlflow.db. By default the one in "
            "the environment variable MLFLOW_TRACKING_URI.",
        ),
    ] = None,
    experiment: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The MLflow experiment to log to. By default the one with the study's name."
        ),
    ] = None,
    trust: Trust = None,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Log a study to MLflow.

    The verdict becomes a run with the model and the report, and each trial a run nested in it. Tracking the
    study again adds only what is new.

    Example:
        bakeoff track loans --to sqlite:///mlflow.db
    """
    from ..study import load
    from .output import print_json, print_line, print_notes

    with warnings.catch_warnings(record=True) as caught:
        tracked = load(name, storage=storage, trust=trust or ()).track(to, experiment=experiment)
    print_notes(dict.fromkeys(str(warning.message) for warning in caught))
    if as_json:
        print_json(asdict(tracked))
    else:
        print_line(f"Added {counted(tracked.added_runs, 'run')}. The verdict's run is {tracked.run_id}.")
