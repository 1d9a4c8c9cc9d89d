"""What one policy would have earned on a log."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....algorithms.offpolicy.assessment import ESTIMATORS, NEED_MODEL, Assessment, assess
from ....algorithms.offpolicy.crossfit import cross_fit
from ....algorithms.offpolicy.replay import Learner
from ....algorithms.offpolicy.scorers import Allowance
from ...decisions.columns import LogColumns
from ...decisions.records import read_records
from ...errors import InputError, require_known
from ...findings import Finding
from ...reading import ReadOptions, Source
from . import findings, targets
from .contexts import (
    ESTIMATED,
    MAX_ACTIONS_TO_MODEL,
    encode_log,
    for_another_file,
    read_items,
    require_propensities,
)
from .model import LogPolicy
from .policy_tables import read_policy

UNIFORM = "uniform"
MAX_CELLS_TO_MODEL = 1_000_000_000


@dataclass(frozen=True)
class Outcome(Assessment):
    notes: list[str]
    findings: list[Finding]
    rows_counted: int | None
    """For a policy that learns, how many of its decisions the value covers."""


def evaluate_policy(
    source: Source,
    columns: LogColumns,
    policy: Any,
    *,
    items: Source | None = None,
    estimators: Sequence[str] | None = None,
    options: ReadOptions | None = None,
    threads: int = 1,
) -> Outcome:
    require_propensities(columns)
    for name in estimators or ():
        require_known("estimator", name, ESTIMATORS)
    wants_model = not estimators or bool(NEED_MODEL.intersection(estimators))
    records = read_records(source, columns, options, with_context=wants_model or columns.estimate_propensity)
    if isinstance(policy, LogPolicy):
        target = targets.tuned(records, policy, source, options)
    elif isinstance(policy, str) and policy == UNIFORM:
        target = targets.uniform(records)
    elif isinstance(policy, Learner):
        target = targets.replayed(records, policy, source, options)
    else:
        target = read_policy(policy, records, source, for_another_file(options))
    records, count = target.records, len(records.actions.keys)
    notes = [*records.notes, *target.notes]

    if count > MAX_ACTIONS_TO_MODEL or len(records) * count > MAX_CELLS_TO_MODEL:
        limit = (
            f"{len(records):,} rows of {count:,} actions are past the limit for a model "
            f"({MAX_ACTIONS_TO_MODEL:,} actions, {MAX_CELLS_TO_MODEL:,} rows × actions)"
        )
        if columns.estimate_propensity or (estimators and wants_model):
            raise InputError(f"{limit}. Use logged propensities and --estimators ips,snips.")
        notes += [f"{limit}, so only the estimators that need none are given."] if wants_model else []
        wants_model = False
    propensities, predicted = records.propensities, None
    probabilities = target.probabilities if wants_model else None
    if probabilities or propensities is None:
        features = read_items(items, records, options)[0]
        schema, log = encode_log(records, features, visible=np.arange(len(records)), for_policy=False)
        propensities = log.propensities
        notes += [*schema.notes, *([ESTIMATED] if columns.estimate_propensity else [])]
        if probabilities:
            predicted = cross_fit(log, probabilities, allowance=Allowance(threads))

    weights = target.chosen / propensities
    assessment = assess(
        records.rewards,
        weights,
        predicted,
        names=estimators or ESTIMATORS,
        unsupported=target.unsupported,
        groups=records.groups,
    )
    shares = None if target.shares is None else target.shares.sum(axis=0)
    charts = findings.of_policy(assessment, weights, records.actions.spellings, records.actions.codes, shares)
    return Outcome(**vars(assessment), notes=notes, findings=charts, rows_counted=target.rows_counted)
