"""A table's column plan, with what only its settings and its target can add."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import InputError, require_known
from ...features import leakage
from ...features.file_cells import MEDIA
from ...reading import Column, ColumnPlan, ReadOptions, Role, Sheet, Source, read_sheet, require_columns
from ...reading.inference import SHARED_WORDS, are_unique_and_whole
from ...reading.plan import STATED, TYPES
from ...supervised.data.target import Target
from ...supervised.metric.costs import pairs_in
from ...supervised.settings import NO_BACKBONE
from .file_columns import with_file_columns
from .settings import TableSettings
from .target import read_labels

COPY = "the target under another name"
_LISTS = {"ignore": "drop", "text": "text", "category": "categories"}
"""The settings that list the columns of a type."""
_ROLES = ("target", "group", "weight", "exposure")
_TASKS = {"category": "classification", "number": "regression"}
"""The task that follows from the type stated for the target."""


def plan_columns(
    source: Source,
    target: str | None = None,
    *,
    types: Mapping[str, str] | str | None = None,
    options: ReadOptions | None = None,
) -> ColumnPlan:
    """Say how each column of a table would be read and used, and why. Nothing is tuned or stored.

    Args:
        source (str, Path, DataFrame or dict): The table, as for `objectives.Table`.
        target (str, optional): The column to predict. With it, columns that give it away are found too.
        types (dict or str, optional): The types of some columns, as in `{"zip": "category"}` or
            "zip=category": "number", "date", "category", "text", "image", "sound" or "ignore".
            Default: inferred.
        options (ReadOptions, optional): How to read an ambiguous file. Default: all is inferred.

    Returns:
        A `ColumnPlan`. Print it, or call its `to_frame`.

    Example:
        >>> from bakeoff import objectives
        >>> flats = {"zip": [10115, 80331], "rent": ["$900", "$1,200"]}
        >>> objectives.plan_columns(flats, types={"zip": "category"}).to_frame()["type"].tolist()
        ['category', 'number']
    """
    sheet, settings = read_planned(TableSettings(source, target, types=types, options=options))
    if target is None:
        return sheet.plan
    labels = read_labels(sheet, settings)
    return given_the_target(sheet.where(labels.labelled), labels.target)


def read_planned(settings: TableSettings, stored: ColumnPlan | None = None) -> tuple[Sheet, TableSettings]:
    """The table, and the settings with each column under the name that the table gives it."""
    stated = _stated_types(settings)
    read_as = {name: kind for name, kind in stated if name != settings.target}
    sheet = read_sheet(settings.data, settings.options, types=read_as, stored=stored)
    settings = _with_spelt_names(settings, stated, list(sheet.plan.columns))
    plan = sheet.plan.changed(settings.drop, role=Role.IGNORED, reason=STATED)
    for role in Role.TARGET, Role.GROUP, Role.WEIGHT, Role.EXPOSURE:
        if name := getattr(settings, role):
            plan = plan.changed([name], role=role, reason=STATED)
    if not stored:
        plan = with_file_columns(sheet, plan, may_encode=settings.backbone != NO_BACKBONE)
    return replace(sheet, plan=plan), settings


def given_the_target(sheet: Sheet, target: Target) -> ColumnPlan:
    """The plan without the columns that only give the target away. `sheet` holds the labelled rows."""
    plan = sheet.plan
    y = target.y
    classes = bool(target.classes)
    for name in plan.features:
        column = plan.columns[name]
        if column.reason == STATED or column.type in ("date", *MEDIA) or len(plan.features) == 1:
            continue
        values = sheet.values(name)
        if column.type != "number":
            is_named_so = column.reason == SHARED_WORDS and classes and leakage.names_its_class(values, y)
            if is_named_so or (classes and leakage.is_copy(values.lower_case(), y, classes=True)):
                plan = plan.changed([name], role=Role.IGNORED, reason=COPY)
        elif leakage.is_copy(values, y, classes=classes):
            plan = plan.changed([name], role=Role.IGNORED, reason=COPY)
        elif column.may_be_identifier and leakage.was_numbered_after_sorting(values, y, classes=classes):
            reason = "numbering rows that are sorted by the target (else give --types NAME=number)"
            plan = plan.changed([name], role=Role.IGNORED, reason=reason)
        elif _may_name_rows(column, values) and leakage.tells_nothing(values, y, classes=classes):
            reason = "whole numbers that do not repeat, and alone tell nothing of the target"
            plan = plan.changed([name], role=Role.OPTIONAL, reason=reason)
    return plan


def _may_name_rows(column: Column, values: np.ndarray) -> bool:
    """Whether the numbers may be identifiers."""
    if column.may_be_identifier:
        return True
    return are_unique_and_whole(values) and len(np.unique(values)) == len(values)


def names_in(given: Sequence[str] | str | None) -> Sequence[str]:
    """A setting that takes one name or several, as a sequence."""
    if given is None or (isinstance(given, str) and not given):
        return []
    return [given] if isinstance(given, str | int) else given


def _split(names: Sequence[str] | str | None) -> list[str]:
    return [part for name in names_in(names) for part in str(name).split(",")]


def _stated_types(settings: TableSettings) -> list[tuple[Any, str]]:
    stated = list(pairs_in(settings.types or {}, "--types").items())
    for _, kind in stated:
        require_known("type", str(kind), TYPES)
    for kind, field in _LISTS.items():
        stated += [(name, kind) for name in names_in(getattr(settings, field))]
    return stated


def _columns_by_role(settings: TableSettings, present: list[str]) -> dict[str, Any]:
    """The table's name for the column in each role, or None."""
    roles: dict[str, Any] = dict.fromkeys(_ROLES)
    for role in _ROLES:
        name = getattr(settings, role)
        if name not in (None, ""):
            roles[role] = require_columns(present, [name])[0]
    return roles


