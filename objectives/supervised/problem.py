"""A problem with labelled rows. A subclass supplies a `FeatureSource` and builds the model."""

import copy
import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from ...algorithms.learning.blending import Blend
from .. import sources
from ..contender import Run
from ..errors import require_known
from ..findings import Finding
from ..problem import ContenderTrials, Costs, Judgement, Problem
from ..sealed import Sealed
from .data.rows import Features, Rows, Shape
from .data.splits import Splits
from .data.target import Target
from .family import Family
from .fitted.member import Member
from .fitted.model import SupervisedModel
from .fitted.outcomes import Outcomes
from .metric.later_rule import as_later_rule, later_rule
from .metric.own_metric import OwnFunction
from .search.contender import CrossValidated
from .search.cross_validation import CrossValidation
from .search.framing import cross_validation
from .search.roster import Roster
from .search.source import BASELINE, FeatureSource
from .settings import SupervisedSettings
from .shipping.choosing import Chooser, overhead_seconds
from .shipping.shipment import Shipment, ship, ship_first
from .verdict import known_groups
from .verdict.incumbent import Incumbent, with_incumbent
from .verdict.measuring import Measurement

_CELLS_A_MINUTE = 5_000_000
"""The default budget is a minute times the root of the cells over this."""
_MAX_DEFAULT_MINUTES = 30
_CELLS_AT_WORK = 100_000_000
"""Each worker bins its own samples. By default, the workers together hold no more cells than this."""
_MIN_DEFAULT_WORKERS = 2
"""So many may work, however large the table is."""
_TRIAL_SHARE = 0.3
PRETRAINED = "pretrained"
"""The key of a study's encoders among its decisions."""


