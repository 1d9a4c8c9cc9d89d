"""The verb that says why the winner predicts what it does."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from ...objectives.errors import InputError
from ...objectives.formatting import number, with_interval
from ...objectives.read_options import ReadOptions
from .options import AsJson, Data, Storage, StudyName, Trust, with_options

if TYPE_CHECKING:
    from ...objectives.explaining.result import Explanation, RowExplanation

_MAX_FEATURES = 30
_Printout = tuple[dict[str, dict[str, Any]], list[str]]
"""A table's columns, each by feature, and the lines below it. The first column has all features in order."""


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
    from ..study import load
    from .output import print_json, print_line, print_table

    is_one_row = row is not None or rows is not None
    if is_one_row and drop_column:
        raise InputError("--drop-column is about the whole table, not one row. Leave out one or the other.")
    if label is not None and not is_one_row:
        raise InputError("--class chooses what to explain for one row. Name the row with --row.")
    study = load(name, storage=storage, trust=trust or ())
    common: dict[str, Any] = {"data": data, "time": time, "started": context.obj}
    if is_one_row:
        found = study.explain_row(row, rows=rows, label=label, options=ReadOptions(**reading), **common)
        columns, lines = _of_a_row(found)
    else:
        found = study.explain(drop_column=drop_column, **common)
        columns, lines = _of_the_table(found)
    if output:
        from ..report import findings_page

        page = findings_page(f"{name}: explanation", found.summary, found.findings, rows=is_one_row)
        write_file(output, page.encode())
    if as_json:
        shown = {key: value for key, value in asdict(found).items() if key != "findings"}
        return print_json(shown | ({"output": str(output.absolute())} if output else {}))
    features = list(next(iter(columns.values())))
    cells = [[each, *(column.get(each) for column in columns.values())] for each in features[:_MAX_FEATURES]]
    print_table(["column", *columns], cells)
    if len(features) > _MAX_FEATURES:
        print_line(f"... and {len(features) - _MAX_FEATURES:,} more; --json lists them all.")
    for line in "", *lines, "":
        print_line(line)
    print_line(found.summary, bold=True)
    return print_line(f"Wrote {output}") if output else None


def _of_the_table(found: "Explanation") -> _Printout:
    def written(importances: list[dict[str, Any]]) -> dict[str, str]:
        return {each["feature"]: with_interval(each["importance"], each["interval"]) for each in importances}

    columns = {
        "shuffled (95% interval)": written(found.importances),
        "dropped (95% interval)": written(found.drop_column or []),
        "mean |SHAP|": {each["feature"]: number(each["mean_absolute"]) for each in found.shap_importances},
        "share of gain": {each["feature"]: f"{each['share']:.1%}" for each in found.tree_importances},
        " ": {each["feature"]: "inflated" for each in found.tree_importances if each["inflated"]},
    }
    lines = [found.method, *found.notes]
    if found.shap_scale:
        lines.append(f"SHAP values are on the scale of: {found.shap_scale}.")
    if columns[" "]:
        lines.append("Inflated: the column's many values win it more gain than unseen rows bear out.")
    return columns, lines


def _of_a_row(found: "RowExplanation") -> _Printout:
    values = {name: "(missing)" if value is None else value for name, value in found.values.items()}
    columns = {"value": dict.fromkeys(found.shap) | values}
    for title, effects in (
        ("SHAP", found.shap),
        ("LIME per unit", found.lime),
        ("LIME per std. dev.", found.lime_effects),
    ):
        columns[title] = {name: number(value, signed=True) for name, value in effects.items()}
    base, total = number(found.base_value), number(found.prediction - found.base_value, signed=True)
    sums = f"{found.scale}: base value {base}, SHAP values {total}, prediction {number(found.prediction)}."
    return columns, [sums, *found.notes]
