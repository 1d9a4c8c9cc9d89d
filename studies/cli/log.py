"""bakeoff evaluate: what would another policy have earned on a log?"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ...objectives.decisions.columns import LogColumns
from ...objectives.formatting import with_interval
from .options import AsJson, Storage, comma_list, options_of, reads_files, with_group

if TYPE_CHECKING:
    from ..evaluation import PolicyValue


@reads_files
@with_group("columns", options_of(LogColumns))
def evaluate(
    file: Annotated[Path, Argument(metavar="FILE", help="The log, with a row for each action taken.")],
    policy: Annotated[
        str,
        Option(metavar="uniform|FILE|STUDY", help="FILE holds action probabilities or an exported policy."),
    ],
    columns: dict[str, Any],
    options: Any,
    items: Annotated[
        Path | None, Option(metavar="FILE", help="Features of the actions, a row for each.")
    ] = None,
    estimators: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="By default all; ips,snips needs no reward model and is quick."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE.html", help="Write a report too.")
    ] = None,
    storage: Storage = None,
    as_json: AsJson = False,
) -> None:
    """Estimate what another policy would have earned on a log's traffic."""
    from ..evaluation import evaluate
    from .output import print_json, print_notes

    result = evaluate(
        file,
        policy=policy,
        **columns,
        items=items,
        estimators=comma_list(estimators),
        options=options,
        storage=storage,
    )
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
        rows.append((name, ESTIMATORS[name][0], spelt(each), "headline" if each is result.value else remark))
    rows.append(("logging", "the log's own mean", spelt(result.logging), ""))
    print_table(["estimator", "", "mean reward (95% interval)", ""], rows)
    print_line()
    print_table(["check", "value", "wanted"], checks(result))
    print_line()
    print_line(f"{result.headline}.", bold=True)