def _types_by_column(stated: list[tuple[Any, str]], present: list[str]) -> dict[str, str]:
    """The stated types under the table's names. A column may have only one."""
    types: dict[str, str] = {}
    for kind in TYPES:
        names = [name for name, stated_kind in stated if stated_kind == kind]
        for name in require_columns(present, names):
            if types.setdefault(name, kind) != kind:
                raise InputError(
                    f"The column {name!r} cannot be more than one of these: {types[name]} and {kind}."
                )
    return types


def _with_spelt_names(
    settings: TableSettings, stated: list[tuple[Any, str]], present: list[str]
) -> TableSettings:
    """The settings with each column spelt as the table spells it. Refuses roles that clash."""
    roles = _columns_by_role(settings, present)
    order = require_columns(present, _split(settings.order_by))
    types = _types_by_column(stated, present)
    target = roles["target"]
    target_type = types.pop(target or "", None)
    if target_type not in (None, *_TASKS):
        what = "dropped" if target_type == "ignore" else f"of the type {target_type}"
        raise InputError(f"The target {target!r} cannot also be {what}.")
    if target and [*roles.values(), *order].count(target) > 1:
        raise InputError(f"The target {target!r} cannot also be a group, an order, a weight or an exposure.")
    if kept := require_columns(present, _split(settings.features)):
        if clash := [name for name in kept if name == target or types.get(name) == "ignore"]:
            raise InputError(f"{clash[0]!r} is in --features, and is also the target or dropped.")
        in_use = {*kept, target, roles["weight"], roles["exposure"]}
        types |= {name: "ignore" for name in present if name not in in_use}
    other_types = {name: types[name] for name in sorted(types) if types[name] not in _LISTS}
    order_by = order if len(order) > 1 else next(iter(order), None)
    lists = {field: sorted(name for name in types if types[name] == kind) for kind, field in _LISTS.items()}
    return replace(
        settings,
        **roles,
        **lists,
        features=(),  # `drop` now says the same.
        types=other_types or None,
        task=settings.task or _TASKS.get(target_type or ""),
        order_by=order_by,
    )
