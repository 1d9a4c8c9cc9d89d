"""What one policy would have earned on a log."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ....algorithms.offpolicy.assessment import ESTIMATORS, Assessment, assess
from ....algorithms.offpolicy.crossfit import cross_fit
from ....algorithms.offpolicy.estimators import Sample
from ....algorithms.offpolicy.feedback import Allowance
from ....algorithms.offpolicy.replay import Learner
from ...decisions.records import Records, read_records
from ...errors import InputError, require_known
from ...findings import Finding
from . import findings, targets
from .contexts import ESTIMATED, MAX_ACTIONS_TO_MODEL, encode_log, read_items
from .model import LogPolicy
from .policy_tables import read_policy
from .settings import UNIFORM, EvaluationSettings

MAX_CELLS_TO_MODEL = 1_000_000_000


@dataclass(frozen=True)
class Outcome(Assessment):
    notes: list[str]
    findings: list[Finding]
    rows_counted: int | None
    """For a policy that learns, how many of its decisions the value covers."""


def evaluate_policy(settings: EvaluationSettings, policy: Any, threads: int) -> Outcome:
    """`policy` is that of the settings, with a study or an exported file replaced by its model."""
    names = [settings.estimators] if isinstance(settings.estimators, str) else settings.estimators
    for name in names or ():
        require_known("estimator", name, ESTIMATORS)
    is_estimated = settings.estimate_propensity
    wants_model = not all(hasattr(Sample, name) for name in names or ESTIMATORS)
    records = read_records(settings.log, settings, settings.options, with_context=wants_model or is_estimated)
    target = _target(policy, records)
    records = target.records
    count = len(records.actions.keys)
    notes = [*records.notes, *records.served_notes, *target.notes]

    if count > MAX_ACTIONS_TO_MODEL or len(records) * count > MAX_CELLS_TO_MODEL:
        limit = (
            f"{len(records):,} rows of {count:,} actions are past the limit for a model "
            f"({MAX_ACTIONS_TO_MODEL:,} actions, {MAX_CELLS_TO_MODEL:,} rows × actions)"
        )
        if is_estimated or (names and wants_model):
            raise InputError(f"{limit}. Use logged propensities and --estimators ips,snips.")
        if wants_model:
            notes.append(f"{limit}, so only the estimators that need none are given.")
        wants_model = False

    propensities = records.propensities
    probabilities = target.probabilities if wants_model else None
    sample = None
    if probabilities or propensities is None:
        items = read_items(settings.items, records)[0]
        encoder, log = encode_log(records, items, visible=np.arange(len(records)), for_policy=False)
        notes += encoder.notes
        if is_estimated:
            notes.append(ESTIMATED)
        propensities = log.propensities
        if probabilities:
            sample = cross_fit(log, probabilities, Allowance(threads))
    if not sample:
        sample = Sample(records.rewards, target.chosen / propensities, records.groups)
    shares = None if target.shares is None else target.shares.sum(axis=0)
    sample = replace(sample, shares=shares)

    assessment = assess(sample, names or ESTIMATORS, unsupported=target.unsupported)
    charts = findings.of_policy(assessment, sample, records.actions.spellings, records.actions.codes)
    return Outcome(**vars(assessment), notes=notes, findings=charts, rows_counted=target.rows_counted)


def _target(policy: Any, records: Records) -> targets.TargetPolicy:
    if isinstance(policy, LogPolicy):
        return targets.tuned(records, policy)
    if isinstance(policy, Learner):
        return targets.replayed(records, policy)
    if isinstance(policy, str) and policy == UNIFORM:
        return targets.uniform(records)
    return read_policy(policy, records)
