"""Verbs that run trials: resume and demo."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from .options import AsJson, Data, Storage, StudyName, runs_a_study


@runs_a_study
def resume(
    name: StudyName, run: dict[str, Any], data: Data = None, storage: Storage = None, as_json: AsJson = False
) -> None:
    """Continue a study; with no budget, under that of its last run."""
    from ..study import load
    from .output import print_study

    print_study(load(name, storage=storage).resume(data=data, **run), as_json=as_json)


def demo(
    context: typer.Context,
    time: Annotated[str, Option(metavar="TIME", help="How long to search.")] = "20s",
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Run the whole job on the diabetes table that comes with scikit-learn."""
    from sklearn.datasets import load_diabetes

    from ...objectives.problems.table.problem import Table
    from ...objectives.reading import write_table
    from ..tuning import tune
    from .output import print_line, print_notes, print_study

    # A file, so that the demo can be resumed and explained like any other study.
    folder = Path("bakeoff-demo")
    folder.mkdir(exist_ok=True)
    rows: Any = load_diabetes(as_frame=True, scaled=False)
    write_table(rows.frame.rename(columns={"target": "progression"}), file := folder / "diabetes.csv")
    print_notes([f"bakeoff tune table {file} --target progression --name demo --time {time}"])
    study = tune(
        Table(file, target="progression"), name="demo", storage=storage, time=time, started=context.obj
    )
    write_table(study.predict(file), folder / "predictions.csv")
    report = study.report(folder / "report.html")
    print_study(study, as_json=as_json)
    summary = f"The report is {report.absolute()}, beside predictions.csv. Next, try: bakeoff dashboard"
    print_notes([summary]) if as_json else print_line(f"\n{summary}")
