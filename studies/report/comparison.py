"""Several studies of one problem, side by side."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...objectives.errors import InputError
from ...objectives.formatting import duration, listed, number, with_interval
from ...storage.migrations.specs import OF_CODE
from ..verdict.closeness import is_close
from .colours import Palette
from .history import Moment, moments, progress
from .page import Panel, Section, render
from .pairing import difference, shared_evidence
from .study_data import StudyData
from .study_page import flat_settings
from .tables import Leaderboard, Mark, strips, table

# The stored facts in which two studies of one problem may differ.
_METHOD = {"--types", "--text", "--categories", "--monotone", "--calibrate"}
_EVIDENCE = {
    *("splits", "test file", "test file's weights", "--split-seed", "--group", "--order-by", "--cv"),
    *("--episodes", "--episode-seed", "split seed", "episodes", "episodes' seed"),
}
_SHORT_FACT_LENGTH = 32
"""Only facts that are shorter than this are quoted in an error."""


def comparison_page(studies: Sequence[StudyData]) -> str:
    names = [study.name for study in studies]
    aims = studies[0].aims
    if len(set(names)) < len(names):
        raise InputError(f"Studies to compare need different names, unlike {listed(names)}.")
    warnings = [warning for other in studies[1:] for warning in _differences(studies[0], other)]
    rows = list(map(_as_a_row, studies))
    is_sealed = any(row["score"] is not None for row in rows)
    key = "score" if is_sealed else "search_score"
    rows.sort(key=lambda row: (row[key] is None, aims[0].sign * (row[key] or 0)))
    if is_sealed and len(rows) > 2:
        warnings.append("The best of many studies is partly the luckiest, so expect a little less of it.")

    palette = Palette(names)
    tracks = {study.name: moments(study.in_order) for study in studies}
    by_name = {study.name: study for study in studies}
    sections = [
        Section("Verdicts", [*_gaps(rows, by_name), _verdicts(studies), *_contenders(studies, key, palette)]),
        Section("The search", [panel for aim in aims for panel in progress(tracks, aim, palette)]),
        Section("What differs", [_settings(studies, tracks)]),
    ]
    if len(aims) > 1:
        sentence = "With several aims, no one study is best"
        board = None
    else:
        sentence = _sentence(rows, key, by_name)
        board = Leaderboard(rows, palette)
    return render(
        "comparison.html",
        sections,
        title=listed(names),
        sentence=sentence,
        aim=aims[0],
        board=board,
        warnings=warnings,
    )


def _differences(first: StudyData, other: StudyData) -> Iterator[str]:
    """Refuses studies of different problems; what else differs becomes a warning."""

    def facts(spec: dict[str, Any]) -> dict[str, Any]:
        named = {"kind of problem": spec["kind"], "metric": spec["metric"], "direction": spec["directions"]}
        return named | spec["identity"]

    ours = facts(first.spec)
    theirs = facts(other.spec)
    both = f"{first.name} and {other.name}"
    evidence = []
    is_paired = shared_evidence(first, other) is not None
    for name, one in ours.items():
        another = theirs.get(name, one)
        if one == another or name == "--drop":  # A dropped column shows in the data.
            continue
        if name in _METHOD or name in first.spec.get(OF_CODE, ()):
            yield f"{both} differ in the {name.removeprefix('--')}, so a lead may come from that."
        elif name in _EVIDENCE:
            evidence.append(name)
        elif extra := _parts_of_only_one(one, another):
            yield f"Of {both}, only one has {listed(extra)}. Keep that only if it is clearly ahead."
        elif name == "data" and is_paired and first.spec["problem"].get("test"):
            yield f"{both} learnt from different data, and were tested on the same rows."
        else:
            is_short = all(
                isinstance(fact, str) and len(fact) < _SHORT_FACT_LENGTH for fact in (one, another)
            )
            quoted = f" ({one}, {another})" if is_short else ""
            raise InputError(
                f"{both} are not studies of one problem: they differ in the {name}{quoted}. "
                "Write a report on each by itself."
            )
    if evidence and not is_paired:
        yield (
            f"{both} were tested on different evidence ({', '.join(evidence)}), which alone moves a score. "
            "Conclude nothing from a lead; run both with the same split to compare them."
        )


def _parts_of_only_one(one: Any, another: Any) -> list[str]:
    """The keys of only one of two dicts, such as dropped columns, provided that all they share is equal."""
    if not (isinstance(one, dict) and isinstance(another, dict)):
        return []
    shared = one.keys() & another.keys()
    if shared and all(one[name] == another[name] for name in shared):
        return sorted(one.keys() ^ another.keys())
    return []


def _as_a_row(study: StudyData) -> dict[str, Any]:
    """The study's winner under the study's name, with the score that its verdict gives."""
    row = study.leader or study.summary["contenders"][0]
    winner = study.summary["winner"]
    if study.summary["score"] is not None:
        row = row | {key: study.summary[key] for key in ("score", "interval")}
    return row | {"name": study.name, "standing": winner or "no verdict", "trials": len(study.in_order)}


def _verdicts(studies: Sequence[StudyData]) -> Panel:
    rows = {
        study.name: f"{study.summary['sentence']}. {' '.join(study.summary['warnings'])}" for study in studies
    }
    return table("What each study concluded", ["study", "verdict"], rows.items(), size="full")


def _sentence(rows: list[dict[str, Any]], key: str, studies: Mapping[str, StudyData]) -> str:
    scored = [row for row in rows if row[key] is not None]
    if len(scored) < 2:
        return "Fewer than two of these studies have a score to compare"
    best, *others = scored
    leader = studies[best["name"]]
    score = with_interval(best[key], best["interval"])
    label = leader.aims[0].label
    if all(row[key] == best[key] for row in others):
        return f"{listed([row['name'] for row in scored])} have the same {label}, {score}"
    opening = f"{best['name']} has the best {label}, {score}"
    if key != "score":
        return f"{opening}; {others[0]['name']} follows with {number(others[0][key])}"
    standings = {row["name"]: _standing(studies[row["name"]], leader) for row in others}
    undecided = [name for name, standing in standings.items() if standing == "undecided"]
    if undecided:
        return f"{opening}, but the evidence leaves its lead over {listed(undecided)} undecided"
    tied = [name for name, standing in standings.items() if standing == "tied"]
    if tied:
        return f"{opening}, and {listed(tied)} can be only slightly worse: use whichever is simpler"
    return f"{opening}, and its lead over {listed(list(standings))} is more than chance: use it"


def _standing(rival: StudyData, leader: StudyData) -> str:
    low, high = difference(rival, leader).interval
    if leader.summary["too_thin"] or rival.summary["too_thin"]:
        return "undecided"
    if low > 0 or high < 0:
        return "worse"
    return "tied" if is_close(leader.summary, (low, high)) else "undecided"


def _gaps(rows: list[dict[str, Any]], studies: Mapping[str, StudyData]) -> list[Panel]:
    scored = [studies[row["name"]] for row in rows if row["score"] is not None]
    if len(scored) < 2:
        return []
    leader = scored[0]
    lines = []
    for rival in scored[1:]:
        gap = difference(rival, leader)
        how = "on the same evidence, one by one" if gap.is_paired else "by their intervals alone"
        lines.append([rival.name, with_interval(gap.value, gap.interval), _standing(rival, leader), how])
    columns = ["study", f"{leader.aims[0].label} less that (95% interval)", "standing", "compared"]
    return [table(f"Difference from {leader.name}", columns, lines, size="full")]


def _contenders(studies: Sequence[StudyData], key: str, palette: Palette) -> list[Panel]:
    marks: dict[str, list[Mark]] = {}
    for study in studies:
        for name, row in study.rows.items():
            if row[key] is not None:
                mark = Mark(row[key], row["interval"], palette[study.name], series=study.name)
                marks.setdefault(name, []).append(mark)
    if len(marks) < 2:
        return []
    aim = studies[0].aims[0]
    label = f"{aim.label} ({aim.better})"
    return [strips("Each contender in each study", marks, label, from_zero=False, key=palette, size="full")]


def _settings_of(study: StudyData, track: list[Moment]) -> dict[str, str]:
    seconds = max((moment.seconds for moment in track), default=0)
    return {
        "trials": f"{len(study.in_order):,}",
        "search time": duration(seconds),
        **dict(flat_settings(study.spec["problem"])),
        "contenders": ", ".join(study.spec["contenders"]),
        "sampler": study.spec["sampler"],
        "sampler's seed": str(study.spec["seed"]),
        "looks at the sealed evidence": str(study.summary["looks"]),
        **study.spec["libraries"],
    }


def _settings(studies: Sequence[StudyData], tracks: dict[str, list[Moment]]) -> Panel:
    columns = [_settings_of(study, tracks[study.name]) for study in studies]
    names = dict.fromkeys(name for column in columns for name in column)
    rows = [[name, *(column.get(name, "") for column in columns)] for name in names]
    differing = [row for row in rows if len(set(row[1:])) > 1]
    return table("Settings and effort", ["", *tracks], differing, size="full")