class Supervised(Problem):
    """Gives the verdict. Who races is in `roster`, and what scores a trial is in `validation`."""

    baseline = BASELINE
    contenders: Mapping[str, CrossValidated]
    _warnings: Sequence[str] = ()
    """About the data; they go into every verdict."""
    _stand_in = "lightgbm"
    """The family that ships if no trial could finish."""
    incumbent: Incumbent | None = None
    """The model of the study that this one started from."""
    _known_groups: known_groups.KnownGroups | None = None
    """Where the data chose to seal whole groups."""

    def __init__(
        self,
        source: FeatureSource,
        target: Target,
        splits: Splits,
        settings: SupervisedSettings,
        available: Mapping[str, Family],
        chosen: Sequence[str | Family],
        **shape: Any,
    ) -> None:
        """`chosen` holds names from `available`, "all", or the user's own families."""
        estimator = next((family for family in chosen if hasattr(family, "estimator")), None)
        self.validation, chosen_settings = cross_validation(
            source, target, splits, settings, estimator, **shape
        )
        scorer = self.validation.scorer
        decisions = {**(settings.decisions or {}), "rows": splits.packed()}
        chosen_settings = replace(chosen_settings, decisions=decisions)
        self._later_rule, self.settings = later_rule(chosen_settings, scorer, target)
        self.sealed = Sealed(target)
        self.metric = scorer.name
        self.metric_label = scorer.label
        self.direction = "minimize" if scorer.sign == 1 else "maximize"
        self._may_blend = settings.ensemble and not self.validation.scorer_context.reads_estimator
        self._enter(Roster(self.validation, available, chosen))

    @property
    def target(self) -> Target:
        """The labels, with those of the sealed rows blank."""
        return self.validation.target

    @property
    def splits(self) -> Splits:
        """The sealed rows, the search's rows and its folds."""
        return self.validation.splits

    @property
    def shape(self) -> Shape:
        """What a family is told of the data: its size, its classes and the metric."""
        return self.validation.shape

    def folds(self, features: Features) -> list[tuple[Rows, Rows]]:
        """Each fold's training and held-out rows, as a family takes them.

        Args:
            features: The features of all rows, such as a table's `dataset.encoded`.
        """
        return self.validation.folds(features)

    @abstractmethod
    def model(self, members: list[Member], blend: Blend) -> SupervisedModel: ...

    def _findings(
        self, target: Target, sealed_outputs: np.ndarray, model: SupervisedModel
    ) -> Sequence[Finding]:
        """Findings beyond the usual diagnostics.

        `target` has all labels, and `sealed_outputs` are the winner's, from fits without the sealed rows.
        """
        return ()

    def judge(self, searches: Sequence[ContenderTrials], run: Run) -> Judgement:
        return self._judge(searches, run, winner=None)

    def judge_as_winner(self, name: str, searches: Sequence[ContenderTrials], run: Run) -> Judgement:
        """`name` may be any row of the leaderboard, a blend too."""
        return self._judge(searches, run, winner=name)

    def _judge(self, searches: Sequence[ContenderTrials], run: Run, winner: str | None) -> Judgement:
        opened = self.opened()
        to_ship = run if self._known_groups is None else run.share(1 - known_groups.TIME_SHARE)
        shipment = self._ship(opened, searches, to_ship, winner).with_floor(opened.floor)
        measured = Measurement(opened, shipment, self._later_rule)
        model = self.model(shipment.members, measured.blend)

        judgement = measured.judgement(model)
        judgement = replace(
            judgement,
            warnings=[*self._warnings, *judgement.warnings, *measured.warnings],
            findings=[*judgement.findings, *self._findings(opened.target, shipment.sealed, model)],
        )
        judgement = measured.with_other_splits(judgement)
        if self.incumbent:
            judgement = with_incumbent(judgement, self.incumbent, measured.shipped, measured.opened)
        if self.shape.classes:
            judgement = measured.with_decisions(judgement)
        else:
            judgement = measured.with_intervals(judgement, model, self.roster.available["lightgbm"])
        judgement = measured.with_outcomes(judgement, self.validation.scorer, self._failures, self._places())
        if self._known_groups is None:
            return judgement
        return known_groups.with_known_groups(
            judgement, model, shipment.recipe, measured.shipped, self._known_groups, measured.opened, run
        )

    def _failures(self, rows: np.ndarray, outcomes: Outcomes) -> tuple[list[dict[str, Any]], list[Finding]]:
        """`Verdict.weak_segments` of these held-out rows, and findings on where the winner fails."""
        return [], []

    def _places(self) -> dict[str, Any]:
        """Where the problem's rows are in the user's data: which rows are `labelled`, or their `files`."""
        rows = len(self.splits.final) if self.splits.has_test else len(self.target.y)
        return {"labelled": np.ones(rows, bool)}

    def opened(self) -> CrossValidation:
        """A cross-validation that has the labels of the sealed rows too. Only a verdict may ask for it."""
        return replace(self.validation, target=self.sealed.open())

    def _ship(
        self, opened: CrossValidation, searches: Sequence[ContenderTrials], run: Run, winner: str | None
    ) -> Shipment:
        if winner:
            entries = self._chooser.entries(searches, run)
            require_known("contender with a result", winner, entries)
            return ship_first(opened, entries, [winner], run)
        available = self.roster.available
        if self.validation.source.max_latency and self.roster.suits(available["ridge"]):
            family = available["ridge"]
        else:
            family = available[self._stand_in]
        stand_in = CrossValidated(family, self.validation)
        return ship(opened, self._chooser, searches, run, stand_in=stand_in)

    def _seconds_to_judge(self, searches: Sequence[ContenderTrials]) -> float:
        for_groups = 0.0
        if self._known_groups:
            recipe = self._chooser.forecast(searches)
            if recipe:
                for_groups = known_groups.seconds_for(recipe.members, self.validation)
        return overhead_seconds(self.validation) + for_groups

    def _as_decided(self, stored: Mapping[str, Any]) -> dict[str, Any]:
        """Options that ask for another split than the data chose are not overruled, but refused."""
        if stored["decisions"].get("split") and not self.settings.leaves_split_open:
            return {}
        # `prepare` takes up the stored encoders, without reading the data again.
        decisions = _without_encoders(stored["decisions"])
        if PRETRAINED in self.settings.decisions:
            decisions[PRETRAINED] = self.settings.decisions[PRETRAINED]
        changes = super()._as_decided({**stored, "decisions": decisions})
        return changes | as_later_rule(self.settings, stored)

    def _decide_encoders(self, decision: Any) -> None:
        """Record the study's pretrained encoders. None leaves the choice open."""
        decisions = _without_encoders(self.settings.decisions)
        if decision:
            decisions[PRETRAINED] = decision
        self.settings = replace(self.settings, decisions=decisions)

    def validate(self) -> None:
        self.roster.validate()

    def fingerprints(self) -> dict[str, Any]:
        fingerprints = {"splits": self.splits.fingerprint()} | self.code_fingerprints()
        for name, family in self.roster.families.items():
            if family.choices_fingerprint:
                fingerprints[f"contender {name}'s choices"] = family.choices_fingerprint
        return fingerprints

    def code_fingerprints(self) -> dict[str, Any]:
        digests = {
            f"contender {name}'s settings or code": family.fingerprint
            for name, family in self.roster.families.items()
        }
        function = self.validation.scorer.function
        if isinstance(function, OwnFunction):
            digests["metric's code"] = sources.fingerprint(function.given)
        return {name: digest for name, digest in digests.items() if digest}

    @property
    def costs(self) -> Costs:
        minutes = min(math.ceil(math.sqrt(self.shape.cells / _CELLS_A_MINUTE)), _MAX_DEFAULT_MINUTES)
        cells_a_worker = max(self.shape.rows * self.shape.features, 1)
        rivals = max(len(self.contenders) - 1, 1)
        return Costs(
            default_budget=60.0 * minutes,
            max_workers=max(_CELLS_AT_WORK // cells_a_worker, _MIN_DEFAULT_WORKERS),
            # With few rivals, there is no reason to hurry any of them.
            trial_share=max(_TRIAL_SHARE, 1 / rivals),
            seconds_to_judge=self._seconds_to_judge,
            final_fits=self._chooser.final_fits,
            least_gain=self.validation.least_gain,
            judges_without_trials=True,
            uses_helpers=True,
        )

    def including(self, contenders: Sequence[str]) -> Self:
        wider = copy.copy(self)
        wider._enter(self.roster.with_only(contenders))
        eligible = self._chooser.eligible
        wider._chooser.eligible = eligible
        if not self._may_blend and len(eligible) < len(wider.contenders):
            wider.among = sorted(eligible)
        return wider

    @property
    def own_families(self) -> dict[str, Family]:
        return self.roster.own_families

    def _split_note(self) -> str:
        """How the rows are split and scored, in a sentence."""
        scorer = self.validation.scorer
        row_word = self.validation.source.row_word
        sizes = f"{len(self.splits.sealed):,} {row_word} are sealed and {len(self.splits.search):,} searched"
        metric = self.metric_label
        if scorer.is_slow:
            metric += f", to {self.direction}, of the predicted {scorer.takes}"
        if isinstance(scorer.function, OwnFunction) and scorer.function.event_label is not None:
            metric += f" of {scorer.function.event_label}"
        return f"{sizes}; folds: {self.splits.description}; metric: {metric}."

    def _enter(self, roster: Roster) -> None:
        """Make the roster's families this problem's contenders."""
        self.roster = roster
        self.contenders = roster.contenders  # pyright: ignore[reportIncompatibleVariableOverride]
        self._chooser = Chooser(self.validation, roster.contenders, list(roster.contenders), self._may_blend)


def _without_encoders(decisions: Mapping[str, Any]) -> dict[str, Any]:
    return {key: decision for key, decision in decisions.items() if key != PRETRAINED}
