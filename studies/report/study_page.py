"""The report on one study."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, islice, pairwise
from typing import Any

from ...objectives.findings import Chart, Series
from ...storage.optuna_adapter.trials import id_of
from ..plain import plain
from ..search.results import is_scored
from ..verdict import front as fronts
from ..verdict.observed import front_rows, pareto_front
from .answers import answers, as_sentence, headline
from .colours import GREY, translucent
from .contenders import contender_sections
from .findings import draw, sections_of
from .history import search_panels
from .page import Panel, Section, render
from .plots import axis, markers, plot, rings, shortened, thinned, trial_hover
from .study_data import StudyData
from .tables import Leaderboard, Mark, scale_near_first, strips, table

_MAX_FEATURES = 8
_SECRET_NAME = r"[\w.-]*(?:token|secret|password|passwd|api[-_]?key|access[-_]?key)"
_MAX_PARETO_PLOTS, _MAX_PARETO_POINTS, _MAX_PARETO_ROWS = 6, 1500, 10


def study_page(study: StudyData, *, rows: bool = False) -> str:
    findings, is_race = _findings(study), _is_race(study)
    sections = _sections(study, rows=rows)
    return render(
        "study.html",
        sections,
        title=study.name,
        study=study.summary,
        target=study.target,
        headline=headline(study),
        sentence=as_sentence(study),
        answers=answers(study),
        aim=study.aims[0],
        board=Leaderboard(study.summary["contenders"], study.palette, study.baseline) if is_race else None,
        features=_top_features(study),
        left_out=0 if rows else sum(finding["raw_rows"] for finding in findings),
    )


def all_sections(study: StudyData) -> list[Section]:
    """With the first screen's plots as one more."""
    board = Leaderboard(study.summary["contenders"], study.palette, study.baseline)
    marks = {row["name"]: row["marks"] for row in board.rows if row["marks"]}
    first = [strips("Contenders", marks, study.aims[0].label, from_zero=False)] if _is_race(study) else []
    return [Section("", [*first, *filter(None, [_top_features(study)])]), *_sections(study, rows=True)]


def _findings(study: StudyData) -> list[dict[str, Any]]:
    return [*study.findings, *(study.explanation.findings if study.explanation else ())]


def _is_race(study: StudyData) -> bool:
    """With several aims, no one score ranks the contenders."""
    return not study.aims[1:] and (len(study.rows) > 1 or study.summary["score"] is not None)


def _sections(study: StudyData, *, rows: bool) -> list[Section]:
    search, contenders = Section("The search", search_panels(study)), contender_sections(study)
    return [
        Section("The trade-off", _trade_off(study)),
        Section("The comparison", [*_differences(study), *_speeds(study)]),
        *sections_of(_findings(study), study.palette, rows=rows),
        *([search, *contenders] if _is_race(study) else [*contenders, search]),
        Section("How to reproduce it" if study.can_resume else "Notes", list(_provenance(study))),
    ]


def _top_features(study: StudyData) -> Panel | None:
    title, colour = "Top features", study.palette[study.summary["winner"]]
    if study.explanation is None:
        return Panel(title, note=f"Not computed. {study.why_unexplained}") if study.why_unexplained else None
    if not (used := [each for each in study.explanation.importances if each["importance"]][:_MAX_FEATURES]):
        return Panel(title, note="Shuffling no column changes the score.")
    rows = {each["feature"]: [Mark(each["importance"], each["interval"], colour)] for each in used}
    return strips(title, rows, note="How much the score worsens when a column is shuffled.")


