"""A study's model, or that of any contender, written in the format that its user asks for."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...objectives.errors import InputError, require_extra
from ...objectives.kinds import traits_of
from ...objectives.model import export_notes_of, model_from_bytes, with_claim
from ...objectives.output import checked_output, write_file
from ...objectives.public import Returned
from ..records.claims import claim_of
from ..records.stored import StoredStudy
from . import native

if TYPE_CHECKING:  # Exporting the winner needs none of the search's libraries.
    from ...objectives.problem import Problem
    from ..search.history import History

FORMATS = ("bakeoff", "mlflow", "native")


@dataclass(frozen=True)
class ScoredModel(Returned):
    """A contender's model, with the score to expect of it. Get it from `Study.scored_model`.

    Attributes that are not listed here are internal.

    Attributes:
        contender (str): The contender's name on the leaderboard.
        model: Its model, as `objectives.load_model` would give it. For a table, a scikit-learn estimator.
        score (float): Its score on the rows or seeds that were kept from the search. None if there is none.
        interval (pair of float): The 95% interval of `score`, or None.
    """

    _in_help = ()

    contender: str
    score: float | None
    interval: Sequence[float] | None
    packed: bytes = field(repr=False)
    trust: Sequence[str] = field(repr=False)

    @cached_property
    def model(self) -> Any:
        return model_from_bytes(self.packed, trust=self.trust)


def winner_of(study: StoredStudy, trust: Sequence[str]) -> ScoredModel:
    verdict = study.verdict
    packed = study.model_bytes()
    if claim := claim_of(study):
        packed = with_claim(packed, claim)
    return ScoredModel(str(verdict.winner), verdict.score, verdict.interval, packed, trust)


def fit_contender(
    problem: "Problem", history: "History", name: str, trust: Sequence[str], claim: dict[str, Any] | None
) -> ScoredModel:
    """Train and score the contender `name` as if it had won.

    No clock is read, so each call gives the same model. `claim` is the winner's.
    """
    from ...objectives.contender import Run
    from ..workers.cores import core_count

    searches = history.searches()
    run = Run(core_count())
    if history.tracks.keys() - problem.contenders.keys():
        problem = problem.including(list(history.tracks))
    problem.validate()
    judgement = problem.judge_as_winner(name, searches, run)
    if judgement.winner != name or not judgement.model:
        raise InputError(f"The contender {name!r} has no model of its own to export.")

    estimate = judgement.shipped or judgement.results[name].sealed
    score = estimate.value if estimate else None
    interval = estimate.interval if estimate else None
    packed = judgement.model.to_bytes()
    if claim:
        packed = with_claim(packed, claim | {"score": score, "interval": interval})
    return ScoredModel(name, score, interval, packed, trust)


def default_path(scored: ScoredModel, stem: str, format: str) -> Path:
    if format == "native":
        return Path(stem + native.SUFFIXES[native.library_of(scored.model)])
    if format == "mlflow":
        return Path(f"{stem}-mlflow")
    return Path(f"{stem}.bakeoff")


def write(scored: ScoredModel, path: str | Path, format: str, inputs: Sequence[Path]) -> list[str]:
    """Write the model, and return what the user must know to use it. No file in `inputs` is replaced."""
    path = checked_output(path, inputs)
    notes = export_notes_of(scored.packed, trust=scored.trust)
    if format == "mlflow":
        _write_mlflow(scored, path)
    elif format == "native":
        content, usage = native.native(scored.model, path.suffix)
        encoder = write_file(f"{path}.bakeoff", scored.packed, inputs)
        write_file(path, content, inputs)
        notes += [f"It takes objectives.load_model({str(encoder)!r}).transform(rows).", *usage]
    else:
        write_file(path, scored.packed, inputs)
    return notes


def _write_mlflow(scored: ScoredModel, folder: Path) -> None:
    require_extra("mlflow", "mlflow")
    from .mlflow_model import save

    if not traits_of(scored.model.kind).has_columns:
        raise InputError("Only a table's model can be written for MLflow. Leave out --format.")
    if folder.exists():
        raise InputError(f"{folder} exists, and an MLflow model is a new folder. Name another.")
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as draft:
        save(scored.model, scored.packed, scored.trust, Path(draft, "model"))
        Path(draft, "model").rename(folder)
