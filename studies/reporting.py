"""Read what a report says of a study from its database, and write the page."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..objectives import bundle
from ..objectives.errors import InputError
from ..objectives.explaining.result import Explanation
from ..storage import artifacts
from ..storage.address import DEFAULT_FILE, Address
from ..storage.optuna_adapter.trials import id_of
from .explaining import can_explain, stored_explanation
from .files import write_atomically
from .progress import Progress
from .report.comparison import comparison_page
from .report.study_data import StudyData
from .report.study_page import study_page
from .search.history import read_history
from .stored import StoredStudy
from .verdict.conclusion import FINDINGS, MODEL


def read_study_data(study: StoredStudy) -> StudyData:
    record, findings = study.record, study.artifact(FINDINGS)
    with closing(study.database):
        tracks = read_history(study.database, record).tracks
    trials = [(name, trial) for name, track in tracks.items() for trial in track.finished]
    data = StudyData(
        summary=study.summary(),
        spec=record.spec,
        in_order=sorted(trials, key=lambda each: id_of(each[1])),
        verdicts=study.verdicts,
        findings=bundle.unpack(findings) if findings else [],
        explanation=stored_explanation(study),
        has_model=MODEL in study.read(lambda connection: artifacts.names(connection, record.id, MODEL)),
        storage=shareable(study.address),
    )
    if data.explanation or not (data.has_model and can_explain(study)):
        return data
    return replace(data, why_unexplained=f"Run {data.command('explain')}, and then report again.")


def write_report(
    studies: Sequence[StoredStudy],
    path: str | Path | None,
    *,
    rows: bool,
    explain: Callable[[], Explanation] | None,
    data: Any,
    progress: bool,
) -> Path:
    """On one study, or the comparison of several. `explain` is called if no explanation is stored."""
    path = Path(path or "-vs-".join(study.name for study in studies) + ".html").expanduser()
    _check(path, [file for study in studies for file in study.own_files], data)
    first, *others = map(read_study_data, studies)
    if explain and first.why_unexplained and not others:
        try:
            first = replace(first, explanation=explain())
        except InputError as error:
            if data is not None:
                raise
            Progress(shown=progress).say(f"The report has no explanations. {error}")
            first = replace(first, why_unexplained=str(error))
    page = comparison_page([first, *others]) if others else study_page(first, rows=rows)
    return write_atomically(path, page.encode(errors="replace"))


def shareable(address: Address) -> str | None:
    """None for the default. A URL's query goes too, as it may hold a key's passphrase."""
    if address.file:
        return None if address.file.name == DEFAULT_FILE else str(address.file)
    return address.url.partition("?")[0]


def _check(path: Path, inputs: list[Path], data: Any) -> None:
    """Before any time goes into an explanation."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file for the report, such as {path / 'report.html'}.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    inputs = [*inputs, Path(data)] if isinstance(data, str | Path) else inputs
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"Writing the report to {path} would destroy the study's own file. Name another.")
