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
        Path | None, Option("--output", "-o", metavar="FILE.html", help="Write a report too.")
    ] = None,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Estimate what another policy would have earned on a log's traffic."""
    from ..evaluation import evaluate
    from .output import print_json, print_notes

    result = evaluate(**settings, storage=storage)
    print_notes([*result.notes, *([f"Wrote {result.report(output)}"] if output else [])])
    if as_json:
        print_json(result.summary())
    else:
        _print_evaluation(result)


def _print_evaluation(result: "PolicyValue") -> None:
    from ...algorithms.offpolicy.assessment import ESTIMATORS
    from ...objectives.problems.log.findings import checks
    from .output import print_line, print_table

    def spelt(each: Any) -> str:
        """All to the same digits, so that they can be compared."""
        shown = with_interval(each.value, each.interval, result.logging.interval)
        return "undefined" if math.isnan(each.value) else shown

    least, most = result.possible
    rows = []
    for name, each in result.estimates.items():
        remark = "impossible" if each.value < least or each.value > most else ""
        rows.append((name, ESTIMATORS[name], spelt(each), "headline" if each is result.value else remark))
    rows.append(("logging", "the log's own mean", spelt(result.logging), ""))
    print_table(["estimator", "", "mean reward (95% interval)", ""], rows)
    print_line()
    listing = checks(result)
    print_table(listing.columns, listing.rows)
    print_line()
    print_line(f"{result.headline}.", bold=True)
