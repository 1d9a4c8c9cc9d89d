"""What was known before each action, and of each item, as the arrays that the models take."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ....algorithms.offpolicy.crossfit import estimate_propensities
from ....algorithms.offpolicy.feedback import Feedback
from ....algorithms.offpolicy.leakage import follows_action, follows_reward
from ....algorithms.offpolicy.linear import fit_design
from ...decisions.records import Records, places_of, read_labels, refuse_rows
from ...errors import InputError, require_known
from ...features import TableEncoder, fingerprint
from ...features.encoders import CategoryEncoder
from ...reading import Column, Role, Sheet, Source, Text, as_labels, find_columns, read_sheet
from ...reading.words import fold

MAX_CONTEXT_FEATURES = 1000
MAX_ACTIONS_TO_MODEL = 1000
ESTIMATED = (
    "The propensities are estimated, not logged. The result holds only if the context has everything that "
    "the logging policy looked at, and the intervals do not cover that doubt."
)
_MAX_ROWS_TO_SCREEN = 200_000
_MAX_ITEM_FEATURES = 100


def encode_log(
    records: Records, items: np.ndarray, *, visible: np.ndarray, for_policy: bool
) -> tuple[TableEncoder, Feedback]:
    """The encoder of the context, whose notes tell what was left out, and the log as arrays.

    Only the rewards of the `visible` rows have a say in which columns are kept.
    """
    columns = records.columns
    encoder = _fit(records.sheet, _context_columns(records))
    if len(encoder.features) > MAX_CONTEXT_FEATURES:
        raise InputError(
            f"The context has {len(encoder.features):,} features, past the limit of "
            f"{MAX_CONTEXT_FEATURES:,}. Name the useful columns with --context."
        )
    if columns.context is None:
        stride = len(visible) // _MAX_ROWS_TO_SCREEN + 1
        encoder = _screened(encoder, records.take(visible[::stride]))
        if for_policy:
            # A policy that reads the calendar would remember the log's days rather than serve new ones.
            encoder = _without(encoder, encoder.columns_of("date"), "dates")
    if columns.position is not None:
        encoder = _with_position(encoder, columns.position, records.slots.spellings)

    propensities = records.propensities
    if propensities is None:
        propensities = np.ones(len(records))
    log = Feedback(
        contexts=encoder.transform(records.sheet),
        categorical=_categorical(encoder),
        actions=records.actions.codes,
        rewards=records.rewards,
        propensities=propensities,
        items=items,
        groups=records.groups,
        available=records.available,
    )
    if records.propensities is None:
        log = replace(log, propensities=estimate_propensities(log))
    return encoder, log


def _context_columns(records: Records) -> list[str]:
    """The columns that the user named as the context, or else all that have no other part."""
    columns = records.columns
    if columns.context is None:
        taken = (*columns.parts.values(), *records.served)
        offered = [name for name in records.frame if name not in taken]
    else:
        offered = [name for name in columns.context if name != columns.position]
    return [name for name in offered if name not in (columns.drop or ())]


def _with_position(encoder: TableEncoder, column: str, slots: list[str]) -> TableEncoder:
    plan = replace(encoder.plan, columns={**encoder.plan.columns, column: Column("category", Text())})
    return replace(encoder, plan=plan, encoders=[*encoder.encoders, CategoryEncoder(column, slots)])


def read_items(source: Source | None, records: Records) -> tuple[np.ndarray, str]:
    """Standardised features of each logged action, and their fingerprint."""
    actions = records.actions
    name = records.columns.action
    if source is None:
        return np.zeros((len(actions.keys), 0)), "none"
    sheet = read_beside(records, source, text=[name])
    frame = sheet.frame
    column = find_columns(frame.columns, [name]).get(name, name)
    require_known("column among the item features named", column, list(frame.columns))
    labels = read_labels(frame, column, "action")
    repeated = pd.Series(labels.codes).duplicated().to_numpy()
    refuse_rows(frame, column, repeated, "It stands higher up too: give each item one row.")
    places = places_of(actions.spellings, labels.spellings)
    missing = [actions.spellings[code] for code in np.flatnonzero(places < 0)]
    if missing:
        raise InputError(
            f"The item features lack {len(missing):,} of the log's actions, such as {missing[0][:60]!r}. "
            "Give each a row; its cells may be empty."
        )
    encoder = _fit(sheet, [name for name in frame if name != column])
    sheet = sheet.take(np.argsort(labels.codes)[places])
    matrix = encoder.transform(sheet)
    features = fit_design(matrix, _categorical(encoder))(matrix).astype(float)
    if features.shape[1] > _MAX_ITEM_FEATURES:
        left, sizes, _ = np.linalg.svd(features, full_matrices=False)
        features = (left * sizes)[:, :_MAX_ITEM_FEATURES].round(6)
    return features, fingerprint(sheet.frame_of(encoder.columns))


def read_beside(records: Records, source: Source, text: list[str]) -> Sheet:
    """Another file, read as the log is. But the sheet, separator and query belong to the log alone."""
    options = records.options
    if options:
        options = replace(options, sheet=None, separator=None, query=None)
    return read_sheet(source, options, types=as_labels(text))


def _fit(sheet: Sheet, names: list[str]) -> TableEncoder:
    """Trees depend on the order of their inputs, and a result must not depend on that of the columns."""
    return TableEncoder.fit_context(sheet, sorted(names, key=fold))


def _categorical(encoder: TableEncoder) -> np.ndarray:
    return np.array([feature.levels is not None for feature in encoder.features], bool)


def _screened(encoder: TableEncoder, sample: Records) -> TableEncoder:
    """The encoder without the columns that give away the action or the reward."""
    pairs = list(zip(encoder.features, encoder.transform(sample.sheet).T, strict=True))
    of_action = [feature.column for feature, values in pairs if follows_action(values, sample.actions.codes)]
    encoder = _without(encoder, of_action, "describing the action, not the context")
    of_reward = [feature.column for feature, values in pairs if follows_reward(values, sample.rewards)]
    return _without(encoder, of_reward, "recorded with the reward, not before the action")


def _without(encoder: TableEncoder, columns: list[str], reason: str) -> TableEncoder:
    columns = [column for column in encoder.columns if column in columns]
    if not columns:
        return encoder
    notes = list(encoder.notes)
    if reason == "dates":
        notes = [note for note in notes if not note.startswith("Dates became")]
    notes.append(f"Left out as {reason}: {', '.join(columns)}. --context overrides this.")
    plan = encoder.plan.changed(columns, role=Role.IGNORED, reason=reason)
    return replace(
        encoder,
        plan=plan,
        encoders=[kept for kept in encoder.encoders if kept.column not in columns],
        notes=notes,
    )
