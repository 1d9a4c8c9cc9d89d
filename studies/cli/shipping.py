"""Verbs that hand a study's results on: export and track."""

import warnings
from dataclasses import asdict
from typing import Annotated

from typer import Option

from ...objectives.errors import require_known
from ...objectives.formatting import counted, with_interval
from .options import AsJson, Data, Output, Storage, StudyName, Trust


def export(
    name: StudyName,
    output: Output = None,
    format: Annotated[
        str, Option(metavar="bakeoff|mlflow|native", help="native is a single booster's own format.")
    ] = "bakeoff",
    contender: Annotated[
        str | None, Option(metavar="NAME", help="Train and write this row of the leaderboard instead.")
    ] = None,
    data: Data = None,
    trust: Trust = None,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Write the winner's model, by default to NAME.bakeoff, for predict and for load_model in Python."""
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
        str | None, Option(metavar="URI", help="MLflow's tracking URI; by default MLFLOW_TRACKING_URI.")
    ] = None,
    experiment: Annotated[str | None, Option(metavar="NAME", help="By default the study's name.")] = None,
    trust: Trust = None,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Log the verdict, its model and report, and the trials to MLflow. Nothing is logged twice."""
    from ..study import load
    from .output import print_json, print_line, print_notes

    with warnings.catch_warnings(record=True) as caught:
        tracked = load(name, storage=storage, trust=trust or ()).track(to, experiment=experiment)
    print_notes(dict.fromkeys(str(warning.message) for warning in caught))
    if as_json:
        print_json(asdict(tracked))
    else:
        print_line(f"Added {counted(tracked.added_runs, 'run')}. The verdict's run is {tracked.run_id}.")
