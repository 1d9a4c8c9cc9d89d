"""Results on standard output, notes on standard error."""

import json
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...objectives.formatting import cell, number
from .. import terminal
from ..plain import plain
from ..verdict.record import leaderboard_columns

if TYPE_CHECKING:
    from ..stored import StoredStudy

_MAX_PARETO_ROWS = 30


def print_json(value: Any) -> None:
    print(json.dumps(plain(value), indent=2, allow_nan=False))


def print_json_records(parts: Iterable[list[Any]]) -> None:
    """One list, printed as its parts come."""
    for count, part in enumerate(parts):
        print("," if count else "[", json.dumps(plain(part), indent=2)[1:-2], sep="", end="")
    print("\n]")


def print_line(text: str = "", *, bold: bool = False) -> None:
    console = terminal.console()
    # A terminal would break the line anywhere, inside a number too.
    fits = max(map(len, text.split()), default=0) <= console.width
    console.print(
        terminal.safe(text), style="bold" if bold else None, soft_wrap=not (console.is_terminal and fits)
    )


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], *, optional: Sequence[str] = ()
) -> None:
    """In a narrow terminal the `optional` columns give way, in that order, so that rows do not wrap."""
    console, cells = terminal.console(), [list(row) for row in rows]
    for name in optional:
        unbounded = console.options.update_width(10_000)
        if console.measure(terminal.table(columns, cells), options=unbounded).maximum > console.width:
            for row in cells:
                row[columns.index(name)] = None
    console.print(terminal.table(columns, cells), soft_wrap=False)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        terminal.console(stderr=True).print(terminal.safe(note))


def print_result(sentence: str, *, as_json: bool, **facts: Any) -> None:
    if as_json:
        print_json(facts)
    else:
        print_line(sentence)


def print_written(path: Path, *, as_json: bool, **facts: Any) -> None:
    print_result(f"Wrote {path}", as_json=as_json, output=str(path.absolute()), **facts)


def print_study(study: "StoredStudy", *, as_json: bool) -> None:
    shown = study.summary()
    if as_json:
        return print_json(shown)
    if (front := shown["pareto"]) is not None:
        label = "{contender} {number}" if len(shown["contenders"]) > 1 else "{number}"
        rows = [(label.format(**row), *map(number, row["values"]), _settings(row["params"])) for row in front]
        aims = map(" ".join, zip_longest(shown["directions"], shown["metric_names"], fillvalue=""))
        print_table(["trial", *aims, "parameters"], rows[:_MAX_PARETO_ROWS])
        if len(rows) > _MAX_PARETO_ROWS:
            print_line(f"... and {len(rows) - _MAX_PARETO_ROWS:,} more; --json lists them all.")
    else:
        columns = leaderboard_columns(shown)
        print_table(
            list(columns), zip(*columns.values(), strict=True), optional=["1k rows", "default", "trials"]
        )
    print_line()
    if shown["winner"] and (params := shown["contenders"][0]["params"]):
        print_line(f"{shown['winner']}: {_settings(params)}")
    counts = ", ".join(f"{count:,} {state}" for state, count in shown["trials"].items() if count) or "none"
    looks = "once" if shown["looks"] == 1 else f"{shown['looks']} times"
    evidence = f" Scored on {shown['evidence']}, looked at {looks}." if shown["looks"] else ""
    print_line(f"Trials: {counts}.{evidence}")
    if shown["winner"] and shown["score"] != shown["contenders"][0]["score"]:
        print_line("The table compares fits on the folds. The shipped model has learnt from more rows.")
    for warning in shown["warnings"]:
        print_line(f"Warning: {warning}")
    print_line()
    return print_line(shown["sentence"] + ".", bold=True)


def _settings(params: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value if value is None else cell(value)}" for name, value in params.items())
