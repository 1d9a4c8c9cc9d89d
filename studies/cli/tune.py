"""Verbs that run trials: tune, resume and demo."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from ... import studies
from ...objectives import registry
from ...objectives.settings import fields_of
from ..runs.run_options import FOR_OWN_CODE, RunOptions
from .options import AsJson, Data, Storage, StudyName, Verb, with_options


def verb_of(kind: str) -> Verb:
    """`bakeoff tune KIND`, with an option for each of that kind's settings."""
    settings = registry.load(registry.SETTINGS[kind])

    # A kind may have an option of its own in place of a run's, as a command has for --space.
    own_flags = {field.flag for field in fields_of(settings) if field.option.in_command}
    taken = [field.name for field in fields_of(RunOptions) if field.flag in own_flags]
    unused = () if kind in ("function", "command") else FOR_OWN_CODE

    @with_options("run", RunOptions, without=[*taken, *unused])
    @with_options("keywords", settings)
    def verb(
        context: typer.Context,
        keywords: dict[str, Any],
        *,
        name: Annotated[
            str | None,
            Option(
                metavar="NAME",
                help="The study's name, by which other commands find it. A study of that name is continued "
                "if it exists. By default the name is taken from the input, such as loans for loans.csv.",
            ),
        ] = None,
        run: dict[str, Any],
        storage: Storage = None,
        as_json: AsJson = False,
    ) -> None:
        from .output import print_study

        problem = registry.load(registry.PROBLEMS[kind])(**keywords)
        study = studies.tune(problem, name=name, storage=storage, started=context.obj, **run)
        print_study(study.stored, as_json=as_json)

    verb.__doc__ = settings.__doc__
    return verb


@with_options("run", RunOptions)
def resume(
    context: typer.Context,
    name: StudyName,
    run: dict[str, Any],
    costs: Annotated[
        str | None,
        Option(
            metavar="fp=1,fn=50|FILE",
            help="Make the model decide by these costs of mistakes from now on: fp for a false alarm and fn "
            "for a miss, or a table with the columns actual, predicted and cost. The search keeps its "
            "metric.",
        ),
    ] = None,
    min_precision: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Make a model of two classes decide for the highest recall at a precision of at least "
            "this, a number between 0 and 1. The search keeps its metric.",
        ),
    ] = None,
    max_latency: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="Ship only a table's model that predicts one row within this time on this machine, such as "
            "500us or 2ms.",
        ),
    ] = None,
    data: Data = None,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Continue a study, or change how its model decides.

    The study goes on from its stored trials and ends with a new verdict. Without --time or --trials it has
    the budget of its last run. If you give only --costs, --min-precision or --max-latency, there is no new
    search: the trials so far are judged again.

    Example:
        bakeoff resume loans --time 10m
        bakeoff resume loans --costs fp=1,fn=10
    """
    from .output import print_study

    decisions: dict[str, Any] = {"costs": costs, "min_precision": min_precision, "max_latency": max_latency}
    study = studies.load(name, storage=storage).resume(data=data, started=context.obj, **decisions, **run)
    print_study(study.stored, as_json=as_json)


def demo(
    context: typer.Context,
    time: Annotated[
        str, Option(metavar="TIME", help="How long the study may take, such as 20s or 2m.")
    ] = "20s",
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Try bakeoff on a small table that comes with it.

    This tunes models on scikit-learn's diabetes table, as the study named demo. It writes the table, the
    predictions and a report to the folder bakeoff-demo.

    Example:
        bakeoff demo
        bakeoff demo --time 1m
    """
    from sklearn.datasets import load_diabetes

    from ...objectives.problems.table.problem import Table
    from ...objectives.reading import write_table
    from .output import print_line, print_notes, print_study

    # A file, so that the demo can be resumed and explained like any other study.
    folder = Path("bakeoff-demo")
    folder.mkdir(exist_ok=True)
    file = folder / "diabetes.csv"
    diabetes: Any = load_diabetes(as_frame=True, scaled=False)
    write_table(diabetes.frame.rename(columns={"target": "progression"}), file)

    print_notes([f"bakeoff tune table {file} --target progression --name demo --time {time}"])
    problem = Table(file, target="progression")
    study = studies.tune(problem, name="demo", storage=storage, time=time, started=context.obj)
    write_table(study.predict(file), folder / "predictions.csv")
    report = study.report(folder / "report.html")
    print_study(study.stored, as_json=as_json)
    summary = f"The report is {report.absolute()}, beside predictions.csv. Next, try: bakeoff dashboard"
    if as_json:
        print_notes([summary])
    else:
        print_line(f"\n{summary}")
