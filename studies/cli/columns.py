"""The verb that shows how a table's columns are read and used."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ...objectives.errors import InputError
from ...objectives.read_options import ReadOptions
from .options import AsJson, Storage, with_options


@with_options("reading", ReadOptions)
def columns(
    source: Annotated[
        str,
        Argument(
            metavar="FILE|NAME",
            help="A table to inspect, or the name of a study to see how it read its table.",
        ),
    ],
    target: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="The column that you mean to predict. Columns that give it away are then pointed out too.",
        ),
    ] = None,
    types: Annotated[
        str | None,
        Option(
            metavar="A=number,B=category",
            help="Try these types for the columns that you name: number, date, category, text, image, sound "
            "or ignore. The other columns' types are inferred.",
        ),
    ] = None,
    storage: Storage = None,
    as_json: AsJson = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Show how each column of a table is read and used.

    For each column this prints the type, the format and the role that tune table would give it, with the
    reason. Nothing is tuned or stored.

    Example:
        bakeoff columns orders.csv --target returned
        bakeoff columns orders.csv --types seller=category,review=text
    """
    from ...objectives.problems.table.planning import plan_columns
    from ..records.stored import names
    from ..study import load
    from .output import print_json, print_table

    if not Path(source).is_file() and source in names(storage=storage):
        if target or types:
            raise InputError("A study keeps its plan. To try another, name its file.")
        plan = load(source, storage=storage).column_plan
    else:
        plan = plan_columns(source, target, types=types, options=ReadOptions(**reading))
    table = plan.to_frame()
    if as_json:
        print_json(table.to_dict("records"))
    else:
        print_table(list(table), table.to_numpy().tolist())
