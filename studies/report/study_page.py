"""The report on one study."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, islice, pairwise
from typing import Any

from optuna.trial import FrozenTrial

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
from .study_data import Aim, StudyData
from .tables import Leaderboard, Mark, scale_near_first, strips, table

_MAX_FEATURES = 8
_SECRET_NAME = r"[\w.-]*(?:token|secret|password|passwd|api[-_]?key|access[-_]?key)"
_MAX_PARETO_PLOTS = 6
_MAX_PARETO_POINTS = 1500
_MAX_PARETO_ROWS = 10
_MAX_SETTING_LENGTH = 400
_MAX_NAME_LENGTH = 90
_MIN_TRIALS_TO_SUGGEST = 20


def study_page(study: StudyData, *, rows: bool = False) -> str:
    """The report as HTML. `rows` lets in the findings that show the user's rows."""
    sections = _sections(study, rows=rows)
    board = _leaderboard(study) if _is_race(study) else None
    left_out = 0
    if not rows:
        left_out = sum(finding["raw_rows"] for finding in _findings(study))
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
        board=board,
        features=_top_features(study),
        left_out=left_out,
    )


def all_sections(study: StudyData) -> list[Section]:
    """The report's sections, after one more that has the first screen's plots."""
    first_screen = []
    if _is_race(study):
        marks = {row["name"]: row["marks"] for row in _leaderboard(study).rows if row["marks"]}
        first_screen.append(strips("Contenders", marks, study.aims[0].label, from_zero=False))
    if features := _top_features(study):
        first_screen.append(features)
    return [Section("", first_screen), *_sections(study, rows=True)]


def _leaderboard(study: StudyData) -> Leaderboard:
    return Leaderboard(study.summary["contenders"], study.palette, study.baseline)


def _findings(study: StudyData) -> list[dict[str, Any]]:
    findings = list(study.findings)
    if study.explanation:
        findings += study.explanation.findings
    return findings


def _is_race(study: StudyData) -> bool:
    """With several aims, no one score ranks the contenders."""
    if len(study.aims) > 1:
        return False
    return len(study.rows) > 1 or study.summary["score"] is not None


def _sections(study: StudyData, *, rows: bool) -> list[Section]:
    search = Section("The search", search_panels(study))
    contenders = contender_sections(study)
    sections = [
        Section("The trade-off", _trade_off(study)),
        Section("The comparison", [*_differences(study), *_speeds(study)]),
        *sections_of(_findings(study), study.palette, rows=rows),
    ]
    if _is_race(study):
        sections += [search, *contenders]
    else:
        sections += [*contenders, search]
    last_title = "How to reproduce it" if study.can_resume else "Notes"
    sections.append(Section(last_title, list(_provenance(study))))
    return sections


def _top_features(study: StudyData) -> Panel | None:
    title = "Top features"
    if study.explanation is None:
        if not study.why_unexplained:
            return None
        return Panel(title, note=f"Not computed. {study.why_unexplained}")
    used = [row for row in study.explanation.importances if row["importance"]][:_MAX_FEATURES]
    if not used:
        return Panel(title, note="Shuffling no column changes the score.")
    colour = study.palette[study.summary["winner"]]
    rows = {row["feature"]: [Mark(row["importance"], row["interval"], colour)] for row in used}
    return strips(title, rows, note="How much the score worsens when a column is shuffled.")


def _trade_off(study: StudyData) -> list[Panel]:
    """A Pareto plot for each pair of aims, then a table of the front."""
    scored = [trial for _, trial in study.in_order if is_scored(trial)]
    if len(study.aims) < 2 or not scored:
        return []
    front = pareto_front(scored, study.spec["directions"])
    ids = set(map(id_of, front))
    beaten = [trial for trial in scored if id_of(trial) not in ids]
    rows = front_rows(front, study.trials)
    knee = fronts.knee(rows, study.spec["directions"])
    colour = study.palette[next(iter(study.trials))]
    pairs = islice(combinations(study.aims, 2), _MAX_PARETO_PLOTS)
    plots = [_pareto_plot(x, y, front, beaten, knee, colour) for x, y in pairs]
    return [*plots, _front_table(study, rows, knee)]


