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
from ..objectives.public import Returned
from ..objectives.settings import called_with, path_of
from .plain import plain
from .workers.cores import core_count

_STANDING_BY_SIGN = {-1: "less than", 0: "not measurably different from", 1: "more than"}
_MAX_STUDIES_LISTED = 12


@dataclass(frozen=True, repr=False)
class PolicyValue(Outcome, Returned):
    """What a policy would have earned on a log. Get it from `studies.evaluate`.

    An estimate has a `value` and its 95% `interval`. The logging policy is the one that made the log's
    decisions. Attributes that are not listed here are internal.

    Attributes:
        headline (str): The result in one sentence.
        policy (str): The name of the policy that was evaluated.
        reliable (bool): Whether the log holds enough evidence for this policy.
        value (estimate): The policy's mean reward a row, by `estimator`. None unless `reliable`.
        gain (estimate): How much more it earns a row than the logging policy. None unless `reliable`.
        logging (estimate): The logging policy's mean reward a row.
        estimator (str): The estimator to believe: "dr" (doubly robust), or else "snips" (self-normalised
            inverse propensity scoring). None unless `reliable`.
        estimates (dict): Each estimator's estimate, by its name.
        table (DataFrame): The `value`, `low` and `high` of each estimator, and of the logging policy.
        effective_sample_size (float): How many rows of the policy's own traffic the log is worth.
        diagnostics: How well the log covers the policy. Its `reasons` say why the result is not `reliable`.
        rows_counted (int): For a policy that learns as it goes, how many rows counted as its own decisions.
            Otherwise None.
        propensities_estimated (bool): Whether the logged actions' probabilities were estimated.
        notes (list of str): How the log was read, and what the result assumes.
    """

    _in_help = ("summary", "report")

    policy: str
    propensities_estimated: bool
    inputs: Sequence[Path | None]

    @property
    def value(self) -> Estimate | None:
        """The policy's mean reward a row, with its interval. None unless `reliable`."""
        return self.estimates.get(self.estimator or "")

    @property
    def effective_sample_size(self) -> float:
        """How many rows of the policy's own traffic the log is worth."""
        return self.diagnostics.effective_sample_size

    @property
    def reliable(self) -> bool:
        """Whether the log holds enough evidence for this policy."""
        return self.diagnostics.reliable

    @property
    def headline(self) -> str:
        """The result in one sentence."""
        if value := self.value:
            earned = with_interval(value.value, value.interval)
            logged = with_interval(self.logging.value, self.logging.interval)
            standing = _STANDING_BY_SIGN[self.gain.sign]
            clauses = [f"{self.policy} would earn {earned} a row, {standing} the logging policy's {logged}"]
        else:
            clauses = [f"not enough evidence: {'; '.join(self.diagnostics.reasons)}"]
        if self.rows_counted is not None:
            clauses.append(
                f"{self.rows_counted:,} of {self.diagnostics.rows:,} rows counted as its decisions"
            )
        if self.propensities_estimated:
            clauses.append("the propensities are estimated")
        return "; ".join(clauses)

    @property
    def table(self) -> pd.DataFrame:
        """Each estimator's value and interval, and the logging policy's."""
        estimates = self.estimates | {"logging": self.logging}
        rows = {name: (estimate.value, *estimate.interval) for name, estimate in estimates.items()}
        return pd.DataFrame.from_dict(rows, orient="index", columns=["value", "low", "high"])

    def summary(self) -> dict[str, Any]:
        """Give the result as a dict of plain values, ready for `json.dumps`."""
        diagnostics = asdict(self.diagnostics)
        reasons = diagnostics.pop("reasons")
        value = self.value
        return plain(
            {
                "policy": self.policy,
                "headline": self.headline,
                "reliable": self.reliable,
                "reasons": reasons,
                "estimator": self.estimator,
                "value": value.value if value else None,
                "interval": value.interval if value else None,
                "gain": self.gain.summary() if self.gain else None,
                "logging": self.logging.summary(),
                "estimates": {name: estimate.summary() for name, estimate in self.estimates.items()},
                "effective_sample_size": self.effective_sample_size,
                "rows_counted": self.rows_counted,
                "diagnostics": diagnostics,
                "propensities_estimated": self.propensities_estimated,
                "notes": self.notes,
            }
        )

    def report(self, path: str | Path) -> Path:
        """Write the result and its plots, as one HTML file that opens offline.

        Args:
            path (str or Path): The file.

        Returns:
            The path that was written.
        """
        from .report import findings_page

        summary = " ".join([f"{self.headline}.", *self.notes])
        page = findings_page(f"Evaluation of {self.policy}", summary, self.findings)
        return write_file(path, page.encode(), self.inputs)

    def __repr__(self) -> str:
        return f"<PolicyValue: {self.headline}>"


