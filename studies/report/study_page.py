"""The report on one study."""

from collections.abc import Sequence
from typing import Any

from .board import board, differences
from .contenders import contender_sections
from .drawing import sections_of
from .drawing.tables import Mark, strips
from .history import history_panels
from .numbers import as_sentence
from .outlook import outlook
from .page import render
from .panel import Panel, Section
from .pareto import front_panels
from .provenance import provenance
from .study_data import StudyData

_TOP_FEATURES = 8


def study_page(study_data: StudyData, *, rows: bool = False) -> str:
    summary, palette, explanation = study_data.summary, study_data.palette, study_data.explanation
    findings = [*study_data.findings, *(explanation.findings if explanation else ())]
    is_race = len(study_data.rows) > 1 or summary["score"] is not None
    search, settings = [Section("The search", history_panels(study_data))], contender_sections(study_data)
    sections = [
        Section("The trade-off", front_panels(study_data)),
        Section("The comparison", differences(study_data)),
        *sections_of(findings, palette, rows=rows),
        *(search + settings if is_race else settings + search),
        provenance(study_data, explanation.notes if explanation else ()),
    ]
    scores = [row["search_score"] for row in study_data.rows if row["search_score"] is not None]
    return render(
        "study.html",
        title=study_data.name,
        study=summary,
        sentence=as_sentence(summary["sentence"], [row["name"] for row in study_data.rows]),
        aim=study_data.aims[0],
        best=min(scores, key=lambda score: study_data.aims[0].sign * score, default=None),
        has_verdict=bool(summary["created"]),
        board=board(study_data.rows, palette, baseline=summary["baseline"]) if is_race else None,
        outlook=outlook(study_data),
        features=_top_features(explanation.importances, study_data)
        if explanation
        else _no_features(study_data.why_unexplained),
        next_step=_next_step(study_data),
        left_out=0 if rows else sum(finding["raw_rows"] for finding in findings),
        sections=[section for section in sections if section.panels],
    )


def _top_features(importances: Sequence[dict[str, Any]], study_data: StudyData) -> Panel:
    colour = study_data.palette.colour(study_data.summary["winner"])
    used = [each for each in importances if each["importance"]]
    if not used:
        return Panel(title="Top features", note="Shuffling no column changes the score.")
    top = {
        each["feature"]: [Mark(each["importance"], each["interval"], colour)] for each in used[:_TOP_FEATURES]
    }
    note = f"How much {study_data.aims[0].label} worsens when a column is shuffled."
    return Panel(title="Top features", note=note, view="ranked", content=strips(top, lines={0.0: ""}))


def _no_features(why: str) -> Panel | None:
    return Panel(title="Top features", note=why) if why else None


def _next_step(study_data: StudyData) -> tuple[str, str]:
    if not study_data.summary["created"]:
        return "To finish the study", study_data.command("resume")
    if study_data.has_model:
        return "To predict", study_data.command("predict", "NEW_DATA", "-o", "predictions.csv")
    return "For the best settings", study_data.command("show", "--json")