def _pareto_plot(
    x: Aim, y: Aim, front: Sequence[FrozenTrial], beaten: Sequence[FrozenTrial], knee: fronts.Row, colour: str
) -> Panel:
    key = {"beaten": translucent(GREY, 0.45), "on the front": colour}
    traces = []
    for name, trials, size in (("beaten", beaten, 6), ("on the front", front, 8)):
        shown = thinned(trials, _MAX_PARETO_POINTS)
        dots = markers(map(x.value, shown), map(y.value, shown), key[name], size)
        traces.append(dots | trial_hover(shown) | {"legendgroup": name})
    traces.append(rings([knee["values"][x.place]], [knee["values"][y.place]], colour))
    note = "The ring marks the knee, the best balance of the aims."
    if max(len(front), len(beaten)) > _MAX_PARETO_POINTS:
        note += " An even sample of the trials."
    x_axis = axis(f"{x.label} ({x.better})")
    y_axis = axis(f"{y.label} ({y.better})")
    return plot(f"Pareto front: {y.label} against {x.label}", traces, x_axis, y_axis, note=note, key=key)


def _front_table(study: StudyData, rows: list[fronts.Row], knee: fronts.Row) -> Panel:
    shown = fronts.spread(rows, _MAX_PARETO_ROWS, knee)
    names = list(dict.fromkeys(name for row in shown for name in row["params"]))
    cells = []
    for row in shown:
        label = f"#{row['number']}"
        if len(study.trials) > 1:
            label = f"{row['contender']} {label}"
        if row is knee:
            label += " (knee)"
        cells.append([label, *row["values"], *map(row["params"].get, names)])
    note = ""
    if shown != rows:
        note = f"{len(shown)} of {len(rows):,}, spread along it; bakeoff show --json lists them all."
    columns = ["trial", *(aim.label for aim in study.aims), *names]
    return table("Trials on the front", columns, cells, note=note)


def _differences(study: StudyData) -> Iterator[Panel]:
    summary = study.summary
    aim = study.aims[0]
    winner = summary["winner"]

    rivals = {name: row for name, row in study.rows.items() if name != winner}
    note = f"With simultaneous 95% intervals; {aim.better}. One that holds 0 is a tie if it is narrow."
    yield from _paired(study, f"Difference from {winner}", rivals, "difference", note)

    tuned = {name: row for name, row in study.rows.items() if row["params"] and name != study.baseline}
    note = "Best settings against the defaults, with 95% intervals; above 0, tuning helped."
    if summary["blending_gain"] is not None:
        tuned["blending"] = {
            "gain": summary["blending_gain"],
            "gain_interval": summary["blending_gain_interval"],
        }
        note += " Blending is the winner against the best single contender."
    yield from _paired(study, "Gain from tuning", tuned, "gain", note)

    if old := summary["incumbent"]:
        note = (
            f"The new model less that of {old['study']}, on {old['rows']:,} rows new to both; {aim.better}."
        )
        yield from _paired(study, "Against the incumbent", {winner: old}, "difference", note)


def _paired(study: StudyData, title: str, rows: dict[str, Any], key: str, note: str) -> Iterator[Panel]:
    """Strips of each row's "difference" or "gain", unless none of the intervals has a width."""
    marks = {
        name: Mark(row[key], row[f"{key}_interval"], study.palette[name])
        for name, row in rows.items()
        if row[key] is not None
    }
    if not any(mark.interval and mark.interval[0] < mark.interval[1] for mark in marks.values()):
        return
    panel = strips(title, {name: [mark] for name, mark in marks.items()}, study.aims[0].label, note=note)
    if key == "difference":
        panel.content["scale"] = scale_near_first([Mark(0.0), *marks.values()])
    yield panel