def _trade_off(study: StudyData) -> list[Panel]:
    """A Pareto plot for each pair of aims, then a table of the front."""
    aims, scored = study.aims, [trial for _, trial in study.in_order if is_scored(trial)]
    if len(aims) < 2 or not scored:
        return []
    front, panels = pareto_front(scored, study.spec["directions"]), []
    ids = set(map(id_of, front))
    beaten = [trial for trial in scored if id_of(trial) not in ids]
    key = {"beaten": translucent(GREY, 0.45), "on the front": study.palette[next(iter(study.trials))]}
    rows = front_rows(front, study.trials)
    knee = fronts.knee(rows, study.spec["directions"])
    note = "The ring marks the knee, the best balance of the aims."
    note += " An even sample of the trials." if max(len(front), len(beaten)) > _MAX_PARETO_POINTS else ""
    for x, y in islice(combinations(aims, 2), _MAX_PARETO_PLOTS):
        traces = []
        for name, trials, size in zip(key, (beaten, front), (6, 8), strict=True):
            shown = thinned(trials, _MAX_PARETO_POINTS)
            dots = markers(map(x.value, shown), map(y.value, shown), key[name], size)
            traces.append(dots | trial_hover(shown) | {"legendgroup": name})
        traces.append(rings([knee["values"][x.place]], [knee["values"][y.place]], key["on the front"]))
        axes = axis(f"{x.label} ({x.better})"), axis(f"{y.label} ({y.better})")
        panels.append(plot(f"Pareto front: {y.label} against {x.label}", traces, *axes, note=note, key=key))

    shown = fronts.spread(rows, _MAX_PARETO_ROWS, knee)
    names = list(dict.fromkeys(name for row in shown for name in row["params"]))
    label = "{contender} #{number}" if len(study.trials) > 1 else "#{number}"
    cells = [
        [
            label.format(**row) + (" (knee)" if row is knee else ""),
            *row["values"],
            *map(row["params"].get, names),
        ]
        for row in shown
    ]
    note = f"{len(shown)} of {len(front):,}, spread along it; bakeoff show --json lists them all."
    columns = ["trial", *(aim.label for aim in aims), *names]
    panels.append(table("Trials on the front", columns, cells, note=note if shown != rows else ""))
    return panels


def _differences(study: StudyData) -> Iterator[Panel]:
    summary, aim, winner = study.summary, study.aims[0], study.summary["winner"]

    def paired(title: str, rows: dict[str, Any], key: str, note: str) -> Iterator[Panel]:
        known = {name: row for name, row in rows.items() if row[key] is not None}
        marks = {
            name: Mark(row[key], row[f"{key}_interval"], study.palette[name]) for name, row in known.items()
        }
        if any(mark.interval and mark.interval[0] < mark.interval[1] for mark in marks.values()):
            panel = strips(title, {name: [mark] for name, mark in marks.items()}, aim.label, note=note)
            if key == "difference":
                panel.content["scale"] = scale_near_first([Mark(0.0), *marks.values()])
            yield panel

    rivals = {name: row for name, row in study.rows.items() if name != winner}
    note = f"With simultaneous 95% intervals; {aim.better}. One that holds 0 is a tie if it is narrow."
    yield from paired(f"Difference from {winner}", rivals, "difference", note)

    tuned = {name: row for name, row in study.rows.items() if row["params"] and name != study.baseline}
    note = "Best settings against the defaults, with 95% intervals; above 0, tuning helped."
    if (gain := summary["blending_gain"]) is not None:
        tuned["blending"] = {"gain": gain, "gain_interval": summary["blending_gain_interval"]}
        note += " Blending is the winner against the best single contender."
    yield from paired("Gain from tuning", tuned, "gain", note)

    if old := summary["incumbent"]:
        note = f"The new model less that of {old['study']}, on {old['rows']:,} rows new to both"
        yield from paired("Against the incumbent", {winner: old}, "difference", f"{note}; {aim.better}.")


def _speeds(study: StudyData) -> list[Panel]:
    aim = study.aims[0]
    series = [
        Series(name, [1000 * row["predict_seconds"]], [row["score"]], ends[:1], ends[1:])
        for name, row in study.rows.items()
        if row["predict_seconds"] and (ends := row["interval"]) and name != study.baseline
    ]
    chart = Chart(
        title="Score against prediction time",
        note=f"Further left is quicker, and {aim.better}. A tied contender may serve as well.",
        kind="scatter",
        series=series,
        x_label="milliseconds for 1,000 rows",
        y_label=aim.label,
        log_x=True,
    )
    return [draw(plain(chart), study.palette)] if len(series) > 1 else []


