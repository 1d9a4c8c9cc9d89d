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
    name: Annotated[str, Argument(metavar="NAME", help="A study, or an exported model file.")],
    file: Annotated[str | None, Argument(metavar="[FILE]", help="The new rows, clips or images.")] = None,
    output: Output = None,
    keep: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns to carry through, such as an id.")
    ] = None,
    interval: Annotated[
        float | None,
        Option(metavar="0.9", help="Add lower and upper, which hold this share of the true values."),
    ] = None,
    explain: Annotated[int | None, Option(metavar="N", help="Add each row's N main reasons.")] = None,
    held_out: Annotated[
        bool,
        Option("--held-out", help="Instead of FILE: the study's own rows, by fits that had not seen them."),
    ] = False,
    *,
    deciding: dict[str, Any],
    data: Data = None,
    trust: Trust = None,
    storage: Storage = None,
    as_json: AsJson = False,
    reading: dict[str, Any],
) -> None:
    """Predict for new rows, in their order, as CSV to a file or to standard output."""
    from ...objectives.reading import write_table
    from ..records.claims import is_model_file, open_model
    from ..results.predicting import predicted_parts, require_rows_or_held_out
    from .output import print_json_records, print_notes, print_written

    require_rows_or_held_out(file, held_out, interval, explain)
    decision = Decision(**deciding)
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
        Argument(metavar="NAME...", help="A study or an exported model file; several are compared."),
    ],
    file: Annotated[str, Argument(metavar="FILE", help="Rows with the target, or a folder of classes.")],
    by: By = None,
    *,
    deciding: dict[str, Any],
    trust: Trust = None,
    storage: Storage = None,
    as_json: AsJson = False,
    reading: dict[str, Any],
) -> None:
    """Score a model on labelled rows by all the usual metrics, and test its verdict's claim."""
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
