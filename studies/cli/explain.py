"""The verb that says why the winner predicts what it does."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from ...objectives.errors import InputError
from ...objectives.read_options import ReadOptions
from .options import AsJson, Data, Storage, StudyName, Trust, with_options


@with_options("reading", ReadOptions)
def explain(
    context: typer.Context,
    name: StudyName,
    row: Annotated[int | None, Option(metavar="N", help="Explain one row; the first is 0.")] = None,
    rows: Annotated[Path | None, Option(metavar="FILE", help="Take that row from this file.")] = None,
    label: Annotated[
        str | None, Option("--class", metavar="LABEL", help="The class to explain for it.")
    ] = None,
    drop_column: Annotated[
        bool, Option("--drop-column", help="Also train without each column in turn.")
    ] = False,
    fewest: Annotated[
        bool, Option("--fewest", help="Also find the smallest set of columns that does as well.")
    ] = False,
    data: Data = None,
    time: Annotated[
        str | None, Option(metavar="30s|5m", help="The wall time to allow; more gives larger samples.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.html", help="Also write a page with the plots.")
    ] = None,
    trust: Trust = None,
    storage: Storage = None,
    as_json: AsJson = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Show which columns the winner relies on, or why one row gets its prediction."""
    from ...objectives.output import write_file
    from ..results.explaining import Explaining
    from ..results.opened import OpenStudy
    from .output import print_json, print_line, print_table

    is_one_row = row is not None or rows is not None
    if is_one_row and (drop_column or fewest):
        flag = "--fewest" if fewest else "--drop-column"
        raise InputError(f"{flag} is about the whole table, not one row. Leave out one or the other.")
    if label is not None and not is_one_row:
        raise InputError("--class chooses what to explain for one row. Name the row with --row.")
    study = OpenStudy(name, storage, trust=trust or ())
    request = Explaining(study, data=data, time=time, started=context.obj)
    if is_one_row:
        explanation = request.row(row, rows=rows, label=label, options=ReadOptions(**reading))
    else:
        explanation = request.overall(drop_column=drop_column, fewest=fewest)
    if output:
        from ..report import findings_page

        page = findings_page(
            f"{name}: explanation", explanation.summary, explanation.findings, rows=is_one_row
        )
        write_file(output, page.encode())
    if as_json:
        shown = {key: value for key, value in asdict(explanation).items() if key != "findings"}
        if output:
            shown["output"] = str(output.absolute())
        print_json(shown)
        return

    listing, lines = explanation.listing()
    print_table(listing.columns, listing.rows)
    print_line()
    for line in lines:
        print_line(line)
    print_line()
    print_line(explanation.summary, bold=True)
    if output:
        print_line(f"Wrote {output}")
