"""Explain a study's winner, and keep the explanation with the verdict that it belongs to."""

import time as clock
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import sqlalchemy as sa

from ...objectives import bundle, registry
from ...objectives.contender import Run
from ...objectives.errors import InputError
from ...objectives.explaining.result import Explanation, RowExplanation
from ...objectives.timing import DROP_COLUMN_SECONDS, EXPLAIN_SECONDS
from ...storage import artifacts, catalogue
from ...storage.errors import StorageError
from ..plain import plain
from ..records.stored import StoredStudy
from ..runs.identity import changes_of_identity
from ..runs.progress import Progress
from ..search.budget import Duration, seconds_in
from ..verdict.record import OF_THE_VERDICT
from ..workers.cores import core_count
from .opened import OpenStudy

EXPLANATION = OF_THE_VERDICT + "explanation"
FEWEST = OF_THE_VERDICT + "fewest"
DROP_COLUMN = OF_THE_VERDICT + "drop-column"
_OVERALL_SHARE = 0.3
"""The share of the time that the overall explanation gets when further explanations follow."""


def can_explain(study: StoredStudy) -> bool:
    """Whether this kind of study has explanations. No data is read and no user's code imported."""
    return study.record.spec["kind"] in registry.EXPLAINERS


def stored_explanation(study: StoredStudy) -> Explanation | None:
    """All that is stored of the latest verdict's explanation, joined into one."""
    overall = _stored(study, EXPLANATION)
    if overall is None:
        return None
    return _joined(overall, _stored(study, DROP_COLUMN), _stored(study, FEWEST))


class Explaining:
    """One request for an explanation. The model and the data are read only if no answer is stored."""

    def __init__(
        self,
        study: OpenStudy,
        *,
        data: Any,
        time: Duration | None,
        progress: bool = True,
        started: float | None = None,
    ) -> None:
        """`started` is when `time` began, on the `time.monotonic` clock; by default now."""
        self._started = started or clock.monotonic()
        self._seconds = None if time is None else seconds_in(time)
        if not can_explain(study):
            raise InputError(
                f"Explanations are for models of tables, and {study.name!r} is a study of the kind "
                f"{study.record.spec['kind']!r}. bakeoff report shows how its winner behaves."
            )
        self._study = study
        self._problem = study.problem_in_memory if data is None else None
        self._data = data
        self._verdict_created = study.verdict.created
        self._say = Progress(shown=progress).say

    def overall(self, *, drop_column: bool, fewest: bool) -> Explanation:
        """Explain the whole model. A part is worked out if none is stored, or if it now gets more time."""
        overall = _stored(self._study, EXPLANATION)
        further = {name: _stored(self._study, name) for name in (DROP_COLUMN, FEWEST)}
        asked = []
        if drop_column:
            asked.append(DROP_COLUMN)
        if fewest:
            asked.append(FEWEST)
        to_do = [name for name in asked if self._can_improve_on(further[name])]

        if overall is None or (not asked and self._can_improve_on(overall)):
            work = partial(self._explainer.overall, self._study.history().searches())
            share = _OVERALL_SHARE if to_do else 1.0
            overall = self._work_out(EXPLANATION, work, EXPLAIN_SECONDS, share)

        order = [importance["feature"] for importance in overall.importances]
        for done, name in enumerate(to_do):
            method = self._explainer.fewest if name == FEWEST else self._explainer.without_columns
            work = partial(method, self._study.history().searches(), order)
            share = 1 / (len(to_do) - done)
            further[name] = self._work_out(name, work, DROP_COLUMN_SECONDS, share)
        return _joined(overall, further[DROP_COLUMN], further[FEWEST])

    def row(self, number: int | None, *, rows: Any, options: Any, label: Any) -> RowExplanation:
        """Explain one prediction. The result is never stored, since it holds one of the user's rows."""
        explanation = self._explainer.row(
            number, self._run(EXPLAIN_SECONDS), rows=rows, options=options, label=label
        )
        return RowExplanation(**plain(explanation))

    @cached_property
    def _explainer(self) -> Any:
        record = self._study.record_with_decisions
        model = self._study.model()
        explainer_class = registry.load(registry.EXPLAINERS[record.spec["kind"]])
        problem = self._problem or explainer_class.read_problem(record.spec["problem"], model, self._data)
        if changed := changes_of_identity(problem, record):
            raise InputError(
                f"The study {self._study.name!r} cannot be explained, because this changed: "
                f"{'; '.join(changed)}. Name the data it was tuned on with --data; new rows go in --rows."
            )
        return explainer_class(problem, model, self._say, quick=self._seconds is None)

    def _can_improve_on(self, stored: Explanation | None) -> bool:
        return stored is None or (self._seconds or 0) > stored.seconds

    def _run(self, default_seconds: float, share: float = 1.0) -> Run:
        if self._seconds is None:
            return Run(core_count(), clock.monotonic() + default_seconds)
        return Run(core_count(), self._started + self._seconds).share(share)

    def _work_out(
        self, name: str, work: Callable[[Run], Any], default_seconds: float, share: float
    ) -> Explanation:
        """Do `work` in `share` of the time that was given, or else in `default_seconds`; store the result."""
        seconds = share * self._seconds if self._seconds else default_seconds
        explanation = work(self._run(default_seconds, share))
        content = plain(replace(explanation, seconds=seconds))
        self._store(name, content)
        return Explanation.from_json(content)

    def _store(self, name: str, content: dict[str, Any]) -> None:
        study_id = self._study.record.id

        def put(connection: sa.Connection) -> None:
            catalogue.lock(connection, study_id)
            verdicts = catalogue.read_verdicts(connection, study_id)
            # After a newer verdict, this would explain a former winner.
            if verdicts and verdicts[-1]["created"] == self._verdict_created:
                artifacts.put(connection, study_id, name, bundle.pack(content))

        try:
            with closing(self._study.database):
                self._study.database.write(put)
        except StorageError as error:
            self._say(f"The explanation could not be stored. {error}")


def _stored(study: StoredStudy, name: str) -> Explanation | None:
    content = study.unpacked(name)
    return Explanation.from_json(content) if content else None


def _joined(overall: Explanation, dropped: Explanation | None, fewest: Explanation | None) -> Explanation:
    if fewest:
        overall = replace(overall, fewest=fewest.fewest, notes=[*overall.notes, *fewest.notes])
    if dropped is None:
        return overall
    return replace(
        overall,
        drop_column=dropped.importances,
        notes=[*overall.notes, dropped.method, *dropped.notes],
        findings=[*overall.findings[:1], *dropped.findings, *overall.findings[1:]],
    )
