"""The verb that puts the winner to use: predict."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ...objectives.read_options import ReadOptions
from .options import AsJson, Output, Storage, Trust, comma_list, with_options


@with_options("reading", ReadOptions)
def predict(
    name: Annotated[str, Argument(metavar="NAME", help="A study, or an exported model file.")],
    file: Annotated[str, Argument(metavar="FILE", help="The new rows, clips or images.")],
    output: Output = None,
    keep: Annotated[
        list[str] | None, Option(metavar="A,B", help="Columns to carry through, such as an id.")
    ] = None,
    interval: Annotated[
        float | None,
        Option(metavar="0.9", help="Add lower and upper, which hold this share of the true values."),
    ] = None,
    trust: Trust = None,
    storage: Storage = None,
    as_json: AsJson = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Predict for new rows, in their order, as CSV to a file or to standard output."""
    from ...objectives.reading import write_table
    from .output import print_json_records, print_notes, print_written

    model, rows, notes = _open_model(name, storage, trust or ()), 0, []
    model = model if interval is None else model.with_interval(interval)

    def tables(show_progress: Callable[[float, int], None]) -> Iterator[Any]:
        nonlocal rows, notes
        for part in model.stream(file, keep=comma_list(keep) or (), options=ReadOptions(**reading)):
            rows, notes = rows + len(part.table), part.notes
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


def _open_model(name: str, storage: str | None, trust: Sequence[str]) -> Any:
    """An exported file opens without the database and its libraries."""
    from ...objectives.model import load_model, model_from_bytes

    if name.endswith(".bakeoff") and Path(name).is_file():
        return load_model(name, trust=trust)
    from ..stored import StoredStudy, names

    if (Path(name).is_file() or name.endswith(".bakeoff")) and name not in names(storage=storage):
        return load_model(name, trust=trust)
    return model_from_bytes(StoredStudy(name, storage).model_bytes(), trust=trust)


@contextmanager
def _progress_bar(*, is_wanted: bool) -> Iterator[Callable[[float, int], None]]:
    from rich.progress import Progress

    from ..terminal import console

    screen = console(stderr=True)
    hidden = not (is_wanted and screen.is_terminal)
    with Progress(console=screen, transient=True, redirect_stdout=False, disable=hidden) as bar:
        task = bar.add_task("Predicting", total=1)
        yield lambda share, rows: bar.update(task, completed=share, description=f"Predicted {rows:,} rows")