@called_with(EvaluationSettings)
def evaluate(settings: EvaluationSettings) -> PolicyValue:
    """Estimate what a policy would have earned, from a log of another policy's decisions.

    The log has a row for each decision: the action, its reward, and the probability with which that action
    was chosen (its propensity). It is a file, a DataFrame or a list of dicts. The policy is one of:

    - "uniform", which chooses every action equally often;
    - a study of an `objectives.Log` or `objectives.Bandit`, or its name, its model or its exported file;
    - any object with the methods `choose` and `update`;
    - the probability of each action, as a file, a DataFrame, an array or a dict.

    Returns:
        A `PolicyValue`, with the policy's `value`, its `gain` over the policy that wrote the log, and whether
        the log holds enough evidence for these to be `reliable`.

    Example:
        >>> import pandas as pd
        >>> from bakeoff.studies import evaluate
        >>> log = pd.DataFrame({"banner": ["a", "b"] * 200, "click": [0, 1, 0, 0] * 100, "p": 0.5})
        >>> result = evaluate(log, action="banner", reward="click", propensity="p", policy={"b": 1.0})
        >>> result.reliable, result.estimates["snips"].value
        (True, 0.5)
    """
    name, policy = _resolved(settings.policy, settings.storage)
    if hasattr(policy, "to_bytes") and getattr(policy, "kind", "log") not in ("log", "bandit"):
        raise InputError(f"{name} is no policy. --policy takes a study made by tune log or tune bandit.")
    outcome = evaluate_policy(settings, policy, core_count())
    fields: dict[str, Any] = dict(vars(outcome))
    if not outcome.estimator:
        fields["gain"] = None
    inputs = [path_of(source) for source in (settings.log, settings.items, settings.policy)]
    return PolicyValue(
        **fields, policy=name, propensities_estimated=settings.estimate_propensity, inputs=inputs
    )


def _resolved(policy: Any, storage: str | Path | None) -> tuple[str, Any]:
    """What to call the policy, and its model or table."""
    if isinstance(policy, str) and policy == UNIFORM:
        return "the uniform policy", policy
    if isinstance(policy, str | os.PathLike):
        path = Path(policy).expanduser()
        if path.is_file():
            model_or_table = load_model(path) if _is_model_file(path) else path
            return path.name, model_or_table
    from .study import Study, load

    if isinstance(policy, str | os.PathLike):
        _require_study(str(policy), storage)
        policy = load(str(policy), storage=storage)
    if isinstance(policy, Study):
        return policy.name, policy.model
    return "the policy", policy


def _require_study(name: str, storage: str | Path | None) -> None:
    from .records.stored import names

    known = names(storage=storage)
    if name in known:
        return
    listed = ", ".join(known[:_MAX_STUDIES_LISTED])
    studies = f"the studies are {listed}" if known else "there are no studies"
    raise InputError(
        f"The policy {name!r} is not 'uniform', a file or a study ({studies}). Check --policy and --storage."
    )


def _is_model_file(path: Path) -> bool:
    """Whether a file is an exported model. Being a zip archive is not enough: workbooks are too."""
    if not zipfile.is_zipfile(path):
        return path.suffix == ".bakeoff"
    with zipfile.ZipFile(path) as archive:
        return "index.json" in archive.namelist()
