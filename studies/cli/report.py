"""Verbs that show a study in a browser: report and dashboard."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import AsJson, By, Data, Output, Storage, comma_list


def report(
    names: Annotated[
        list[str], Argument(metavar="NAME...", help="A study, or several of one problem to compare.")
    ],
    output: Output = None,
    rows: Annotated[bool, Option("--rows", help="Include findings that show rows of your data.")] = False,
    by: By = None,
    data: Data = None,
    explain: Annotated[bool, Option(help="Explain the winner first, if no explanation is stored.")] = True,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Write one HTML file that opens offline, NAME.html by default."""
    from ..study import load
    from .output import print_written

    first, *others = [load(name, storage=storage) for name in dict.fromkeys(names)]
    segments = comma_list(by) or ()
    path = first.report(output, against=others, rows=rows, by=segments, explain=explain, data=data)
    print_written(path, as_json=as_json)


def dashboard(
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8080,
    host: Annotated[str, Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    writable: Annotated[
        bool, Option("--writable", help="Let the dashboard edit notes, and rename or delete studies.")
    ] = False,
    artifact_dir: Annotated[
        Path | None, Option(metavar="FOLDER", help="Show the artifacts that trials stored there with Optuna.")
    ] = None,
    storage: Storage = None,
) -> None:
    """Serve a live page of the studies and Optuna's dashboard, read-only and to this machine alone."""
    from contextlib import suppress

    from ...storage.address import locate
    from ..dashboard.server import open_dashboard
    from .output import print_line, print_notes

    with open_dashboard(
        locate(storage), host=host, port=port, writable=writable, artifact_dir=artifact_dir
    ) as server:
        if not server.is_local:
            can = "read, change and delete" if writable else "read"
            print_notes([f"There is no login: whoever can reach this port can {can} the studies."])
        mode = "writable" if writable else "read-only"
        print_line(f"The dashboard is at {server.url} ({mode}). Ctrl-C stops it.")
        with suppress(KeyboardInterrupt):
            server.serve_forever()
