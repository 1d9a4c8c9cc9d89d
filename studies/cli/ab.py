"""bakeoff ab and bakeoff plan: whether to ship an arm of an experiment, and how large one must be."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ...objectives.problems.ab.settings import ABSettings, PlanSettings
from .options import AsJson, with_options


@with_options("settings", ABSettings)
def ab(
    settings: dict[str, Any],
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE.html", help="Write a page with the tables and plots."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Analyse an A/B test: ship, do not ship or keep going, with each arm's lift and posterior."""
    from ...objectives.problems.ab.analysis import ab_test
    from .output import print_json, print_line, print_notes, print_table

    result = ab_test(**settings)
    print_notes(result.notes)
    if output:
        from ...objectives.formatting import listed
        from ...objectives.output import write_file
        from ..report import findings_page

        title = (
            f"A/B test of {listed([each.name for each in result.outcomes if not each.guardrail], limit=3)}"
        )
        notes = [*result.checks, *result.notes]
        page = findings_page(
            title, f"{result.sentence}.", result.findings(), notes=notes, warnings=result.warnings
        )
        print_notes([f"Wrote {write_file(output, page.encode(), [settings['source']])}"])
    if as_json:
        print_json(result.summary())
        return
    for listing in result.listings():
        print_line(listing.title, bold=True)
        print_table(listing.columns, listing.rows)
        print_line(listing.note)
        print_line()
    for line in *result.checks, *(f"Warning: {warning}" for warning in result.warnings), "":
        print_line(line)
    print_line(f"{result.sentence}.", bold=True)


@with_options("settings", PlanSettings)
def plan(settings: dict[str, Any], as_json: AsJson = False) -> None:
    """Say how many people and days an A/B test needs, from a baseline or from earlier data."""
    from ...objectives.problems.ab.planning import plan_test
    from .output import print_json, print_line, print_notes

    result = plan_test(**settings)
    print_notes(result.notes)
    if as_json:
        print_json(result.summary())
    else:
        print_line(f"{result.sentence}.")
