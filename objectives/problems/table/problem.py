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

_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip", ".json", ".jsonl", ".ndjson", ".feather", ".arrow")
_SUFFIXES += (".csv", ".tsv", ".txt", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".ods")
_NOTABLE_COPIES = 0.03
_FEW_VALUES = 10
_LARGEST_EXACT_CODE = 2**24
"""Features are float32."""


class Table(Supervised):
    """A table with a column to predict.

    Example:
        >>> from sklearn.datasets import load_wine
        >>> problem = Table(load_wine(as_frame=True).frame, "target", models=["ridge", "svm"])
        >>> problem.metric, list(problem.contenders)
        ('log_loss', ['ridge', 'svm', 'baseline'])
        >>> Table(*load_wine(return_X_y=True), metric="mcc").direction
        'maximize'
    """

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
        """Before anything was inferred."""
        try:
            self._set_up(settings)
        except SplitError:
            if settings.decisions is not None or not (split := self.dataset.split):
                raise
            self._set_up(replace(settings, decisions={"doubt": split.doubt}))

    def _set_up(self, settings: TableSettings) -> None:
        chosen = chosen_families(settings.models)
        has_pipeline = any(isinstance(each, Family) and each.takes_columns for each in chosen)
        has_pipeline |= callable(settings.metric) or bool(
            metric_file(settings.metric)
        )  # A scorer gets them too.
        is_array = isinstance(settings.data, np.ndarray)
        self.dataset = dataset = Dataset(with_columns(settings), has_pipeline=has_pipeline)
        pyarrow.default_memory_pool().release_unused()  # Or it keeps the memory of the table as read.
        self.labelled = dataset.labelled
        settings, labels, encoded = dataset.settings, dataset.target, dataset.encoded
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
        signs = {name: sign if self._rising else -sign for name, sign in (settings.monotone or {}).items()}
        monotone = by_plain_column(signs, self.encoder)
        shape = {"features": width, "has_categories": any(encoded.levels), "monotone": monotone}
        self._source = TableFeatures(dataset, is_array)
        self._source.test_digest = dataset.test_digest
        super().__init__(self._source, labels, splits, settings, families.built_in(), chosen, **shape)
        dataset.target = self.target  # Without the sealed labels.
        self._set_max_latency(0.0)
        self.name = _stem(settings.data) or labels.name.replace("/", "-")
        self.warnings = dataset.warnings + self._data_warnings()
        self.notes = [self._task_note(), *dataset.notes, *self._monotone_notes()]
        self.notes += [dataset.split.note] if dataset.split else []
        self.notes += [self.split_note(), *self.warnings]
        self._describe_split()
        self._said_of_data = self.notes, self.warnings
        # Not before, since a user's scorer may ask for a first fit while the table is set up.
        self._source.prepare = self._prepare_outside_a_study

    def _prepare_outside_a_study(self, run: Run) -> None:
        decided = self.settings.decisions or {}
        if PRETRAINED in decided:
            self.prepare(Preparation(cores=run.threads, decided=decided))
        elif self.encoder.columns_of("file"):
            self.prepare(Preparation(cores=run.threads))

    def _set_max_latency(self, encoding_seconds: float) -> None:
        if (limit := self.settings.max_latency_seconds) is not None:
            reading = ROW_SECONDS + ROW_SECONDS_A_COLUMN * self.shape.features + encoding_seconds
            self._source.max_latency = max(limit - reading, 1e-9)

    def prepare(self, preparation: Preparation) -> None:
        """A study keeps the encoders that it began with, since its trials must stay comparable."""
        columns = {each.column: each for each in self.dataset.cells_to_embed()}
        given = backbones_by_kind(self.settings.backbone, list(columns.values()))
        self.notes, self.warnings = self._said_of_data
        if preparation.decided is None:
            self.dataset.set_vectors([])
            embedders = self._choose_embedders(list(columns.values()), given, preparation)
        else:
            embedders = stored_embedders(preparation.decided.get(PRETRAINED, {}), given)
        if missing := [name for name in embedders if name not in columns]:
            raise InputError(f"The cells of {missing[0]} are no longer at hand. Make the Table again.")
        self._use(embedders, columns, preparation)
        if readers := [f"{each.label} reads {name}" for name, each in embedders.items()]:
            self.notes = [*self.notes, f"Pretrained encoders: {'; '.join(readers)}."]
        if unread := [name for name in self.encoder.columns_of("file") if name not in embedders]:
            warning = (
                f"This study began without an encoder for {listed(unread)}, and learns nothing from them. "
                "A new study, with --name, can."
            )
            self.notes, self.warnings = [*self.notes, warning], [*self.warnings, warning]

    def _choose_embedders(
        self, columns: Sequence[Cells], given: dict[str, str], preparation: Preparation
    ) -> dict[str, Embedder]:
        if self._source.max_latency:  # Reading a text takes milliseconds.
            given = {"text": NO_BACKBONE} | given
        search = self.validation.rows(self.dataset.encoded, self.splits.search)
        usual_budget, latency = float(self.costs.default_budget or 0), self.settings.max_latency_seconds
        choice = EncoderChoice(search, given, preparation, usual_budget, latency or math.inf)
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
            [columns[name].embedded(each, preparation) for name, each in embedders.items()]
        )
        self._decide_encoders({name: each.spec() for name, each in embedders.items()})
        self._source.backbone_bytes = bytes_of(embedders.values())
        seconds = {name: columns[name].corpus.work_an_item(each) for name, each in embedders.items()}
        if (total := sum(seconds.values())) > (self.settings.max_latency_seconds or math.inf):
            raise InputError(
                f"Encoding {listed(list(seconds))} takes about {1000 * total:,.0f} ms a row, which is beyond "
                "--max-latency. Allow more, or start a study with a smaller --backbone."
            )
        self.dataset.encoded.encoding_seconds = seconds
        self._set_max_latency(total)
        self._source.prepare = None

    def prepare_for(self, model: Any) -> None:
        """With that model's own encoders, which take no download."""
        columns = {each.column: each for each in self.dataset.cells_to_embed()}
        embedders = {each.column: each.embedder for each in model.encoder.embedded}
        self._use(embedders, columns, Preparation(cores=cpu_count()))

    @property
    def encoder(self) -> TableEncoder:
        return self.dataset.encoder

    @property
    def costs(self) -> Costs:
        costs = super().costs
        files = len(self.encoder.columns_of("file")) * len(self.target.y)
        return replace(
            costs, default_budget=max(costs.default_budget or 0, 60.0 * math.ceil(files / FILES_A_MINUTE))
        )

    def _describe_split(self) -> None:
        dataset = self.dataset
        by, columns = "random", []
        if dataset.test_rows:
            by = "test"
        elif self.splits.is_forward:
            by, self.unseen = "time", "the next period"
            columns = dataset.order_by
        elif dataset.group:
            by, columns = "group", [dataset.group]
            self.unseen = f"rows with a new {dataset.group}"
            self.known = KnownGroups(dataset.copies, self._feature_naming_groups()) if dataset.split else None
        self.split = {"by": by, "columns": list(columns), "is_chosen": bool(dataset.split)}

    def _feature_naming_groups(self) -> int | None:
        """None unless the groups' column is a feature, and a code that no new group could share by chance."""
        name, features = self.dataset.group, self.encoder.features
        at = next((at for at, each in enumerate(features) if each.column == name), None)
        if at is None or name in (self.settings.monotone or {}):
            return None
        values = np.nan_to_num(self.dataset.encoded.values[:, at])
        return at if np.abs(values).max() < _LARGEST_EXACT_CODE and not np.any(values % 1) else None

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
        return f"<Table {self.name}. {self._task_note()} {self.split_note()}>"

    def findings(
        self, target: Target, sealed_outputs: np.ndarray, model: SupervisedModel
    ) -> Sequence[Finding]:
        generated = generated_features(model, self.encoder, self.dataset.encoded.values)
        return generated + telling_words(model, self.encoder, self.dataset.texts)

    def failures(self, rows: np.ndarray, outcomes: Outcomes) -> tuple[list[dict[str, Any]], list[Finding]]:
        weak = weak_segments_of(self.encoder, self.dataset.encoded, rows, outcomes)
        places = np.flatnonzero(self.labelled)
        is_own = rows < len(places)  # Those of a test file come after them.
        worst = worst_rows(places[rows[is_own]], outcomes.take(is_own), self.target.classes)
        return weak, [weak_listing(weak, outcomes), worst]

    def places(self) -> dict[str, Any]:
        return {"labelled": self.labelled}

    def own_columns(self, names: Sequence[str], *, as_written: bool = False) -> pd.DataFrame:
        """Of all rows of the study's data, read again: also those without a label, and dropped columns."""
        plan = stored_plan(self.settings.decisions) or self.column_plan
        names = require_columns(plan.columns, names)
        as_written = as_written and path_of(self.settings.data) is not None
        plan = plan.changed(names, format=Text()) if as_written else plan
        sheet = read_sheet(self.settings.data, self.settings.options, stored=plan)
        if len(sheet) != len(self.labelled):
            raise InputError("The study's data has changed: it no longer has the same rows.")
        sheet.verbatim = frozenset(names if as_written else ())
        return sheet.frame_of(names).reset_index(drop=True)

    def model(self, members: list[Member], blend: Blend) -> SupervisedModel:
        from .model import TableModel

        data = self.dataset
        columns = data.columns, data.input_columns, data.categorical, data.exposure
        return TableModel(members, blend, data.classes, self.shape, self.encoder, *columns)

    def validate(self) -> None:
        self.dataset.require_groups()
        super().validate()

    def fingerprints(self) -> dict[str, Any]:
        return self.dataset.digests | super().fingerprints()

    @classmethod
    def from_spec(cls, spec: dict[str, Any], *, contenders: Sequence[Any], data: Any = None) -> Self:
        known = (*families.built_in(), cls.baseline)
        if own := [name for name in contenders if isinstance(name, str) and name not in known]:
            raise given_in_python(own[0])
        return super().from_spec(spec, contenders=contenders, data=data)

    def _data_warnings(self) -> list[str]:
        splits, y = self.splits, self.target.y
        rows = splits.search
        if self.dataset.copy_count and not self.dataset.group:  # Any column would give a copy's label away.
            rows = rows[np.unique(self.dataset.units[rows], return_index=True)[1]]
        values, classes = self.dataset.encoded.take(rows), bool(self.target.classes)
        warnings = leaks(values, self.encoder.features, y[rows], classes=classes)
        copies, marks = self.dataset.copy_count, self.dataset.marks
        if copies > _NOTABLE_COPIES * len(splits.final):
            but = f" but for {listed(marks)}" if marks else ""
            warnings.append(
                f"{copies:,} rows repeat another's features{but}. Copies stay on one side of each split, so "
                "the score is for rows that the model has not met."
            )
        if overlap := len(y) - len(splits.search) - len(splits.sealed):
            warnings.append(
                f"{overlap:,} rows share a group or their features with sealed rows. They stay out of the "
                "search, and go into the final model."
            )
        if len(unlearnt := self.validation.unlearnt_classes):
            names = listed([str(self.target.classes[at]) for at in unlearnt])
            warnings.append(
                f"No fold could learn these classes, which only the sealed or the latest rows have: {names}. "
                "The score counts them as misses, though the final model is trained on them."
            )
        return warnings

    def _monotone_notes(self) -> list[str]:
        if not (signs := self.settings.monotone):
            return []
        classes = self.target.classes
        what = f"The probability of {classes[self._rising]}" if classes else "The prediction"
        ways = [f"{'falls' if sign > 0 else 'rises'} as {name} rises" for name, sign in signs.items()]
        note = f"{what} never {', and never '.join(ways)}. So generated features are left out."
        return [note, *self.left_out_notes()]

    def _has_few_values(self) -> bool:
        is_inferred = self._asked == {"task": None, "metric": None} and not self.settings.exposure
        return is_inferred and len(np.unique(self.target.y[self.splits.search])) <= _FEW_VALUES

    def _task_note(self) -> str:
        target, classes = self.target, self.target.classes
        size = f"{len(self.splits.final):,} rows and {counted(len(self.encoder.columns), 'column')}"
        if len(classes) == 2:
            positive = self.validation.scorer.positive
            yes = classes[positive]
            no = classes[1 - positive]
            return f"Task: binary, {target.name} = {yes} against {no}, from {size}."
        if not classes and self._has_few_values():
            hint = "use --task multiclass if they are classes"
            return f"Task: regression on {target.name} (counts; {hint}), from {size}."
        are_numbers = classes and not isinstance(classes[0], str)
        hint = "; use --task regression if they are amounts" if are_numbers else ""
        kinds = f" ({len(classes)} classes{hint})" if classes else ""
        return f"Task: {target.task} on {target.name}{kinds}, from {size}."


def _stem(source: Source) -> str:
    path = path_of(source) or Path()
    name = next((part for part in reversed(path.parts) if "*" not in part), "")
    while name.lower().endswith(_SUFFIXES):
        name = name.rpartition(".")[0]
    return name.strip()
