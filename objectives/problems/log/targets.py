"""The policy to be evaluated, in whichever form it came, lined up with a log's rows and actions."""

import copy
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ....algorithms.offpolicy.availability import Availability
from ....algorithms.offpolicy.crossfit import at_actions
from ....algorithms.offpolicy.feedback import blocks
from ....algorithms.offpolicy.replay import replay
from ...decisions.records import Records, places_of
from ...errors import InputError
from ...reading import find_columns, require_numbers
from ...settings import path_of
from .model import LogPolicy
from .provenance import find_by_order, find_rows, row_hashes, surely_sealed

_MAX_CELLS_KEPT = 10_000_000


@dataclass(frozen=True)
class TargetPolicy:
    records: Records
    """The rows on which it may be evaluated."""
    chosen: np.ndarray
    """Its probability of each logged action."""
    shares: np.ndarray | None = None
    """Slots × logged actions: how it divides its choices. What they lack of 1 goes to other actions."""
    probabilities: Callable[[np.ndarray], np.ndarray] | None = None
    """Rows × logged actions for the given rows, unless only `chosen` is known."""
    notes: Sequence[str] = ()
    rows_counted: int | None = None
    """For a policy that learns, how many rows counted as its own decisions."""

    @property
    def unsupported(self) -> float:
        """The share of its choices that the log never shows in that slot."""
        if self.shares is None:
            return 0.0
        is_shown = np.zeros(self.shares.shape, bool)
        is_shown[self.records.slots.codes, self.records.actions.codes] = True
        supported = float(self.shares[is_shown].sum())
        return round(max(1 - supported, 0.0), 9)


def uniform(records: Records) -> TargetPolicy:
    count = len(records.actions.keys)
    return by_slot(records, np.full((len(records.slots.keys), count), 1 / count))


def by_slot(records: Records, table: np.ndarray) -> TargetPolicy:
    """A policy that ignores the context: `table` is slots × logged actions."""
    slots = records.slots.codes

    def probabilities(rows: np.ndarray) -> np.ndarray:
        return table[slots[rows]]

    if records.available:
        return by_row(records, probabilities)
    shares = table * (records.slots.counts() / len(records))[:, None]
    return TargetPolicy(records, table[slots, records.actions.codes], shares, probabilities)


def by_row(records: Records, unrestricted: Callable[[np.ndarray], np.ndarray]) -> TargetPolicy:
    """`unrestricted` gives rows × logged actions for the given rows, whichever actions were available."""

    def probabilities(rows: np.ndarray) -> np.ndarray:
        policy = unrestricted(rows)
        if records.available:
            return records.available.take(rows).restrict(policy)
        return policy

    count = len(records.actions.keys)
    rows = np.arange(len(records))
    chosen = np.empty(len(records))
    shares = np.zeros((len(records.slots.keys), count))
    # The reward model needs the probabilities again, and a policy with trees is slow to ask.
    kept = None
    if len(records) * count <= _MAX_CELLS_KEPT:
        kept = np.empty((len(records), count))
    for block in blocks(len(records), count):
        policy = probabilities(rows[block])
        chosen[block] = at_actions(policy, records.actions.codes[block])
        np.add.at(shares, records.slots.codes[block], policy)
        if kept is not None:
            kept[block] = policy
    lookup = probabilities if kept is None else kept.__getitem__
    return TargetPolicy(records, chosen, shares / len(records), lookup)


def by_choice(records: Records, picks: np.ndarray) -> TargetPolicy:
    """A policy that picks one action in each row; -1 stands for an action that the log lacks."""
    actions = np.arange(len(records.actions.keys))
    return by_row(records, lambda rows: (picks[rows, None] == actions).astype(float))


