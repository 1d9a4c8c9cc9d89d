"""The problem of finding a better policy than the one that wrote a log."""

import copy
import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ...contender import Run
from ...errors import InputError
from ...features import column_fingerprints
from ...problem import ContenderTrials, Costs, Judgement, Problem
from ...reading import ReadOptions, Source
from ...reading.words import fold
from . import judging
from .contenders import INCUMBENT, make_contenders
from .contexts import ESTIMATED, MAX_ACTIONS_TO_MODEL, encode_log, read_items
from .evidence import SearchRows, seal
from .records import PARTS, Columns, Records, read_records

MIN_ROWS = 30
MIN_GROUPS = 10
MAX_ROWS = 5_000_000


class Log(Problem):
    """A log of decisions: one row for each action taken, with its probability and its reward.

    `context` names what a policy may look at; by default, every other column that was known before the
    action. `items` is a table of features with one row for each action. Rows that share a `group`, such as
    a user, are not taken as independent.
    """

    kind = "log"
    metric = "reward"
    metric_label = "mean reward"
    direction = "maximize"
    baseline = INCUMBENT
    unseen = "new traffic"

    def __init__(
        self,
        source: Source,
        *,
        action: str,
        reward: str,
        propensity: str | None = None,
        position: str | None = None,
        context: Sequence[str] | None = None,
        drop: Sequence[str] | None = None,
        group: str | None = None,
        items: Source | None = None,
        estimate_propensity: bool = False,
        policies: Sequence[str] | None = None,
        split_seed: int = 0,
        options: ReadOptions | None = None,
    ) -> None:
        columns = Columns(
            action=action,
            reward=reward,
            propensity=propensity,
            position=position,
            group=group,
            context=context,
            drop=drop,
            estimate_propensity=estimate_propensity,
        )
        if split_seed < 0:
            raise InputError(f"The split seed must not be negative, got {split_seed!r}.")
        records = read_records(source, columns, options)
        _check_size(records)
        self.actions = records.actions
        self.is_sealed = seal(len(records), records.groups, actions=len(self.actions.keys), seed=split_seed)
        search = np.flatnonzero(~self.is_sealed)
        features = read_items(items, records, options)
        self.schema, self.log = encode_log(records, features, visible=search, for_policy=True)
        self.search = SearchRows(self.log.take(search), split_seed)
        self.is_estimated = estimate_propensity
        self.families = make_contenders([policies] if isinstance(policies, str) else policies, self.search)
        self.contenders = self.families

        self.name = "log" if isinstance(source, pd.DataFrame) else Path(source).name.split(".")[0] or "log"
        self._spec = {
            "data": _path(source),
            "items": _path(items),
            "has_items": items is not None,
            "columns": asdict(columns),
            "split_seed": split_seed,
            "options": asdict(options or ReadOptions()),
        }
        used = list(dict.fromkeys([*records.columns.parts.values(), *self.schema.columns]))
        self._identity = {
            "data": {
                fold(name): digest for name, digest in column_fingerprints(records.frame.loc[:, used]).items()
            },
            **{f"{part} column": fold(records.columns.parts.get(part, "none")) for part in PARTS},
            "item features": hashlib.sha256((features.round(4) + 0.0).tobytes()).hexdigest(),
            "split seed": split_seed,
        }
        contexts = [column for column in self.schema.columns if column != records.columns.position]
        self.notes = [
            *records.frame.attrs.get("notes", ()),
            f"{len(records):,} rows, {self.is_sealed.sum():,} of them sealed; {len(self.actions.keys):,} "
            f"actions; {len(contexts):,} context column{'s' * (len(contexts) != 1)}.",
            *self.schema.notes,
            *([ESTIMATED] if estimate_propensity else []),
        ]

    def fingerprints(self) -> dict[str, Any]:
        return self._identity

    def spec(self) -> dict[str, Any]:
        return self._spec

    @classmethod
    def from_spec(cls, spec: dict[str, Any], *, contenders: Sequence[str], data: Any = None) -> Self:
        """`data` is the log, or the pair of the log and its item features."""
        source, items = data if isinstance(data, tuple) else (data, None)
        source, items = spec["data"] if source is None else source, spec["items"] if items is None else items
        if source is None or (spec["has_items"] and items is None):
            wanted = "(log, items)" if spec["has_items"] else "frame"
            raise InputError(f"This study's data came from memory. Pass it again: resume(data={wanted}).")
        if data is None and not Path(source).exists():
            raise InputError(f"The study's log is no longer at {source}. Say where it is now with --data.")
        if (
            items is spec["items"]
            and items
            and not Path(items).exists()
            and not isinstance(source, pd.DataFrame)
        ):
            items = Path(source).with_name(Path(items).name)  # They have moved together.
        options = ReadOptions(**spec["options"])
        return cls(
            source,
            **spec["columns"],
            items=items,
            policies=contenders,
            split_seed=spec["split_seed"],
            options=options,
        )

    def judge(self, entrants: Sequence[ContenderTrials], run: Run) -> Judgement:
        return judging.judge(self, entrants, run)

    @property
    def costs(self) -> Costs:
        return Costs(seconds_to_judge=partial(judging.seconds_to_judge, self))

    def including(self, contenders: Sequence[str]) -> Self:
        wider = copy.copy(self)
        wider.contenders = wider.families = make_contenders(contenders, self.search)
        return wider


def _path(source: Source | None) -> str | None:
    return (
        None
        if source is None or isinstance(source, pd.DataFrame)
        else str(Path(source).expanduser().absolute())
    )


def _check_size(records: Records) -> None:
    count, column = len(records.actions.keys), records.columns.action
    if not 2 <= count <= MAX_ACTIONS_TO_MODEL:
        raise InputError(
            f"Column {column!r} holds {count:,} different action{'s' * (count > 1)}, and tuning takes 2 to "
            f"{MAX_ACTIONS_TO_MODEL:,}. Is --action right?"
        )
    if not MIN_ROWS <= len(records) <= MAX_ROWS:
        raise InputError(
            f"The log has {len(records):,} rows, and tuning takes {MIN_ROWS} to {MAX_ROWS:,}. "
            f"Use {'more' if len(records) < MIN_ROWS else 'fewer'} rows."
        )
    if records.groups is not None and (groups := records.groups.max() + 1) < MIN_GROUPS:
        raise InputError(
            f"Column {records.columns.group!r} makes {groups} groups, too few to split: tuning takes "
            f"{MIN_GROUPS}. --group names the user or session of each row."
        )
