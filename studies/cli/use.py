"""The verbs that put the winner to use: predict and score."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from typer import Argument, Option

from ...objectives.errors import InputError
from ...objectives.read_options import ReadOptions
from ...objectives.scoring.deciding import Decision
from .options import AsJson, By, Data, Output, Storage, Trust, comma_list, with_options


@with_options("reading", ReadOptions)
@with_options("deciding", Decision)
def predict(
    name: Annotated[
        str,
        Argument(metavar="NAME", help="A study's name, or the path of a model that bakeoff export wrote."),
    ],
    file: Annotated[
        str | None,
        Argument(
            metavar="FILE",
            help="What to predict for: a table with the columns that the model learnt from, or a clip, an "
            "image or a folder of them. Leave it out with --held-out.",
        ),
    ] = None,
    output: Output = None,
    keep: Annotated[
        list[str] | None,
        Option(
            metavar="A,B", help="Columns of the input to copy to the output, such as an id. By default none."
        ),
    ] = None,
    interval: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="For a model of numbers, add the columns lower and upper: a range that holds the true "
            "value in this share of rows, such as 0.9.",
        ),
    ] = None,
    explain: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Add the N columns that matter most to each row's prediction, as reason_1 and so on, each "
            "with its effect.",
        ),
    ] = None,
    held_out: Annotated[
        bool,
        Option(
            "--held-out",
            help="Predict for the study's own rows instead of FILE, each by a model that was not trained on "
            "that row. Predicting for the training file itself would flatter the model.",
        ),
    ] = False,
    *,
    deciding: dict[str, Any],
    data: Data = None,
    trust: Trust = None,
    storage: Storage = None,
    as_json: AsJson = False,
    reading: dict[str, Any],
) -> None:
    """Predict for new rows, clips or images.

    The output has a row for each input row, in the same order. Its column prediction holds the predicted
    class or number, and for classes probability_LABEL holds the probability of each.

    Example:
        bakeoff predict loans applicants.csv -o decisions.csv --keep id
        bakeoff predict prices.bakeoff houses.csv --interval 0.9
    """
    from ...objectives.reading import write_table
    from ..records.claims import is_model_file, open_model
    from ..results.predicting import predicted_parts, require_consistent
    from .output import print_json_records, print_notes, print_written

    decision = Decision(**deciding)
    require_consistent(file, decision, held_out=held_out, interval=interval, explain=explain, data=data)
    kept = comma_list(keep) or ()
    if held_out:
        from ..results.opened import OpenStudy

        if is_model_file(name, storage):
            raise InputError("An exported model has no held-out predictions. Name its study.")
        parts = OpenStudy(name, storage, trust=trust or ()).held_out_parts(decision, kept, data)
    else:
        model = open_model(name, storage, trust or ())
        options = ReadOptions(**reading)
        parts = predicted_parts(
            model, file, decision, keep=kept, interval=interval, explain=explain, options=options
        )

    rows = 0
    notes = []

    def tables(show_progress: Callable[[float, int], None]) -> Iterator[Any]:
        nonlocal rows, notes
        for part in parts:
            rows += len(part.table)
            notes = part.notes
            show_progress(part.progress, rows)
            yield part.table

    with _progress_bar(is_wanted=bool(output) or not sys.stdout.isatty()) as show_progress:
        if as_json and not output:
            print_json_records(table.to_dict("records") for table in tables(show_progress))
        else:
            write_table(tables(show_progress), output or sys.stdout)
    print_notes(notes)
    if output:
        print_written(output, as_json=as_json, rows=rows, notes=notes)


@with_options("reading", ReadOptions)
@with_options("deciding", Decision)
def score(
    names: Annotated[
        list[str],
        Argument(
            metavar="NAME...",
            help="A study's name, or the path of an exported model. Name several to compare them with the "
            "first.",
        ),
    ],
    file: Annotated[
        str,
        Argument(
            metavar="FILE",
            help="The labelled data: a table with the target column, or a folder with a subfolder for each "
            "class.",
        ),
    ],
    by: By = None,
    *,
    deciding: dict[str, Any],
    trust: Trust = None,
    storage: Storage = None,
    as_json: AsJson = False,
    reading: dict[str, Any],
) -> None:
    """Measure a model on new labelled data.

    This prints the usual metrics with 95% intervals, and says whether the score that the study's verdict
    promised still holds. Rows that the model was trained on are recognised and left out.

    Example:
        bakeoff score loans march.csv --by purpose
        bakeoff score loans simple.bakeoff march.csv
    """
    from ..results import scoring
    from .output import print_json, print_line, print_notes, print_table

    options = ReadOptions(**reading)
    segments = comma_list(by) or ()
    result = scoring.score(
        names, file, by=segments, options=options, storage=storage, trust=trust or (), **deciding
    )
    print_notes(result.notes)
    if as_json:
        print_json(result.summary())
        return
    for listing in result.listings():
        print_table(listing.columns, listing.rows)
        print_line()
    if result.positive is not None:
        print_line(f"Precision, recall, F1 and any flag rate are of the class {result.positive}.")
    print_line(f"{result.sentence}.", bold=True)


@contextmanager
def _progress_bar(*, is_wanted: bool) -> Iterator[Callable[[float, int], None]]:
    from rich.progress import Progress

    from ..terminal import console

    screen = console(stderr=True)
    hidden = not (is_wanted and screen.is_terminal)
    with Progress(console=screen, transient=True, redirect_stdout=False, disable=hidden) as bar:
        task = bar.add_task("Predicting", total=1)

        def show_progress(share: float, rows: int) -> None:
            bar.update(task, completed=share, description=f"Predicted {rows:,} rows")

        yield show_progress
