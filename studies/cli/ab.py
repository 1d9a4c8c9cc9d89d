"""bakeoff ab: which arm of an experiment is best?"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ...objectives.problems.ab.settings import ABSettings
from .options import AsJson, with_options


@with_options("settings", ABSettings)
def ab(
    settings: dict[str, Any],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE.html", help="Write a page with the posterior plot."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Analyse an A/B test: each arm's posterior, its chance of being best, and the classical test."""
    from ...objectives.problems.ab.analysis import ab_test
    from .output import print_json, print_line, print_notes, print_table

    result = ab_test(**settings)
    print_notes(result.notes)
    if output:
        from ...objectives.output import write_file
        from ..report import findings_page

        summary = " ".join([f"{result.sentence}.", *result.warnings])
        page = findings_page(f"A/B test of {result.outcome}", summary, result.findings())
        print_notes([f"Wrote {write_file(output, page.encode(), [settings['source']])}"])
    if as_json:
        print_json(result.summary())
        return
    listing = result.listing()
    print_table(listing.columns, listing.rows)
    for line in "", *result.checks, *(f"Warning: {warning}" for warning in result.warnings), "":
        print_line(line)
    print_line(f"{result.sentence}.", bold=True)
