"""The report on one study."""

from .answers import answers, as_sentence, headline
from .board import board, differences
from .contenders import contender_sections
from .drawing import sections_of
from .drawing.tables import Mark, strips
from .effort import effort_panels
from .history import history_panels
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
    search = [Section("The search", [*history_panels(study_data), *effort_panels(study_data)])]
    settings = contender_sections(study_data)
    sections = [
        Section("The trade-off", front_panels(study_data)),
        Section("The comparison", differences(study_data)),
        *sections_of(findings, palette, rows=rows),
        *(search + settings if is_race else settings + search),
        provenance(study_data, explanation.notes if explanation else ()),
    ]
    return render(
        "study.html",
        title=study_data.name,
        study=summary,
        headline=headline(study_data),
        sentence=as_sentence(study_data),
        answers=answers(study_data),
        aim=study_data.aims[0],
        board=board(study_data.rows, palette, baseline=summary["baseline"]) if is_race else None,
        features=_top_features(study_data),
        left_out=0 if rows else sum(finding["raw_rows"] for finding in findings),
        sections=[section for section in sections if section.panels],
    )


def _top_features(study_data: StudyData) -> Panel | None:
    if study_data.explanation is None:
        why = study_data.why_unexplained
        return Panel(title="Top features", note=f"Not computed. {why}") if why else None
    importances = study_data.explanation.importances
    colour = study_data.palette.colour(study_data.summary["winner"])
    used = [each for each in importances if each["importance"]]
    if not used:
        return Panel(title="Top features", note="Shuffling no column changes the score.")
    top = {
        each["feature"]: [Mark(each["importance"], each["interval"], colour)] for each in used[:_TOP_FEATURES]
    }
    note = "How much the score worsens when a column is shuffled."
    return Panel(title="Top features", note=note, view="ranked", content=strips(top, lines={0.0: ""}))
