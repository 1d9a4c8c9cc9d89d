"""Evaluate a policy on a log: the uniform one, a table of probabilities, or a tuned study's."""

import os
import zipfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..algorithms.statistics.intervals import Estimate
from ..objectives.errors import InputError
from ..objectives.formatting import with_interval
from ..objectives.model import load_model
from ..objectives.output import write_file
from ..objectives.problems.log.evaluation import Outcome, evaluate_policy
from ..objectives.problems.log.settings import UNIFORM, EvaluationSettings
from ..objectives.settings import called_with, path_of
from .plain import plain
from .workers.cores import core_count


@dataclass(frozen=True, repr=False)
class PolicyValue(Outcome):
    """What `evaluate` found. `value` and `gain` are None unless the log can answer."""

    policy: str
    propensities_estimated: bool
    inputs: Sequence[Path | None]

    @property
    def value(self) -> Estimate | None:
        return self.estimates.get(self.estimator or "")

    @property
    def effective_sample_size(self) -> float:
        return self.diagnostics.effective_sample_size

    @property
    def reliable(self) -> bool:
        return self.diagnostics.reliable

    @property
    def headline(self) -> str:
        clauses = [f"not enough evidence: {'; '.join(self.diagnostics.reasons)}"]
        if value := self.value:
            standing = ("less than", "not measurably different from", "more than")[self.gain.sign + 1]
            clauses = [
                f"{self.policy} would earn {with_interval(value.value, value.interval)} a row, {standing} "
                f"the logging policy's {with_interval(self.logging.value, self.logging.interval)}"
            ]
        if (counted := self.rows_counted) is not None:
            clauses.append(f"{counted:,} of {self.diagnostics.rows:,} rows counted as its decisions")
        return "; ".join(clauses + ["the propensities are estimated"] * self.propensities_estimated)

    @property
    def table(self) -> pd.DataFrame:
        estimates = self.estimates | {"logging": self.logging}
        rows = {name: (each.value, *each.interval) for name, each in estimates.items()}
        return pd.DataFrame.from_dict(rows, orient="index", columns=["value", "low", "high"])

    def summary(self) -> dict[str, Any]:
        """What `bakeoff evaluate --json` prints."""
        diagnostics = asdict(self.diagnostics)
        return plain(
            {
                "policy": self.policy,
                "headline": self.headline,
                "reliable": self.reliable,
                "reasons": diagnostics.pop("reasons"),
                "estimator": self.estimator,
                "value": self.value and self.value.value,
                "interval": self.value and self.value.interval,
                "gain": self.gain and self.gain.summary(),
                "logging": self.logging.summary(),
                "estimates": {name: each.summary() for name, each in self.estimates.items()},
                "effective_sample_size": self.effective_sample_size,
                "rows_counted": self.rows_counted,
                "diagnostics": diagnostics,
                "propensities_estimated": self.propensities_estimated,
                "notes": self.notes,
            }
        )

    def report(self, path: str | Path) -> Path:
        """Write one HTML page that opens offline."""
        from .report import findings_page

        summary = " ".join([f"{self.headline}.", *self.notes])
        page = findings_page(f"Evaluation of {self.policy}", summary, self.findings)
        return write_file(path, page.encode(), self.inputs)

    def __repr__(self) -> str:
        return f"<PolicyValue: {self.headline}>"


@called_with(EvaluationSettings)
def evaluate(settings: EvaluationSettings) -> PolicyValue:
    """Estimate what a policy would have earned on a log's traffic.

    The log is a file, a DataFrame or a list of decisions. The policy is "uniform"; a log's or a bandit's
    study, its name, its model or its exported file; any object with `choose` and `update`; or action
    probabilities as a file, a DataFrame, an array or a dict.

    Returns:
        The estimates, a `headline`, and whether the log is `reliable` for this policy.

    Example:
        >>> log = pd.DataFrame({"banner": ["a", "b"] * 200, "click": [0, 1, 0, 0] * 100, "p": 0.5})
        >>> result = evaluate(log, action="banner", reward="click", propensity="p", policy={"b": 1.0})
        >>> result.reliable, result.estimates["snips"].value
        (True, 0.5)
    """
    name, policy = _resolved(settings.policy, settings.storage)
    if hasattr(policy, "to_bytes") and getattr(policy, "kind", "log") not in ("log", "bandit"):
        raise InputError(f"{name} is no policy. --policy takes a study made by tune log or tune bandit.")
    outcome = evaluate_policy(settings, policy, core_count())
    found: dict[str, Any] = vars(outcome) | {"gain": outcome.gain if outcome.estimator else None}
    inputs = [path_of(each) for each in (settings.log, settings.items, settings.policy)]
    return PolicyValue(
        **found, policy=name, propensities_estimated=settings.estimate_propensity, inputs=inputs
    )


def _resolved(policy: Any, storage: str | Path | None) -> tuple[str, Any]:
    """What to call the policy, and its model or table."""
    if isinstance(policy, str) and policy == UNIFORM:
        return "the uniform policy", policy
    if isinstance(policy, str | os.PathLike) and (path := Path(policy).expanduser()).is_file():
        return path.name, load_model(path) if _is_model_file(path) else path
    from .records.stored import names
    from .study import Study, load

    if isinstance(policy, str | os.PathLike):
        if str(policy) not in (known := names(storage=storage)):
            studies = f"the studies are {', '.join(known[:12])}" if known else "there are no studies"
            raise InputError(
                f"The policy {str(policy)!r} is not 'uniform', a file or a study ({studies}). "
                "Check --policy and --storage."
            )
        policy = load(str(policy), storage=storage)
    return (policy.name, policy.model) if isinstance(policy, Study) else ("the policy", policy)


def _is_model_file(path: Path) -> bool:
    """Workbooks are zip archives too."""
    if not zipfile.is_zipfile(path):
        return path.suffix == ".bakeoff"
    with zipfile.ZipFile(path) as archive:
        return "index.json" in archive.namelist()
