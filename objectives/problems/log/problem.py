"""The problem of finding a better policy than the one that wrote a log."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...contender import Run
from ...decisions.records import Records, read_records
from ...errors import InputError
from ...features import column_fingerprints
from ...findings import Finding
from ...formatting import counted, with_interval
from ...problem import ContenderTrials, Costs, Judgement, Problem
from ...reading.words import fold
from ...sealed import Sealed
from ...settings import path_of, require_seed, takes
from . import findings
from .contenders import INCUMBENT, make_contenders
from .contexts import ESTIMATED, MAX_ACTIONS_TO_MODEL, encode_log, read_items
from .evidence import SearchRows, seal
from .judging import SealedTest, seconds_to_judge
from .model import LogPolicy
from .provenance import row_hashes
from .settings import LogSettings

MIN_ROWS = 30
MIN_GROUPS = 10
MAX_ROWS = 5_000_000
_IMITATION = "No policy was found to beat the logging policy, so this only imitates it. Keep the real one."
_UNPROVEN = "The sealed rows did not show that this policy beats the logging policy. Test it before use."
_HURRIED = "Time ran out before every policy was fitted and scored on the sealed rows; resume with more."


class Log(Problem):
    """The problem of finding a better policy from a log of past decisions. Give it to `studies.tune`.

    A policy chooses an action, such as a banner to show, from what is known at the time. New policies are
    trained on part of the log, and compared on the sealed rest with the policy that wrote it.

    Example:
        >>> import pandas as pd
        >>> log = pd.DataFrame({"banner": ["a", "b"] * 50, "click": [0, 1, 0, 0] * 25, "p": 0.5})
        >>> Log(log, action="banner", reward="click", propensity="p").notes
        ['100 rows, 30 of them sealed; 2 actions; 0 context columns.']
    """

    _in_help = ()
    kind = "log"
    metric = "reward"
    metric_label = "mean reward"
    direction = "maximize"
    baseline = INCUMBENT
    unseen = "new traffic"

    @takes(LogSettings)
    def __init__(self, settings: LogSettings) -> None:
        require_seed("split seed", settings.split_seed)
        records = read_records(settings.source, settings, settings.options, decisions=settings.decisions)
        _check_size(records)
        self.actions = records.actions.spellings
        is_sealed = seal(
            len(records), records.groups, actions=len(records.actions.keys), seed=settings.split_seed
        )
        search = np.flatnonzero(~is_sealed)
        items, items_fingerprint = read_items(settings.items, records)
        self.encoder, log = encode_log(records, items, visible=search, for_policy=True)
        self.settings = replace(settings, decisions={"plan": self.encoder.plan.state()})
        self.is_sealed = is_sealed
        self.sealed = Sealed(log)
        self.search = SearchRows(log.take(search), settings.split_seed)
        wanted = [settings.policies] if isinstance(settings.policies, str) else settings.policies
        self.families = make_contenders(wanted, self.search)
        self.contenders = self.families

        path = path_of(settings.source)
        stem = path.name.split(".")[0] if path else ""
        self.name = stem or "log"
        self._fingerprints = {"data": self._column_fingerprints(records), "items": items_fingerprint}
        self.notes = self._notes(records)

    def _column_fingerprints(self, records: Records) -> dict[str, Any]:
        """A fingerprint of each column that the study uses."""
        logged = [name for name in records.served if name in records.frame]
        used = list(dict.fromkeys([*records.columns.parts.values(), *logged, *self.encoder.columns]))
        digests = column_fingerprints(records.frame.loc[:, used])
        return {fold(name): digest for name, digest in digests.items()}

    def _notes(self, records: Records) -> list[str]:
        contexts = [column for column in self.encoder.columns if column != records.columns.position]
        summary = (
            f"{len(records):,} rows, {self.is_sealed.sum():,} of them sealed; "
            f"{len(records.actions.keys):,} actions; {counted(len(contexts), 'context column')}."
        )
        notes = [*records.notes, *records.served_notes, summary, *self.encoder.notes]
        if self.settings.estimate_propensity:
            notes.append(ESTIMATED)
        return notes

    def fingerprints(self) -> dict[str, Any]:
        return self._fingerprints

    def judge(self, searches: Sequence[ContenderTrials], run: Run) -> Judgement:
        log = self.sealed.open()
        test = SealedTest(log, self.is_sealed, self.families, searches, run)
        challenger = test.best.get(test.winner)
        too_thin = test.why_too_thin()

        caveats = []
        remarks = []
        warnings = []
        if challenger and test.has_won() and not too_thin:
            gain = challenger.assessment.gain
            remarks.append(f"the gain over the logging policy is {with_interval(gain.value, gain.interval)}")
        elif challenger:
            caveats.append(_UNPROVEN)
        else:
            caveats.append(_IMITATION)
        if self.settings.estimate_propensity:
            caveats.insert(0, ESTIMATED)
            remarks.append("the propensities are estimated")
            warnings.append(ESTIMATED)
        if test.is_hurried:
            warnings.append(_HURRIED)

        charts = self._charts(test)
        model = LogPolicy(
            encoder=self.encoder,
            actions=self.actions,
            policy=test.shipped,
            search_policy=challenger.policy if challenger else None,
            hashes=row_hashes(log.contexts, log.actions),
            is_sealed=self.is_sealed,
            caveats=caveats,
            logged=log.actions.astype(np.int16),
        )
        return Judgement(
            winner=test.winner,
            results=test.results,
            model=model,
            evidence=f"{len(test.sealed):,} sealed rows",
            too_thin=too_thin,
            remarks=remarks,
            warnings=warnings,
            findings=charts,
            pseudo_values=test.pseudo_values(),
            is_hurried=test.is_hurried,
        )

    def _charts(self, test: SealedTest) -> list[Finding]:
        """Every challenger's gain, and then the leader in detail."""
        if not test.best:
            return []
        leader, lead = next(iter(test.best.items()))
        details = findings.of_policy(lead.assessment, lead.sample, self.actions, test.sealed.actions, leader)
        gains = findings.gains({name: scored.assessment for name, scored in test.best.items()})
        return [gains, *details]

    @property
    def costs(self) -> Costs:
        judging_time = partial(seconds_to_judge, self.search, int(self.is_sealed.sum()))
        return Costs(seconds_to_judge=judging_time, judges_without_trials=True)


def _check_size(records: Records) -> None:
    count = len(records.actions.keys)
    column = records.columns.action
    if not 2 <= count <= MAX_ACTIONS_TO_MODEL:
        raise InputError(
            f"Column {column!r} holds {counted(count, 'different action')}, and tuning takes 2 to "
            f"{MAX_ACTIONS_TO_MODEL:,}. Is --action right?"
        )
    if not MIN_ROWS <= len(records) <= MAX_ROWS:
        remedy = "more" if len(records) < MIN_ROWS else "fewer"
        raise InputError(
            f"The log has {len(records):,} rows, and tuning takes {MIN_ROWS} to {MAX_ROWS:,}. "
            f"Use {remedy} rows."
        )
    if records.groups is None:
        return
    groups = records.groups.max() + 1
    if groups < MIN_GROUPS:
        raise InputError(
            f"Column {records.columns.group!r} makes {groups} groups, too few to split: tuning takes "
            f"{MIN_GROUPS}. --group names the user or session of each row."
        )
