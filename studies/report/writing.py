"""Write the report on one study, or the comparison of several."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...objectives.errors import InputError
from ...objectives.explaining.result import Explanation
from ..explaining import can_explain
from ..files import write_atomically
from ..progress import Progress
from .comparison import comparison_page
from .study_data import StudyData
from .study_page import study_page

if TYPE_CHECKING:
    from ..study import Study


def write_report(
    studies: Sequence["Study"],
    path: str | Path | None = None,
    *,
    rows: bool = False,
    explain: bool = True,
    data: Any = None,
    progress: bool = True,
) -> Path:
    path = Path(path or "-vs-".join(study.name for study in studies) + ".html").expanduser()
    _check(path, [file for study in studies for file in study.own_files], data)
    studies_data = [StudyData(study) for study in studies]
    if len(studies_data) > 1:
        return write_atomically(path, comparison_page(studies_data).encode(errors="replace"))
    explanation, why_not = _explanation(studies_data[0], explain=explain, data=data, progress=progress)
    page = study_page(studies_data[0], rows=rows, explanation=explanation, why_unexplained=why_not)
    return write_atomically(path, page.encode(errors="replace"))


def _explanation(
    study_data: StudyData, *, explain: bool, data: Any, progress: bool
) -> tuple[Explanation | None, str]:
    """The stored one, or a new one, or what to do to get one."""
    study = study_data.study
    if stored := study.stored_explanation():
        return stored, ""
    if not study_data.has_model or not can_explain(study):
        return None, ""
    if not explain:
        return None, f"Not computed. Run {study_data.command('explain')}, then write this report again."
    try:
        return study.explain(data=data, progress=progress), ""
    except InputError as error:
        if data is not None:
            raise
        Progress(shown=progress).say(f"The report has no explanations. {error}")
        return None, f"Not computed. {error}"


def _check(path: Path, inputs: list[Path], data: Any) -> None:
    """Before any time goes into an explanation."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file for the report, such as {path / 'report.html'}.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    inputs = [*inputs, Path(data)] if isinstance(data, str | Path) else inputs
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"Writing the report to {path} would destroy the study's own file. Name another.")
