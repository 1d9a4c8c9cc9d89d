"""Read what a report says of a study from its database, and write the page."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...objectives.errors import InputError
from ...objectives.explaining.result import Explanation
from ...objectives.findings import Finding
from ...objectives.output import checked_output, write_file
from ...storage import artifacts
from ...storage.address import DEFAULT_FILE, Address
from ...storage.optuna_adapter.trials import id_of
from ..plain import plain
from ..records.stored import StoredStudy
from ..report.comparison import comparison_page
from ..report.study_data import StudyData
from ..report.study_page import study_page
from ..runs.progress import Progress
from ..verdict.record import MODEL, PSEUDO_VALUES
from .explaining import can_explain, stored_explanation


def read_study_data(study: StoredStudy) -> StudyData:
    record = study.record
    tracks = study.history().tracks
    trials = [(name, trial) for name, track in tracks.items() for trial in track.reported]
    data = StudyData(
        summary=study.summary(),
        spec=record.spec,
        in_order=sorted(trials, key=lambda named_trial: id_of(named_trial[1])),
        verdicts=study.verdicts,
        findings=study.findings,
        pseudo_values=study.unpacked(PSEUDO_VALUES) or {},
        explanation=stored_explanation(study),
        has_model=MODEL in study.read(artifacts.names, record.id, MODEL),
        storage=_shareable(study.address),
    )
    if data.has_model and can_explain(study) and not data.explanation:
        data.why_unexplained = f"Run {data.command('explain')}, and then report again."
    return data


def write_report(
    studies: Sequence[StoredStudy],
    path: str | Path | None,
    *,
    rows: bool,
    explain: Callable[[], Explanation] | None,
    segments: Callable[[], Sequence[Finding]],
    data: Any,
    progress: bool,
) -> Path:
    """Write the report on one study, or the comparison of several.

    `explain` is called if no explanation is stored. `segments` gives further findings on the first study.
    """
    if not path:
        path = "-vs-".join(study.name for study in studies) + ".html"
    path = Path(path).expanduser()
    inputs = [file for study in studies for file in study.own_files]
    checked_output(path, [data, *inputs])  # Before any time goes into an explanation.

    first, *others = map(read_study_data, studies)
    first.findings = [*first.findings, *plain(segments())]
    if explain and first.why_unexplained and not others:
        try:
            first.explanation = explain()
        except InputError as error:
            if data is not None:
                raise
            Progress(shown=progress).say(f"The report has no explanations. {error}")
            first.why_unexplained = str(error)
    page = comparison_page([first, *others]) if others else study_page(first, rows=rows)
    return write_file(path, page.encode(errors="replace"))


def _shareable(address: Address) -> str | None:
    """The address to show, or None for the default. A URL loses its query, which may hold a passphrase."""
    if address.file:
        return None if address.file.name == DEFAULT_FILE else str(address.file)
    return address.url.partition("?")[0]
