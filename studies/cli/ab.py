"""bakeoff ab and bakeoff plan: whether to ship an arm of an experiment, and how large one must be."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ...objectives.problems.ab.settings import ABSettings, PlanSettings
from .options import AsJson, with_options

if TYPE_CHECKING:
    from ...objectives.problems.ab.result import ABTest

_OUTCOMES_IN_A_TITLE = 3


@with_options("settings", ABSettings)
def ab(
    settings: dict[str, Any],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE.html",
            help="Also write an HTML page with the decision, the tables and the plots. It opens offline.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Analyse an A/B test, and say whether to ship.

    Each variant, called an arm, is compared with the control on each outcome. The answer is ship, do not
    ship or keep going, with each arm's lift and its interval. Nothing is stored.

    Example:
        bakeoff ab experiment.csv --arm page --outcome bought
        bakeoff ab shop.csv --arm checkout --outcome revenue --guardrail errors:min
    """
    from ...objectives.problems.ab.analysis import ab_test
    from .output import print_json, print_notes

    result = ab_test(**settings)
    print_notes(result.notes)
    if output:
        written = _write_page(result, output, settings["source"])
        print_notes([f"Wrote {written}"])
    if as_json:
        print_json(result.summary())
    else:
        _print_analysis(result)


def _write_page(result: "ABTest", output: Path, source: Any) -> Path:
    from ...objectives.formatting import listed
    from ...objectives.output import write_file
    from ..report import findings_page

    outcomes = [outcome.name for outcome in result.outcomes if not outcome.guardrail]
    title = f"A/B test of {listed(outcomes, limit=_OUTCOMES_IN_A_TITLE)}"
    notes = [*result.checks, *result.notes]
    page = findings_page(
        title, f"{result.sentence}.", result.findings(), notes=notes, warnings=result.warnings
    )
    return write_file(output, page.encode(), [source])


def _print_analysis(result: "ABTest") -> None:
    from .output import print_line, print_table

    for listing in result.listings():
        print_line(listing.title, bold=True)
        print_table(listing.columns, listing.rows)
        print_line(listing.note)
        print_line()
    for check in result.checks:
        print_line(check)
    for warning in result.warnings:
        print_line(f"Warning: {warning}")
    print_line()
    print_line(f"{result.sentence}.", bold=True)


@with_options("settings", PlanSettings)
def plan(settings: dict[str, Any], as_json: AsJson = False) -> None:
    """Say how many people and days an A/B test needs.

    Give the present rate as --baseline, or a file of earlier data with its --outcome. Then give the
    smallest change worth finding, as --lift or --difference. The plan is for the intervals by which bakeoff
    ab decides.

    Example:
        bakeoff plan --baseline 10% --lift 5% --per-day 1000
        bakeoff plan last_month.csv --outcome revenue --unit user_id --lift 15%
    """
    from ...objectives.problems.ab.planning import plan_test
    from .output import print_json, print_line, print_notes

    result = plan_test(**settings)
    print_notes(result.notes)
    if as_json:
        print_json(result.summary())
    else:
        print_line(f"{result.sentence}.")
