"""bakeoff ab: which arm of an experiment is best?"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ...objectives.decisions.columns import ExperimentOptions, numbers_in
from .options import AsJson, options_of, reads_files, with_group


@reads_files
@with_group("experiment", options_of(ExperimentOptions))
def ab(
    file: Annotated[Path, Argument(metavar="FILE", help="One row for each participant, or see --out-of.")],
    arm: Annotated[str, Option(metavar="COL", help="Which variant the row saw.")],
    outcome: Annotated[str, Option(metavar="COL", help="Binary (0 and 1, yes and no) or any number.")],
    options: Any,
    experiment: dict[str, Any],
    control: Annotated[
        str | None, Option(metavar="ARM", help="The arm that the others are compared with.")
    ] = None,
    split: Annotated[str | None, Option(metavar="A=90,B=10", help="The planned shares; equal.")] = None,
    prior: Annotated[str | None, Option(metavar="A,B", help="The Beta prior of a rate; 1,1.")] = None,
    direction: Annotated[str, Option(metavar="maximize|minimize", help="Which way is better.")] = "maximize",
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE.html", help="Write a page with the posterior plot."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Analyse an A/B test: each arm's posterior, its chance of being best, and the classical test."""
    from ...objectives.problems.ab.analysis import ab_test
    from .output import print_json, print_line, print_notes, print_table

    result = ab_test(
        file,
        arm=arm,
        outcome=outcome,
        **experiment,
        control=control,
        split=numbers_in(split, "--split"),
        prior=numbers_in(prior, "--prior"),
        direction=direction,
        options=options,
    )
    print_notes(result.notes)
    if output:
        from ...objectives.output import write_file
        from ..report import findings_page

        summary = " ".join([f"{result.sentence}.", *result.warnings])
        page = findings_page(f"A/B test of {result.outcome}", summary, result.findings())
        print_notes([f"Wrote {write_file(output, page.encode(), [file])}"])
    if as_json:
        print_json(result.summary())
        return
    listing = result.listing()
    print_table(listing.columns, listing.rows)
    for line in "", *result.checks, *(f"Warning: {warning}" for warning in result.warnings), "":
        print_line(line)
    print_line(f"{result.sentence}.", bold=True)
