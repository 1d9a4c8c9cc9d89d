"""A table with a column to predict."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow
from joblib import cpu_count

from ....algorithms.learning.blending import Blend
from ... import families
from ...contender import Run
from ...errors import InputError, given_in_python
from ...features import TableEncoder
from ...features.leakage import leaks
from ...findings import Finding
from ...formatting import counted, listed
from ...preparation import Preparation
from ...pretrained.embedder import Embedder, bytes_of
from ...problem import Costs
from ...reading import ColumnPlan, Source, Text, read_sheet, require_columns, stored_plan
from ...settings import path_of, takes
from ...supervised.data.splits import SplitError, make_splits
from ...supervised.data.target import Target
from ...supervised.family import Family
from ...supervised.fitted.member import Member
from ...supervised.fitted.model import SupervisedModel
from ...supervised.fitted.outcomes import Outcomes
from ...supervised.problem import PRETRAINED, Supervised
from ...supervised.settings import NO_BACKBONE, metric_file
from ...supervised.verdict.known_groups import KnownGroups
from ...timing import FILES_A_MINUTE, ROW_SECONDS, ROW_SECONDS_A_COLUMN
from .arguments import chosen_families, with_columns
from .cells import Cells
from .dataset import Dataset
from .encoder_choice import EncoderChoice, backbones_by_kind, stored_embedders
from .failures import weak_listing, weak_segments_of, worst_rows
from .findings import generated_features, telling_words
from .inputs import by_plain_column
from .settings import TableSettings
from .source import TableFeatures

_COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson")
_BINARY_SUFFIXES = (".feather", ".arrow", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".ods")
_SUFFIXES = _COMPRESSION_SUFFIXES + _TEXT_SUFFIXES + _BINARY_SUFFIXES
_NOTABLE_COPIES = 0.03
"""The share of rows that may be copies before a warning says so."""
_FEW_VALUES = 10
"""An inferred regression target with no more values than this might have been meant as classes."""
_MIN_LATENCY_SECONDS = 1e-9
"""What the model is left if reading a row takes the whole limit. It is above 0, which would mean no limit."""
_LARGEST_EXACT_CODE = 2**24
"""Features are float32."""


class Table(Supervised):
    """The problem of finding the best model to predict one column of a table. Give it to `studies.tune`.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> problem = Table(load_wine(as_frame=True).frame, "target", models=["ridge", "svm"])
        >>> problem.metric, list(problem.contenders)
        ('log_loss', ['ridge', 'svm', 'baseline'])
        >>> Table(*load_wine(return_X_y=True), metric="mcc").direction
        'maximize'
    """

    _in_help = ("column_plan", "folds", "shape", "splits")
    kind = "table"
    settings: TableSettings

    def __new__(cls, data: Any = None, *others: Any, **settings: Any) -> Any:
        """A sparse matrix has a kind of problem to itself. The parameters are those of `__init__`."""
        if not hasattr(data, "tocsr"):
            return super().__new__(cls)
        from .matrix import Matrix

        return Matrix(data, *others, **settings)

    @takes(TableSettings)
    def __init__(self, settings: TableSettings) -> None:
        self._asked = {"task": settings.task, "metric": settings.metric}
        """The task and the metric as the user gave them, before anything was inferred."""
        try:
            self._set_up(settings)
        except SplitError:
            if settings.decisions is not None:
                raise
            split = self.dataset.split
            if not split:
                raise
            # The split that the data calls for cannot be made, so fall back on a random one and warn.
            self._set_up(replace(settings, decisions={"doubt": split.doubt}))

    def _set_up(self, settings: TableSettings) -> None:
        chosen = chosen_families(settings.models)
        has_pipeline = any(isinstance(family, Family) and family.takes_columns for family in chosen)
        # A user's scorer gets the table's own columns too.
        has_own_scorer = callable(settings.metric) or bool(metric_file(settings.metric))
        is_array = isinstance(settings.data, np.ndarray)
        dataset = Dataset(with_columns(settings), has_pipeline=has_pipeline or has_own_scorer)
        self.dataset = dataset
        pyarrow.default_memory_pool().release_unused()  # Or it keeps the memory of the table as read.
        settings = dataset.settings
        labels = dataset.target
        encoded = dataset.encoded
        width = len(encoded.plain_columns) + len(encoded.texts)
        splits = make_splits(
            labels.y,
            classes=len(labels.classes),
            units=dataset.units,
            seed=settings.split_seed,
            grouped=dataset.group is not None,
            times=encoded.times,
            test_rows=dataset.test_rows,
            features=width,
            cv=settings.cv,
            places=np.flatnonzero(dataset.labelled),
            decisions=settings.decisions,
        )
        labels = dataset.scale_exposure(splits.sealed)
        self._rising = labels.positive(settings.positive, splits.search)
        signs = settings.monotone or {}
        if not self._rising:
            signs = {name: -sign for name, sign in signs.items()}
        monotone = by_plain_column(signs, self.encoder)
        shape = {"features": width, "has_categories": any(encoded.levels), "monotone": monotone}
        self._source = TableFeatures(dataset, is_array)
        self._source.test_digest = dataset.test_digest
        super().__init__(self._source, labels, splits, settings, families.built_in(), chosen, **shape)
        dataset.target = self.target  # Without the sealed labels.
        self._set_max_latency(0.0)
        self.name = _stem(settings.data) or labels.name.replace("/", "-")
        self._warnings = dataset.warnings + self._data_warnings()
        self.notes = [self._task_note(), *dataset.notes, *self._monotone_notes()]
        if dataset.split:
            self.notes.append(dataset.split.note)
        self.notes += [self._split_note(), *self._warnings]
        self._describe_split()
        self._notes_on_data = self.notes
        self._warnings_on_data = self._warnings
        # Not before, since a user's scorer may ask for a first fit while the table is set up.
        self._source.prepare = self._prepare_outside_a_study

    def _prepare_outside_a_study(self, run: Run) -> None:
        decided = self.settings.decisions or {}
        if PRETRAINED in decided:
            self.prepare(Preparation(cores=run.threads, decided=decided))
        elif self.encoder.columns_of("file"):
            self.prepare(Preparation(cores=run.threads))

    def _set_max_latency(self, encoding_seconds: float) -> None:
        limit = self.settings.max_latency_seconds
        if limit is not None:
            reading = ROW_SECONDS + ROW_SECONDS_A_COLUMN * self.shape.features + encoding_seconds
            self._source.max_latency = max(limit - reading, _MIN_LATENCY_SECONDS)

    def prepare(self, preparation: Preparation) -> None:
        """Run the pretrained encoders. A study keeps those it began with, so its trials stay comparable."""
        columns = self._cells_by_column()
        given = backbones_by_kind(self.settings.backbone, list(columns.values()))
        self.notes = self._notes_on_data
        self._warnings = self._warnings_on_data
        if preparation.decided is None:
            self.dataset.set_vectors([])
            embedders = self._choose_embedders(list(columns.values()), given, preparation)
        else:
            embedders = stored_embedders(preparation.decided.get(PRETRAINED, {}), given)
        if missing := [name for name in embedders if name not in columns]:
            raise InputError(f"The cells of {missing[0]} are no longer at hand. Make the Table again.")
        self._use(embedders, columns, preparation)
        self._describe_embedders(embedders)

    def _cells_by_column(self) -> dict[str, Cells]:
        return {cells.column: cells for cells in self.dataset.cells_to_embed()}

    def _describe_embedders(self, embedders: Mapping[str, Embedder]) -> None:
        # New lists are made, so that the next `prepare` starts from the data's own notes again.
        if embedders:
            readers = [f"{embedder.label} reads {name}" for name, embedder in embedders.items()]
            self.notes = [*self.notes, f"Pretrained encoders: {'; '.join(readers)}."]
        if unread := [name for name in self.encoder.columns_of("file") if name not in embedders]:
            warning = (
                f"This study began without an encoder for {listed(unread)}, and learns nothing from them. "
                "A new study, with --name, can."
            )
            self.notes = [*self.notes, warning]
            self._warnings = [*self._warnings, warning]

    def _choose_embedders(
        self, columns: Sequence[Cells], given: dict[str, str], preparation: Preparation
    ) -> dict[str, Embedder]:
        if self._source.max_latency:  # Reading a text takes milliseconds.
            given = {"text": NO_BACKBONE} | given
        search = self.validation.rows(self.dataset.encoded, self.splits.search)
        usual_budget = float(self.costs.default_budget or 0)
        latency = self.settings.max_latency_seconds or math.inf
        choice = EncoderChoice(search, given, preparation, usual_budget, latency)
        choice.add_all(columns)
        files = self.encoder.columns_of("file")
        if not choice.embedders and files == self.encoder.columns:
            raise InputError(" ".join([*choice.notes, f"Only an encoder can learn from {listed(files)}."]))
        self.notes = [*self.notes, *choice.notes]
        return choice.embedders

    def _use(
        self, embedders: Mapping[str, Embedder], columns: Mapping[str, Cells], preparation: Preparation
    ) -> None:
        self.dataset.set_vectors(
            [columns[name].embedded(embedder, preparation) for name, embedder in embedders.items()]
        )
        self._decide_encoders({name: embedder.spec() for name, embedder in embedders.items()})
        self._source.backbone_bytes = bytes_of(embedders.values())
        seconds = {name: columns[name].corpus.work_an_item(embedder) for name, embedder in embedders.items()}
        total = sum(seconds.values())
        if total > (self.settings.max_latency_seconds or math.inf):
            raise InputError(
                f"Encoding {listed(list(seconds))} takes about {1000 * total:,.0f} ms a row, which is beyond "
                "--max-latency. Allow more, or start a study with a smaller --backbone."
            )
        self.dataset.encoded.encoding_seconds = seconds
        self._set_max_latency(total)
        self._source.prepare = None

    def prepare_for(self, model: Any) -> None:
        """Prepare the table with the model's own encoders, which take no download."""
        columns = self._cells_by_column()
        embedders = {embedded.column: embedded.embedder for embedded in model.encoder.embedded}
        self._use(embedders, columns, Preparation(cores=cpu_count()))

    @property
    def encoder(self) -> TableEncoder:
        return self.dataset.encoder

    @property
    def costs(self) -> Costs:
        costs = super().costs
        files = len(self.encoder.columns_of("file")) * len(self.target.y)
        encoding_seconds = 60.0 * math.ceil(files / FILES_A_MINUTE)
        return replace(costs, default_budget=max(costs.default_budget or 0, encoding_seconds))

    def _describe_split(self) -> None:
        dataset = self.dataset
        by = "random"
        columns = []
        if dataset.test_rows:
            by = "test"
        elif self.splits.is_forward:
            by = "time"
            self.unseen = "the next period"
            columns = dataset.order_by
        elif dataset.group:
            by = "group"
            columns = [dataset.group]
            self.unseen = f"rows with a new {dataset.group}"
            self._known_groups = None
            if dataset.split:
                self._known_groups = KnownGroups(dataset.copies, self._feature_naming_groups())
        self.split = {"by": by, "columns": list(columns), "is_chosen": bool(dataset.split)}

    def _feature_naming_groups(self) -> int | None:
        """The index of the feature that holds the group, if it is a code that no new group could share."""
        name = self.dataset.group
        columns = [feature.column for feature in self.encoder.features]
        if name is None or name not in columns or name in (self.settings.monotone or {}):
            return None
        index = columns.index(name)
        values = np.nan_to_num(self.dataset.encoded.values[:, index])
        is_exact_code = np.abs(values).max() < _LARGEST_EXACT_CODE and not np.any(values % 1)
        return index if is_exact_code else None

    def _as_decided(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        changes = super()._as_decided(stored)
        if self._asked["task"] is None and stored["task"] != self.settings.task:
            changes |= {"task": stored["task"], "metric": self._asked["metric"]}
        return changes

    @property
    def column_plan(self) -> ColumnPlan:
        """Each column's type, format and role, with the reason."""
        return self.encoder.plan

    def __repr__(self) -> str:
        return f"<Table {self.name}. {self._task_note()} {self._split_note()}>"

    def _findings(
        self, target: Target, sealed_outputs: np.ndarray, model: SupervisedModel
    ) -> Sequence[Finding]:
        generated = generated_features(model, self.encoder, self.dataset.encoded.values)
        return generated + telling_words(model, self.encoder, self.dataset.texts)

    def _failures(self, rows: np.ndarray, outcomes: Outcomes) -> tuple[list[dict[str, Any]], list[Finding]]:
        weak = weak_segments_of(self.encoder, self.dataset.encoded, rows, outcomes)
        places = np.flatnonzero(self.dataset.labelled)
        is_own = rows < len(places)  # Those of a test file come after them.
        worst = worst_rows(places[rows[is_own]], outcomes.take(is_own), self.target.classes)
        return weak, [weak_listing(weak, outcomes), worst]

    def _places(self) -> dict[str, Any]:
        return {"labelled": self.dataset.labelled}

    def own_columns(self, names: Sequence[str], *, as_written: bool = False) -> pd.DataFrame:
        """Read columns again from the study's data: also dropped ones, and also rows without a label."""
        plan = stored_plan(self.settings.decisions) or self.column_plan
        names = require_columns(plan.columns, names)
        as_written = as_written and path_of(self.settings.data) is not None
        if as_written:
            plan = plan.changed(names, format=Text())
        sheet = read_sheet(self.settings.data, self.settings.options, stored=plan)
        if len(sheet) != len(self.dataset.labelled):
            raise InputError("The study's data has changed: it no longer has the same rows.")
        sheet.verbatim = frozenset(names) if as_written else frozenset()
        return sheet.frame_of(names).reset_index(drop=True)

    def model(self, members: list[Member], blend: Blend) -> SupervisedModel:
        from .model import TableModel

        dataset = self.dataset
        return TableModel(
            members,
            blend,
            dataset.classes,
            self.shape,
            self.encoder,
            dataset.columns,
            dataset.input_columns,
            dataset.categorical,
            dataset.exposure,
        )

    def validate(self) -> None:
        self.dataset.require_groups()
        super().validate()

    def fingerprints(self) -> dict[str, Any]:
        return self.dataset.digests | super().fingerprints()

    @classmethod
    def from_spec(cls, spec: dict[str, Any], *, contenders: Sequence[Any], data: Any = None) -> Self:
        known = (*families.built_in(), cls.baseline)
        for name in contenders:
            if isinstance(name, str) and name not in known:
                raise given_in_python(name)
        return super().from_spec(spec, contenders=contenders, data=data)

    def _data_warnings(self) -> list[str]:
        splits = self.splits
        y = self.target.y
        rows = splits.search
        if self.dataset.copy_count and not self.dataset.group:  # Any column would give a copy's label away.
            _, first_of_each_unit = np.unique(self.dataset.units[rows], return_index=True)
            rows = rows[first_of_each_unit]
        values = self.dataset.encoded.take(rows)
        warnings = leaks(values, self.encoder.features, y[rows], classes=bool(self.target.classes))
        copies = self.dataset.copy_count
        marks = self.dataset.marks
        if copies > _NOTABLE_COPIES * len(splits.final):
            but = f" but for {listed(marks)}" if marks else ""
            warnings.append(
                f"{copies:,} rows repeat another's features{but}. Copies stay on one side of each split, so "
                "the score is for rows that the model has not met."
            )
        overlap = len(y) - len(splits.search) - len(splits.sealed)
        if overlap:
            warnings.append(
                f"{overlap:,} rows share a group or their features with sealed rows. They stay out of the "
                "search, and go into the final model."
            )
        unlearnt = self.validation.unlearnt_classes
        if len(unlearnt):
            names = listed([str(self.target.classes[code]) for code in unlearnt])
            warnings.append(
                f"No fold could learn these classes, which only the sealed or the latest rows have: {names}. "
                "The score counts them as misses, though the final model is trained on them."
            )
        return warnings

    def _monotone_notes(self) -> list[str]:
        signs = self.settings.monotone
        if not signs:
            return []
        classes = self.target.classes
        what = f"The probability of {classes[self._rising]}" if classes else "The prediction"
        ways = []
        for name, sign in signs.items():
            forbidden = "falls" if sign > 0 else "rises"
            ways.append(f"{forbidden} as {name} rises")
        note = f"{what} never {', and never '.join(ways)}. So generated features are left out."
        return [note, *self.roster.notes]

    def _has_few_values(self) -> bool:
        is_inferred = self._asked == {"task": None, "metric": None} and not self.settings.exposure
        return is_inferred and len(np.unique(self.target.y[self.splits.search])) <= _FEW_VALUES

    def _task_note(self) -> str:
        target = self.target
        classes = target.classes
        size = f"{len(self.splits.final):,} rows and {counted(len(self.encoder.columns), 'column')}"
        if len(classes) == 2:
            positive = self.validation.scorer.positive
            yes = classes[positive]
            no = classes[1 - positive]
            return f"Task: binary, {target.name} = {yes} against {no}, from {size}."
        if not classes and self._has_few_values():
            hint = "use --task multiclass if they are classes"
            return f"Task: regression on {target.name} (counts; {hint}), from {size}."
        if not classes:
            return f"Task: {target.task} on {target.name}, from {size}."
        hint = "" if isinstance(classes[0], str) else "; use --task regression if they are amounts"
        return f"Task: {target.task} on {target.name} ({len(classes)} classes{hint}), from {size}."


def _stem(source: Source) -> str:
    """The name of the file or folder without its suffixes; empty for data in memory."""
    path = path_of(source) or Path()
    name = next((part for part in reversed(path.parts) if "*" not in part), "")
    while name.lower().endswith(_SUFFIXES):
        name = name.rpartition(".")[0]
    return name.strip()
