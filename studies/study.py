"""A stored study, as Python code sees it. Everything here needs only the database."""

import copy
import html
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import optuna
import sqlalchemy as sa

from ..objectives import registry
from ..objectives.errors import InputError, require_extra, require_known
from ..objectives.formatting import listed
from ..objectives.model import model_from_bytes
from ..objectives.problem import Problem
from ..objectives.settings import path_of
from ..storage import catalogue, leases
from ..storage.address import locate
from ..storage.copying import copy_study
from ..storage.database import Database
from ..storage.errors import StorageError
from ..storage.optuna_adapter import studies as optuna_studies
from ..storage.schema import optuna_storage
from . import frames, listing
from .progress import Progress
from .resuming import changes_of_identity
from .run_options import RunOptions, has_budget
from .search.budget import Duration
from .search.folders import BASE, TrialFolders
from .shipping import exporting
from .stored import Storage, StoredStudy, imported_by, write_once
from .verdict.record import MODEL, blend_members

if TYPE_CHECKING:
    import pandas as pd

    from ..objectives.explaining.result import Explanation, RowExplanation
    from ..objectives.reading import ColumnPlan, ReadOptions
    from .search.strategy import Strategy
    from .shipping.tracking import Tracked


class _Models(NamedTuple):
    verdict: str
    stored: Any
    users: Any
    """A copy, which they may train further."""


def load(name: str, *, storage: Storage = None, trust: Sequence[str] = ()) -> "Study":
    """Open a stored study.

    Args:
        name: The study's name.
        storage: A path or a database URL; by default `BAKEOFF_STORAGE`, or else bakeoff.db here.
        trust: Your own classes that its model may load, by their full names.

    Example:
        >>> from bakeoff import objectives, studies
        >>> bowl = objectives.Function(lambda trial: trial.suggest_float("x", -1, 1) ** 2)
        >>> _ = studies.tune(bowl, name="bowl", trials=3, progress=False)
        >>> len(studies.load("bowl").trials)
        3
    """
    return Study(name, storage, trust=trust)


