"""The verb that puts the winner to use: predict."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .options import AsJson, Output, Storage, Trust, comma_list, reads_files


@reads_files
def predict(
    name: Annotated[str, Argument(metavar="NAME", help="A study, or an exported model file.")],
    file: Annotated[Path, Argument(metavar="FILE", help="The new rows, clips or images.")],
    options: Any,
    output: Output = None,
    keep: Annotated[
        str | None, Option(metavar="A,B", help="Columns to carry through, such as an id.")
    ] = None,
    trust: Trust = None,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Predict for new rows, in their order, as CSV to a file or to standard output."""
    from ...objectives.model import load_model
    from ...objectives.reading import write_table
    from ..stored import names
    from ..study import load
    from .output import print_json, print_notes, print_written

    if (Path(name).is_file() or name.endswith(".bakeoff")) and name not in names(storage=storage):
        model = load_model(name, trust=trust or ())
    else:
        model = load(name, storage=storage, trust=trust or ()).model
    predictions = model.predictions(file, keep=comma_list(keep) or (), options=options)
    print_notes(predictions.notes)
    if output:
        write_table(predictions.table, output)
        print_written(output, as_json=as_json, rows=len(predictions.table), notes=predictions.notes)
    elif as_json:
        print_json(predictions.table.to_dict("records"))
    else:
        write_table(predictions.table, sys.stdout)