def lined_up(probabilities: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A column for each logged action, given its place among the policy's actions or -1."""
    return np.where(places >= 0, probabilities[:, places], 0.0)


def sorted_actions(records: Records) -> list[str]:
    """The actions as `np.unique` orders them in the caller's frame, or in pandas' reading of the file."""
    actions = records.actions.spellings
    if _has_text_actions(records):
        return sorted(actions)
    numbers = np.asarray(pd.to_numeric(actions, errors="coerce"), float)
    if np.isnan(numbers).any():
        return sorted(actions)
    return [actions[place] for place in numbers.argsort()]


def _has_text_actions(records: Records) -> bool:
    """Unlike a text file, a frame or a Parquet file tells digits that are text from numbers."""
    path = path_of(records.source)
    if path is not None and path.suffix != ".parquet":
        return False
    given: Any = pd.read_parquet(path) if path else records.source
    if hasattr(given, "to_pandas"):
        given = given.to_pandas()
    frame = pd.DataFrame(given).rename(columns=str)
    columns = find_columns(frame.columns, [records.columns.action]).values()
    return any(isinstance(frame[column].iloc[0], str) for column in columns)


def replayed(records: Records, learner: Any) -> TargetPolicy:
    """The choices of a copy of a policy that learns. A user's own class numbers the sorted actions."""
    if records.propensities is None:
        raise InputError("A policy that learns is replayed, which needs a logged --propensity.")
    arms: list[Any] = records.actions.spellings
    if hasattr(learner, "for_replay"):
        learner, contexts, notes = learner.for_replay(records)
    else:
        columns = [require_numbers(records.frame, name) for name in records.columns.context or ()]
        learner = copy.deepcopy(learner)
        contexts = np.transpose(columns)
        notes = []
        arms = places_of(arms, sorted_actions(records)).tolist()
    actions = np.array(arms, object)[records.actions.codes]
    if not contexts.size:
        contexts = None
    keywords = _keywords_for(learner, arms, records)
    if hasattr(learner, "for_replay") and records.ranks is not None:
        learner = _Ranking(learner)
    played = replay(learner, actions, records.rewards, records.propensities, contexts, keywords)
    picks = pd.Index(arms, dtype=object).get_indexer(pd.Index(played.choices, dtype=object))
    return replace(by_choice(records, picks), notes=notes, rows_counted=len(played.rows))


@dataclass(frozen=True)
class _Ranking:
    """A `BanditPolicy` that fills a later place as it would live: not with an earlier place's arm."""

    policy: Any

    def choose(self, *context: Any, rank: int, available: list[Any] | None = None) -> Any:
        return self.policy.decide(*context, available=available, k=rank)[-1].arm

    def update(self, *event: Any) -> None:
        self.policy.update(*event)


def _keywords_for(learner: Any, arms: list[Any], records: Records) -> Callable[[int], dict[str, Any]]:
    """What the learner is told of each row besides its context. `arms` are its names of the actions."""
    ranks = records.ranks if hasattr(learner, "for_replay") else None
    lists = _available_to(learner, arms, records.available) if records.available else []

    def keywords(row: int) -> dict[str, Any]:
        told: dict[str, Any] = {}
        if ranks is not None:
            told["rank"] = max(ranks[row], 1)
        if records.available:
            told["available"] = lists[records.available.codes[row]]
        return told

    return keywords


def _available_to(learner: Any, arms: list[Any], available: Availability) -> list[list[Any]]:
    """Each set of available actions, as the learner names them."""
    parameters = inspect.signature(learner.choose).parameters.values()
    if not any(taken.name == "available" or taken.kind == taken.VAR_KEYWORD for taken in parameters):
        raise InputError(
            "The log says which actions were available, so choose() needs a keyword `available`."
        )
    lists = [np.array(arms, object)[members].tolist() for members in available.sets]
    if not hasattr(learner, "for_replay"):
        return lists
    # A BanditPolicy may also pick an arm that the log never shows, and then the log cannot answer for it.
    known_arms = {str(arm) for arm in learner.arms}
    lists = [[*names, *available.never_shown.get(code, ())] for code, names in enumerate(lists)]
    lists[-1] = learner.arms
    playable_lists = []
    for names in lists:
        playable = [name for name in names if str(name) in known_arms]
        playable_lists.append(playable or learner.arms)
    return playable_lists


def tuned(records: Records, model: LogPolicy) -> TargetPolicy:
    """The model's policy, on rows that it was not trained on."""
    places = places_of(records.actions.spellings, model.actions)
    if (places < 0).all():
        raise InputError(
            f"The policy knows none of the actions in column {records.columns.action!r}; its own are such as "
            f"{model.actions[0][:60]!r}. Is --action right?"
        )
    encoded = model.encoder.encode(records.read_by(model.encoder))
    actions = places[records.actions.codes]
    known = find_rows(row_hashes(encoded.matrix, actions), model.hashes)
    by_order = find_by_order(actions, model.logged)
    if by_order is not None:
        known = np.where(by_order < 0, known, by_order)
    is_new = known < 0
    is_sealed = surely_sealed(known, model.hashes, model.is_sealed)
    # A few strangers in the study's own log may be training rows that were edited, so they stay out too.
    is_own_log = is_sealed.sum() > is_new.sum()
    if is_own_log:
        policy = model.search_policy or model.policy
        rows = np.flatnonzero(is_sealed)
    else:
        policy = model.policy
        rows = np.flatnonzero(is_new)
    if not len(rows):
        raise InputError(
            "The policy may have been trained on every one of these rows. Pass rows that were logged "
            "later, or the study's whole log in its own order."
        )
    notes = [*model.caveats, *encoded.notes]
    left_out = len(records) - len(rows)
    if left_out:
        note = f"{left_out:,} rows that the policy was tuned on are left out."
        if is_own_log:
            note += " The study's sealed rows are used, with the policy as it was fitted without them."
        notes.append(note)
    contexts = encoded.matrix[rows]
    target = by_row(records.take(rows), lambda some: lined_up(policy.probabilities(contexts[some]), places))
    return replace(target, notes=notes)
