"""A stored study, with the problem and the model that this process has at hand."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ...objectives import registry
from ...objectives.errors import InputError, require_known
from ...objectives.formatting import listed
from ...objectives.kinds import traits_of
from ...objectives.model import Predictions
from ...objectives.problem import Problem
from ...objectives.scoring.deciding import Decision
from ...objectives.settings import path_of
from ...storage import catalogue
from ...storage.address import locate
from ...storage.errors import StorageError
from ..records import listing
from ..records.claims import claim_of, model_of
from ..records.stored import Storage, StoredStudy, imported_by, write_once
from ..runs.identity import changes_of_identity
from ..runs.progress import Progress
from ..shipping import exporting


class _Loaded(NamedTuple):
    verdict_created: str
    model: Any
    users_copy: Any


class OpenStudy(StoredStudy):
    """Loads a study's model once, and reads its data again only where that is not in memory.

    Args:
        name: The study's name.
        storage: Its database.
        problem: The problem that it was just tuned on, if any.
        trust: The user's classes that its model may load.
    """

    def __init__(
        self, name: str, storage: Storage, *, problem: Problem | None = None, trust: Sequence[str] = ()
    ) -> None:
        super().__init__(name, storage)
        self.problem_in_memory = problem
        self._own_families = problem.own_families if problem else {}
        self.trust = list(trust)
        for family in self._own_families.values():
            self.trust += family.own_classes
        self._loaded: _Loaded | None = None

    def model(self) -> Any:
        """The latest verdict's model."""
        return self._load().model

    def users_model(self) -> Any:
        """A copy of the model, which the user may train further."""
        return self._load().users_copy

    def model_with_its_rows(self) -> Any:
        """A copy of the model that knows which rows it has learnt from."""
        model = copy.copy(self.model())
        if claim := claim_of(self):
            model.take_claim(claim)
        return model

    def _load(self) -> _Loaded:
        created = self.verdict.created
        if self._loaded is None or self._loaded.verdict_created != created:
            model = model_of(self, self.trust)
            if self._own_families:
                model.own_families.update(self._own_families)
            self._loaded = _Loaded(created, model, copy.copy(model))
        return self._loaded

    def problem(self, data: Any = None, *, progress: bool = True) -> Problem:
        """The problem with its contenders. `data` names a moved file, or is the data frame."""
        if self.problem_in_memory and data is None:
            return self.problem_in_memory
        spec = self.record_with_decisions.spec
        if spec["kind"] == catalogue.FOREIGN:
            raise InputError(catalogue.READ_ONLY)
        if spec["kind"] == listing.EXTERNAL:
            raise InputError(
                "This study's objective runs elsewhere. Go on with bakeoff ask and bakeoff tell."
            )
        files = imported_by(spec["kind"], spec["problem"])
        if traits_of(spec["kind"]).objective_is_data and data is not None:
            files = [str(data)] if path_of(data) else []
        if files:
            Progress(shown=progress).say(f"Importing {', '.join(files)}, which holds this study's objective.")
        kind = registry.find(registry.PROBLEMS, spec["kind"])
        return kind.from_spec(spec["problem"], contenders=spec["racing"], data=data)

    def table(self, data: Any) -> Problem:
        """The study's table. Unlike `problem`, this needs none of the user's own contenders."""
        spec = self.record_with_decisions.spec
        if not traits_of(spec["kind"]).has_columns:
            raise InputError("Only a table has columns to keep, or to break a score down by.")
        if self.problem_in_memory and data is None:
            return self.problem_in_memory
        explainer = registry.load(registry.EXPLAINERS[spec["kind"]])
        return explainer.read_problem(spec["problem"], self.model(), data)

    def held_out_parts(self, decision: Decision, keep: Sequence[str], data: Any) -> Iterator[Predictions]:
        """The stored predictions for the study's own rows, with the columns `keep` from its data."""
        from .held_out import held_out_predictions

        model = self.model()
        table = self.table(data) if keep else None
        return decision.applied(model, [held_out_predictions(self, model, keep, table)])

    def scored_model(self, contender: str | None, data: Any) -> exporting.ScoredModel:
        """The winner's model, or another contender's, which is trained now and counts as a look."""
        verdict = self.verdict
        if contender in (None, verdict.winner):
            return exporting.winner_of(self, self.trust)
        require_known("contender", contender, [row.name for row in verdict.contenders])
        problem = self.problem(data, progress=False)
        if changes := changes_of_identity(problem, self.record):
            raise InputError(f"This is not the data that the study was tuned on: {listed(changes)}.")
        scored = exporting.fit_contender(problem, self.history(), contender, self.trust, claim_of(self))
        with suppress(StorageError):  # A database that is read-only cannot count it.
            write_once(self.database, catalogue.count_look, self.record.id)
        return scored

    def __getstate__(self) -> dict[str, Any]:
        """Without its data, and without the database's password. It opens the database when first used."""
        address = self.address if self.address.password is None else locate(str(self.address))
        unloaded = {"problem_in_memory": None, "_loaded": None, "_own_families": {}}
        return {"name": self.name, "address": address, "trust": self.trust, **unloaded}
