"""bakeoff evaluate: what would another policy have earned on a log?"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ...objectives.formatting import with_interval
from ...objectives.problems.log.settings import EvaluationSettings
from .options import AsJson, Storage, with_options

if TYPE_CHECKING:
    from ..evaluation import PolicyValue


@with_options("settings", EvaluationSettings)
def evaluate(
    settings: dict[str, Any],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE.html",
            help="Also write an HTML page with the estimates, the checks and the plots. It opens offline.",
        ),
    ] = None,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    r"""Estimate from a log what another policy would earn.

    The log has a row for each past decision, with the action taken, its probability and its reward. The
    result is the other policy's mean reward with a 95% interval, or the reason why the log cannot tell.

    Example:
        bakeoff evaluate next_week.csv --action banner --reward click \
            --propensity propensity --policy clicks
    """
    from ..evaluation import evaluate
    from .output import print_json, print_notes

    result = evaluate(**settings, storage=storage)
    notes = list(result.notes)
    if output:
        written = result.report(output)
        notes.append(f"Wrote {written}")
    print_notes(notes)
    if as_json:
        print_json(result.summary())
    else:
        _print_evaluation(result)


def _print_evaluation(result: "PolicyValue") -> None:
    from ...algorithms.offpolicy.assessment import ESTIMATORS
    from ...objectives.problems.log.findings import checks
    from .output import print_line, print_table

    def spelt(estimate: Any) -> str:
        """An estimate to the same digits as the others, so that they can be compared."""
        if math.isnan(estimate.value):
            return "undefined"
        return with_interval(estimate.value, estimate.interval, result.logging.interval)

    least, most = result.possible
    rows = []
    for name, estimate in result.estimates.items():
        if estimate is result.value:
            remark = "headline"
        elif estimate.value < least or estimate.value > most:
            remark = "impossible"
        else:
            remark = ""
        rows.append((name, ESTIMATORS[name], spelt(estimate), remark))
    rows.append(("logging", "the log's own mean", spelt(result.logging), ""))
    print_table(["estimator", "", "mean reward (95% interval)", ""], rows)
    print_line()
    listing = checks(result)
    print_table(listing.columns, listing.rows)
    print_line()
    print_line(f"{result.headline}.", bold=True)
