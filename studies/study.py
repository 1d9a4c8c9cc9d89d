"""A stored study, as Python code sees it. Everything here needs only the database."""

import copy
import html
import time
import warnings
from collections.abc import Iterator, Sequence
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
from ..objectives.keywords import for_the_reader
from ..objectives.kinds import traits_of
from ..objectives.model import Predictions
from ..objectives.problem import Problem, rebuilt
from ..objectives.scoring.deciding import Decision
from ..objectives.settings import path_of
from ..storage import catalogue, leases
from ..storage.address import locate
from ..storage.copying import copy_study
from ..storage.database import Database
from ..storage.errors import StorageError
from ..storage.optuna_adapter import studies as optuna_studies
from ..storage.schema import optuna_storage
from .records import frames, listing
from .records.claims import claim_of, model_of
from .records.stored import Storage, StoredStudy, imported_by, write_once
from .results.predicting import predicted_parts, require_rows_or_held_out
from .runs.identity import changes_of_identity
from .runs.progress import Progress
from .runs.run_options import RunOptions, has_budget
from .search.budget import Duration
from .search.folders import BASE, TrialFolders
from .shipping import exporting
from .verdict.record import MODEL, blend_members

if TYPE_CHECKING:
    import pandas as pd

    from ..objectives.explaining.result import Explanation, RowExplanation
    from ..objectives.reading import ColumnPlan, ReadOptions
    from ..objectives.scoring.result import Score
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


def _for_the_verdict(costs: Any, min_precision: float | None, max_latency: Any) -> dict[str, Any]:
    """The settings that those keywords of `resume` change."""
    changes = {}
    if max_latency is not None:
        changes["max_latency"] = max_latency
    if costs is not None or min_precision is not None:
        changes |= {"later_costs": costs, "later_min_precision": min_precision}
    return changes


