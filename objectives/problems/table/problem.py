"""A table with a column to predict."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow

from ....algorithms.learning.blending import Blend
from ... import families
from ...contender import Run
from ...errors import InputError, require_known
from ...families.estimator import Estimator
from ...features.giveaways import giveaways
from ...reading import ReadOptions, Source
from ...reading.words import listed
from ...space import Params
from ...supervised.family import Family
from ...supervised.member import Member
from ...supervised.model import SupervisedModel
from ...supervised.problem import Supervised
from ...supervised.rows import Features
from ...supervised.splits import make_splits
from .dataset import Dataset

_SUFFIXES = (".gz", ".csv", ".tsv", ".txt", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".ods")
_NOTABLE_COPIES = 0.03


class Table(Supervised):
    """`data` and `test` are files or DataFrames. `models` holds names, "all", or `Estimator`s."""

    kind = "table"
    explainer = "explaining.table:TableExplainer"

    def __init__(
        self,
        data: Source,
        target: str,
        *,
        models: Sequence[str | Family] | str | None = None,
        metric: str | None = None,
        task: str | None = None,
        drop: Sequence[str] | str = (),
        group: str | None = None,
        order_by: str | None = None,
        test: Source | None = None,
        split_seed: int = 0,
        ensemble: bool = True,
        device: str = "cpu",
        options: ReadOptions | None = None,
    ) -> None:
        require_known("device", device.partition(":")[0], ["cpu", "cuda"])
        if split_seed < 0:
            raise InputError(f"The split seed cannot be negative, as {split_seed} is.")
        chosen = _chosen(models)
        self.dataset = dataset = Dataset(
            data,
            target=target,
            task=task,
            metric=metric,
            drop=[drop] if isinstance(drop, str | int) else drop,
            group=group,
            order_by=order_by,
            test=test,
            options=options,
            keep_columns=any(isinstance(each, Family) and each.takes_columns for each in chosen),
        )
        pyarrow.default_memory_pool().release_unused()  # Or it keeps the memory of the table as read.
        self.schema, self.columns, self.labelled = dataset.schema, dataset.columns, dataset.labelled
        labels, levels = dataset.target, dataset.encoded.levels
        splits = make_splits(
            labels.y,
            classes=len(labels.classes),
            units=dataset.units,
            seed=split_seed,
            grouped=dataset.group is not None,
            times=dataset.times,
            test_rows=dataset.test_rows,
            features=len(levels),
        )
        super().__init__(
            labels,
            splits,
            available=families.built_in(),
            chosen=chosen,
            metric=metric,
            features=len(levels),
            has_categories=any(levels),
            ensemble=ensemble,
            device=device,
        )
        self._spec = {
            "path": _path(data),
            "target": labels.name,
            "task": labels.task,
            "drop": dataset.drop,
            "group": dataset.group,
            "order_by": dataset.order_by,
            "test": _path(test),
            "test_in_memory": isinstance(test, pd.DataFrame),
            "split_seed": split_seed,
            "options": asdict(options or ReadOptions()),
        }
        self.name = _stem(data) or labels.name.replace("/", "-")
        self.warnings = self._data_warnings()
        self.notes = [self._task_note(), *dataset.notes, self.split_note(), *self.warnings]

    def __repr__(self) -> str:
        return f"<Table {self.name}. {self._task_note()} {self.split_note()}>"

    def features(self, family: Family, params: Params, run: Run = Run()) -> Features:  # noqa: B008
        return (self.dataset.own_columns if family.takes_columns else None) or self.dataset.encoded

    def model(self, members: list[Member], blend: Blend) -> SupervisedModel:
        from .model import TableModel

        return TableModel(
            members,
            blend,
            self.target.classes,
            self.schema,
            self.columns,
            self.shape,
            self.dataset.categorical,
        )

    def identity(self) -> dict[str, Any]:
        self.own_classes()  # Refuses, before any trial, a contender whose model could not be opened again.
        names = {
            "target": "target",
            "task": "task",
            "group": "--group",
            "order_by": "--order-by",
            "split_seed": "split seed",
        }
        own = {
            f"settings of {name}": each.fingerprint
            for name, each in self.families.items()
            if each.fingerprint
        }
        settings = {words: self._spec[key] for key, words in names.items()}
        return {**self.dataset.digests, **settings, "splits": self.splits.fingerprint(), **own}

    def spec(self) -> dict[str, Any]:
        return self._spec | {"metric": self.metric, "ensemble": self.ensemble, "device": self.shape.device}

    @classmethod
    def from_spec(cls, spec: dict[str, Any], *, contenders: Sequence[str | Family], data: Any = None) -> Self:
        known = (*families.built_in(), cls.baseline)
        if own := [name for name in contenders if isinstance(name, str) and name not in known]:
            raise InputError(
                f"The contender {own[0]!r} was given in Python. Call tune() with it again to go on."
            )
        if spec["test_in_memory"]:
            raise InputError(
                "This study's test rows were a DataFrame. Call tune() with both tables again to go on."
            )
        if data is None and not (spec["path"] and Path(spec["path"]).exists()):
            was = f"{spec['path']}, which is gone" if spec["path"] else "a DataFrame"
            raise InputError(f"This study's data was {was}. Name it with --data, or data= in Python.")
        settings = {key: value for key, value in spec.items() if key not in ("path", "test_in_memory")}
        if spec["test"] and isinstance(data, str | Path) and not Path(spec["test"]).exists():
            settings["test"] = Path(data).with_name(Path(spec["test"]).name)  # They have moved together.
        settings["options"] = ReadOptions(**spec["options"])
        return cls(spec["path"] if data is None else data, models=contenders, **settings)

    def _data_warnings(self) -> list[str]:
        splits, y = self.splits, self.target.y
        values, classes = self.dataset.encoded.take(splits.search), bool(self.target.classes)
        warnings = giveaways(values, self.schema.features, y[splits.search], classes=classes)
        if (copies := self.dataset.copy_count) > _NOTABLE_COPIES * len(splits.final):
            warnings.append(
                f"{copies:,} rows repeat another's features. Copies stay on one side of each split, so the "
                "score is for rows that the model has not met."
            )
        if overlap := len(y) - len(splits.search) - len(splits.sealed):
            warnings.append(
                f"{overlap:,} rows share a group or their features with sealed rows. They stay out of the "
                "search, and go into the final model."
            )
        if len(unlearnt := self.unlearnt_classes):
            names = listed([str(self.target.classes[at]) for at in unlearnt])
            warnings.append(
                f"No fold could learn these classes, which only the sealed or the latest rows have: {names}. "
                "The score counts them as misses, though the final model is trained on them."
            )
        return warnings

    def _task_note(self) -> str:
        target, classes, width = self.target, self.target.classes, len(self.schema.columns)
        size = f"{len(self.splits.final):,} rows and {width:,} column{'s' * (width > 1)}"
        if len(classes) == 2:
            return f"Task: binary, {target.name} = {classes[1]} against {classes[0]}, from {size}."
        numbers = (
            "; use --task regression if they are amounts"
            if classes and not isinstance(classes[0], str)
            else ""
        )
        kinds = f" ({len(classes)} classes{numbers})" if classes else ""
        return f"Task: {target.task} on {target.name}{kinds}, from {size}."


def _chosen(models: Any) -> Sequence[str | Family]:
    """A bare scikit-learn estimator races with its own settings."""
    if models is None:
        return families.DEFAULT
    if isinstance(models, str):
        return [name.strip() for name in models.split(",")]
    named = [models] if isinstance(models, Family) or hasattr(models, "fit") else models
    return [each if isinstance(each, str | Family) else Estimator(each) for each in named]


def _path(source: Source | None) -> str | None:
    return (
        None
        if source is None or isinstance(source, pd.DataFrame)
        else str(Path(source).expanduser().absolute())
    )


def _stem(source: Source) -> str:
    name = Path(_path(source) or "").name
    while name.lower().endswith(_SUFFIXES):
        name = name.rpartition(".")[0]
    return name.strip()
