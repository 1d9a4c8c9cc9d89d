"""Verbs for logged decisions: tune log and evaluate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from .options import AsJson, Storage, comma_list, reads_files, tune_verb, with_group

if TYPE_CHECKING:
    from ...algorithms.offpolicy.intervals import Value
    from ..evaluation import PolicyValue

LogFile = Annotated[
    Path, Argument(metavar="FILE", help="The log, a row for each action taken: CSV, Parquet or Excel.")
]


def _columns(
    action: Annotated[str, Option(metavar="COL", help="The action that was taken.")],
    reward: Annotated[str, Option(metavar="COL", help="What it earned: a click or any number.")],
    propensity: Annotated[
        str | None, Option(metavar="COL", help="The probability with which it was taken.")
    ] = None,
    position: Annotated[str | None, Option(metavar="COL", help="The slot in which it was shown.")] = None,
    known: Annotated[
        str | None,
        Option("--context", metavar="A,B", help="What was known before the action; by default, the rest."),
    ] = None,
    drop: Annotated[str | None, Option(metavar="A,B", help="Columns to leave out of the context.")] = None,
    group: Annotated[
        str | None, Option(metavar="COL", help="The user or session, if rows share one.")
    ] = None,
    items: Annotated[
        Path | None, Option(metavar="FILE", help="Features of the actions, a row for each.")
    ] = None,
    estimate_propensity: Annotated[
        bool, Option("--estimate-propensity", help="Estimate the propensities, where none were logged.")
    ] = False,
) -> dict[str, Any]:
    given = dict(locals())
    del given["known"]  # A verb's `context` is Typer's own.
    return given | {"context": comma_list(known), "drop": comma_list(drop)}


names_columns = with_group("columns", _columns)


@tune_verb
@reads_files
@names_columns
def log(
    file: LogFile,
    columns: dict[str, Any],
    options: Any,
    policies: Annotated[str | None, Option(metavar="A,B", help="The contenders; by default all.")] = None,
    split_seed: Annotated[int, Option(help="The seed of the sealed rows and the folds.")] = 0,
) -> Any:
    """Find a policy that beats the one that wrote a log. With no budget it runs for 60 s."""
    from ...objectives.problems.log.problem import Log

    return Log(file, **columns, policies=comma_list(policies), split_seed=split_seed, options=options)


@reads_files
@names_columns
def evaluate(
    file: LogFile,
    policy: Annotated[
        str,
        Option(metavar="uniform|FILE|STUDY", help="FILE holds action probabilities or an exported policy."),
    ],
    columns: dict[str, Any],
    options: Any,
    estimators: Annotated[
        str | None,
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
        file, policy=policy, **columns, estimators=comma_list(estimators), options=options, storage=storage
    )
    print_notes([*result.outcome.notes, *([f"Wrote {result.report(output)}"] if output else [])])
    if as_json:
        print_json(result.summary())
    else:
        _print_evaluation(result)


def _print_evaluation(result: "PolicyValue") -> None:
    from ...objectives.formatting import number
    from ...objectives.problems.log.findings import ESTIMATOR_NAMES, checks
    from .output import print_line, print_table

    def spelt(each: "Value") -> str:
        """All to the same digits, so that they can be compared."""
        value, low, high = (number(end, result.logging.interval) for end in (each.value, *each.interval))
        return f"{value} ({low} to {high})" if value else "undefined"

    least, most = result.outcome.assessment.possible
    rows = []
    for name, each in result.estimates.items():
        remark = "impossible" if each.value < least or each.value > most else ""
        rows.append(
            (name, ESTIMATOR_NAMES[name], spelt(each), "headline" if each is result.value else remark)
        )
    rows.append(("logging", "the log's own mean", spelt(result.logging), ""))
    print_table(["estimator", "", "mean reward (95% interval)", ""], rows)
    print_line()
    print_table(["check", "value", "wanted"], checks(result.outcome.assessment))
    print_line()
    print_line(f"{result.headline}.", bold=True)
