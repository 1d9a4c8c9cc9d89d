"""What a user can say about a table's problem."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Annotated, Any

from ...errors import InputError
from ...read_options import ReadOptions
from ...settings import Option
from ...supervised.settings import GivenFolds, SupervisedSettings

_DURATION = r"(\d+\.?\d*|\.\d+) ?(us|ms|s)"
_SECONDS_A_UNIT = {"us": 1e-6, "ms": 1e-3, "s": 1}


@dataclass(frozen=True, kw_only=True)
class TableSettings(SupervisedSettings):
    """Find the best model for a table. With no budget it runs for a minute, or more if large."""

    _SPLITTING = ("group", "order_by", "test")

    data: Annotated[
        Any,
        Option(
            "A file, a folder or a database; or in Python a data frame, an array or a sparse matrix.",
            "FILE",
            role="input",
        ),
    ] = field(kw_only=False)
    target: Annotated[Any, Option("The column to predict, or in Python its values.", "COL")] = field(
        kw_only=False
    )
    metric: Annotated[
        Any,
        Option("By default log_loss or rmse. Your own is FILE.py:NAME, or a function or scorer in Python."),
    ] = None
    quantile: Annotated[float | None, Option("What --metric pinball aims at; 0.5.", "SHARE")] = None
    task: Annotated[str | None, Option("binary, multiclass or regression; by default inferred.")] = None
    types: Annotated[
        Any,
        Option(
            "Each column's type: number, date, category, text, image, sound or ignore.", "A=number,B=category"
        ),
    ] = None
    drop: Annotated[Sequence[str] | str, Option("Columns to leave out.", "A,B")] = ()
    features: Annotated[Sequence[str] | str, Option("Learn from these columns only.", "A,B", role="run")] = ()
    text: Annotated[Sequence[str] | str, Option("Columns to read as free text.", "A,B")] = ()
    categories: Annotated[Sequence[str] | str, Option("Columns whose values are codes.", "A,B")] = ()
    weight: Annotated[Any, Option("How many rows each row counts as. It is no feature.", "COL")] = None
    exposure: Annotated[
        Any, Option("What each row's count is in proportion to, such as years insured.", "COL")
    ] = None
    monotone: Annotated[
        Any, Option("Columns with which the prediction may only rise, or only fall.", "debt=+,income=-")
    ] = None
    cv: Annotated[
        Any, Option("The folds of the search: a number, or a scikit-learn splitter.", in_command=False)
    ] = None
    group: Annotated[Any, Option("Keep rows that share this value together.", "COL")] = None
    order_by: Annotated[
        Sequence[str] | str | None,
        Option("Seal the latest rows; run folds forward. Of several columns, the coarsest is first.", "A,B"),
    ] = None
    test: Annotated[Any, Option("Seal this table's rows instead.", "FILE", role="input")] = None
    max_latency: Annotated[
        str | float | None,
        Option("Ship only what predicts one row this fast, such as 2ms.", "TIME", role="verdict"),
    ] = None
    options: Annotated[ReadOptions | None, Option("How to read an ambiguous file.", role="run")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.cv, Iterable) and not isinstance(self.cv, str):
            object.__setattr__(self, "cv", GivenFolds(list(self.cv)))

    @property
    def leaves_split_open(self) -> bool:
        return super().leaves_split_open and isinstance(self.cv, Integral | None)

    @property
    def max_latency_seconds(self) -> float | None:
        given = self.max_latency
        if given is None:
            return None
        seconds = given
        if isinstance(given, str) and (match := re.fullmatch(_DURATION, given)):
            amount, unit = match.groups()
            seconds = float(amount) * _SECONDS_A_UNIT[unit]
        if isinstance(seconds, str) or not seconds > 0:
            raise InputError(f"--max-latency must be a time such as 500us or 2ms, not {given!r}.")
        return seconds
