"""All that a verdict says of the model that ships, added step by step."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ....algorithms.learning.blending import Blend
from ....algorithms.statistics.jackknife import Scored, System
from ....algorithms.statistics.metrics import Metric
from ...findings import Finding
from ...problem import Judgement
from ..family import Family
from ..fitted.model import SupervisedModel
from ..fitted.outcomes import Outcomes
from ..metric.later_rule import decided_by
from ..search.cross_validation import CrossValidation
from ..shipping.shipment import Shipment
from . import sealed_scores
from .backtest import with_other_groups, with_periods
from .conformal import with_intervals
from .decisions import with_decisions
from .diagnostics import diagnostics, metrics_listing
from .held_out import HeldOut

_OTHER_COSTS = (
    "The search's scores are by the costs that the study began with, and the sealed ones by the new."
)

FindFailures = Callable[[np.ndarray, Outcomes], tuple[list[dict[str, Any]], list[Finding]]]


class Measurement:
    """What ships, and how it does on the sealed rows and out of fold.

    Args:
        opened: The cross-validation with the sealed labels.
        shipment: The trained members and their outputs.
        later_rule: Costs or a least precision that the study was given after it had begun.
    """

    def __init__(self, opened: CrossValidation, shipment: Shipment, later_rule: Metric | None) -> None:
        self._shipment = shipment
        self._searched_costs = opened.scorer.costs
        self.warnings: list[str] = []
        if later_rule and later_rule.costs and self._searched_costs:
            # The score to expect is the cost that is now paid.
            opened = replace(opened, scorer=later_rule)
            self.warnings.append(_OTHER_COSTS)
        self.opened = opened

        shipped = sealed_scores.system_of(opened, shipment.recipe, shipment.sealed)
        self._deciding = shipped if later_rule is None else decided_by(later_rule, shipped)
        self._rule = self._deciding.metric
        if self._deciding is not shipped and shipped.metric.takes == "labels":
            # The score to expect is that of the decisions that ship.
            decisions = self._rule.decide(shipment.sealed)
            shipped = replace(shipped, outputs=np.eye(shipment.sealed.shape[1])[decisions])
        self.shipped: System = shipped

    @property
    def blend(self) -> Blend:
        """The members' weights, with the rule by which the model decides."""
        return replace(
            self._shipment.recipe.blend, class_factors=self._rule.class_factors, costs=self._rule.costs
        )

    def judgement(self, model: SupervisedModel) -> Judgement:
        """The sealed scores of the model and its rivals, and how the model errs."""
        judgement = sealed_scores.measure(self.opened, self._shipment, self.shipped)
        findings = diagnostics(self._sealed, self._rule, self.opened.target)
        return replace(judgement, model=model, findings=findings)

    def with_other_splits(self, judgement: Judgement) -> Judgement:
        """With an interval that allows for how periods or groups differ."""
        splits = self.opened.splits
        if splits.seals_the_latest:
            return with_periods(judgement, self.shipped, self._out_of_fold_rows, self.opened)
        if splits.is_grouped and not splits.has_test:
            return with_other_groups(judgement, self.shipped, self._out_of_fold_rows, self.opened)
        return judgement

    def with_decisions(self, judgement: Judgement) -> Judgement:
        """For classes: the threshold or the costs, and what they decide on the sealed rows."""
        judgement = with_decisions(judgement, self._deciding, self._sealed, self.opened.target)
        if self._searched_costs and not self._rule.costs:  # The score is still the mean of those costs.
            return replace(judgement, decisions=replace(judgement.decisions, costs=self._searched_costs))
        return judgement

    def with_intervals(self, judgement: Judgement, model: SupervisedModel, family: Family) -> Judgement:
        """For numbers: prediction intervals, whose widths `family` learns."""
        rows = self._out_of_fold_rows
        if not self.opened.calibrates or len(rows) < 2:
            return judgement
        return with_intervals(judgement, model, self.shipped, rows, self.opened, family)

    def with_outcomes(
        self, judgement: Judgement, scorer: Metric, failures: FindFailures, places: dict[str, Any]
    ) -> Judgement:
        """With the other metrics, where the model fails, and its held-out predictions.

        `scorer` is the study's own metric, and `places` says how the rows stand in the user's data.
        """
        held_out = HeldOut.of(self._deciding, self._out_of_fold_rows, self.opened)
        outcomes = held_out.outcomes(self.opened, self._rule)
        metrics = outcomes.take(held_out.is_sealed).usual_scores(self._rule)
        if judgement.shipped:  # Its interval may allow for other periods or groups.
            own = {"score": judgement.shipped.value, "interval": judgement.shipped.interval}
            others = {name: score for name, score in metrics.items() if name != scorer.name}
            metrics = {scorer.name: own} | others
        weak_segments, findings = failures(held_out.rows, outcomes)
        listing = metrics_listing(metrics, scorer.label, judgement.evidence)
        return replace(
            judgement,
            metrics=metrics,
            weak_segments=weak_segments,
            findings=[listing, *judgement.findings, *findings],
            held_out=vars(held_out) | places,
        )

    @cached_property
    def _sealed(self) -> Scored:
        return self.opened.scored(self.opened.splits.sealed, self._shipment.sealed)

    @cached_property
    def _out_of_fold_rows(self) -> np.ndarray:
        return np.unique(self._shipment.recipe.held_out(self.opened))
