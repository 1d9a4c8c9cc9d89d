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

_PARETO_ROWS = 20
_IMPORTANCES = 5
_LEAST_IMPORTANCE = 0.005
"""A smaller share would be printed as 0%."""
_UNBOUNDED_WIDTH = 10_000


def print_json(value: Any) -> None:
    print(json.dumps(plain(value), indent=2, allow_nan=False))


def print_json_records(parts: Iterable[list[Any]]) -> None:
    """Print one JSON list, a part at a time as the parts come."""
    # Nothing is printed before the first part has come, in case the input is refused.
    has_begun = False
    for part in filter(None, parts):
        without_brackets = json.dumps(plain(part), indent=2)[1:-2]
        print("," if has_begun else "[", without_brackets, sep="", end="")
        has_begun = True
    print("\n]" if has_begun else "[]")


def print_line(text: str = "", *, bold: bool = False) -> None:
    console = terminal.console()
    # A terminal would break the line anywhere, inside a number too.
    longest_word = max(map(len, text.split()), default=0)
    wraps_at_words = console.is_terminal and longest_word <= console.width
    style = "bold" if bold else None
    console.print(terminal.safe(text), style=style, soft_wrap=not wraps_at_words)


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[Any]], *, optional: Sequence[str] = ()
) -> None:
    """In a narrow terminal the `optional` columns give way, in that order, so that rows do not wrap."""
    console = terminal.console()
    cells = [list(row) for row in rows]
    for name in optional:
        unbounded = console.options.update_width(_UNBOUNDED_WIDTH)
        width = console.measure(terminal.table(columns, cells), options=unbounded).maximum
        if width > console.width:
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
    """Print the leaderboard or the Pareto front, then the findings and warnings, and last the verdict."""
    shown = study.summary(where=where)
    if as_json:
        print_json(shown)
        return

    if shown["pareto"] is not None:
        _print_front(shown)
    else:
        _print_leaderboard(shown)
    print_line()
    _print_winner(shown)
    _print_evidence(shown)
    for line in [*other_findings(shown), *_lessons(shown)]:
        print_line(line)
    for warning in shown["warnings"]:
        print_line(f"Warning: {warning}")
    print_line()
    if pick := shown.get("pick"):
        chosen = f"With {' and '.join(where)}, pick trial {_label(pick, shown)}"
        print_line(f"{chosen}: {_settings(pick['params'])}.", bold=True)
    else:
        print_line(shown["sentence"] + ".", bold=True)


def _print_leaderboard(shown: dict[str, Any]) -> None:
    columns = leaderboard_columns(shown)
    rows = zip(*columns.values(), strict=True)
    print_table(list(columns), rows, optional=["1k rows", "default", "trials"])


def _print_winner(shown: dict[str, Any]) -> None:
    """Print the winner's settings and its folder, where it has them."""
    winner = shown["winner"]
    params = shown["contenders"][0]["params"] if winner else None
    if params:
        best = shown["best_trial"]
        trial = f", trial {best['number']}" if best and best["contender"] == winner else ""
        print_line(f"{winner}{trial}: {_settings(params)}")
    if folder := shown["trial_dir"]:
        whose = f"The {_mark(shown)}'s" if shown["pareto"] else "Its"
        terminal.console().print(terminal.safe(f"{whose} folder: {folder}"), soft_wrap=True)


def _print_evidence(shown: dict[str, Any]) -> None:
    counts = ", ".join(f"{count:,} {state}" for state, count in shown["trials"].items() if count)
    line = f"Trials: {counts or 'none'}."
    if looks := shown["looks"]:
        times = "once" if looks == 1 else f"{looks} times"
        line += f" Scored on {shown['evidence']}, looked at {times}."
    print_line(line)
    if shown["winner"] and shown["score"] != shown["contenders"][0]["score"]:
        print_line("The table compares fits on the folds. The shipped model has learnt from more rows.")
    if shown["winner"] and (shown["split"] or {}).get("by") == "time":
        print_line(
            "The verdict's interval and any prediction intervals allow for how much past periods differed."
        )


def _mark(shown: dict[str, Any]) -> str:
    """Which trial of a Pareto front is singled out: the pick of --where, or else the knee."""
    return "pick" if "pick" in shown else "knee"


def _print_front(shown: dict[str, Any]) -> None:
    front = shown["pareto"]
    mark = _mark(shown)
    rows = []
    for trial in spread(front, _PARETO_ROWS, shown[mark]):
        remark = mark if trial == shown[mark] else ""
        rows.append((_label(trial, shown), remark, *map(number, trial["values"]), _settings(trial["params"])))
    aims = [
        f"{direction} {aim}" for direction, aim in zip(shown["directions"], aim_names(shown), strict=True)
    ]
    print_table(["trial", "", *aims, "parameters"], rows)
    if len(rows) < len(front):
        print_line(
            f"{len(rows)} of {len(front):,}, from end to end; --where picks one, and --json lists all."
        )


def _label(row: dict[str, Any], shown: dict[str, Any]) -> str:
    """A trial's number, after its contender's name where several race."""
    if len(shown["contenders"]) > 1:
        return f"{row['contender']} {row['number']}"
    return str(row["number"])


def _lessons(shown: dict[str, Any]) -> Iterator[str]:
    """What the search has learnt. A range to widen is among the warnings."""
    if sentence := _what_matters(shown):
        yield sentence
    for limit in shown["at_limits"]:
        if not limit["wider"]:
            low, high = limit["range"]
            end = high if limit["end"] == "high" else low
            parameter = limit["parameter"]
            yield f"The best value of {parameter} is at {cell(end)}, which looks like its natural limit."
    if shown["outlook"]:
        yield shown["outlook"]["sentence"]


def _what_matters(shown: dict[str, Any]) -> str | None:
    """A sentence on the parameters' importances, if there is anything to say."""
    importances = shown["parameter_importances"]
    if not importances:
        return None
    name = importances["contender"]
    row = next(row for row in shown["contenders"] if row["name"] == name)
    shares = list(importances["shares"].items())[:_IMPORTANCES]
    leading = [f"{parameter} {share:.0%}" for parameter, share in shares if share >= _LEAST_IMPORTANCE]
    has_several_parameters = len(row["params"] or ()) > 1
    if not (has_several_parameters or leading or shown["pareto"]):
        return None

    heading = "What matters"
    if len(shown["contenders"]) > 1:
        heading += f" to {name}"
    if shown["pareto"]:
        heading += f" for {aim_names(shown)[0]}"
    figures = f"{', '.join(leading)}. " if leading else ""
    return f"{heading}: {figures}{importances['note']}"


def _settings(params: dict[str, Any]) -> str:
    pairs = []
    for name, value in params.items():
        text = "None" if value is None else cell(value)
        pairs.append(f"{name}={text}")
    return ", ".join(pairs)