class Study(StoredStudy):
    """A named race with its trials, its verdicts and its model, as `tune` and `load` return it.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> from bakeoff import objectives, studies
        >>> wine = load_wine(as_frame=True).frame
        >>> quiet = {"workers": 0, "progress": False}
        >>> study = studies.tune(objectives.Table(wine, "target", models=["ridge"]), trials=1, **quiet)
        >>> study.predict(wine.head(2))["prediction"].tolist()
        [0, 0]
        >>> len(study.resume(trials=2, **quiet).trials)
        2
        >>> objectives.load_model(study.export("wine.bakeoff")).classes_.tolist()
        [0, 1, 2]
    """

    def __init__(
        self,
        name: str,
        storage: Storage,
        *,
        problem: Problem | None = None,
        strategy: "Strategy | None" = None,
        trust: Sequence[str] = (),
    ) -> None:
        super().__init__(name, storage)
        self._problem = problem
        self._own_families = getattr(problem, "own_families", {})  # Only labelled rows have families.
        self._trust = [*trust, *(name for each in self._own_families.values() for name in each.own_classes)]
        self._strategy = strategy
        """The sampler, pruner and callbacks of the latest run in this process, which `resume` keeps."""
        self._model: _Models | None = None

    @property
    def leaderboard(self) -> "pd.DataFrame":
        """A row for each contender, the winner first."""
        return frames.leaderboard(self.summary())

    @property
    def best_params(self) -> dict[str, Any]:
        """The winner's settings. Where a blend won, those of the single contender that led the search."""
        verdict, contenders = self.verdict, self.record.optuna_ids
        for row in verdict.contenders:
            if row.params is not None and not blend_members(row.name, row.params, contenders):
                return dict(row.params)
        raise InputError(f"The study {self.name!r} has no single best trial. See verdict.pareto or trials.")

    @property
    def column_plan(self) -> "ColumnPlan":
        """How each column of its table is read and used, and why."""
        from ..objectives.reading import stored_plan

        if not (plan := stored_plan(self.record_with_decisions.spec["problem"].get("decisions"))):
            raise InputError(f"The study {self.name!r} has no plan of a table's columns.")
        return plan

    @property
    def trials(self) -> "pd.DataFrame":
        """A row for each trial, with its state, value and parameters, and any `trial_dir`."""
        record = self.record
        base = TrialFolders.of(self.address, record).base
        return frames.trials_table(self.history(), len(record.spec["directions"]), base)

    @cached_property
    def _optuna_storage(self) -> optuna.storages.RDBStorage:
        return optuna_storage(Database(self.address))

    @property
    def optuna(self) -> dict[str, optuna.Study]:
        """Each contender's `optuna.Study`."""
        load, record = optuna.load_study, self.record
        return {
            each: load(study_name=record.optuna_name(each), storage=self._optuna_storage)
            for each in record.optuna_ids
        }

    @property
    def model(self) -> Any:
        """The winner, trained on all rows. For a table, a scikit-learn estimator.

        Training it further changes neither the study's predictions nor its exports.
        """
        return self._models().users

    def _models(self) -> _Models:
        given = self.verdict.created
        if self._model is None or self._model.verdict != given:
            stored = model_from_bytes(self.model_bytes(), trust=self._trust)
            if self._own_families:
                stored.own_families.update(self._own_families)
            self._model = _Models(given, stored, copy.copy(stored))
        return self._model

    def predict(
        self, rows: Any, *, keep: Sequence[str] = (), interval: float | None = None
    ) -> "pd.DataFrame":
        """Predict with the winner.

        Args:
            rows: A file, or data in memory.
            keep: Columns to carry through, such as an id.
            interval: For numbers, add `lower` and `upper`, which hold this share of the true values.

        Returns:
            A row for each, in order, with `prediction` and, for classes, `probability_LABEL`.
        """
        model = self._models().stored
        model = model if interval is None else model.with_interval(interval)
        return model.predictions(rows, keep=keep).announced()

    def explain(
        self,
        data: Any = None,
        *,
        drop_column: bool = False,
        time: Duration | None = None,
        progress: bool = True,
        started: float | None = None,
    ) -> "Explanation":
        """What the winner relies on. It is stored, and worked out again only when given more `time`.

        Args:
            data: The study's data, if it has moved or came from memory.
            drop_column: Also train the winner again without each column.
            time: How long it may take.
            progress: False prints nothing.
            started: When `time` began, on the `time.monotonic` clock.

        Returns:
            Each column's importance, and the curves of the leading ones.
        """
        from .explaining import Explaining

        request = Explaining(
            self, lambda: self._models().stored, self._problem, data, time, progress, started
        )
        return request.overall(drop_column=drop_column)

    def explain_row(
        self,
        row: int | None = None,
        *,
        rows: Any = None,
        label: Any = None,
        data: Any = None,
        options: "ReadOptions | None" = None,
        time: Duration | None = None,
        progress: bool = True,
        started: float | None = None,
    ) -> "RowExplanation":
        """Why one row gets its prediction, by SHAP and LIME. `data` and the rest are as for `explain`.

        Args:
            row: Its place, counted from 0, in the study's data or in `rows`.
            rows: New rows, as a file or in memory.
            label: The class to explain; by default the predicted one.
            options: How to read `rows`.
        """
        from .explaining import Explaining

        request = Explaining(
            self, lambda: self._models().stored, self._problem, data, time, progress, started
        )
        return request.row(row, rows=rows, options=options, label=label)

    def stored_explanation(self) -> "Explanation | None":
        """The latest verdict's explanation, if one has been worked out."""
        from .explaining import stored_explanation

        return stored_explanation(self)

    def scored_model(self, contender: str | None = None, *, data: Any = None) -> exporting.ScoredModel:
        """The winner's model, or that of another row of the leaderboard, with the score to expect of it.

        Args:
            contender: Any but the winner is trained now, on all rows, and takes the study's data.
            data: That data, if it has moved or came from memory.

        Returns:
            An object with `model`, `score` and `interval`.
        """
        verdict = self.verdict
        if contender in (None, verdict.winner):
            return exporting.winner_of(self, self._trust)
        require_known("contender", contender, [row.name for row in verdict.contenders])
        problem = self.problem(data, progress=False)
        if changes := changes_of_identity(problem, self.record):
            raise InputError(f"This is not the data that the study was tuned on: {listed(changes)}.")
        scored = exporting.fit_contender(problem, self.history(), contender, self._trust)
        with suppress(StorageError):  # A database that is read-only cannot count it.
            write_once(self.database, catalogue.count_look, self.record.id)
        return scored

    def export(
        self, path: str | Path, *, format: str = "bakeoff", contender: str | None = None, data: Any = None
    ) -> Path:
        """Write a model, and return its path. `contender` and `data` are as for `scored_model`.

        It warns if the file may hold training rows.

        Args:
            path: A file, or for MLflow a new folder.
            format: "bakeoff" for `objectives.load_model`, "mlflow", or "native" for a booster's own.
        """
        require_known("format", format, exporting.FORMATS)
        scored = self.scored_model(contender, data=data)
        for note in exporting.write(scored, path, format, [data, *self.own_files]):
            warnings.warn(note, stacklevel=2)
        return Path(path).expanduser()

    def track(self, to: str | None = None, *, experiment: str | None = None) -> "Tracked":
        """Log the verdict, its model and report, and each finished trial to MLflow. Nothing is logged twice.

        Args:
            to: A tracking URI; by default MLflow's own, such as `MLFLOW_TRACKING_URI`.
            experiment: By default the study's name.

        Returns:
            An object with `experiment_id`, the verdict's `run_id`, and the number of `added_runs`.
        """
        require_extra("mlflow", "mlflow")
        from .shipping.tracking import track

        def write_artifacts(folder: Path) -> None:
            self.report(folder / "report.html", explain=False, progress=False)
            if self.artifact(MODEL):
                self.export(folder / "model.bakeoff")
            if self.record.spec["kind"] == "table":
                self.export(folder / "model", format="mlflow")

        return track(self.name, self.verdict, self.history(), write_artifacts, to, experiment or self.name)

    def report(
        self,
        path: str | Path | None = None,
        *,
        against: Sequence["Study | str"] = (),
        rows: bool = False,
        explain: bool = True,
        data: Any = None,
        progress: bool = True,
    ) -> Path:
        """Write one HTML file that opens offline, and return its path.

        Args:
            path: NAME.html by default.
            against: Studies of the same problem to compare with this one, or their names in its database.
            rows: Let in raw rows of the data.
            explain: Explain the winner first, if that has not been done and the data is at hand.
            data: The study's data, if it has moved or came from memory.
            progress: False prints nothing.
        """
        from .reporting import write_report

        compute = partial(self.explain, data, progress=progress) if explain else None
        given = [against] if isinstance(against, str | Study) else against
        others = [load(each, storage=self.address) if isinstance(each, str) else each for each in given]
        return write_report([self, *others], path, rows=rows, explain=compute, data=data, progress=progress)

    def problem(self, data: Any = None, *, progress: bool = True) -> Problem:
        """The problem, read again from its data. `data` names a moved file, or is the DataFrame."""
        if self._problem and data is None:
            return self._problem
        spec = self.record_with_decisions.spec
        if spec["kind"] in (catalogue.FOREIGN, listing.EXTERNAL):
            elsewhere = "This study's objective runs elsewhere. Go on with bakeoff ask and bakeoff tell."
            raise InputError(catalogue.READ_ONLY if spec["kind"] == catalogue.FOREIGN else elsewhere)
        code = imported_by(spec["kind"], spec["problem"])
        if spec["kind"] == "function" and data is not None:
            code = [str(data)] if path_of(data) else []
        if files := ", ".join(code):
            Progress(shown=progress).say(f"Importing {files}, which holds this study's objective.")
        kind = registry.find(registry.PROBLEMS, spec["kind"])
        return kind.from_spec(spec["problem"], contenders=spec["racing"], data=data)

    def resume(self, *, data: Any = None, **options: Unpack[RunOptions]) -> "Study":
        """Go on to a total of `trials`, for `time` or `until_converged`; with none, as the last run did.

        Args:
            data: The study's data, if it has moved or came from memory.
            options: As for `studies.tune`.

        Returns:
            This study, with its new verdict.
        """
        from .launching import launch

        options["started"] = options.get("started") or time.monotonic()
        if not has_budget(options):
            budget = self.record.spec["budget"]
            options.update(trials=budget["trials"], time=budget["seconds"], timeout=budget.get("timeout"))
            options["until_converged"] = budget.get("until_converged", False)
        problem = self.problem(data, progress=options.get("progress", True))
        kept = {key: getattr(self._strategy, key, None) for key in ("sampler", "pruner", "callbacks")}
        given = kept | {key: value for key, value in options.items() if value is not None}
        self._problem, self._strategy = launch(problem, self.name, self.address, given)
        return self

    def copy_to(self, storage: str | Path) -> "Study":
        """Copy this study, whole, to the database `storage`, and return the copy."""
        address = locate(storage)
        record = self.record
        folders = TrialFolders.of(self.address, record)
        if any(self.read(optuna_studies.folders, each) for each in record.optuna_ids.values()):
            # The trials' folders stay where they are.
            record = replace(record, spec=record.spec | {BASE: str(folders.base)})
        copy_study(self.database, record, address)
        return Study(self.name, address, problem=self._problem, trust=self._trust)

    def delete(self) -> None:
        """Remove this study with its trials, verdicts and model. One that is running is refused.

        The trials' folders stay.
        """
        record = self.record

        def if_at_rest(connection: sa.Connection) -> None:
            catalogue.lock(connection, record.id)
            if leases.is_running(connection, record.id):
                raise InputError(f"The study {self.name!r} is running. Stop it before you delete it.")
            catalogue.delete(connection, record)

        write_once(self.database, if_at_rest)

    def __getstate__(self) -> dict[str, Any]:
        """Without its data, and without the database's password. It opens the database when first used."""
        address = self.address if self.address.password is None else locate(str(self.address))
        unloaded = {"_problem": None, "_strategy": None, "_model": None, "_own_families": {}}
        return {"name": self.name, "address": address, "_trust": self._trust, **unloaded}

    def __repr__(self) -> str:
        return f"<Study {self.name}: {self.summary()['sentence']}>"

    def _repr_html_(self) -> str:
        return self.verdict._repr_html_() if self.verdicts else f"<p>{html.escape(repr(self))}</p>"
