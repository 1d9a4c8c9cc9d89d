"""Results on standard output, notes on standard error."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...objectives.formatting import cell, number
from .. import terminal
from ..plain import plain
from ..verdict.front import aim_names, spread
from ..verdict.record import leaderboard_columns, other_findings

if TYPE_CHECKING:
    from ..records.stored import StoredStudy

_PARETO_ROWS, _IMPORTANCES = 20, 5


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


def print_study(study: "StoredStudy", *, as_json: bool, where: Sequence[str] = ()) -> None:
    shown = study.summary(where=where)
    if as_json:
        return print_json(shown)
    if shown["pareto"] is not None:
        _print_front(shown)
    else:
        columns = leaderboard_columns(shown)
        print_table(
            list(columns), zip(*columns.values(), strict=True), optional=["1k rows", "default", "trials"]
        )
    print_line()
    if shown["winner"] and (winner := shown["contenders"][0])["params"]:
        best = shown["best_trial"]
        trial = f", trial {best['number']}" if best and best["contender"] == shown["winner"] else ""
        print_line(f"{shown['winner']}{trial}: {_settings(winner['params'])}")
    if folder := shown["trial_dir"]:
        whose = f"The {'pick' if 'pick' in shown else 'knee'}'s" if shown["pareto"] else "Its"
        terminal.console().print(terminal.safe(f"{whose} folder: {folder}"), soft_wrap=True)
    counts = ", ".join(f"{count:,} {state}" for state, count in shown["trials"].items() if count) or "none"
    looks = "once" if shown["looks"] == 1 else f"{shown['looks']} times"
    evidence = f" Scored on {shown['evidence']}, looked at {looks}." if shown["looks"] else ""
    print_line(f"Trials: {counts}.{evidence}")
    if shown["winner"] and shown["score"] != shown["contenders"][0]["score"]:
        print_line("The table compares fits on the folds. The shipped model has learnt from more rows.")
    for line in [*other_findings(shown), *_lessons(shown)]:
        print_line(line)
    for warning in shown["warnings"]:
        print_line(f"Warning: {warning}")
    print_line()
    if pick := shown.get("pick"):
        chosen = f"With {' and '.join(where)}, pick trial {_label(pick, shown)}"
        return print_line(f"{chosen}: {_settings(pick['params'])}.", bold=True)
    return print_line(shown["sentence"] + ".", bold=True)


def _print_front(shown: dict[str, Any]) -> None:
    front, mark = shown["pareto"], "pick" if "pick" in shown else "knee"
    rows = [
        (
            _label(row, shown),
            mark if row == shown[mark] else "",
            *map(number, row["values"]),
            _settings(row["params"]),
        )
        for row in spread(front, _PARETO_ROWS, shown[mark])
    ]
    aims = map(" ".join, zip(shown["directions"], aim_names(shown), strict=True))
    print_table(["trial", "", *aims, "parameters"], rows)
    if len(rows) < len(front):
        print_line(
            f"{len(rows)} of {len(front):,}, from end to end; --where picks one, and --json lists all."
        )


def _label(row: dict[str, Any], shown: dict[str, Any]) -> str:
    return f"{row['contender']} {row['number']}" if len(shown["contenders"]) > 1 else str(row["number"])


def _lessons(shown: dict[str, Any]) -> Iterator[str]:
    """What the search has learnt. A range to widen is among the warnings."""
    if found := shown["parameter_importances"]:
        name, shares = found["contender"], list(found["shares"].items())
        row = next(row for row in shown["contenders"] if row["name"] == name)
        leading = [f"{key} {share:.0%}" for key, share in shares[:_IMPORTANCES] if share >= 0.005]
        if len(row["params"] or ()) > 1 or leading or shown["pareto"]:
            whose = f" to {name}" if len(shown["contenders"]) > 1 else ""
            whose += f" for {aim_names(shown)[0]}" if shown["pareto"] else ""
            figures = f"{', '.join(leading)}. " if leading else ""
            yield f"What matters{whose}: {figures}{found['note']}"
    for limit in shown["at_limits"]:
        if not limit["wider"]:
            end = cell(limit["range"][limit["end"] == "high"])
            yield f"The best value of {limit['parameter']} is at {end}, which looks like its natural limit."
    if shown["outlook"]:
        yield shown["outlook"]["sentence"]


def _settings(params: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value if value is None else cell(value)}" for name, value in params.items())
