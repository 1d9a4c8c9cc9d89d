"""Verbs that show a study in a browser: report and dashboard."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import AsJson, By, Data, Storage, comma_list


def report(
    names: Annotated[
        list[str],
        Argument(
            metavar="NAME...",
            help="The study's name. Name several studies of the same problem to compare them.",
        ),
    ],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE.html",
            help="The file to write. By default NAME.html, or A-vs-B.html for a comparison.",
        ),
    ] = None,
    rows: Annotated[
        bool,
        Option(
            "--rows",
            help="Include findings that show your own rows, clips or images, such as the worst mistakes. By "
            "default they are left out, so that the report can be shared.",
        ),
    ] = False,
    by: By = None,
    data: Data = None,
    explain: Annotated[
        bool,
        Option(
            help="For a table, work out which columns the winner relies on, unless that is already stored. "
            "This reads the data again, and --no-explain skips it."
        ),
    ] = True,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Write a study's results as one HTML page.

    The page has the verdict, the leaderboard and the plots, and opens offline. A study that is running or
    was stopped gets a report on its trials so far.

    Example:
        bakeoff report loans
        bakeoff report january february -o compared.html
    """
    from ..study import load
    from .output import print_written

    first, *others = [load(name, storage=storage) for name in dict.fromkeys(names)]
    segments = comma_list(by) or ()
    path = first.report(output, against=others, rows=rows, by=segments, explain=explain, data=data)
    print_written(path, as_json=as_json)


def dashboard(
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The port to listen on; 0 takes any free one.")
    ] = 8080,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="The address to listen on. The default admits only this machine. With another, anyone who "
            "can reach the port gets in, as there is no login.",
        ),
    ] = "127.0.0.1",
    writable: Annotated[
        bool,
        Option(
            "--writable",
            help="Let visitors edit notes, and rename or delete studies. By default the dashboard is "
            "read-only.",
        ),
    ] = False,
    artifact_dir: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="The folder in which your trials stored files with Optuna's upload_artifact, so that the "
            "dashboard can show them. By default none are shown.",
        ),
    ] = None,
    storage: Storage = None,
) -> None:
    """Watch the studies live in a browser.

    This serves a page of all studies in the database, together with Optuna's dashboard, and prints its
    address. It runs until you press Ctrl-C.

    Example:
        bakeoff dashboard
        bakeoff dashboard --port 8081 --storage archive.db
    """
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
