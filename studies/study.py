"""A study as Python code sees it. The work of each method is done in the packages beside this file."""

import html
import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import optuna

from ..objectives.errors import InputError, require_extra, require_known
from ..objectives.keywords import for_the_reader
from ..objectives.kinds import traits_of
from ..objectives.problem import Problem
from ..objectives.scoring.deciding import Decision
from ..storage.address import locate
from ..storage.database import Database
from ..storage.schema import optuna_storage
from .records import frames, managing
from .records.stored import Storage
from .results.opened import OpenStudy
from .results.predicting import predicted_parts, require_consistent
from .runs import resuming
from .runs.run_options import RunOptions, has_budget
from .search.budget import Duration
from .search.folders import TrialFolders
from .shipping import exporting
from .verdict.record import MODEL, Verdict, blend_members

if TYPE_CHECKING:
    import pandas as pd

    from ..objectives.explaining.result import Explanation, RowExplanation
    from ..objectives.reading import ColumnPlan, ReadOptions
    from ..objectives.scoring.result import Score
    from .search.strategy import Strategy
    from .shipping.tracking import Tracked


def load(name: str, *, storage: Storage = None, trust: Sequence[str] = ()) -> "Study":
    """Open a stored study.

    Args:
        name (str): The study's name.
        storage (str or Path, optional): An SQLite file or a database URL. Default: the variable
            `BAKEOFF_STORAGE`, or else bakeoff.db in the current folder.
        trust (list of str, optional): The full names of your own classes that its model may load.

    Returns:
        The study. Its data is not read, and its model only when first used.

    Example:
        >>> from bakeoff import objectives, studies
        >>> bowl = objectives.Function(lambda trial: trial.suggest_float("x", -1, 1) ** 2)
        >>> _ = studies.tune(bowl, name="bowl", trials=3, progress=False)
        >>> len(studies.load("bowl").trials)
        3
    """
    return Study(OpenStudy(name, storage, trust=trust))


