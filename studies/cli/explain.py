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
    row: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Explain the prediction for the row of this number, counting from 0. By default the model "
            "is explained as a whole.",
        ),
    ] = None,
    rows: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Take the row to explain from this table, instead of the study's own data. If it has just "
            "one row, --row may be left out.",
        ),
    ] = None,
    label: Annotated[
        str | None,
        Option(
            "--class",
            metavar="LABEL",
            help="The class whose probability to explain for that row. By default the second of two "
            "classes, or the predicted one of more.",
        ),
    ] = None,
    drop_column: Annotated[
        bool,
        Option(
            "--drop-column",
            help="Also train the model again without each column in turn, to measure what the column adds. "
            "This takes longer.",
        ),
    ] = False,
    fewest: Annotated[
        bool,
        Option(
            "--fewest",
            help="Also find the smallest set of columns with which the model does as well, by training it "
            "again on ever fewer.",
        ),
    ] = False,
    data: Data = None,
    time: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="How long the explanation may take, such as 30s or 5m; more time gives larger samples and "
            "surer figures. By default up to about 14s once the data is read, and more for training "
            "again.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE.html",
            help="Also write an HTML page with the plots. It opens offline.",
        ),
    ] = None,
    trust: Trust = None,
    storage: Storage = None,
    as_json: AsJson = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Show what a table's model relies on, or explain one row.

    By default this ranks the columns by how much the winning model needs them. With --row it shows how much
    each column moved that row's prediction. It reads the study's data again.

    Example:
        bakeoff explain loans -o why.html
        bakeoff explain loans --rows applicants.csv --row 2
    """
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
