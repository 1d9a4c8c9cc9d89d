"""What was decided of a table's columns, as plain data. Studies and models store it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Self

import pandas as pd

from ..formatting import listed
from ..public import Returned
from ..read_options import ReadOptions
from .cells import Cells, ColumnFormat, Text
from .dates import Dates, Durations
from .numbers import Numbers

TYPES_AS_WRITTEN = ("category", "text", "image", "sound")
"""The types whose cells are never read as numbers or dates."""
TYPES = ("number", "date", *TYPES_AS_WRITTEN, "ignore")
STATED = "as you stated"
_FORMATS = {format_class.kind: format_class for format_class in (Numbers, Dates, Durations, Text)}


class Role(StrEnum):
    FEATURE = "feature"
    OPTIONAL = "optional"
    """A feature that may only name the rows. New rows need not have it."""
    IGNORED = "ignored"
    TARGET = "target"
    GROUP = "group"
    WEIGHT = "weight"
    EXPOSURE = "exposure"


@dataclass(frozen=True)
class Column:
    """How one column is read and used. `type` is one of `TYPES`, and `reason` is shown to the user."""

    type: str
    format: ColumnFormat
    role: Role = Role.FEATURE
    reason: str = ""
    may_be_identifier: bool = False

    @property
    def is_feature(self) -> bool:
        return self.role in (Role.FEATURE, Role.OPTIONAL)


@dataclass(frozen=True)
class ColumnPlan(Returned):
    """How each column of a table is read and used, and why.

    Get it from `objectives.plan_columns` or `Study.column_plan`. Print it, or call `to_frame`.

    Attributes:
        columns (dict): For each column's name, an object with its `type`, `role` and `reason`.
        features (list of str): The columns that the models learn from.
        separator (str): What separates the cells of a text file. None for other sources.
        encoding (str): The encoding of a text file. None for other sources.
    """

    _in_help = ("to_frame",)

    columns: Mapping[str, Column] = field(default_factory=dict)
    separator: str | None = None
    encoding: str | None = None
    captions: Sequence[str] | None = None  # The cells of the header's further rows, such as units, if known.

    @property
    def features(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.is_feature]

    @cached_property
    def readers(self) -> dict[str, Callable[[Cells], Any]]:
        return {name: column.format.read for name, column in self.columns.items()}

    @cached_property
    def leaves(self) -> set[str]:
        """The columns that have no nested part among the others."""
        return set(self.columns) - {name.partition(".")[0] for name in self.columns if "." in name}

    def with_role(self, role: Role) -> list[str]:
        return [name for name, column in self.columns.items() if column.role == role]

    def changed(self, names: Iterable[str], **fields: Any) -> Self:
        """A copy of the plan in which the named columns have these fields."""
        changes = {name: replace(self.columns[name], **fields) for name in names}
        return replace(self, columns={**self.columns, **changes})

    def for_new_file(self, options: ReadOptions) -> Self:
        columns = {
            name: replace(column, format=column.format.for_new_file(options, self.separator))
            for name, column in self.columns.items()
        }
        return replace(self, columns=columns)

    def notes(self) -> list[str]:
        """Notes on the columns whose treatment a user may not expect."""
        names = defaultdict[str, list[str]](list)
        for name, column in self.columns.items():
            if column.role == Role.IGNORED and column.reason != STATED:
                names[f"Left out as {column.reason}"].append(name)
            elif column.role == Role.OPTIONAL:
                names["Perhaps only identifiers, which new rows may lack and --drop leaves out"].append(name)
            elif column.is_feature and column.type == "date":
                names["Dates became elapsed time and calendar features"].append(name)
            elif column.is_feature and column.type == "text":
                names["Read as free text"].append(name)
            elif column.is_feature and column.type in ("image", "sound"):
                names[f"Read as paths of {column.type} files, which new rows need too"].append(name)
        return [f"{remark}: {listed(columns)}." for remark, columns in names.items()]

    def to_frame(self) -> pd.DataFrame:
        """Give the plan as a table.

        Returns:
            A DataFrame with a row for each `column`: its `type`, the `format` of its cells, its `role` and
            the `reason`. The role is "feature", "optional" (a feature that new rows may lack), "ignored",
            "target", "group", "weight" or "exposure".
        """
        rows = [
            (name, column.type, "; ".join(column.format.remarks()), column.role.value, column.reason)
            for name, column in self.columns.items()
        ]
        return pd.DataFrame(rows, columns=["column", "type", "format", "role", "reason"])

    def __str__(self) -> str:
        return self.to_frame().to_string(index=False)

    def state(self) -> dict[str, Any]:
        state = asdict(self)
        for name, column in self.columns.items():
            state["columns"][name]["format"]["kind"] = column.format.kind
        return state

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        columns = {name: _column(fields) for name, fields in state["columns"].items()}
        return cls(columns, state["separator"], state["encoding"], state.get("captions"))


def stored_plan(decisions: Mapping[str, Any] | None) -> ColumnPlan | None:
    """The plan among a study's stored decisions, if there is one."""
    if decisions and "plan" in decisions:
        return ColumnPlan.from_state(decisions["plan"])
    return None


def _column(state: Mapping[str, Any]) -> Column:
    fields = dict(state)
    fields["format"] = _format(state["format"])
    fields["role"] = Role(state["role"])
    return Column(**fields)


def _format(state: Mapping[str, Any]) -> ColumnFormat:
    fields = dict(state)
    if fields.get("amounts"):
        fields["amounts"] = Numbers(**fields["amounts"])
    return _FORMATS[fields.pop("kind")](**fields)