class Study:
    """A named race with its trials, its verdicts and its model. Get one from `tune` or `load`.

    Most methods need only the database. Those with a parameter `data` may read the study's data again.
    Pass `data` if that file has moved, or if a study that was tuned on a data frame has been loaded.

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

    def __init__(self, stored: OpenStudy, strategy: "Strategy | None" = None) -> None:
        if not isinstance(stored, OpenStudy):
            raise TypeError("Open a study with studies.load(name), or start one with studies.tune(problem).")
        self.stored = stored
        self._strategy = strategy  # The latest run's sampler, pruner and callbacks, which `resume` keeps.

    @property
    def name(self) -> str:
        """The study's name in its database."""
        return self.stored.name

    @property
    def verdict(self) -> Verdict:
        """The latest verdict, which says who won, who is tied, and what score to expect on new data."""
        return self.stored.verdict

    @property
    def verdicts(self) -> list[Verdict]:
        """Every verdict so far, oldest first."""
        return self.stored.verdicts

    @property
    def leaderboard(self) -> "pd.DataFrame":
        """A row for each contender, the winner first. A tied one is `undecided` if it may be much worse."""
        return frames.leaderboard(self.summary())

    @property
    def best_params(self) -> dict[str, Any]:
        """The winner's settings. Where a blend won, those of the single contender that led the search."""
        contenders = self.stored.record.optuna_ids
        for row in self.verdict.contenders:
            if row.params is not None and not blend_members(row.name, row.params, contenders):
                return dict(row.params)
        raise InputError(f"The study {self.name!r} has no single best trial. See verdict.pareto or trials.")

    @property
    def column_plan(self) -> "ColumnPlan":
        """How each column of the study's table is read and used, and why."""
        from ..objectives.reading import stored_plan

        plan = stored_plan(self.stored.record_with_decisions.spec["problem"].get("decisions"))
        if not plan:
            raise InputError(f"The study {self.name!r} has no plan of a table's columns.")
        return plan

    @property
    def trials(self) -> "pd.DataFrame":
        """A row for each trial, with its state, value and parameters, and any `trial_dir`."""
        record = self.stored.record
        base = TrialFolders.of(self.stored.address, record).base
        return frames.trials_table(self.stored.history(), len(record.spec["directions"]), base)

    @cached_property
    def _optuna_storage(self) -> optuna.storages.RDBStorage:
        return optuna_storage(Database(self.stored.address))

    @property
    def optuna(self) -> dict[str, optuna.Study]:
        """Each contender's `optuna.Study`, by the contender's name."""
        record = self.stored.record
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
        return self.stored.users_model()

    @property
    def held_out(self) -> "pd.DataFrame":
        """Each training row's prediction by fits that had not seen it, in the data's order.

        The column `held_out` says `fold` or `sealed`. Taking the sealed ones counts as a look at them.
        """
        return self.predict(held_out=True)

    @property
    def plots(self) -> list[str]:
        """The names of the figures that `plot` can draw."""
        return list(self._panels())

    def summary(self, *, where: str | Sequence[str] = ()) -> dict[str, Any]:
        """Give the latest verdict as a dict of plain values, with the trial counts as they are now.

        Args:
            where (str or list of str, optional): For a study with several aims, conditions on aims or
                parameters, such as "size<=100". `pareto` then has only the trials that meet them all, and
                `pick` is the best of those on the other aims.
        """
        return self.stored.summary(where=where)

    def trial_dir(self, number: int | None = None, contender: str | None = None) -> Path:
        """Find the folder of a program's trial, or of a function's trial that asked for one.

        Args:
            number (int, optional): The trial's number. Default: the winning trial.
            contender (str, optional): Whose trial it is, where several race. Default: the winner, or else
                the first contender.

        Returns:
            The folder, which holds `output.log`.
        """
        return self.stored.trial_dir(number, contender)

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
            rows (str, Path or DataFrame): The new rows. Leave this out with `held_out`.
            keep (list of str, optional): Columns to copy into the result, such as an id.
            interval (float, optional): For a numeric target, add the columns `lower` and `upper`, which
                hold this share of the true values, such as 0.9.
            threshold (float, optional): Predict the class `label` wherever its probability is above this.
            top (str, float or int, optional): Predict the class `label` for its likeliest rows only: a
                share such as "5%" or 0.05, or a count. For a numeric target, the largest are `flagged`.
            label (optional): The class that `threshold`, `top` and `explain` are about. Default: of two
                classes, the positive one.
            explain (int, optional): Add so many reasons for each row, as `reason_1`, `effect_1` and so on.
            held_out (bool): Predict the study's own rows, as `Study.held_out` does. Default: False.
            options (ReadOptions, optional): How to read an ambiguous file.
            data (str, Path or DataFrame, optional): The study's data, for `keep` with `held_out`.

        Returns:
            A row for each new row, in order, with `prediction` and, for classes, `probability_LABEL`.
        """
        import pandas as pd

        decision = Decision(threshold=threshold, top=top, label=label)
        require_consistent(rows, decision, held_out=held_out, interval=interval, explain=explain, data=data)
        keep = [keep] if isinstance(keep, str) else keep
        if held_out:
            stream = self.stored.held_out_parts(decision, keep, data)
        else:
            model = self.stored.model()
            stream = predicted_parts(
                model, rows, decision, keep=keep, interval=interval, explain=explain, options=options
            )
        parts = list(stream)
        whole = parts[-1]  # The last part has the notes on all.
        if len(parts) > 1:
            whole = replace(whole, table=pd.concat([part.table for part in parts]))
        return whole.announced()

    def score(self, rows: Any, *, against: Sequence[Any] = (), **options: Any) -> "Score":
        """Score the winner on labelled rows, and test the verdict's claim. Rows that it learnt are left out.

        Args:
            rows (str, Path or DataFrame): A table with the target's column. For clips or images, a folder
                of classes.
            against (list, optional): Other studies, their names or exported files, to compare with row by
                row.
            **options: `by`, `threshold`, `top`, `label` and `options`, as for `studies.score`.

        Returns:
            The usual `metrics` with their intervals, the `claim`, and any `segments` and `rivals`.
        """
        from .results.scoring import score

        others = against if isinstance(against, list | tuple) else [against]
        defaults = {"storage": self.stored.address, "trust": self.stored.trust}
        return score([self, *others], rows, **defaults | options)

    def plot(self, name: str) -> Any:
        """Draw one of the report's figures. Those of an explanation exist after `explain`.

        Args:
            name (str): One of `plots`, or a part of only one of them, such as "roc".

        Returns:
            A Plotly figure.
        """
        from .report.figures import figure

        return figure(self._panels(), name)

    def _panels(self) -> dict[str, Any]:
        from .report.figures import drawable
        from .report.study_page import all_sections
        from .results.reporting import read_study_data

        return drawable(all_sections(read_study_data(self.stored)))

    def explain(
        self,
        data: Any = None,
        *,
        drop_column: bool = False,
        fewest: bool = False,
        time: Duration | None = None,
        progress: bool = True,
    ) -> "Explanation":
        """Find out which columns the winner relies on. The answer is stored with the verdict.

        Args:
            data (str, Path or DataFrame, optional): The study's data.
            drop_column (bool): Also train the winner again without each column in turn. Default: False.
            fewest (bool): Also find the smallest set of columns that does as well. Default: False.
            time (str or float, optional): How long it may take, such as "30s". More time gives larger
                samples, and only with more time is a stored answer worked out again.
            progress (bool): Print what is being done. Default: True.

        Returns:
            Each column's importance, and the curves of the leading columns.
        """
        from .results.explaining import Explaining

        request = Explaining(self.stored, data=data, time=time, progress=progress)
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
    ) -> "RowExplanation":
        """Find out why one row gets its prediction, by SHAP and LIME.

        Args:
            row (int, optional): The row's place, counted from 0, in the study's data or in `rows`.
            rows (str, Path or DataFrame, optional): New rows to take it from.
            label (optional): The class to explain. Default: of two classes the second, and of more the
                likeliest.
            data (str, Path or DataFrame, optional): The study's data.
            options (ReadOptions, optional): How to read `rows`, if the file is ambiguous.
            time (str or float, optional): How long it may take, such as "30s".
            progress (bool): Print what is being done. Default: True.

        Returns:
            How much each column moves that row's prediction.
        """
        from .results.explaining import Explaining

        request = Explaining(self.stored, data=data, time=time, progress=progress)
        return request.row(row, rows=rows, options=options, label=label)

    def scored_model(self, contender: str | None = None, *, data: Any = None) -> exporting.ScoredModel:
        """Give the model of any row of the leaderboard, with the score to expect of it.

        Args:
            contender (str, optional): The row's name. Any but the winner is trained now, on all rows.
                Default: the winner.
            data (str, Path or DataFrame, optional): The study's data, for that training.

        Returns:
            An object with `model`, `score` and `interval`.
        """
        return self.stored.scored_model(contender, data)

    def export(
        self, path: str | Path, *, format: str = "bakeoff", contender: str | None = None, data: Any = None
    ) -> Path:
        """Write a model to a file. It warns if the file may hold training rows.

        Args:
            path (str or Path): The file, or for MLflow a new folder.
            format (str): "bakeoff" for `objectives.load_model`, "mlflow", or "native" for a booster's own
                format. Default: "bakeoff".
            contender (str, optional): A row of the leaderboard. Any but the winner is trained now, on all
                rows. Default: the winner.
            data (str, Path or DataFrame, optional): The study's data, for that training.

        Returns:
            The path that was written.
        """
        require_known("format", format, exporting.FORMATS)
        scored = self.scored_model(contender, data=data)
        for note in exporting.write(scored, path, format, [data, *self.stored.own_files]):
            warnings.warn(for_the_reader(note), stacklevel=2)
        return Path(path).expanduser()

    def track(self, to: str | None = None, *, experiment: str | None = None) -> "Tracked":
        """Log the verdict, its model and report, and each finished trial to MLflow. Nothing is logged twice.

        Args:
            to (str, optional): A tracking URI. Default: MLflow's own, such as `MLFLOW_TRACKING_URI`.
            experiment (str, optional): The name of MLflow's experiment. Default: the study's name.

        Returns:
            An object with `experiment_id`, the verdict's `run_id`, and the number of `added_runs`.
        """
        require_extra("mlflow", "mlflow")
        from .shipping.tracking import track

        stored = self.stored

        def write_artifacts(folder: Path) -> None:
            self.report(folder / "report.html", explain=False, progress=False)
            if stored.artifact(MODEL):
                self.export(folder / "model.bakeoff")
            if traits_of(stored.record.spec["kind"]).has_columns:
                self.export(folder / "model", format="mlflow")

        return track(self.name, self.verdict, stored.history(), write_artifacts, to, experiment or self.name)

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
        """Write the report, as one HTML file that opens offline.

        Args:
            path (str or Path, optional): The file. Default: the study's name, with .html.
            against (list, optional): Studies of the same problem to compare with this one, or their names
                in its database.
            rows (bool): Let the report show raw rows of the data. Default: False.
            by (str or list of str, optional): Columns by which to break the held-out score down.
            explain (bool): Explain the winner first, if that has not been done and the data is at hand.
                Default: True.
            data (str, Path or DataFrame, optional): The study's data, for `by` and `explain`.
            progress (bool): Print what is being done. Default: True.

        Returns:
            The path that was written.
        """
        from .results.reporting import write_report

        compute = partial(self.explain, data, progress=progress) if explain else None
        rivals = [against] if isinstance(against, str | Study) else against
        if by and rivals:
            raise InputError("--by is for the report on one study.")
        studies = [self.stored]
        for rival in rivals:
            study = load(rival, storage=self.stored.address) if isinstance(rival, str) else rival
            studies.append(study.stored)
        columns = [by] if isinstance(by, str) else by
        segments = partial(self._segments, columns, data) if by else list
        return write_report(
            studies, path, rows=rows, explain=compute, segments=segments, data=data, progress=progress
        )

    def _segments(self, by: Sequence[str], data: Any) -> list[Any]:
        from .results.held_out import segment_listings

        return segment_listings(self.stored, self.stored.model(), by, self.stored.table(data))

    def problem(self, data: Any = None) -> Problem:
        """Give the study's problem, such as its `objectives.Table`, with the splits that the study uses.

        Args:
            data (str, Path or DataFrame, optional): The study's data.
        """
        return self.stored.problem(data)

    def resume(
        self,
        *,
        data: Any = None,
        costs: Any = None,
        min_precision: float | None = None,
        max_latency: str | float | None = None,
        **options: Unpack[RunOptions],
    ) -> "Study":
        """Go on searching, to a total of `trials`, for a `time` or `until_converged`.

        With no budget, the last run's applies. But with `costs`, `min_precision` or `max_latency` and no
        budget, there is a new verdict and no new trial. Those three change only the model that ships.

        Args:
            data (str, Path or DataFrame, optional): The study's data.
            costs (dict or str, optional): What each kind of mistake costs, as for `objectives.Table`.
            min_precision (float, optional): Find the most recall at this precision, such as 0.8.
            max_latency (str or float, optional): Ship only what predicts one row this fast, such as "2ms".
            **options: The budget and the other options of `studies.tune`.

        Returns:
            This study, with its new verdict.
        """
        from .runs.launch import launch

        stored = self.stored
        options["started"] = options.get("started") or time.monotonic()
        afterwards = resuming.settings_for_the_verdict(costs, min_precision, max_latency)
        if afterwards and not has_budget(options):
            options.update(resuming.budget_of_no_new_trials(stored))
        elif not has_budget(options):
            options.update(resuming.latest_budget(stored))
        problem = stored.problem(data, progress=options.get("progress", True))
        if afterwards:
            problem = resuming.with_settings(problem, afterwards)
        kept = {key: getattr(self._strategy, key, None) for key in ("sampler", "pruner", "callbacks")}
        given = {key: value for key, value in options.items() if value is not None}
        stored.problem_in_memory, self._strategy = launch(problem, self.name, stored.address, kept | given)
        return self

    def copy_to(self, storage: str | Path) -> "Study":
        """Copy this study, whole, to another database.

        Args:
            storage (str or Path): An SQLite file or a database URL.

        Returns:
            The copy.
        """
        stored = self.stored
        address = locate(storage)
        managing.copy(stored, address)
        return Study(OpenStudy(self.name, address, problem=stored.problem_in_memory, trust=stored.trust))

    def delete(self) -> None:
        """Remove this study with its trials, verdicts and model. A study that is running is refused.

        The trials' folders stay.
        """
        managing.delete(self.stored)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds neither the data nor the database's password."""
        return {"stored": self.stored, "_strategy": None}

    def __repr__(self) -> str:
        return f"<Study {self.name}: {for_the_reader(self.summary()['sentence'])}>"

    def _repr_html_(self) -> str:
        return self.verdict._repr_html_() if self.verdicts else f"<p>{html.escape(repr(self))}</p>"
