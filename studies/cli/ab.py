"""bakeoff ab: which arm of an experiment is best?"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .options import AsJson, comma_list, reads_files, with_group


def _experiment(
    success: Annotated[
        str | None, Option(metavar="VALUE", help="The outcome that counts as a success.")
    ] = None,
    out_of: Annotated[
        str | None,
        Option(metavar="COL", help="Where a row sums up many participants, the column that counts them."),
    ] = None,
    per_row: Annotated[bool, Option("--per-row", help="Take each row as one participant.")] = False,
    blank: Annotated[str | None, Option(metavar="zero|missing", help="What a blank outcome means.")] = None,
) -> dict[str, Any]:
    return dict(locals())


reads_experiment = with_group("experiment", _experiment)


def numbers_in(text: str | None, option: str) -> Any:
    """A list from "0.1,20%", or a dict from "a=0.1,b=20%"."""
    from ...objectives.errors import InputError

    if (words := comma_list(text)) is None:
        return None
    names, _, spelt = zip(*(word.rpartition("=") for word in words), strict=True) if words else ((), (), ())
    try:
        values = [float(word.removesuffix("%")) / (100 if word.endswith("%") else 1) for word in spelt]
    except ValueError:
        raise InputError(f"{option} takes numbers between commas, such as 0.1,0.2; not {text!r}.") from None
    if not any(names):
        return values
    named = dict(zip(map(str.strip, names), values, strict=True))
    if not all(named) or len(named) < len(values):
        raise InputError(f"In {option}, give every number a name of its own, or none; not {text!r}.")
    return named


@reads_files
@reads_experiment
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
