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
from ...features import Schema, fingerprint
from ...features.encoders import CategoryEncoder
from ...features.inference import LeftOut, infer_encoder
from ...reading import Sheet, Source, TableFormat, find_columns, read_sheet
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
) -> tuple[Schema, Feedback]:
    """Only the rewards of the `visible` rows have a say in the schema, whose notes tell what was left out."""
    columns, frame = records.columns, records.frame
    if columns.context is None:
        offered = [name for name in frame if name not in columns.parts.values()]
    else:
        offered = [name for name in columns.context if name != columns.position]
    context = [name for name in offered if name not in (columns.drop or ())]
    schema = _infer(frame.loc[:, context], records.format)
    if len(schema.features) > MAX_CONTEXT_FEATURES:
        raise InputError(
            f"The context has {len(schema.features):,} features, past the limit of "
            f"{MAX_CONTEXT_FEATURES:,}. Name the useful columns with --context."
        )
    if columns.context is None:
        schema = _screened(schema, records.take(visible[:: len(visible) // _MAX_ROWS_TO_SCREEN + 1]))
        # A policy that reads the calendar would remember the log's days rather than serve new ones.
        schema = _without(schema, schema.columns_of("date") if for_policy else [], "dates")
    if columns.position is not None:
        slots = CategoryEncoder(columns.position, records.slots.spellings)
        schema = replace(schema, encoders=[*schema.encoders, slots])

    log = Feedback(
        contexts=schema.encode(frame).matrix,
        categorical=_categorical(schema),
        actions=records.actions.codes,
        rewards=records.rewards,
        propensities=np.ones(len(records)) if records.propensities is None else records.propensities,
        items=items,
        groups=records.groups,
    )
    if records.propensities is None:
        log = replace(log, propensities=estimate_propensities(log))
    return schema, log


def read_items(source: Source | None, records: Records) -> tuple[np.ndarray, str]:
    """Standardised features of each logged action, and their fingerprint."""
    actions, name = records.actions, records.columns.action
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
    if missing := [actions.spellings[at] for at in np.flatnonzero(places < 0)]:
        raise InputError(
            f"The item features lack {len(missing):,} of the log's actions, such as {missing[0][:60]!r}. "
            "Give each a row; its cells may be empty."
        )
    schema = _infer(frame.drop(columns=column), sheet.format)
    frame = frame.iloc[np.argsort(labels.codes)[places]]
    matrix = schema.encode(frame).matrix
    features = fit_design(matrix, _categorical(schema))(matrix).astype(float)
    if features.shape[1] > _MAX_ITEM_FEATURES:
        left, sizes, _ = np.linalg.svd(features, full_matrices=False)
        features = (left * sizes)[:, :_MAX_ITEM_FEATURES].round(6)
    return features, fingerprint(frame.loc[:, schema.columns])


def read_beside(records: Records, source: Source, text: list[str]) -> Sheet:
    """Another file, read as the log is. But the sheet and the separator belong to the log's own file."""
    options = records.options and replace(records.options, sheet=None, separator=None)
    return read_sheet(source, options, text=text)


def _infer(frame: pd.DataFrame, written: TableFormat) -> Schema:
    """Unlike a table, a log may have no context at all."""
    if all(isinstance(infer_encoder(frame, name, written.columns[name], []), LeftOut) for name in frame):
        return Schema([], [], replace(written, columns={}))
    # Trees depend on the order of their inputs, and a result must not depend on that of the file's columns.
    return Schema.infer(frame.loc[:, sorted(frame.columns, key=fold)], written)


def _categorical(schema: Schema) -> np.ndarray:
    return np.array([feature.levels is not None for feature in schema.features], bool)


def _screened(schema: Schema, sample: Records) -> Schema:
    pairs = list(zip(schema.features, schema.encode(sample.frame).matrix.T, strict=True))
    of_action = [feature.column for feature, values in pairs if follows_action(values, sample.actions.codes)]
    schema = _without(schema, of_action, "describing the action, not the context")
    of_reward = [feature.column for feature, values in pairs if follows_reward(values, sample.rewards)]
    return _without(schema, of_reward, "recorded with the reward, not before the action")


def _without(schema: Schema, columns: list[str], reason: str) -> Schema:
    if not (columns := [column for column in schema.columns if column in columns]):
        return schema
    notes = [note for note in schema.notes if reason != "dates" or not note.startswith("Dates became")]
    notes.append(f"Left out as {reason}: {', '.join(columns)}. --context overrides this.")
    return replace(
        schema, encoders=[each for each in schema.encoders if each.column not in columns], notes=notes
    )