def _with_settings(problem: Problem, settings: dict[str, Any]) -> Problem:
    for name in settings:
        if not hasattr(problem.settings, name):
            flag = name.removeprefix("later_").replace("_", "-")
            raise InputError(f"--{flag} is not for this kind of study.")
    return rebuilt(problem, **settings)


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
        contenders = self.record.optuna_ids
        for row in self.verdict.contenders:
            if row.params is not None and not blend_members(row.name, row.params, contenders):
                return dict(row.params)
        raise InputError(f"The study {self.name!r} has no single best trial. See verdict.pareto or trials.")

    @property
    def column_plan(self) -> "ColumnPlan":
        """How each column of its table is read and used, and why."""
        from ..objectives.reading import stored_plan

        plan = stored_plan(self.record_with_decisions.spec["problem"].get("decisions"))
        if not plan:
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
        record = self.record
        return {
            contender: optuna.load_study(
                study_name=record.optuna_name(contender), storage=self._optuna_storage
            )
            for contender in record.optuna_ids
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
            stored = model_of(self, self._trust)
            if self._own_families:
                stored.own_families.update(self._own_families)
            self._model = _Models(given, stored, copy.copy(stored))
        return self._model

    def model_with_its_rows(self) -> Any:
        """For `studies.score`: the winner, which knows the rows that it has learnt from."""
        model = copy.copy(self._models().stored)
        if claim := claim_of(self):
            model.take_claim(claim)
        return model

    def predict(
        self,
        rows: Any = None,
        *,
        keep: Sequence[str] = (),
        interval: float | None = None,
        threshold: float | None = None,
        top: str | float | None = None,
        label: Any = None,
        explain: int | None = None,
        held_out: bool = False,
        options: "ReadOptions | None" = None,
        data: Any = None,
    ) -> "pd.DataFrame":
        """Predict with the winner.

        Args:
            rows: A file, or data in memory.
            keep: Columns to carry through, such as an id.
            interval: For numbers, add `lower` and `upper`, which hold this share of the true values.
            threshold: Predict the class `label` where its probability is above this.
            top: Or for its likeliest rows: a share such as "5%" or 0.05, or a count. For numbers, the
                largest predictions are `flagged`.
            label: That class, and the one to explain; of two, by default the positive one.
            explain: Add so many main reasons for each row, as `reason_1`, `effect_1` and so on.
            held_out: Instead of `rows`, give the study's own: see `Study.held_out`.
            options: How to read an ambiguous file.
            data: The study's data, if `held_out` and `keep` need it and it has moved.

        Returns:
            A row for each, in order, with `prediction` and, for classes, `probability_LABEL`.
        """
        import pandas as pd

        require_rows_or_held_out(rows, held_out, interval, explain)
        decision = Decision(threshold=threshold, top=top, label=label)
        keep = [keep] if isinstance(keep, str) else keep
        if held_out:
            parts = list(self.held_out_parts(decision, keep, data))
        else:
            model = self._models().stored
            asked: dict[str, Any] = {
                "keep": keep,
                "interval": interval,
                "explain": explain,
                "options": options,
            }
            parts = list(predicted_parts(model, rows, decision, **asked))
        whole = parts[-1]  # The last part has the notes on all.
        if len(parts) > 1:
            whole = replace(whole, table=pd.concat([part.table for part in parts]))
        return whole.announced()

    @property
    def held_out(self) -> "pd.DataFrame":
        """Each training row's prediction by fits that had not seen it, in the data's order.

        The column `held_out` says `fold` or `sealed`. Taking the sealed ones counts as a look at them.
        """
        return self.predict(held_out=True)

    def held_out_parts(self, decision: Decision, keep: Sequence[str], data: Any) -> Iterator[Predictions]:
        """For the command, which prints the notes itself."""
        from .results.held_out import held_out_predictions

        model = self._models().stored
        table = self._table(data) if keep else None
        return decision.applied(model, [held_out_predictions(self, model, keep, table)])

    def _table(self, data: Any) -> Problem:
        """The study's data, for which its contenders need not be at hand."""
        spec = self.record_with_decisions.spec
        if spec["kind"] not in registry.EXPLAINERS:
            raise InputError("Only a table has columns to keep, or to break a score down by.")
        if self._problem and data is None:
            return self._problem
        explainer = registry.load(registry.EXPLAINERS[spec["kind"]])
        return explainer.read_problem(spec["problem"], self._models().stored, data)

    def score(self, rows: Any, *, against: Sequence[Any] = (), **options: Any) -> "Score":
        """Score the winner on labelled rows, and test the verdict's claim. Learnt rows are left out.

        Args:
            rows: A file or a data frame with the target's column; for clips or images, a folder of classes.
            against: Other studies, their names or exported files, to compare with row by row.
            options: `by`, `threshold`, `top`, `label` and `options`, as for `studies.score`.

        Returns:
            The usual `metrics` with their intervals, the `claim`, and any `segments` and `rivals`.
        """
        from .results.scoring import score

        others = against if isinstance(against, list | tuple) else [against]
        return score([self, *others], rows, **{"storage": self.address, "trust": self._trust} | options)

    @property
    def plots(self) -> list[str]:
        """The names that `plot` takes."""
        return list(self._panels())

    def plot(self, name: str) -> Any:
        """One of the report's figures, as a Plotly figure. Those of an explanation exist after `explain`.

        Args:
            name: One of `plots`, or a part of only one of them, such as "roc".
        """
        from .report.figures import figure

        return figure(self._panels(), name)

    def _panels(self) -> dict[str, Any]:
        from .report.figures import drawable
        from .report.study_page import all_sections
        from .results.reporting import read_study_data

        return drawable(all_sections(read_study_data(self)))

    def explain(
        self,
        data: Any = None,
        *,
        drop_column: bool = False,
        fewest: bool = False,
        time: Duration | None = None,
        progress: bool = True,
        started: float | None = None,
    ) -> "Explanation":
        """What the winner relies on. It is stored, and worked out again only when given more `time`.

        Args:
            data: The study's data, if it has moved or came from memory.
            drop_column: Also train the winner again without each column.
            fewest: Also find the smallest set of columns that does as well.
            time: How long it may take.
            progress: False prints nothing.
            started: When `time` began, on the `time.monotonic` clock.

        Returns:
            Each column's importance, and the curves of the leading ones.
        """
        from .results.explaining import Explaining

        request = Explaining(
            self, lambda: self._models().stored, self._problem, data, time, progress, started
        )
        return request.overall(drop_column=drop_column, fewest=fewest)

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
        from .results.explaining import Explaining

        request = Explaining(
            self, lambda: self._models().stored, self._problem, data, time, progress, started
        )
        return request.row(row, rows=rows, options=options, label=label)

    def stored_explanation(self) -> "Explanation | None":
        """The latest verdict's explanation, if one has been worked out."""
        from .results.explaining import stored_explanation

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
        scored = exporting.fit_contender(problem, self.history(), contender, self._trust, claim_of(self))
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
            warnings.warn(for_the_reader(note), stacklevel=2)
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
            if traits_of(self.record.spec["kind"]).has_columns:
                self.export(folder / "model", format="mlflow")

        return track(self.name, self.verdict, self.history(), write_artifacts, to, experiment or self.name)

    def report(
        self,
        path: str | Path | None = None,
        *,
        against: Sequence["Study | str"] = (),
        rows: bool = False,
        by: str | Sequence[str] = (),
        explain: bool = True,
        data: Any = None,
        progress: bool = True,
    ) -> Path:
        """Write one HTML file that opens offline, and return its path.

        Args:
            path: NAME.html by default.
            against: Studies of the same problem to compare with this one, or their names in its database.
            rows: Let in raw rows of the data.
            by: Columns by whose segments to break the held-out score down. That takes the study's data.
            explain: Explain the winner first, if that has not been done and the data is at hand.
            data: The study's data, if it has moved or came from memory.
            progress: False prints nothing.
        """
        from .results.reporting import write_report

        compute = partial(self.explain, data, progress=progress) if explain else None
        given = [against] if isinstance(against, str | Study) else against
        others = [load(each, storage=self.address) if isinstance(each, str) else each for each in given]
        if by and others:
            raise InputError("--by is for the report on one study.")
        segments = partial(self._segments, [by] if isinstance(by, str) else by, data) if by else list
        return write_report(
            [self, *others], path, rows=rows, explain=compute, segments=segments, data=data, progress=progress
        )

    def _segments(self, by: Sequence[str], data: Any) -> list[Any]:
        from .results.held_out import segment_listings

        return segment_listings(self, self._models().stored, by, self._table(data))

    def problem(self, data: Any = None, *, progress: bool = True) -> Problem:
        """The problem, read again from its data. `data` names a moved file, or is the DataFrame."""
        if self._problem and data is None:
            return self._problem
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

    def resume(
        self,
        *,
        data: Any = None,
        costs: Any = None,
        min_precision: float | None = None,
        max_latency: str | float | None = None,
        **options: Unpack[RunOptions],
    ) -> "Study":
        """Go on to a total of `trials`, for `time` or `until_converged`; with none, as the last run did.

        Args:
            data: The study's data, if it has moved or came from memory.
            costs, min_precision, max_latency: As for `objectives.Table`, but only what ships heeds them.
                With one of these and no budget, there is a new verdict and no new trial.
            options: As for `studies.tune`.

        Returns:
            This study, with its new verdict.
        """
        from .runs.launch import launch

        options["started"] = options.get("started") or time.monotonic()
        afterwards = _for_the_verdict(costs, min_precision, max_latency)
        if not has_budget(options):
            options.update(self._no_new_trials() if afterwards else self._latest_budget())
        problem = self.problem(data, progress=options.get("progress", True))
        if afterwards:
            problem = _with_settings(problem, afterwards)
        kept = {key: getattr(self._strategy, key, None) for key in ("sampler", "pruner", "callbacks")}
        given = {key: value for key, value in options.items() if value is not None}
        self._problem, self._strategy = launch(problem, self.name, self.address, kept | given)
        return self

    def _no_new_trials(self) -> RunOptions:
        so_far = sum(self.summary()["trials"].values())
        return {"trials": max(so_far, 1)}

    def _latest_budget(self) -> RunOptions:
        budget = self.record.spec["budget"]
        return {
            "trials": budget["trials"],
            "time": budget["seconds"],
            "timeout": budget.get("timeout"),
            "until_converged": budget.get("until_converged", False),
        }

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
        return f"<Study {self.name}: {for_the_reader(self.summary()['sentence'])}>"

    def _repr_html_(self) -> str:
        return self.verdict._repr_html_() if self.verdicts else f"<p>{html.escape(repr(self))}</p>"