def _provenance(study: StudyData) -> Iterator[Panel]:
    """What the study was run on and with, and how to run it again."""
    spec, summary = study.spec, study.summary
    if inferred := [note for note in summary["notes"] if note not in summary["warnings"]]:
        yield Panel("What was inferred", "points", inferred, size="full")
    if study.explanation and study.explanation.notes:
        yield Panel("Notes on the explanations", "points", study.explanation.notes, size="full")
    if not study.can_resume:
        return
    search = {
        "created": spec["created"][:16].replace("T", " ") + " UTC",
        "sampler": f"{spec['sampler']}, seed {spec['seed']}",
        "contenders": ", ".join(spec["contenders"]),
        "libraries": ", ".join(f"{name} {version}" for name, version in spec["libraries"].items()),
    }
    yield table("The problem", ["setting", "value"], flat_settings(spec["problem"]), size="half")
    yield table("The search", ["setting", "value"], search.items(), size="half")
    note = (
        "With one worker and a budget of trials, the same data, seed and libraries give the same trials. "
        "Pass data= to problem() if the data has moved, and space= to tune() if you changed ranges."
    )
    yield Panel("Run it again", "text", _program(study), note)
    note = "Every new verdict is one more look at the sealed evidence." if summary["looks"] else ""
    more_trials = str(max(2 * len(study.in_order), 20))
    yield Panel("Go on with it", "text", study.command("resume", "--trials", more_trials), note)
    if len(study.verdicts) > 1:
        rows = [
            [each.created[:16].replace("T", " "), sum(each.covers["trials"].values()), each.sentence]
            for each in study.verdicts
        ]
        yield table("All verdicts", ["given (UTC)", "trials", "verdict"], rows, size="full")


def flat_settings(spec: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The problem's stored options that are set, without their nesting."""
    for name, value in spec.items():
        if name == "decisions":
            continue
        if name == "command":
            yield name, shortened(shlex.join(_without_secrets(value)), 400)
        elif name == "space" and value:
            for parameter, values in value.items():
                yield f"range of {parameter}", shortened(json.dumps(values, ensure_ascii=False), 400)
        elif isinstance(value, Mapping) and not all(isinstance(each, float) for each in value.values()):
            yield from flat_settings(value)
        elif value is not None and value is not False and value not in ([], {}):
            parts = [f"{key}={each}" for key, each in value.items()] if isinstance(value, Mapping) else value
            written = ", ".join(map(str, parts)) if isinstance(parts, list) else str(parts)
            yield name.replace("_", " "), shortened(written, 400)


def _without_secrets(words: Sequence[str]) -> Iterator[str]:
    """A report gets passed on, and a command may hold --token VALUE or a URL's password."""
    for before, word in pairwise(["", *words]):
        if re.fullmatch(f"-{_SECRET_NAME}", before, re.IGNORECASE):
            yield "***"
        else:
            yield re.sub(rf"(?i)({_SECRET_NAME}=)\S+|(://[^/:\s]*:)\S+(?=@)", r"\1\2***", word[:400])


def _program(study: StudyData) -> str:
    spec = study.spec
    storage = f", storage={study.storage!r}" if study.storage else ""
    name, trials = f"{study.name[:90]}-again", max(len(study.in_order), 1)
    # A sampler that is stored by its class's name came with the objective.
    sampler = f"sampler={spec['sampler']!r}, " if spec["sampler"].islower() else ""
    return (
        "from bakeoff import studies\n\n"
        f"problem = studies.load({study.name!r}{storage}).problem()\n"
        f"studies.tune(\n    problem, name={name!r}, trials={trials},\n"
        f"    {sampler}seed={spec['seed']}, workers=1,\n)"
    )
