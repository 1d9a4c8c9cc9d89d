"""Several studies of one problem, side by side."""

import re
from collections.abc import Sequence
from typing import Any

from ...objectives.errors import InputError
from ...objectives.formatting import duration, listed, number, with_interval
from .board import board
from .colours import Palette
from .drawing.tables import Mark, strips, table
from .history import moments, progress
from .page import render
from .panel import Panel, Section
from .provenance import settings
from .study_data import StudyData

# Facts of a problem's identity in which two studies of it may differ.
_OF_THE_METHOD = re.compile(r"code$|^settings of|^--(text|categories|monotone|calibrate)$")
_OF_THE_EVIDENCE = re.compile(r"seed|split|^test file|episodes|^--(group|order-by|cv)$")


def comparison_page(studies_data: Sequence[StudyData]) -> str:
    first = studies_data[0]
    if len({each.name for each in studies_data}) < len(studies_data):
        raise InputError(
            f"Studies to compare need different names, unlike {listed([each.name for each in studies_data])}."
        )
    warnings = [warning for other in studies_data[1:] for warning in _differences(first, other)]
    aim, palette = first.aims[0], Palette(each.name for each in studies_data)
    rows = [_as_a_row(each) for each in studies_data]
    key = "score" if any(row["score"] is not None for row in rows) else "search_score"
    rows.sort(key=lambda row: (row[key] is None, aim.sign * (row[key] or 0)))
    if key == "score" and len(rows) > 2:
        warnings.append("The best of many studies is partly the luckiest, so expect a little less of it.")
    timelines = {each.name: moments([trial for _, trial in each.in_order]) for each in studies_data}
    sections = [
        Section("Verdicts", [_verdicts(studies_data), *_contenders(studies_data, key, palette)]),
        Section("The search", [plot for each in first.aims for plot in progress(timelines, each, palette)]),
        Section("What differs", [_settings(studies_data, timelines)]),
    ]
    has_one_aim = len(first.aims) == 1
    sentence = _sentence(rows, key, aim.label) if has_one_aim else "With several aims, no one study is best"
    return render(
        "comparison.html",
        title=listed([each.name for each in studies_data]),
        sentence=f"{sentence}.",
        aim=aim,
        board=board(rows, palette, baseline=None) if has_one_aim else None,
        warnings=warnings,
        sections=[section for section in sections if section.panels],
    )


def _differences(first: StudyData, other: StudyData) -> list[str]:
    """Refuses studies of different problems; what else differs becomes a warning."""

    def facts(spec: dict[str, Any]) -> dict[str, Any]:
        named = {"kind of problem": spec["kind"], "metric": spec["metric"], "direction": spec["directions"]}
        return named | spec["identity"]

    ours, theirs = facts(first.spec), facts(other.spec)
    both, warnings, evidence = f"{first.name} and {other.name}", [], []
    # What --drop changes shows in the data.
    for name in (name for name in ours if name != "--drop" and ours[name] != theirs.get(name, ours[name])):
        one, another = ours[name], theirs[name]
        if _OF_THE_METHOD.search(name):
            warnings.append(f"{both} differ in the {name.removeprefix('--')}, so a lead may come from that.")
        elif _OF_THE_EVIDENCE.search(name):
            evidence.append(name)
        elif extra := _parts_of_only_one(one, another):
            warnings.append(
                f"Of {both}, only one has {listed(extra)}. Keep that only if it is clearly ahead."
            )
        else:
            is_short = all(isinstance(each, str) and len(each) < 32 for each in (one, another))
            raise InputError(
                f"{both} are not studies of one problem: they differ in the {name}"
                f"{f' ({one}, {another})' if is_short else ''}. Write a report on each by itself."
            )
    if evidence:
        warnings.append(
            f"{both} were tested on different evidence ({', '.join(evidence)}), which alone moves a score. "
            "Conclude nothing from a lead; run both with the same split to compare them."
        )
    return warnings


def _parts_of_only_one(one: Any, another: Any) -> list[str]:
    """Such as the columns that one study dropped, provided that all they share is equal."""
    if not (isinstance(one, dict) and isinstance(another, dict)):
        return []
    shared = one.keys() & another.keys()
    is_same = bool(shared) and all(one[name] == another[name] for name in shared)
    return sorted(one.keys() ^ another.keys()) if is_same else []


def _as_a_row(study_data: StudyData) -> dict[str, Any]:
    """The study's winner, under the study's name."""
    winner = study_data.summary["winner"]
    row = (study_data.leader or study_data.rows[0]) | {
        "name": study_data.name,
        "standing": winner or "no verdict",
    }
    return row | {"trials": len(study_data.in_order)}


def _sentence(rows: list[dict[str, Any]], key: str, label: str) -> str:
    if len(scored := [row for row in rows if row[key] is not None]) < 2:
        return "Fewer than two of these studies have a score to compare"
    best, *others = scored
    score = with_interval(best[key], best["interval"])
    if all(row[key] == best[key] for row in others):
        return f"{listed([row['name'] for row in (best, *others)])} have the same {label}, {score}"
    opening = f"{best['name']} has the best {label}, {score}"
    if not best["interval"]:
        return f"{opening}; {others[0]['name']} follows with {number(others[0][key])}"
    low, high = best["interval"]
    close = [
        row["name"]
        for row in others
        if not row["interval"] or (row["interval"][0] <= high and low <= row["interval"][1])
    ]
    if close:
        return f"{opening}, but its lead over {listed(close)} may be chance: use whichever is simpler"
    return f"{opening}, and no other study's interval reaches its own: use it"


def _verdicts(studies_data: Sequence[StudyData]) -> Panel:
    rows = [
        [each.name, " ".join([f"{each.summary['sentence']}.", *each.summary["warnings"]])]
        for each in studies_data
    ]
    return table("What each study concluded", ["study", "verdict"], rows, size="full")


def _contenders(studies_data: Sequence[StudyData], key: str, palette: Palette) -> list[Panel]:
    marks: dict[str, list[Mark]] = {}
    for each in studies_data:
        for row in each.rows:
            if row[key] is not None:
                marks.setdefault(row["name"], []).append(
                    Mark(row[key], row["interval"], palette.colour(each.name), series=each.name)
                )
    aim = studies_data[0].aims[0]
    content = strips(marks, lines={}, label=f"{aim.label} ({aim.better})")
    colours = [(each.name, palette.colour(each.name)) for each in studies_data]
    panel = Panel(
        title="Each contender in each study", view="ranked", content=content, key=colours, size="full"
    )
    return [panel] if len(marks) > 1 else []


def _settings(studies_data: Sequence[StudyData], timelines: dict[str, Any]) -> Panel:
    columns = [
        {
            "trials": f"{len(each.in_order):,}",
            "search time": duration(max((moment.seconds for moment in timelines[each.name]), default=0)),
            **dict(settings(each.spec["problem"])),
            "contenders": ", ".join(each.spec["contenders"]),
            "sampler": each.spec["sampler"],
            "sampler's seed": str(each.spec["seed"]),
            "looks at the sealed evidence": str(each.summary["looks"]),
            **each.spec["libraries"],
        }
        for each in studies_data
    ]
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [[name, *(column.get(name, "") for column in columns)] for name in names]
    differing = [row for row in rows if len(set(row[1:])) > 1]
    return table("Settings and effort", ["", *(each.name for each in studies_data)], differing, size="full")