def _speeds(study: StudyData) -> list[Panel]:
    aim = study.aims[0]
    series = []
    for name, row in study.rows.items():
        if row["predict_seconds"] and row["interval"] and name != study.baseline:
            low, high = row["interval"]
            series.append(Series(name, [1000 * row["predict_seconds"]], [row["score"]], [low], [high]))
    if len(series) < 2:
        return []
    chart = Chart(
        title="Score against prediction time",
        note=f"Further left is quicker, and {aim.better}. A tied contender may serve as well.",
        kind="scatter",
        series=series,
        x_label="milliseconds for 1,000 rows",
        y_label=aim.label,
        log_x=True,
    )
    return [draw(plain(chart), study.palette)]


def _provenance(study: StudyData) -> Iterator[Panel]:
    """What the study was run on and with, and how to run it again."""
    spec = study.spec
    summary = study.summary
    inferred = [note for note in summary["notes"] if note not in summary["warnings"]]
    if inferred:
        yield Panel("What was inferred", "points", inferred, size="full")
    if study.explanation and study.explanation.notes:
        yield Panel("Notes on the explanations", "points", study.explanation.notes, size="full")
    if not study.can_resume:
        return
    search = {
        "created": f"{_to_the_minute(spec['created'])} UTC",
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
    more_trials = str(max(2 * len(study.in_order), _MIN_TRIALS_TO_SUGGEST))
    yield Panel("Go on with it", "text", study.command("resume", "--trials", more_trials), note)
    if len(study.verdicts) > 1:
        rows = [
            [_to_the_minute(verdict.created), sum(verdict.covers["trials"].values()), verdict.sentence]
            for verdict in study.verdicts
        ]
        yield table("All verdicts", ["given (UTC)", "trials", "verdict"], rows, size="full")


def _to_the_minute(iso_time: str) -> str:
    return iso_time[: len("YYYY-MM-DDThh:mm")].replace("T", " ")


def flat_settings(spec: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The problem's stored options that are set, without their nesting."""
    for name, value in spec.items():
        if name == "decisions":
            continue
        if name == "command":
            yield name, shortened(shlex.join(_without_secrets(value)), _MAX_SETTING_LENGTH)
        elif name == "space" and value:
            for parameter, values in value.items():
                written = json.dumps(values, ensure_ascii=False)
                yield f"range of {parameter}", shortened(written, _MAX_SETTING_LENGTH)
        elif isinstance(value, Mapping) and not all(isinstance(part, float) for part in value.values()):
            yield from flat_settings(value)
        elif value is not None and value is not False and value not in ([], {}):
            yield name.replace("_", " "), shortened(_as_text(value), _MAX_SETTING_LENGTH)


def _as_text(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key}={part}" for key, part in value.items())
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value)


def _without_secrets(words: Sequence[str]) -> Iterator[str]:
    """A report gets passed on, and a command may hold --token VALUE or a URL's password."""
    for before, word in pairwise(["", *words]):
        if re.fullmatch(f"-{_SECRET_NAME}", before, re.IGNORECASE):
            yield "***"
        else:
            secret = rf"(?i)({_SECRET_NAME}=)\S+|(://[^/:\s]*:)\S+(?=@)"
            yield re.sub(secret, r"\1\2***", word[:_MAX_SETTING_LENGTH])


def _program(study: StudyData) -> str:
    spec = study.spec
    storage = f", storage={study.storage!r}" if study.storage else ""
    name = f"{study.name[:_MAX_NAME_LENGTH]}-again"
    trials = max(len(study.in_order), 1)
    # A sampler that is stored by its class's name came with the objective.
    sampler = f"sampler={spec['sampler']!r}, " if spec["sampler"].islower() else ""
    return (
        "from bakeoff import studies\n\n"
        f"problem = studies.load({study.name!r}{storage}).problem()\n"
        f"studies.tune(\n    problem, name={name!r}, trials={trials},\n"
        f"    {sampler}seed={spec['seed']}, workers=1,\n)"
    )
